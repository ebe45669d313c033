"""The methods that python/generate can't write. Its classes of the same names derive from these."""

from typing import Any

import numpy as np

from ._arguments import overload_of
from ._keypoints import ORB as ORB
from ._keypoints import FastFeatureDetector as FastFeatureDetector
from ._matcher import DescriptorMatcher as DescriptorMatcher
from ._mats import GpuMat
from ._streams import AnyStream
from ._types import Image, none_if_empty, rules, write


@overload_of("detect")
def _edges_of_image(state: Any, /, image: Image, edges: Image = None, stream: AnyStream = None) -> Image:
    return write(rules.detectEdges(state, image), edges, stream)


@overload_of("detect")
def _edges_of_gradient(
    state: Any, /, dx: Image, dy: Image, edges: Image = None, stream: AnyStream = None
) -> Image:
    return write(rules.detectEdgesOfGradient(state, dx, dy), edges, stream)


def _is_derivative(image: Image) -> bool:
    """As against an output for edges, which is empty or of bytes."""
    if isinstance(image, GpuMat):
        return not image.empty() and image.elemSize1() > 1
    return getattr(image, "size", 0) != 0 and getattr(image, "itemsize", 1) > 1


class CannyEdgeDetector:
    _state: Any

    def detect(self, *arguments: Any, **keywords: Any) -> Image:
        """detect(image[, edges[, stream]]), or from derivatives: detect(dx, dy[, edges[, stream]])."""
        has_two = "dy" in keywords or (len(arguments) > 1 and all(map(_is_derivative, arguments[:2])))
        return (_edges_of_gradient if has_two else _edges_of_image)(self._state, *arguments, **keywords)


class HoughLinesDetector:
    def downloadResults(
        self, d_lines: Image, h_lines: Image = None, h_votes: Image = None, stream: AnyStream = None
    ) -> tuple[Image, ...]:
        """The lines and their votes, each as one row on the host."""
        outputs = [np.empty((0, 0)) if output is None else output for output in (h_lines, h_votes)]
        return tuple(map(none_if_empty, rules.downloadResults(d_lines).write(outputs, stream)))


class SparsePyrLKOpticalFlow:
    _state: Any

    def calc(
        self,
        prevImg: Image,
        nextImg: Image,
        prevPts: Image,
        nextPts: Image,
        status: Image = None,
        err: Image = None,
        stream: AnyStream = None,
    ) -> tuple[Image, ...]:
        """Where the points have gone; 1 for each that was found; and their errors."""
        outcome = rules.track(self._state, prevImg, nextImg, prevPts, nextPts)
        return tuple(outcome.write((nextPts, status, err), stream))


class _StereoMatcher:
    """As in cv2.cuda, the properties of the CPU's classes that a matcher lacks have no effect, and are 0."""

    def _ignore(self, *_value: Any, **_named: Any) -> None:
        """It has no effect."""

    def _zero(self) -> int:
        """Always 0."""
        return 0

    def _no_rectangle(self) -> tuple[int, int, int, int]:
        """Always empty."""
        return 0, 0, 0, 0

    setBlockSize = setDisp12MaxDiff = setMinDisparity = setPreFilterCap = setROI1 = setROI2 = _ignore
    setSmallerBlockSize = setSpeckleRange = setSpeckleWindowSize = _ignore
    getBlockSize = getDisp12MaxDiff = getMinDisparity = getPreFilterCap = _zero
    getSmallerBlockSize = getSpeckleRange = getSpeckleWindowSize = _zero
    getROI1 = getROI2 = _no_rectangle


StereoBM = _StereoMatcher


class StereoSGM(_StereoMatcher):
    _state: Any

    def compute(self, left: Image, right: Image, disparity: Image = None) -> Image:
        """int16 sixteenths. Where there is none, or the left view is 0, it is that of minDisparity - 1."""
        return self.compute_with_stream(left, right, None, disparity)

    def compute_with_stream(
        self, left: Image, right: Image, stream: AnyStream, disparity: Image = None
    ) -> Image:
        """As compute, on a stream."""
        return write(rules.matchPaths(self._state, left, right), disparity, stream)
