"""OpenCV's type codes, and what the other modules share."""

import importlib
from collections.abc import Sequence
from typing import Any, TypeAlias

from .. import _core

rules: Any = vars(_core)["_rules"]

# A GpuMat, a HostMem or an array. Which comes back depends on which went in.
Image: TypeAlias = Any
Scalar: TypeAlias = float | Sequence[float]
Size: TypeAlias = Sequence[int]  # (cols, rows)


def _depth_bits() -> int:
    """OpenCV 5 gives the depth more bits than 4 does. Programs pass their cv2's codes, so we follow that."""
    try:
        return int(importlib.import_module("cv2").CV_8UC2).bit_length() - 1
    except (ImportError, AttributeError):
        return 3


_DEPTH_BITS = _depth_bits()


def make_type(depth: int, channels: int) -> int:
    return depth_of(depth) + ((channels - 1) << _DEPTH_BITS)


def depth_of(code: int) -> int:
    depth = code & ((1 << _DEPTH_BITS) - 1)
    if code < 0 or depth > 7:
        raise _core.ArgumentError(
            f"type: {code} has none of the depths 8U, 8S, 16U, 16S, 32S, 16F, 32F and 64F"
        )
    return depth


def channels_of(code: int) -> int:
    return (code >> _DEPTH_BITS) + 1


def write(plan: Any, dst: Image, stream: Any) -> Image:
    return plan.write((dst,), stream)[0]
