"""The methods of the matcher of descriptors. Its lists are of cv2.DMatch, so those need cv2."""

import importlib
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from .._core import ArgumentError
from ._arguments import overload_of
from ._mats import GpuMat, on_host
from ._streams import AnyStream
from ._types import Image, rules, write

Matches = Sequence[Any]
Masks = Sequence[Image] | None


def _unpacked(gpu_matches: Image, compact: bool) -> Sequence[Matches]:
    """From the planes of opencv/detail/feature_rules.hpp, a list for each query."""
    packed = on_host(gpu_matches)
    if packed.size == 0:
        return ()
    if packed.dtype == np.int32 and len(packed) in (2, 3):
        planes = np.atleast_3d(packed)
    elif packed.dtype == np.float32 and packed.ndim == 2 and len(packed) % 3 == 0:
        planes = packed.view(np.int32).reshape(3, -1, packed.shape[1])
    else:
        raise ArgumentError("DescriptorMatcher: these are not a matcher's results")
    images = planes[1] if len(planes) == 3 else np.zeros_like(planes[0])
    make = importlib.import_module("cv2").DMatch
    rows = zip(planes[0].tolist(), images.tolist(), planes[-1].view(np.float32).tolist(), strict=True)
    lists = (
        tuple(make(query, *match) for match in zip(*row, strict=True) if match[0] >= 0)
        for query, row in enumerate(rows)
    )
    return tuple(found for found in lists if found or not compact)


def _overloaded(name: str, of_one: Callable[..., Any], of_added: Callable[..., Any]) -> Callable[..., Any]:
    """A method that searches trainDescriptors, or without those what was added."""
    of_one, of_added = map(overload_of(name), (of_one, of_added))

    def method(self: Any, *arguments: Any, **keywords: Any) -> Any:
        has_train = "trainDescriptors" in keywords or (
            len(arguments) > 1 and not isinstance(arguments[1], Real | list | tuple | None)
        )
        return (of_one if has_train else of_added)(self, *arguments, **keywords)

    method.__name__, method.__doc__ = name, of_one.__doc__
    return method


