"""Putting this package in the place of cv2.cuda."""

import importlib
import sys
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

from ._their_modules import bridged_names, has_cuda

__all__ = ["install"]

_FLAT = "cuda_"  # As in cv2.cuda_GpuMat.


def _spellings(package: ModuleType) -> dict[str, Any]:
    """The package's names, and `Class_member` for each constant and static method of its classes."""
    names = {name: item for name, item in vars(package).items() if not name.startswith("_")}
    del names["install"]
    for name, kind in list(names.items()):
        if isinstance(kind, type) and not issubclass(kind, BaseException):
            for member, item in vars(kind).items():
                if not member.startswith("_") and isinstance(item, int | staticmethod | classmethod):
                    names[f"{name}_{member}"] = getattr(kind, member)
    return names


def _reporter_of_missing(module: str, prefix: str) -> Callable[[str], Any]:
    """A module's __getattr__. It warns too, as many programs catch every error and go on without the GPU."""
    warned = set()

    def missing(name: str) -> Any:
        if name.startswith("_") or not name.startswith(prefix):
            raise AttributeError(f"module {module!r} has no attribute {name!r}", name=name)
        message = f"pixfuse has no {module}.{name}"
        if name not in warned:
            warned.add(name)
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        raise AttributeError(message, name=name)

    return missing


def _drop_their_stubs(cv2: Any) -> ModuleType:
    """A new cv2.cuda with only the constants of a stock build, whose functions would all raise."""
    original = vars(getattr(cv2, "cuda", ModuleType("absent")))
    cuda = ModuleType("cv2.cuda")
    vars(cuda).update({name: item for name, item in original.items() if isinstance(item, int)})
    for name in [name for name in vars(cv2) if name.startswith(_FLAT)]:
        delattr(cv2, name)
    return cuda


def _bridge_their_modules(cv2: Any) -> ModuleType:
    """A new cv2.cuda, and new modules beside it, with all that a CUDA build has."""
    theirs = cv2.cuda
    flat = {name: item for name, item in bridged_names(theirs, cv2).items() if name.startswith("cuda")}
    for name, item in flat.items():
        if isinstance(item, ModuleType):
            flat[name] = sys.modules[f"cv2.{name}"] = ModuleType(f"cv2.{name}", item.__doc__)
            vars(flat[name]).update(bridged_names(theirs, item))
    vars(cv2).update(flat)
    return sys.modules["cv2.cuda"]


def install() -> None:
    """Makes `cv2.cuda` and the `cv2.cuda_` names pixfuse's, for the whole process.

    Names that were imported from cv2 before this stay cv2's. What only a CUDA build of cv2 has, such as
    `cv2.cudacodec`, stays too, and takes pixfuse's images and streams.
    """
    cv2 = importlib.import_module("cv2")
    package = sys.modules[__package__]
    if getattr(getattr(cv2, "cuda", None), "GpuMat", None) is package.GpuMat:
        return
    cuda = _bridge_their_modules(cv2) if has_cuda(cv2) else _drop_their_stubs(cv2)
    spellings = _spellings(package)
    vars(cuda).update(spellings, __doc__=package.__doc__, __getattr__=_reporter_of_missing("cv2.cuda", ""))
    flat = {_FLAT + name: item for name, item in spellings.items() if name[0].isupper() and callable(item)}
    vars(cv2).update(flat, cuda=cuda, __getattr__=_reporter_of_missing("cv2", _FLAT))
    sys.modules["cv2.cuda"] = cuda
