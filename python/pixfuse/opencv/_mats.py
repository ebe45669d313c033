"""GpuMat and HostMem: a native Mat that calls may replace."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._support import DTYPES
from ._streams import AnyStream, Stream
from ._types import Image, Scalar, Size, channels_of, depth_of, make_type, rules, write

__all__ = ["GpuMat", "HostMem"]

if TYPE_CHECKING:

    class _Slot:
        _mat: _core.Mat | None

        def __init__(self, pinned: bool) -> None: ...

else:
    _Slot = rules.Slot


def shape_and_rest(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """OpenCV takes `rows, cols` or `(cols, rows)`. This gives the first."""
    if arguments and isinstance(arguments[0], tuple | list):
        return (*arguments[0][::-1], *arguments[1:])
    return arguments


def _take_stream(arguments: tuple[Any, ...], stream: AnyStream) -> tuple[list[Any], AnyStream]:
    """cv2 puts the stream in a different place in each overload."""
    streams = [item for item in arguments if isinstance(item, Stream | _core.Stream)]
    return [item for item in arguments if not isinstance(item, Stream | _core.Stream)], (*streams, stream)[0]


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

    def create(self, *arguments: Any) -> None:
        """create(rows, cols, type) or create(size, type). It keeps pixels of that size and type."""
        rows, cols, code = shape_and_rest(arguments)
        if self.empty() or (self.size(), self.type()) != ((cols, rows), code):
            self._mat = rules.allocate(
                rows, cols, depth_of(code), channels_of(code), self._pinned, self._pinned
            )

    def release(self) -> None:
        """Lets go of the pixels."""
        self._mat = None

    def swap(self, mat: Self) -> None:
        """Exchanges the pixels with another's."""
        self._mat, mat._mat = mat._mat, self._mat

    def clone(self) -> Self:
        """A deep copy."""
        copy: Self = write(rules.copyTo(self, None), self._around(None), None)
        return copy

    def reshape(self, cn: int, rows: int = 0) -> Self:
        """The same pixels with other channels or rows; 0 keeps them."""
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
        return make_type(self.depth(), self.channels())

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
    GpuMat(m, rowRange, colRange) share pixels. GpuMat(array) uploads, or shares a native device Mat.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(False)
        if not arguments:
            return
        first, *rest = arguments
        if isinstance(first, GpuMat):
            if len(rest) == 1:
                x, y, width, height = rest[0]
                rest = [(y, y + height), (x, x + width)]
            self._mat = first._view(*rest)._mat if rest else first._mat
        elif rest:
            rows, cols, code, *value = shape_and_rest(arguments)
            self.create(rows, cols, code)
            if value:
                self.setTo(*value)
        elif isinstance(first, _core.Mat) and first.memory == "device" and first.ndim > 1:
            self._mat = first
        else:
            self.upload(first)

    def upload(self, arr: Image, stream: AnyStream = None) -> None:
        """Copies an array here."""
        write(rules.copyTo(arr, None), self, stream)

    def download(self, *arguments: Any, dst: Image = None, stream: AnyStream = None) -> Image:
        """download([dst]) or download(stream[, dst]). Only a HostMem is written without blocking."""
        given, stream = _take_stream(arguments, stream)
        (dst,) = given or [dst]
        return write(rules.copyTo(self, None), np.empty((0, 0), np.uint8) if dst is None else dst, stream)

    def copyTo(
        self, *arguments: Any, dst: Image = None, mask: Image = None, stream: AnyStream = None
    ) -> Image:
        """copyTo([dst]), copyTo(stream[, dst]), copyTo(mask, dst) or copyTo(mask, stream[, dst])."""
        given, stream = _take_stream(arguments, stream)
        starts_with_mask = len(arguments) > 1 and len(given) > 0 and arguments[0] is given[0]
        if starts_with_mask or (given and dst is not None):
            mask = given.pop(0)
        (dst,) = given or [dst]
        return write(rules.copyTo(self, mask), dst, stream)

    def setTo(self, s: Scalar, *arguments: Any, mask: Image = None, stream: AnyStream = None) -> Self:
        """setTo(s[, mask][, stream]). As in cv2, a single number is for the first channel only."""
        given, stream = _take_stream(arguments, stream)
        (mask,) = given or [mask]
        write(rules.setTo(self, s, mask), self, stream)
        return self

    def convertTo(
        self,
        rtype: int,
        *arguments: Any,
        dst: Image = None,
        alpha: float = 1,
        beta: float = 0,
        stream: AnyStream = None,
    ) -> Image:
        """alpha * self + beta in another depth. The arguments may come in any of cv2's orders."""
        given, stream = _take_stream(arguments, stream)
        numbers = [item for item in given if np.isscalar(item)]
        (dst,) = [item for item in given if not np.isscalar(item)] or [dst]
        weights = (*numbers, *(alpha, beta)[len(numbers) :])
        return write(rules.convertTo(self, rtype, *weights), dst, stream)

    def assignTo(self, m: GpuMat, type: int = -1) -> None:
        """Makes m share these pixels, or have them converted."""
        if type < 0:
            m._mat = self._mat
        else:
            self.convertTo(type, m)

    def _view(self, row_range: Size, col_range: Size) -> GpuMat:
        (top, bottom), (left, right), (cols, rows) = row_range, col_range, self.size()
        if not (0 <= top <= bottom <= rows and 0 <= left <= right <= cols):
            raise _core.ArgumentError(
                f"GpuMat: rows {top} to {bottom} and columns {left} to {right} are not inside {cols}x{rows}"
            )
        return GpuMat._around(_core.asmat(self._pixels()[top:bottom, left:right]))

    def rowRange(self, *bounds: Any) -> GpuMat:
        """A view: rowRange(startrow, endrow), or a pair of those."""
        return self._view(bounds if len(bounds) > 1 else bounds[0], (0, self.size()[0]))

    def colRange(self, *bounds: Any) -> GpuMat:
        """A view: colRange(startcol, endcol), or a pair of those."""
        return self._view((0, self.size()[1]), bounds if len(bounds) > 1 else bounds[0])

    def row(self, y: int) -> GpuMat:
        """A view of one row."""
        return self.rowRange(y, y + 1)

    def col(self, x: int) -> GpuMat:
        """A view of one column."""
        return self.colRange(x, x + 1)

    def _whole(self) -> GpuMat:
        """The image that this is a view of. One that was reshaped is its own."""
        whole = GpuMat._around(rules.whole(self._pixels()))
        return whole if (whole.type(), whole.step) == (self.type(), self.step) and not self.empty() else self

    def locateROI(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The size of the image that this is a view of, and the view's (x, y) in it."""
        whole = self._whole()
        y, rest = divmod(rules.address(self._pixels()) - rules.address(whole._pixels()), max(self.step, 1))
        return whole.size(), (rest // self.elemSize(), y)

    def adjustROI(self, dtop: int, dbottom: int, dleft: int, dright: int) -> Self:
        """Moves a view's edges outwards, but not past its image's."""
        ((cols, rows), (x, y)), (width, height) = self.locateROI(), self.size()
        row_range = max(y - dtop, 0), min(y + height + dbottom, rows)
        col_range = max(x - dleft, 0), min(x + width + dright, cols)
        self._mat = self._whole()._view(row_range, col_range)._mat
        return self

    def cudaPtr(self) -> int:
        """The address of the first pixel. Work on a stream may still be using it."""
        return int(rules.expose(self._pixels()))

    @property
    def __cuda_array_interface__(self) -> Any:
        return self._pixels().__cuda_array_interface__


class HostMem(_Matrix):
    """An image in page-locked memory, which a stream reads and writes without blocking.

    HostMem(rows, cols, type) and HostMem(size, type) allocate, and HostMem(array) copies.
    """

    _pinned = True

    def __init__(self, *arguments: Any, alloc_type: int = 1) -> None:
        super().__init__(True)
        if arguments and hasattr(arguments[0], "__dlpack__"):
            write(rules.copyTo(arguments[0], None), self, None)
        elif len(arguments) > 1:
            self.create(*shape_and_rest(arguments)[:3])

    def createMatHeader(self) -> NDArray[Any]:
        """A NumPy view of the pixels, once the work so far on them is done."""
        return self._pixels().numpy()
