"""The maps of a warp, for remap."""

from ._mats import GpuMat
from ._streams import AnyStream
from ._types import Image, Size, rules

__all__ = ["buildWarpAffineMaps", "buildWarpPerspectiveMaps"]


def _outputs(*given: Image) -> tuple[Image, ...]:
    """No input says where the maps belong, and cv2's are on the device."""
    return tuple(GpuMat() if output is None else output for output in given)


def buildWarpAffineMaps(
    M: Image, inverse: bool, dsize: Size, xmap: Image = None, ymap: Image = None, stream: AnyStream = None
) -> tuple[Image, ...]:
    """Where warpAffine reads each pixel. With `inverse`, M leads from the result to the source."""
    return tuple(rules.buildWarpMaps(M, 2, inverse, dsize).write(_outputs(xmap, ymap), stream))


def buildWarpPerspectiveMaps(
    M: Image, inverse: bool, dsize: Size, xmap: Image = None, ymap: Image = None, stream: AnyStream = None
) -> tuple[Image, ...]:
    """Where warpPerspective reads each pixel. With `inverse`, M leads from the result to the source."""
    return tuple(rules.buildWarpMaps(M, 3, inverse, dsize).write(_outputs(xmap, ymap), stream))
