"""The changes to one file's text."""

import bisect
import re
from collections.abc import Iterator
from typing import NamedTuple

from .ours import NAMES
from .theirs import DISTINCT_NAMES, REPLACED_HEADERS, SHARED_NAMES

OUR_NAMESPACE = "pixfuse::opencv"
OUR_HEADER = "pixfuse/opencv.hpp"

# Words and numbers are matched too, so that the quote in 1'000 opens nothing.
TOKEN = re.compile(
    r"""(?P<include>\#[ \t]*include[ \t]*[<"][^>"\n]*[>"])
      | (?P<prose>//(?:\\\r?\n|[^\n])* | /\*.*?(?:\*/|\Z)
                | (?:u8|[uUL])?R"(?P<fence>[^()\s]{0,16})\(.*?(?:\)(?P=fence)"|\Z)
                | "(?:\\\r?.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*')
      | \d[\w.']* | \w+""",
    re.S | re.X,
)
DIRECTIVE = re.compile(
    r"""^\ufeff?[ \t]*\#[ \t]*(?:(?P<opens>if)|(?P<closes>endif)
                                 |include[ \t]*(?P<quoted>[<"](?P<header>.*?)[>"]))""",
    re.M | re.X,
)
NAME = re.compile(r"\b\w+(?:\s*::\s*\w+)*")
NAMESPACE_USE = re.compile(
    r"\b(?:using\s+namespace|namespace\s+(?P<alias>\w+)\s*=)\s*(?:::\s*)?(?P<name>[\w:\s]+);"
)
CV_CUDA = re.compile(r"(?:cv\s*::\s*)?cuda\b")


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def _parts(name: str) -> list[str]:
    return "".join(name.split()).split("::")


class Source:
    def __init__(self, text: str) -> None:
        self.text = text
        # Blanks take the place of comments and literals, so that positions stay.
        self._directives = TOKEN.sub(lambda m: re.sub(r"[^\n]", " ", m[0]) if m["prose"] else m[0], text)
        self._code = TOKEN.sub(lambda m: " " * len(m[0]) if m["include"] else m[0], self._directives)
        self._uses = list(NAMESPACE_USE.finditer(self._code))
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]

    @property
    def opened(self) -> set[str]:
        """The namespaces of its using-directives, and `cv` if it has code inside that."""
        inside = {"cv"} if re.search(r"\bnamespace\s+cv\s*\{", self._code) else set()
        return inside | {"::".join(_parts(use["name"])) for use in self._uses if not use["alias"]}

    def ported(self, opened: frozenset[str]) -> tuple[str, list[tuple[int, str]]]:
        """The new text, and the line of each name that pixfuse lacks. `opened` covers the whole program."""
        edits, lacking = self._change_names(opened)
        edits += self._change_includes(min(edits).start if edits else None, lacking)
        pieces, position = [], 0
        for start, end, text in sorted(edits):
            pieces += [self.text[position:start], text]
            position = end
        lines = [(bisect.bisect(self._line_starts, start), name) for start, name in sorted(lacking)]
        return "".join([*pieces, self.text[position:]]), lines

    def _change_names(self, opened: frozenset[str]) -> tuple[list[Edit], list[tuple[int, str]]]:
        namespaces = {"cv::cuda", OUR_NAMESPACE} | ({"cuda"} if "cv" in opened else set())
        uses = {use.start("name"): use for use in self._uses if "::".join(_parts(use["name"])) in namespaces}
        aliases = {use["alias"] for use in uses.values()}
        edits, lacking = [], []
        for match in NAME.finditer(self._code):
            parts = _parts(match[0])
            before = self._code[max(match.start() - 40, 0) : match.start()].rstrip()
            if before.endswith((".", "->")) or (before.endswith("namespace") and match.start() not in uses):
                continue
            is_qualified = parts[:2] == ["cv", "cuda"]
            is_bare = parts[0] == "cuda" and "cv" in opened and not before.endswith("::")
            member = "".join(parts[2:3] if is_qualified else parts[1:2])
            if (is_qualified or is_bare) and (member in NAMES or match.start() in uses):
                prefix = CV_CUDA.match(match[0])
                assert prefix is not None
                edits.append(Edit(match.start(), match.start() + prefix.end(), OUR_NAMESPACE))
            elif member and member not in NAMES and (is_qualified or parts[0] in aliases):
                lacking.append((match.start(), f"cv::cuda::{member}"))
            elif is_bare and member in DISTINCT_NAMES | SHARED_NAMES:
                lacking.append((match.start(), f"cv::cuda::{member}"))
            elif opened & namespaces and parts[0] in DISTINCT_NAMES - NAMES:
                lacking.append((match.start(), f"cv::cuda::{parts[0]}"))
        return edits, lacking

    def _includes(self) -> Iterator[tuple[int, re.Match[str]]]:
        """Each with the number of conditionals around it."""
        nesting = 0
        for match in DIRECTIVE.finditer(self._directives):
            nesting += bool(match["opens"]) - bool(match["closes"])
            if match["header"]:
                yield nesting, match

    def _end_of_line(self, position: int) -> int:
        following = bisect.bisect(self._line_starts, position)
        return self._line_starts[following] if following < len(self._line_starts) else len(self.text)

    def _change_includes(self, first_use: int | None, lacking: list[tuple[int, str]]) -> list[Edit]:
        edits: list[Edit] = []
        includes = list(self._includes())
        after_ours = -1
        for _, match in includes:
            header, end = match["header"], self._end_of_line(match.end())
            if header in REPLACED_HEADERS:
                repeats = match.start() == after_ours and not self.text[match.end() : end].strip()
                edits.append(
                    Edit(match.start(), end, "")
                    if repeats
                    else Edit(*match.span("quoted"), f"<{OUR_HEADER}>")
                )
                after_ours = end
            elif header.startswith("opencv2/cuda"):
                lacking.append((match.start(), header))
        if first_use is None or edits or any(match["header"] == OUR_HEADER for _, match in includes):
            return edits

        # The CUDA headers came through another. Ours follows the last one that surely takes effect.
        line_end = "\r\n" if "\r\n" in self.text else "\n"
        earlier = [(-nesting, match.end()) for nesting, match in includes if match.end() < first_use]
        start = self._end_of_line(max(earlier)[1]) if earlier else int(self.text.startswith("\ufeff"))
        return [Edit(start, start, f"#include <{OUR_HEADER}>{line_end}")]
