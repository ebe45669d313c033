"""The bindings of the native operations, from their declarations."""

import json
from collections.abc import Iterator

from declarations import NOTICE, Function, Header, Parameter, operation_headers

SECTION_OF_TAG = {
    "any_layout": ".in_any_layout()",
    "folds_items": ".with_item_axis(false)",
    "gives_items": ".with_item_axis(true)",
    "keeps_values": ".keeping_kinds()",
    "mask": ".giving_masks()",
}
DTYPES = {"Depth::f32": "float32", "Depth::f64": "float64"}
# Python has a bool in its place.
ENUMS_BOUND_BY_HAND = {"Conjugate"}
# These have a last spelling, which stands for their first value.
SECOND_SPELLINGS = {"Color": ["gray"]}


def type_read_for(parameter: Parameter) -> str:
    if parameter.type == "Expr" and parameter.name in ("table", "kernel", "levels"):
        return "Table"
    if parameter.type == "Expr" and parameter.name in ("rows", "boxes", "matrices", "palette"):
        return "Rows"
    return {"std::span<const double>": "Weights"}.get(parameter.type, parameter.type)


def keyword_of(parameter: Parameter) -> str:
    keyword = f'"{"dtype" if parameter.name == "depth" else parameter.name}"_a'
    default = parameter.default
    if default is None:
        return keyword
    if default == "{}":
        return f"{keyword} = nb::none()"
    if default.startswith("{"):
        return f"{keyword} = nb::make_tuple({default[1:-1]})"
    if "::" in default and parameter.type != "double":
        return f'{keyword} = "{DTYPES[default] if parameter.type == "Depth" else default.split("::")[1]}"'
    return f"{keyword} = {f'double{{{default}}}' if parameter.type == 'double' else default}"


def flattened(header: Header, parameter: Parameter) -> Iterator[tuple[Parameter | None, str]]:
    """Each field of an options struct as a keyword, and its value. NAME_x and NAME_y become a pair, NAME."""
    for field in header.options(parameter.type):
        stem, _, axis = field.name.rpartition("_")
        if axis in ("x", "y"):
            pair = Parameter("std::optional<Point>", stem, "{}") if axis == "x" else None
            yield pair, f"{stem} ? {stem}->{axis} : {field.default}"
        else:
            yield Parameter(field.type, field.name, field.default or "{}"), field.name


def binding_of(header: Header, operation: Function) -> str:
    parameters: list[Parameter] = []
    arguments = []
    for parameter in operation.parameters:
        if parameter.type.endswith("Options"):
            fields = list(flattened(header, parameter))
            parameters += [field for field, _ in fields if field is not None]
            arguments.append("{" + ", ".join(value for _, value in fields) + "}")
        else:
            parameters.append(parameter)
            arguments.append(parameter.name)
    section = "".join(call for tag, call in SECTION_OF_TAG.items() if tag in operation.tags)
    declared = ", ".join(f"const {type_read_for(parameter)}& {parameter.name}" for parameter in parameters)
    return (
        f'    define(Section(module){section}, "{operation.name}",\n'
        f"           +[]({declared}) {{ return pixfuse::{operation.name}({', '.join(arguments)}); }},\n"
        f"           {json.dumps(operation.doc)},\n"
        f"           {', '.join(map(keyword_of, parameters))});\n"
    )


def files() -> dict[str, str]:
    headers = operation_headers()
    bindings = "".join(
        binding_of(header, operation)
        for header in headers
        for operation in header.operations
        if "bound_by_hand" not in operation.tags and not header.is_overloaded(operation)
    )
    choices = "".join(
        f"PIXFUSE_CHOICES({name}, {len(values)}, "
        f'"{", ".join(map(repr, values + SECOND_SPELLINGS.get(name, [])))}");\n'
        for header in headers
        for name, values in header.enums()
        if name not in ENUMS_BOUND_BY_HAND
    )
    return {
        "choices.inc": f"// {NOTICE}\n{choices}",
        "declared.cpp": f'// {NOTICE}\n#include "bindings.hpp"\n#include "operation.hpp"\n\n'
        "void pixfuse::python::bind_declared(nb::module_& module) {\n"
        f"    using namespace nb::literals;\n{bindings}}}\n",
    }
