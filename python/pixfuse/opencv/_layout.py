"""Lists of channels, and look-up tables."""

from collections.abc import Sequence

import numpy as np

from ._buffers import createContinuous
from ._mats import GpuMat
from ._streams import AnyStream
from ._types import Image, rules, write

__all__ = ["LookUpTable", "createLookUpTable", "merge", "split"]


def merge(src: Sequence[Image], dst: Image = None, stream: AnyStream = None) -> Image:
    """The channels of all images, in order."""
    return write(rules.merge(src), dst, stream)


def split(src: Image, dst: Sequence[Image] | None = None, stream: AnyStream = None) -> tuple[Image, ...]:
    """One image for each channel. Those in `dst` are used first."""
    return tuple(rules.split(src).write(() if dst is None else dst, stream))


class LookUpTable:
    """256 entries, with one channel or the source's. It is copied, unless it is a continuous GpuMat."""

    def __init__(self, lut: Image) -> None:
        if not (isinstance(lut, GpuMat) and lut.isContinuous()):
            entries = GpuMat(lut)
            lut = entries.copyTo(createContinuous(*entries.size()[::-1], entries.type()))
        self._table = lut.reshape(0)
        rules.checkTable(self._table)

    def transform(self, src: Image, dst: Image = None, stream: AnyStream = None) -> Image:
        """The entry for each element of an 8-bit image."""
        outcome = rules.LookUpTable(src, self._table)
        return write(outcome, _like(src) if dst is None else dst, stream)


def _like(src: Image) -> Image:
    """The table is on the device, but that must not move the result there."""
    return np.empty((0, 0), np.uint8) if isinstance(src, np.ndarray) else None


createLookUpTable = LookUpTable
