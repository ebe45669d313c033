"""The lazy value that pixfuse's operations build from Dask arrays."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

import dask
import dask.array as da
import numpy as np
from dask.base import tokenize
from numpy.typing import NDArray

from .. import _core
from .._core import ArgumentError, Expr
from .._support import Extrema, with_items
from ._passes import gather
from ._recipe import Piece, Recipe, Ref, Step, build_on_parts, map_pieces, run_steps, substitute
from ._study import Reach, reaches_of, results_of, rounds_of
from ._workers import task_stream

_MAX_ROWS = 2**30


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
        task = functools.partial(_compute_once, recipe.steps, tuple(recipe.inputs), self._ref, ())
        name = f"pixfuse-scalar-{self._ref.key}"
        meta = np.empty(0, self.dtype)
        return da.map_blocks(task, *recipe.inputs.values(), name=name, chunks=((channels,),), meta=meta)

    @staticmethod
    def _apply_operation(name: str, *arguments: Any) -> Any:
        """The extension module passes every argument, in order."""
        return _apply(name, arguments)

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
    return _core.fill(shape, np.uint8, 0).astype(dtype)


def _like(meta: Expr, size: tuple[int, ...]) -> Expr:
    """Zeros with the value's channels, dtype and traits. If it is an image, they have that size."""
    zeros = _zeros((*size, meta.channels) if meta.ndim > 1 else meta.shape, meta.dtype)
    zeros._traits = meta._traits
    return zeros


def _leaf(array: da.Array, count: int | None) -> Chunked:
    ref = Ref(array.name)
    return Chunked(Recipe({ref: array}, {}), ref, _zeros(array.shape[-3:], array.dtype), count)


def _as_operand(argument: Any, size: tuple[int, ...] | None) -> Any:
    """Something that a worker can be sent. An ordinary image of that size becomes a chunked one."""
    if isinstance(argument, list) or _parts_of([argument]) and isinstance(argument, tuple):
        return [_as_operand(item, size) for item in argument]
    if isinstance(argument, Chunked | type | np.dtype) or not hasattr(argument, "shape"):
        return argument
    if len(argument.shape) < 2 and isinstance(argument, np.ndarray | np.generic):
        return argument.copy()
    value = _core.asmat(argument, copy=None).numpy(copy=True)
    if value.ndim < 2:
        return tuple(value.tolist()) if value.ndim else value
    return image(value) if size is None or value.shape[:2] == size else value


def _parts_of(arguments: Sequence[Any]) -> list[Chunked]:
    groups = (each if isinstance(each, list | tuple) else [each] for each in arguments)
    return [item for group in groups for item in group if isinstance(item, Chunked)]


def _common_size(name: str, parts: list[Chunked]) -> tuple[int, ...] | None:
    sizes = list(dict.fromkeys(part._meta.shape[:2] for part in parts if part._meta.ndim > 1))
    if len(sizes) > 1:
        (h, w), (other_h, other_w) = sizes[:2]
        raise ArgumentError(
            f"{name}: sizes differ ({w}x{h} and {other_w}x{other_h}); a kernel or a table can't be chunked"
        )
    return sizes[0] if sizes else None


def _apply(name: str, given: Sequence[Any]) -> Any:
    size = _common_size(name, _parts_of(given))
    operands = [_as_operand(argument, size) for argument in given]
    parts = _parts_of(operands)
    size, count = _common_size(name, parts), _common_count(name, parts)
    step = Step(name, tuple(substitute(operand, Chunked, lambda part: part._ref) for operand in operands))
    recipe = Recipe.joining([part._recipe for part in parts])

    def on_zeros(*extents: int) -> Any:
        return build_on_parts(name, step.arguments, {part._ref: _like(part._meta, extents) for part in parts})

    outcome = on_zeros(*size or ())
    metas = results_of(outcome)
    if size is None:
        return _grouped(
            outcome, [_follow(recipe, step._replace(result=i), meta, None) for i, meta in enumerate(metas)]
        )
    reaches = reaches_of(name, on_zeros, *size)
    if rounds := rounds_of(outcome):
        on_zeros(
            min((count or 1) * size[0], _MAX_ROWS), size[1]
        )  # The operation's limits are for the whole stack.
        totals = gather(step, [part._ref for part in parts], recipe, rounds)
        recipe.inputs[Ref(totals.name)] = totals
        step = step._replace(totals=Ref(totals.name))
    results = [
        _local(recipe, step._replace(result=index), meta, reach, count)
        if reach.has_pixels
        else _global(recipe, step._replace(result=index), meta, parts)
        for index, (meta, reach) in enumerate(zip(metas, reaches))
    ]
    if isinstance(outcome, Extrema) and count is not None:
        results[2:] = (_in_stack(place, size[0]) for place in results[2:])
    return _grouped(outcome, results)


