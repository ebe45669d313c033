"""docs/operations.md, from the declarations of the operations."""

import re
import textwrap

from cv2_spelling import without_details
from declarations import INCLUDE, NOTICE, Function, Header, operation_headers

OPENING = f"""\
<!-- {NOTICE} `./dev format` renews it. -->
# Operations

Every operation takes expressions and returns one; a `Mat`, a number and a `Scalar` are expressions.
[runtime.md](runtime.md) says how they are evaluated, and [numerics.md](numerics.md) how they round.

- Images must have the same size. A scalar, on either side, serves every pixel.
- Channel counts must be equal, or 1: one channel, like one number, serves them all.
- `depth` names the result's depth. What is in brackets may be left out.
- A mask on an output goes to `eval`: `eval({{{{target, a + b, mask}}}}, stream)`.
- In C++, `+ - * /`, the comparisons and `& | ^ ~ << >>` stand for the operations of that meaning.

Operations take all depths and channel counts unless noted. They fuse with what is around them, except those
marked ◆, whose operands and result pass through memory.
"""
# The adapter's headers of operations, as against those of its classes for memory and streams.
OPERATION_HEADER = re.compile(r"^(?: {4}detail::(?:apply|run)\(stream| +return detail::create<)", re.M)


def paragraph(text: str) -> str:
    return textwrap.fill(text, 110, break_on_hyphens=False).replace("*", r"\*")


def row_of(operation: Function) -> str:
    needed = ", ".join(p.name for p in operation.parameters if p.default is None)
    optional = ", ".join(p.name for p in operation.parameters if p.default is not None)
    call = f"`{operation.name}({needed}{f'[, {optional}]' if optional else ''})`"
    doc = re.sub(r"[|*]", r"\\\g<0>", " ".join(operation.doc.split()))
    return f"| {call}{' ◆' * ('unfused' in operation.tags)} | {doc} |"


def section_of(header: Header) -> str:
    remarks = re.findall(r"^((?://(?!/).*\n)+)\n", header.text, re.M)
    prose = [*header.introduction.split("\n\n"), *(remark.replace("//", "") for remark in remarks)]
    kinds = [f"- `{name}`: {', '.join(f'`{value}`' for value in values)}" for name, values in header.enums()]
    for struct in re.findall(r"^struct (\w+Options) ", header.text, re.M):
        kinds.append(f"- `{struct}`: {', '.join(f'`.{field.name}`' for field in header.options(struct))}")
    kinds += [f"- `{name}`: {doc}".replace("*", r"\*") for name, doc in header.documented_fields()]
    parts = [
        f"## `{header.name}`",
        *(paragraph(" ".join(text.split())) for text in prose),
        "\n".join(["| Operation | Result |", "|---|---|", *map(row_of, header.operations)]),
        "\n".join(kinds),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def adapter_section() -> str:
    rows = []
    for path in sorted((INCLUDE / "opencv").glob("*.hpp")):
        text = without_details(path.read_text(encoding="utf-8"))
        if OPERATION_HEADER.search(text):
            names = dict.fromkeys(re.findall(r"^(?:inline )?[\w:<>]+ (\w+)\(", text, re.M))
            names |= dict.fromkeys(map("::".join, re.findall(r"static cv::Ptr<(\w+)> (\w+)", text)))
            rows.append(f"| `opencv/{path.name}` | {', '.join(f'`{name}`' for name in names)} |\n")
    return (
        "## cv::cuda's names\n\n[porting.md](porting.md) says how they differ from OpenCV's.\n\n"
        "| Header | Functions |\n|---|---|\n" + "".join(rows)
    )


def page() -> str:
    return "\n".join([OPENING, *map(section_of, operation_headers()), adapter_section()])
