"""NumPy's indices as rectangles."""

from numbers import Integral
from typing import Any


def _slices_of(key: Any, rank: int) -> list[Any]:
    items = list(key) if isinstance(key, tuple) else [key]
    ellipses = [place for place, item in enumerate(items) if item is ...]
    count = len(items) - len(ellipses)
    if len(ellipses) > 1:
        raise IndexError("GpuMat: an index may have only one ...")
    if count > rank:
        raise IndexError(f"GpuMat: {count} indices are too many for {rank} axes")
    place = ellipses[0] if ellipses else count
    items[place : place + 1] = [slice(None)] * (rank - count)
    return items


def _range_of(index: Any, extent: int, axis: str) -> tuple[int, int]:
    if not isinstance(index, slice):
        hint = "; for one of them, write i:i + 1" if isinstance(index, Integral) else ""
        raise IndexError(f"GpuMat: a view takes its {axis} by a slice, not by {type(index).__name__}{hint}")
    if index.step not in (None, 1):
        raise IndexError(f"GpuMat: a view takes its {axis} with a step of 1, not {index.step}")
    try:
        start, stop, _ = index.indices(extent)
    except TypeError:
        raise IndexError(f"GpuMat: the bounds of the {axis} must be integers, not {index}") from None
    return start, max(start, stop)


def rows_and_columns(key: Any, shape: tuple[int, ...]) -> list[tuple[int, int]]:
    """The two ranges that `array[key]` would select from an array of that shape."""
    indices = _slices_of(key, len(shape))
    if len(shape) == 3 and not (
        isinstance(indices[2], slice) and _range_of(indices[2], shape[2], "channels") == (0, shape[2])
    ):
        raise IndexError(f"GpuMat: a view has all {shape[2]} channels; split() copies them apart")
    return [_range_of(*axis) for axis in zip(indices, shape, ("rows", "columns"))]
