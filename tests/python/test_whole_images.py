"""Reductions, layout, integrals and signal processing."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from images import BYTES, INTEGERS, REALS, assert_close, assert_same, images, noise

import pixfuse as pf

pytestmark = pytest.mark.usefixtures("device")


def with_mask(x, masked):
    """The mask, and the pixels under it as rows of 64F."""
    mask = noise(x.shape[:2], np.uint8) > 80 if masked else np.ones(x.shape[:2], bool)
    mask[0, 0] = True
    return mask if masked else None, np.atleast_3d(x)[mask].astype(np.float64)


def assert_near(result, expected, tolerance=1e-12, scale=None):
    assert result.shape == np.shape(expected)
    scale = np.abs(expected).max() if scale is None else scale
    np.testing.assert_allclose(result.numpy(), expected, rtol=0, atol=tolerance * scale)


PER_CHANNEL = {
    "sum": lambda x: math.fsum(x),
    "abs_sum": lambda x: math.fsum(abs(x)),
    "sqr_sum": lambda x: math.fsum(x * x),
    "mean": lambda x: math.fsum(x) / len(x),
}


@pytest.mark.parametrize("name", PER_CHANNEL)
@given(case=images(limit=30000), masked=st.booleans())
def test_sums(name, case, masked):
    (x,), (operand,) = case
    mask, pixels = with_mask(x, masked)
    expected = np.squeeze([PER_CHANNEL[name](channel) for channel in pixels.T])
    tolerance = 1e-13 if x.dtype.kind == "f" else 0
    assert_near(getattr(pf, name)(operand, mask), expected, tolerance, PER_CHANNEL[name](abs(pixels.ravel())))


@given(case=images(limit=3), masked=st.booleans())
def test_count_and_deviation(case, masked):
    (x,), (operand,) = case
    mask, pixels = with_mask(x, masked)
    assert int(pf.count_non_zero(operand, mask)) == np.count_nonzero(pixels)
    result = pf.mean_stddev(operand, mask)
    assert_near(result.mean, pixels.mean(axis=0).squeeze(), scale=3)
    assert_near(result.stddev, pixels.std(axis=0).squeeze(), scale=3)


NORMS = {
    "l1": lambda x: abs(x).sum(),
    "l2": np.linalg.norm,
    "l2_sqr": lambda x: (x * x).sum(),
    "inf": lambda x: abs(x).max(),
}


@given(case=images(2), masked=st.booleans(), kind=st.sampled_from(list(NORMS)))
def test_norms(case, masked, kind):
    (a, b), (x, y) = case
    (mask, first), (_, second) = with_mask(a, masked), with_mask(b, masked)
    assert_near(pf.norm(x, kind, mask), NORMS[kind](first))
    assert_near(pf.norm_diff(x, y, kind, mask), NORMS[kind](first - second))


@given(case=images(limit=50))
def test_min_max(case):
    (x,), (operand,) = case
    low, high = (np.unravel_index(find(x), x.shape)[1::-1] for find in (np.argmin, np.argmax))
    result = pf.min_max(operand)
    assert [part.item() for part in result] == [x.min(), x.max(), low, high]
    assert result.min_location.dtype == np.int32


@given(case=images(dtypes=BYTES), masked=st.booleans())
def test_histogram(case, masked):
    (x,), (operand,) = case
    mask, pixels = with_mask(x, masked)
    counts = np.stack([np.bincount(channel.astype(int), minlength=256) for channel in pixels.T], axis=1)
    assert_same(pf.histogram(operand, mask), counts.reshape(1, 256, *x.shape[2:]).astype(np.float64))


@given(case=images(dtypes=BYTES, channels=[1], least=10))
def test_otsu_level(case):
    (x,), (operand,) = case
    level, expected = cv2.threshold(x, 0, 255, cv2.THRESH_OTSU)
    assert float(pf.otsu_level(operand)) == level
    assert_same(pf.threshold(operand, pf.otsu_level(operand), 255), expected)


@given(case=images(least=2), kind=st.sampled_from(["l1", "l2", "inf"]))
def test_normalize(case, kind):
    (x,), (operand,) = case
    x = x.astype(np.float64)
    assert_near(pf.normalize(operand, kind, 3, np.float64), 3 * x / NORMS[kind](x.ravel()))
    assert_near(pf.normalize_range(operand, -1, 5, np.float64), (x - x.min()) / np.ptp(x) * 6 - 1)


@given(case=images(least=3))
def test_layout(case):
    (x,), (operand,) = case
    assert_same(pf.flip(operand, "horizontal"), x[:, ::-1])
    assert_same(pf.flip(operand, "vertical"), x[::-1])
    assert_same(pf.flip(operand, "both"), x[::-1, ::-1])
    assert_same(pf.transpose(operand), x.swapaxes(0, 1))
    assert_same(pf.crop(operand, (1, 2, 2, 1)), x[2:3, 1:3])
    assert_same(pf.as_scalar(pf.crop(operand, (1, 2, 1, 1))), np.asarray(x[2, 1]))


BORDERS = {"replicate": "edge", "reflect": "symmetric", "reflect_101": "reflect", "wrap": "wrap"}


@given(case=images(least=4), border=st.sampled_from(list(BORDERS)))
def test_pad(case, border):
    (x,), (operand,) = case
    assert_same(
        pf.pad(operand, (1, 2, 3, 0), border), np.pad(x, [(1, 2), (3, 0), (0, 0)][: x.ndim], BORDERS[border])
    )
    assert_same(pf.pad(operand, 2, value=9), np.pad(x, [(2, 2), (2, 2), (0, 0)][: x.ndim], constant_values=9))


@given(case=images(), reduction=st.sampled_from(["sum", "mean", "min", "max", "sqr_sum"]))
def test_reduce_along_an_axis(case, reduction):
    (x,), (operand,) = case
    x = x.astype(np.float64) ** (2 if reduction == "sqr_sum" else 1)
    oracle = getattr(np, reduction.removeprefix("sqr_"))
    for axis, reduce in enumerate([pf.reduce_to_row, pf.reduce_to_column]):
        assert_near(
            reduce(operand, reduction, np.float64), oracle(x, axis, keepdims=True), scale=abs(x).max()
        )


def integral_of(x):
    return np.pad(x.astype(np.float64).cumsum(0).cumsum(1), [(1, 0), (1, 0), (0, 0)][: x.ndim])


@given(case=images(dtypes=INTEGERS[:4]))
def test_integrals(case):
    (x,), (operand,) = case
    assert_same(pf.integral(operand), integral_of(x))
    assert_same(pf.integral(operand, np.int32), integral_of(x).astype(np.int32))
    assert_same(pf.sqr_integral(operand), integral_of(x.astype(np.float64) ** 2))


@given(case=images(dtypes=BYTES, channels=[1], least=4))
def test_rect_stddev(case):
    (x,), (operand,) = case
    expected = np.lib.stride_tricks.sliding_window_view(x, (2, 3)).std(axis=(2, 3))[:, 1:]
    result = pf.rect_stddev(pf.integral(operand), pf.sqr_integral(operand), (1, 0, 3, 2))
    assert_close(result[: expected.shape[0], : expected.shape[1]], expected, np.dtype(np.float32))


def as_complex(x):
    return x.astype(np.complex128) if x.ndim == 2 else x[..., 0] + 1j * x[..., 1].astype(np.float64)


def as_channels(z):
    return np.dstack([z.real, z.imag])


def tolerance_of(x):
    return 100 * np.finfo(x.dtype).eps


@given(case=images(2, REALS, channels=[1, 2]))
def test_gemm(case):
    (a, b), (x, y) = case
    c = noise((len(a), len(a), *a.shape[2:]), a.dtype)
    product = as_complex(a) @ as_complex(b).T
    unpack = np.real if a.ndim == 2 else as_channels
    scale = 100 * 100 * a.shape[1] ** 0.5
    assert_near(
        pf.gemm(x, pf.transpose(y), 2, c, -3), unpack(2 * product - 3 * as_complex(c)), tolerance_of(a), scale
    )
    assert_near(x @ pf.transpose(y), unpack(product), tolerance_of(a), scale)


@given(case=images(dtypes=REALS, channels=[1, 2]), by_rows=st.booleans())
def test_dft(case, by_rows):
    (x,), (operand,) = case
    axes = [1] if by_rows else [0, 1]
    assert_near(pf.dft(operand, by_rows), as_channels(np.fft.fftn(as_complex(x), axes=axes)), tolerance_of(x))
    inverse = pf.inverse_dft(operand, by_rows, scaled=True)
    assert_near(inverse, as_channels(np.fft.ifftn(as_complex(x), axes=axes)), tolerance_of(x))


@given(case=images(dtypes=REALS, channels=[1]))
def test_real_dft(case):
    (x,), (operand,) = case
    spectrum = np.fft.rfft2(x.astype(np.float64))
    assert_near(pf.real_dft(operand), as_channels(spectrum), tolerance_of(x))
    assert_near(pf.inverse_real_dft(spectrum, x.shape[1], scaled=True), x)


@given(
    case=images(least=5, limit=100),
    size=st.tuples(st.integers(1, 5), st.integers(1, 5)),
    extent=st.sampled_from(["valid", "same", "full"]),
    method=st.sampled_from(["automatic", "direct", "fft"]),
)
def test_convolution(case, size, extent, method):
    (x,), (operand,) = case
    kernel = noise(size, np.float32, limit=1)
    full = np.zeros((x.shape[0] + size[0] - 1, x.shape[1] + size[1] - 1, *x.shape[2:]))
    for (row, column), weight in np.ndenumerate(kernel):
        full[row : row + x.shape[0], column : column + x.shape[1]] += float(weight) * x.astype(np.float64)
    kept = {
        "full": (),
        "valid": tuple(slice(k - 1, n) for n, k in zip(x.shape, size)),
        "same": tuple(slice((k - 1) // 2, (k - 1) // 2 + n) for n, k in zip(x.shape, size)),
    }[extent]
    assert_near(pf.convolve(operand, kernel, extent, method), full[kept], 1e-5, 100)
    assert_near(pf.correlate(operand, kernel[::-1, ::-1].tolist(), extent, method), full[kept], 1e-5, 100)
