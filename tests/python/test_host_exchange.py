"""Arrays in host memory: the buffer protocol, DLPack and the array interface."""

import array
import subprocess
import sys
import weakref

import numpy as np
import pytest
from images import DTYPES, LAYOUTS, assert_same, laid_out, noise

import pixfuse as pf

X = noise((6, 8, 3), np.uint8, limit=100)


class OnlyDlpack:
    def __init__(self, source):
        self.__dlpack__, self.__dlpack_device__ = source.__dlpack__, source.__dlpack_device__


class OldDlpack:
    def __init__(self, source):
        self.__dlpack__ = lambda stream=None: source.__dlpack__()
        self.__dlpack_device__ = source.__dlpack_device__


class OnlyInterface:
    def __init__(self, source):
        self.source, self.__array_interface__ = source, source.__array_interface__


PROTOCOLS = [np.asarray, memoryview, OnlyDlpack, OldDlpack, OnlyInterface]


def address(array):
    return array.__array_interface__["data"][0]


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_packed_rows_go_in_and_out_without_a_copy(protocol, dtype):
    source = laid_out(noise(X.shape, dtype), "window")
    mat = pf.asmat(protocol(source))
    for view in np.asarray(mat), mat.numpy(), np.from_dlpack(mat), np.from_dlpack(OldDlpack(mat)):
        assert (address(view), view.strides) == (address(source), source.strides)
        assert_same(view, source)


@pytest.mark.parametrize("protocol", [memoryview, OnlyDlpack, OnlyInterface])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_through_any_protocol(device, protocol, layout):
    out = laid_out(0 * X, layout)
    pf.add(protocol(laid_out(X, layout)), 1, out=protocol(out))
    assert_same(out, X + 1)
    assert_same(pf.asmat(protocol(out), copy=None), X + 1)


def test_unusual_arrays(device):
    wide = X.astype(np.int32)
    unaligned = np.frombuffer(b"\0" + wide.tobytes(), np.int32, offset=1).reshape(X.shape)
    for source in wide.astype(">i4"), unaligned, np.asfortranarray(wide):
        assert_same(pf.add(source, 1), wide + 1)
    repeated = np.broadcast_to(X[0], X.shape)
    assert_same(pf.add(repeated, X), repeated + X)
    assert_same(pf.add(X[..., :1], X), X[..., :1] + X)
    assert_same(pf.add(X, array.array("q", [1, 2, 3])), X + np.uint8([1, 2, 3]))
    z = (wide[..., 0] + 1j * wide[..., 1]).astype(np.complex64)
    assert_same(pf.negate(z.T), -np.dstack([z.T.real, z.T.imag]))


def test_bool_arrays(device):
    flags, out = X > 50, np.zeros(X.shape, bool)
    assert_same(pf.multiply(flags, X), flags * X)
    pf.compare(X, 50, "greater", out=out)
    assert_same(out.view(np.uint8), flags.astype(np.uint8))


def test_read_only_arrays_stay_so(device):
    frozen = np.frombuffer(X.tobytes(), np.uint8).reshape(X.shape)
    mat = pf.asmat(frozen)
    assert_same(mat + 1, X + 1)
    assert not np.asarray(mat).flags.writeable and not np.from_dlpack(mat).flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        mat[1:] = 0


@pytest.mark.parametrize("export", [np.asarray, np.from_dlpack, lambda mat: mat.__dlpack__()])
def test_an_export_keeps_its_memory_alive_and_no_longer(export):
    source = X.copy()
    alive = weakref.ref(source)
    exported = export(pf.asmat(source))
    del source
    assert alive() is not None
    del exported
    assert alive() is None


def test_a_view_of_a_cpu_mat_is_current_when_a_call_returns():
    matrix = noise((500, 500), np.float32, limit=1)
    with pf.Stream("cpu"):
        source, mat = pf.eval(matrix), pf.eval(matrix)
        view = np.from_dlpack(mat)
        pf.gemm(source, source, out=mat)
        np.testing.assert_allclose(view.copy(), matrix @ matrix, atol=1e-3)


def test_copies_on_request(device):
    mat = pf.asmat(X)
    assert not np.shares_memory(np.array(mat), X) and not np.shares_memory(np.from_dlpack(mat, copy=True), X)
    assert_same(np.asarray(pf.eval(X), np.int16), X.astype(np.int16))
    assert_same(np.from_dlpack(mat + 1, device="cpu"), X + 1)
    with pytest.raises(ValueError, match="copy"):
        np.asarray(mat + 1, copy=False)
    assert bytes(mat[:, 2:]) == X[:, 2:].tobytes()


def test_pytorch_on_the_cpu(device, any_torch):
    torch = any_torch
    tensor = torch.from_numpy(X.copy())
    assert torch.from_dlpack(pf.asmat(tensor)).data_ptr() == tensor.data_ptr()
    planes = torch.zeros(3, 6, 8)
    pf.convert(tensor, torch.float32, out=planes.permute(1, 2, 0))
    assert_same(planes.numpy(), X.transpose(2, 0, 1).astype(np.float32))
    assert_same(pf.select(tensor > 50, tensor, torch.tensor(7)), np.where(X > 50, X, 7))
    assert_same(pf.convert(pf.abs(-planes.bfloat16()), torch.float32), planes.numpy())


def test_exit_with_work_queued_and_memory_lent(device):
    program = f"""
import numpy as np, pixfuse as pf
pf.Stream({device!r}).__enter__()
mat = pf.eval(np.ones((800, 800), np.float32))
capsule = mat.__dlpack__()
pending = pf.eval(mat @ mat)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_outputs_that_overlap_are_refused_in_any_layout(device):
    out = np.zeros((6, 6), np.uint8)
    one, two = pf.fill((6, 6), np.uint8, 1), pf.fill((6, 6), np.uint8, 2)
    for outputs in [out, out[::-1]], [out.T, out[:, ::-1]], [pf.asmat(out), out.T]:
        with pytest.raises(ValueError, match="overlap"):
            pf.eval([one, two], outputs)
    assert not out.any()
    pf.eval([one[:, :3], two[:, :3]], [out[:, ::2], out[:, 1::2]])
    assert_same(out, np.tile(np.uint8([1, 2]), (6, 3)))


@pytest.mark.parametrize("turn", [np.transpose, np.flipud, np.fliplr])
def test_a_ragged_batch_keeps_the_pixels_beside_narrow_items(device, turn):
    out = turn(np.full((8, 8), 7, np.uint8))
    pf.eval_batch([pf.fill((4, 3), np.uint8, 1), pf.fill((4, 5), np.uint8, 2)], out)
    assert_same(out, np.uint8([[1] * 3 + [7] * 5] * 4 + [[2] * 5 + [7] * 3] * 4))
