"""Vectors as two planes, or as one image of two channels."""

from collections.abc import Callable
from typing import Any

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


def _magnitude(x: Image, y: Image, magnitude: Image = None, stream: AnyStream = None) -> Image:
    """(x, y[, magnitude[, stream]]) gives sqrt(x*x + y*y)."""
    return write(rules.magnitude(x, y), magnitude, stream)


def _magnitude_of_one(xy: Image, magnitude: Image = None, stream: AnyStream = None) -> Image:
    """(xy[, magnitude[, stream]])."""
    return write(rules.magnitude(xy, None), magnitude, stream)


def _magnitudeSqr(x: Image, y: Image, magnitude: Image = None, stream: AnyStream = None) -> Image:
    """(x, y[, magnitude[, stream]]) gives x*x + y*y."""
    return write(rules.magnitudeSqr(x, y), magnitude, stream)


def _magnitudeSqr_of_one(xy: Image, magnitude: Image = None, stream: AnyStream = None) -> Image:
    """(xy[, magnitude[, stream]])."""
    return write(rules.magnitudeSqr(xy, None), magnitude, stream)


def _phase(
    x: Image, y: Image, angle: Image = None, angleInDegrees: bool = False, stream: AnyStream = None
) -> Image:
    """(x, y[, angle[, angleInDegrees[, stream]]]) gives the angle, from 0 to a full turn."""
    return write(rules.phase(x, y, angleInDegrees), angle, stream)


def _phase_of_one(
    xy: Image, angle: Image = None, angleInDegrees: bool = False, stream: AnyStream = None
) -> Image:
    """(xy[, angle[, angleInDegrees[, stream]]])."""
    return write(rules.phase(xy, None, angleInDegrees), angle, stream)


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


def _cartToPolar_of_one(
    xy: Image,
    magnitude: Image = None,
    angle: Image = None,
    angleInDegrees: bool = False,
    stream: AnyStream = None,
    *,
    magnitudeAngle: Image = None,
) -> Any:
    """(xy[, ...]) likewise, or into one image `magnitudeAngle=`."""
    plan = rules.cartToPolar(xy, None, angleInDegrees)
    return _two_or_one(plan, (magnitude, angle), magnitudeAngle, stream)


def _polarToCart(
    magnitude: Image,
    angle: Image,
    x: Image = None,
    y: Image = None,
    angleInDegrees: bool = False,
    stream: AnyStream = None,
    *,
    xy: Image = None,
) -> Any:
    """(magnitude, angle[, x[, y[, angleInDegrees[, stream]]]]) gives (x, y), or one image `xy=`."""
    return _two_or_one(rules.polarToCart(magnitude, angle, angleInDegrees), (x, y), xy, stream)


def _polarToCart_of_one(
    magnitudeAngle: Image, xy: Image = None, angleInDegrees: bool = False, stream: AnyStream = None
) -> Image:
    """(magnitudeAngle[, xy[, angleInDegrees[, stream]]]) gives xy."""
    plan = rules.polarToCart(magnitudeAngle, None, angleInDegrees)
    plan.interleave()
    return write(plan, xy, stream)


def _two_or_one(plan: Any, planes: tuple[Image, Image], interleaved: Image, stream: AnyStream) -> Any:
    if interleaved is None:
        return tuple(plan.write(planes, stream))
    plan.interleave()
    return write(plan, interleaved, stream)


magnitude = _overloaded(_magnitude, _magnitude_of_one, "xy")
magnitudeSqr = _overloaded(_magnitudeSqr, _magnitudeSqr_of_one, "xy")
phase = _overloaded(_phase, _phase_of_one, "xy")
cartToPolar = _overloaded(_cartToPolar, _cartToPolar_of_one, "xy")
polarToCart = _overloaded(_polarToCart, _polarToCart_of_one, "magnitudeAngle")
