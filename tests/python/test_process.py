"""Exit, Ctrl-C and fork, each in a process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from pixfuse import _nvidia

PRELUDE = "import os, signal, sys, threading, time\nimport numpy as np\nimport pixfuse as pf\n"


def run(program, device):
    done = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", PRELUDE + textwrap.dedent(program)],
        env={**os.environ, "PIXFUSE_DEVICE": device},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@pytest.mark.parametrize("side", [8, 1500])
def test_daemon_threads_in_calls_do_not_spoil_the_exit(device, side):
    program = f"""
        image = np.ones(({side}, {side}), np.float32)
        mat = pf.eval(image)
        calls = [
            lambda: pf.gaussian_blur(image, (5, 5), 0).numpy(),
            lambda: pf.add(image.T, 1, out=np.empty_like(image).T),
            lambda: float(pf.sum(mat)),
            lambda: pf.eval(mat + 1, stream=pf.Stream()).numpy(),
        ]
        started = threading.Barrier(len(calls) + 1)
        def repeat(call):
            call()
            started.wait()
            while True:
                call()
        for call in calls:
            threading.Thread(target=repeat, args=[call], daemon=True).start()
        started.wait()
        time.sleep(0.05)
    """
    for _ in range(3):
        run(program, device)


@pytest.mark.skipif(os.name == "nt", reason="it sends a signal")
def test_ctrl_c_ends_a_wait(device):
    program = """
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits none.
        shape = (2048, 2048) if pf.default_device() == "cpu" else (8192, 8192)
        with pf.Stream() as stream:
            matrix, product = pf.eval(pf.fill(shape, np.float32, 1)), pf.empty(shape, np.float32)
            total = pf.eval(pf.sum(np.ones((4, 4), np.uint8)))
            waits = [stream.synchronize, lambda: stream.record().synchronize(), product.numpy, total.item]
            pf.gemm(matrix, matrix, out=product)
            for wait in waits:
                wait()
            for _ in range(200):
                pf.gemm(matrix, matrix, out=product)
            for wait in waits:
                threading.Timer(0.02, os.kill, [os.getpid(), signal.SIGINT]).start()
                try:
                    wait()
                except KeyboardInterrupt:
                    print(stream.done())
            sys.stdout.flush()
            os._exit(0)
    """
    assert run(program, device) == ["False"] * 4


@pytest.mark.skipif(os.name == "nt", reason="it forks")
def test_a_forked_child_reads_finished_mats_and_refuses_unfinished_ones():
    program = """
        def in_child(mat):
            if os.fork() == 0:
                for read in (lambda: mat.numpy()[0, 0], lambda: pf.mean(mat).item()) * 2:
                    try:
                        print(int(read()), flush=True)
                    except pf.DeviceError as error:
                        print("refused" if "fork" in str(error) else error, flush=True)
                os._exit(0)
            os.wait()

        ones = pf.eval(np.ones((1000, 1000), np.uint8))
        with pf.Stream() as stream:
            by_stream = pf.eval(ones + 1)
        stream.synchronize()
        with pf.FusedScope():
            by_scope = pf.eval(ones + 2)
        in_child(by_stream)
        in_child(by_scope)
        with pf.FusedScope():
            in_child(pf.eval(ones + 3))
    """
    assert run(program, "cpu") == ["2"] * 4 + ["3"] * 4 + ["refused"] * 4


@pytest.mark.skipif(not Path("/proc/self/task").is_dir(), reason="it counts threads in /proc")
def test_a_mat_does_not_keep_its_streams_thread():
    program = """
        ones = pf.eval(np.ones((1000, 1000), np.uint8))
        def threads_after(count):
            for _ in range(count):
                kept.append(pf.eval(pf.sum(ones), stream=pf.Stream()))
            assert all(total.item() == 1e6 for total in kept)
            return len(os.listdir("/proc/self/task"))
        kept = []
        limit, deadline = threads_after(1) + 50, time.monotonic() + 60
        threads_after(200)
        # On a busy machine, a thread whose work is done takes a while to end.
        while threads_after(0) >= limit and time.monotonic() < deadline:
            time.sleep(0.01)
        print(threads_after(0) < limit)
    """
    assert run(program, "cpu") == ["True"]


def test_nvidias_wheels_are_found_on_linux_and_windows(tmp_path, monkeypatch):
    folders = [tmp_path / "nvidia" / name for name in ("cu13/bin/x86_64", "cuda_nvrtc/bin", "cublas/lib")]
    for folder in folders:
        folder.mkdir(parents=True)
    monkeypatch.delitem(sys.modules, "nvidia", raising=False)
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    assert set(folders) <= set(_nvidia.wheel_folders())
