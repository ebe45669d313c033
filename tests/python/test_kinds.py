"""Operators and methods give what NumPy's would, except that integers saturate."""

import itertools
import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from images import DTYPES, INTEGERS, REALS, assert_same, images, noise, saturated

import pixfuse as pf

X = noise((5, 9, 3), np.uint8)
GREY = X[..., 0].copy()
ZONE = noise((5, 9), np.uint8, 3) > 128


def test_division_gives_fractions(device):
    assert_same(pf.Expr(np.uint8([[100, 200]])) / 255.0, np.float32([[100, 200]]) / np.float32(255))
    raw, dark, gain = (np.uint16([[value, 2 * value]]) for value in (1000, 100, 700))
    assert_same((pf.Expr(raw) - dark) / gain, np.float32([[900, 1800]]) / gain.astype(np.float32))
    assert_same(pf.Expr(np.int32([[2**24 + 1]])) / 1, np.float64([[2**24 + 1]]))
    assert_same(pf.divide(np.uint8([[100, 200]]), 255.0), np.uint8([[0, 1]]))


@pytest.mark.parametrize(("first", "second"), list(itertools.combinations(DTYPES, 2)))
def test_images_of_two_dtypes_promote(device, first, second):
    a, b = noise((3, 5), first, 1, 50), noise((3, 5), second, 2, 50)
    assert_same(pf.Expr(a) + b, a + b)
    assert (pf.Expr(b) * a).dtype == (pf.Expr(a) // b).dtype == (a * b).dtype


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_number_gives_only_its_kind(dtype):
    x = pf.Expr(noise((3, 5, 2), dtype, limit=50))
    real = dtype if dtype.kind == "f" else np.float64 if dtype == np.int32 else np.float32
    for number in 2, True, (1, 2), np.int64(2), np.array([1, 2]), pf.Expr(2) + 1, x.min():
        assert (x * number).dtype == (number - x).dtype == dtype
    for number in 2.0, (1, 2.5), np.float32(2), np.float64(2), pf.Expr(1) / 2, x.mean(), pf.mean(x):
        assert (x * number).dtype == (number - x).dtype == real


def test_a_python_float_beside_floats_has_their_precision(device):
    for dtype in np.float32, np.float16:
        x = np.array([[0.7, 0.1]], dtype)
        for apply in operator.ge, operator.eq, operator.lt:
            assert_same(apply(pf.Expr(x), 0.7), apply(x, 0.7) * np.uint8(255))
    x = np.float32([[0.7]])
    assert (pf.Expr(x) >= np.float64(0.7)).item() == pf.compare(x, 0.7, "greater_equal").item() == 0


def test_an_output_of_another_dtype_converts(device):
    mat, frame = pf.eval(X.astype(np.float32)), X.astype(np.uint16) * 200
    mat += frame
    assert_same(mat, X + frame.astype(np.float32))
    assert_same(pf.add(X, 0.5, np.float32, out=np.empty(X.shape, np.int8)), saturated(X + 0.5, np.int8))
    mat = pf.eval(X)
    mat *= 1.5
    assert_same(mat, saturated(X * 1.5, np.uint8))
    mat[...] = pf.Expr(X) / 2
    assert_same(mat, saturated(X / 2, np.uint8))
    mat /= 0
    assert_same(mat, 0 * X)


UPDATES = "iadd isub imul itruediv ifloordiv imod ipow iand ior ixor ilshift irshift".split()


def check_update(name, make, as_numpy):
    a, b = noise((4, 6), np.uint8, 1, 12).astype(np.int16) + 1, noise((4, 6), np.uint8, 2, 2) + 1
    expected = saturated(getattr(operator, name[1:] + "_" * (name in ("iand", "ior")))(a, b), np.int16)
    for value in pf.Expr(b) + 0, pf.eval(b):
        array = make(a)
        assert getattr(operator, name)(array, value) is array
        assert_same(as_numpy(array), expected)


@pytest.mark.parametrize("name", UPDATES)
def test_an_update_writes_the_array(device, name):
    check_update(name, np.copy, np.asarray)
    check_update(name, np.asfortranarray, np.asarray)


@pytest.mark.parametrize("name", UPDATES)
def test_an_update_writes_the_tensor(device, tensor_of, name):
    check_update(name, tensor_of, lambda tensor: tensor.cpu().numpy())


@pytest.mark.parametrize("name", UPDATES)
def test_an_update_writes_the_cupy_array(gpu, cupy, name):
    check_update(name, cupy.asarray, cupy.asnumpy)


def test_other_functions_of_numpy_take_an_expression(device):
    value, counts = pf.Expr(X) + 0, np.ones(X.shape, np.int64)
    counts += value
    assert_same(counts, X + np.int64(1))
    assert_same(np.hypot(value, 3.0), np.hypot(X, 3.0))
    assert_same(np.maximum.reduce(value), X.max(axis=0))
    with pytest.raises(TypeError, match="can't write into"):
        np.add(X, 1, out=pf.eval(X))


def test_other_functions_of_cupy_take_an_expression(gpu, cupy):
    for value in pf.Expr(X) + 0, pf.eval(X):
        counts = cupy.ones(X.shape, np.int64)
        counts += value
        assert_same(counts.get(), X + np.int64(1))
        assert_same(cupy.maximum(value, 100).get(), np.maximum(X, 100))
        assert_same(cupy.asarray(X) + value, saturated(2.0 * X, np.uint8))


def test_a_tensor_takes_an_expression(device, tensor_of):
    tensor, counts = tensor_of(X), tensor_of(X).long()
    assert_same(tensor / pf.Expr(2), X / np.float32(2))
    tensor[1:] = pf.Expr(X)[:-1]
    counts += pf.Expr(X)
    assert_same(tensor.cpu().numpy()[1:], X[:-1])
    assert_same(counts.cpu().numpy(), 2 * X.astype(np.int64))


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_a_bool_is_a_mask_in_logic(device, dtype):
    image, zone = X.astype(dtype), ZONE[..., None]
    for result in pf.Expr(image) & ZONE, ZONE & pf.Expr(image), pf.bitwise_and(image, pf.eval(ZONE)):
        assert_same(result, np.where(zone, image, 0))
    if dtype != np.float32:
        assert_same(pf.Expr(image) | ZONE, np.where(zone, ~dtype(0), image))
        assert_same(pf.Expr(image) ^ ZONE, np.where(zone, ~image, image))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.float32])
