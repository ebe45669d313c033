"""What a function takes from outside its arguments, so that a fused one can tell when that has changed."""

from __future__ import annotations

import functools
import inspect
import operator
import types
import weakref
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._support import library_of

# Larger ones are taken for data, which the body does not look into.
_MAX_ITEMS = 256
_MAX_ARRAY_BYTES = 4096
_MAX_DEPTH = 8
_PLAIN = (int, float, complex, str, bytes, type(None), np.generic, np.dtype, _core.Expr)
_MISSING = object()


class Guard(NamedTuple):
    """It holds while `getter(subject)` is `expected`."""

    getter: Callable[[Any], Any]
    subject: Any
    expected: Any


@functools.lru_cache(maxsize=1024)
def _names_in(code: types.CodeType) -> frozenset[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, types.CodeType))
    return frozenset(code.co_names).union(*inner)


def _package_of(function: Any) -> str:
    return str(getattr(function, "__module__", "")).partition(".")[0]


def _place_of(matrix: Any) -> bytes:
    mat = matrix._pixels()
    return repr((_core._rules.address(mat), mat.shape, mat.dtype)).encode()  # type: ignore[attr-defined]


class Captures:
    """Follows the names in a function's code, and in that of the functions of its package that it reaches."""

    def __init__(self, function: Callable[..., Any], arguments: Iterable[Any]) -> None:
        self._package = _package_of(function.func if isinstance(function, functools.partial) else function)
        self._names: frozenset[str] = frozenset(["__call__", "__wrapped__"])
        self._roots = [function, *arguments]
        known = None
        while known != self._names:
            known = self._names
            self._guards: dict[tuple[int, Any], Guard] = {}
            self._seen: dict[int, Any] = {}
            for root in self._roots:
                self._visit(root, 0)

    def unchanged_since(self, before: Captures) -> tuple[Guard, ...]:
        """Leaves out what the body itself changes, such as a count of its calls."""
        changed = {
            key
            for key, guard in self._guards.items()
            if key in before._guards and not _is_same(guard.expected, before._guards[key].expected)
        }
        resized = {owner for owner, part in changed if part is len}
        return tuple(
            guard for key, guard in self._guards.items() if key not in changed and key[0] not in resized
        )

    def _guard(self, subject: Any, part: Any, getter: Callable[[Any], Any], depth: int) -> None:
        try:
            value = getter(subject)
        except (AttributeError, LookupError, ValueError):
            return
        if not isinstance(value, types.ModuleType):
            # An object of the program's must not live on for the guard's sake.
            held = weakref.proxy(subject) if hasattr(subject, "__weakref__") else subject
            self._guards[id(subject), part] = Guard(getter, held, value)
        self._visit(value, depth + 1)

    def _visit(self, value: Any, depth: int) -> None:
        if isinstance(value, _PLAIN) or id(value) in self._seen or depth > _MAX_DEPTH:
            return
        self._seen[id(value)] = value
        if isinstance(value, types.FunctionType):
            self._visit_function(value, depth)
        elif isinstance(value, types.MethodType):
            self._visit_all([value.__func__, value.__self__], depth)
        elif isinstance(value, functools.partial):
            self._visit_all([value.func, *value.args, *value.keywords.values()], depth)
        elif isinstance(value, tuple):
            self._visit_all(value[:_MAX_ITEMS], depth)
        elif isinstance(value, list | dict):
            self._guard(value, len, len, depth)
            keys = value if isinstance(value, dict) else range(len(value))
            for key in keys if len(value) <= _MAX_ITEMS else ():
                self._guard(value, key, operator.itemgetter(key), depth)
        elif isinstance(value, np.ndarray):
            if value.nbytes <= _MAX_ARRAY_BYTES and value.ndim < 2:
                self._guard(value, "bytes", operator.methodcaller("tobytes"), depth)
        elif isinstance(value, _core._rules.Slot):  # type: ignore[attr-defined]
            self._guard(value, "place", _place_of, depth)
        elif library_of(type(value)) == "torch":
            self._guard(value, "place", _state_of_tensor, depth)
        elif library_of(type(value)) is None:
            self._visit_attributes(value, depth)

    def _visit_all(self, values: Iterable[Any], depth: int) -> None:
        for value in values:
            self._visit(value, depth + 1)

    def _visit_function(self, function: types.FunctionType, depth: int) -> None:
        if _package_of(function) != self._package:
            return
        names = _names_in(function.__code__)
        self._names |= names
        for cell in function.__closure__ or ():
            self._guard(cell, "cell", operator.attrgetter("cell_contents"), depth)
        for name in names & function.__globals__.keys():
            self._guard(function.__globals__, name, operator.itemgetter(name), depth)
        self._visit_all([*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()], depth)

    def _visit_attributes(self, owner: Any, depth: int) -> None:
        is_module = isinstance(owner, types.ModuleType)
        if is_module and owner.__name__.partition(".")[0] in ("pixfuse", "numpy", "torch", "cupy", "cv2"):
            return
        is_dynamic = not is_module and hasattr(type(owner), "__getattr__")
        for name in self._names:
            found = inspect.getattr_static(owner, name, _MISSING)
            if isinstance(found, property):
                self._visit(found.fget, depth + 1)
            elif isinstance(found, staticmethod | classmethod):
                self._visit(found.__func__, depth + 1)
            elif inspect.isroutine(found) and not isinstance(found, types.MethodType):
                self._visit(found, depth + 1)
            elif found is not _MISSING or is_dynamic:
                self._guard(owner, name, operator.attrgetter(name), depth)


def _state_of_tensor(tensor: Any) -> Any:
    """The numbers in a small one on the host are read as the body runs."""
    if tensor.ndim < 2 and tensor.is_cpu and tensor.nbytes <= _MAX_ARRAY_BYTES:
        return repr(tensor.tolist()).encode()
    return tensor.data_ptr()


def _is_same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and type(a) in (int, bytes) and a == b)
