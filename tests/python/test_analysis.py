"""Colour, histograms, edges, shapes and objects, in both spellings, against cv2 and NumPy."""

import pickle

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from images import assert_same, noise

import pixfuse as pf
from pixfuse import opencv as cuda

FRAME = cv2.resize(noise((9, 12, 3), np.uint8), (96, 72), interpolation=cv2.INTER_CUBIC)
GREY = FRAME[..., 1].copy()
SHAPES = st.tuples(st.integers(1, 70), st.integers(1, 70))
SEEDS = st.integers(0, 2**32 - 1)


def assert_near(result, expected, tolerance):
    result = pf.asmat(result).numpy()
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    assert np.abs(result.astype(float) - expected).max() <= tolerance


def listed(found):
    entries, count = pf.eval(found)
    return entries.numpy()[: int(count), 0]


@given(shape=SHAPES, seed=SEEDS, share=st.floats(0.1, 0.9), connectivity=st.sampled_from([4, 8]))
def test_components_and_their_measures_are_cv2s(device, shape, seed, share, connectivity):
    mask = np.random.default_rng(seed).random(shape) < share
    count, labels, stats, centroids = cv2.connectedComponentsWithStats(
        np.uint8(mask), connectivity=connectivity
    )
    found = pf.connected_components(mask, connectivity)
    area, box, centroid = (np.asarray(column)[:-1, 0] for column in pf.measure_regions(found.labels, count))
    assert_same(found.labels, labels)
    assert int(found.count) == count - 1
    assert np.array_equal(np.column_stack([box, area]), stats[1:]) and np.array_equal(centroid, centroids[1:])
    assert np.array_equal(listed(pf.non_zero_pixels(mask)), np.argwhere(mask)[:, ::-1])


@given(shape=SHAPES, seed=SEEDS, low=st.integers(0, 400), high=st.integers(0, 900), euclidean=st.booleans())
def test_canny_is_cv2s(device, shape, seed, low, high, euclidean):
    image = np.random.default_rng(seed).integers(0, 4, shape, np.uint8) * 60
    assert_same(
        pf.canny(image, low, high, euclidean=euclidean), cv2.Canny(image, low, high, L2gradient=euclidean)
    )


@given(
    shape=SHAPES, seed=SEEDS, percent=st.floats(0, 100), dtype=st.sampled_from(["u1", "i2", "i4", "f4", "f8"])
)
def test_a_percentile_is_numpys(device, shape, seed, percent, dtype):
    image = noise(shape, dtype, seed, limit=100)
    assert float(pf.percentile(image, percent)) == np.percentile(image.astype(float), percent)


def test_histograms(device):
    assert_same(pf.histogram_even(GREY, 8, 0, 256), np.int32([np.histogram(GREY, 8, (0, 256))[0]]))
    assert_same(
        pf.histogram_between(GREY / 255, [0, 0.1, 2]), np.int32([[(GREY < 26).sum(), (GREY > 25).sum()]])
    )
    assert_same(pf.equalize(GREY), cv2.equalizeHist(GREY))
    assert_near(pf.clahe(GREY, 2), cv2.createCLAHE(2).apply(GREY), 1)
    assert_same(
        pf.adaptive_threshold(GREY, 15, 2.5), cv2.adaptiveThreshold(GREY, 255, 0, cv2.THRESH_BINARY, 15, 2.5)
    )
    masked = np.int32([np.bincount(GREY[GREY > 99], minlength=256)])
    assert_same(cuda.calcHist(GREY, mask=np.uint8(GREY > 99)), masked)
    assert_same(cuda.calcHist(GREY, np.uint8(GREY > 99), cuda.GpuMat()).download(), masked)


def test_colour(device):
    mosaic, rgba = noise((8, 10), np.uint8), noise((8, 10, 4), np.uint8)
    assert_same(
        np.asarray(pf.demosaic(mosaic, "gbrg"))[1:-1, 1:-1],
        cv2.cvtColor(mosaic, cv2.COLOR_BayerGBRG2BGR)[1:-1, 1:-1],
    )
    assert_near(pf.decode_gamma(pf.encode_gamma(GREY, "bt709"), "bt709"), GREY, 1)
    assert_near(pf.premultiply(rgba), cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA), 1)
    assert_same(pf.unpremultiply(rgba), cv2.cvtColor(rgba, cv2.COLOR_mRGBA2RGBA))
    assert_same(pf.composite(rgba, rgba, "plus", premultiplied=True), cv2.add(rgba, rgba))
    assert_same(pf.blend_linear(GREY, 0 * GREY, 1, 4), np.uint8(np.round(GREY / 5)))
    luma, chroma = pf.to_nv12(GREY, "gray", "bt709", "full")
    assert_same(pf.from_yuv_planes(luma, chroma[..., 0], chroma[..., 1], "bt709", "full", "grey"), GREY)
    assert_same(pf.from_nv12(luma, "bt709", "full", "rgb", chroma), np.dstack([GREY] * 3))


