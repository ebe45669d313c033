"""Colour, resizing, filters and batches against cv2, in both spellings."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from images import BYTES, assert_same, images, noise

import pixfuse as pf
from pixfuse import opencv as cuda

FRAME = noise((48, 64, 3), np.uint8)
GREY = FRAME[..., 0].copy()


def assert_within(result, expected, tolerance):
    result = result.download() if isinstance(result, cuda.GpuMat) else np.asarray(result)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    assert np.abs(result.astype(np.float64) - expected).max() <= tolerance


@pytest.mark.parametrize(
    ("source", "to", "code", "tolerance"),
    [
        ("bgr", "grey", "BGR2GRAY", 0),
        ("bgr", "rgba", "BGR2RGBA", 0),
        ("rgb", "hsv", "RGB2HSV", 0),
        ("bgr", "ycrcb", "BGR2YCrCb", 0),
        ("ycrcb", "rgb", "YCrCb2RGB", 0),
        ("bgr", "hsv_full", "BGR2HSV_FULL", 0),
        ("hsv_full", "rgb", "HSV2RGB_FULL", 1),
    ],
)
@given(case=images(1, BYTES, (3,)))
def test_colour(device, source, to, code, tolerance, case):
    [array], [operand] = case
    expected = cv2.cvtColor(array, getattr(cv2, f"COLOR_{code}"))
    assert_within(pf.convert_color(operand, source, to), expected, tolerance)
    assert_within(cuda.cvtColor(cuda.GpuMat(array), getattr(cuda, f"COLOR_{code}")), expected, tolerance)


def test_video_frames(device):
    expected = cv2.cvtColor(GREY, cv2.COLOR_YUV2RGB_NV12)
    assert_within(pf.from_nv12(GREY, "bt601", "limited", to="rgb"), expected, 1)
    chroma = GREY[32:].reshape(16, 32, 2)
    assert_within(pf.from_nv12(GREY[:32], "bt601", "limited", "rgb", chroma), expected, 1)
    assert_within(cuda.cvtColor(GREY, cuda.COLOR_YUV2RGB_NV12), expected, 0)

    # Red in each encoding, as luma and the blue and red differences.
    for matrix, extent, (y, u, v) in (
        ("bt709", "limited", (63, 102, 240)),
        ("bt2020", "limited", (74, 97, 240)),
        ("bt601", "full", (76, 85, 255)),
    ):
        red = pf.from_nv12(np.uint8([[y, y], [y, y], [u, v]]), matrix=matrix, range=extent)
        assert_within(red, np.full((2, 2, 3), (0, 0, 255), np.uint8), 1)
    with pytest.raises(TypeError, match="matrix"):
        pf.from_nv12(GREY)


def test_a_colour_space_with_four_channels(device):
    four, opaque = np.dstack([FRAME, GREY]), np.full_like(GREY, 255)
    for code in cuda.COLOR_BGR2HSV, cuda.COLOR_YCrCb2BGR:
        expected = cv2.cvtColor(FRAME, code)
        assert_within(cuda.cvtColor(four, code), expected, 0)
        assert_within(cuda.cvtColor(four, code, dcn=4), np.dstack([expected, opaque]), 0)


@pytest.mark.parametrize("nothing", [None, [], np.empty((0, 0)), cuda.GpuMat()])
def test_an_empty_kernel_is_skipped(device, nothing):
    real, taps = GREY.astype(np.float32), np.array([[1, -2, 0.5]])
    across = cuda.createSeparableLinearFilter(cuda.CV_32F, -1, taps, nothing)
    assert_within(across.apply(real), cv2.filter2D(real, -1, taps), 0)
    down = cuda.createSeparableLinearFilter(cuda.CV_32F, -1, nothing, taps)
    assert_within(down.apply(real), cv2.filter2D(real, -1, taps.T), 0)


@pytest.mark.parametrize("how", ["nearest", "linear", "area"])
@given(case=images(1, BYTES, (1, 3), least=2), size=st.tuples(st.integers(1, 90), st.integers(1, 30)))
def test_resize(device, how, case, size):
    [array], [operand] = case
    code, tolerance = getattr(cv2, f"INTER_{how.upper()}"), int(how != "nearest")
    expected = cv2.resize(array, size, interpolation=code)
    assert_within(pf.resize(operand, size, how), expected, tolerance)
    assert_within(cuda.resize(array, size, interpolation=code), expected, tolerance)
    expected = cv2.resize(array, None, fx=1.7, fy=0.6, interpolation=code)
    assert_within(pf.resize_by(operand, 1.7, 0.6, how), expected, tolerance)
    assert_within(cuda.resize(array, None, fx=1.7, fy=0.6, interpolation=code), expected, tolerance)


def test_reordered_channels(device):
    assert_within(pf.reorder_channels(FRAME, np.array([2, 0])), FRAME[..., [2, 0]], 0)
    four = FRAME[..., [0, 1, 2, 0]].copy()
    assert cuda.swapChannels(four, (2, 1, 0, 1)) is four
    assert_within(four, FRAME[..., [2, 1, 0, 1]], 0)


def test_filters(device):
    mat, real = cuda.GpuMat(FRAME), GREY.astype(np.float32)
    expected = cv2.GaussianBlur(real, (11, 5), 1.5, borderType=cv2.BORDER_REPLICATE)
    assert_within(pf.gaussian_blur(real, (11, 5), 1.5, border="replicate"), expected, 255e-5)
    blur = cuda.createGaussianFilter(cuda.CV_32FC1, -1, (11, 5), 1.5, rowBorderMode=cuda.BORDER_REPLICATE)
    assert_within(blur.apply(real), expected, 255e-5)

    expected = cv2.blur(FRAME, (4, 3), anchor=(0, 2))
    assert_within(pf.box_blur(FRAME, (4, 3), anchor=(0, 2)), expected, 1)
    assert_within(cuda.createBoxFilter(cuda.CV_8UC3, cuda.CV_8UC3, (4, 3), (0, 2)).apply(mat), expected, 1)

    expected = cv2.Sobel(FRAME, cv2.CV_16S, 0, 1, ksize=5)
    assert_within(pf.sobel(FRAME, 0, 1, 5, dtype=np.int16), expected, 0)
    assert_within(cuda.createSobelFilter(cuda.CV_8UC3, cuda.CV_16SC3, 0, 1, 5).apply(mat), expected, 0)

    assert_within(pf.scharr(FRAME, 1, 0, dtype=np.int16), cv2.Scharr(FRAME, cv2.CV_16S, 1, 0), 0)

    ramp = np.tile(np.arange(20, dtype=np.float32) * 3, (9, 1))
    for taps in 1, 3, 7, -1:
        assert_within(pf.derivative(ramp, 1, 0, taps)[:, 3:-3], np.full((9, 14), 3, np.float32), 0)

    across, down = np.array([1, -2, 0.5]), np.array([[0.25], [1]])
    expected = cv2.sepFilter2D(real, -1, across, down)
    assert_within(pf.separable_filter(real, across, (0.25, 1)), expected, 0)
    assert_within(cuda.createSeparableLinearFilter(cuda.CV_32F, -1, across, down).apply(real), expected, 0)

    with pytest.raises(ValueError, match="1 to 65535 taps"):
        cuda.createBoxFilter(cuda.CV_8U, -1, (65536, 1))
    with pytest.raises(ValueError, match="made for 32FC1, not 8UC3"):
        blur.apply(mat)


def crops_of(frame):
    rectangles = [(3 * i, i, 20 + 2 * i, 30 - i) for i in range(6)]
    return [pf.convert(pf.resize(pf.crop(frame, rect), (8, 5), "nearest"), np.float32) for rect in rectangles]


def test_batches(device):
    values = crops_of(pf.eval(FRAME))
    expected = np.stack([value.numpy() for value in values])
    before = pf.counters().launches
    tall = pf.eval_batch(values)
    assert pf.counters().launches - before == (6 if device == "cpu" else 1)
    assert_same(tall, expected.reshape(30, 8, 3))
    planes = np.empty((6, 3, 5, 8), np.float32)
    assert pf.eval_batch(values, planes, planar=True) is planes
    assert_same(planes, expected.transpose(0, 3, 1, 2))
    assert_same(pf.eval_batch([GREY[:1, :2], GREY[1:2, :1]]), GREY[:2, :2] * np.uint8([[1, 1], [1, 0]]))

    with pytest.raises(ValueError, match="does not suit"):
        pf.eval_batch(values, planes)
    with pytest.raises(ValueError, match="contiguous"):
        pf.eval_batch(values, planes.transpose(0, 2, 3, 1))


def test_a_batch_fills_a_tensor(torch):
    values = crops_of(torch.from_numpy(FRAME).cuda())
    batch = pf.eval_batch(values, torch.empty((6, 3, 5, 8), device="cuda"), planar=True)
    assert_same(batch.permute(0, 2, 3, 1).cpu().numpy(), np.stack([value.numpy() for value in values]))