class DescriptorMatcher:
    _state: Any
    _added: tuple[Image, ...] = ()

    def add(self, descriptors: Sequence[Image]) -> None:
        """Adds images' descriptors to those that are searched without trainDescriptors."""
        if not isinstance(descriptors, list | tuple):
            raise TypeError("add: it takes a list, with the descriptors of each image")
        # New headers, as a later call may give the caller's GpuMat other pixels.
        self._added += tuple(map(GpuMat, descriptors))

    def getTrainDescriptors(self) -> Sequence[Image]:
        """Those that were added."""
        return self._added

    def clear(self) -> None:
        """Forgets them."""
        self._added = ()

    def empty(self) -> bool:
        """Whether none were added."""
        return not self._added

    def train(self) -> None:
        """Comparing all pairs needs no training."""

    def isMaskSupported(self) -> bool:
        """It is."""
        return True

    def matchConvert(self, gpu_matches: Image) -> Matches:
        """Unpacks what matchAsync gives."""
        return tuple(found[0] for found in _unpacked(gpu_matches, True))

    def knnMatchConvert(self, gpu_matches: Image, compactResult: bool = False) -> Sequence[Matches]:
        """Unpacks what knnMatchAsync or radiusMatchAsync gives."""
        return _unpacked(gpu_matches, compactResult)

    radiusMatchConvert = knnMatchConvert

    def _queue_nearest(
        self,
        /,
        queryDescriptors: Image,
        trainDescriptors: Image,
        k: int,
        matches: Image = None,
        mask: Image = None,
        stream: AnyStream = None,
    ) -> Image:
        """As knnMatch, packed for knnMatchConvert."""
        outcome = rules.matchNearest(self._state, queryDescriptors, [trainDescriptors], [mask], False, k)
        return write(outcome, matches, stream)

    def _queue_nearest_added(
        self,
        /,
        queryDescriptors: Image,
        k: int,
        matches: Image = None,
        masks: Masks = None,
        stream: AnyStream = None,
    ) -> Image:
        outcome = rules.matchNearest(self._state, queryDescriptors, self._added, masks or (), True, k)
        return write(outcome, matches, stream)

    def _queue_within(
        self,
        /,
        queryDescriptors: Image,
        trainDescriptors: Image,
        maxDistance: float,
        matches: Image = None,
        mask: Image = None,
        stream: AnyStream = None,
    ) -> Image:
        """As radiusMatch, packed for radiusMatchConvert. It waits."""
        outcome = rules.matchWithin(self._state, queryDescriptors, [trainDescriptors], [mask], maxDistance)
        return write(outcome, matches, stream)

    def _queue_within_added(
        self,
        /,
        queryDescriptors: Image,
        maxDistance: float,
        matches: Image = None,
        masks: Masks = None,
        stream: AnyStream = None,
    ) -> Image:
        outcome = rules.matchWithin(self._state, queryDescriptors, self._added, masks or (), maxDistance)
        return write(outcome, matches, stream)

    def _queue_best(
        self,
        /,
        queryDescriptors: Image,
        trainDescriptors: Image,
        matches: Image = None,
        mask: Image = None,
        stream: AnyStream = None,
    ) -> Image:
        """As match, packed for matchConvert."""
        return self._queue_nearest(queryDescriptors, trainDescriptors, 1, matches, mask, stream)

    def _queue_best_added(
        self, /, queryDescriptors: Image, matches: Image = None, masks: Masks = None, stream: AnyStream = None
    ) -> Image:
        return self._queue_nearest_added(queryDescriptors, 1, matches, masks, stream)

    def _nearest(
        self,
        /,
        queryDescriptors: Image,
        trainDescriptors: Image,
        k: int,
        mask: Image = None,
        compactResult: bool = False,
    ) -> Sequence[Matches]:
        """The k nearest for each query. Without trainDescriptors, among those that were added."""
        return _unpacked(self._queue_nearest(queryDescriptors, trainDescriptors, k, mask=mask), compactResult)

    def _nearest_added(
        self, /, queryDescriptors: Image, k: int, masks: Masks = None, compactResult: bool = False
    ) -> Sequence[Matches]:
        return _unpacked(self._queue_nearest_added(queryDescriptors, k, masks=masks), compactResult)

    def _within(
        self,
        /,
        queryDescriptors: Image,
        trainDescriptors: Image,
        maxDistance: float,
        mask: Image = None,
        compactResult: bool = False,
    ) -> Sequence[Matches]:
        """All up to that distance from each query. Without trainDescriptors, among those that were added."""
        return _unpacked(
            self._queue_within(queryDescriptors, trainDescriptors, maxDistance, mask=mask), compactResult
        )

    def _within_added(
        self, /, queryDescriptors: Image, maxDistance: float, masks: Masks = None, compactResult: bool = False
    ) -> Sequence[Matches]:
        return _unpacked(self._queue_within_added(queryDescriptors, maxDistance, masks=masks), compactResult)

    def _best(self, /, queryDescriptors: Image, trainDescriptors: Image, mask: Image = None) -> Matches:
        """The nearest for each query. Without trainDescriptors, among those that were added."""
        return self.matchConvert(self._queue_best(queryDescriptors, trainDescriptors, mask=mask))

    def _best_added(self, /, queryDescriptors: Image, masks: Masks = None) -> Matches:
        return self.matchConvert(self._queue_best_added(queryDescriptors, masks=masks))

    match = _overloaded("match", _best, _best_added)
    matchAsync = _overloaded("matchAsync", _queue_best, _queue_best_added)
    knnMatch = _overloaded("knnMatch", _nearest, _nearest_added)
    knnMatchAsync = _overloaded("knnMatchAsync", _queue_nearest, _queue_nearest_added)
    radiusMatch = _overloaded("radiusMatch", _within, _within_added)
    radiusMatchAsync = _overloaded("radiusMatchAsync", _queue_within, _queue_within_added)
