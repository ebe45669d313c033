"""The lazy value that pixfuse's operations build from Dask arrays."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from numpy.typing import NDArray

from .. import _core
from .._core import ArgumentError, Expr
from .._support import Extrema, MeanStddev, as_table
from ._recipe import Piece, Recipe, Ref, Step, map_pieces, run_steps, substitute
from ._reductions import combine_blocks, measure_block
from ._workers import task_stream

_PER_PIXEL = frozenset(
    """_operate floor_divide modulo clip floor round sin cos encode_gamma decode_gamma
    add subtract absdiff multiply divide min max add_weighted scale_add negate abs sqr sqrt exp log pow
    premultiply unpremultiply composite blend_linear
    convert compare in_range select threshold bitwise_and bitwise_or bitwise_xor bitwise_not shift_left
    shift_right channel merge channel_min channel_max magnitude magnitude_sqr phase multiply_spectra
    cart_to_polar polar_to_cart split lookup convert_color reorder_channels""".split()
)
_FILTERS = frozenset(["convolve", "correlate"])
_REDUCTIONS = frozenset(
    "sum abs_sum sqr_sum mean mean_stddev count_non_zero histogram min_max norm norm_diff".split()
)


def _operator(symbol: str, reflected: bool = False) -> Callable[..., Chunked]:
    def method(self: Chunked, other: Any) -> Chunked:
        operands = (other, self) if reflected else (self, other)
        result: Chunked = Chunked._apply_operation("_operate", symbol, *operands)
        return result

    return method


def _unary(name: str) -> Callable[..., Chunked]:
    def method(self: Chunked) -> Chunked:
        result: Chunked = getattr(_core, name)(self)
        return result

    return method


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Chunked:
    """An expression over a chunked image or stack, or a scalar that comes from one.

    It has Expr's operators, and pixfuse's operations accept it. image() and stack() make one.
    """

    _recipe: Recipe
    _ref: Ref
    _meta: Expr  # Zeros of one image's shape and dtype. They are never computed.
    _count: int | None  # Of a stack's images.

    @property
    def shape(self) -> tuple[int, ...]:
        return self._meta.shape if self._count is None else (self._count, *self._meta.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._meta.dtype

    def to_dask(self) -> da.Array:
        """A Dask array with one task for each chunk of the whole expression."""
        array = self._with_all_axes()
        if self._meta.channels == 1:
            array = array[..., 0]
        return array[0] if self._count is None and self._meta.ndim > 1 else array

    def compute(self, **options: Any) -> NDArray[Any]:
        """`to_dask().compute(**options)`"""
        result: NDArray[Any] = self.to_dask().compute(**options)
        return result

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ArgumentError("__array__: a Chunked has no pixels to share")
        return np.asarray(self.compute(), dtype)

    def _with_all_axes(self) -> da.Array:
        recipe, channels = self._recipe, self._meta.channels
        if self._ref in recipe.inputs:
            return recipe.inputs[self._ref]
        if self._meta.ndim > 1:
            return map_pieces("eval", _compute_pieces, recipe, [self._ref], self.dtype, channels)
        task = functools.partial(_compute_scalar, recipe.steps, tuple(recipe.inputs), self._ref)
        name = f"pixfuse-scalar-{self._ref.key}"
        meta = np.empty(0, self.dtype)
        return da.map_blocks(task, *recipe.inputs.values(), name=name, chunks=((channels,),), meta=meta)

    @staticmethod
    def _apply_operation(name: str, *arguments: Any) -> Any:
        """The extension module passes every argument, in order."""
        if name not in _PER_PIXEL | _FILTERS | _REDUCTIONS:
            raise ArgumentError(f"{name}: it needs whole images, so use it inside pixfuse.dask.map_images()")
        table = 1 if name in _FILTERS or name == "lookup" else None
        arguments = tuple(
            _as_table(name, argument) if index == table else _as_operand(argument)
            for index, argument in enumerate([list(arguments[0])] if name == "merge" else arguments)
        )
        meta = getattr(_core, name)(*(substitute(a, Chunked, lambda part: part._meta) for a in arguments))
        if name in _REDUCTIONS:
            return _reduce(name, meta, *arguments)
        if name in _FILTERS:
            return _filter(name, *arguments)
        if name == "split":
            return tuple(_core.channel(arguments[0], index) for index in range(len(meta)))
        if isinstance(meta, tuple):
            joined = getattr(_core, name)(_core.merge(arguments[:2]), None, *arguments[2:])
            return type(meta)(*_core.split(joined))
        return _step(name, arguments, meta)

    def __repr__(self) -> str:
        return f"Chunked(shape={self.shape}, dtype={self.dtype})"

    def __bool__(self) -> bool:
        raise TypeError("a Chunked has no truth value until it is computed")

    __array_ufunc__ = None  # NumPy then leaves `array + chunked` to us.
    __add__, __radd__ = _operator("add"), _operator("add", reflected=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", reflected=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("truediv"), _operator("truediv", reflected=True)
    __floordiv__, __rfloordiv__ = _operator("floordiv"), _operator("floordiv", reflected=True)
    __mod__, __rmod__ = _operator("mod"), _operator("mod", reflected=True)
    __pow__, __rpow__ = _operator("pow"), _operator("pow", reflected=True)
    __and__, __rand__ = _operator("and"), _operator("and", reflected=True)
    __or__, __ror__ = _operator("or"), _operator("or", reflected=True)
    __xor__, __rxor__ = _operator("xor"), _operator("xor", reflected=True)
    __lshift__, __rlshift__ = _operator("lshift"), _operator("lshift", reflected=True)
    __rshift__, __rrshift__ = _operator("rshift"), _operator("rshift", reflected=True)
    __neg__, __abs__, __invert__ = _unary("negate"), _unary("abs"), _unary("bitwise_not")
    __lt__, __le__, __gt__, __ge__ = _operator("lt"), _operator("le"), _operator("gt"), _operator("ge")
    __eq__, __ne__ = _operator("eq"), _operator("ne")  # type: ignore[assignment]


def image(array: Any) -> Chunked:
    """One image of any size, with the axes (height, width) or (height, width, channels)."""
    return _leaf(_with_axes("image", array, 2)[None], None)


def stack(array: Any) -> Chunked:
    """Images with the axes (count, height, width) or (count, height, width, channels).

    A reduction covers them all. A single image as another operand serves each of them.
    """
    array = _with_axes("stack", array, 3)
    return _leaf(array, array.shape[0])


def _with_axes(name: str, array: Any, grey_rank: int) -> da.Array:
    array = da.asarray(array)
    if array.ndim not in (grey_rank, grey_rank + 1):
        raise ArgumentError(f"{name}: expected {grey_rank} or {grey_rank + 1} axes, not rank {array.ndim}")
    if any(map(math.isnan, array.shape)):
        raise ArgumentError(f"{name}: the sizes of the chunks are unknown; call compute_chunk_sizes()")
    if array.shape[0] == 0 and name == "stack":
        raise ArgumentError("stack: there are no images")
    return array[..., None] if array.ndim == grey_rank else array


def _zeros(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Expr:
    return _core.fill(shape, np.uint8 if dtype == np.bool_ else dtype, 0).astype(dtype)


def _leaf(array: da.Array, count: int | None) -> Chunked:
    ref = Ref(array.name)
    return Chunked(Recipe({ref: array}, {}), ref, _zeros(array.shape[-3:], array.dtype), count)


def _as_operand(argument: Any) -> Any:
    """Something that a worker can be sent: an ordinary image becomes a chunked one."""
    if isinstance(argument, list):
        return [_as_operand(item) for item in argument]
    if (
        isinstance(argument, Chunked | type)
        or not hasattr(argument, "shape")
        or isinstance(argument, np.dtype)
    ):
        return argument
    if len(argument.shape) < 2 and isinstance(argument, np.ndarray | np.generic):
        return argument.copy()
    value = _core.asmat(argument, copy=None).numpy(copy=True)
    return image(value) if value.ndim > 1 else tuple(value.tolist()) if value.ndim else value


def _as_table(name: str, table: Any) -> NDArray[Any]:
    if isinstance(table, Chunked):
        raise ArgumentError(f"{name}: the kernel or table can't be chunked; compute it first")
    return np.atleast_2d(
        as_table(table) if isinstance(table, list | tuple) else _core.asmat(table, copy=None).numpy(copy=True)
    )


def _step(name: str, arguments: tuple[Any, ...], meta: Expr) -> Chunked:
    parts: list[Chunked] = []
    for argument in arguments:
        substitute(argument, Chunked, parts.append)
    step = Step(name, tuple(substitute(argument, Chunked, lambda part: part._ref) for argument in arguments))
    ref = Ref(tokenize(step))
    recipe = Recipe.joining([part._recipe for part in parts])
    recipe.steps[ref] = step
    zeros = _zeros(meta.shape, meta.dtype)
    zeros._traits = meta._traits
    return Chunked(recipe, ref, zeros, _common_count(name, parts))


def _common_count(name: str, parts: list[Chunked]) -> int | None:
    counts = sorted({part._count for part in parts if part._count is not None})
    if len(counts) > 1:
        raise ArgumentError(f"{name}: the stacks differ in length ({counts[0]} and {counts[1]})")
    return counts[0] if counts else None


def _filter(name: str, x: Chunked, kernel: NDArray[Any], extent: str, method: str) -> Chunked:
    rows, columns = kernel.shape[:2]
    if extent == "full":
        margins = ((0, 0), ((rows - 1) // 2, rows // 2), ((columns - 1) // 2, columns // 2), (0, 0))
        x = _leaf(da.pad(x._with_all_axes(), margins), x._count)
    same = _step(name, (x, kernel, "same", method), getattr(_core, name)(x._meta, kernel))
    halo = (x._recipe.halo[0] + rows // 2, x._recipe.halo[1] + columns // 2)
    same = dataclasses.replace(same, _recipe=dataclasses.replace(same._recipe, halo=halo))
    if extent != "valid":
        return same
    height, width = x._meta.shape[:2]
    inside = np.s_[:, rows // 2 : height - (rows - 1) // 2, columns // 2 : width - (columns - 1) // 2]
    return _leaf(same._with_all_axes()[inside], x._count)


def _reduce(name: str, meta: Any, *arguments: Any) -> Any:
    x, mask = arguments[0], arguments[-1]
    if name == "norm_diff":
        is_narrow = [
            isinstance(a, Chunked) and a.dtype.kind != "f" and a.dtype.itemsize <= 2 for a in arguments[:2]
        ]
        x = _core.subtract(x, arguments[1], np.int32 if all(is_narrow) else np.float64)
    kind = arguments[-2] if name in ("norm", "norm_diff") else name
    parts = [x] if mask is None else [x, mask]
    count = _common_count(name, parts)
    recipe = Recipe.joining([part._recipe for part in parts])
    measure = functools.partial(measure_block, kind)
    partials = map_pieces(name, measure, recipe, [part._ref for part in parts], np.dtype(object), None)

    channels = x._meta.channels
    length = {"min_max": 8, "mean_stddev": 2 * channels, "histogram": 256 * channels}.get(
        name
    ) or meta.channels
    combine = functools.partial(combine_blocks, kind)
    numbers = da.map_blocks(combine, partials, drop_axis=(0, 1, 2), chunks=((length,),), meta=np.empty(0))
    if name == "histogram":
        return _leaf(numbers.reshape(1, 1, 256, channels), None)
    if name == "mean_stddev":
        return MeanStddev(*_scalars(numbers[:channels], numbers[channels:]))
    if name == "min_max":
        places, axes = numbers[2:].astype(np.int32), 2 if count is None else 3
        return Extrema(*_scalars(numbers[:1], numbers[1:2], places[:axes], places[3 : 3 + axes]))
    return _leaf(numbers, None)


def _scalars(*arrays: da.Array) -> list[Any]:
    return [_leaf(array, None) for array in arrays]


def _compute_pieces(pieces: Iterator[Piece]) -> NDArray[Any]:
    values = [piece.values[0] for piece in pieces]
    block = np.empty((len(values), *values[0].shape[:2], values[0].channels), values[0].dtype)
    for value, target in zip(values, block):
        _core.eval(value, target)
    return block


def _compute_scalar(steps: dict[Ref, Step], inputs: tuple[Ref, ...], ref: Ref, *scalars: Any) -> NDArray[Any]:
    with task_stream():
        values = run_steps(steps, {key: _core._unchanging(scalar) for key, scalar in zip(inputs, scalars)})
        return np.atleast_1d(values[ref].numpy())
