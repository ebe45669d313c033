"""How a value is shown: a scalar as its numbers, and in a notebook an image as a picture."""

import math
import struct
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._support import bfloat16

_MAX_SIDE = 1024
_PNG_COLOR_TYPES = {1: 0, 3: 2, 4: 6}


def _numbers(value: _core.Expr) -> Any:
    """In the value's own dtype, so that a float32 shows no digits that it lacks."""
    return np.array(value.item(), np.float32 if value.dtype == bfloat16 else value.dtype)[()]


def _is_number(value: _core.Expr) -> bool:
    return value.ndim < 2 and value.layout == "HWC"


def _repr(value: _core.Expr) -> str:
    fields = [f"shape={value.shape}", f"dtype={value.dtype}"]
    if value.layout != "HWC":
        fields.append(f"layout={value.layout!r}")
    if _is_number(value):
        try:
            fields[0] = _str(value)
        except _core.ArgumentError:
            pass  # It has no numbers in a capture or a fused function, or once its operands have changed.
    if isinstance(value, _core.Mat):
        fields.append(f"device={value.device!r}")
        if value.memory != "device":
            fields.append(f"memory={value.memory!r}")
    return f"{type(value).__name__}({', '.join(fields)})"


def _str(value: _core.Expr) -> str:
    if not _is_number(value):
        return _repr(value)
    return str(_numbers(value)) if value.ndim == 0 else f"({', '.join(map(str, _numbers(value)))})"


def _format(value: _core.Expr, spec: str) -> str:
    if not spec:
        return _str(value)
    if not _is_number(value):
        raise TypeError(f"format: an image of shape {value.shape} is no number")
    numbers = np.atleast_1d(_numbers(value)).tolist()
    # Counts are float64.
    texts = [format(int(n) if spec.endswith("d") and float(n).is_integer() else n, spec) for n in numbers]
    return texts[0] if value.ndim == 0 else f"({', '.join(texts)})"


def _as_bytes(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Any other dtype than uint8 is stretched from its least finite value to its greatest."""
    if pixels.dtype == np.uint8:
        return pixels
    finite = pixels[np.isfinite(pixels)]
    low, high = (0, 1) if pixels.dtype == np.bool_ or finite.size == 0 else (finite.min(), finite.max())
    half_span = float(high) / 2 - float(low) / 2
    stretched = (pixels.astype(np.float64) / 2 - float(low) / 2) / (half_span or 1) * 255
    return np.nan_to_num(stretched).clip(0, 255).round().astype(np.uint8)


def _png_chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def _repr_png(value: _core.Expr) -> bytes | None:
    if value.ndim < 2 or value.channels not in _PNG_COLOR_TYPES or 0 in value.shape:
        return None
    if value.layout.startswith("N"):
        return None
    if value.layout == "CHW":
        value = value.to_layout("HWC")
    height, width = value.shape[:2]
    shrink = math.ceil(max(height, width) / _MAX_SIDE)
    if shrink > 1:
        height, width = math.ceil(height / shrink), math.ceil(width / shrink)
        value = _core.resize(value, (width, height), "area")
    rows = np.pad(_as_bytes(value.numpy()).reshape(height, -1), ((0, 0), (1, 0)))  # Filter 0 starts each.
    header = struct.pack(">IIBBBBB", width, height, 8, _PNG_COLOR_TYPES[value.channels], 0, 0, 0)
    chunks = (b"IHDR", header), (b"IDAT", zlib.compress(rows.tobytes())), (b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(_png_chunk(*chunk) for chunk in chunks)


def install() -> None:
    methods = {"__repr__": _repr, "__str__": _str, "__format__": _format, "_repr_png_": _repr_png}
    for name, method in methods.items():
        setattr(_core.Expr, name, method)
