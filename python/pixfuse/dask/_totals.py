"""The engine's totals, across chunks. Partial sums are exact fractions, so only the last step rounds."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core as pf
from .._core import Expr

Sums = NDArray[np.object_]  # A Fraction for each channel, or a float where one is not finite.


class Total(NamedTuple):
    """As the engine describes it, for one piece of an image."""

    kind: str
    image: Expr
    mask: Expr | None
    shape: tuple[int, int, int]  # Of the result.
    fraction: float


class Gathering:
    """How one kind of total is put together. Each pass measures every piece, and merges what it found."""

    passes = 1

    def __init__(self, total: Total) -> None:
        self.kind, self.shape, self.fraction, self.dtype = (
            total.kind,
            total.shape,
            total.fraction,
            total.image.dtype,
        )
        self.merged: list[Any] = []  # Of each pass so far.

    def measure(self, x: Expr, mask: Expr | None, origin: tuple[int, int]) -> Any:
        raise NotImplementedError

    def merge(self, a: Any, b: Any) -> Any:
        return a + b

    def numbers(self) -> Any:
        return self.merged[0]

    def result(self) -> NDArray[np.float64]:
        return np.array(self.numbers(), np.float64).reshape(self.shape)


def _exact(value: Expr) -> Sums:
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


class _Sum(Gathering):
    def measure(self, x: Expr, mask: Expr | None, origin: tuple[int, int]) -> Sums:
        if self.kind == "count":
            return _exact(pf.count_non_zero(x))
        if x.dtype.kind == "f":
            return _exact(getattr(pf, self.kind)(x))
        terms = self._terms(x)
        sums = pf.eval([pf.sum(image) for _, image in terms])
        return np.sum([weight * _exact(part) for (weight, _), part in zip(terms, sums)], axis=0)

    def _terms(self, x: Expr) -> Sequence[tuple[int, Expr]]:
        if self.kind == "abs_sum":
            return _bytes_of(pf.max(x, 0)) + [(-weight, image) for weight, image in _bytes_of(pf.min(x, 0))]
        if self.kind == "sqr_sum":
            pairs = itertools.combinations_with_replacement(_bytes_of(x), 2)
            return [(v * w * (1 if v == w else 2), a * b) for (v, a), (w, b) in pairs]
        return _bytes_of(x)

    def numbers(self) -> list[float]:
        sums = self.merged[0]
        return [_rounded(total) for total in (sums if self.shape[2] > 1 else [sums.sum()])]


class _Extremum(Gathering):
    """By keys that sort the winner first: the value, negated for a maximum, then y and x."""

    def measure(self, x: Expr, mask: Expr | None, origin: tuple[int, int]) -> tuple[float, ...]:
        found = pf.min_max(x, None if mask is None else mask != 0)  # The engine's mask has x's dtype.
        is_least = self.kind == "minimum"
        value, place = (part.item() for part in pf.eval(found[::2] if is_least else found[1::2]))
        if place == (-1, -1):
            return (math.inf,) * 3
        return value if is_least else -value, origin[1] + place[1], origin[0] + place[0]

    def merge(self, a: Any, b: Any) -> Any:
        return min(a, b)

    def numbers(self) -> Sequence[float]:
        key, y, x = self.merged[0]
        return (0, -1, -1) if y == math.inf else (key if self.kind == "minimum" else -key, x, y)


class _FirstPixel(Gathering):
    def measure(self, x: Expr, mask: Expr | None, origin: tuple[int, int]) -> Any:
        return x[0, 0].item() if origin == (0, 0) else None


class _Counts(Gathering):
    def measure(self, x: Expr, mask: Expr | None, origin: tuple[int, int]) -> NDArray[np.int64]:
        bins = self.shape[1]
        counts = (
            pf.histogram(x, mask) if self.kind == "histogram" else pf.histogram_even(x, bins, 0, bins, mask)
        )
        return counts.numpy().astype(np.int64)


class _Ranks(Gathering):
    """The two elements around a quantile, by 16 bits in each pass; or its later result, their weight."""

    def __init__(self, total: Total) -> None:
        super().__init__(total)
        self.bits = 8 * self.dtype.itemsize
        self.digit_bits = min(self.bits, 16)
        self.passes = self.bits // self.digit_bits if self.kind == "select_ranks" else 1
        self.sign = 0 if self.dtype.kind == "u" else 1 << (self.bits - 1)

    def measure(self, x: Expr, mask: Expr | None, origin: tuple[int, int]) -> NDArray[np.int64]:
        if self.dtype.kind == "u":
            counts = pf.histogram(x, mask).numpy().reshape(1 << self.bits, -1).sum(1).astype(np.int64)
            return np.stack([counts, counts])
        elements = x.numpy() if mask is None else x.numpy()[mask.numpy() != 0]
        bits = elements[elements == elements].view(f"u{self.dtype.itemsize}")
        sign = bits.dtype.type(self.sign)
        keys = np.where(bits >= sign, ~bits, bits ^ sign) if self.dtype.kind == "f" else bits ^ sign
        leading = keys >> bits.dtype.type(self.bits - (len(self.merged) + 1) * self.digit_bits)
        digits = 1 << self.digit_bits
        starts = [prefix * digits for prefix in self._search()[0]]
        chosen = (leading[(leading >= start) & (leading <= start + digits - 1)] - start for start in starts)
        return np.stack([np.bincount(each.astype(np.intp), minlength=digits) for each in chosen])

    def _search(self) -> tuple[list[int], float]:
        """The digits that are known of both keys, and the second one's weight."""
        count = int(self.merged[0][0].sum()) if self.merged else 0
        place = self.fraction * max(count - 1, 0)
        ranks, prefixes = [math.floor(place), math.ceil(place)], [0, 0]
        for counts, which in itertools.product(self.merged if count else [], (0, 1)):
            running = np.cumsum(counts[which])
            digit = int(np.searchsorted(running, ranks[which], "right"))
            ranks[which] -= int(running[digit] - counts[which][digit])
            prefixes[which] = prefixes[which] << self.digit_bits | digit
        return prefixes, place - math.floor(place)

    def numbers(self) -> Any:
        keys, weight = self._search()
        if self.kind != "select_ranks":
            return weight
        if not self.merged[0].any():
            return 0, 0
        flips = [
            (1 << self.bits) - 1 if self.dtype.kind == "f" and key < self.sign else self.sign for key in keys
        ]
        return np.array([key ^ flip for key, flip in zip(keys, flips)], f"u{self.dtype.itemsize}").view(
            self.dtype
        )


_GATHERINGS: dict[str, type[Gathering]] = {
    **dict.fromkeys(["sum", "abs_sum", "sqr_sum", "count"], _Sum),
    **dict.fromkeys(["minimum", "maximum"], _Extremum),
    **dict.fromkeys(["histogram", "count_indices"], _Counts),
    **dict.fromkeys(["select_ranks", "later_result"], _Ranks),
    "first_pixel": _FirstPixel,
}


def gathering_of(total: Total) -> Gathering:
    return _GATHERINGS[total.kind](total)
