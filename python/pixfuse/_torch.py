"""Fused functions that return tensors and run under torch.compile. Only these make pixfuse import PyTorch."""

import functools
import itertools
import types
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch.fx.experimental.symbolic_shapes import guard_scalar

from . import _core
from ._fuse import Fused

# A result's shape and dtype, and whether its channels, which its shape has first, are last in memory.
Form = tuple[tuple[int, ...], str, bool]


class FusedForTorch(Fused):
    """What fuse(tensors=True) makes."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._number = next(_numbers)
        _functions[self._number] = self

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if not torch.compiler.is_compiling():
            return _call_at_once(self, *arguments, **keywords)
        if "out" in keywords or "stream" in keywords:
            raise TypeError("fuse: under torch.compile a fused function takes neither out= nor stream=")
        tensors: list[torch.Tensor] = []
        key, results = _prepare(self._number, _described((arguments, keywords), tensors))
        return _restored(results, iter(_operator(key, tensors)))

    @staticmethod
    def _new_outputs(entry: tuple[Any, ...], device: str) -> Any:
        forms = entry[0].forms
        return _maker(forms[0], device)() if entry[2] is None else [_maker(form, device)() for form in forms]


class _Call(NamedTuple):
    """One call in a compiled graph: all of it but the tensors."""

    function: FusedForTorch
    arguments: tuple[Any, ...]  # As _described() gives them.
    forms: tuple[Form, ...]
    is_single: bool

    def new_outputs(self, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
        device = next((tensor.device for tensor in tensors if tensor.is_cuda), "cpu")
        return [_maker(form, device)() for form in self.forms]


_call_at_once: Any = _core._Pipeline.__dict__["__call__"]
_numbers = itertools.count()
_functions: weakref.WeakValueDictionary[int, FusedForTorch] = weakref.WeakValueDictionary()
_calls: dict[str, _Call] = {}
_groups = types.SimpleNamespace()


@functools.lru_cache(1024)
def _maker(form: Form, device: Any) -> Callable[[], torch.Tensor]:
    """Of new tensors, with their arguments worked out once."""
    shape, dtype, is_turned = form
    options = {"dtype": getattr(torch, dtype), "device": torch.device(device)}
    if not is_turned:
        return functools.partial(torch.empty, shape, **options)
    *items, channels, height, width = shape
    strides = (*(height * width * channels for _ in items), 1, width * channels, channels)
    return functools.partial(torch.empty_strided, shape, strides, **options)


@torch.compiler.assume_constant_result
def _name_for(group: type) -> str:
    """Of a type of tuple or list, in _groups. A type can't be among a graph's constants."""
    name = f"{group.__name__}_{id(group)}"
    setattr(_groups, name, group)
    return name


def _described(argument: Any, tensors: list[torch.Tensor]) -> tuple[Any, ...]:
    """The argument as constants, with its tensors moved to the list. The graph is specialised on those."""
    if isinstance(argument, torch.Tensor):
        tensors.append(argument)
        shape, strides = (
            tuple(guard_scalar(n) for n in each) for each in (argument.shape, argument.stride())
        )
        wants_gradient = argument.requires_grad and torch.is_grad_enabled()
        return "tensor", shape, strides, argument.dtype, argument.device, wants_gradient
    if isinstance(argument, dict):
        return "dict", *((name, _described(item, tensors)) for name, item in argument.items())
    if isinstance(argument, tuple | list):
        return _name_for(type(argument)), *(_described(item, tensors) for item in argument)
    if isinstance(argument, int | float):
        return "value", guard_scalar(argument)
    if argument is None or isinstance(argument, str | torch.dtype):
        return "value", argument
    raise TypeError(
        "fuse: under torch.compile the arguments are tensors, numbers and strings. "
        "In place of a method, fuse a function that captures the object."
    )


def _restored(description: tuple[Any, ...], tensors: Iterator[torch.Tensor] | None) -> Any:
    """Without tensors, it has zeros in their place."""
    kind, *parts = description
    if kind == "tensor" and tensors is not None:
        return next(tensors)
    if kind == "tensor":
        shape, strides, dtype, device, wants_gradient = parts
        zeros = torch.zeros(
            1 + sum(max(n - 1, 0) * step for n, step in zip(shape, strides)), dtype=dtype, device=device
        )
        return zeros.as_strided(shape, strides).requires_grad_(wants_gradient)
    if kind == "dict":
        return {name: _restored(item, tensors) for name, item in parts}
    if kind == "value":
        return parts[0]
    items = [_restored(item, tensors) for item in parts]
    group = getattr(_groups, kind)
    return group(*items) if hasattr(group, "_fields") else group(items)


@torch.compiler.assume_constant_result
def _prepare(number: int, arguments: tuple[Any, ...]) -> tuple[str, Any]:
    """Runs as the graph is traced. Gives the call's key, and a description of its results."""
    function = _functions[number]
    trace, _, arrange, _ = function._entry_for(*_restored(arguments, None))
    # PyTorch keeps compiled graphs on disk, so a key must tell all that they rely on.
    key = f"{len(_calls)} {trace.forms}"
    _calls[key] = _Call(function, arguments, trace.forms, arrange is None)
    results = tuple(_maker(form, "meta")() for form in trace.forms)
    return key, _described(results[0] if arrange is None else arrange(results), [])


@torch.library.custom_op("pixfuse::fused", mutates_args=())
def _operator(key: str, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    call = _calls[key]
    outputs = call.new_outputs(tensors)
    arguments, keywords = _restored(call.arguments, iter(tensors))
    out = outputs[0] if call.is_single else outputs
    # Work on another stream than PyTorch's would hold the tensors, which its CUDA graphs do not allow.
    _core._call_outside_streams(lambda: _call_at_once(call.function, *arguments, **keywords, out=out))
    return outputs


@_operator.register_fake
def _results_of_operator(key: str, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    return _calls[key].new_outputs(tensors)
