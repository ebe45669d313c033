"""Reductions and totals. The forms that return numbers block."""

from numbers import Integral
from typing import Any

from .._core import ArgumentError
from .._support import depth_of as depth_of_dtype
from ._arguments import overload_of
from ._constants import CV_64F, NORM_L2
from ._mats import GpuMat, HostMem
from ._streams import AnyStream, is_stream
from ._types import Image, rules, write

__all__ = [
    "absSum",
    "countNonZero",
    "findMinMaxLoc",
    "meanStdDev",
    "minMax",
    "minMaxLoc",
    "norm",
    "sqrSum",
    "sum",
]


def _four(name: str, numbers: tuple[float, ...]) -> tuple[float, ...]:
    if len(numbers) > 4:
        raise ArgumentError(f"{name}: a scalar holds 4 channels, not {len(numbers)}; use the form with a dst")
    return (*numbers, 0.0, 0.0, 0.0)[:4]


def sum(src: Image, mask: Image = None) -> tuple[float, ...]:
    """The sum of src in each channel, as four numbers."""
    return _four("sum", rules.sum(src, mask).fetch())


def absSum(src: Image, mask: Image = None) -> tuple[float, ...]:
    """The sum of |src| in each channel, as four numbers."""
    return _four("absSum", rules.absSum(src, mask).fetch())


def sqrSum(src: Image, mask: Image = None) -> tuple[float, ...]:
    """The sum of src * src in each channel, as four numbers."""
    return _four("sqrSum", rules.sqrSum(src, mask).fetch())


def norm(src1: Image, *arguments: Any, **keywords: Any) -> float:
    """norm(src1, normType[, mask]), or the norm of a difference: norm(src1, src2[, normType])."""
    of_one = isinstance(arguments[0], Integral) if arguments else "src2" not in keywords
    outcome = (_norm_of_one if of_one else _norm_of_difference)(src1, *arguments, **keywords)
    return float(outcome.fetch()[0])


@overload_of("norm")
def _norm_of_one(src1: Image, normType: int, mask: Image = None) -> Any:
    return rules.norm(src1, normType, mask)


@overload_of("norm")
def _norm_of_difference(src1: Image, src2: Image, normType: int = NORM_L2) -> Any:
    return rules.normDiff(src1, src2, normType)


def minMax(src: Image, mask: Image = None) -> tuple[float, float]:
    """(minVal, maxVal)"""
    low, high = rules.minMax(src, mask).fetch()
    return low, high


def minMaxLoc(src: Image, mask: Image = None) -> tuple[float, float, tuple[int, int], tuple[int, int]]:
    """(minVal, maxVal, minLoc, maxLoc), with points as (x, y). The first of a tie wins."""
    low, high, *places = rules.minMaxLoc(src, mask).fetch()
    x, y, other_x, other_y = map(int, places)
    return low, high, (x, y), (other_x, other_y)


def findMinMaxLoc(
    src: Image, minMaxVals: Image = None, loc: Image = None, mask: Image = None, stream: AnyStream = None
) -> tuple[Image, ...]:
    """Two columns: the least and the greatest value, and y * cols + x of each."""
    return tuple(rules.findMinMaxLoc(src, mask).write((minMaxVals, loc), stream))


def countNonZero(src: Image, dst: Image = None, stream: AnyStream = None) -> Any:
    """An int; with a dst or a stream, 1x1 of 32S."""
    outcome = rules.countNonZero(src)
    return int(outcome.fetch()[0]) if dst is None and stream is None else write(outcome, dst, stream)


def meanStdDev(*arguments: Any, **keywords: Any) -> Image:
    """meanStdDev(src, mask[, dst[, stream]]) or meanStdDev(mtx[, dst[, stream]]).

    One row of 64F: the mean and the deviation. A second image that is empty or 64F is the dst.
    """
    if len(arguments) == 2:
        has_no_mask = "dst" not in keywords and _holds_statistics(arguments[1])
    else:
        has_no_mask = is_stream(arguments[2]) if len(arguments) > 2 else "mtx" in keywords
    return (_mean_stddev_of_all if has_no_mask else _mean_stddev)(*arguments, **keywords)


def _holds_statistics(image: Image) -> bool:
    if isinstance(image, GpuMat | HostMem):
        return image.empty() or image.depth() == CV_64F
    return depth_of_dtype(getattr(image, "dtype", None)) == CV_64F


@overload_of("meanStdDev")
def _mean_stddev(src: Image, mask: Image = None, dst: Image = None, stream: AnyStream = None) -> Image:
    return write(rules.meanStdDev(src, mask), dst, stream)


@overload_of("meanStdDev")
def _mean_stddev_of_all(mtx: Image, dst: Image = None, stream: AnyStream = None) -> Image:
    return _mean_stddev(mtx, None, dst, stream)
