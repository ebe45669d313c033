"""The passes over all chunks that find an operation's totals."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from numpy.typing import NDArray

from ._recipe import Piece, Recipe, Ref, Step, build_on_parts, map_pieces
from ._study import next_totals
from ._totals import Partial


def _holding(item: Any, rank: int) -> NDArray[np.object_]:
    block = np.empty((1,) * rank, object)
    block[(0,) * rank] = item
    return block


def _merged(found: Iterable[list[Partial]]) -> NDArray[np.object_]:
    merged = functools.reduce(lambda a, b: list(map(Partial.merged, a, b)), found)
    return _holding(merged, 4)


def _measure(step: Step, refs: Sequence[Ref], pieces: Iterator[Piece]) -> NDArray[np.object_]:
    def measured(piece: Piece) -> list[Partial]:
        known, *operands = piece.values
        outcome = build_on_parts(step.operation, step.arguments, dict(zip(refs, operands)))
        return [total.measured() for total in next_totals(outcome, known, piece.origin)[1]]

    return _merged(map(measured, pieces))


def _merge_blocks(blocks: NDArray[np.object_], **_: Any) -> NDArray[np.object_]:
    return _merged(blocks.ravel().tolist())


def _advance(state: NDArray[np.object_], found: NDArray[np.object_]) -> NDArray[np.object_]:
    return _holding([*state[0], [partial.result() for partial in found[0]]], 1)


def gather(step: Step, refs: Sequence[Ref], recipe: Recipe, rounds: int) -> da.Array:
    """An array whose one element is the results of each round. `refs` are the step's operands."""
    meta = np.empty(0, object)
    state: da.Array = da.from_array(_holding([], 1), 1, name=f"pixfuse-totals-{tokenize(step)}", meta=meta)
    measure = functools.partial(_measure, step, refs)
    for _ in range(rounds):
        known = Ref(state.name)
        with_state = dataclasses.replace(recipe, inputs={**recipe.inputs, known: state})
        blocks = map_pieces(step.operation, measure, with_state, [known, *refs], meta.dtype, None)
        # In a tree, as a histogram of each chunk may be large.
        found = da.reduction(
            blocks, _merge_blocks, _merge_blocks, keepdims=True, dtype=object, meta=np.empty((0,) * 4, object)
        )
        state = da.map_blocks(_advance, state, found[0, 0, 0], meta=meta)
    return state
