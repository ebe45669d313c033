"""An expression means the pixels that its operands had when it was written."""

import gc
import weakref

import numpy as np
import pytest
from images import LAYOUTS, assert_same, laid_out, noise

import pixfuse as pf
from pixfuse import opencv as cuda

X = noise((6, 8, 3), np.uint8, limit=50)


def cost_of(call):
    before = pf.counters()
    call()
    return pf.counters() - before


@pytest.mark.parametrize("make", [np.copy, pf.eval, lambda x: pf.asmat(x.copy())])
def test_a_refilled_buffer(device, make):
    buffer, top = make(0 * X), pf.fill(X.shape, np.uint8, 0)
    for level in 10, 50, 30:
        buffer[...] = level
        top = pf.max(top, buffer)
    assert_same(top, np.full_like(X, 50))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_array_is_read_as_the_expression_is_written(device, layout):
    array = laid_out(X, layout)
    doubled, corner, total = pf.multiply(array, 2), pf.crop(array, (1, 2, 2, 1)), pf.sum(array)
    array += 1
    assert_same(doubled, 2 * X)
    assert_same(corner, X[2:3, 1:3])
    assert_same(total, X.sum(axis=(0, 1), dtype=np.float64))


def test_a_cupy_array_is_read_as_the_expression_is_written(cupy, device):
    array = cupy.asarray(X)
    doubled, shared = pf.multiply(array, 2), pf.asmat(array) + 1
    array += 1
    assert_same(doubled, 2 * X)
    assert_same(shared, X + 1)


WRITES = {
    "out": lambda mat: pf.add(mat, 1, out=mat),
    "operator": lambda mat: mat.__iadd__(1),
    "view": lambda mat: mat[2:4].__setitem__(..., 9),
    "mask": lambda mat: pf.eval(0 * X, mat, mask=np.eye(6, 8, dtype=bool)),
    "batch": lambda mat: pf.eval_batch([X[3:], X[:3]], mat),
    "graph": lambda mat: pf.Graph.capture(lambda: pf.add(mat, 1, out=mat)).replay(),
    "fuse": lambda mat: pf.fuse(lambda x: x + 1)(mat, out=mat),
    "cv2": lambda mat: cuda.bitwise_not(cuda.GpuMat(mat), cuda.GpuMat(mat)),
}


@pytest.mark.parametrize("write", WRITES)
def test_every_write_to_a_mat_leaves_its_readers_alone(device, write):
    mat = pf.eval(X)
    values = [mat * 2, mat[1:, 2:] + 1, mat[::-1], pf.sum(mat)]
    WRITES[write](mat)
    assert not np.array_equal(mat.numpy(), X)
    for value, expected in zip(values, [2 * X, X[1:, 2:] + 1, X[::-1], X.sum(axis=(0, 1), dtype=float)]):
        assert_same(value, expected)


def test_a_reshaped_view_keeps_its_pixels(device):
    matrix = cuda.createContinuous(6, 8, cuda.CV_8UC3)
    matrix.upload(X)
    value = pf.add(matrix.reshape(1, 9), 1)
    matrix.setTo((0, 0, 0))
    assert_same(value, X.reshape(9, 16) + 1)


@pytest.mark.parametrize("lend", [np.asarray, np.from_dlpack])
def test_a_mat_that_is_lent(device, lend):
    mat = pf.eval(X, pf.empty(X.shape, X.dtype, memory="pinned"))
    before = mat + 1
    view = lend(mat)
    during = mat + 2
    view[...] = 0
    assert_same(before, X + 1)
    assert_same(during, X + 2)
    del view
    assert cost_of(lambda: mat + 1) == (0, 0, 0, 0, 0)


def test_mats_and_outputs_pay_no_copy(device):
    frame, background, out = (pf.eval(X.astype(np.float32)) for _ in range(3))
    array = np.empty(X.shape, np.float32)

    def refill_and_compute():
        for level in range(3):
            frame[...] = level
            value = abs(frame - background)
            pf.eval(value, out)

    def update():
        nonlocal background
        background += (frame - background) * 0.05
        background[...] = background * 1.5

    for call, launches in (refill_and_compute, 6), (update, 2):
        call()
        cost = cost_of(call)
        assert (cost.launches, cost.allocations) == (launches, 0)
    if device == "cpu":
        cost = cost_of(lambda: pf.add(array, array, out=array))
        assert (cost.launches, cost.allocations) == (1, 0)


def test_a_named_expression_outlives_the_write_that_it_feeds(device):
    mat = pf.eval(X)
    step = mat + 1
    mat += step
    again = mat + 1
    pf.eval(again, mat)
    mat[...] = 0
    assert_same(step, X + 1)
    assert_same(again, 2 * X + 2)


@pytest.mark.parametrize("read", [pf.eval, np.asarray, lambda value: value.numpy(), pf.asmat])
def test_once_read_it_is_not_computed_again_and_holds_no_operand(device, read):
    array = X.copy()
    alive = weakref.ref(array)
    value = pf.transpose(pf.transpose(pf._core._unchanging(array)))
    del array
    gc.collect()
    assert alive() is not None
    result = read(value)
    pf.current_stream().synchronize()
    assert alive() is None
    result[...] = 0
    assert cost_of(value.numpy).launches <= 1
    assert_same(value, X)


