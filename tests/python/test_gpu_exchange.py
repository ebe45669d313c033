"""PyTorch and CuPy on a GPU. One side's stream is always held up, so a missing wait gives old pixels."""

import gc
import weakref

import numpy as np
import pytest
from images import DTYPES, LAYOUTS, assert_same, laid_out, noise

import pixfuse as pf

X = noise((64, 96, 3), np.uint8, limit=100)
HOLD_CYCLES = 200_000_000  # About a tenth of a second.


class Torch:
    def __init__(self, torch):
        self.torch, self.from_dlpack = torch, torch.from_dlpack

    def stream(self):
        return self.torch.cuda.Stream()

    def on(self, stream):
        return self.torch.cuda.stream(stream)

    def upload(self, values):
        tensor = self.torch.from_numpy(values).cuda()
        self.torch.cuda.synchronize()
        return tensor

    def download(self, tensor):
        return tensor.cpu().numpy()

    def from_interface(self, source):
        return self.torch.as_tensor(source, device="cuda")

    def address(self, tensor):
        return tensor.data_ptr()


class Cupy:
    def __init__(self, cupy):
        self.cupy, self.from_dlpack, self.from_interface = cupy, cupy.from_dlpack, cupy.asarray

    def stream(self):
        return self.cupy.cuda.Stream(non_blocking=True)

    def on(self, stream):
        return stream

    def upload(self, values):
        array = self.cupy.asarray(values)
        self.cupy.cuda.Device().synchronize()
        return array

    def download(self, array):
        return array.get()

    def address(self, array):
        return array.data.ptr


@pytest.fixture(params=["torch", "cupy"])
def library(request):
    return {"torch": Torch, "cupy": Cupy}[request.param](request.getfixturevalue(request.param))


@pytest.fixture
def hold(torch):
    """Keeps any library's stream busy."""

    def hold_up(stream):
        _, handle = pf.Stream.wrap(stream).__cuda_stream__()
        with torch.cuda.stream(torch.cuda.ExternalStream(handle) if handle else torch.cuda.default_stream()):
            torch.cuda._sleep(HOLD_CYCLES)

    return hold_up


@pytest.fixture(params=["own", "default"])
def ours(request, gpu):
    return pf.Stream(gpu) if request.param == "own" else pf.Stream.wrap(0, gpu)


def warm_then_held(hold, scenario):
    """Loading a kernel or allocating may wait for the device, which would hide a missing wait."""
    scenario(lambda stream: None)
    scenario(hold)


class OnlyInterface:
    def __init__(self, source):
        self.source, self.__cuda_array_interface__ = source, source.__cuda_array_interface__


class OnlyDlpack:
    def __init__(self, source):
        self.__dlpack__, self.__dlpack_device__ = source.__dlpack__, source.__dlpack_device__


@pytest.mark.parametrize("dtype", DTYPES)
def test_no_copy_in_either_direction(library, dtype):
    values = noise(X.shape, dtype)
    array = library.upload(values)[1:, 2:-3]
    before = pf.counters()
    for protocol in (lambda same: same), OnlyDlpack, OnlyInterface:
        mat = pf.asmat(protocol(array))
        for view in library.from_dlpack(mat), library.from_interface(OnlyInterface(mat)):
            assert library.address(view) == library.address(array)
            assert_same(library.download(view), values[1:, 2:-3])
    assert not any(pf.counters() - before)


def test_a_held_stream_really_gives_old_pixels_without_a_wait(cupy, hold, ours):
    """The control for the tests below: an array that names no stream is not waited for."""
    library = Cupy(cupy)
    theirs, array, result = library.stream(), library.upload(X), pf.eval(X)
    unordered = OnlyInterface(array)
    unordered.__cuda_array_interface__["stream"] = None
    with theirs, ours:
        array += 0
        pf.add(unordered, 0, out=result).numpy()
        hold(theirs)
        array += 1
        assert_same(pf.add(unordered, 0, out=result), X)
    theirs.synchronize()


@pytest.mark.parametrize("protocol", [None, OnlyDlpack])
def test_we_read_after_their_write(library, hold, ours, protocol):
    theirs = library.stream()

    def scenario(hold):
        array = library.upload(X)
        with library.on(theirs), ours:
            hold(theirs)
            array += 1
            assert_same(pf.multiply(protocol(array) if protocol else array, 2), 2 * X + 2)

    warm_then_held(hold, scenario)


