import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from images import (
    BYTES,
    DTYPES,
    INTEGERS,
    REALS,
    assert_close,
    assert_same,
    images,
    noise,
    saturated,
    working_dtype,
)

import pixfuse as pf

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.filterwarnings("ignore::RuntimeWarning")]


def wide(array):
    return array.astype(np.float64)


EXACT_BINARY = {
    "add": np.add,
    "subtract": np.subtract,
    "absdiff": lambda a, b: np.abs(a - b),
    "multiply": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}


@pytest.mark.parametrize("name", EXACT_BINARY)
@given(case=images(2))
def test_binary_arithmetic(name, case):
    (a, b), operands = case
    assert_same(getattr(pf, name)(*operands), saturated(EXACT_BINARY[name](wide(a), wide(b)), a.dtype))


@given(case=images(2))
def test_divide(case):
    (a, b), operands = case
    quotient = wide(a) / wide(b)
    assert_same(pf.divide(*operands), saturated(np.where(b == 0, 0, quotient), a.dtype))


@given(case=images(2, INTEGERS[:4], limit=100))
def test_scale_and_result_dtype(case):
    (a, b), operands = case
    assert_same(pf.multiply(*operands, 0.25, np.float32), (wide(a) * b / 4).astype(np.float32))
    assert_same(pf.divide(operands[0], 8, scale=2, dtype="float64"), a / 4)
    assert_same(pf.subtract(*operands, dtype=np.int16), a.astype(np.int16) - b.astype(np.int16))


@pytest.mark.parametrize(("name", "oracle"), [("negate", np.negative), ("abs", np.abs), ("sqr", np.square)])
@given(case=images())
def test_exact_unary(name, oracle, case):
    (x,), operands = case
    assert_same(getattr(pf, name)(*operands), saturated(oracle(wide(x)), x.dtype))


@pytest.mark.parametrize("name", ["sqrt", "exp", "log"])
@given(case=images(limit=10))
def test_functions(name, case):
    (x,), operands = case
    assert_close(getattr(pf, name)(*operands), getattr(np, name)(wide(x)), x.dtype)


@given(case=images(limit=10), power=st.sampled_from([0.5, 2, 3, 2.5]))
def test_pow(case, power):
    (x,), (operand,) = case
    assert_close(pf.pow(operand, power), wide(x) ** power, x.dtype)


@given(case=images(2, INTEGERS, limit=1000))
def test_weighted_sums(case):
    (a, b), (x, y) = case
    assert_same(pf.add_weighted(x, 0.75, y, 0.125, 5), saturated(0.75 * a + 0.125 * b + 5, a.dtype))
    assert_same(pf.scale_add(x, 1.5, y), saturated(1.5 * a + b, a.dtype))


@given(case=images(), dtype=st.sampled_from(DTYPES))
def test_convert(case, dtype):
    (x,), (operand,) = case
    assert_same(pf.convert(operand, dtype), saturated(wide(x), dtype))


@given(case=images(dtypes=INTEGERS[:4]))
def test_convert_with_scale_and_offset(case):
    (x,), (operand,) = case
    assert_same(pf.convert(operand, np.int16, 0.5, -3), saturated(0.5 * x - 3, np.int16))
    assert_same(pf.convert(operand, np.float32, offset=0.5), (x + 0.5).astype(np.float32))


def test_fill():
    assert_same(pf.fill((2, 3, 3), np.uint8, (1, 2.5, 300)), np.full((2, 3, 3), (1, 2, 255), np.uint8))
    assert_same(pf.fill((0, 3), "float32", 1), np.ones((0, 3), np.float32))


COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]


def as_mask(condition):
    return condition.astype(np.uint8) * np.uint8(255)


@given(case=images(2, limit=2), comparison=st.sampled_from(COMPARISONS))
def test_compare(case, comparison):
    (a, b), operands = case
    assert_same(pf.compare(*operands, comparison), as_mask(getattr(np, comparison)(a, b)))


@given(case=images(channels=[3], limit=60))
def test_in_range(case):
    (x,), (operand,) = case
    lower = np.array([-40, 10.5, -300])
    assert_same(pf.in_range(operand, lower, 50), as_mask(((lower <= wide(x)) & (x <= 50)).all(axis=2)))


@given(case=images(2))
def test_select(case):
    (a, b), operands = case
    condition = noise(a.shape, np.uint8) > 100
    assert_same(pf.select(condition, *operands), np.where(condition, a, b))


THRESHOLDS = {
    "binary": lambda x: np.where(x > 20, 99, 0),
    "binary_inverse": lambda x: np.where(x > 20, 0, 99),
    "truncate": lambda x: np.minimum(x, 20),
    "to_zero": lambda x: np.where(x > 20, x, 0),
    "to_zero_inverse": lambda x: np.where(x > 20, 0, x),
}


@pytest.mark.parametrize("kind", THRESHOLDS)
@given(case=images(limit=40))
def test_threshold(kind, case):
    (x,), (operand,) = case
    assert_same(pf.threshold(operand, 20, 99, kind), THRESHOLDS[kind](x).astype(x.dtype))


@pytest.mark.parametrize("name", ["bitwise_and", "bitwise_or", "bitwise_xor"])
@given(case=images(2, INTEGERS))
def test_bitwise(name, case):
    arrays, operands = case
    assert_same(getattr(pf, name)(*operands), getattr(np, name)(*arrays))


@given(case=images(dtypes=INTEGERS), count=st.integers(0, 7))
def test_not_and_shifts(case, count):
    (x,), (operand,) = case
    assert_same(pf.bitwise_not(operand), ~x)
    assert_same(pf.shift_left(operand, count), x << count)
    assert_same(pf.shift_right(operand, count), x >> count)


