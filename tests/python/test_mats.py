"""Evaluation, Mats, slicing, pickles and errors."""

import copy
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from images import LAYOUTS, assert_same, images, laid_out, noise

import pixfuse as pf

X = noise((6, 8, 3), np.uint8, limit=100)


def test_an_expression_and_its_reduction_are_one_launch(device):
    a, b, zone = (noise((30, 40), np.uint8, seed) for seed in range(3))
    moving = pf.threshold(pf.absdiff(pf.eval(a), pf.eval(b)), 25, 255) & pf.eval(zone)
    before = pf.counters()
    mask, count = pf.eval([moving, pf.count_non_zero(moving)])
    assert (pf.counters() - before).launches == 1
    expected = np.where(abs(a.astype(int) - b) > 25, zone, 0)
    assert_same(mask, expected)
    assert (count.shape, count.device, count.item()) == ((), device, np.count_nonzero(expected))


@given(case=images(), layout=st.sampled_from(list(LAYOUTS)), masked=st.booleans())
def test_outputs_in_any_layout(device, case, layout, masked):
    (x,), (operand,) = case
    old = noise(x.shape, x.dtype, 99)
    mask = noise(x.shape[:2], np.uint8) > 128 if masked else np.ones(x.shape[:2], bool)
    out = laid_out(old, layout)
    assert pf.eval(operand, out, mask=mask if masked else None) is out
    assert_same(out, np.where(mask.reshape(x.shape[:2] + (1,) * (x.ndim - 2)), x, old))


def test_a_new_output_is_zero_under_a_mask(device):
    mask = np.eye(6, 8, dtype=bool)
    assert_same(pf.eval(X, mask=mask), X * mask[..., None])


def test_an_output_may_overlap_its_input(device):
    array = X.copy()
    pf.add(array[::-1, :, ::-1], array, out=array)
    assert_same(array, X[::-1, :, ::-1] + X)
    mat = pf.eval(X)
    pf.add(mat[:, :-1], 1, out=mat[:, 1:])
    assert_same(mat[:, 1:], X[:, :-1] + 1)


def test_several_outputs(device):
    planes = np.empty((3, 6, 8), np.uint8)
    pf.split(X, out=planes)
    assert_same(planes, X.transpose(2, 0, 1))
    totals = np.empty(3)
    image, result = pf.eval([pf.add(X, 1), pf.sum(X)], out=[None, totals])
    assert result is totals
    assert_same(totals, X.sum(axis=(0, 1), dtype=np.float64))
    assert_same(image, X + 1)
    assert pf.min_max(X, out=[None] * 4).max.item() == X.max()


def test_a_stored_reduction_is_a_scalar(device):
    mean = pf.eval(pf.mean(X))
    assert mean.shape == (3,)
    assert_same(pf.subtract(X, mean, np.float64), X - X.mean(axis=(0, 1)))
    assert [float(channel) for channel in mean] == X.mean(axis=(0, 1)).tolist()
    assert pf.max(mean[1], 1000).item() == 1000
    assert pf.sum(X)[0] > 5 and not pf.sum(X)[0] < 5


def slices(extent, steps):
    bound = st.none() | st.integers(-extent - 1, extent + 1)
    return st.builds(slice, bound, bound, st.sampled_from(steps))


@given(
    rows=slices(6, [None, -1]),
    columns=slices(8, [1, -1]),
    channels=st.sampled_from([np.s_[:], np.s_[::-1], np.s_[1:], np.s_[::2], 0, -1]),
)
def test_slicing_is_numpys(device, rows, columns, channels):
    for value in pf.eval(X), pf.Expr(X) + 0:
        assert_same(value[rows, columns, channels], X[rows, columns, channels])
        assert_same(value[..., channels], X[..., channels])
        assert value[-2, 3].item() == tuple(X[-2, 3])


def test_a_slice_of_a_mat_is_a_view(device):
    mat, expected = pf.eval(X), X.copy()
    view = mat[1:4, 2:]
    assert isinstance(view, pf.Mat)
    view += 7
    expected[1:4, 2:] += 7
    mat[4:] = expected[4:] = (1, 2, 3)
    mat[0, 1] = expected[0, 1] = 9
    mat[:2, 6:] = expected[:2, 6:] = X[3:5, :2]
    del mat
    assert_same(view, expected[1:4, 2:])


@pytest.mark.parametrize("key", [np.s_[6, 0], np.s_[2], np.s_[::2], np.s_[0, 0, 0, 0], np.s_[..., 3:], "a"])
def test_bad_indices(key):
    with pytest.raises(IndexError):
        pf.asmat(X)[key]


@pytest.mark.parametrize("memory", ["host", "pinned", "device"])
@pytest.mark.parametrize("protocol", [2, 5])
def test_pickles(device, memory, protocol):
    mat = pf.eval(X, pf.empty(X.shape, X.dtype, memory=memory))
    restored = pickle.loads(pickle.dumps(mat[1:, 2:5], protocol))
    assert (restored.device, restored.memory) == (mat.device, memory)
    assert_same(restored, X[1:, 2:5])
    duplicate = copy.copy(mat)
    mat += 1
    assert_same(duplicate, X)
    assert_same(copy.deepcopy(pf.eval(pf.sum(X))), X.sum(axis=(0, 1), dtype=np.float64))


