"""An expression as plain data, and how a worker runs it on its blocks."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize, overlap
from dask.base import tokenize
from numpy.typing import NDArray

from .. import _core
from .._core import Expr
from ._workers import task_stream

# Every image here has the axes (index in the stack, row, column, channel), and a scalar has only the last.
ROWS, COLUMNS = 1, 2


@dataclasses.dataclass(frozen=True)
class Ref:
    """Stands for an input or a step."""

    key: str


class Step(NamedTuple):
    operation: str
    arguments: tuple[Any, ...]


@dataclasses.dataclass(frozen=True)
class Recipe:
    inputs: dict[Ref, da.Array]
    steps: dict[Ref, Step]  # Each comes after those that it uses.
    halo: tuple[int, int] = (0, 0)  # How many rows and columns away a result looks.

    @staticmethod
    def joining(recipes: Sequence[Recipe]) -> Recipe:
        return Recipe(
            {ref: array for recipe in recipes for ref, array in recipe.inputs.items()},
            {ref: step for recipe in recipes for ref, step in recipe.steps.items()},
            (max(recipe.halo[0] for recipe in recipes), max(recipe.halo[1] for recipe in recipes)),
        )


def substitute(argument: Any, kind: type, replace: Callable[[Any], Any]) -> Any:
    """Replaces an argument of that kind, or those in a list of arguments."""
    if isinstance(argument, list):
        return [substitute(item, kind, replace) for item in argument]
    return replace(argument) if isinstance(argument, kind) else argument


class Piece(NamedTuple):
    """One image's part of a block."""

    values: list[Expr]
    origin: tuple[int, int, int]  # Its x and y in the image, and the image's index.


@dataclasses.dataclass(frozen=True)
class _BlockTask:
    consume: Callable[[Iterator[Piece]], NDArray[Any]]
    inputs: tuple[Ref, ...]
    steps: dict[Ref, Step]
    results: tuple[Ref, ...]
    starts: tuple[tuple[int, ...], ...]  # Where chunks begin and the last ends, along the first three axes.
    halo: tuple[int, int]

    def __call__(self, *blocks: NDArray[Any], block_id: tuple[int, ...]) -> NDArray[Any]:
        with task_stream():
            return self.consume(self.pieces(blocks, block_id))

    def pieces(self, blocks: Sequence[NDArray[Any]], block_id: tuple[int, ...]) -> Iterator[Piece]:
        (first, end), (top, bottom), (left, right) = (
            starts[index : index + 2] for starts, index in zip(self.starts, block_id)
        )
        # There is no overlap at the image's edges, so each step pads there as it does on a whole image.
        core = (min(left, self.halo[1]), min(top, self.halo[0]), right - left, bottom - top)
        for index in range(end - first):
            leaves = [
                _core._unchanging(block if block.ndim == 1 else block[index if len(block) > 1 else 0])
                for block in blocks
            ]
            values = run_steps(self.steps, dict(zip(self.inputs, leaves)))
            yield Piece([_core.crop(values[ref], core) for ref in self.results], (left, top, first + index))


def run_steps(steps: dict[Ref, Step], values: dict[Ref, Expr]) -> dict[Ref, Expr]:
    for ref, (operation, arguments) in steps.items():
        values[ref] = getattr(_core, operation)(*(substitute(a, Ref, values.__getitem__) for a in arguments))
    return values


def _grid(images: Sequence[da.Array], halo: tuple[int, int]) -> list[tuple[int, ...]]:
    """The chunks of the first three axes: the largest input's, but none smaller than the halo."""
    grid = []
    for chunks, reach in zip(max(images, key=lambda array: array.shape[0]).chunks, (0, *halo)):
        whole = sum(chunks)
        sizes = tuple(size for size in chunks if size > 0)
        grid.append(tuple(ensure_minimum_chunksize(reach, sizes)) if whole > reach else (whole,))
    return grid


def map_pieces(
    name: str,
    consume: Callable[[Iterator[Piece]], NDArray[Any]],
    recipe: Recipe,
    results: Sequence[Ref],
    dtype: np.dtype[Any],
    channels: int | None,
) -> da.Array:
    """Gives each block's pieces to `consume`, which returns a block with these channels, or else one item."""
    grid = _grid([array for array in recipe.inputs.values() if array.ndim > 1], recipe.halo)
    depth = {axis: reach if len(grid[axis]) > 1 else 0 for axis, reach in zip((ROWS, COLUMNS), recipe.halo)}

    def on_grid(array: da.Array) -> da.Array:
        if array.ndim == 1:
            return array
        stacked = grid[0] if array.shape[0] == sum(grid[0]) else -1
        array = array.rechunk((stacked, grid[ROWS], grid[COLUMNS], -1))
        return overlap(array, depth, "none", allow_rechunk=False) if any(depth.values()) else array

    starts = tuple(tuple(np.cumsum((0, *chunks)).tolist()) for chunks in grid)
    task = _BlockTask(consume, tuple(recipe.inputs), recipe.steps, tuple(results), starts, recipe.halo)
    return da.map_blocks(
        task,
        *map(on_grid, recipe.inputs.values()),
        name=f"pixfuse-{name}-{tokenize(consume, results, grid)}",
        chunks=(*grid, (channels,)) if channels else (*((1,) * len(chunks) for chunks in grid), (1,)),
        meta=np.empty((0, 0, 0, 0), dtype),
    )
