"""Batches and planar channels, against NumPy."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from images import assert_same, noise

import pixfuse as pf

LAYOUTS = ["CHW", "NHW", "NHWC", "NCHW"]


def in_layout(nhwc, layout):
    """A view of as much of the array as the layout has."""
    kept = nhwc[tuple(slice(None) if axis in layout else 0 for axis in "NHWC")]
    order = [axis for axis in "NHWC" if axis in layout]
    return kept.transpose([order.index(axis) for axis in layout])


def sample(layout, dtype=np.uint8, channels=3, seed=0):
    return np.ascontiguousarray(in_layout(noise((4, 9, 11, channels), dtype, seed), layout))


def each_image(array, layout, function):
    """The function of each (height, width[, channels]) image, in the layout."""
    items = array if "N" in layout else array[None]
    turns = layout.endswith("CHW")
    results = [function(item.transpose(1, 2, 0).copy() if turns else item).numpy() for item in items]
    stacked = np.stack([np.atleast_3d(each).transpose(2, 0, 1) if turns else each for each in results])
    return stacked if "N" in layout else stacked[0]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "function",
    [
        lambda x: pf.gaussian_blur(x, (5, 3), 1.2),
        lambda x: pf.resize(x, (7, 20)) / 255,
        lambda x: pf.median_blur(x, 3) - pf.mean(x),
        lambda x: pf.transpose(pf.crop(x, (1, 2, 5, 6))),
    ],
)
def test_an_operation_treats_each_item_and_keeps_the_layout(device, layout, function):
    array = sample(layout)
    result = function(pf.Expr(array, layout=layout))
    assert result.layout == layout
    assert_same(result, each_image(array, layout, function))
    assert result.numpy().flags.c_contiguous


@given(
    layout=st.sampled_from(LAYOUTS),
    shape=st.tuples(st.integers(0, 3), st.integers(1, 5), st.integers(1, 40), st.sampled_from([1, 2, 3, 10])),
    orders=st.tuples(st.permutations(range(4)), st.permutations(range(4))),
    step=st.sampled_from([1, 1, 2, -1]),
)
def test_arrays_may_lie_in_memory_in_any_order(device, layout, shape, orders, step):
    shape = (max(shape[0], "N" not in layout), *shape[1:])

    def lying(order):
        whole = np.zeros([2 * shape[axis] + 3 for axis in order], np.int16).transpose(np.argsort(order))
        return in_layout(
            whole[tuple(slice(1, None) for _ in shape)][::step][tuple(map(slice, shape))], layout
        )

    source, target = map(lying, orders)
    source[...] = noise(source.shape, np.int16, limit=1000)
    flipped = pf.flip(pf.Expr(source, layout=layout), "horizontal")
    assert pf.add(flipped, 1, out=target) is target
    assert_same(target, np.flip(source, layout.index("W")) + 1)
    assert target.base.sum() == target.sum()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_mat_shares_the_arrays_memory(layout):
    nhwc = noise((4, 9, 11, 3), np.float32)
    for array in sample(layout), sample(layout)[1:, 1:-1], *[in_layout(nhwc, layout)] * ("C" in layout):
        for view in pf.asmat(array, layout=layout).numpy(), np.from_dlpack(pf.asmat(array, layout=layout)):
            assert (view.ctypes.data, view.shape, view.strides) == (
                array.ctypes.data,
                array.shape,
                array.strides,
            )


def test_channels_last_stays_so(device):
    nhwc = noise((2, 5, 6, 3), np.uint8)
    result = (255 - pf.Expr(nhwc.transpose(0, 3, 1, 2), layout="NCHW")).numpy()
    assert result.transpose(0, 2, 3, 1).flags.c_contiguous
    assert_same(result, 255 - nhwc.transpose(0, 3, 1, 2))


def test_to_layout_moves_the_axes(device):
    nhwc = sample("NHWC")
    x = pf.Expr(nhwc, layout="NHWC")
    assert_same(x.to_layout("NCHW"), nhwc.transpose(0, 3, 1, 2))
    assert x.to_layout("NCHW").numpy().flags.c_contiguous
    assert_same(x[2].to_layout("CHW"), nhwc[2].transpose(2, 0, 1))
    assert_same(pf.Expr(nhwc[0, ..., 0]).to_layout("NCHW"), nhwc[None, :1, ..., 0])
    assert_same(x[..., :1].to_layout("NHW"), nhwc[..., 0])


def test_bare_arrays_beside_a_named_one_broadcast_as_in_numpy(device):
    a, b = sample("NCHW", np.float32), sample("NCHW", np.float32, seed=1)
    x = pf.Expr(a, layout="NCHW")
    for other in b, b[0], b[0, 0], b[:1], b[:, :1], b[:1, :, :1, :1], b[:, :1, :1, :1], b[0, :, :1, :1]:
        assert_same(x - other, a - other)
        assert_same(pf.subtract(other, x), other - a)
    assert_same(x[..., :1, :1] - x, a[..., :1, :1] - a)


def test_outputs_take_the_values_layout(device):
    array = sample("NCHW")
    x = pf.Expr(array, layout="NCHW")
    assert_same(pf.channel_max(x, out=np.empty((4, 9, 11), np.uint8)), array.max(1))
    assert_same(pf.eval_batch(list(x), pf.empty(array.shape, np.uint8, layout="NCHW")), array)
    doubled = array.copy()
    doubled += x
    assert_same(doubled, np.minimum(2 * array.astype(int), 255).astype(np.uint8))


def test_explain_shows_planes_as_items():
    told = pf.explain(pf.median_blur(pf.Expr(sample("NCHW"), layout="NCHW"), 3), device="cpu")
    assert "for each of 12 items" in told and "1 kernel" in told


def test_a_stack_may_be_complex(device):
    stack = sample("NHW", np.float32) * (3 + 4j)
    np.testing.assert_allclose(abs(pf.Expr(stack, layout="NHW")).numpy(), abs(stack), 1e-6)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_indexing_is_numpys(device, layout):
    array = sample(layout)
    at = {axis: index for index, axis in enumerate(layout)}
    parts = [
        {"N": 1},
        {"N": slice(1, 3), "H": slice(2, None)},
        {"N": slice(2, 2)},
        {"C": -1},
        {"C": slice(None, None, -1), "W": slice(None, None, -1)},
        {"N": -1, "C": slice(1, None)},
        {"H": 3, "W": 4},
    ]
    for value in pf.eval(pf.Expr(array, layout=layout)), pf.Expr(array, layout=layout) + 0:
        for part in parts:
            key = tuple(part.get(axis, slice(None)) for axis in at)
            assert_same(value[key], array[key])
        assert_same(np.stack([item.numpy() for item in value]), array)


def test_parts_of_a_batch_can_be_assigned_to(device):
    array = sample("NCHW")
    mat = pf.eval(pf.Expr(array, layout="NCHW"))
    before = mat + 0
    expected = array.copy()
    for target in mat, expected:
        target[1] = array[3]
        target[2:, 0] = 7
        target[:, :, :2] = array[0, :, 2:4]
    assert_same(mat, expected)
    assert_same(before, array)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["sum", "mean", "min", "max"])
def test_reductions_over_any_axes_are_numpys(device, layout, name):
    array = sample(layout, np.float64)
    array[(1,) * array.ndim] = np.nan
    for letters in "N", "C", "HW", "NC", "NHW", "CHW", "NCHW":
        axes = tuple(index for index, axis in enumerate(layout) if axis in letters)
        if not axes:
            continue
        result = getattr(pf.Expr(array, layout=layout), name)(axes)
        assert isinstance(result, pf.Expr)
        np.testing.assert_allclose(result.numpy(), getattr(array, name)(axes), 1e-12, 1e-10, strict=True)


def test_working_along_the_batch(device):
    stack = sample("NHW", np.uint16)
    x = pf.Expr(stack, layout="NHW")
    assert_same(pf.reduce_items(x, "max"), stack.max(0))
    assert_same(pf.sum(x), stack.sum((1, 2), np.float64))
    assert_same(pf.take_items(x, 1, 2), stack[1:3])
    assert_same(pf.repeat_items(stack[0], 1), stack[:1])
    assert_same(pf.absdiff(x[1:], x[:-1]), np.abs(np.diff(stack.astype(int), axis=0)).astype(np.uint16))
    gains = np.float32([0.5, 1, 0.25, 2])
    for gain in pf.per_item(gains), pf.per_item(gains.tolist()), pf.asmat(gains, layout="NC"):
        assert_same(x * gain, stack * gains[:, None, None])
    sums = np.zeros(4, np.int64)
    assert_same(pf.sum(x, out=sums), stack.sum((1, 2), np.int64))


def test_an_expression_of_a_batch_is_a_value(device):
    array = sample("NCHW")
    expected = array[1:, :, 2:] // 2
    value = pf.Expr(array, layout="NCHW")[1:, :, 2:] // 2
    array[...] = 0
    assert_same(value, expected)


def test_a_fused_function_names_its_arguments_layouts(device):
    runs = []

    @pf.fuse(layout=("NCHW", "HWC"))
    def correct(batch, dark, gains):
        runs.append(batch.shape)
        scaled = (batch[1:, :, 1:] - dark) * pf.per_item(gains)
        return scaled, pf.sum(scaled[:, 2])

    dark = noise((8, 11, 3), np.float32)
    for seed in range(3):
        batch, gains = sample("NCHW", np.float32, seed=seed), noise((3, 5), np.float32, seed)[:, 1:2]
        expected = (batch[1:, :, 1:] - dark.transpose(2, 0, 1)) * gains[:, :, None, None]
        out = np.empty_like(expected), np.empty(3)
        for scaled, sums in correct(batch, dark, gains), correct(batch, dark, gains, out=out):
            assert_same(scaled, expected)
            np.testing.assert_allclose(np.asarray(sums), expected[:, 2].sum((1, 2), np.float64), 1e-12)
    assert runs == [(4, 3, 9, 11)]


def test_a_fused_function_repeats_on_other_batches_in_device_memory(device):
    @pf.fuse
    def scale(batch, gains):
        return batch * pf.per_item(gains)

    out = pf.empty((4, 9, 11), np.float32, layout="NHW")
    for seed in range(3):
        stack, gains = noise((5, 9 + seed, 11), np.float32, seed), noise(4, np.float32, seed)
        batch = pf.eval(pf.Expr(stack, layout="NHW"))[1:, :9]
        assert_same(scale(batch, pf.eval(pf.asmat(gains)), out=out), stack[1:, :9] * gains[:, None, None])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_pickles_keep_the_layout(device, layout):
    value = pf.Expr(sample(layout), layout=layout)
    for each in value, pf.mean(value), value.astype(np.int64), pf.convert(value, "bfloat16"):
        for restored in pickle.loads(pickle.dumps(each)), copy.deepcopy(each):
            assert (restored.layout, restored.dtype) == (each.layout, each.dtype)
            assert_same(restored, each.numpy())


def test_repr_names_the_layout():
    x = pf.Expr(sample("NHW"), layout="NHW")
    assert repr(x) == "Expr(shape=(4, 9, 11), dtype=uint8, layout='NHW')"
    assert str(pf.sum(x)) == "Expr(shape=(4,), dtype=float64, layout='NC')"


BATCH = sample("NCHW")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: pf.add(BATCH, 1), "Name a batch's layout"),
        (lambda x: pf.Expr(BATCH, layout="CHW"), "an array of rank 4 is no CHW"),
        (lambda x: pf.Expr(BATCH[None], layout="NCHW"), "an array of rank 5 is no NCHW"),
        (lambda x: pf.Expr(x, layout="NHWC"), "the value's layout is NCHW"),
        (lambda x: x + BATCH[:2], r"add: counts of items differ \(4 and 2\)"),
        (lambda x: x.to_layout("CHW"), "a batch of 4 can't be CHW"),
        (lambda x: x.to_layout("NHW"), "3 channels can't be NHW"),
        (lambda x: pf.eval(x, np.empty_like(BATCH[1:])), "the output is 3 items"),
        (lambda x: pf.mean(x).item(), "the value has 4 items"),
        (lambda x: pf.empty((2, 3), np.uint8, layout="NHW"), "a shape of 2 axes is no NHW"),
        (lambda x: pf.eval_batch([x, x]), "a batch already"),
    ],
)
def test_errors_name_their_cause(call, message):
    with pytest.raises(pf.ArgumentError, match=message):
        call(pf.Expr(BATCH, layout="NCHW"))


def test_cv2s_functions_refuse_a_batch():
    from pixfuse import opencv

    with pytest.raises(TypeError, match="no batch"):
        opencv.add(pf.asmat(BATCH, layout="NCHW"), 1)
