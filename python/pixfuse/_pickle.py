"""Mats in pickles. Stored pickles name `load_mat`, so it must stay here and read every released format."""

from typing import Any

from . import _core

FORMAT = 1


def save_mat(mat: _core.Mat) -> tuple[Any, ...]:
    return load_mat, (FORMAT, mat.numpy(), mat.memory)


def load_mat(version: int, *fields: Any) -> _core.Mat:
    if version != FORMAT:
        raise _core.ArgumentError(
            f"unpickle: the Mat has format {version}, and pixfuse {_core._version()} reads format {FORMAT}"
        )
    pixels, memory = fields
    mat = _core.empty(pixels.shape, pixels.dtype, memory=memory)
    _core.eval(_core.asmat(pixels), mat)
    return mat