def test_a_comparison_is_a_mask_beside_any_dtype(device, dtype):
    image = noise(GREY.shape, dtype)
    x, bright = pf.Expr(image), image > 50
    for mask in x > 50, pf.eval(pf.compare(x, 50, "greater")), ~(x <= 50)[::-1][::-1], (x > 50) & (image > 9):
        assert_same(x & mask, np.where(bright, image, 0))
        assert_same(mask == bright, np.full(image.shape, 255, np.uint8))
    assert_same(pf.Expr(np.uint16([[1000]])) & np.uint8([[255]]), np.uint16([[1000 & 255]]))


def test_numpys_narrow_integers_promote(device):
    assert_same(pf.Expr(X) * np.uint16(256), X.astype(np.uint16) * 256)
    assert_same(pf.Expr(X) - np.int16([50, 60, 70]), X - np.int16([50, 60, 70]))


def test_complex_arrays_are_right_or_refused(device):
    z = (GREY % 16 + 1j * (X[..., 1] % 16)).astype(np.complex64)
    value = pf.Expr(z)
    for ours, expected in (value * z, z * z), ((value + z) / 4 * value[::-1], z / 2 * z[::-1]):
        assert_same(ours, np.dstack([expected.real, expected.imag]))
    np.testing.assert_allclose(abs(value).numpy(), abs(z), rtol=1e-6)
    for call in (lambda: value + 1), (lambda: 1 / value), (lambda: value**2), value.sum:
        with pytest.raises(TypeError, match="complex"):
            call()


def test_bools_stay_bools(device):
    zone, other = pf.Expr(ZONE), GREY > 100
    for ours, expected in [
        (~zone, ~ZONE),
        (zone & other, ZONE & other),
        (pf.bitwise_or(ZONE, other), ZONE | other),
        (zone ^ True, ~ZONE),
        (zone[::-1, 1:], ZONE[::-1, 1:]),
        (pf.eval(zone)[1:], ZONE[1:]),
        (pf.transpose(ZONE), ZONE.T),
        (pf.pad(ZONE, 1), np.pad(ZONE, 1)),
        (pf.resize(ZONE, (18, 5), "nearest"), ZONE.repeat(2, axis=1)),
        (pf.select(pf.Expr(GREY) > 9, ZONE, other), np.where(GREY > 9, ZONE, other)),
        ((pf.Expr(GREY) > 100).astype(bool), other),
    ]:
        assert_same(ours, expected)
    assert_same(pf.pad(ZONE, 1, value=7), np.pad(ZONE.astype(np.uint8), 1, constant_values=7))
    flags = pf.asmat(ZONE.copy())
    flags[...] = pf.Expr(GREY) * 0.25
    assert_same(np.asarray(flags).view(np.uint8), (GREY != 0).astype(np.uint8))


