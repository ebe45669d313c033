"""Times batches, planes and crops, beside eager PyTorch, torchvision and torch.compile. Needs a GPU."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from chains import microseconds
from torch.nn import functional
from torchvision.ops import roi_align
from torchvision.transforms.v2 import functional as transforms

import pixfuse as pf

MEAN, DEVIATION = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)
SIDE = (224, 224)
DEVICE = "cuda"


class Case(NamedTuple):
    name: str
    arguments: Callable[[], tuple[torch.Tensor, ...]]
    layout: Any
    ours: Callable[..., pf.Expr]
    theirs: Callable[..., torch.Tensor]
    tolerance: float  # We round resized bytes, and PyTorch does not.


def noise(*shape: int) -> torch.Tensor:
    return torch.randint(0, 256, shape, dtype=torch.uint8, device=DEVICE)


def frame_and_boxes() -> tuple[torch.Tensor, ...]:
    corners = [(i % 8 * 401.3, i // 8 * 211.7, 150 + 7 * i, 500 - 5 * i) for i in range(64)]
    return noise(2160, 3840, 3), torch.tensor([(x, y, x + w, y + h) for x, y, w, h in corners], device=DEVICE)


def blurred(x: pf.Expr) -> pf.Expr:
    return pf.gaussian_blur(x, (5, 5), 1)


def blurred_by_torch(planes: torch.Tensor) -> torch.Tensor:
    return transforms.gaussian_blur(planes, [5, 5], [1.0, 1.0])


def classifier_input(photos: pf.Expr) -> pf.Expr:
    return (
        pf.resize(photos, (341, 256), antialias=True)[..., 16:240, 58:282].astype("float32") - MEAN
    ) / DEVIATION


def classifier_input_by_torch(photos: torch.Tensor) -> torch.Tensor:
    small = transforms.center_crop(transforms.resize(photos, [256], antialias=True), list(SIDE))
    return transforms.normalize(small.float(), list(MEAN), list(DEVIATION))


CASES = [
    Case(
        "32 frames of 1080p to 224x224, NCHW",
        lambda: (noise(32, 1080, 1920, 3),),
        "NHWC",
        lambda x: pf.convert(pf.resize(x[..., ::-1], SIDE), "float32", 1 / 255).to_layout("NCHW"),
        lambda x: functional.interpolate(x.permute(0, 3, 1, 2).float(), SIDE, mode="bilinear").flip(1) / 255,
        0.6 / 255,
    ),
    Case(
        "Gaussian of 256 images of 224x224",
        lambda: (noise(256, *SIDE, 3),),
        "NHWC",
        blurred,
        lambda x: blurred_by_torch(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1),
        1,
    ),
    Case(
        "64 crops of a 4K frame to 224x224",
        frame_and_boxes,
        None,
        lambda x, boxes: pf.crop_boxes(x, boxes, SIDE, dtype="float32").to_layout("NCHW"),
        lambda x, boxes: roi_align(x.permute(2, 0, 1)[None].float(), [boxes], SIDE, 1.0, 1, True),
        0.5,
    ),
    Case(
        "64 photos to a classifier's input",
        lambda: (noise(64, 3, 375, 500),),
        "NCHW",
        classifier_input,
        classifier_input_by_torch,
        1.01 / min(DEVIATION),
    ),
    Case("Gaussian at 4K, CHW", lambda: (noise(3, 2160, 3840),), "CHW", blurred, blurred_by_torch, 1),
    Case(
        "Gaussian at 4K, HWC",
        lambda: (noise(2160, 3840, 3),),
        None,
        blurred,
        lambda x: blurred_by_torch(x.permute(2, 0, 1)).permute(1, 2, 0),
        1,
    ),
]


def main() -> None:
    print("| Case | pixfuse, us | PyTorch, us | torch.compile, us |\n|---|--:|--:|--:|")
    for case in CASES:
        inputs = [case.arguments() for _ in range(4)]
        ours = pf.fuse(case.ours, layout=case.layout, tensors=True)
        error = (ours(*inputs[0]).float() - case.theirs(*inputs[0]).float()).abs().max()
        assert error <= case.tolerance, (case.name, error)
        calls = ours, case.theirs, torch.compile(case.theirs)
        times = [microseconds([partial(call, *each) for each in inputs], 16, 7) for call in calls]
        print(f"| {case.name} | {' | '.join(f'{time:.1f}' for time in times)} |")


if __name__ == "__main__":
    main()
