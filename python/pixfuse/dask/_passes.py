"""The passes over all chunks that find an operation's totals."""

from __future__ import annotations

import copy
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
from ._totals import Gathering

Rounds = list[list[Gathering]]


def _holding(item: Any, rank: int) -> NDArray[np.object_]:
    block = np.empty((1,) * rank, object)
    block[(0,) * rank] = item
    return block


def _merged(gatherings: Sequence[Gathering], found: Iterable[list[Any]]) -> list[Any]:
    """None stands for nothing found."""
    present = ([item for item in each if item is not None] for each in zip(*found))
    return [
        functools.reduce(gathering.merge, each) if each else None
        for gathering, each in zip(gatherings, present)
    ]


def _is_open(gathering: Gathering) -> bool:
    return len(gathering.merged) < gathering.passes


def _measure(step: Step, refs: Sequence[Ref], index: int, pieces: Iterator[Piece]) -> NDArray[np.object_]:
    found: list[list[Any]] = []
    for (rounds, *operands), origin in pieces:
        outcome = build_on_parts(step.operation, step.arguments, dict(zip(refs, operands)))
        _, totals = next_totals(
            outcome, [[gathering.result() for gathering in done] for done in rounds[:index]]
        )
        own = [
            gathering.measure(total.image, total.mask, origin) if _is_open(gathering) else None
            for gathering, total in zip(rounds[index], totals, strict=True)
        ]
        found = [_merged(rounds[index], [*found, own])]
    return _holding(found[0], 4)


def _merge_blocks(
    gatherings: Sequence[Gathering], blocks: NDArray[np.object_], **_: Any
) -> NDArray[np.object_]:
    return _holding(_merged(gatherings, blocks.ravel().tolist()), 4)


def _advance(index: int, state: NDArray[np.object_], found: NDArray[np.object_]) -> NDArray[np.object_]:
    rounds = copy.deepcopy(state[0])
    for gathering, merged in zip(rounds[index], found[0]):
        if _is_open(gathering):
            gathering.merged.append(merged)
    return _holding(rounds, 1)


def gather(step: Step, refs: Sequence[Ref], recipe: Recipe, rounds: Rounds) -> da.Array:
    """An array whose one element is the rounds, with their passes done. `refs` are the step's operands."""
    meta = np.empty(0, object)
    state: da.Array = da.from_array(
        _holding(rounds, 1), 1, name=f"pixfuse-totals-{tokenize(step)}", meta=meta
    )
    for index, gatherings in enumerate(rounds):
        for _ in range(max(gathering.passes for gathering in gatherings)):
            known = Ref(state.name)
            with_state = dataclasses.replace(recipe, inputs={**recipe.inputs, known: state})
            measure = functools.partial(_measure, step, refs, index)
            blocks = map_pieces(step.operation, measure, with_state, [known, *refs], meta.dtype, None)
            # In a tree, as a histogram of each chunk may be large.
            merge = functools.partial(_merge_blocks, gatherings)
            found = da.reduction(
                blocks, merge, merge, keepdims=True, dtype=object, meta=np.empty((0,) * 4, object)
            )
            state = da.map_blocks(functools.partial(_advance, index), state, found[0, 0, 0], meta=meta)
    return state