def test_a_scalar_is_computed_once(device):
    total = pf.sum(pf.eval(X))
    numbers = total.item()
    assert not any(cost_of(total.item))
    assert total.item() == numbers == tuple(X.sum(axis=(0, 1)))
    assert_same(pf.Expr(X) * 0 + total, np.broadcast_to(np.float32(numbers), X.shape))


@pytest.mark.parametrize("make", [np.asarray, pf.eval])
def test_an_accumulation_holds_few_frames(device, make):
    total, frames = pf.Expr(np.zeros((4, 4), np.float32)), weakref.WeakSet()

    class Frame(np.ndarray):
        __hash__ = object.__hash__

    def accumulate():
        nonlocal total
        for index in range(2000):
            frame = np.full((4, 4), index % 7, np.uint16).view(Frame)
            frames.add(frame)
            total = total + (pf._core._unchanging(frame) if make is np.asarray else make(frame))

    assert cost_of(accumulate).compiles <= 4
    assert len(frames) <= 25
    assert_same(total, np.full((4, 4), sum(index % 7 for index in range(2000)), np.float32))


def test_an_accumulation_of_large_frames_holds_fewer(device):
    total, frames = pf.fill((2048, 2048), np.float32, 0), []
    for _ in range(12):
        frame = np.ones((2048, 2048), np.float32)
        frames.append(weakref.ref(frame))
        total = total + pf._core._unchanging(frame)
        assert sum(each() is not None for each in frames) <= 4
    assert pf.norm_diff(total, 12, "inf").item() == 0


def test_a_list_of_unread_sums_holds_few_frames(device):
    sums, frames = [], []
    for level in range(40):
        frame = np.full((2048, 2048), level, np.float32)
        frames.append(weakref.ref(frame))
        sums.append(pf._core._unchanging(frame).mean())
    assert sum(each() is not None for each in frames) <= 256 // 16 + 2
    assert [float(each) for each in sums] == list(range(40))


READS = {
    "itself": lambda average, out: average.numpy(),
    "into_an_output": pf.eval,
    "as_a_part": lambda average, out: pf.convert(average, np.uint8).numpy(),
}


@pytest.mark.parametrize("read", READS)
def test_a_running_average_settles_on_a_few_kernels(device, read):
    frames = [noise((5, 7), np.uint8, seed) for seed in range(60)]
    average, expected = pf.Expr(frames[0]) * 1.0, frames[0].astype(np.float32)
    out = pf.empty((5, 7), np.float32)
    for index, frame in enumerate(frames):
        if index == 8:
            settled = pf.counters()
        average = average * 0.95 + pf.Expr(frame) * 0.05
        expected = expected * np.float32(0.95) + frame * np.float32(0.05)
        READS[read](average, out)
    cost = pf.counters() - settled
    assert cost.compiles == 0 and cost.launches <= 4 * (len(frames) - 8)
    assert_same(average, expected)


def test_a_capture_keeps_the_meaning_of_its_expressions(device):
    mat, out = pf.eval(X), pf.eval(X)

    def calls():
        old = mat * 2
        mat[...] = mat + 1
        pf.eval(old, out)

    graph = pf.Graph.capture(calls)
    for step in range(2):
        graph.replay()
        assert_same(out, 2 * (X + step))


def test_a_changed_tensor_is_an_error(device, tensor_of):
    tensor = tensor_of(X)
    value = None

    def build():
        nonlocal value
        value = pf.add(tensor, 1)

    assert cost_of(build) == (0, 0, 0, 0, 0)
    shared = pf.asmat(tensor)
    early, read = shared * 2, pf.add(tensor, 2)
    read.numpy()
    tensor[1:] += 1
    late = shared * 2
    for stale in value, early, value + late:
        with pytest.raises(ValueError, match="a tensor was changed in place"):
            stale.numpy()
    assert_same(read, X + 2)
    assert_same(late[1:], 2 * X[1:] + 2)


def test_our_own_write_to_a_tensor_counts(device, tensor_of):
    tensor = tensor_of(X)
    value = pf.add(tensor, 1)
    pf.add(X, 5, out=tensor)
    with pytest.raises(ValueError, match="a tensor was changed in place"):
        pf.eval(value)


def test_a_tensor_that_is_given_other_memory(device, tensor_of):
    tensor = tensor_of(X)
    total, mat = pf.sum(tensor), pf.asmat(tensor)
    tensor.data = tensor_of(0 * X)
    litter = [tensor_of(0 * X) for _ in range(8)]
    assert total.item() == tuple(X.sum(axis=(0, 1))) and len(litter) == 8
    assert_same(mat, X)


@pytest.mark.parametrize("resize", [lambda t: t.resize_(500, 500), lambda t: t.untyped_storage().resize_(0)])
def test_a_tensor_whose_memory_is_freed(device, tensor_of, resize):
    tensor = tensor_of(X)
    total, mat = pf.sum(tensor), pf.asmat(tensor)
    resize(tensor)
    for value in total, mat:
        with pytest.raises(ValueError, match="a tensor was"):
            value.numpy()


def test_a_tensor_whose_writes_are_not_counted_is_copied(device, any_torch, tensor_of):
    array, mat = X.copy(), pf.eval(X)
    with any_torch.inference_mode():
        inferred = tensor_of(X)
        values = [
            pf.add(each, 1) for each in (any_torch.from_numpy(array), any_torch.from_dlpack(mat), inferred)
        ]
        inferred += 1
    array += 1
    mat += 1
    for value in values:
        assert_same(value, X + 1)
