"""OpenCV's type codes, and what the other modules share."""

import importlib
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core

rules: Any = vars(_core)["_rules"]

# A GpuMat, a HostMem or an array. Which comes back depends on which went in.
Image: TypeAlias = Any
Scalar: TypeAlias = float | Sequence[float]
Integers: TypeAlias = Sequence[int | np.integer[Any]] | NDArray[np.integer[Any]]
Size: TypeAlias = Integers  # (cols, rows)


def _import_cv2() -> Any:
    try:
        return importlib.import_module("cv2")
    except (ImportError, AttributeError):
        return None


installed_cv2 = _import_cv2()

# OpenCV 5 gives the depth more bits than 4 does. Programs pass their cv2's codes, so we follow that.
_DEPTH_BITS = int(getattr(installed_cv2, "CV_8UC2", 8)).bit_length() - 1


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


def write(outcome: Any, dst: Image, stream: Any) -> Image:
    return outcome.write((dst,), stream)[0]


def none_if_empty(result: Image) -> Image:
    """cv2 has no empty arrays, and programs test for None."""
    return None if isinstance(result, np.ndarray) and result.size == 0 else result