@pytest.mark.parametrize("protocol", [None, OnlyDlpack])
def test_a_mat_of_their_array_reads_after_their_later_write(library, hold, ours, protocol):
    theirs = library.stream()

    def scenario(hold):
        array = library.upload(X)
        with library.on(theirs), ours:
            mat = pf.asmat(protocol(array) if protocol else array)
            hold(theirs)
            array += 1
            assert_same(mat, X + 1)
            hold(theirs)
            array += 1
            assert_same(mat * 2, 2 * X + 4)

    warm_then_held(hold, scenario)


def test_a_lazy_expression_reads_after_their_write_on_any_stream(library, hold, ours):
    theirs, other = library.stream(), pf.Stream(ours.device)

    def scenario(hold):
        array = library.upload(X)
        with library.on(theirs), ours:
            hold(theirs)
            array += 1
            late = pf.multiply(array, 2)
        with other:
            assert_same(late, 2 * X + 2)

    warm_then_held(hold, scenario)


@pytest.mark.parametrize("packed", [True, False])
def test_they_read_after_our_write(library, hold, ours, packed):
    theirs, source = library.stream(), pf.eval(X)

    def scenario(hold):
        out = (
            library.upload(0 * X)
            if packed
            else library.upload(np.zeros((96, 64, 3), np.uint8)).swapaxes(0, 1)
        )
        with library.on(theirs), ours:
            hold(ours)
            pf.add(source, 1, out=out)
            assert_same(library.download(out * 2), 2 * X + 2)

    warm_then_held(hold, scenario)


@pytest.mark.parametrize("protocol", [None, OnlyDlpack])
def test_they_write_after_our_read(library, hold, ours, protocol):
    theirs, result = library.stream(), pf.eval(X)

    def scenario(hold):
        array = library.upload(X)
        with library.on(theirs), ours:
            hold(ours)
            pf.add(protocol(array) if protocol else array, 1, out=result)
            array *= 0
        assert_same(result, X + 1)
        theirs.synchronize()  # The next array may get this one's memory.

    warm_then_held(hold, scenario)


def test_the_array_interface_is_ordered_both_ways(cupy, hold, ours):
    library = Cupy(cupy)
    theirs = library.stream()

    def scenario(hold, held):
        array, out = library.upload(X), library.upload(0 * X)
        with theirs, ours:
            hold(held)
            array += 1
            pf.multiply(OnlyInterface(array), 2, out=OnlyInterface(out))
            assert_same((out + 1).get(), 2 * X + 3)

    for held in theirs, ours:
        warm_then_held(hold, lambda hold, held=held: scenario(hold, held))


@pytest.mark.parametrize("protocol", ["from_dlpack", "from_interface"])
def test_they_read_an_exported_mat_after_our_writes(library, hold, ours, protocol):
    theirs, source = library.stream(), pf.eval(X)

    def scenario(hold):
        mat = pf.eval(source)
        with library.on(theirs), ours:
            hold(ours)
            mat += 1
            view = getattr(library, protocol)(mat if protocol == "from_dlpack" else OnlyInterface(mat))
            assert_same(library.download(view * 2), 2 * X + 2)
            hold(ours)
            mat += 1
            assert_same(library.download(view * 2), 2 * X + 4)
            hold(theirs)
            view += 1
            assert_same(mat, X + 3)

    warm_then_held(hold, scenario)


def test_an_exported_mat_is_not_reused_while_they_read_it(library, hold, ours):
    theirs, source = library.stream(), pf.eval(X)

    def scenario(hold):
        with library.on(theirs), ours:
            view = library.from_dlpack(source + 1)
            hold(theirs)
            doubled = view * 2
            del view
            litter = [pf.eval(source * 0) for _ in range(8)]
            assert_same(library.download(doubled), 2 * X + 2)
            assert not litter[0].numpy().any()

    warm_then_held(hold, scenario)


def test_their_array_lives_until_our_work_is_done(cupy, hold, gpu):
    result = pf.eval(X)

    def scenario(hold):
        owner = OnlyInterface(Cupy(cupy).upload(X))
        owner.__cuda_array_interface__["stream"] = None
        alive = weakref.ref(owner)
        with pf.Stream(gpu) as stream:
            hold(stream)
            pf.add(owner, 1, out=result)
            del owner
            gc.collect()
            litter = [cupy.zeros(X.shape, np.uint8) for _ in range(8)]
            stream.synchronize()
        assert alive() is None and not litter[0].any()
        assert_same(result, X + 1)

    warm_then_held(hold, scenario)


