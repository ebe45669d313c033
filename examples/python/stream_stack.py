"""Finds the changed pixels in a stack of frames that is ten times larger than the workers' memory."""

import argparse
import math
import resource
import time
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from numpy.typing import NDArray

import pixfuse as pf
import pixfuse.dask as pfd

HEIGHT, WIDTH, SIDE = 1080, 1920, 40
WORKERS, FRAMES_PER_CHUNK = 2, 4


def background() -> NDArray[np.uint16]:
    return np.add.outer(np.arange(HEIGHT, dtype=np.uint16), np.arange(WIDTH, dtype=np.uint16))


def read_frames(indices: NDArray[Any]) -> NDArray[np.uint16]:
    """Stands in for a file reader: each frame has a bright square somewhere."""
    frames = np.repeat(background()[None], len(indices), axis=0)
    for frame, index in zip(frames, indices):
        y, x = 7 * index % (HEIGHT - SIDE), 13 * index % (WIDTH - SIDE)
        frame[y : y + SIDE, x : x + SIDE] += 5000
    return frames


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = 400 if pf.default_device() == "cpu" else 1000  # CUDA itself takes some hundreds.
    parser.add_argument("--megabytes", type=int, default=usual, help="each worker's memory limit")
    parser.add_argument("--times", type=float, default=10, help="the stack's size over all workers' limits")
    options = parser.parse_args()
    limit = options.megabytes * 10**6

    count = math.ceil(options.times * WORKERS * limit / background().nbytes)
    indices = da.arange(count, chunks=FRAMES_PER_CHUNK)
    chunks = (indices.chunks[0], HEIGHT, WIDTH)
    array = da.map_blocks(
        read_frames, indices, chunks=chunks, new_axis=(1, 2), meta=np.empty((0, 0, 0), np.uint16)
    )

    difference: Any = pf.absdiff(pfd.stack(array), background())
    changed: Any = pf.count_non_zero(difference > 1000)
    strongest: Any = pf.norm(difference, "inf")

    cluster = LocalCluster(
        n_workers=WORKERS, threads_per_worker=1, memory_limit=limit, dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        start = time.perf_counter()
        pixels, peak = dask.compute(changed.to_dask(), strongest.to_dask())
        seconds = time.perf_counter() - start
        used = max(client.run(peak_bytes).values())

    print(f"{count} frames, {array.nbytes / 1e9:.1f} GB, in {seconds:.1f} s")
    print(f"{WORKERS} workers of {options.megabytes} MB each, which used at most {used / 1e6:.0f} MB")
    if (pixels, peak) != (count * SIDE * SIDE, 5000):
        raise SystemExit(f"found {pixels:.0f} pixels that changed by up to {peak:.0f}, which is wrong")
    print(f"{pixels:.0f} pixels changed by up to {peak:.0f}, as planted")


if __name__ == "__main__":
    main()
