"""Sharing another library's array."""

from typing import Any

from .. import _core
from ._types import rules

# DLPack's device types.
_ON_HOST, _ON_GPU = (1, 3), (2, 13)


def _device_of(array: Any) -> str:
    kind, index = array.__dlpack_device__()
    return "cpu" if kind in _ON_HOST else f"cuda:{index}" if kind in _ON_GPU else f"DLPack device type {kind}"


def _import(array: Any) -> _core.Mat:
    try:
        return _core.asmat(array, layout="HWC")
    except (_core.ArgumentError, TypeError) as refusal:
        cause = str(refusal).removeprefix("asmat: ").partition(". With copy=")[0]
        refusal.args = (f"from_dlpack: {cause}",)
        raise
    except (BufferError, ValueError) as refusal:  # NumPy 2.2 raises the second.
        raise _core.ArgumentError(f"from_dlpack: the array's library won't share it: {refusal}") from refusal


def shared_mat(array: Any) -> _core.Mat:
    """A Mat in the array's own memory, which it keeps alive."""
    if not (hasattr(array, "__dlpack__") and hasattr(array, "__dlpack_device__")):
        raise TypeError(f"from_dlpack: expected an array with __dlpack__, not {type(array).__name__}")
    place, device = _device_of(array), rules.device_at(rules.current_device())
    if place != device:
        raise _core.ArgumentError(
            f"from_dlpack: the array is on {place}, but the current device is {device}; GpuMat(array) copies"
        )
    mat = _import(array)
    if mat.ndim < 2:
        raise _core.ArgumentError(f"from_dlpack: an image has 2 or 3 axes, not {len(mat.shape)}")
    if str(mat.dtype) in ("int64", "bfloat16"):
        raise TypeError(f"from_dlpack: the dtype {mat.dtype} is not supported")
    # Two copies that are both alive can't have one address.
    if rules.address(_import(array)) != rules.address(mat):
        raise _core.ArgumentError("from_dlpack: the array's library exports only copies; use GpuMat(array)")
    return mat
