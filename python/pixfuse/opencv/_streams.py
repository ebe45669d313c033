"""Streams, events, fusion and graphs."""

from __future__ import annotations

import functools
from collections.abc import Callable
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeAlias

from .. import _core
from ._arguments import expect, refuse_allocator
from ._errors import call_back
from ._types import rules

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Event", "Event_elapsedTime", "FusedScope", "Graph", "Stream", "Stream_Null", "wrapStream"]


class Stream:
    """A queue of work on the current device. Flag 1 keeps it apart from CUDA's null stream."""

    _native: _core.Stream | None

    def __init__(self, cudaFlags: int = 0, *, allocator: None = None) -> None:
        refuse_allocator("Stream", allocator)
        self._native = rules.make_stream(cudaFlags)

    @staticmethod
    def Null() -> Stream:
        """The stream of calls that name none."""
        return _around(None)

    def queryIfComplete(self) -> bool:
        """Whether the work so far is done."""
        return native_of(self).done()

    def waitForCompletion(self) -> None:
        """Blocks until the work so far is done."""
        native_of(self).synchronize()

    def waitEvent(self, event: Event) -> None:
        """Makes later work wait for the event's last record."""
        expect("waitEvent", event, Event)
        if event._recorded is not None:
            native_of(self).wait(event._recorded)

    def cudaPtr(self) -> int:
        """The cudaStream_t; 0 on the CPU."""
        native = native_of(self)
        return 0 if native.device == "cpu" else native.__cuda_stream__()[1]

    def __cuda_stream__(self) -> tuple[int, int]:
        return native_of(self).__cuda_stream__()


AnyStream: TypeAlias = Stream | _core.Stream | None
_STREAMS = (Stream, _core.Stream)


def _around(native: _core.Stream | None) -> Stream:
    stream = Stream.__new__(Stream)
    stream._native = native
    return stream


def is_stream(value: object) -> bool:
    return isinstance(value, _STREAMS)


def _named(stream: AnyStream) -> _core.Stream | None:
    if isinstance(stream, Stream):
        return stream._native
    if stream is not None and not isinstance(stream, _core.Stream):
        raise TypeError(f"expected a Stream, not {type(stream).__name__}")
    return stream


def native_of(stream: AnyStream) -> _core.Stream:
    return _named(stream) or rules.null_stream()


def wrapStream(cudaStreamMemoryAddress: Any) -> Stream:
    """A cudaStream_t, which must outlive the result; or PyTorch's or CuPy's stream, which is kept alive."""
    if isinstance(cudaStreamMemoryAddress, Integral):
        cudaStreamMemoryAddress = int(cudaStreamMemoryAddress)
    if cudaStreamMemoryAddress == 0:
        return Stream.Null()
    device = rules.device_at(rules.current_device()) if isinstance(cudaStreamMemoryAddress, int) else None
    return _around(_core.Stream.wrap(cudaStreamMemoryAddress, device))


class Event:
    """A point in a stream's work, which may be recorded again."""

    DEFAULT, BLOCKING_SYNC, DISABLE_TIMING, INTERPROCESS = 0, 1, 2, 4

    def __init__(self, flags: int = 0) -> None:
        self._recorded: _core.Event | None = None

    def record(self, stream: AnyStream = None) -> None:
        """Marks the end of the stream's work so far."""
        self._recorded = native_of(stream).record()

    def queryIfComplete(self) -> bool:
        """Whether the work before the event is done."""
        return self._recorded is None or self._recorded.done()

    def waitForCompletion(self) -> None:
        """Blocks until the work before the event is done."""
        if self._recorded is not None:
            self._recorded.synchronize()

    @staticmethod
    def elapsedTime(start: Event, end: Event) -> float:
        """In milliseconds. Blocks until both are done."""
        expect("elapsedTime", start, Event)
        expect("elapsedTime", end, Event)
        if start._recorded is None or end._recorded is None:
            raise _core.ArgumentError("elapsedTime: an event was never recorded")
        return end._recorded.milliseconds_since(start._recorded)


class FusedScope:
    """Inside `with FusedScope(stream):`, the calls on the stream are put off, to run as few kernels.

    The results have the same bits. A GpuMat that is gone by then is never written. Without a stream, it
    takes in the calls that name none, and its end blocks.
    """

    def __init__(self, stream: AnyStream = None) -> None:
        self._native, self._blocks = native_of(stream), _named(stream) is None
        self._scope = _core.FusedScope(self._native)

    def __enter__(self) -> Self:
        self._scope.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self._scope.__exit__(*error)
        if self._blocks:
            rules.block(self._native)

    def flush(self) -> None:
        """Queues the calls that have been put off."""
        self._scope.flush()


class Graph:
    """Calls that are recorded once and then queued as a whole."""

    def __init__(self, native: _core.Graph) -> None:
        self._native = native

    @staticmethod
    def capture(calls: Callable[[], object], stream: AnyStream = None) -> Graph:
        """Records what `calls()` puts on the stream, and runs none of it."""
        if not callable(calls):
            raise TypeError(f"capture: expected a function, not {type(calls).__name__}")
        return Graph(_core.Graph.capture(functools.partial(call_back, calls), native_of(stream)))

    def replay(self, stream: AnyStream = None) -> None:
        """Queues the calls. Addresses and numbers are as they were recorded; pixels are read anew."""
        native = native_of(stream)
        self._native.replay(native)
        if _named(stream) is None:
            rules.block(native)


Stream_Null = Stream.Null
Event_elapsedTime = Event.elapsedTime