def test_a_bool_is_0_or_1_in_arithmetic(device):
    assert_same(pf.Expr(X.astype(np.int8)) * ~pf.Expr(ZONE), X.astype(np.int8) * ~ZONE[..., None])
    assert_same(pf.Expr(ZONE) + ZONE, ZONE * np.uint8(2))
    assert_same(pf.Expr(ZONE) * 0.5, ZONE * np.float32(0.5))
    assert pf.Expr(ZONE).sum().item() == ZONE.sum()


@given(case=images(2, INTEGERS + REALS))
def test_floored_division(device, case):
    (a, b), (first, second) = case
    wide = a.astype(np.int64) if a.dtype.kind != "f" else a
    with np.errstate(all="ignore"):
        assert_same(pf.Expr(first) // second, saturated(wide // b, a.dtype))
        assert_same(pf.modulo(first, second), saturated(wide % b, a.dtype))
        assert_same(pf.floor_divide(first, -7), saturated(wide // -7, a.dtype))


@pytest.mark.parametrize("dtype", REALS)
def test_floored_division_at_the_edges(device, dtype):
    edges = np.array([0, -0.0, 0.1, -0.1, 1, -1, 7.5, 1e30, -1e-30, np.inf, -np.inf, np.nan], dtype)
    a, b = np.meshgrid(edges, edges)
    for apply in operator.floordiv, operator.mod:
        with np.errstate(all="ignore"):
            ours, expected = apply(pf.Expr(a), b).numpy(), apply(a, b)
        assert_same(ours, expected)
        assert (np.signbit(ours) == np.signbit(expected))[~np.isnan(expected)].all()


@given(case=images(), dtype=st.sampled_from(DTYPES))
def test_astype_cuts_fractions_off_and_saturates(device, case, dtype):
    (x,), (operand,) = case
    with np.errstate(over="ignore"):
        expected = x.astype(dtype) if dtype.kind == "f" else saturated(np.trunc(x.astype(float)), dtype)
    assert_same(pf.Expr(operand).astype(dtype), expected)


def test_clip_and_round(device):
    x = np.float32([[-2.5, -0.4, 0.5, 1.5, 12.345, 250.75, np.nan]])
    value = pf.Expr(x)
    for ours, expected in [
        (value.clip(0, 10), x.clip(0, 10)),
        (value.clip(max=1), x.clip(max=1)),
        (np.clip(value, 0, None), x.clip(0, None)),
        (pf.clip(x, -1, 1), x.clip(-1, 1)),
        (pf.Expr(X).clip(-5, 100), np.minimum(X, 100)),
        (pf.Expr(X).clip(20.5), np.maximum(X, np.float32(20.5))),
        (value.round(), x.round()),
        (pf.round(x), x.round()),
        (pf.floor(x), np.floor(x)),
        (round(value, 1), x.round(1)),
        (value.round(-1), x.round(-1)),
        (pf.Expr(X // 2).round(-1), (X // 2).round(-1)),
    ]:
        assert_same(ours, expected)


@pytest.mark.parametrize("name", ["sum", "mean", "min", "max"])
@pytest.mark.parametrize("axis", [None, (0, 1), -1, 0, (1, 2)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_reductions_are_numpys(device, name, axis, dtype):
    x = X.astype(dtype)
    for with_nan in range(1 + (dtype == np.float32)):
        x[1, 2, 0] = np.nan if with_nan else 7
        ours, expected = np.asarray(getattr(pf.Expr(x), name)(axis)), getattr(x, name)(axis)
        assert ours.shape == expected.shape
        np.testing.assert_allclose(ours, expected, rtol=1e-6)
        assert name in ("sum", "mean") or ours.dtype == dtype


def test_reductions_stay_lazy(device):
    mat = pf.eval(GREY)
    before = pf.counters()
    stretched = (mat - mat.min()) / (mat.max() - mat.min())
    assert not any(pf.counters() - before)
    assert_same(stretched, (GREY - GREY.min()) / np.float32(np.ptp(GREY)))
    assert np.sum(mat).item() == GREY.sum()
    with pytest.raises(ValueError, match="empty"):
        mat[:0].min()
