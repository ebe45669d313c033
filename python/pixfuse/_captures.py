"""What a function takes from outside its arguments, so that a fused one can tell when that has changed."""

from __future__ import annotations

import collections
import dis
import functools
import inspect
import operator
import sys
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
_MAX_DEPTH = 16
# Past this, checking them would take longer than running the body.
_MAX_GUARDS = 2000
_LIBRARIES = sys.stdlib_module_names | {
    "pixfuse",
    "numpy",
    "torch",
    "cupy",
    "cv2",
    "dask",
    "pytest",
    "_pytest",
}
_PLAIN = (int, float, complex, str, bytes, type(None), np.generic, np.dtype, _core.Expr)
# What syntax, or PyTorch, calls without the code naming it.
_IMPLIED_NAMES = frozenset(["__call__", "__wrapped__", "__getitem__", "__contains__", "__iter__", "forward"])
_TAKES_ALL_ATTRIBUTES = frozenset(["vars", "__dict__", "asdict", "astuple", "getattr"])


class Guard(NamedTuple):
    """It holds while `getter(subject)` is `expected`."""

    getter: Callable[[Any], Any]
    subject: Any
    expected: Any
    name: str  # Of the variable or attribute, or of the one that holds its list or dict.
    is_item: bool


NEVER_HOLDS = Guard(bool, True, False, "", False)


@functools.lru_cache(maxsize=1024)
def _reads_in(code: types.CodeType) -> collections.Counter[str]:
    """For each name, how much more often the code reads it than writes it. So `n += 1` alone is 0."""
    reads: collections.Counter[str] = collections.Counter()
    for step in dis.get_instructions(code):
        if step.opcode in dis.hasname or step.opname in ("LOAD_DEREF", "STORE_DEREF"):
            reads[step.argval] += -1 if step.opname.startswith("STORE") else 1
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            reads.update(_reads_in(constant))
    return reads


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


def _place_of(matrix: Any) -> bytes:
    mat = matrix._pixels()
    return repr((_core._rules.address(mat), mat.shape, mat.dtype)).encode()  # type: ignore[attr-defined]


def _state_of_tensor(tensor: Any) -> Any:
    """The numbers in a small one on the host are read as the body runs."""
    if tensor.ndim < 2 and tensor.is_cpu and tensor.nbytes <= _MAX_ARRAY_BYTES:
        return repr(tensor.tolist()).encode()
    return tensor.data_ptr()


def _is_same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and type(a) in (int, float, bytes) and a == b)