def test_work_on_a_wrapped_stream_is_in_its_order(library, hold):
    theirs = library.stream()

    def scenario(hold):
        array = library.upload(X)
        with library.on(theirs), pf.Stream.wrap(theirs):
            hold(theirs)
            array += 1
            pf.multiply(array, 2, out=array)
            assert_same(library.download(array), 2 * X + 2)

    warm_then_held(hold, scenario)


def test_a_fused_call_is_ordered_on_either_stream(library, hold, ours):
    theirs, doubled = library.stream(), pf.fuse(lambda x: x * 2)

    def scenario(hold, stream):
        array, out = library.upload(X), library.upload(0 * X)
        with library.on(theirs), stream:
            hold(theirs)
            array += 1
            hold(stream)
            doubled(array, out=out)
            array *= 0
            assert_same(library.download(out), 2 * X + 2)

    for stream in ours, pf.Stream.wrap(theirs):
        warm_then_held(hold, lambda hold, stream=stream: scenario(hold, stream))


def test_a_mat_outlives_the_bare_handle_that_it_was_written_on(cupy, hold):
    def scenario(hold):
        theirs, mat = Cupy(cupy).stream(), pf.eval(X)
        hold(theirs)
        pf.eval(mat + 1, mat, stream=pf.Stream.wrap(theirs.ptr))
        del theirs
        assert_same(mat, X + 1)

    warm_then_held(hold, scenario)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_cupy_arrays_in_any_layout(cupy, device, layout, dtype):
    values = X.astype(dtype)
    for protocol in (lambda same: same), OnlyInterface:
        out = laid_out(0 * values, layout, cupy)
        pf.add(protocol(laid_out(values, layout, cupy)), 1, out=protocol(out))
        assert_same(out.get(), values + 1)


def test_pytorch_tensors_as_people_have_them(torch, device):
    tensor = torch.from_numpy(X).cuda()
    planes = torch.zeros(3, 64, 96, device="cuda")
    pf.split(pf.convert(tensor, torch.float32), out=planes)
    assert_same(pf.convert(planes.permute(1, 2, 0), np.uint8), X)
    assert_same(pf.add(tensor[::2, ::3, 1], tensor[0, 0, 0]), X[::2, ::3, 1] + X[0, 0, 0])
    assert_same(pf.add(tensor[:1].expand(64, 96, 3), X), X[:1] + X)
    assert_same(pf.select(tensor > 50, torch.from_numpy(X).pin_memory(), 0), np.where(X > 50, X, 0))
    flags, total = (
        torch.zeros(X.shape, dtype=torch.bool, device="cuda"),
        torch.zeros((), device="cuda").double(),
    )
    pf.eval([pf.Expr(tensor) > 50, pf.norm(tensor, "l1")], out=[flags, total])
    assert torch.equal(flags, tensor > 50) and total.item() == X.sum()
    assert np.array_equal(pf.abs(-tensor.long()), X)
    with pytest.raises(ValueError, match="rank 4"):
        pf.abs(tensor[None])


def test_their_operators_leave_expressions_to_us(library):
    assert_same(library.upload(X) + pf.Expr(X), 2 * X)


def test_a_mat_is_not_reused_under_a_stream_that_we_were_never_told_of(library, hold, ours):
    theirs, source = library.stream(), pf.eval(X)

    def scenario(hold):
        with ours:
            view = library.from_dlpack(source + 1)
            library.download(view)
            with library.on(theirs):
                hold(theirs)
                doubled = view * 2
            del view
            litter = [pf.eval(source * 0) for _ in range(8)]
        with library.on(theirs):
            assert_same(library.download(doubled), 2 * X + 2)
        assert not litter[0].numpy().any()

    warm_then_held(hold, scenario)


def test_dropped_mats_do_not_spoil_pytorchs_capture(torch, gpu):
    source, out, side = (
        torch.from_numpy(X).cuda(),
        torch.zeros_like(torch.from_numpy(X)).cuda(),
        torch.cuda.Stream(),
    )
    pf.add(source, 1, out=out)
    lent = [torch.from_dlpack(pf.eval(source)) for _ in range(100)]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        with pf.Stream.wrap(side):
            lent.clear()
            pf.add(source, 2, out=out)
        pf.empty((333, 333), np.uint8)
    graph.replay()
    assert_same(out.cpu().numpy(), X + 2)


def test_overlapping_tensors_are_refused_as_outputs(torch, device):
    out = torch.zeros(6, 6, dtype=torch.uint8, device="cuda")
    with pytest.raises(ValueError, match="overlap"):
        pf.eval([pf.fill((6, 6), np.uint8, 1)] * 2, [out, out.T])
