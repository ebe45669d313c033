"""Windows, warps and users' own kernels in the native spelling, against cv2 and Pillow."""

import pickle
import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from images import assert_same, noise
from PIL import Image

import pixfuse as pf

FRAME = noise((48, 64, 3), np.uint8)
GREY = FRAME[..., 0].copy()
CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 5))
SHIFT = [[1, 0, 2.5], [0, 1, -1]]


def distance(result, expected):
    result = np.asarray(result)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    return np.abs(result.astype(np.float64) - expected).max()


@given(
    shape=st.tuples(st.integers(1, 90), st.integers(1, 90)),
    size=st.tuples(st.integers(1, 60), st.integers(1, 60)),
    how=st.sampled_from([("linear", "BILINEAR"), ("cubic", "BICUBIC"), ("lanczos", "LANCZOS")]),
    halves=st.booleans(),
)
def test_an_antialiased_resize_is_pillows(device, shape, size, how, halves):
    if halves:  # Then many sums are ties.
        shape = 2 * size[1], 2 * size[0]
    frame = noise((*shape, 3), np.uint8)
    # Some releases of Pillow would take the columns first for some sizes.
    method = Image.Resampling[how[1]]
    expected = np.asarray(Image.fromarray(frame).resize((size[0], shape[0]), method).resize(size, method))
    assert distance(pf.resize(frame, size, how[0], antialias=True), expected) <= 1


def test_filters(device):
    assert_same(pf.erode(FRAME, CROSS, iterations=2), cv2.erode(FRAME, CROSS, iterations=2))
    assert_same(pf.morphology(GREY, "top_hat", CROSS > 0), cv2.morphologyEx(GREY, cv2.MORPH_TOPHAT, CROSS))
    assert_same(pf.median_blur(FRAME, 7), cv2.medianBlur(FRAME, 7))
    assert_same(pf.laplacian(GREY, 3, dtype=np.int16), cv2.Laplacian(GREY, cv2.CV_16S, ksize=3))
    assert_same(
        pf.box_sum(GREY, (40, 3), dtype=np.int32), cv2.boxFilter(GREY, cv2.CV_32S, (40, 3), normalize=False)
    )
    assert distance(pf.linear_filter(FRAME, CROSS / 7), cv2.filter2D(FRAME, -1, CROSS / 7)) <= 1
    assert distance(pf.bilateral_filter(FRAME, 5, 50, 2), cv2.bilateralFilter(FRAME, 5, 50, 2)) <= 1
    taps = cv2.getGaussianKernel(601, 90)
    assert distance(pf.separable_filter(GREY, taps, [1]), cv2.filter2D(GREY, -1, taps.T)) <= 1


def test_pyramids_and_waves(device):
    assert distance(pf.pyramid_down(FRAME), cv2.pyrDown(FRAME)) <= 1
    assert distance(pf.pyramid_up(FRAME), cv2.pyrUp(FRAME)) <= 1
    assert_same(pf.neighbour(FRAME, 2, -1, "wrap"), np.roll(FRAME, (1, -2), (0, 1)))
    angles = np.float32(GREY)
    assert distance(pf.sin(angles) + 2 * pf.cos(angles), np.sin(angles) + 2 * np.cos(angles)) < 1e-6


def test_bools_stay_bools(device):
    mask = GREY > 128
    assert_same(pf.median_blur(mask, 3), cv2.medianBlur(np.uint8(mask), 3) > 0)
    assert_same(pf.rotate(mask, 180), mask[::-1, ::-1])
    assert_same(pf.dilate(GREY > 250, CROSS), cv2.dilate(np.uint8(GREY > 250), CROSS) > 0)


def test_warps(device):
    expected = cv2.warpAffine(FRAME, np.float32(SHIFT), (70, 40), borderValue=(1, 2, 3))
    assert distance(pf.warp_affine(FRAME, SHIFT, (70, 40), border_value=(1, 2, 3)), expected) <= 1
    homography = np.vstack([SHIFT, [0, 0, 1]]) * 3
    assert distance(pf.warp_perspective(FRAME, homography, (70, 40), border_value=(1, 2, 3)), expected) <= 1
    x, y = pf.coordinates((70, 40))
    assert distance(pf.sample(FRAME, x - 2.5, y + 1, border_value=(1, 2, 3)), expected) <= 1
    assert (
        distance(pf.sample(FRAME, *pf.warp_positions(SHIFT, (70, 40)), border_value=(1, 2, 3)), expected) <= 1
    )
    assert_same(pickle.loads(pickle.dumps(pf.rotate(GREY[:, :48], 90))), np.rot90(GREY[:, :48]))


def test_a_matrix_is_checked(device):
    for matrix, error, cause in (
        ([[1, 0], [0]], ValueError, "warp_affine: .*inhomogeneous"),
        (np.ones((2, 3, 1)), ValueError, "one or two axes"),
        ([["1", "0", "0"]] * 2, TypeError, "real numbers"),
        (object(), TypeError, "real numbers"),
        (np.eye(3), ValueError, "2 rows of 3"),
    ):
        with pytest.raises(error, match=cause):
            pf.warp_affine(GREY, matrix, (3, 3))


def test_a_fused_function_follows_its_matrix(device):
    captured = np.float64(SHIFT)

    @pf.fuse
    def by_capture(frame):
        return pf.warp_affine(frame, captured, (64, 48))

    @pf.fuse
    def by_argument(frame, matrix):
        return pf.warp_affine(frame, matrix, (64, 48))

    for shift in 1, 1, 5:
        captured[0, 2] = shift
        expected = cv2.warpAffine(GREY, captured, (64, 48))
        assert_same(by_capture(GREY), expected)
        assert_same(by_argument(GREY, captured.tolist()), expected)
    with pytest.raises(ValueError, match="warp_affine: .* tolist"):
        by_argument(GREY, captured)


def test_the_census_example(device, capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples/python/census.py", run_name="__main__")
    assert capsys.readouterr().out == "launches: 1\nshift: 7\n"
