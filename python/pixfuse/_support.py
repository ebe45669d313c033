"""The part of the binding that is written in Python. The extension module looks these up by name."""

from __future__ import annotations

import copy as copying
import ctypes
import functools
import importlib.util
import itertools
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._matrices import matrix_of as matrix_of

if TYPE_CHECKING:
    from ._core import Expr


class _HasDlpack(Protocol):
    def __dlpack_device__(self) -> Any: ...


class _HasCudaInterface(Protocol):
    @property
    def __cuda_array_interface__(self) -> Any: ...


class _HasInterface(Protocol):
    @property
    def __array_interface__(self) -> Any: ...


class _Delegate(Protocol):
    @staticmethod
    def _apply_operation(name: str, *arguments: Any) -> Any: ...


class _TorchDType(Protocol):
    @property
    def is_floating_point(self) -> bool: ...


_Array: TypeAlias = _HasDlpack | _HasCudaInterface | _HasInterface | memoryview
Operand: TypeAlias = _Array | _Delegate | float | Sequence[float]
Output: TypeAlias = _Array | Sequence[_Array | None]
Integers: TypeAlias = Sequence[SupportsIndex] | _Array
DType: TypeAlias = DTypeLike | _TorchDType


class Polar(NamedTuple):
    magnitude: Expr
    angle: Expr


class Cartesian(NamedTuple):
    x: Expr
    y: Expr


class MeanStddev(NamedTuple):
    mean: Expr
    stddev: Expr


class Nv12(NamedTuple):
    luma: Expr
    chroma: Expr


class Found(NamedTuple):
    """A column of fixed capacity, with -1 after the finds; and their count, which may exceed the capacity."""

    entries: Expr
    count: Expr  # type: ignore[assignment]


class Components(NamedTuple):
    """The count leaves out the background, whose label is 0."""

    labels: Expr
    count: Expr  # type: ignore[assignment]


class Segmented(NamedTuple):
    """The mask has 255 for the foreground. Pass the model to the next call."""

    mask: Expr
    model: Expr


class Tracked(NamedTuple):
    """`found` is a mask, of 255 or 0."""

    points: Expr
    found: Expr
    error: Expr


class Features(NamedTuple):
    """A keypoint is x, y, response, angle, level and size. Only the first `count` rows are in use."""

    keypoints: Expr
    descriptors: Expr
    count: Expr  # type: ignore[assignment]


class Nearest(NamedTuple):
    """A row for each query. Where there are no more, the index is -1."""

    index: Expr  # type: ignore[assignment]
    distance: Expr


class Regions(NamedTuple):
    """Entry i is for label i + 1. A box is left, top, width and height."""

    area: Expr
    box: Expr
    centroid: Expr


class Extrema(NamedTuple):
    min: Expr
    max: Expr
    min_location: Expr
    max_location: Expr


class Counters(NamedTuple):
    launches: int
    compiles: int
    allocations: int
    bytes_uploaded: int
    bytes_downloaded: int

    def __sub__(self, before: Counters) -> Counters:
        return Counters(*(now - then for now, then in zip(self, before)))


class _BrainFloat:
    """The dtype that NumPy lacks. It equals any other spelling of it."""

    name, kind, itemsize = "bfloat16", "f", 2

    def __repr__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        return name_of(other) == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> str:
        return "bfloat16"


bfloat16: Any = _BrainFloat()

_MAX_CHANNELS = 512
# In the order of pixfuse::Depth.
_NAMES = ("uint8", "int8", "uint16", "int16", "int32", "float32", "float64", "float16", "bfloat16")
DTYPES = (*(np.dtype(name) for name in _NAMES[:-1]), bfloat16)
BOOL = np.dtype(np.bool_)
INT64 = np.dtype(np.int64)


def name_of(dtype: Any) -> str:
    if type(dtype).__module__ == "torch" or (isinstance(dtype, str) and dtype == "bfloat16"):
        return str(dtype).removeprefix("torch.")
    try:
        return "None" if dtype is None else str(np.dtype(dtype).name)
    except (TypeError, ValueError):
        return repr(dtype)


def depth_of(dtype: Any) -> int:
    """-1 if there is none."""
    name = name_of(dtype)
    return _NAMES.index(name) if name in _NAMES else -1


def is_integer(number: Any) -> bool:
    if isinstance(number, _core.Expr):
        return number.dtype.kind != "f"
    return isinstance(numbers_in(number), int)


