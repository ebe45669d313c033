"""Which device a task runs on."""

import contextlib
import os
import sys
import threading
from collections.abc import Sequence
from typing import Any

from .. import _core

_thread = threading.local()
_worker_devices: dict[str, str] = {}


def choose_device(rank: int, devices: Sequence[str]) -> str:
    """A machine's workers take its GPUs in turn."""
    gpus = [device for device in devices if device != "cpu"]
    return gpus[rank % len(gpus)] if gpus else "cpu"


def rank_on_machine(worker: Any) -> int:
    # A cluster that numbers its workers keeps a number when it restarts one.
    if isinstance(worker.name, int):
        return worker.name
    workers = sys.modules["distributed"].get_client().scheduler_info(n_workers=-1)["workers"]
    host = workers[worker.address]["host"]
    return sorted(address for address, about in workers.items() if about["host"] == host).index(
        worker.address
    )


def _device() -> str:
    # Dask-CUDA has already put each worker's own GPU first.
    if os.environ.get("PIXFUSE_DEVICE") or "dask_cuda" in sys.modules or "distributed" not in sys.modules:
        return _core.default_device()
    try:
        worker = sys.modules["distributed"].get_worker()
    except ValueError:
        return _core.default_device()
    if worker.id not in _worker_devices:
        _worker_devices[worker.id] = choose_device(rank_on_machine(worker), _core.devices())
    return _worker_devices[worker.id]


def task_stream() -> contextlib.AbstractContextManager[Any]:
    """Each thread has a stream of its own, so that one's transfers overlap another's kernels."""
    if getattr(_thread, "process", None) != os.getpid():
        _thread.stream = _core.Stream(_device())
        _thread.process = os.getpid()
    stream: _core.Stream = _thread.stream
    return stream
