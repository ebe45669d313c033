import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from images import assert_same, noise

import pixfuse as pf

X = noise((40, 50), np.uint8, limit=100)


@pytest.fixture
def delay(device):
    """Queues some tens of milliseconds of work, so that what follows is late unless it is waited for."""
    side = 1024 if device == "cpu" else 8192
    matrix, product = pf.eval(pf.fill((side, side), np.float32, 1)), pf.empty((side, side), np.float32)
    pf.current_stream().synchronize()
    return lambda: pf.gemm(matrix, matrix, out=product)


def twice(test):
    """The first run of a kernel loads it, and that may wait for the device."""
    test()
    test()


def test_streams_nest(device):
    outer, inner = pf.current_stream(), pf.Stream(device)
    with inner as entered:
        assert entered is inner and pf.current_stream() == inner != outer
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(pf.current_stream).result() not in (inner, outer)
        with pytest.raises(ValueError, match="entered last"):
            outer.__exit__(None, None, None)
    assert pf.current_stream() == outer and pf.Stream.wrap(outer) == outer


def test_events(device, delay):
    stream, other = pf.current_stream(), pf.Stream(device)
    start = stream.record()
    delay()
    end = stream.record()
    other.wait(end)
    other.synchronize()
    assert isinstance(end, pf.Event) and end.done() and stream.done()
    assert end.milliseconds_since(start) > 0


def test_a_mat_is_read_after_its_write_on_another_stream(device, delay):
    def run():
        source, mat = pf.eval(X), pf.eval(X)
        delay()
        pf.add(source, 1, out=mat)
        assert_same(pf.eval(mat * 2, stream=pf.Stream(device)), 2 * X + 2)

    twice(run)


def test_a_mat_is_written_after_its_reads_on_another_stream(device, delay):
    def run():
        mat = pf.eval(X)
        other = pf.Stream(device)
        pf.eval(mat + 0, mat, stream=other)
        delay()
        result = pf.eval(mat + 1)
        with other:
            mat[:] = 0
        assert_same(result, X + 1)

    twice(run)


def test_the_host_sees_a_mat_in_pinned_memory_after_its_write(device, delay):
    source, pinned = pf.eval(X), pf.eval(X, pf.empty(X.shape, X.dtype, memory="pinned"))
    delay()
    pf.add(source, 1, out=pinned)
    assert_same(np.asarray(pinned), X + 1)


@pytest.mark.parametrize("wait", ["synchronize", "numpy"])
def test_other_threads_run_during_a_wait(device, delay, wait):
    """With switching off, the other thread gets to run only if this one releases the GIL."""
    gate, seen = threading.Lock(), []
    gate.acquire()
    thread = threading.Thread(target=lambda: seen.append(gate.acquire()))
    thread.start()
    call = pf.current_stream().synchronize if wait == "synchronize" else pf.add(X, 1).numpy
    call()
    delay()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        gate.release()
        call()
        assert seen
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_threads_share_inputs(device):
    shared = pf.eval(X)

    def work(k):
        with pf.Stream(device):
            return {int(pf.sum(pf.eval(shared + k))) for _ in range(50)}

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == [{int(X.sum()) + k * X.size} for k in range(8)]


def total_of(mat):
    return int(pf.sum(mat))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_use_the_cpu():
    if pf.default_device() != "cpu":
        pytest.skip("CUDA does not survive a fork")
    mat = pf.eval(X)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(total_of, [mat]) == X.sum()
