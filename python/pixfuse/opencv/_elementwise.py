"""Arithmetic and logic, pixel by pixel."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from ._streams import AnyStream
from ._types import Image, Scalar, rules, write

__all__ = [
    "abs",
    "absdiff",
    "absdiffWithScalar",
    "add",
    "addWeighted",
    "addWithScalar",
    "bitwise_and",
    "bitwise_and_with_scalar",
    "bitwise_not",
    "bitwise_or",
    "bitwise_or_with_scalar",
    "bitwise_xor",
    "bitwise_xor_with_scalar",
    "compare",
    "compareWithScalar",
    "convertFp16",
    "divide",
    "divideWithScalar",
    "exp",
    "inRange",
    "log",
    "lshift",
    "max",
    "maxWithScalar",
    "min",
    "minWithScalar",
    "multiply",
    "multiplyWithScalar",
    "pow",
    "rshift",
    "sqr",
    "sqrt",
    "subtract",
    "subtractWithScalar",
    "threshold",
]


def add(
    src1: Image, src2: Image, dst: Image = None, mask: Image = None, dtype: int = -1, stream: AnyStream = None
) -> Image:
    """src1 + src2. Either may be a number, which serves every channel, or a tuple."""
    return write(rules.add(src1, src2, mask, 1, dtype), dst, stream)


def subtract(
    src1: Image, src2: Image, dst: Image = None, mask: Image = None, dtype: int = -1, stream: AnyStream = None
) -> Image:
    """src1 - src2"""
    return write(rules.subtract(src1, src2, mask, 1, dtype), dst, stream)


def multiply(
    src1: Image, src2: Image, dst: Image = None, scale: float = 1, dtype: int = -1, stream: AnyStream = None
) -> Image:
    """src1 * src2 * scale"""
    return write(rules.multiply(src1, src2, None, scale, dtype), dst, stream)


def divide(
    src1: Image, src2: Image, dst: Image = None, scale: float = 1, dtype: int = -1, stream: AnyStream = None
) -> Image:
    """src1 * scale / src2, and 0 where src2 is."""
    return write(rules.divide(src1, src2, None, scale, dtype), dst, stream)


def absdiff(src1: Image, src2: Image, dst: Image = None, stream: AnyStream = None) -> Image:
    """|src1 - src2|"""
    return write(rules.absdiff(src1, src2, None, 1, -1), dst, stream)


def min(src1: Image, src2: Image, dst: Image = None, stream: AnyStream = None) -> Image:
    """The lesser at each pixel."""
    return write(rules.min(src1, src2, None, 1, -1), dst, stream)


def max(src1: Image, src2: Image, dst: Image = None, stream: AnyStream = None) -> Image:
    """The greater at each pixel."""
    return write(rules.max(src1, src2, None, 1, -1), dst, stream)


def bitwise_and(
    src1: Image, src2: Image, dst: Image = None, mask: Image = None, stream: AnyStream = None
) -> Image:
    """src1 & src2"""
    return write(rules.bitwise_and(src1, src2, mask, 1, -1), dst, stream)


def bitwise_or(
    src1: Image, src2: Image, dst: Image = None, mask: Image = None, stream: AnyStream = None
) -> Image:
    """src1 | src2"""
    return write(rules.bitwise_or(src1, src2, mask, 1, -1), dst, stream)


def bitwise_xor(
    src1: Image, src2: Image, dst: Image = None, mask: Image = None, stream: AnyStream = None
) -> Image:
    """src1 ^ src2"""
    return write(rules.bitwise_xor(src1, src2, mask, 1, -1), dst, stream)


def compare(src1: Image, src2: Image, cmpop: int, dst: Image = None, stream: AnyStream = None) -> Image:
    """8U: 255 where the comparison holds, else 0."""
    return write(rules.compare(src1, src2, cmpop), dst, stream)


def _with_scalar(function: Callable[..., Image]) -> Callable[..., Image]:
    def call(src1: Image, src2: Scalar, *arguments: Any, **keywords: Any) -> Image:
        return function(src1, (src2,) if isinstance(src2, Real) else src2, *arguments, **keywords)

    call.__doc__ = f"As {function.__name__}(), but as in cv2 a single number is for the first channel only."
    return call


addWithScalar = _with_scalar(add)
subtractWithScalar = _with_scalar(subtract)
multiplyWithScalar = _with_scalar(multiply)
divideWithScalar = _with_scalar(divide)
absdiffWithScalar = _with_scalar(absdiff)
compareWithScalar = _with_scalar(compare)
minWithScalar = _with_scalar(min)
maxWithScalar = _with_scalar(max)
bitwise_and_with_scalar = _with_scalar(bitwise_and)
bitwise_or_with_scalar = _with_scalar(bitwise_or)
bitwise_xor_with_scalar = _with_scalar(bitwise_xor)


def addWeighted(
    src1: Image,
    alpha: float,
    src2: Image,
    beta: float,
    gamma: float,
    dst: Image = None,
    dtype: int = -1,
    stream: AnyStream = None,
) -> Image:
    """src1 * alpha + src2 * beta + gamma"""
    return write(rules.addWeighted(src1, alpha, src2, beta, gamma, dtype), dst, stream)


def abs(src: Image, dst: Image = None, stream: AnyStream = None) -> Image:
    """|src|"""
    return write(rules.abs(src), dst, stream)


def sqr(src: Image, dst: Image = None, stream: AnyStream = None) -> Image:
    """src * src"""
    return write(rules.sqr(src), dst, stream)


def sqrt(src: Image, dst: Image = None, stream: AnyStream = None) -> Image:
    """The square root."""
    return write(rules.sqrt(src), dst, stream)


def exp(src: Image, dst: Image = None, stream: AnyStream = None) -> Image:
    """e to the power src."""
    return write(rules.exp(src), dst, stream)


def log(src: Image, dst: Image = None, stream: AnyStream = None) -> Image:
    """The natural logarithm."""
    return write(rules.log(src), dst, stream)


def convertFp16(src: Image, dst: Image = None, stream: AnyStream = None) -> Image:
    """32F as the bits of 16F in 16S, or back."""
    return write(rules.convertFp16(src), dst, stream)


def pow(src: Image, power: float, dst: Image = None, stream: AnyStream = None) -> Image:
    """src to that power."""
    return write(rules.pow(src, power), dst, stream)


def bitwise_not(src: Image, dst: Image = None, mask: Image = None, stream: AnyStream = None) -> Image:
    """~src"""
    return write(rules.bitwise_not(src, mask), dst, stream)


def lshift(src: Image, val: Scalar, dst: Image = None, stream: AnyStream = None) -> Image:
    """src << val, with a count for each channel."""
    return write(rules.shift(src, val, True), dst, stream)


def rshift(src: Image, val: Scalar, dst: Image = None, stream: AnyStream = None) -> Image:
    """src >> val, with a count for each channel."""
    return write(rules.shift(src, val, False), dst, stream)


def inRange(src: Image, lowerb: Image, upperb: Image, dst: Image = None, stream: AnyStream = None) -> Image:
    """8UC1: 255 where every channel is within its bounds."""
    return write(rules.inRange(src, lowerb, upperb), dst, stream)


def threshold(
    src: Image, thresh: float, maxval: float, type: int, dst: Image = None, stream: AnyStream = None
) -> tuple[float, Image]:
    """(the level that was used, dst). Finding a level blocks."""
    plan, level = rules.threshold(src, thresh, maxval, type, stream)
    if level is not None:
        return level, write(plan, dst, stream)
    dst, found = plan.write((dst, np.empty((1, 1))), stream)
    return found.item(), dst