def can_hold(array: Any, value: Any) -> bool:
    """Whether pixfuse can update an array of this dtype and rank with the value."""
    is_image = array.ndim < 3 or (array.ndim == 3 and array.shape[2] <= _MAX_CHANNELS)
    if isinstance(value, _core.Expr) and value.layout != "HWC":
        is_image = array.ndim == value.ndim and value.layout != "NC"
    return bool(is_image and (depth_of(array.dtype) >= 0 or name_of(array.dtype) == "bool"))


def explain_dtype(dtype: Any, names: Sequence[str] = _NAMES) -> str:
    name = name_of(dtype)
    hint = ". astype() gives int64" if name == "int64" and names is _NAMES else ""
    return f"the dtype {name} is not supported; these are: {', '.join(names)}{hint}"


def explain_array_dtype(array: Any, is_for_cv2: bool) -> str:
    if hasattr(array, "dtype"):
        dtype = array.dtype
    elif hasattr(array, "__cuda_array_interface__"):
        dtype = array.__cuda_array_interface__["typestr"]
    else:
        dtype = as_numpy(array).dtype
    if is_for_cv2:
        return explain_dtype(dtype, _NAMES[:-1])
    if name_of(dtype) == "bfloat16":
        return "bfloat16 comes in only by DLPack, as from PyTorch"
    return explain_dtype(dtype, (*_NAMES, "int64"))


def explain_operand(value: Any) -> str:
    if hasattr(value, "__dask_graph__"):
        return "pass a Dask array through pixfuse.dask.image() or pixfuse.dask.stack() first"
    return f"expected an array, an expression, a number or a tuple of numbers, not {type(value).__name__}"


def as_numpy(array: Any) -> NDArray[Any]:
    if hasattr(array, "__dlpack__") and not hasattr(array, "__array__"):
        return np.from_dlpack(array)
    return np.asarray(array)


def view_as_numpy(mat: Any) -> NDArray[Any]:
    # Through a memoryview, as NumPy would answer a failure by calling __array__, which leads back here.
    return np.asarray(memoryview(mat))


def numbers_in(array: Any) -> Any:
    return (array if hasattr(array, "tolist") else as_numpy(array)).tolist()


def as_table(numbers: Sequence[Any]) -> NDArray[np.float32]:
    return np.array(numbers, np.float32)


def copy_of(array: Any) -> Any:
    return array.detach().clone() if library_of(type(array)) == "torch" else copying.copy(array)


def with_items(model: Any, items: Iterable[Any]) -> Any:
    """A tuple, list or dict of the model's type."""
    if isinstance(model, dict):
        made = copying.copy(model)
        made.update(items)
        return made
    return type(model)(*items) if hasattr(model, "_fields") else type(model)(items)


def reduced_axes(rank: int, axis: Any, options: dict[str, Any]) -> list[int] | None:
    """None for a call that NumPy must answer, or refuse."""
    if any(value is not None and value is not False for value in options.values()):
        return None
    if axis is None:
        return list(range(rank))
    axes = [each + rank if each < 0 else each for each in np.atleast_1d(axis).tolist()]
    return axes if axes and len(set(axes) & set(range(rank))) == len(axes) else None


def reduce_on_host(name: str, value: Expr, axis: Any, options: dict[str, Any]) -> Any:
    return getattr(value.numpy(), name)(axis=axis, **options)


def library_of(kind: type) -> str | None:
    """For a type of array."""
    names = {(base.__module__.partition(".")[0], base.__name__) for base in kind.__mro__}
    return "torch" if ("torch", "Tensor") in names else "cupy" if ("cupy", "ndarray") in names else None


def is_masked_array(kind: type) -> bool:
    return "numpy.ma" in sys.modules and issubclass(kind, np.ma.MaskedArray)


def is_child_process() -> bool:
    processes = sys.modules.get("multiprocessing")
    return processes is not None and processes.current_process().name != "MainProcess"


def is_loader_worker() -> bool:
    loading = sys.modules.get("torch.utils.data")
    return loading is not None and loading.get_worker_info() is not None


def records_gradients() -> bool:
    return bool(sys.modules["torch"].is_grad_enabled())


def write_counter() -> Any:
    return sys.modules["torch"].autograd.graph.increment_version


def bulk_write_counter() -> Any:
    """What write_counter() calls with a tuple. Its own checks would add a twentieth to a small call."""
    return getattr(sys.modules["torch"]._C, "_increment_version", write_counter())


def order_with(array: Any, stream: int) -> None:
    """Has the array's library make the stream wait for its work so far."""
    try:
        array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        array.__dlpack__(stream=stream)


