"""GpuMat and HostMem: a native Mat that calls may replace."""

from __future__ import annotations

import operator
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._support import DTYPES
from ._arguments import (
    OMITTED,
    call_with_shape,
    expect,
    integers,
    is_size,
    overload_of,
    pair_of,
    range_of,
    rect_of,
    refuse_allocator,
    with_keywords,
)
from ._dlpack import shared_mat
from ._slices import rows_and_columns
from ._streams import AnyStream, is_stream
from ._types import Image, Integers, Scalar, channels_of, depth_of, make_type, none_if_empty, rules, write

__all__ = ["GpuMat", "HostMem"]

if TYPE_CHECKING:
    from typing_extensions import Self

    class _Slot:
        _mat: _core.Mat | None

        def __init__(self, pinned: bool) -> None: ...

else:
    _Slot = rules.Slot


def _stream_or(name: str, arguments: tuple[Any, ...]) -> list[tuple[str, Any]]:
    """cv2 puts the stream in a different place in each overload."""
    return [("stream" if is_stream(item) else name, item) for item in arguments]


def _named_conversion(arguments: tuple[Any, ...]) -> list[tuple[str, Any]]:
    """The first number is alpha and the second beta. Only in the first place is None the dst."""
    named, weights = [], ["alpha", "beta"]
    for place, item in enumerate(arguments):
        is_weight = weights and (isinstance(item, float | int | np.number) or (item is None and place > 0))
        named.append((weights.pop(0) if is_weight else "stream" if is_stream(item) else "dst", item))
    return named


class _Matrix(_Slot):
    _pinned = False

    @classmethod
    def _around(cls, mat: _core.Mat | None) -> Self:
        matrix = cls()  # type: ignore[call-arg]
        matrix._mat = mat
        return matrix

    def _pixels(self) -> _core.Mat:
        mat = self._mat
        return _core.asmat(np.empty((0, 0), np.uint8)) if mat is None else mat

    def create(self, *arguments: Any, **keywords: Any) -> None:
        """create(rows, cols, type) or create(size, type). It keeps pixels of that size and type."""
        call_with_shape(self._create, arguments, keywords)

    @overload_of("create")
    def _create(self, rows: int, cols: int, type: int) -> None:
        rows, cols, type = integers("create", (rows, cols, type), 3, "(rows, cols, type)")
        if self._mat is None or self.empty() or (self.size(), self.type()) != ((cols, rows), type):
            self._mat = rules.allocate(
                rows, cols, depth_of(type), channels_of(type), self._pinned, self._pinned
            )

    def release(self) -> None:
        """Lets go of the pixels."""
        self._mat = None

    def _swap(self, other: Self) -> None:
        expect("swap", other, HostMem if self._pinned else GpuMat)
        self._mat, other._mat = other._mat, self._mat

    def clone(self) -> Self:
        """A deep copy."""
        copy: Self = write(rules.copyTo(self, None), self._around(None), None)
        return copy

    def reshape(self, cn: int, rows: int = 0) -> Self:
        """The same pixels with other channels or rows; 0 keeps them."""
        cn, rows = integers("reshape", (cn, rows), 2, "(cn, rows)")
        cols, old_rows = self.size()
        rows, cn = rows or old_rows, cn or self.channels()
        new_cols = cols * old_rows * self.channels() // max(rows * cn, 1)
        return self._around(rules.reshape(self._pixels(), rows, new_cols, cn))

    def size(self) -> tuple[int, int]:
        """(cols, rows)"""
        rows, cols = self._pixels().shape[:2]
        return cols, rows

    def type(self) -> int:
        """The code of the depth and channels, such as CV_8UC3."""
        pixels = self._pixels()
        return make_type(DTYPES.index(pixels.dtype), pixels.channels)

    def depth(self) -> int:
        """The code of the depth, such as CV_8U."""
        return DTYPES.index(self._pixels().dtype)

    def channels(self) -> int:
        """How many a pixel has."""
        return self._pixels().channels

    def elemSize(self) -> int:
        """The bytes of a pixel."""
        return self.elemSize1() * self.channels()

    def elemSize1(self) -> int:
        """The bytes of one channel of a pixel."""
        return self._pixels().dtype.itemsize

    @property
    def step(self) -> int:
        """The bytes from one row to the next."""
        return int(rules.step(self._pixels()))

    def step1(self) -> int:
        """The elements from one row to the next."""
        return self.step // self.elemSize1()

    def isContinuous(self) -> bool:
        """Whether the rows have no gaps."""
        return bool(rules.continuous(self._pixels()))

    def empty(self) -> bool:
        """Whether there are no pixels."""
        return 0 in self.size()

    def __dlpack__(self, **options: Any) -> Any:
        return self._pixels().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._pixels().__dlpack_device__()

    def __reduce__(self) -> tuple[Any, ...]:
        return self.__class__, (), (self._mat,)

    def __setstate__(self, state: tuple[_core.Mat | None]) -> None:
        (self._mat,) = state

    def __repr__(self) -> str:
        return f"{self.__class__.__name__}(shape={self._pixels().shape}, dtype={self._pixels().dtype})"


