"""What the engine says of one operation, if its images are cut into chunks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._core import ArgumentError, Expr
from ._totals import Total

# Builds the operation on zeros of a height and a width.
Build = Callable[[int, int], Any]


class Reach(NamedTuple):
    has_pixels: bool  # Otherwise it is a scalar or a table, which follows from totals.
    rows: int  # How far a pixel looks.
    columns: int
    period: int  # Chunks must start at multiples of it.
    growth: tuple[int, int]  # How many rows and columns more the result has.


def results_of(outcome: Any) -> tuple[Expr, ...]:
    return outcome if isinstance(outcome, tuple) else (outcome,)


def next_totals(
    outcome: Any, known: Sequence[Sequence[Any]], origin: tuple[int, int] = (0, 0)
) -> tuple[tuple[Expr, ...], list[Total]]:
    """The results, if `known` has every round of totals; or else the next round."""
    rounds = [[_core._unchanging(total) for total in totals] for totals in known]
    results, totals = _core._resolve(results_of(outcome), rounds, *origin)
    return results, [Total(*total) for total in totals]


def reaches_of(name: str, build: Build, height: int, width: int) -> list[Reach]:
    """One for each result."""

    def at(rows: int, columns: int) -> list[Reach | None]:
        found = [(_core._reach_of(result), result.shape) for result in results_of(build(rows, columns))]
        return [
            reach and Reach(*reach, (shape[0] - rows, shape[1] - columns) if reach[0] else (0, 0))
            for reach, shape in found
        ]

    reaches = at(height, width)
    # What is laid out by the image's size, such as a crop, would be laid out anew in each chunk.
    if None in reaches or any(
        a and b and a.growth != b.growth for a, b in zip(reaches, at(height + 2, width + 2))
    ):
        raise ArgumentError(f"{name}: it needs whole images, so use it inside pixfuse.dask.map_images()")
    return [reach for reach in reaches if reach]


def rounds_of(outcome: Any) -> int:
    """How many rounds of totals an operation needs. Those of a round may depend on earlier rounds."""
    known: list[list[Any]] = []
    while totals := next_totals(outcome, known)[1]:
        known.append([np.zeros(total.shape) for total in totals])
    return len(known)
