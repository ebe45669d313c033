"""Histograms, labels and moments."""

from math import comb
from typing import Any

import numpy as np

from .._core import ArgumentError
from ._constants import CV_32F, CV_32S, CV_64F, THIRD_ORDER_MOMENTS
from ._streams import AnyStream, is_stream
from ._types import Image, rules, write

__all__ = [
    "calcHist",
    "connectedComponents",
    "connectedComponentsWithAlgorithm",
    "convertSpatialMoments",
    "evenLevels",
    "histEven",
    "histRange",
    "moments",
    "numMoments",
]

# The powers of x and y, in the order of spatialMoments.
_POWERS = [(order - q, q) for order in range(4) for q in range(order + 1)]


def calcHist(
    src: Image, hist: Image = None, stream: Any = None, last: AnyStream = None, *, mask: Image = None
) -> Image:
    """The count of each value of an 8-bit image. With `mask=`, or as calcHist(src, mask, hist[, stream])."""
    if last is not None or not (stream is None or is_stream(stream)):
        mask, hist, stream = hist, stream, last
    return write(rules.calcHist(src, mask), hist, stream)


def evenLevels(
    nLevels: int, lowerLevel: int, upperLevel: int, levels: Image = None, stream: AnyStream = None
) -> Image:
    """The levels with which histRange counts integers as histEven does."""
    output = np.empty((0, 0)) if levels is None else levels
    return write(rules.evenLevels(nLevels, lowerLevel, upperLevel), output, stream)


def histEven(
    src: Image, histSize: int, lowerLevel: int, upperLevel: int, hist: Image = None, stream: AnyStream = None
) -> Image:
    """Equal bins, from the lower level up to but without the upper."""
    return write(rules.histEven(src, -1, histSize, lowerLevel, upperLevel), hist, stream)


def histRange(src: Image, levels: Image, hist: Image = None, stream: AnyStream = None) -> Image:
    """Bin i is from levels[i] up to but without levels[i + 1]."""
    return write(rules.histRange(src, -1, levels), hist, stream)


def connectedComponents(
    image: Image, labels: Image = None, connectivity: int = 8, ltype: int = CV_32S
) -> Image:
    """32S labels from 1 on, as cv2.connectedComponents gives them."""
    return write(rules.connectedComponents(image, connectivity, ltype), labels, None)


def connectedComponentsWithAlgorithm(
    image: Image, connectivity: int, ltype: int, ccltype: int, labels: Image = None
) -> Image:
    """As connectedComponents, whatever the algorithm."""
    return connectedComponents(image, labels, connectivity, ltype)


def numMoments(order: int) -> int:
    """How many spatialMoments gives."""
    return (order + 1) * (order + 2) // 2


def convertSpatialMoments(spatialMoments: Image, order: int, momentsType: int) -> dict[str, float]:
    """The dictionary of cv2.moments. Those of higher orders count as 0."""
    given = np.asarray(spatialMoments).ravel()
    given_type = {"float32": CV_32F, "float64": CV_64F}.get(given.dtype.name)
    if given_type is None or momentsType != given_type or given.size < numMoments(order):
        raise ArgumentError("convertSpatialMoments: the moments are too few, or not of that type")
    m = {(p, q): float(given[i]) if p + q <= order else 0.0 for i, (p, q) in enumerate(_POWERS)}
    mass = m[0, 0]
    x, y = (m[1, 0] / mass, m[0, 1] / mass) if mass else (0.0, 0.0)
    mu = {
        (p, q): sum(
            comb(p, i) * comb(q, j) * (-x) ** (p - i) * (-y) ** (q - j) * m[i, j]
            for i in range(p + 1)
            for j in range(q + 1)
        )
        for p, q in _POWERS[3:]
    }
    nu = {
        (p, q): value / mass**2 / abs(mass) ** ((p + q) / 2 - 1) if mass else 0.0
        for (p, q), value in mu.items()
    }
    return {
        f"{name}{p}{q}": value
        for name, kind in (("m", m), ("mu", mu), ("nu", nu))
        for (p, q), value in kind.items()
    }


def moments(
    src: Image, binaryImage: bool = False, order: int = THIRD_ORDER_MOMENTS, momentsType: int = CV_64F
) -> dict[str, float]:
    """The dictionary of cv2.moments."""
    spatial = write(rules.spatialMoments(src, binaryImage, order, momentsType), np.empty((0, 0)), None)
    return convertSpatialMoments(spatial, order, momentsType)