@given(case=images(channels=[3, 4, 5]))
def test_channels(case):
    (x,), (operand,) = case
    assert_same(pf.channel(operand, 1, 2), x[..., 1:3])
    assert_same(pf.channel_min(operand), x.min(axis=2))
    assert_same(pf.channel_max(operand), x.max(axis=2))
    planes = pf.split(operand)
    assert_same(pf.merge([*planes[::-1], 7]), np.dstack([x[..., ::-1], np.full(x.shape[:2], 7, x.dtype)]))


@given(case=images(2, REALS, channels=[1]), unit=st.sampled_from(["radians", "degrees"]))
def test_polar_forms(case, unit):
    (x, y), (a, b) = case
    turn = 360 if unit == "degrees" else 2 * np.pi
    length = np.hypot(x.astype(np.longdouble), y)
    angle = np.arctan2(y.astype(np.longdouble), x) % (2 * np.pi) * (turn / (2 * np.pi))
    pair = pf.merge([a, b])
    for result in pf.magnitude(a, b), pf.magnitude(pair), pf.cart_to_polar(a, b, unit).magnitude:
        assert_close(result, length, x.dtype)
    for result in pf.phase(a, b, unit), pf.phase(pair, unit=unit), pf.cart_to_polar(pair, unit=unit)[..., 1]:
        assert_close(result, angle, x.dtype)
    for result in pf.magnitude_sqr(a, b), pf.magnitude_sqr(pair):
        assert_same(result, x * x + y * y)


@given(case=images(2, [np.dtype(np.float32)], channels=[1]))
def test_polar_to_cart(case):
    (radius, angle), (a, b) = case
    assert_close(pf.polar_to_cart(a, b).x, radius * np.cos(wide(angle)), radius.dtype)
    sines = pf.polar_to_cart(pf.merge([a, b]), unit="degrees")[..., 1]
    assert_close(sines, radius * np.sin(np.radians(wide(angle))), radius.dtype)


@given(case=images(2, REALS, channels=[2]), conjugate=st.booleans())
def test_multiply_spectra(case, conjugate):
    (a, b), operands = case
    p, q, r, s = a[..., 0], a[..., 1], b[..., 0], -b[..., 1] if conjugate else b[..., 1]
    assert_same(pf.multiply_spectra(*operands, conjugate, 0.5), np.dstack([p * r - q * s, p * s + q * r]) / 2)


@given(case=images(dtypes=BYTES), dtype=st.sampled_from(DTYPES))
def test_lookup(case, dtype):
    (x,), (operand,) = case
    table = noise(256, dtype)
    assert_same(pf.lookup(operand, table), table[x])


@given(case=images(channels=[3]))
def test_numbers_and_tuples_are_scalars(case):
    (x,), (operand,) = case
    work = working_dtype(x.dtype)
    expected = saturated(np.array([1.5, -20, 300], work) - x.astype(work), x.dtype)
    for scalar in (1.5, -20, 300), [1.5, -20, 300], np.array([1.5, -20, 300]):
        assert_same(pf.subtract(scalar, operand), expected)
    for number in 3, 3.0, np.int64(3), np.float32(3), np.array(3):
        assert_same(pf.add(operand, number), saturated(wide(x) + 3, x.dtype))


@pytest.mark.parametrize("name", "add sub mul truediv pow and_ or_ xor lshift rshift".split())
def test_arithmetic_operators(name):
    a, b = (
        noise((5, 9), np.uint8, 1, 15).astype(np.int16) + 1,
        noise((5, 9), np.uint8, 2, 2).astype(np.int16) + 1,
    )
    apply, dtype = getattr(operator, name), np.float32 if name == "truediv" else a.dtype
    assert_same(apply(pf.Expr(a), b), saturated(apply(a, b), dtype))
    assert_same(apply(a, pf.Expr(b)), saturated(apply(a, b), dtype))
    assert_same(apply(7, pf.eval(b)), saturated(apply(7, b), dtype))
    mat = pf.eval(a)
    assert getattr(operator, "i" + name.rstrip("_"))(mat, b) is mat
    assert_same(mat, saturated(apply(a, b), a.dtype))


@pytest.mark.parametrize(
    "apply", [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
)
def test_comparison_operators(apply):
    a, b = noise((5, 9), np.int8, 1, 2), noise((5, 9), np.int8, 2, 2)
    assert_same(apply(pf.Expr(a), b), as_mask(apply(a, b)))
    assert_same(apply(a, pf.Expr(b)), as_mask(apply(a, b)))


@pytest.mark.parametrize("apply", [operator.neg, operator.invert, operator.abs])
def test_unary_operators(apply):
    x = noise((5, 9), np.int16, limit=1000)
    assert_same(apply(pf.Expr(x)), apply(x))


def test_field_cases():
    big = np.array([[60000, 50000, 200, 4]], np.uint16)
    assert pf.multiply(big, np.array([[60000, 50000, 200, 5]], np.uint16)).numpy().tolist() == [
        [65535, 65535, 40000, 20]
    ]
    assert pf.abs(np.array([[-32768, -7]], np.int16)).numpy().tolist() == [[32767, 7]]
    assert (pf.Expr(np.array([[20, 21]], np.uint16)) > 20.7).numpy().tolist() == [[0, 255]]
    assert pf.divide(np.array([[7, 5, 9]], np.uint8), np.array([[2, 2, 0]], np.uint8)).numpy().tolist() == [
        [4, 2, 0]
    ]
