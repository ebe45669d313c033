"""Errors that are cv2.error too, so that a program's `except cv2.error` goes on working."""

import functools
import traceback
from collections.abc import Callable
from types import FunctionType
from typing import TYPE_CHECKING, Any

from .. import _core
from ._types import installed_cv2

__all__ = ["error"]

if TYPE_CHECKING or not hasattr(installed_cv2, "error"):

    class error(Exception):
        """cv2.error, where cv2 is installed."""

else:
    error = installed_cv2.error

# cv2.Error's StsNoMem, StsBadArg, StsOutOfRange and GpuApiCallError.
_NO_MEMORY, _BAD_ARGUMENT, _OUT_OF_RANGE, _GPU_CALL_FAILED = -4, -5, -211, -217


class _Reported(error):
    """cv2 keeps its latest error's attributes on the class, so each is hidden here."""

    code, func, file, line = _BAD_ARGUMENT, "", "", -1

    @property
    def msg(self) -> str:
        return str(self)

    err = msg


class ArgumentError(_Reported, _core.ArgumentError):
    """An argument's value was refused."""


class ArgumentTypeError(_Reported, TypeError):
    """An argument's type was refused, or the arguments suit no overload."""


class SliceError(_Reported, IndexError):
    """An index selects nothing that a GpuMat can view."""

    code = _OUT_OF_RANGE


class DeviceError(_Reported, _core.DeviceError):
    """A device, driver or library is missing, or reported a failure."""

    code = _GPU_CALL_FAILED


class OutOfMemoryError(_core.OutOfMemoryError, _Reported):  # MemoryError must be the one to make the object.
    """Host, pinned or device memory ran out."""

    code = _NO_MEMORY


# By exact class: another library's subclass would no longer be caught by its own name.
_REPORTED_AS: dict[type[Exception], type[_Reported]] = {
    _core.ArgumentError: ArgumentError,
    ValueError: ArgumentError,
    TypeError: ArgumentTypeError,
    IndexError: SliceError,
    _core.DeviceError: DeviceError,
    _core.OutOfMemoryError: OutOfMemoryError,
    MemoryError: OutOfMemoryError,
}
_SPECIAL_METHODS = {"__init__", "__getitem__", "__setitem__", "__enter__", "__exit__", "__dlpack__"}


def call_back(function: Callable[[], object]) -> None:
    """Calls the program's own code, whose errors reach it unchanged."""
    function()


def _is_the_programs(failure: Exception) -> bool:
    return any(frame.f_code is call_back.__code__ for frame, _ in traceback.walk_tb(failure.__traceback__))


def _reported(failure: Exception, name: str) -> _Reported:
    result = _REPORTED_AS[type(failure)](*failure.args)
    result.func = name
    return result.with_traceback(failure.__traceback__ and failure.__traceback__.tb_next)


def _reporting(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except Exception as failure:
            if _is_the_programs(failure):
                raise
            if type(failure) in _REPORTED_AS:
                raise _reported(failure, name) from failure.__cause__
            if isinstance(failure, _Reported):
                failure.func = name  # The outermost call is the one that the program made.
            raise

    return call


def _report_from_methods(kind: type) -> None:
    for name, member in list(vars(kind).items()):
        if name.startswith("_") and name not in _SPECIAL_METHODS:
            continue
        if isinstance(member, staticmethod | classmethod):
            setattr(kind, name, type(member)(_reporting(member.__func__, name)))
        elif isinstance(member, FunctionType):
            setattr(kind, name, _reporting(member, kind.__name__ if name == "__init__" else name))


def report_errors_of(namespace: dict[str, Any]) -> None:
    """Makes a package's public functions, and the methods of its classes, raise the errors above."""
    package = namespace["__name__"]
    public = {name: item for name, item in namespace.items() if not name.startswith("_")}
    for name, item in public.items():
        if isinstance(item, FunctionType):
            namespace[name] = call = _reporting(item, name)
            call.__module__, call.__name__, call.__qualname__ = package, name, name  # Where pickle looks.
    for kind in {base for item in public.values() if isinstance(item, type) for base in item.__mro__}:
        if kind.__module__.startswith(package):
            _report_from_methods(kind)