class Captures:
    """Follows the names in a function's code, and in that of the functions and methods that it reaches."""

    def __init__(self, function: Callable[..., Any], arguments: Iterable[Any]) -> None:
        self._names = set(_IMPLIED_NAMES)
        self._takes_all_attributes = False
        # A method that is found late may name an attribute of an object that was met early.
        known = None
        while known != (len(self._names), self._takes_all_attributes):
            known = len(self._names), self._takes_all_attributes
            self._guards: dict[tuple[int, Any], Guard] = {}
            self._seen: dict[int, Any] = {}
            self._reads: collections.Counter[str] = collections.Counter()
            self._visit_all([function, *arguments], "", 0)

    def guards_since(self, before: Captures) -> tuple[Guard, ...]:
        """`before` is from just before the body ran.

        What the body changes and never uses, such as a count of its calls, needs no guard. If it uses what
        it changes, it must run in every call.
        """
        changed = {
            key: guard
            for key, guard in self._guards.items()
            if not _is_same(guard.expected, before._guards.get(key, NEVER_HOLDS).expected)
        }
        for guard in changed.values():
            if isinstance(guard.expected, _core.Expr) and not guard.is_item:
                raise _core.ArgumentError(
                    f"fuse: the function stores an image in `{guard.name}`, but its body runs without "
                    "pixels; pass that image as an argument, and return its new value"
                )
        # An update of an item reads the name of its container once.
        uses_its_changes = any(
            key in before._guards and self._reads[guard.name] > guard.is_item
            for key, guard in changed.items()
        )
        if uses_its_changes or len(self._guards) > _MAX_GUARDS:
            return (NEVER_HOLDS,)
        updated = {key[0] for key, guard in changed.items() if guard.is_item and key in before._guards}
        return tuple(
            guard
            for key, guard in self._guards.items()
            if not (key in changed and key in before._guards) and not (guard.is_item and key[0] in updated)
        )

    def _guard(
        self,
        subject: Any,
        part: Any,
        getter: Callable[[Any], Any],
        name: str,
        depth: int,
        is_item: bool = False,
    ) -> None:
        try:
            value = getter(subject)
        except (AttributeError, LookupError, ValueError):
            return
        if not isinstance(value, types.ModuleType):
            # An object of the program's must not live on for the guard's sake.
            held = weakref.proxy(subject) if hasattr(subject, "__weakref__") else subject
            self._guards[id(subject), part] = Guard(getter, held, value, name, is_item)
        self._visit(value, name, depth + 1)

    def _visit(self, value: Any, name: str, depth: int) -> None:
        is_spent = depth > _MAX_DEPTH or len(self._guards) > _MAX_GUARDS
        if isinstance(value, _PLAIN) or id(value) in self._seen or is_spent:
            return
        self._seen[id(value)] = value
        if isinstance(value, types.FunctionType):
            self._visit_function(value, depth)
        elif isinstance(value, types.MethodType):
            self._visit_method(value.__func__, depth)
            self._visit(value.__self__, name, depth + 1)
        elif isinstance(value, functools.partial):
            self._visit_all([value.func, *value.args, *value.keywords.values()], name, depth)
        elif isinstance(value, tuple):
            self._visit_all(value[:_MAX_ITEMS], name, depth)
        elif isinstance(value, list | dict | collections.deque | set):
            self._visit_items(value, name, depth)
        elif isinstance(value, np.ndarray):
            if value.nbytes <= _MAX_ARRAY_BYTES and value.ndim < 2:
                self._guard(value, "bytes", operator.methodcaller("tobytes"), name, depth, True)
        elif isinstance(value, _core._rules.Slot):  # type: ignore[attr-defined]
            self._guard(value, "place", _place_of, name, depth, True)
        elif library_of(type(value)) == "torch":
            self._guard(value, "place", _state_of_tensor, name, depth, True)
        elif library_of(type(value)) is None:
            self._visit_attributes(value, depth)

    def _visit_all(self, values: Iterable[Any], name: str, depth: int) -> None:
        for value in values:
            self._visit(value, name, depth + 1)

    def _visit_items(self, container: Any, name: str, depth: int) -> None:
        self._guard(container, len, len, name, depth, True)
        if len(container) > _MAX_ITEMS:
            return
        if isinstance(container, set):
            self._guard(container, "members", lambda members: hash(frozenset(members)), name, depth, True)
            return
        for key in list(container if isinstance(container, dict) else range(len(container))):
            self._guard(container, key, operator.itemgetter(key), name, depth, True)

    def _visit_function(self, function: types.FunctionType, depth: int) -> None:
        if _is_library(function.__globals__.get("__name__")):
            return self._visit(getattr(function, "__wrapped__", None), "", depth + 1)
        code = function.__code__
        reads = _reads_in(code)
        self._reads.update(reads)
        self._names.update(reads)
        self._takes_all_attributes |= not _TAKES_ALL_ATTRIBUTES.isdisjoint(reads)
        for name, cell in zip(code.co_freevars, function.__closure__ or ()):
            self._guard(cell, "cell", operator.attrgetter("cell_contents"), name, depth)
        for name in reads.keys() & function.__globals__.keys():
            self._guard(function.__globals__, name, operator.itemgetter(name), name, depth)
        self._visit_all(
            [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()], "", depth
        )

    def _visit_method(self, method: Any, depth: int) -> None:
        """A library's method is followed only as far as the attributes of its object."""
        if isinstance(method, types.FunctionType) and _is_library(method.__globals__.get("__name__")):
            self._names.update(method.__code__.co_names)
        self._visit(method, "", depth + 1)

    def _visit_attributes(self, owner: Any, depth: int) -> None:
        is_module = isinstance(owner, types.ModuleType)
        if isinstance(owner, types.ModuleType | type) and _is_library(
            owner.__name__ if is_module else owner.__module__
        ):
            return
        own = getattr(owner, "__dict__", {})
        classes = [vars(base) for base in (owner if isinstance(owner, type) else type(owner)).__mro__[:-1]]
        is_dynamic = not is_module and hasattr(type(owner), "__getattr__")
        names = set(self._names)
        if self._takes_all_attributes and not isinstance(owner, types.ModuleType | type):
            names.update(own, *(members.get("__slots__", ()) for members in classes))
            self._guard(own, len, len, "", depth, True)
        for name in names:
            inherited = [members[name] for members in classes if name in members]
            is_code = False
            for found in inherited:
                code = getattr(found, "fget", None) or getattr(found, "__func__", found)
                if isinstance(code, types.FunctionType | _core._Pipeline):
                    is_code = True
                    self._visit_method(code, depth)
            is_data = not is_code and not any(map(inspect.isroutine, inherited))
            if (name in own and not isinstance(owner, type)) or (is_data and (inherited or is_dynamic)):
                self._guard(owner, name, operator.attrgetter(name), name, depth)
