"""Test images in many layouts, and NumPy's version of the numeric contract."""

import numpy as np
from hypothesis import strategies as st

import pixfuse as pf

INTEGERS = [np.dtype(name) for name in ("uint8", "int8", "uint16", "int16", "int32")]
REALS = [np.dtype("float32"), np.dtype("float64")]
DTYPES = [*INTEGERS, *REALS, np.dtype("float16")]
BYTES = INTEGERS[:1]


def noise(shape, dtype, seed=0, limit=None):
    """Integers span their dtype, and floats -100 to 100, unless there is a limit."""
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return random.uniform(-(limit or 100), limit or 100, shape).astype(dtype)
    info = np.iinfo(dtype)
    low, high = (info.min, info.max) if limit is None else (max(info.min, -limit), min(info.max, limit))
    return random.integers(low, high, shape, dtype, endpoint=True)


def _window(values, xp):
    whole = xp.zeros((values.shape[0] + 2, values.shape[1] + 5, *values.shape[2:]), values.dtype)
    return whole[1:-1, 3:-2]


def _stepped(values, xp):
    return xp.zeros((2 * values.shape[0], 3 * values.shape[1], *values.shape[2:]), values.dtype)[::2, 1::3]


# Each gives a blank array of the values' shape, as users have them.
LAYOUTS = {
    "packed": lambda values, xp: xp.zeros(values.shape, values.dtype),
    "window": _window,
    "stepped": _stepped,
    "upside_down": lambda values, xp: xp.zeros(values.shape, values.dtype)[::-1],
    "mirrored": lambda values, xp: xp.zeros(values.shape, values.dtype)[:, ::-1],
    "last_axis_reversed": lambda values, xp: xp.zeros(values.shape, values.dtype)[..., ::-1],
    "transposed": lambda values, xp: xp.zeros(values.shape[::-1], values.dtype).T,
    "one_of_many": lambda values, xp: xp.zeros((*values.shape, 3), values.dtype)[..., 2],
}


def laid_out(values, layout, xp=np):
    array = LAYOUTS[layout](values, xp)
    array[...] = xp.asarray(values)
    return array


def as_operand(values, layout):
    operand = _in_layout(values, layout)
    if values.ndim < 3 or values.shape[2] <= 4:
        return operand
    return pf.asmat(operand, layout="HWC") if isinstance(operand, pf.Mat) else pf.Expr(operand, layout="HWC")


def _in_layout(values, layout):
    if layout == "mat":
        return pf.eval(values)
    if layout == "mat_window":
        return pf.eval(np.pad(values, [(1, 1), (3, 2), (0, 0)][: values.ndim]))[1:-1, 3:-2]
    return laid_out(values, layout)


layouts = st.sampled_from([*LAYOUTS, "mat", "mat_window"])


@st.composite
def images(draw, count=1, dtypes=DTYPES, channels=(1, 2, 3, 4, 5), least=1, limit=None):
    """Arrays of one shape and dtype, then the same values in some layout each."""
    size = (draw(st.integers(least, 20)), draw(st.integers(least, 70)))
    channel_count, dtype = draw(st.sampled_from(channels)), draw(st.sampled_from(dtypes))
    shape = size if channel_count == 1 else (*size, channel_count)
    seed = draw(st.integers(0, 2**16))
    arrays = [noise(shape, dtype, seed + index, limit) for index in range(count)]
    return arrays, [as_operand(array, draw(layouts)) for array in arrays]


def saturated(values, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return np.asarray(values).astype(dtype)
    info = np.iinfo(dtype)
    return np.clip(np.rint(np.nan_to_num(np.asarray(values, np.float64))), info.min, info.max).astype(dtype)


def working_dtype(dtype):
    return np.dtype(np.float64 if dtype in (np.int32, np.float64) else np.float32)


def assert_same(result, expected):
    np.testing.assert_array_equal(
        result.numpy() if isinstance(result, pf.Expr) else result, expected, strict=True
    )


def assert_close(result, exact, dtype, ulps=4):
    """The result lies between the roundings of two values that are `ulps` of the working depth from exact."""
    result = result.numpy()
    assert (result.shape, result.dtype) == (exact.shape, dtype)
    work = np.finfo(working_dtype(dtype))
    slack = np.where(
        np.isfinite(exact), ulps * np.maximum(np.abs(exact) * work.eps, work.smallest_subnormal), 0
    )
    inside = (saturated(exact - slack, dtype) <= result) & (result <= saturated(exact + slack, dtype))
    assert np.all(inside | (np.isnan(exact) & np.isnan(result)))
