"""Other ways to get memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ._mats import GpuMat, shape_and_rest
from ._streams import AnyStream
from ._types import channels_of, depth_of, rules

__all__ = [
    "BufferPool",
    "createContinuous",
    "createGpuMatFromCudaMemory",
    "ensureSizeIsEnough",
    "registerPageLocked",
    "setBufferPoolConfig",
    "setBufferPoolUsage",
    "unregisterPageLocked",
]


def createContinuous(rows: int, cols: int, type: int, arr: GpuMat | None = None) -> GpuMat:
    """A GpuMat whose rows have no gaps. A continuous `arr` of that type and area is reused."""
    arr = GpuMat() if arr is None else arr
    width, height = arr.size()
    if not arr.empty() and arr.isContinuous() and (arr.type(), width * height) == (type, rows * cols):
        arr._mat = arr.reshape(0, rows)._mat
    else:
        arr._mat = rules.allocate(rows, cols, depth_of(type), channels_of(type), False, True)
    return arr


def ensureSizeIsEnough(rows: int, cols: int, type: int, arr: GpuMat | None = None) -> GpuMat:
    """Gives `arr` that size, in the memory that it has if it starts that, and that is large enough."""
    arr = GpuMat() if arr is None else arr
    (width, height), corner = arr.locateROI()
    if arr.type() == type and corner == (0, 0) and 0 < rows <= height and 0 < cols <= width:
        arr._mat = arr._whole()._view((0, rows), (0, cols))._mat
    else:
        arr.create(rows, cols, type)
    return arr


def createGpuMatFromCudaMemory(*arguments: Any, step: int = 0) -> GpuMat:
    """(rows, cols, type, cudaMemoryAddress[, step]), or with a size. The memory must outlive its uses."""
    rows, cols, code, address, step = (*shape_and_rest(arguments), step)[:5]
    return GpuMat._around(rules.borrow(address, rows, cols, depth_of(code), channels_of(code), step))


class BufferPool:
    """Temporary images. They may be freed in any order, and may outlive the stream."""

    def __init__(self, stream: AnyStream) -> None:
        pass

    def getBuffer(self, *arguments: Any) -> GpuMat:
        """getBuffer(rows, cols, type) or getBuffer(size, type)."""
        return GpuMat(*arguments)


def setBufferPoolUsage(on: bool) -> None:
    """All device memory is pooled, so this changes nothing."""


def setBufferPoolConfig(deviceId: int, stackSize: int, stackCount: int) -> None:
    """All device memory is pooled, so this changes nothing."""


def _set_pinned(name: str, array: NDArray[Any], pinned: bool) -> None:
    if not isinstance(array, np.ndarray) or not array.flags.c_contiguous or array.size == 0:
        raise _core.ArgumentError(f"{name}: expected a contiguous NumPy array with pixels")
    rules.set_pinned(_core.asmat(array.reshape(len(array), -1).view(np.uint8)), pinned)


def registerPageLocked(m: NDArray[Any]) -> None:
    """Page-locks an array. Calls still wait for its transfers; use a HostMem to avoid that."""
    _set_pinned("registerPageLocked", m, True)


def unregisterPageLocked(m: NDArray[Any]) -> None:
    """Undoes registerPageLocked(), which must happen before the array is freed."""
    _set_pinned("unregisterPageLocked", m, False)
