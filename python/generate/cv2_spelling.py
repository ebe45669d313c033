"""pixfuse.opencv's functions and classes, from the entries of the C++ adapter (opencv/detail/entry.hpp)."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from declarations import COMMENT, INCLUDE, NOTICE, Function, Parameter, function_of, read_comment, split_list

ENTRY = re.compile(
    COMMENT + r"^ *(?:inline |virtual |static |(?=[^;]*\) override \{))"
    r"(?P<result>[\w:<>]+) (?P<name>\w+)\((?P<parameters>[^;]*?)\)(?: const| override)? \{\s*"
    r"(?:return )?detail::(?P<verb>apply|ask|create)(?:<\w+>)?\((?P<arguments>[^;]*)\);\s*\}",
    re.M,
)
CLASS = re.compile(
    COMMENT + r"^class (?P<name>\w+) : public detail::Stateful<(?P<state>[\w:]+)(?:, [\w:]+)?> \{"
    r"(?P<body>(?s:.*?))^\};",
    re.M,
)
STATE = "state()"

# Each C++ type's annotation in Python, and the type that reads it. Without one, the rule's parameter decides.
TYPES = {
    "cv::InputArray": ("Image", None),
    "cv::InputOutputArray": ("Image", None),
    "cv::OutputArray": ("Image", None),
    "cv::Point": ("Integers", None),
    "cv::Rect": ("Integers", None),
    "cv::Scalar": ("Scalar", "Scalar"),
    "cv::Size": ("Size | None", "SizeOrNone"),
    "MomentsOrder": ("int", "int"),
    "Stream": ("AnyStream", None),
    "bool": ("bool", "bool"),
    "double": ("float", "double"),
    "float": ("float", "double"),
    "int": ("int", None),
    "int[4]": ("Integers", None),
    "void": ("None", None),
}
DEFAULTS = {"cv::noArray()": "None", "Stream::Null()": "None", "true": "True", "false": "False"}

MODULE_HEAD = f"""\
# {NOTICE}
from typing import Any

from . import _constants, _methods
from ._streams import AnyStream
from ._types import Image, Integers, Scalar, Size, rules, write
"""


@dataclass(frozen=True)
class Entry:
    function: Function
    result: str
    rule: str
    arguments: list[str]  # Of the rule, as C++.
    output: str | None
    owner: str  # The class, if it is a method.

    @property
    def key(self) -> str:
        """Its name in pixfuse._core._rules."""
        return f"{self.owner}.{self.function.name}".lstrip(".")

    def passed(self) -> Iterator[tuple[int, Parameter]]:
        """The rule's arguments that come from Python, each with its position."""
        by_name = {parameter.name: parameter for parameter in self.function.parameters}
        by_name[STATE] = Parameter("state", "self", None)
        return ((index, by_name[text]) for index, text in enumerate(self.arguments) if text in by_name)


def entries_in(text: str, owner: str = "") -> Iterator[Entry]:
    # Only hand-written Python can choose among overloads.
    overloads = Counter(re.findall(r"^(?:inline |    virtual )?[\w:<>]+ (\w+)\(", text, re.M))
    for match in ENTRY.finditer(text):
        if overloads[match["name"]] > 1 or "@bound_by_hand" in match["comment"]:
            continue
        arguments = split_list(match["arguments"])
        output = None
        if match["verb"] == "apply":
            _stream, output, *arguments = arguments
        yield Entry(function_of(match), match["result"], arguments[0], arguments[1:], output, owner)


def binding_of(entry: Entry) -> str:
    declared = []
    for index, parameter in entry.passed():
        read_as = None if parameter.type == "state" else TYPES[parameter.type][1]
        declared.append(
            f"{read_as or f'ReadAs<decltype(parameter_of<{index}>({entry.rule}))>'} {parameter.name}"
        )
    arguments = ", ".join("self" if text == STATE else text for text in entry.arguments)
    function = f"[]({', '.join(declared)}) {{ return {entry.rule}({arguments}); }}"
    return f'    define(module, "{entry.key}", +{function});\n'


