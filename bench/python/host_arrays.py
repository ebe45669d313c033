"""Times work from NumPy to NumPy: where pixfuse chooses to run it, and on each device."""

import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import pixfuse as pf

os.environ.setdefault("PIXFUSE_KERNELS", "tuned")  # Or a first run would time stand-ins.

SIDE = 2048
KERNEL = np.ones((31, 31), np.float32)
CASES: dict[str, Callable[..., Any]] = {
    "Flat field": lambda raw, dark, gain: (raw - dark) / gain,
    "Sum": lambda raw, dark, gain: pf.sum(raw),
    "Gaussian, 15 taps": lambda raw, dark, gain: pf.gaussian_blur(raw, (15, 15), 3),
    "Power": lambda raw, dark, gain: raw**gain,
    "Convolution, 31x31": lambda raw, dark, gain: pf.convolve(raw, KERNEL),
    "DFT": lambda raw, dark, gain: pf.dft(raw),
    "Matrix product": lambda raw, dark, gain: raw @ gain,
}


def microseconds(call: Callable[[], Any]) -> float:
    times = []
    for _ in range(15):
        start = time.perf_counter()
        call()
        times.append((time.perf_counter() - start) * 1e6)
    return statistics.median(times[2:])


def main() -> None:
    images = np.random.default_rng(0).uniform(1, 2, (3, SIDE, SIDE)).astype(np.float32)
    streams = [None, *map(pf.Stream, pf.devices()[:2])]
    print("| Case, us | Chosen | " + " | ".join(pf.devices()[:2]) + " |\n|---|" + "--:|" * len(streams))
    for name, function in CASES.items():
        fused = pf.fuse(function)
        out = fused(*images).numpy(copy=True)
        times = [microseconds(partial(fused, *images, out=out, stream=stream)) for stream in streams]
        print(f"| {name} | " + " | ".join(f"{each:.0f}" for each in times) + " |", flush=True)


if __name__ == "__main__":
    main()
