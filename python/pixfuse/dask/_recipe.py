"""An expression as plain data, and how a worker runs it on its blocks."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.array.overlap import overlap
from dask.base import tokenize
from numpy.typing import NDArray

from .. import _core
from .._core import Expr
from ._study import next_totals, results_of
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
    result: int = 0  # Which of the operation's.
    totals: Ref | None = None  # An input whose one element is the rounds of totals that the operation needs.


@dataclasses.dataclass(frozen=True)
class Recipe:
    inputs: dict[Ref, da.Array]
    steps: dict[Ref, Step]  # Each comes after those that it uses.
    halo: tuple[int, int] = (0, 0)  # How many rows and columns away a result looks.
    period: int = 1  # Chunks start at multiples of it.

    @staticmethod
    def joining(recipes: Sequence[Recipe]) -> Recipe:
        return Recipe(
            {ref: array for recipe in recipes for ref, array in recipe.inputs.items()},
            {ref: step for recipe in recipes for ref, step in recipe.steps.items()},
            (max(recipe.halo[0] for recipe in recipes), max(recipe.halo[1] for recipe in recipes)),
            max(recipe.period for recipe in recipes),
        )


def substitute(argument: Any, kind: type, replace: Callable[[Any], Any]) -> Any:
    """Replaces an argument of that kind, or those in a list of arguments."""
    if isinstance(argument, list):
        return [substitute(item, kind, replace) for item in argument]
    return replace(argument) if isinstance(argument, kind) else argument


class Piece(NamedTuple):
    """One image's part of a block."""

    values: list[Any]
    origin: tuple[int, int]  # Its x, and its y if the stack's images lay one below another.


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
            parts = (block if block.ndim == 1 else block[index if len(block) > 1 else 0] for block in blocks)
            values = run_steps(self.steps, self.inputs, parts)
            results = (values[ref] for ref in self.results)
            yield Piece(
                [_core.crop(each, core) if is_image(each) else each for each in results],
                (left, (first + index) * self.starts[ROWS][-1] + top),
            )


def is_image(value: Any) -> bool:
    return isinstance(value, Expr) and value.ndim > 1


def build(operation: str, arguments: Sequence[Any], value_of: Callable[[Ref], Any]) -> Any:
    return getattr(_core, operation)(*(substitute(argument, Ref, value_of) for argument in arguments))


def build_on_parts(operation: str, arguments: Sequence[Any], values: Mapping[Ref, Any]) -> Any:
    return build(
        operation,
        arguments,
        lambda ref: _core._as_part(values[ref]) if is_image(values[ref]) else values[ref],
    )


def run_steps(
    steps: dict[Ref, Step], inputs: Sequence[Ref], arrays: Iterable[NDArray[Any]]
) -> dict[Ref, Any]:
    values: dict[Ref, Any] = {
        ref: array[0] if array.dtype == object else _core._unchanging(array)
        for ref, array in zip(inputs, arrays)
    }
    for ref, (operation, arguments, result, totals) in steps.items():
        if totals is None:
            values[ref] = results_of(build(operation, arguments, values.__getitem__))[result]
        else:
            values[ref] = next_totals(build_on_parts(operation, arguments, values), values[totals])[0][result]
    return values


def _chunks_along(chunks: tuple[int, ...], least: int, period: int) -> tuple[int, ...]:
    whole = sum(chunks)
    starts = [0]
    for end in itertools.accumulate(chunks):
        start = end - end % period
        if min(start - starts[-1], whole - start) >= max(least, 1):
            starts.append(start)
    return tuple(np.diff([*starts, whole]).tolist())


def map_pieces(
    name: str,
    consume: Callable[[Iterator[Piece]], NDArray[Any]],
    recipe: Recipe,
    results: Sequence[Ref],
    dtype: np.dtype[Any],
    channels: int | None,
    growth: tuple[int, int] = (0, 0),
) -> da.Array:
    """Gives each block's pieces to `consume`, which returns a block with these channels, or else one item.

    The results may have `growth` more rows and columns than the inputs. The last chunks take that up.
    """
    halo = (*(-(-reach // recipe.period) * recipe.period for reach in recipe.halo),)
    largest = max(
        (array for array in recipe.inputs.values() if array.ndim > 1), key=lambda array: array.shape[0]
    )
    grid = [_chunks_along(largest.chunks[0], 1, 1)] + [
        _chunks_along(chunks, reach + max(-more, 0), recipe.period)
        for chunks, reach, more in zip(largest.chunks[ROWS:], halo, growth)
    ]
    depth = {axis: reach if len(grid[axis]) > 1 else 0 for axis, reach in zip((ROWS, COLUMNS), halo)}

    def on_grid(array: da.Array) -> da.Array:
        if array.ndim == 1:
            return array
        stacked = grid[0] if array.shape[0] == sum(grid[0]) else -1
        array = array.rechunk((stacked, grid[ROWS], grid[COLUMNS], -1))
        return overlap(array, depth, "none", allow_rechunk=False) if any(depth.values()) else array

    made = [(*chunks[:-1], chunks[-1] + more) for chunks, more in zip(grid, (0, *growth))]
    starts = tuple(tuple(np.cumsum((0, *chunks)).tolist()) for chunks in made)
    task = _BlockTask(consume, tuple(recipe.inputs), recipe.steps, tuple(results), starts, (halo[0], halo[1]))
    return da.map_blocks(
        task,
        *map(on_grid, recipe.inputs.values()),
        name=f"pixfuse-{name}-{tokenize(consume, results, grid)}",
        chunks=(*made, (channels,)) if channels else (*((1,) * len(chunks) for chunks in grid), (1,)),
        meta=np.empty((0, 0, 0, 0), dtype),
    )
