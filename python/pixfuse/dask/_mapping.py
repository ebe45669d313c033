"""Any operation, on each image of a stack."""

import functools
from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._core import ArgumentError, Expr
from .._fuse import Fused
from ._chunked import Chunked, _common_count, stack
from ._workers import task_stream


def map_images(function: Callable[..., Expr], *operands: Any) -> da.Array:
    """Stacks `function(*images)` for the images at each index.

    An operand is a Chunked, or an array that stack() accepts. The function takes and returns expressions,
    and is also called once on zeros, to learn its result's shape and dtype.
    """
    function = function.__wrapped__ if isinstance(function, Fused) else function
    parts = [operand if isinstance(operand, Chunked) else stack(operand) for operand in operands]
    count = _common_count("map_images", parts)
    if count is None:
        raise ArgumentError("map_images: at least one operand must be a stack")
    meta = function(*(part._meta for part in parts))
    if not isinstance(meta, Expr):
        raise TypeError(f"map_images: the function must return an expression, not {type(meta).__name__}")

    arrays = [part._with_all_axes() for part in parts]
    longest = next(array for part, array in zip(parts, arrays) if part._count is not None)
    # Where images were in tiles, a chunk of whole ones would be many times larger.
    counts = longest.chunks[0] if longest.numblocks[1:3] == (1, 1) else (1,) * count
    arrays = [
        array.rechunk(-1 if part._count is None else (counts, -1, -1, -1))
        for part, array in zip(parts, arrays)
    ]
    task = functools.partial(_map_block, function, meta.shape, meta.dtype)
    extents = (*meta.shape, 1, 1, 1)[:3]
    result = da.map_blocks(
        task, *arrays, chunks=(counts, *((n,) for n in extents)), meta=np.empty((0, 0, 0, 0), meta.dtype)
    )
    return result[(..., *[0] * (3 - meta.ndim))]


def _map_block(
    function: Callable[..., Expr], shape: tuple[int, ...], dtype: np.dtype[Any], *blocks: NDArray[Any]
) -> NDArray[Any]:
    count = max(len(block) for block in blocks if block.ndim > 1)
    result = np.empty((count, *shape), dtype)
    with task_stream():
        for index in range(count):
            images = (_core._unchanging(b if b.ndim == 1 else b[index % len(b)]) for b in blocks)
            _core.eval(function(*images), result[index, ...])
    return result.reshape(count, *(*shape, 1, 1, 1)[:3])
