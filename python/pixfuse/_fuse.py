"""Fused functions. The extension module makes the warm call."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

from . import _core
from ._captures import NEVER_HOLDS, Captures, Guard
from ._matrices import noting_reads, state_of
from ._support import Output, with_items

_MAX_TRACES = 64

Layout: TypeAlias = Literal["HWC", "CHW", "NHW", "NHWC", "NCHW", "NC"] | None
Layouts: TypeAlias = Layout | Sequence[Layout]


def _is_group(result: Any) -> bool:
    """A sequence of plain numbers is one scalar."""
    if isinstance(result, tuple | list):
        return not result or not all(isinstance(item, int | float) for item in result)
    return isinstance(result, dict)


def _values_in(result: Any) -> Iterator[Any]:
    if not _is_group(result):
        yield result
        return
    for item in result.values() if isinstance(result, dict) else result:
        yield from _values_in(item)


def _filled(model: Any, values: Iterator[Any]) -> Any:
    """Groups like the model's, of these values."""
    if not _is_group(model):
        return next(values)
    if isinstance(model, dict):
        return with_items(model, [(key, _filled(item, values)) for key, item in model.items()])
    return with_items(model, [_filled(item, values) for item in model])


class _Arrangement:
    """Puts results into the groups that the body returned."""

    def __init__(self, result: Any) -> None:
        self._model = _filled(result, (None for _ in _values_in(result)))

    def __call__(self, values: tuple[Any, ...]) -> Any:
        return _filled(self._model, iter(values))

    def flatten(self, outputs: dict[Any, Any]) -> list[Any]:
        if not isinstance(self._model, dict) or outputs.keys() - self._model.keys():
            raise TypeError(f"fuse: the outputs {list(outputs)} are not what the function returns")
        return list(_values_in([outputs.get(key, nothing) for key, nothing in self._model.items()]))


def _arrangement(result: Any) -> Callable[[tuple[Any, ...]], Any] | None:
    if not _is_group(result):
        return None
    return tuple if type(result) is tuple and not any(map(_is_group, result)) else _Arrangement(result)


class _Method:
    """A fused function in the body of a class."""

    def __init__(self, function: Fused) -> None:
        self._function = function

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self._function if instance is None else functools.partial(self._function, instance)


class Fused(_core._Pipeline):
    """A function of images that runs as few kernels as it can. fuse() makes one."""

    __wrapped__: Callable[..., Any]

    def __init__(self, function: Callable[..., Any], layout: Layouts = None, tensors: bool = False) -> None:
        super().__init__(layout, tensors)
        functools.update_wrapper(self, function, updated=())
        self._options = layout, tensors
        self._traces: dict[bytes, tuple[Any, ...]] = {}

    if TYPE_CHECKING:

        def __call__(
            self,
            *arguments: Any,
            out: Output | None = None,
            stream: _core.Stream | None = None,
            **keywords: Any,
        ) -> Any: ...

    def __set_name__(self, owner: type, name: str) -> None:
        # With a __get__ of its own, torch.compile would not find it among a module's attributes.
        setattr(owner, name, _Method(self))

    def __reduce__(self) -> str | tuple[Any, ...]:
        name = getattr(self, "__qualname__", "")
        found: object = functools.reduce(
            lambda owner, part: getattr(owner, part, None), name.split("."), sys.modules.get(self.__module__)
        )
        return name if found is self else (type(self), (self.__wrapped__, *self._options))

    def __repr__(self) -> str:
        return f"fuse({self.__wrapped__!r})"

    def _record(
        self,
        key: bytes,
        arguments: tuple[Any, ...],
        keywords: dict[str, Any],
        objects: tuple[Any, ...],
        make_trace: Callable[[list[Any]], Any],
    ) -> tuple[Any, ...]:
        """Runs the body. `objects` are the arguments that `key` has only the address of."""
        with noting_reads() as matrices:
            result, guards = self._run_body(arguments, keywords, objects)
        # Unlike an image, a kernel or a matrix is read as the body runs.
        guards = (
            *(guard for guard in guards if guard.getter is not state_of),
            *(Guard(state_of, matrix, state, "", True) for matrix, state in matrices),
        )
        if result is None:
            raise TypeError("fuse: the function returned None; it must return what it computes")
        traces = self._traces
        anchors = {id(each): _anchor(each, lambda _: traces.pop(key, None)) for each in objects}
        entry = (make_trace(list(_values_in(result))), guards, _arrangement(result), anchors)
        traces.pop(key, None)
        for oldest in list(traces)[: 1 - _MAX_TRACES]:
            traces.pop(oldest, None)
        traces[key] = entry
        return entry

    def _run_body(
        self, arguments: tuple[Any, ...], keywords: dict[str, Any], objects: tuple[Any, ...]
    ) -> tuple[Any, tuple[Guard, ...]]:
        # Finding the guards takes longer than most bodies, and a new number in each call needs no new ones.
        _, guards, _, anchors = next(reversed(self._traces.copy().values()), (None, None, None, {}))
        if guards is not None and anchors.keys() == set(map(id, objects)) and _core._still_hold(guards):
            result = self.__wrapped__(*arguments, **keywords)
            return result, guards if _core._still_hold(guards) else (NEVER_HOLDS,)
        before = Captures(self.__wrapped__, objects)
        result = self.__wrapped__(*arguments, **keywords)
        return result, Captures(self.__wrapped__, objects).guards_since(before)


def _anchor(argument: Any, forget: Callable[[Any], Any]) -> Any:
    """Keeps another object from being taken for this one, at the same address."""
    with contextlib.suppress(TypeError):
        return weakref.ref(argument, forget)
    return argument


@overload
def fuse(function: Callable[..., Any], *, layout: Layouts = None, tensors: bool = False) -> Fused: ...
@overload
def fuse(*, layout: Layouts = None, tensors: bool = False) -> Callable[[Callable[..., Any]], Fused]: ...
def fuse(function: Callable[..., Any] | None = None, *, layout: Layouts = None, tensors: bool = False) -> Any:
    """Makes a function of images into a pipeline.

    Called with arrays or Mats, it returns Mats that hold what the function returns, or fills `out=`. It
    copies no argument. The body runs on images without pixels, and only when something other than pixels is
    new: a shape, a dtype, any other argument, or a variable or attribute that it captures.

    `layout` names that of the arrays with 3 or 4 axes; a sequence has one for each positional argument.
    With `tensors` it returns PyTorch's tensors, and torch.compile takes it as one custom operator.
    """
    if function is None:
        return functools.partial(fuse, layout=layout, tensors=tensors)
    names = inspect.signature(function).parameters if inspect.isfunction(function) else ()
    reserved = {"out", "stream"}.intersection(names)
    if reserved:
        raise TypeError(f"fuse: the pipeline takes {min(reserved)}= itself, so the function can't")
    if not tensors:
        return Fused(function, layout)
    from ._torch import FusedForTorch

    return FusedForTorch(function, layout, tensors)
