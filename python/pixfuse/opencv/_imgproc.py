"""Colour, resizing and separable filters, with the results of cv2's CPU functions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._arguments import integers, size_of
from ._constants import BORDER_DEFAULT, INTER_LINEAR
from ._mats import GpuMat
from ._streams import AnyStream
from ._types import Image, Integers, Scalar, Size, channels_of, depth_of, rules, write

__all__ = [
    "Filter",
    "createBoxFilter",
    "createGaussianFilter",
    "createSeparableLinearFilter",
    "createSobelFilter",
    "cvtColor",
    "resize",
]

_MIDDLE = (-1, -1)


def cvtColor(src: Image, code: int, dst: Image = None, dcn: int = 0, stream: AnyStream = None) -> Image:
    """Between grey, BGR, RGB, BGRA and RGBA; to and from HSV and YCrCb; and from NV12, as BT.601."""
    return write(rules.cvtColor(src, code, dcn), dst, stream)


def resize(
    src: Image,
    dsize: Size | None,
    dst: Image = None,
    fx: float = 0,
    fy: float = 0,
    interpolation: int = INTER_LINEAR,
    stream: AnyStream = None,
) -> Image:
    """The factors count if dsize is None or (0, 0). Nearest, linear or area."""
    size = (0, 0) if dsize is None else size_of("resize", dsize)
    return write(rules.resize(src, size, fx, fy, interpolation), dst, stream)


class Filter:
    """What the create functions give. It has up to 31 taps along each axis."""

    def __init__(self, rule: Callable[..., Any], source: int, result: int, *arguments: Any) -> None:
        source, result = integers("Filter", (source, result), 2, "(srcType, dstType)")
        types = (depth_of(source), channels_of(source), depth_of(source if result < 0 else result))
        self._plan: Callable[[Image], Any] = lambda src: rule(src, types, *arguments)
        self._plan(None)  # Checks the arguments.

    def apply(self, src: Image, dst: Image = None, stream: AnyStream = None) -> Image:
        """Nothing outside a view is read."""
        return write(self._plan(src), dst, stream)


def _taps(kernel: Image) -> list[float]:
    if kernel is None or (isinstance(kernel, GpuMat) and kernel.empty()):
        return []
    taps = np.asarray(kernel.download() if isinstance(kernel, GpuMat) else kernel, np.float64)
    if taps.size not in taps.shape:
        raise ValueError(f"createSeparableLinearFilter: a kernel is one row or one column, not {taps.shape}")
    return [float(tap) for tap in taps.flat]


def createSeparableLinearFilter(
    srcType: int,
    dstType: int,
    rowKernel: Image,
    columnKernel: Image,
    anchor: Integers = _MIDDLE,
    rowBorderMode: int = BORDER_DEFAULT,
    columnBorderMode: int = -1,
) -> Filter:
    """Correlates the rows with one kernel and the columns with the other. An empty one is skipped."""
    placing = (
        *integers("createSeparableLinearFilter", anchor, 2, "the anchor's (x, y)"),
        rowBorderMode,
        columnBorderMode,
    )
    return Filter(rules.separableFilter, srcType, dstType, placing, _taps(rowKernel), _taps(columnKernel))


def createGaussianFilter(
    srcType: int,
    dstType: int,
    ksize: Size,
    sigma1: float,
    sigma2: float = 0,
    rowBorderMode: int = BORDER_DEFAULT,
    columnBorderMode: int = -1,
) -> Filter:
    """As cv2.GaussianBlur."""
    placing = (*_MIDDLE, rowBorderMode, columnBorderMode)
    size = size_of("createGaussianFilter", ksize)
    return Filter(rules.gaussianFilter, srcType, dstType, placing, size, sigma1, sigma2)


def createBoxFilter(
    srcType: int,
    dstType: int,
    ksize: Size,
    anchor: Integers = _MIDDLE,
    borderMode: int = BORDER_DEFAULT,
    borderVal: Scalar = 0,
) -> Filter:
    """As cv2.blur."""
    placing = (*integers("createBoxFilter", anchor, 2, "the anchor's (x, y)"), borderMode, -1)
    return Filter(rules.boxFilter, srcType, dstType, placing, size_of("createBoxFilter", ksize), borderVal)


def createSobelFilter(
    srcType: int,
    dstType: int,
    dx: int,
    dy: int,
    ksize: int = 3,
    scale: float = 1,
    rowBorderMode: int = BORDER_DEFAULT,
    columnBorderMode: int = -1,
) -> Filter:
    """As cv2.Sobel."""
    placing = (*_MIDDLE, rowBorderMode, columnBorderMode)
    return Filter(rules.sobelFilter, srcType, dstType, placing, dx, dy, ksize, scale)
