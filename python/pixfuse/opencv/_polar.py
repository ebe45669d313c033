"""Vectors as two planes, or as one image of two channels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._arguments import overload_of
from ._streams import AnyStream
from ._types import Image, rules, write

__all__ = ["cartToPolar", "magnitude", "magnitudeSqr", "phase", "polarToCart"]


def _overloaded(
    planar: Callable[..., Any], interleaved: Callable[..., Any], keyword: str
) -> Callable[..., Any]:
    """The first argument chooses the form: two planes, or one image of two channels."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        is_one = keyword in keywords if not arguments else rules.channels(arguments[0]) == 2
        return (interleaved if is_one else planar)(*arguments, **keywords)

    call.__doc__ = (
        f"{planar.__doc__}\n\nWith one two-channel image in place of the planes: {interleaved.__doc__}"
    )
    return call


@overload_of("magnitude")
def _magnitude(x: Image, y: Image, magnitude: Image = None, stream: AnyStream = None) -> Image:
    """(x, y[, magnitude[, stream]]) gives sqrt(x*x + y*y)."""
    return write(rules.magnitude(x, y), magnitude, stream)


@overload_of("magnitude")
def _magnitude_of_one(xy: Image, magnitude: Image = None, stream: AnyStream = None) -> Image:
    """(xy[, magnitude[, stream]])."""
    return write(rules.magnitude(xy, None), magnitude, stream)


@overload_of("magnitudeSqr")
def _magnitudeSqr(x: Image, y: Image, magnitude: Image = None, stream: AnyStream = None) -> Image:
    """(x, y[, magnitude[, stream]]) gives x*x + y*y."""
    return write(rules.magnitudeSqr(x, y), magnitude, stream)


@overload_of("magnitudeSqr")
def _magnitudeSqr_of_one(xy: Image, magnitude: Image = None, stream: AnyStream = None) -> Image:
    """(xy[, magnitude[, stream]])."""
    return write(rules.magnitudeSqr(xy, None), magnitude, stream)


@overload_of("phase")
def _phase(
    x: Image, y: Image, angle: Image = None, angleInDegrees: bool = False, stream: AnyStream = None
) -> Image:
    """(x, y[, angle[, angleInDegrees[, stream]]]) gives the angle, from 0 to a full turn."""
    return write(rules.phase(x, y, angleInDegrees), angle, stream)


@overload_of("phase")
def _phase_of_one(
    xy: Image, angle: Image = None, angleInDegrees: bool = False, stream: AnyStream = None
) -> Image:
    """(xy[, angle[, angleInDegrees[, stream]]])."""
    return write(rules.phase(xy, None, angleInDegrees), angle, stream)


@overload_of("cartToPolar")
def _cartToPolar(
    x: Image,
    y: Image,
    magnitude: Image = None,
    angle: Image = None,
    angleInDegrees: bool = False,
    stream: AnyStream = None,
) -> tuple[Image, ...]:
    """(x, y[, magnitude[, angle[, angleInDegrees[, stream]]]]) gives (magnitude, angle)."""
    return tuple(rules.cartToPolar(x, y, angleInDegrees).write((magnitude, angle), stream))


def _cartToPolar_of_one(*arguments: Any, **keywords: Any) -> Any:
    """(xy[, ...]) likewise, or (xy, magnitudeAngle[, angleInDegrees[, stream]]) into one image."""
    into_one = "magnitudeAngle" in keywords or _has_one_output_at(1, arguments)
    return (_cartToPolar_into_one if into_one else _cartToPolar_into_two)(*arguments, **keywords)


@overload_of("cartToPolar")
def _cartToPolar_into_two(
    xy: Image,
    magnitude: Image = None,
    angle: Image = None,
    angleInDegrees: bool = False,
    stream: AnyStream = None,
) -> tuple[Image, ...]:
    return tuple(rules.cartToPolar(xy, None, angleInDegrees).write((magnitude, angle), stream))


@overload_of("cartToPolar")
def _cartToPolar_into_one(
    xy: Image, magnitudeAngle: Image = None, angleInDegrees: bool = False, stream: AnyStream = None
) -> Image:
    return _write_interleaved(rules.cartToPolar(xy, None, angleInDegrees), magnitudeAngle, stream)


def _polarToCart(*arguments: Any, **keywords: Any) -> Any:
    """(magnitude, angle[, x[, y[, angleInDegrees[, stream]]]]) gives (x, y); `xy` may stand for both."""
    into_one = "xy" in keywords or _has_one_output_at(2, arguments)
    return (_polarToCart_into_one if into_one else _polarToCart_into_two)(*arguments, **keywords)


@overload_of("polarToCart")
def _polarToCart_into_two(
    magnitude: Image,
    angle: Image,
    x: Image = None,
    y: Image = None,
    angleInDegrees: bool = False,
    stream: AnyStream = None,
) -> tuple[Image, ...]:
    return tuple(rules.polarToCart(magnitude, angle, angleInDegrees).write((x, y), stream))


@overload_of("polarToCart")
def _polarToCart_into_one(
    magnitude: Image, angle: Image, xy: Image = None, angleInDegrees: bool = False, stream: AnyStream = None
) -> Image:
    return _write_interleaved(rules.polarToCart(magnitude, angle, angleInDegrees), xy, stream)


@overload_of("polarToCart")
def _polarToCart_of_one(
    magnitudeAngle: Image, xy: Image = None, angleInDegrees: bool = False, stream: AnyStream = None
) -> Image:
    """(magnitudeAngle[, xy[, angleInDegrees[, stream]]]) gives xy."""
    return _write_interleaved(rules.polarToCart(magnitudeAngle, None, angleInDegrees), xy, stream)


def _has_one_output_at(place: int, arguments: tuple[Any, ...]) -> bool:
    """An output stands for both planes if angleInDegrees follows, or if it is last and has two channels."""
    if len(arguments) > place + 1:
        return isinstance(arguments[place + 1], int | np.bool_ | np.integer)
    return len(arguments) > place and rules.channels(arguments[place]) == 2


def _write_interleaved(outcome: Any, dst: Image, stream: AnyStream) -> Image:
    outcome.interleave()
    return write(outcome, dst, stream)


magnitude = _overloaded(_magnitude, _magnitude_of_one, "xy")
magnitudeSqr = _overloaded(_magnitudeSqr, _magnitudeSqr_of_one, "xy")
phase = _overloaded(_phase, _phase_of_one, "xy")
cartToPolar = _overloaded(_cartToPolar, _cartToPolar_of_one, "xy")
polarToCart = _overloaded(_polarToCart, _polarToCart_of_one, "magnitudeAngle")
