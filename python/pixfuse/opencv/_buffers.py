"""Other ways to get memory."""

import math
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._support import DTYPES
from ._arguments import call_with_shape, expect, integers, overload_of
from ._mats import GpuMat
from ._streams import AnyStream
from ._types import Image, channels_of, depth_of, rules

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


def _layout(rows: int, cols: int, type: int) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """The shape and dtype of such an image as a NumPy array."""
    channels = channels_of(type)
    return (rows, cols) if channels == 1 else (rows, cols, channels), DTYPES[depth_of(type)]


def createContinuous(rows: int, cols: int, type: int, arr: Image = None) -> Image:
    """An image whose rows have no gaps. A continuous `arr` of that type and area is reused."""
    rows, cols, type = integers("createContinuous", (rows, cols, type), 3, "(rows, cols, type)")
    if isinstance(arr, np.ndarray):
        shape, dtype = _layout(rows, cols, type)
        suits = arr.flags.c_contiguous and (arr.dtype, arr.shape[2:], arr.size) == (
            dtype,
            shape[2:],
            math.prod(shape),
        )
        return arr.reshape(shape) if suits else np.empty(shape, dtype)
    arr = GpuMat() if arr is None else arr
    expect("createContinuous", arr, GpuMat)
    width, height = arr.size()
    if not arr.empty() and arr.isContinuous() and (arr.type(), width * height) == (type, rows * cols):
        arr._mat = arr.reshape(0, rows)._mat
    else:
        arr._mat = rules.allocate(rows, cols, depth_of(type), channels_of(type), False, True)
    return arr


def ensureSizeIsEnough(rows: int, cols: int, type: int, arr: Image = None) -> Image:
    """Gives `arr` that size, in the memory that it has if it starts that, and that is large enough."""
    rows, cols, type = integers("ensureSizeIsEnough", (rows, cols, type), 3, "(rows, cols, type)")
    if isinstance(arr, np.ndarray):
        shape, dtype = _layout(rows, cols, type)
        suits = arr.ndim > 1 and arr.dtype == dtype and arr[:rows, :cols].shape == shape
        return arr[:rows, :cols] if suits else np.empty(shape, dtype)
    arr = GpuMat() if arr is None else arr
    expect("ensureSizeIsEnough", arr, GpuMat)
    (width, height), corner = arr.locateROI()
    if arr.type() == type and corner == (0, 0) and 0 < rows <= height and 0 < cols <= width:
        arr._mat = arr._whole()._view((0, rows), (0, cols))._mat
    else:
        arr.create(rows, cols, type)
    return arr


def createGpuMatFromCudaMemory(*arguments: Any, **keywords: Any) -> GpuMat:
    """(rows, cols, type, cudaMemoryAddress[, step]), or with a size. The memory must outlive its uses."""
    return call_with_shape(_borrow, arguments, keywords)


@overload_of("createGpuMatFromCudaMemory")
def _borrow(rows: int, cols: int, type: int, cudaMemoryAddress: int, step: int = 0) -> GpuMat:
    return GpuMat._around(
        rules.borrow(cudaMemoryAddress, rows, cols, depth_of(type), channels_of(type), step)
    )


@overload_of("getBuffer")
def _buffer(rows: int, cols: int, type: int) -> GpuMat:
    return GpuMat(rows, cols, type)


class BufferPool:
    """Temporary images. They may be freed in any order, and may outlive the stream."""

    def __init__(self, stream: AnyStream) -> None:
        pass

    def getBuffer(self, *arguments: Any, **keywords: Any) -> GpuMat:
        """getBuffer(rows, cols, type) or getBuffer(size, type)."""
        return call_with_shape(_buffer, arguments, keywords)


def setBufferPoolUsage(on: bool) -> None:
    """All device memory is pooled, so this changes nothing."""


def setBufferPoolConfig(deviceId: int, stackSize: int, stackCount: int) -> None:
    """All device memory is pooled, so this changes nothing."""


# By address. Each unpins an array, when it is called or when the array's memory is about to be freed.
_unpinners: dict[int, Callable[[], object]] = {}


def _address_of(name: str, array: NDArray[Any]) -> int:
    if not isinstance(array, np.ndarray) or not array.flags.c_contiguous or array.size == 0:
        raise _core.ArgumentError(f"{name}: expected a contiguous NumPy array with pixels")
    return array.ctypes.data


def _unpin(address: int) -> None:
    del _unpinners[address]
    rules.unpin(address)


def registerPageLocked(m: NDArray[Any]) -> None:
    """Page-locks an array until it is freed. Calls still wait for its transfers; a HostMem avoids that."""
    address = _address_of("registerPageLocked", m)
    if address in _unpinners:
        raise _core.ArgumentError("registerPageLocked: the array is page-locked already")
    rules.pin(address, m.nbytes)
    owner = m.base if isinstance(m.base, np.ndarray) else m
    _unpinners[address] = unpinner = weakref.finalize(owner, _unpin, address)
    unpinner.atexit = False


def unregisterPageLocked(m: NDArray[Any]) -> None:
    """Undoes registerPageLocked()."""
    unpinner = _unpinners.get(_address_of("unregisterPageLocked", m))
    if unpinner is None:
        raise _core.ArgumentError("unregisterPageLocked: the array is not page-locked")
    unpinner()
