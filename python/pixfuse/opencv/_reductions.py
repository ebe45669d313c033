"""Reductions and totals. The forms that return numbers block."""

from numbers import Integral
from typing import Any

from .._core import ArgumentError
from .._support import depth_of as depth_of_dtype
from ._arguments import overload_of, rect_of
from ._constants import CV_64F, NORM_L2
from ._mats import GpuMat, HostMem
from ._streams import AnyStream, is_stream
from ._types import Image, Integers, rules, write

__all__ = [
    "absSum",
    "calcAbsSum",
    "calcNorm",
    "calcNormDiff",
    "calcSqrSum",
    "calcSum",
    "countNonZero",
    "findMinMax",
    "findMinMaxLoc",
    "integral",
    "meanStdDev",
    "minMax",
    "minMaxLoc",
    "norm",
    "normalize",
    "rectStdDev",
    "reduce",
    "sqrIntegral",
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


def calcSum(src: Image, dst: Image = None, mask: Image = None, stream: AnyStream = None) -> Image:
    """sum() as 1x1 of 64F."""
    return write(rules.sum(src, mask), dst, stream)


def absSum(src: Image, mask: Image = None) -> tuple[float, ...]:
    """The sum of |src| in each channel, as four numbers."""
    return _four("absSum", rules.absSum(src, mask).fetch())


def calcAbsSum(src: Image, dst: Image = None, mask: Image = None, stream: AnyStream = None) -> Image:
    """absSum() as 1x1 of 64F."""
    return write(rules.absSum(src, mask), dst, stream)


def sqrSum(src: Image, mask: Image = None) -> tuple[float, ...]:
    """The sum of src * src in each channel, as four numbers."""
    return _four("sqrSum", rules.sqrSum(src, mask).fetch())


def calcSqrSum(src: Image, dst: Image = None, mask: Image = None, stream: AnyStream = None) -> Image:
    """sqrSum() as 1x1 of 64F."""
    return write(rules.sqrSum(src, mask), dst, stream)


def norm(src1: Image, *arguments: Any, **keywords: Any) -> float:
    """norm(src1, normType[, mask]), or the norm of a difference: norm(src1, src2[, normType])."""
    of_one = isinstance(arguments[0], Integral) if arguments else "src2" not in keywords
    plan = (_norm_of_one if of_one else _norm_of_difference)(src1, *arguments, **keywords)
    return float(plan.fetch()[0])


@overload_of("norm")
def _norm_of_one(src1: Image, normType: int, mask: Image = None) -> Any:
    return rules.norm(src1, normType, mask)


@overload_of("norm")
def _norm_of_difference(src1: Image, src2: Image, normType: int = NORM_L2) -> Any:
    return rules.normDiff(src1, src2, normType)


def calcNorm(
    src: Image, normType: int, dst: Image = None, mask: Image = None, stream: AnyStream = None
) -> Image:
    """norm() as a 1x1 image."""
    return write(rules.norm(src, normType, mask), dst, stream)


def calcNormDiff(
    src1: Image, src2: Image, dst: Image = None, normType: int = NORM_L2, stream: AnyStream = None
) -> Image:
    """The norm of src1 - src2 as a 1x1 image."""
    return write(rules.normDiff(src1, src2, normType), dst, stream)


def minMax(src: Image, mask: Image = None) -> tuple[float, float]:
    """(minVal, maxVal)"""
    low, high = rules.minMax(src, mask).fetch()
    return low, high


def findMinMax(src: Image, dst: Image = None, mask: Image = None, stream: AnyStream = None) -> Image:
    """minMax() as one row."""
    return write(rules.minMax(src, mask), dst, stream)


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
    plan = rules.countNonZero(src)
    return int(plan.fetch()[0]) if dst is None and stream is None else write(plan, dst, stream)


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


def reduce(
    mtx: Image, dim: int, reduceOp: int, vec: Image = None, dtype: int = -1, stream: AnyStream = None
) -> Image:
    """Dimension 0 gives one row, and 1 one column."""
    return write(rules.reduce(mtx, dim, reduceOp, dtype), vec, stream)


def normalize(
    src: Image,
    alpha: float,
    beta: float,
    norm_type: int,
    dtype: int,
    dst: Image = None,
    mask: Image = None,
    stream: AnyStream = None,
) -> Image:
    """src scaled to the norm alpha, or with NORM_MINMAX onto alpha to beta."""
    return write(rules.normalize(src, alpha, beta, norm_type, dtype, mask), dst, stream)


def integral(src: Image, sum: Image = None, stream: AnyStream = None) -> Image:
    """One row and column larger: 32S for 8U, and otherwise 64F."""
    return write(rules.integral(src), sum, stream)


def sqrIntegral(src: Image, sqsum: Image = None, stream: AnyStream = None) -> Image:
    """The integral of src * src, in 64F."""
    return write(rules.sqrIntegral(src), sqsum, stream)


def rectStdDev(src: Image, sqr: Image, rect: Integers, dst: Image = None, stream: AnyStream = None) -> Image:
    """The deviation of the box (x, y, width, height) at each pixel, from two integrals."""
    return write(rules.rectStdDev(src, sqr, rect_of("rectStdDev", rect)), dst, stream)
