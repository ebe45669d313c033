"""Fails if a folder of src/ uses one that is not below it. docs/architecture.md has the same list."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "src"

# From the bottom up. The folders of one layer do not use each other.
LAYERS = [
    ["core"],
    ["memory"],
    ["ir"],
    ["backend"],
    ["cpu", "cuda", "planner", "ops"],
    ["algorithms", "runtime"],
    ["opencv", "warming"],
]
HEIGHT = {folder: height for height, folders in enumerate(LAYERS) for folder in folders}

STREAM_HEADERS = r"<pixfuse/(stream|eval|graph|fused_scope|pixfuse|detail/ordering)\.hpp>"
BACK_END_HEADERS = r'"(cpu|cuda)/'
# What a folder may not name, although that is below it or public.
FORBIDDEN = {
    "core": rf"{STREAM_HEADERS}|\b(Stream|Queue|Timeline)\b",
    "memory": STREAM_HEADERS,
    "ir": STREAM_HEADERS,
    "ops": rf'{STREAM_HEADERS}|"backend/',
    "algorithms": rf'{STREAM_HEADERS}|"(backend|cpu|cuda|planner)/',
    "runtime": BACK_END_HEADERS,
    "warming": BACK_END_HEADERS,
    # The runtime takes a stream's lock itself, around each of its calls.
    "opencv": rf'{BACK_END_HEADERS}|\.evaluator\b|\bexclusively\(|\.call\("',
}


def breaches(folder: str, text: str) -> Iterator[str]:
    for used in re.findall(r'#include "(\w+)/', text):
        if used != folder and HEIGHT[used] >= HEIGHT[folder]:
            yield f"includes {used}/, which is not below {folder}/"
    if folder in FORBIDDEN and (found := re.search(FORBIDDEN[folder], re.sub(r"//.*", "", text))):
        yield f"{folder}/ may not name {found[0]}"


def main() -> int:
    assert list(breaches("cpu", '#include "cuda/gpu.hpp"')) and list(breaches("core", "Stream stream;"))
    found = [
        f"{path}: {breach}"
        for path in sorted(SOURCES.glob("*/**/*.*"))
        for breach in breaches(path.relative_to(SOURCES).parts[0], path.read_text(encoding="utf-8"))
    ]
    print(*found, sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
