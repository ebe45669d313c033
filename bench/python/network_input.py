"""Times a network's input, from a 4K frame and from 64 crops, beside eager PyTorch. Needs a GPU."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from chains import microseconds
from torch.nn import functional

import pixfuse as pf

MEAN, DEVIATION, GREY = (124.0, 116.0, 104.0), (58.0, 57.0, 59.0), 114


def prepared(crop: Any, inner: tuple[int, int], side: int) -> pf.Expr:
    margins = (0, side - inner[1], 0, side - inner[0])
    square = pf.pad(pf.resize(pf.convert_color(crop, "bgr", "rgb"), inner), margins, value=GREY)
    return (pf.convert(square, np.float32) - MEAN) / DEVIATION


@pf.fuse
def planes_of(frame: Any, inner: tuple[int, int], side: int) -> Any:
    return pf.split(prepared(frame, inner, side))


def ours(inner: tuple[int, int], crops: Sequence[Any], out: Any) -> None:
    side = out.shape[2]
    if len(crops) == 1:
        planes_of(crops[0], inner, side, out=out[0])
    else:
        pf.eval_batch([prepared(crop, inner, side) for crop in crops], out, planar=True)


def with_torch(statistics: Any, inner: tuple[int, int], crops: Sequence[Any], out: Any) -> None:
    margins = (0, out.shape[3] - inner[0], 0, out.shape[2] - inner[1])
    for crop, planes in zip(crops, out):
        # It can't resize bytes on a GPU. Swapping the channels afterwards is the least work.
        small = functional.interpolate(crop.permute(2, 0, 1)[None].float(), inner[::-1], mode="bilinear")
        torch.div(
            functional.pad(small[0].flip(0), margins, value=GREY) - statistics[0], statistics[1], out=planes
        )


def main() -> None:
    frames = [torch.randint(0, 256, (2160, 3840, 3), dtype=torch.uint8, device="cuda") for _ in range(16)]
    statistics = torch.tensor([MEAN, DEVIATION], device="cuda")[..., None, None]
    rectangles = [(i % 8 * 401, i // 8 * 211, 150 + 7 * i, 500 - 5 * i) for i in range(64)]
    calls: list[Callable[..., Any]] = [ours, partial(with_torch, statistics)]
    print("| Case | pixfuse, us | PyTorch, us |\n|---|--:|--:|")
    for name, inner, side, inputs in (
        ("4K to 640x640", (640, 360), 640, [[frame] for frame in frames]),
        (
            "64 crops to 224x224",
            (224, 208),
            224,
            [[f[y : y + h, x : x + w] for x, y, w, h in rectangles] for f in frames],
        ),
    ):
        outs = torch.empty((2, len(inputs[0]), 3, side, side), device="cuda")
        times = [
            microseconds([partial(call, inner, crops, out) for crops in inputs], 16, 7)
            for call, out in zip(calls, outs)
        ]
        assert (outs[0] - outs[1]).abs().max() < 0.6 / min(DEVIATION)  # We round the resized bytes.
        print(f"| {name} | {times[0]:.1f} | {times[1]:.1f} |")


if __name__ == "__main__":
    main()
