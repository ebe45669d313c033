"""Reductions across chunks. Partial results are exact fractions, so only the last step rounds."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core as pf
from .._core import Expr
from ._recipe import Piece

Totals = NDArray[np.object_]  # A Fraction for each channel, or a float where one is not finite.
Origin = tuple[int, int, int]


def _exact(value: Expr) -> Totals:
    numbers = np.atleast_1d(value.numpy()).tolist()
    return np.array([Fraction(number) if math.isfinite(number) else number for number in numbers], object)


def _rounded(total: Fraction | float) -> float:
    try:
        return float(total)
    except OverflowError:
        return math.inf if total > 0 else -math.inf


def _bytes_of(x: Expr) -> list[tuple[int, Expr]]:
    """Weights and images that add up to an integer image. 64F holds the sums of their products exactly."""
    wide, last = pf.convert(x, np.int32), x.dtype.itemsize - 1
    return [(256**i, wide >> 8 * i if i == last else (wide >> 8 * i) & 255) for i in range(last + 1)]


def _total(terms: Sequence[tuple[int, Expr]], mask: Expr | None) -> Totals:
    sums = pf.eval([pf.sum(image, mask) for _, image in terms])
    return np.sum([weight * _exact(part) for (weight, _), part in zip(terms, sums)], axis=0)


def _sum(x: Expr, mask: Expr | None) -> Totals:
    return _exact(pf.sum(x, mask)) if x.dtype.kind == "f" else _total(_bytes_of(x), mask)


def _abs_sum(x: Expr, mask: Expr | None) -> Totals:
    if x.dtype.kind == "f":
        return _exact(pf.abs_sum(x, mask))
    negatives = [(-weight, image) for weight, image in _bytes_of(pf.min(x, 0))]
    return _total(_bytes_of(pf.max(x, 0)) + negatives, mask)


def _sqr_sum(x: Expr, mask: Expr | None) -> Totals:
    if x.dtype.kind == "f":
        return _exact(pf.sqr_sum(x, mask))
    pairs = itertools.combinations_with_replacement(_bytes_of(x), 2)
    return _total([(v * w * (1 if v == w else 2), a * b) for (v, a), (w, b) in pairs], mask)


def _count(x: Expr, mask: Expr | None) -> Totals:
    pixels = x.shape[0] * x.shape[1] if mask is None else int(pf.count_non_zero(mask))
    return np.full(x.channels, Fraction(pixels), object)


def _moments(x: Expr, mask: Expr | None) -> Totals:
    count = _count(x, mask)
    if x.dtype.kind != "f":
        return np.stack([count, _sum(x, mask), _sqr_sum(x, mask)])
    # Rounded squares would lose the deviation beside a large mean.
    mean, deviation = map(_exact, pf.eval(pf.mean_stddev(x, mask)))
    return np.stack([count, count * mean, count * (deviation * deviation + mean * mean)])


def _means(totals: Totals) -> list[float]:
    return [_rounded(total / max(count, 1)) for count, total in zip(*totals[:2])]


def _means_and_deviations(moments: Totals) -> list[float]:
    variances = [(squares - total * total / max(n, 1)) / max(n, 1) for n, total, squares in moments.T]
    return _means(moments) + [math.sqrt(_rounded(variance)) for variance in variances]


def _extrema(x: Expr, mask: Expr | None, origin: Origin) -> list[tuple[float, ...]]:
    """Keys that sort the winner first: (value, index, y, x), with the greatest value negated."""
    low, high, *places = (value.item() for value in pf.eval(pf.min_max(x, mask)))
    if places[0] == (-1, -1):
        return [(math.inf,) * 4] * 2
    return [(key, origin[2], origin[1] + y, origin[0] + x) for key, (x, y) in zip((low, -high), places)]


def _located(keys: list[tuple[float, ...]]) -> list[float]:
    (low, *low_at), (high, *high_at) = keys
    return [0.0, 0.0] + [-1.0] * 6 if low_at[0] == math.inf else [low, -high, *low_at[::-1], *high_at[::-1]]


def _all_rounded(totals: Totals) -> list[float]:
    return [_rounded(total) for total in totals.ravel().tolist()]


def _pooled(totals: Totals) -> list[float]:
    return [_rounded(totals.sum())]


class Reduction(NamedTuple):
    measure: Callable[[Expr, Expr | None, Origin], Any]
    finish: Callable[[Any], Sequence[float]]
    merge: Callable[[Any, Any], Any] = np.add


def _anywhere(measure: Callable[[Expr, Expr | None], Any]) -> Callable[[Expr, Expr | None, Origin], Any]:
    return lambda x, mask, origin: measure(x, mask)


_REDUCTIONS = {
    "sum": Reduction(_anywhere(_sum), _all_rounded),
    "abs_sum": Reduction(_anywhere(_abs_sum), _all_rounded),
    "sqr_sum": Reduction(_anywhere(_sqr_sum), _all_rounded),
    "mean": Reduction(lambda x, mask, _: np.stack([_count(x, mask), _sum(x, mask)]), _means),
    "mean_stddev": Reduction(_anywhere(_moments), _means_and_deviations),
    "count_non_zero": Reduction(lambda x, mask, _: _exact(pf.count_non_zero(x, mask)), _all_rounded),
    "histogram": Reduction(lambda x, mask, _: pf.histogram(x, mask).numpy(), _all_rounded),
    "min_max": Reduction(_extrema, _located, lambda a, b: list(map(min, a, b))),
    "l1": Reduction(_anywhere(_abs_sum), _pooled),
    "l2_sqr": Reduction(_anywhere(_sqr_sum), _pooled),
    "l2": Reduction(_anywhere(_sqr_sum), lambda totals: [math.sqrt(_pooled(totals)[0])]),
    "inf": Reduction(lambda x, mask, _: float(pf.norm(x, "inf", mask)), lambda peak: [peak], max),
}


def measure_block(kind: str, pieces: Iterator[Piece]) -> NDArray[np.object_]:
    reduction = _REDUCTIONS[kind]
    block = np.full((1, 1, 1, 1), None, object)
    parts = [reduction.measure(x, mask[0] if mask else None, origin) for (x, *mask), origin in pieces]
    block[0, 0, 0, 0] = functools.reduce(reduction.merge, parts)
    return block


def combine_blocks(kind: str, blocks: NDArray[np.object_]) -> NDArray[np.float64]:
    reduction = _REDUCTIONS[kind]
    return np.array(reduction.finish(functools.reduce(reduction.merge, blocks.flat)), np.float64)
