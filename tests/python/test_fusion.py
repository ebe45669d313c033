"""Fused scopes and graphs, in both spellings."""

import numpy as np
import pytest
from images import assert_same, noise

import pixfuse as pf
from pixfuse import opencv as cuda

A, B = (noise((30, 40), np.uint8, seed, 60) for seed in range(2))
MOVING = np.where(abs(A.astype(int) - B) > 25, 255, 0).astype(np.uint8)


def test_explain_shows_the_plan_and_computes_nothing(device):
    moving = pf.absdiff(pf.eval(A), B) > 25
    before = pf.counters()
    plan = pf.explain([moving, pf.count_non_zero(moving)])
    assert plan.endswith(f"1 kernel, 0 primitives, 0 bytes of temporaries, {3 * A.size + 8} bytes moved\n")
    assert f"1 kernel, 1 primitive, {A.size} bytes of temporaries" in pf.explain(pf.transpose(moving))
    assert ("__global__" in pf.explain(moving, source=True)) == device.startswith("cuda")
    assert "__global__" in pf.explain(moving, device="cuda", source=True)
    assert (pf.counters() - before).launches == 0


def test_a_scope_makes_one_launch_of_several_calls(device):
    a, b = pf.eval(A), pf.eval(B)
    before = pf.counters()
    with pf.FusedScope():
        moving = pf.eval(pf.threshold(pf.eval(pf.absdiff(a, b)), 25, 255))
        count = pf.eval(pf.count_non_zero(moving))
        assert (pf.counters() - before).launches == 0
    assert (pf.counters() - before).launches == 1
    assert_same(moving, MOVING)
    assert count.item() == np.count_nonzero(MOVING)


def test_a_look_inside_a_scope_sees_current_pixels(device):
    mat = pf.eval(A)
    with pf.FusedScope() as scope:
        mat += 1
        assert_same(mat, A + 1)
        mat += 1
        assert_same(pf.eval(mat, stream=pf.Stream(device)), A + 2)
        scope.flush()
    with pytest.raises(ValueError, match="not open"):
        scope.flush()


def test_an_exception_ends_a_scope(device):
    mat = pf.eval(A)
    with pytest.raises(KeyError), pf.FusedScope():
        mat += 1
        raise KeyError
    before = pf.counters()
    mat += 1
    assert (pf.counters() - before).launches == 1
    assert_same(mat, A + 2)


def test_another_librarys_array_is_not_put_off(torch):
    tensor, mat = torch.from_numpy(A).cuda(), pf.eval(B)
    with pf.FusedScope():
        pf.add(tensor, mat, out=mat)
        pf.add(mat, 1, out=tensor)
        assert_same(tensor.cpu().numpy(), A + B + 1)


@pytest.mark.parametrize("named", [True, False])
def test_cv2s_spelling_fuses(named):
    stream, a, b = cuda.Stream() if named else None, cuda.GpuMat(A), cuda.GpuMat(B)
    before = pf.counters()
    with cuda.FusedScope(stream):
        _, moving = cuda.threshold(
            cuda.absdiff(a, b, stream=stream), 25, 255, cuda.THRESH_BINARY, stream=stream
        )
        count = cuda.countNonZero(moving, cuda.GpuMat(), stream)
    assert (pf.counters() - before).launches == 1
    assert_same(moving.download(), MOVING)
    assert count.download().item() == np.count_nonzero(MOVING)


def test_a_graph_reads_pixels_anew(device):
    source, total, made = pf.eval(A), pf.eval(0 * A), []

    def calls():
        pf.add(total, source, out=total)
        made.append(pf.eval(pf.sum(total)))

    graph = pf.Graph.capture(calls)
    assert_same(total, 0 * A)
    graph.replay()
    source[:] = B
    graph.replay(pf.Stream(device))
    assert_same(total, A + B)
    assert made[0].item() == (A + B).sum()


def test_a_replay_is_ordered_with_pytorch(torch):
    source, out = torch.from_numpy(A).cuda(), torch.zeros(40, 30, dtype=torch.uint8, device="cuda")
    graph = pf.Graph.capture(lambda: pf.add(source, 1, out=out.T))
    with torch.cuda.stream(torch.cuda.Stream()):
        for step in range(1, 3):
            torch.cuda._sleep(100_000_000)
            source += 1
            graph.replay()
            assert_same(out.cpu().numpy(), A.T + step + 1)


def test_a_failed_capture_leaves_the_stream_usable(device):
    stream, mat = pf.current_stream(), pf.eval(A)
    with pytest.raises(ValueError, match="host"):
        pf.Graph.capture(lambda: pf.add(mat, B, out=mat))
    with pytest.raises(ZeroDivisionError):
        pf.Graph.capture(lambda: 1 / 0)
    assert pf.current_stream() == stream
    assert_same(mat + 1, A + 1)


@pytest.mark.parametrize("named", [True, False])
def test_cv2s_spelling_is_captured(named):
    stream, a, total = cuda.Stream() if named else None, cuda.GpuMat(A), cuda.GpuMat(B)
    graph = cuda.Graph.capture(lambda: cuda.add(total, a, total, stream=stream), stream)
    graph.replay(stream)
    graph.replay()
    assert_same(total.download(), B + 2 * A)


@pytest.mark.parametrize("memory", ["device", "pinned"])
def test_pixels_cannot_be_read_inside_a_capture(device, memory):
    source, target = pf.eval(A), pf.empty(A.shape, A.dtype, memory=memory)
    for read in (lambda mat: mat.numpy()), np.asarray:
        with pytest.raises(ValueError, match="being captured"):
            pf.Graph.capture(lambda read=read: read(pf.add(source, 1, out=target)))
