"""int64 and bfloat16."""

import numpy as np
import pytest
from images import assert_same, noise

import pixfuse as pf

EDGES = np.int64([[0, -1, 2**31 - 1, 2**31, -(2**31), -(2**31) - 1, 2**32 + 5, 2**63 - 1, -(2**63)]])


def test_int64_is_copied_exactly(device):
    mat = pf.eval(EDGES)
    assert (mat.shape, mat.dtype, mat.channels) == (EDGES.shape, np.int64, 1)
    assert_same(mat, EDGES)
    assert_same(pf.Expr(EDGES)[:, ::-1], EDGES[:, ::-1])
    assert [mat[0, x].item() for x in range(9)] == EDGES[0].tolist()
    assert_same(pf.eval(mat, np.zeros((9, 1), np.int64).T), EDGES)
    mat[:, 1:3] = 2**40
    with pytest.raises(TypeError, match="don't update it in place"):
        mat += 1
    assert mat.numpy()[0, :4].tolist() == [0, 2**40, 2**40, 2**31]


def test_an_operation_reads_int64_as_int32_and_never_wraps(device):
    assert_same(pf.Expr(EDGES) + 0, EDGES.clip(-(2**31), 2**31 - 1).astype(np.int32))
    assert_same(pf.Expr(EDGES) == 5, np.zeros(EDGES.shape, np.uint8))
    assert_same(pf.eval(EDGES, np.empty(EDGES.shape, np.uint8)), EDGES.clip(0, 255).astype(np.uint8))
    labels = noise((3, 5, 7), np.int64, limit=1000)
    assert_same(pf.flip(pf.Expr(labels, layout="NHW"), "vertical").astype(np.int64), labels[:, ::-1])
    assert_same(pf.Expr(labels[..., :3]) * 2, labels[..., :3].astype(np.int32) * 2)


def test_any_value_goes_out_as_int64(device):
    reals = np.array(
        [[0.5, 1.5, -2.5, -3.7, 2.0**31, -(2.0**32), 2.0**53 + 2, -1e15 - 1, 1e19, -np.inf, np.nan]]
    )
    rounded = [0, 2, -2, -4, 2**31, -(2**32), 2**53 + 2, -(10**15) - 1, 2**63 - 1, -(2**63), 0]
    assert pf.eval(reals, np.empty(reals.shape, np.int64))[0].tolist() == rounded
    assert_same(pf.Expr(reals[:, :8]).astype(np.int64), reals[:, :8].astype(np.int64))
    assert_same(pf.Expr(np.int8([[-128, 127]])).astype("int64"), np.int64([[-128, 127]]))


def test_int64_may_have_its_channels_first(device):
    planes = noise((3, 4, 5), np.int64)
    assert_same(pf.eval(pf.Expr(planes, layout="CHW")[::-1], np.zeros_like(planes)), planes[::-1])


def test_bfloat16_comes_to_numpy_as_float32(device):
    values = np.float32([[1, 1 + 2**-8, 1 + 3 * 2**-8, -3e38, 3.4e38, 1e-40]])
    value = pf.convert(values, pf.bfloat16)
    assert (value.dtype, str(value.dtype), value.dtype.itemsize) == ("bfloat16", "bfloat16", 2)
    assert_same(value, np.float32([[1, 1, 1 + 2**-6, -226 * 2.0**120, np.inf, 2.0**-133]]))
    assert (value * 2).dtype == pf.bfloat16
    assert (value + np.ones(values.shape, np.int8)).dtype == pf.bfloat16
    assert (value + pf.convert(values, np.float16)).dtype == np.float32
    assert repr(value[0, 2]) == "Expr(1.015625, dtype=bfloat16)"
    with pytest.raises(pf.ArgumentError, match="NumPy has no bfloat16"):
        pf.empty((2, 2), "bfloat16", memory="host").numpy(copy=False)
