"""Times the four chain_ cases and one small operation from Python, beside CuPy and PyTorch. Needs a GPU."""

import argparse
import os
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import cupy
import numpy as np
import torch

import pixfuse as pf

os.environ.setdefault("PIXFUSE_KERNELS", "tuned")  # Or a first run would time stand-ins.

SIZES = {"128": (128, 128), "1080p": (1080, 1920), "4k": (2160, 3840)}
ROTATED_BYTES = 400e6  # Too much for L2 to serve.
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Case(NamedTuple):
    """`ours` returns a sequence of expressions. The peers take their outputs from their own pools."""

    inputs: Sequence[str]  # "grey", "colour", "real" or "mask"
    ours: Callable[..., Any]
    with_cupy: Callable[..., Any]
    with_torch: Callable[..., Any]


def motion(a: Any, b: Any, zone: Any) -> Any:
    moving = pf.threshold(pf.absdiff(a, b), 25, 255) & zone
    return moving, pf.count_non_zero(moving)


def motion_in(xp: Any) -> Callable[..., Any]:
    def run(a: Any, b: Any, zone: Any) -> Any:
        moving = (xp.maximum(a, b) - xp.minimum(a, b) > 25) * zone
        return moving, xp.count_nonzero(moving)

    return run


def preprocess(a: Any) -> Any:
    return pf.split((pf.convert(a, np.float32, 1 / 255) - MEAN) / DEVIATION)


def psnr(a: Any, b: Any) -> Any:
    difference = pf.absdiff(pf.convert(a, np.float32), pf.convert(b, np.float32))
    return (pf.sum(difference * difference),)


def edges(a: Any, b: Any) -> Any:
    return (pf.convert(pf.log(pf.magnitude(a, b) + 1), np.uint8, 40),)


def make_cases() -> dict[str, Case]:
    mean, deviation = torch.tensor([MEAN, DEVIATION], device="cuda")
    cupy_mean, cupy_deviation = cupy.asarray(mean), cupy.asarray(deviation)
    return {
        "add": Case(
            ["grey", "grey"],
            lambda a, b: (pf.add(a, b),),
            lambda a, b: [a + b],
            lambda a, b: [a + b],
        ),
        "chain_motion": Case(["grey", "grey", "mask"], motion, motion_in(cupy), motion_in(torch)),
        "chain_preprocess": Case(
            ["colour"],
            preprocess,
            lambda a: ((a * np.float32(1 / 255) - cupy_mean) / cupy_deviation).transpose(2, 0, 1).copy(),
            lambda a: ((a * (1 / 255) - mean) / deviation).permute(2, 0, 1).contiguous(),
        ),
        "chain_psnr": Case(
            ["colour", "colour"],
            psnr,
            lambda a, b: [cupy.square(a.astype(np.float32) - b).sum(axis=0).sum(axis=0)],
            lambda a, b: [(a.float() - b).square().sum(dim=(0, 1))],
        ),
        "chain_edges": Case(
            ["real", "real"],
            edges,
            lambda a, b: [cupy.rint(cupy.log(cupy.hypot(a, b) + 1) * 40).clip(0, 255).astype(np.uint8)],
            lambda a, b: [((torch.hypot(a, b) + 1).log() * 40).round().clamp(0, 255).to(torch.uint8)],
        ),
    }


def random_input(kind: str, size: tuple[int, int], highest: int) -> Any:
    low, high = (0, 1) if kind == "mask" else (1, highest)
    dtype = torch.float32 if kind == "real" else torch.uint8
    return torch.randint(low, high + 1, (*size, 3) if kind == "colour" else size, dtype=dtype, device="cuda")


def check(results: Any, expected: Any) -> None:
    for result, answer in zip(results, expected, strict=True):
        values, wanted = torch.from_dlpack(result).double(), torch.from_dlpack(answer).double()
        # Logarithms that differ in the last bit may round to neighbouring bytes. The peers sum in 32F.
        wrong = ~torch.isclose(values, wanted, rtol=1e-3, atol=1e-5)
        assert wrong.double().mean() < 1e-4 and ((values - wanted).abs()[wrong] <= 1).all()


def microseconds(calls: Sequence[Callable[[], Any]], count: int, runs: int) -> float:
    """The calls take turns, each on its own buffers."""
    schedule = [calls[index % len(calls)] for index in range(max(count, len(calls)))]
    times = []
    for _ in range(runs + 1):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for call in schedule:
            call()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / len(schedule) * 1e6)
    return statistics.median(times[1:])


def measure(name: str, case: Case, size: tuple[int, int], runs: int, with_peers: bool) -> list[float]:
    def inputs() -> list[Any]:
        # The peers' add wraps where ours saturates.
        return [random_input(kind, size, 127 if name == "add" else 250) for kind in case.inputs]

    first = inputs()
    fused = pf.fuse(case.ours)
    expected = fused(*first)
    moved = sum(tensor.nbytes for tensor in [*first, *map(torch.from_dlpack, expected)])
    is_small = size == SIZES["128"]
    tensors = [first, *(inputs() for _ in range(1 if is_small else int(ROTATED_BYTES // moved)))]

    def ours(call: Callable[..., Any], convert: Callable[[Any], Any]) -> list[Callable[[], Any]]:
        def outputs() -> tuple[Any, ...]:
            return tuple(convert(torch.from_dlpack(value).clone()) for value in expected)

        return [partial(call, *map(convert, each), out=outputs()) for each in tensors]

    def built_anew(*images: Any, out: Any) -> Any:
        return [pf.add(*images, out=out[0])] if name == "add" else pf.eval(case.ours(*images), out)

    contenders = [
        ours(fused, torch.as_tensor),
        ours(fused, cupy.from_dlpack),
        ours(built_anew, pf.eval),
        ours(built_anew, torch.as_tensor),
    ]
    if with_peers:
        torch.compiler.reset()
        contenders.append([partial(case.with_cupy, *map(cupy.from_dlpack, each)) for each in tensors])
        for call in case.with_torch, torch.compile(case.with_torch, dynamic=False):
            contenders.append([partial(call, *each) for each in tensors])
    for calls in contenders:
        check(calls[0](), expected)
    return [microseconds(calls, 500 if is_small else 40, runs) for calls in contenders]


def main() -> None:
    cases = make_cases()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()

    print(
        f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, CuPy {cupy.__version__}; times in us\n"
    )
    ours = "Fused, tensors | Fused, CuPy arrays | Built anew, Mats | Built anew, tensors"
    print(f"| Case | Size | {ours} | CuPy | PyTorch | torch.compile |")
    print("|---|---|" + "--:|" * 7)
    for name in options.cases:
        for size in ["128"] if name == "add" else SIZES:
            times = measure(name, cases[name], SIZES[size], options.runs, not options.no_peers)
            print(f"| {name} | {size} | " + " | ".join(f"{each:.1f}" for each in times) + " |", flush=True)


if __name__ == "__main__":
    main()
