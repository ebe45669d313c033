"""Reading arguments as cv2's overloads do."""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

_Result = TypeVar("_Result")
_Function = TypeVar("_Function", bound=Callable[..., Any])

# The default of a keyword whose mere presence chooses an overload.
OMITTED: Any = ...


def overload_of(name: str) -> Callable[[_Function], _Function]:
    """Makes Python's complaints about a private function's arguments name the public one."""

    def rename(function: _Function) -> _Function:
        function.__qualname__ = name
        return function

    return rename


def expect(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name}: expected {kind.__name__}, not {type(value).__name__}")


def refuse_allocator(name: str, allocator: object) -> None:
    if allocator is not None:
        raise TypeError(f"{name}: there are no custom allocators, so `allocator` can't be {allocator!r}")


def integers(name: str, values: Any, count: int, meaning: str) -> tuple[int, ...]:
    """Python's integers from any sequence or array, as NumPy's small ones overflow in sums."""
    try:
        numbers = tuple(map(operator.index, values))
    except TypeError:
        numbers = ()
    if len(numbers) != count:
        raise TypeError(f"{name}: expected integers for {meaning}, not {values!r}")
    return numbers


def size_of(name: str, size: Any) -> tuple[int, ...]:
    return integers(name, size, 2, "(width, height)")


def rect_of(name: str, rect: Any) -> tuple[int, ...]:
    return integers(name, rect, 4, "(x, y, width, height)")


def range_of(name: str, bounds: Any, extent: int) -> tuple[int, ...]:
    """As in cv2, an empty sequence is the whole axis."""
    if isinstance(bounds, tuple | list) and not bounds:
        return 0, extent
    return integers(name, bounds, 2, "(start, end)")


def pair_of(name: str, start: Any, end: Any, pair: Any) -> Any:
    """The bounds of `f(start, end)`, `f(pair)` or `f(r=pair)`."""
    if pair is None:
        return start if end is None else (start, end)
    if start is not None or end is not None:
        raise TypeError(f"{name}: expected a start and an end, or `r`, but not both")
    return pair


def is_size(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.shape == (2,) and value.dtype.kind in "iu"
    return isinstance(value, tuple | list)


def call_with_shape(
    form: Callable[..., _Result], arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> _Result:
    """OpenCV takes `rows, cols` or a `size` of (cols, rows). The form is given the first."""
    if arguments and is_size(arguments[0]):
        size, arguments = arguments[0], arguments[1:]
    elif not arguments and "size" in keywords:
        size = keywords.pop("size")
    else:
        return form(*arguments, **keywords)
    cols, rows = size_of(form.__qualname__, size)
    return form(rows, cols, *arguments, **keywords)


def with_keywords(name: str, positional: Iterable[tuple[str, Any]], **keywords: Any) -> Iterable[Any]:
    """The keywords' values in order, with the positional arguments put in by name. None is no value."""
    for parameter, value in positional:
        if value is not None:
            if keywords[parameter] is not None:
                raise TypeError(f"{name}: the arguments give `{parameter}` more than once")
            keywords[parameter] = value
    return keywords.values()