def python_parameter(parameter: Parameter) -> str:
    default = "cv::noArray()" if parameter.type == "cv::OutputArray" else parameter.default
    text = f"{parameter.name}: {TYPES[parameter.type][0]}"
    if default is None:
        return text
    if default == "{}":
        return f"{text} = {'0' if parameter.type == 'cv::Scalar' else '(0, 0)'}"
    constant = re.sub(r"^(?:cv::)?(?=[A-Z])", "_constants.", re.sub(r"^([\d.]+)F$", r"\1", default))
    value = DEFAULTS.get(default, constant.replace("{", "(").replace("}", ")"))
    return f"{text} = {value}"


def python_function(entry: Entry) -> str:
    # cv2's order: what must be given, then the outputs, then what has a default.
    ordered = sorted(
        entry.function.parameters,
        key=lambda p: 1 if p.type == "cv::OutputArray" else 2 * (p.default is not None),
    )
    is_static = bool(entry.owner) and entry.function.name.startswith("create")
    parameters = ["self"] * (bool(entry.owner) and not is_static) + [
        python_parameter(parameter) for parameter in ordered
    ]
    passed = ("self._state" if p.type == "state" else p.name for _, p in entry.passed())
    rule = f'getattr(rules, "{entry.key}")' if entry.owner else f"rules.{entry.key}"
    value = f"{rule}({', '.join(passed)})"
    if entry.output is not None:
        result, body = "Image", f"return write({value}, {entry.output}, stream)"
    elif made := re.fullmatch(r"cv::Ptr<(\w+)>", entry.result):
        result, body = repr(made[1]), f"return {made[1]}({value})"
    else:
        result = TYPES[entry.result][0]
        body = value if result == "None" else f"value: {result} = {value}\n    return value"
    head = "@staticmethod\n" * is_static + f"def {entry.function.name}({', '.join(parameters)}) -> {result}:"
    return f"{head}\n    {entry.function.doc!r}\n    {body}\n"


def without_details(text: str) -> str:
    return re.sub(r"^namespace [\w:]*detail \{.*?^\}  // namespace", "", text, flags=re.M | re.S)


def files_from(text: str) -> dict[str, str]:
    names, definitions, bindings = [], [], []
    for match in CLASS.finditer(text):
        methods = list(entries_in(match["body"], match["name"]))
        doc, tags = read_comment(match["comment"])
        base = f"(_methods.{match['name']})" if "bound_by_hand" in tags else ""
        members = [
            f"{doc!r}\n",
            "def __init__(self, state: Any) -> None:\n    self._state = state\n",
            *map(python_function, methods),
        ]
        names.append(match["name"])
        definitions.append(f"class {match['name']}{base}:\n" + textwrap.indent("\n".join(members), "    "))
        bindings += [
            f'    nb::class_<{match["state"]}>(module, "{match["name"]}");\n',
            *map(binding_of, methods),
        ]
    for entry in entries_in(CLASS.sub("", without_details(text))):
        names.append(entry.function.name)
        definitions.append(python_function(entry))
        bindings.append(binding_of(entry))
    return {
        "_entries.py": "\n\n".join([f"{MODULE_HEAD}\n__all__ = {sorted(names)!r}\n", *definitions]),
        "entries.cpp": f'// {NOTICE}\n#include "opencv/rule.hpp"\n\n'
        f"void pixfuse::python::bind_entries(nb::module_& module) {{\n{''.join(bindings)}}}\n",
    }


def public_names(text: str) -> list[str]:
    """Of pixfuse::opencv in C++, for `pixfuse port`."""
    text = without_details(text)
    found = re.findall(
        r"^(?:(?:class|struct) (\w+) [:{]|using cv::cuda::(\w+);|(?:inline )?[\w:<>]+ (\w+)\()", text, re.M
    )
    enums = " ".join(re.findall(r"^enum (\w+ \{.*?)\};", text, re.M | re.S))
    return sorted({"".join(groups) for groups in found} | set(re.findall(r"\b[A-Z]\w+", enums)))


def files() -> dict[str, str]:
    headers = sorted((INCLUDE / "opencv").glob("*.hpp"))
    text = "".join(header.read_text(encoding="utf-8") for header in headers)
    return files_from(text) | {"ours.py": f"# {NOTICE}\nNAMES = set({public_names(text)!r})\n"}