@pytest.mark.parametrize("code", [*range(143, 159), 68, 69])
def test_the_codes_of_newer_opencvs(code):
    if not hasattr(cv2, "COLOR_BGR2Oklab"):
        pytest.skip("this cv2 is too old")
    source = cv2.cvtColor(FRAME, cv2.COLOR_BGR2BGRA) if code in (145, 146, 151, 152, 153, 154) else FRAME
    source = cv2.cvtColor(source, cv2.COLOR_BGR2Oklab) if code > 156 else source
    # IPP's 8-bit HLS is less exact than that of its floats.
    expected = (
        cv2.cvtColor(source, code)
        if code > 69
        else np.uint8(np.round(cv2.cvtColor(np.float32(source / 255), code) * [255 / 360, 255, 255]))
    )
    assert_near(cuda.cvtColor(source, code), expected, 1)


def test_edges_corners_and_matches(device):
    slopes = [cv2.Sobel(GREY, cv2.CV_16S, *orders) for orders in ((1, 0), (0, 1))]
    assert_same(pf.canny_of_gradient(*slopes, 50, 150), cv2.Canny(*slopes, 50, 150))
    assert np.asarray(pf.hysteresis(np.uint8([[1, 1, 0, 1]]), np.uint8([[1, 0, 1, 0]]))).tolist() == [
        [255, 255, 0, 0]
    ]
    assert_near(pf.harris_response(GREY), cv2.cornerHarris(GREY, 3, 3, 0.04), 1e-8)
    assert np.array_equal(
        listed(pf.strongest_corners(pf.min_eigenvalue(GREY), 20, 0.1, 6)),
        cv2.goodFeaturesToTrack(GREY, 20, 0.1, 6).reshape(-1, 2),
    )
    scores = pf.match_template(FRAME, FRAME[30:42, 20:35])
    assert listed(pf.strongest_pixels(scores, 1)).tolist() == [[20, 30]]
    assert np.asarray(pf.moments(GREY, 1)).tolist() == [
        cv2.moments(GREY)[name] for name in ("m00", "m10", "m01")
    ]


def drawing():
    image = np.zeros((80, 120), np.uint8)
    image[20, 5:100] = 255
    return image, cv2.circle(0 * image, (60, 40), 21, 200, cv2.FILLED, cv2.LINE_AA)


def test_shapes_in_a_fused_function(device):
    @pf.fuse
    def shapes(edges, grey):
        return (
            pf.hough_lines(edges, 1, np.pi / 180, 80),
            pf.hough_segments(edges, 1, np.pi / 180, 80, 2),
            pf.hough_circles(grey, 10, 30, 40, 20, cell=2),
        )

    lines, segments, circles = (found.entries.numpy()[: int(found.count), 0] for found in shapes(*drawing()))
    np.testing.assert_allclose(lines, [[20, np.pi / 2, 95]], 1e-6)
    assert segments.tolist() == [[5, 20, 99, 20]]
    np.testing.assert_allclose(circles, [[60, 40, 21]], atol=1)
    assert int(pickle.loads(pickle.dumps(pf.connected_components(drawing()[0]))).count) == 1


@pytest.mark.parametrize("stream", [None, cuda.Stream()], ids=["null", "own"])
def test_detectors_give_lists_as_cv2_cuda_does(stream):
    edges, disc = map(cuda.GpuMat, drawing())
    detector = cuda.createHoughLinesDetector(1, np.pi / 180, 80)
    lines, votes = detector.downloadResults(detector.detect(edges, stream=stream), stream=stream)
    np.testing.assert_allclose(lines, [[[20, np.pi / 2]]], 1e-6)
    assert votes.tolist() == [[95]]
    detector.setThreshold(95)
    assert detector.detect(edges, cuda.GpuMat(GREY), stream).empty()
    segments = cuda.createHoughSegmentDetector(1, np.pi / 180, 80, 2).detect(edges, stream=stream)
    assert segments.download().tolist() == [[[5, 20, 99, 20]]]
    circles = cuda.createHoughCirclesDetector(2, 20, 100, 40, 10, 30).detect(disc, stream=stream)
    np.testing.assert_allclose(circles.download(), [[[60, 40, 21]]], atol=1)
    with pytest.raises(cv2.error, match="must have 1 channel"):
        detector.detect(cuda.GpuMat(FRAME))


def test_finding_nothing_downloads_as_none(device):
    blank, detector = cuda.GpuMat(0 * GREY), cuda.createHoughLinesDetector(1, 0.1, 9)
    assert cuda.createHoughSegmentDetector(1, 0.1, 9, 1).detect(blank).download() is None
    assert detector.downloadResults(detector.detect(blank)) == (None, None)