class GpuMat(_Matrix):
    """An image in device memory. The native API, PyTorch and CuPy take it without a copy.

    GpuMat(rows, cols, type[, s]) and GpuMat(size, type[, s]) allocate. GpuMat(m[, roi]) and
    GpuMat(m, rowRange, colRange) share pixels. GpuMat(arr) uploads, or shares a native device Mat.
    """

    # Python would otherwise iterate by __getitem__, and find every image empty.
    __iter__ = None

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(False)
        if not arguments and not keywords:
            return
        refuse_allocator("GpuMat", keywords.pop("allocator", None))
        count = len(arguments) + len(keywords)
        if "m" in keywords or (arguments and isinstance(arguments[0], GpuMat)):
            (self._share_ranges if count > 2 else self._share_rect)(*arguments, **keywords)
        elif "arr" in keywords or (count == 1 and arguments):
            self._take(*arguments, **keywords)
        elif count > 0:
            call_with_shape(self._allocate, arguments, keywords)

    @overload_of("GpuMat")
    def _allocate(self, rows: int, cols: int, type: int, s: Scalar | None = None) -> None:
        self._create(rows, cols, type)
        if s is not None:
            self.setTo(s)

    @overload_of("GpuMat")
    def _share_rect(self, m: GpuMat, roi: Integers | None = None) -> None:
        expect("GpuMat", m, GpuMat)
        if roi is not None:
            x, y, width, height = rect_of("GpuMat", roi)
            m = m._view((y, y + height), (x, x + width))
        self._mat = m._mat

    @overload_of("GpuMat")
    def _share_ranges(self, m: GpuMat, rowRange: Integers, colRange: Integers) -> None:
        expect("GpuMat", m, GpuMat)
        cols, rows = m.size()
        self._mat = m._view(range_of("GpuMat", rowRange, rows), range_of("GpuMat", colRange, cols))._mat

    @overload_of("GpuMat")
    def _take(self, arr: Image) -> None:
        if isinstance(arr, _core.Mat) and arr.memory == "device" and arr.ndim > 1:
            self._mat = arr
        else:
            self.upload(arr)

    @classmethod
    def from_dlpack(cls, array: Any) -> Self:
        """Shares the memory of an array on the current device, and keeps it alive. It never copies."""
        return cls._around(shared_mat(array))

    def swap(self, mat: Self) -> None:
        """Exchanges the pixels with another's."""
        self._swap(mat)

    def upload(self, arr: Image, stream: AnyStream = None) -> None:
        """Copies an array here."""
        write(rules.copyTo(arr, None), self, stream)

    def download(self, *arguments: Any, dst: Image = None, stream: AnyStream = None) -> Image:
        """download([dst]) or download(stream[, dst]). Only a HostMem is written without blocking.

        As in cv2, an empty image gives None.
        """
        if arguments:
            dst, stream = with_keywords("download", _stream_or("dst", arguments), dst=dst, stream=stream)
        target = np.empty((0, 0), np.uint8) if dst is None else dst
        return none_if_empty(write(rules.copyTo(self, None), target, stream))

    def copyTo(
        self, *arguments: Any, dst: Image = OMITTED, mask: Image = None, stream: AnyStream = OMITTED
    ) -> Image:
        """copyTo([dst]), copyTo(stream[, dst]), copyTo(mask, dst) or copyTo(mask, stream[, dst]).

        As in cv2, a first image is the mask if anything follows it, by position or as `dst=` or `stream=`.
        """
        is_followed = len(arguments) > 1 or dst is not OMITTED or stream is not OMITTED
        dst, stream = None if dst is OMITTED else dst, None if stream is OMITTED else stream
        if arguments:
            named = _stream_or("dst", arguments)
            if is_followed and mask is None and named[0][0] == "dst":
                named[0] = "mask", arguments[0]
            dst, mask, stream = with_keywords("copyTo", named, dst=dst, mask=mask, stream=stream)
        return write(rules.copyTo(self, mask), dst, stream)

    def setTo(self, s: Scalar, *arguments: Any, mask: Image = None, stream: AnyStream = None) -> Self:
        """setTo(s[, mask][, stream]). As in cv2, a single number is for the first channel only."""
        if arguments:
            mask, stream = with_keywords("setTo", _stream_or("mask", arguments), mask=mask, stream=stream)
        write(rules.setTo(self, s, mask), self, stream)
        return self

    def convertTo(
        self,
        rtype: int,
        *arguments: Any,
        dst: Image = None,
        alpha: float | None = None,
        beta: float | None = None,
        stream: AnyStream = None,
    ) -> Image:
        """alpha * self + beta in another depth, by default with 1 and 0. It takes any of cv2's orders."""
        if arguments:
            dst, alpha, beta, stream = with_keywords(
                "convertTo", _named_conversion(arguments), dst=dst, alpha=alpha, beta=beta, stream=stream
            )
        outcome = rules.convertTo(self, rtype, 1 if alpha is None else alpha, 0 if beta is None else beta)
        return write(outcome, dst, stream)

    def assignTo(self, m: GpuMat, type: int = -1) -> None:
        """Makes m share these pixels, or have them converted."""
        expect("assignTo", m, GpuMat)
        if operator.index(type) < 0:
            m._mat = self._mat
        else:
            self.convertTo(type, m)

    def _view(self, row_range: tuple[int, ...], col_range: tuple[int, ...]) -> GpuMat:
        (top, bottom), (left, right), (rows, cols) = row_range, col_range, self._pixels().shape[:2]
        if not (0 <= top <= bottom <= rows and 0 <= left <= right <= cols):
            raise _core.ArgumentError(
                f"GpuMat: rows {top} to {bottom} and columns {left} to {right} are not inside {cols}x{rows}"
            )
        return GpuMat._around(_core.asmat(self._pixels()[top:bottom, left:right]))

    def __getitem__(self, key: Any) -> GpuMat:
        """A view of the rectangle that NumPy's slices would select."""
        return self._view(*rows_and_columns(key, self._pixels().shape))

    def __setitem__(self, key: Any, value: Image | Scalar) -> None:
        """Writes an image of the slice's shape, a number for each channel, or one number for all."""
        view = self[key]
        if isinstance(value, np.ndarray | np.generic) and value.ndim < 2:
            value = value.tolist()
        if isinstance(value, Real):
            value = (value,) * view.channels()
        if isinstance(value, tuple | list):
            if len(value) != view.channels():
                raise _core.ArgumentError(
                    f"GpuMat: {len(value)} numbers don't suit {view.channels()} channels"
                )
            view.setTo(value)
            return
        # A value of another shape goes to new memory, so the slice stays as it was.
        shape = view._pixels().shape
        write(rules.convertTo(value, view.depth(), 1, 0), view, None)
        if view._pixels().shape != shape:
            raise _core.ArgumentError(
                f"GpuMat: the slice is {shape}, but the value is {view._pixels().shape}"
            )

    def rowRange(
        self, startrow: int | Integers | None = None, endrow: int | None = None, *, r: Integers | None = None
    ) -> GpuMat:
        """A view: rowRange(startrow, endrow), or rowRange(r) with a pair of those."""
        cols, rows = self.size()
        return self._view(range_of("rowRange", pair_of("rowRange", startrow, endrow, r), rows), (0, cols))

    def colRange(
        self, startcol: int | Integers | None = None, endcol: int | None = None, *, r: Integers | None = None
    ) -> GpuMat:
        """A view: colRange(startcol, endcol), or colRange(r) with a pair of those."""
        cols, rows = self.size()
        return self._view((0, rows), range_of("colRange", pair_of("colRange", startcol, endcol, r), cols))

    def row(self, y: int) -> GpuMat:
        """A view of one row."""
        y = operator.index(y)
        return self._view((y, y + 1), (0, self._pixels().shape[1]))

    def col(self, x: int) -> GpuMat:
        """A view of one column."""
        x = operator.index(x)
        return self._view((0, self._pixels().shape[0]), (x, x + 1))

    def _whole(self) -> GpuMat:
        """The image that this is a view of. One that was reshaped is its own."""
        whole = GpuMat._around(rules.whole(self._pixels()))
        return whole if (whole.type(), whole.step) == (self.type(), self.step) and not self.empty() else self

    def locateROI(
        self, wholeSize: object = None, ofs: object = None
    ) -> tuple[tuple[int, int], tuple[int, int]]:
        """The size of the image that this is a view of, and the view's (x, y) in it. It reads no argument."""
        whole = self._whole()
        y, rest = divmod(rules.address(self._pixels()) - rules.address(whole._pixels()), max(self.step, 1))
        return whole.size(), (rest // self.elemSize(), y)

    def adjustROI(self, dtop: int, dbottom: int, dleft: int, dright: int) -> Self:
        """Moves a view's edges outwards, but not past its image's."""
        dtop, dbottom, dleft, dright = integers("adjustROI", (dtop, dbottom, dleft, dright), 4, "the edges")
        ((cols, rows), (x, y)), (width, height) = self.locateROI(), self.size()
        row_range = max(y - dtop, 0), min(y + height + dbottom, rows)
        col_range = max(x - dleft, 0), min(x + width + dright, cols)
        self._mat = self._whole()._view(row_range, col_range)._mat
        return self

    def cudaPtr(self) -> int:
        """The address of the first pixel. Work on a stream may still be using it."""
        return int(rules.expose(self._pixels()))

    def __reduce__(self) -> tuple[Any, ...]:
        # from_dlpack() shares host memory where the CPU is the device, which it may not be for the reader.
        return (
            self.clone().__reduce__()
            if self._mat is not None and self._mat.memory != "device"
            else super().__reduce__()
        )

    @property
    def __cuda_array_interface__(self) -> Any:
        return self._pixels().__cuda_array_interface__


class HostMem(_Matrix):
    """An image in page-locked memory, which a stream reads and writes without blocking.

    HostMem(rows, cols, type) and HostMem(size, type) allocate, and HostMem(arr) copies. A last
    `alloc_type` has no effect.
    """

    PAGE_LOCKED, SHARED, WRITE_COMBINED = 1, 2, 4

    _pinned = True

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(True)
        count = len(arguments) + len(keywords) - ("alloc_type" in keywords)
        starts_with_number = bool(arguments) and isinstance(arguments[0], int | np.integer)
        if count == 0 or (starts_with_number and len(arguments) == 1 and not keywords):
            return
        if "arr" in keywords or (
            arguments and not starts_with_number and (count == 1 or not is_size(arguments[0]))
        ):
            self._copy(*arguments, **keywords)
        else:
            call_with_shape(self._allocate, arguments, keywords)

    @overload_of("HostMem")
    def _allocate(self, rows: int, cols: int, type: int, alloc_type: int = 1) -> None:
        self._create(rows, cols, type)

    @overload_of("HostMem")
    def _copy(self, arr: Image, alloc_type: int = 1) -> None:
        write(rules.copyTo(arr, None), self, None)

    def swap(self, b: Self) -> None:
        """Exchanges the pixels with another's."""
        self._swap(b)

    def createMatHeader(self) -> NDArray[Any]:
        """A NumPy view of the pixels, once the work so far on them is done."""
        header: NDArray[Any] = rules.header(self._pixels())
        return header


def on_host(image: Any) -> NDArray[Any]:
    """An array as it is, and a GpuMat's pixels in a new one. None is empty."""
    pixels = image.download() if isinstance(image, GpuMat) else image
    return np.empty((0, 0)) if pixels is None else np.asarray(pixels)
