"""The operators of NumPy's, PyTorch's and CuPy's arrays, when the other operand is an Expr.

Left alone, `array += expr` would make a new Expr and leave the array as it was.
"""

import sys
from typing import Any

import numpy as np

from . import _core
from ._support import can_hold

# The operator behind each function, by the names that NumPy and CuPy give it.
_UFUNCS = {
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "divide": "truediv",
    "true_divide": "truediv",
    "floor_divide": "floordiv",
    "remainder": "mod",
    "power": "pow",
    "matmul": "matmul",
    "bitwise_and": "and",
    "bitwise_or": "or",
    "bitwise_xor": "xor",
    "left_shift": "lshift",
    "right_shift": "rshift",
    "equal": "eq",
    "not_equal": "ne",
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
}
_TENSOR_UPDATES = {
    "add_": "add",
    "sub_": "sub",
    "mul_": "mul",
    "div_": "truediv",
    "floor_divide_": "floordiv",
    "remainder_": "mod",
    "pow_": "pow",
    **{f"__i{symbol}__": symbol for symbol in ("and", "or", "xor", "lshift", "rshift")},
}


def _as_operator(name: str, inputs: tuple[Any, ...], out: Any) -> Any:
    """None unless the call is what `array op expr` or `array op= expr` makes."""
    symbol = _UFUNCS.get(name)
    if symbol is None or len(inputs) != 2 or isinstance(inputs[0], _core.Expr):
        return None
    if out is None:
        return _core._operate(symbol, *inputs)
    return _core._update(symbol, *inputs) if out is inputs[0] and can_hold(out, inputs[1]) else None


def _converted(arguments: Any, convert: Any) -> list[Any]:
    return [convert(each) if isinstance(each, _core.Expr) else each for each in arguments]


def _array_ufunc(self: _core.Expr, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    outputs = options.get("out", (None,))
    if method == "__call__" and options.keys() <= {"out"}:
        result = _as_operator(ufunc.__name__, inputs, outputs[0])
        if result is not None:
            return result
    if any(isinstance(each, _core.Expr) for each in (*outputs, inputs[0] if method == "at" else None)):
        raise TypeError(f"{ufunc.__name__}: NumPy can't write into a pixfuse value; assign with mat[...] =")
    options = dict(zip(options, _converted(options.values(), np.asarray)))
    return getattr(ufunc, method)(*_converted(inputs, np.asarray), **options)


def _cupy_kernel(self: _core.Expr, kernel: Any, *arguments: Any, **options: Any) -> Any:
    if options.keys() <= {"out"} and len(arguments) in (2, 3):
        out = arguments[2] if len(arguments) == 3 else options.get("out")
        result = _as_operator(kernel.name.removeprefix("cupy_"), arguments[:2], out)
        if result is not None:
            return result
    return kernel(*_converted(arguments, sys.modules["cupy"].from_dlpack), **options)


def _torch_function(
    cls: type, function: Any, types: Any, arguments: tuple[Any, ...] = (), options: Any = None
) -> Any:
    name = getattr(function, "__name__", "")
    if name == "__setitem__" and isinstance(arguments[2], _core.Expr):
        return function(*arguments[:2], sys.modules["torch"].from_dlpack(arguments[2]))
    if name not in _TENSOR_UPDATES or len(arguments) != 2 or options:
        # In an operator, PyTorch takes this for "not implemented", and leaves the work to the Expr.
        raise TypeError(f"{name}: PyTorch takes a pixfuse value through torch.from_dlpack()")
    tensor, value = arguments
    if not can_hold(tensor, value):
        return function(tensor, sys.modules["torch"].from_dlpack(value).to(tensor.device))
    try:
        return _core._update(_TENSOR_UPDATES[name], tensor, value)
    except TypeError as error:
        # PyTorch would take that for "not implemented", and Python would then leave the tensor unwritten.
        raise _core.ArgumentError(str(error)) from error


def install() -> None:
    hooks = {
        "__array_ufunc__": _array_ufunc,
        "__cupy_override_elementwise_kernel__": _cupy_kernel,
        "__torch_function__": classmethod(_torch_function),
    }
    for name, hook in hooks.items():
        setattr(_core.Expr, name, hook)
