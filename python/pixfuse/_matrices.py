"""Kernels, shapes and warps, whose numbers are read on the host when an expression is built."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core

_read: ContextVar[list[tuple[Any, bytes]]] = ContextVar("matrices")


@contextlib.contextmanager
def noting_reads() -> Iterator[list[tuple[Any, bytes]]]:
    """Collects each matrix that is read, with its state_of()."""
    read: list[tuple[Any, bytes]] = []
    token = _read.set(read)
    try:
        yield read
    finally:
        _read.reset(token)


def _numbers_in(given: Any) -> NDArray[Any]:
    if hasattr(given, "download"):  # A GpuMat.
        return np.empty((0, 0)) if given.empty() else np.asarray(given.download())
    if isinstance(given, np.ndarray | Sequence):
        return np.asarray(given)
    if hasattr(given, "tolist"):
        return np.asarray(given.tolist())
    return np.from_dlpack(given) if hasattr(given, "__dlpack__") else np.asarray(given)


def state_of(given: Any) -> bytes:
    return _numbers_in(given).tobytes()


def matrix_of(name: str, given: Any) -> tuple[int, int, bytes]:
    """The columns, the rows and the float64 values. One axis is a row, and None is empty."""
    if given is None:
        return 0, 0, b""
    read = _read.get(None)
    if read is not None and isinstance(given, _core.Expr):
        raise _core.ArgumentError(
            f"{name}: a fused function takes an array argument of two axes, or a Mat, for an image; "
            "give it a kernel or a matrix as lists, from tolist()"
        )
    if getattr(given, "requires_grad", False) and sys.modules["torch"].is_grad_enabled():
        raise _core.ArgumentError(f"{name}: a kernel or a matrix requires a gradient; use detach()")
    try:
        numbers = _numbers_in(given)
    except ValueError as error:
        raise _core.ArgumentError(f"{name}: {error}") from error
    if numbers.dtype.kind not in "biuf":
        raise TypeError(f"{name}: expected real numbers, not {given!r}")
    if numbers.ndim > 2:
        raise _core.ArgumentError(f"{name}: a kernel or a matrix has one or two axes, not {numbers.shape}")
    if read is not None and not isinstance(given, Sequence):
        read.append((given, numbers.tobytes()))
    rows, columns = np.atleast_2d(numbers).shape
    return columns, rows, numbers.astype(np.float64).tobytes()
