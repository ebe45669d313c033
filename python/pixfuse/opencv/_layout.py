"""Moving pixels and looking them up."""

from collections.abc import Sequence

import numpy as np

from ._buffers import createContinuous
from ._mats import GpuMat
from ._streams import AnyStream
from ._types import Image, Scalar, rules, write

__all__ = ["LookUpTable", "copyMakeBorder", "createLookUpTable", "flip", "merge", "split", "transpose"]


def merge(src: Sequence[Image], dst: Image = None, stream: AnyStream = None) -> Image:
    """The channels of all images, in order."""
    return write(rules.merge(src), dst, stream)


def split(src: Image, dst: Sequence[Image] | None = None, stream: AnyStream = None) -> tuple[Image, ...]:
    """One image for each channel. Those in `dst` are used first."""
    return tuple(rules.split(src).write(() if dst is None else dst, stream))


def transpose(src1: Image, dst: Image = None, stream: AnyStream = None) -> Image:
    """Swaps rows and columns."""
    return write(rules.transpose(src1), dst, stream)


def flip(src: Image, flipCode: int, dst: Image = None, stream: AnyStream = None) -> Image:
    """0 reverses the rows, a positive code the columns, and a negative one both."""
    return write(rules.flip(src, flipCode), dst, stream)


def copyMakeBorder(
    src: Image,
    top: int,
    bottom: int,
    left: int,
    right: int,
    borderType: int,
    dst: Image = None,
    value: Scalar = 0,
    stream: AnyStream = None,
) -> Image:
    """src with margins. Nothing outside a view is read."""
    return write(rules.copyMakeBorder(src, top, bottom, left, right, borderType, value), dst, stream)


class LookUpTable:
    """256 entries, with one channel or the source's. It is copied, unless it is a continuous GpuMat."""

    def __init__(self, lut: Image) -> None:
        if not (isinstance(lut, GpuMat) and lut.isContinuous()):
            entries = GpuMat(lut)
            lut = entries.copyTo(createContinuous(*entries.size()[::-1], entries.type()))
        self._table = lut.reshape(0)
        rules.LookUpTable(np.empty((0, 0, lut.channels()), np.uint8), self._table)  # Checks the table.

    def transform(self, src: Image, dst: Image = None, stream: AnyStream = None) -> Image:
        """The entry for each element of an 8-bit image."""
        plan = rules.LookUpTable(src, self._table)
        return write(plan, _like(src) if dst is None else dst, stream)


def _like(src: Image) -> Image:
    """The table is on the device, but that must not move the result there."""
    return np.empty((0, 0), np.uint8) if isinstance(src, np.ndarray) else None


createLookUpTable = LookUpTable
