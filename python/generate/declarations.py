"""Reads the public headers. They are in clang-format's layout, which is all that this understands."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include" / "pixfuse"
NOTICE = "Written by python/generate from the public headers."

# docs/architecture.md says what each means.
TAGS = {"any_layout", "bound_by_hand", "folds_items", "gives_items", "keeps_values", "mask", "unfused"}

COMMENT = r"(?P<comment>(?:^ *///.*\n)*)"
PARAMETER = re.compile(
    r"(?P<type>.+?) (?:/\*)?(?P<name>\w+)(?:\*/)?(?P<extent>\[\d+\])?(?: = (?P<default>.+))?"
)
FIELD = re.compile(COMMENT + r"^ {4}[\w:<>]+ (?P<name>\w+)(?: = [^;]+)?;(?: +///< (?P<remark>.*))?$", re.M)
OPERATION = re.compile(
    COMMENT + r"^PIXFUSE_API (?!void|Mat|Scalar|Explanation)\S+ (?P<name>\w+)\((?P<parameters>[^;]*)\);", re.M
)


@dataclass(frozen=True)
class Parameter:
    type: str  # Without const and &.
    name: str
    default: str | None


@dataclass(frozen=True)
class Function:
    name: str
    parameters: list[Parameter]
    doc: str
    tags: set[str]


def split_list(text: str) -> list[str]:
    """At the commas that no bracket encloses."""
    items, depth = [""], 0
    for character in " ".join(text.split()):
        depth += (character in "<({") - (character in ">)}")
        if character == "," and depth == 0:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items if item]


def parameter_of(text: str) -> Parameter:
    match = PARAMETER.fullmatch(text)
    if match is None:
        raise ValueError(f"`{text}` is not a parameter with a type and a name")
    kind = match["type"].removeprefix("const ").removesuffix("&") + (match["extent"] or "")
    return Parameter(kind, match["name"], match["default"])


def read_comment(comment: str) -> tuple[str, set[str]]:
    """Its words, and the tags in the lines that start with one."""
    lines = [line.strip().lstrip("/").strip() for line in comment.splitlines()]
    tags = {tag.removeprefix("@") for line in lines if line.startswith("@") for tag in line.split()}
    if not tags <= TAGS:
        raise ValueError(f"unknown tags: {sorted(tags - TAGS)}")
    return "\n".join(line for line in lines if not line.startswith("@")), tags


def function_of(match: re.Match[str], shared_tags: frozenset[str] = frozenset()) -> Function:
    doc, tags = read_comment(match["comment"])
    if not doc and (accessor := re.fullmatch(r"([gs]et)([A-Z]\w*)", match["name"])):
        doc = f"{accessor[1].capitalize()}s the property {accessor[2]}."
    if not doc:
        raise ValueError(f"{match['name']} has no /// comment")
    parameters = [parameter_of(text) for text in split_list(match["parameters"])]
    return Function(match["name"], parameters, doc, tags | shared_tags)


class Header:
    """A header of the native API."""

    def __init__(self, path: Path) -> None:
        self.name = path.name
        self.text = path.read_text(encoding="utf-8")
        opening = re.search(r"((?:^//.*\n)*)^namespace ", self.text, re.M)
        self.introduction, tags = read_comment(opening[1] if opening else "")
        self.operations = [
            function_of(match, frozenset(tags))
            for match in OPERATION.finditer(self.text)
            if re.search(r"\b(Expr|Mat|Cartesian)\b", match[0].removeprefix(match["comment"]))
        ]

    def is_overloaded(self, operation: Function) -> bool:
        return Counter(other.name for other in self.operations)[operation.name] > 1

    def enums(self) -> Iterator[tuple[str, list[str]]]:
        for name, body in re.findall(r"^enum class (\w+) [^{]*\{(.*?)\};", self.text, re.M | re.S):
            yield name, split_list(re.sub(r"//.*", "", body))

    def documented_fields(self) -> Iterator[tuple[str, str]]:
        """Each struct's fields that have a comment, as `Struct.field` and its words."""
        for struct, body in re.findall(r"^struct (\w+) \{\n(.*?)^\};", self.text, re.M | re.S):
            for match in FIELD.finditer(body):
                if doc := read_comment(match["comment"])[0] or match["remark"]:
                    yield f"{struct}.{match['name']}", " ".join(doc.split())

    def options(self, struct: str) -> list[Parameter]:
        """The fields of a struct whose name ends in Options."""
        body = self.text.split(f"struct {struct} {{")[1].split("\n};")[0]
        return [parameter_of(field.strip()) for field in re.sub(r"//.*", "", body).split(";")[:-1]]


def operation_headers() -> list[Header]:
    headers = (Header(path) for path in sorted(INCLUDE.glob("*.hpp")))
    return [header for header in headers if header.operations]
