"""Stored pickles name the `load_` functions, so they must stay here and read every released format."""

import copyreg
from typing import Any

from . import _core

FORMAT = 2


def _save_value(value: _core.Expr) -> tuple[Any, ...]:
    """An expression comes back as a Mat of its pixels."""
    memory = value.memory if isinstance(value, _core.Mat) else "device"
    return load_mat, (FORMAT, value.numpy(), memory, value.layout, str(value.dtype)), value._traits or None


def _restore(value: _core.Expr, traits: list[str]) -> None:
    value._traits = traits


def load_mat(version: int, *fields: Any) -> _core.Mat:
    if version not in (1, FORMAT):
        raise _core.ArgumentError(
            f"unpickle: the Mat has format {version}, and pixfuse {_core._version()} reads up to {FORMAT}"
        )
    if version == 1:
        fields = (*fields, "HWC", fields[0].dtype)
    pixels, memory, layout, dtype = fields
    mat = _core.empty(pixels.shape, dtype, memory=memory, layout=layout)
    _core.eval(_core.asmat(pixels, layout=layout, copy=None), mat)
    return mat


def _save_operation(operation: Any) -> tuple[Any, ...]:
    return load_operation, (operation.__qualname__,)


def load_operation(name: str) -> Any:
    return getattr(_core, name)


def install() -> None:
    for name, method in ("__reduce__", _save_value), ("__setstate__", _restore):
        setattr(_core.Expr, name, method)
    copyreg.pickle(type(_core.add), _save_operation)