def empty_in(library: Any, shape: Sequence[int], is_turned: bool, **options: Any) -> Any:
    """With `is_turned`, the channels are before the rows in the shape, but last in memory."""
    if not is_turned:
        return library.empty(shape, **options)
    *items, channels, height, width = shape
    return library.moveaxis(library.empty((*items, height, width, channels), **options), -1, -3)


def stage(array: Any, on_gpu: bool, is_turned: bool) -> tuple[Any, Any] | None:
    """The array in a library that can copy it, and a packed array for the copy; None if there is none."""
    if library_of(type(array)) == "torch":
        torch = sys.modules["torch"]
        dtype = torch.uint8 if array.dtype == torch.bool else array.dtype
        return array.detach(), empty_in(torch, array.shape, is_turned, dtype=dtype, device=array.device)
    if not on_gpu:
        array = as_numpy(array)
        return array, empty_in(np, array.shape, is_turned, dtype=_stored_as(array.dtype))
    if importlib.util.find_spec("cupy") is None:
        return None
    cupy = importlib.import_module("cupy")
    array = cupy.asarray(array) if hasattr(array, "__cuda_array_interface__") else cupy.from_dlpack(array)
    with array.device:
        return array, empty_in(cupy, array.shape, is_turned, dtype=_stored_as(array.dtype))


def _stored_as(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.uint8) if dtype == np.bool_ else dtype.newbyteorder("=")


def copy(target: Any, source: Any) -> None:
    if library_of(type(target)) == "cupy":
        with target.device:
            target[...] = source
    else:
        target[...] = source


class _Addresses:
    """An array's place in any memory, for NumPy to reason about and never to read."""

    def __init__(self, address: int, shape: tuple[int, ...], strides: tuple[int, ...], element: int) -> None:
        self.__array_interface__ = {
            "version": 3,
            "data": (address, True),
            "shape": shape,
            "strides": strides,
            "typestr": f"|V{element}",
        }


def any_overlap(layouts: list[tuple[int, tuple[int, ...], tuple[int, ...], int]]) -> bool:
    arrays = [np.asarray(_Addresses(*layout)) for layout in layouts if 0 not in layout[1]]
    return any(np.shares_memory(a, b) for a, b in itertools.combinations(arrays, 2))


def stream_getter(library: str) -> Callable[[int], Any]:
    """It gives the library's current stream on the GPU of that index."""
    cuda = sys.modules[library].cuda
    getter: Callable[[int], Any] = cuda.current_stream if library == "torch" else cuda.get_current_stream
    return getter


def current_streams(index: int) -> list[Any]:
    streams = [stream_getter("cupy")(index)] if sys.modules.get("cupy") else []
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        streams.append(stream_getter("torch")(index))
    return streams


def stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int) or not 0 <= handle < 2**64:
        raise TypeError(f"Stream.wrap: expected a CUDA stream or its handle, not {stream!r}")
    return handle


def _default_gpu() -> int:
    return int(_core.default_device().partition(":")[2] or 0)


def gpu_of_stream(stream: Any) -> int:
    index = getattr(stream, "device_index", getattr(stream, "device_id", -1))
    return index if index >= 0 else _default_gpu()


@functools.cache
def _driver() -> ctypes.CDLL:
    _core.Stream("cuda")  # Starts the driver, or says why it can't.
    return ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")


def gpu_of_pointer(address: int) -> int:
    """The CUDA Array Interface does not name a device."""
    device_ordinal = 9  # A CUpointer_attribute.
    if address == 0:
        return _default_gpu()
    index = ctypes.c_int()
    if _driver().cuPointerGetAttribute(ctypes.byref(index), device_ordinal, ctypes.c_uint64(address)) != 0:
        raise _core.ArgumentError(f"__cuda_array_interface__: {address:#x} is not an address on a GPU")
    return index.value


def stacked_rows(out: Any, count: int, item: tuple[int, ...], is_ragged: bool, planar: bool) -> Any:
    """An array with an axis for the items, as one tall image. Any other output is that already."""
    shape = tuple(getattr(out, "shape", ()))
    if len(shape) <= len(item) or isinstance(out, _core.Mat):
        return out
    height, width, channels = (*item, 1, 1, 1)[:3]
    whole = (count, *((channels, height, width) if planar else (height, width, channels)))
    if shape not in (whole, (count, height, width)) or is_ragged:
        raise ValueError(
            f"eval_batch: an output of {shape} does not suit {count} values, the first of {item}"
        )
    if not (out.is_contiguous() if hasattr(out, "is_contiguous") else out.flags.c_contiguous):
        raise ValueError("eval_batch: an output with an axis for the items must be contiguous")
    return out.reshape((-1, width) if planar or channels == 1 else (-1, width, channels))
