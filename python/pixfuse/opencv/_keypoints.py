"""The methods of the detectors of keypoints. Their lists are of cv2.KeyPoint, so those need cv2."""

import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import ArgumentError
from ._constants import CV_8U, NORM_HAMMING, NORM_HAMMING2
from ._mats import on_host
from ._streams import AnyStream
from ._types import Image, none_if_empty, rules

KeyPoints = Sequence[Any]


def _packed(keypoints: KeyPoints) -> Image:
    rows = [(*point.pt, point.response, point.angle, point.octave, point.size) for point in keypoints]
    return np.array(rows, np.float32).reshape(-1, 6).T.copy()


class _Feature2DAsync:
    _state: Any

    def _detect(self, image: Image, mask: Image, describes: bool) -> Any:
        raise NotImplementedError

    def _describe(self, image: Image, keypoints: Image) -> Any:
        return self._detect(image, None, True)

    def detectAsync(
        self, image: Image, keypoints: Image = None, mask: Image = None, stream: AnyStream = None
    ) -> Image:
        """The keypoints, with a column each, for convert()."""
        return self._detect(image, mask, False).write((keypoints,), stream)[0]

    def computeAsync(
        self, image: Image, keypoints: Image = None, descriptors: Image = None, stream: AnyStream = None
    ) -> tuple[Image, Image]:
        """Those keypoints, and their descriptors."""
        return keypoints, self._describe(image, keypoints).write((descriptors,), stream)[0]

    def detectAndComputeAsync(
        self,
        image: Image,
        mask: Image,
        keypoints: Image = None,
        descriptors: Image = None,
        useProvidedKeypoints: bool = False,
        stream: AnyStream = None,
    ) -> tuple[Image, ...]:
        """The keypoints, as detectAsync gives them, and their descriptors."""
        if useProvidedKeypoints:
            return self.computeAsync(image, keypoints, descriptors, stream)
        return tuple(self._detect(image, mask, True).write((keypoints, descriptors), stream))

    def convert(self, gpu_keypoints: Image) -> KeyPoints:
        """Unpacks what detectAsync gives."""
        packed = on_host(gpu_keypoints)
        if packed.size == 0:
            return ()
        if packed.dtype != np.float32 or packed.ndim != 2 or len(packed) not in (2, 6):
            raise ArgumentError("convert: keypoints are 2 or 6 rows of 32FC1")
        make = importlib.import_module("cv2").KeyPoint
        if len(packed) == 2:
            places = packed[0].copy().view(np.int16).reshape(-1, 2).tolist()
            return tuple(
                make(x, y, 7, -1, score) for (x, y), score in zip(places, packed[1].tolist(), strict=True)
            )
        return tuple(
            make(x, y, size, angle, response, int(level))
            for x, y, response, angle, level, size in packed.T.tolist()
        )

    def detect(self, image: Image, mask: Image = None) -> KeyPoints:
        """The keypoints, as cv2.KeyPoint."""
        return self.convert(self.detectAsync(image, np.empty((0, 0)), mask))

    def compute(
        self, image: Image, keypoints: KeyPoints, descriptors: Image = None
    ) -> tuple[KeyPoints, Image]:
        """Those keypoints, and their descriptors."""
        return tuple(keypoints), none_if_empty(self.computeAsync(image, _packed(keypoints), descriptors)[1])

    def detectAndCompute(
        self, image: Image, mask: Image, descriptors: Image = None, useProvidedKeypoints: bool = False
    ) -> tuple[KeyPoints, Image]:
        """The keypoints, as cv2.KeyPoint, and their descriptors."""
        if useProvidedKeypoints:
            raise ArgumentError("detectAndCompute: it takes no keypoints; call compute() with them")
        packed, described = self.detectAndComputeAsync(image, mask, np.empty((0, 0)), descriptors)
        return self.convert(packed), none_if_empty(described)


class FastFeatureDetector(_Feature2DAsync):
    def _detect(self, image: Image, mask: Image, describes: bool) -> Any:
        return rules.detectFast(self._state, image, mask, describes)


class ORB(_Feature2DAsync):
    getWTA_K: Any

    def _detect(self, image: Image, mask: Image, describes: bool) -> Any:
        return rules.detectOrb(self._state, image, mask, describes)

    def _describe(self, image: Image, keypoints: Image) -> Any:
        return rules.describeOrb(self._state, image, keypoints)

    def descriptorSize(self) -> int:
        """In bytes."""
        return 32

    def descriptorType(self) -> int:
        """Bytes."""
        return CV_8U

    def defaultNorm(self) -> int:
        """The one to match its descriptors by."""
        return NORM_HAMMING if self.getWTA_K() == 2 else NORM_HAMMING2