def test_a_pickle_of_the_first_release_opens(device):
    class Released:
        def __reduce__(self):
            return pf._pickle.load_mat, (1, noise((2, 3, 7), np.int16), "pinned")

    mat = pickle.loads(pickle.dumps(Released()))
    assert mat.memory == "pinned"
    assert_same(pf.transpose(mat), noise((2, 3, 7), np.int16).transpose(1, 0, 2))


def test_a_pickle_of_another_format_is_refused():
    load, (version, *fields), _ = pf.asmat(X).__reduce__()
    assert (load.__module__, load.__name__, version) == ("pixfuse._pickle", "load_mat", 2)
    with pytest.raises(ValueError, match="has format 3"):
        load(3, *fields)


def test_repr(device):
    assert repr(pf.eval(X)) == f"Mat(shape=(6, 8, 3), dtype=uint8, device='{device}')"
    assert repr(pf.asmat(X)) == "Mat(shape=(6, 8, 3), dtype=uint8, device='cpu', memory='host')"
    assert repr(pf.Expr((1, 2.5))) == "Expr((1.0, 2.5), dtype=float64)"
    assert repr(pf.current_stream()) == f"Stream('{device}')"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: pf.add(X, X[1:]), ValueError, "add: sizes differ (8x6 and 8x5)"),
        (lambda: pf.add(X, X.astype(np.uint64)), TypeError, "add: the dtype uint64 is not supported"),
        (lambda: pf.abs(np.zeros((2, 2), "M8[s]")), TypeError, "the dtype datetime64[s] is not"),
        (lambda: pf.abs(np.zeros((2, 2), object)), TypeError, "the dtype object is not"),
        (lambda: pf.convert(X, np.uint32), TypeError, "convert: the dtype uint32 is not"),
        (lambda: pf.abs(X[None]), ValueError, "abs: an array of rank 4 is no image"),
        (lambda: pf.abs(np.zeros((3, 2, 600), np.uint8)), ValueError, "1 to 512, not 600"),
        (lambda: pf.add(X, "1"), TypeError, "add: expected an array, an expression, a number or"),
        (lambda: pf.add(X, None), TypeError, "NoneType"),
        (lambda: pf.add(X, [[1, 2]]), TypeError, "a scalar is made of numbers, not of list"),
        (lambda: pf.add(X, ()), ValueError, "1 to 512 numbers, not 0"),
        (lambda: pf.add(X, 10**400), ValueError, "too large"),
        (lambda: pf.Expr(X) + "1", TypeError, "unsupported operand"),
        (lambda: pf.flip(X, "up"), ValueError, "'horizontal', 'vertical', 'both', not 'up'"),
        (lambda: pf.crop(X, (1, 2)), TypeError, "(x, y, width, height)"),
        (lambda: pf.channel(X, 2**40), ValueError, "out of range"),
        (lambda: pf.add(X, 1, out=X[1:].copy()), ValueError, "the output is 8x5 of 8UC3"),
        (lambda: pf.add(X, 1, out=np.broadcast_to(X, X.shape)), ValueError, "add: the output is read-only"),
        (lambda: pf.add(X, 1, out=pf.Expr(X)), TypeError, "an output is a Mat or an array"),
        (lambda: pf.split(X, out=[None]), ValueError, "3 values and 1 outputs"),
        (lambda: bool(pf.Expr(X[..., 0]) > 1), ValueError, "must be a scalar or 1x1"),
        (lambda: list(pf.asmat(X)), TypeError, "first axis is of items or channels"),
        (lambda: pf.Mat(X), TypeError, "no constructor"),
        (lambda: float(pf.sum(X)), ValueError, "3 channels"),
        (lambda: pf.eval(X, stream=0), TypeError, "expected a pixfuse.Stream"),
        (lambda: pf.empty((-1, 2), np.uint8), ValueError, "-1"),
        (lambda: pf.empty((2**29, 2**29), np.float64, memory="host"), MemoryError, "no room"),
        (lambda: pf.Stream("cuda:99"), pf.DeviceError, "cuda:99: not available"),
        (lambda: pf.Stream("gpu"), pf.Error, "gpu"),
    ],
)
def test_errors_name_their_cause(call, error, message):
    with pytest.raises(error, match=re.escape(message)):
        call()


def test_empty_images(device):
    nothing = np.empty((0, 5, 3), np.float32)
    assert_same(pf.eval(pf.add(nothing, 1)), nothing)
    assert pf.sum(nothing[:, ::2]).item() == (0, 0, 0)


def test_the_system(device):
    assert device in pf.devices() and pf.default_device() in pf.devices()
    assert f"pixfuse {pf.__version__}" in pf.describe_system()
    mat = pf.eval(X)
    pf.trim_memory(device)
    assert_same(mat, X)


def test_every_public_name_has_a_docstring_a_stub_and_a_test():
    stubs = (Path(pf.__file__).parent / "_core.pyi").read_text()
    tests = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    functions = [name for name in dir(pf._core) if name[0].islower()]
    assert len(functions) > 60
    for name in functions:
        assert getattr(pf, name).__doc__.partition("\n\n")[2], name
        assert f"def {name}(" in stubs, name
        assert f"pf.{name}" in tests or f'"{name}"' in tests, name