def _grouped(outcome: Any, results: list[Chunked]) -> Any:
    return with_items(outcome, results) if isinstance(outcome, tuple) else results[0]


def _follow(recipe: Recipe, step: Step, meta: Expr, count: int | None) -> Chunked:
    ref = Ref(tokenize(step))
    return Chunked(
        dataclasses.replace(recipe, steps={**recipe.steps, ref: step}),
        ref,
        _like(meta, meta.shape[:2]),
        count,
    )


def _local(recipe: Recipe, step: Step, meta: Expr, reach: Reach, count: int | None) -> Chunked:
    halo = (recipe.halo[0] + reach.rows, recipe.halo[1] + reach.columns)
    result = _follow(
        dataclasses.replace(recipe, halo=halo, period=max(recipe.period, reach.period)), step, meta, count
    )
    if reach.growth == (0, 0):
        return result
    # Its chunks are no longer those of its inputs.
    pieces = map_pieces(
        step.operation,
        _compute_pieces,
        result._recipe,
        [result._ref],
        meta.dtype,
        meta.channels,
        reach.growth,
    )
    return _leaf(pieces, count)


def _global(recipe: Recipe, step: Step, meta: Expr, parts: list[Chunked]) -> Chunked:
    """A result that follows from the totals. Any images serve as the operands, so it takes single pixels."""
    inputs = {ref: array for ref, array in recipe.inputs.items() if ref == step.totals}
    for part in parts:
        is_scalar = part._meta.ndim < 2
        inputs[part._ref] = (
            part._with_all_axes() if is_scalar else da.zeros(part._meta.channels, dtype=part.dtype)
        )
    pixels = [part._ref for part in parts if part._meta.ndim > 1]
    task = functools.partial(_compute_once, {Ref("result"): step}, tuple(inputs), Ref("result"), pixels)
    shape = (1, *meta.shape[:2], meta.channels) if meta.ndim > 1 else (meta.channels,)
    value = dask.delayed(task, pure=True)(*inputs.values())
    return _leaf(da.from_delayed(value, shape, meta.dtype), None)


def _in_stack(place: Chunked, height: int) -> Chunked:
    """From x and y in a stack's images one below another, to x, y and the image's index."""
    x, y = _core.split(place)
    return cast(Chunked, _core.merge([x, _core.select(y < 0, y, y % height), y // height]))


def _common_count(name: str, parts: list[Chunked]) -> int | None:
    counts = sorted({part._count for part in parts if part._count is not None})
    if len(counts) > 1:
        raise ArgumentError(f"{name}: the stacks differ in length ({counts[0]} and {counts[1]})")
    return counts[0] if counts else None


def _compute_pieces(pieces: Iterator[Piece]) -> NDArray[Any]:
    values = [piece.values[0] for piece in pieces]
    block = np.empty((len(values), *values[0].shape[:2], values[0].channels), values[0].dtype)
    for value, target in zip(values, block):
        _core.eval(value, target)
    return block


def _compute_once(
    steps: dict[Ref, Step], inputs: tuple[Ref, ...], ref: Ref, pixels: Sequence[Ref], *arrays: NDArray[Any]
) -> NDArray[Any]:
    """A scalar or a table, with all axes. The inputs among `pixels` are images of one pixel."""
    with task_stream():
        given = (array[None, None] if key in pixels else array for key, array in zip(inputs, arrays))
        value = run_steps(steps, inputs, given)[ref]
        result: NDArray[Any] = value.numpy()
        return result.reshape((1, *value.shape[:2], -1) if value.ndim > 1 else -1)
