"""Comparisons with levels."""

import numpy as np

from ._streams import AnyStream
from ._types import Image, rules, write

__all__ = ["inRange", "threshold"]


def inRange(src: Image, lowerb: Image, upperb: Image, dst: Image = None, stream: AnyStream = None) -> Image:
    """8UC1: 255 where every channel is within its bounds."""
    return write(rules.inRange(src, lowerb, upperb), dst, stream)


def threshold(
    src: Image, thresh: float, maxval: float, type: int, dst: Image = None, stream: AnyStream = None
) -> tuple[float, Image]:
    """(the level that was used, dst). Finding a level blocks."""
    outcome, level = rules.threshold(src, thresh, maxval, type, stream)
    if level is not None:
        return level, write(outcome, dst, stream)
    dst, found = outcome.write((dst, np.empty((1, 1))), stream)
    return found.item(), dst
