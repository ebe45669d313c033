"""Writes the type stubs of the extension module: make_stubs.py MODULE STUBS."""

import importlib.util
import re
import sys
from pathlib import Path

from nanobind.stubgen import StubGen

HEADER = """\
# mypy: disable-error-code="override, assignment, misc, overload-overlap, no-untyped-def"
from typing import TypeVar, overload

from numpy.typing import NDArray

from ._support import Cartesian, Components, Counters, DType, Extrema, Features, Found, Integers, MeanStddev
from ._support import Nearest, Nv12, Operand, Output, Polar, Regions, Segmented, Tracked

_Out = TypeVar("_Out", bound=Output)
"""

DOC = r"(?P<doc>(?:    .*\n|\n(?=    ))+)"
LAZY_OR_EAGER = re.compile(
    r"^def (?P<head>.*), \*, out: Output \| None = None\) -> (?P<result>.*):\n" + DOC, re.M
)
EVAL = re.compile(r"^def eval\(.*\n" + DOC, re.M)

# Numbers in a sequence are one scalar, so that form comes first.
EVAL_FORMS = [
    ("Operand", "None = None", "Mat"),
    ("Operand", "_Out", "_Out"),
    ("Sequence[Operand]", "Sequence[Mat | None] | None = None", "tuple[Mat, ...]"),
    ("Sequence[Operand]", "Sequence[_Out]", "tuple[_Out, ...]"),
    ("Sequence[Operand]", "Output", "tuple[Any, ...]"),
]


def eval_overloads(function: re.Match[str]) -> str:
    options = "mask: Operand | None = None, stream: Stream | None = None"
    return "\n".join(
        f"@overload\ndef eval(values: {values}, out: {out}, *, {options}) -> {result}:\n{function['doc']}"
        for values, out, result in EVAL_FORMS
    )


def as_overloads(operation: re.Match[str]) -> str:
    """An operation gives an expression, or the `out` that it was given."""
    head, result, doc = operation.group("head", "result", "doc")
    eager = "_Out) -> _Out" if result == "Expr" else "Output) -> Any"
    return (
        f"@overload\ndef {head}, *, out: None = None) -> {result}:\n{doc}\n"
        f"@overload\ndef {head}, *, out: {eager}:\n{doc}"
    )


def main(module_file: str, stubs_file: str) -> None:
    spec = importlib.util.spec_from_file_location("_core", module_file)
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    del module._rules  # Only pixfuse.opencv uses it.
    generator = StubGen(module, include_private=True, quiet=True)
    generator.put(module)
    stubs = EVAL.sub(eval_overloads, generator.get())
    Path(stubs_file).write_text(HEADER + LAZY_OR_EAGER.sub(as_overloads, stubs))


if __name__ == "__main__":
    main(*sys.argv[1:])
