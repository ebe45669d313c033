"""The engine's totals, across chunks. Partial sums are exact, so only the last step rounds."""

from __future__ import annotations

import functools
import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._core import Expr


class Total(NamedTuple):
    """What one piece of an image gives. The terms of all pieces add up, unless the least rank chooses one."""

    terms: list[Expr]
    rank: Expr | None
    shape: tuple[int, int, int]

    def measured(self) -> Partial:
        values = _core.eval([*self.terms] if self.rank is None else [*self.terms, self.rank])
        arrays = [np.atleast_1d(value.numpy()).astype(np.float64) for value in values]
        if self.rank is not None:
            return Partial(arrays[0].reshape(self.shape), arrays[1].tolist())
        return Partial(functools.reduce(np.add, map(_exact, arrays)).reshape(self.shape), None)


class Partial(NamedTuple):
    """What some pieces have given."""

    numbers: NDArray[Any]
    rank: list[float] | None

    def merged(self, other: Partial) -> Partial:
        if self.rank is None or other.rank is None:
            return Partial(self.numbers + other.numbers, None)
        return other if other.rank < self.rank else self

    def result(self) -> NDArray[np.float64]:
        numbers = _rounded(self.numbers) if self.numbers.dtype == object else self.numbers
        return numbers.astype(np.float64)


def _exact(numbers: NDArray[Any]) -> NDArray[Any]:
    """Fractions, or floats where they are not finite. Counts are quicker as integers."""
    if (abs(numbers) < 2**32).all() and (numbers == np.floor(numbers)).all():
        return numbers.astype(np.int64)
    exact = [Fraction(number) if math.isfinite(number) else number for number in numbers.ravel().tolist()]
    return np.array(exact, object).reshape(numbers.shape)


def _rounded(numbers: NDArray[np.object_]) -> NDArray[np.float64]:
    def nearest(number: Fraction | float) -> float:
        try:
            return float(number)
        except OverflowError:
            return math.inf if number > 0 else -math.inf

    return np.array([nearest(number) for number in numbers.ravel().tolist()]).reshape(numbers.shape)
