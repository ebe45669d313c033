"""Finding, reading and replacing the files."""

import codecs
import difflib
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from .source import Source

SUFFIXES = {".c++", ".cc", ".cpp", ".cu", ".cuh", ".cxx", ".h", ".h++", ".hh", ".hpp", ".hxx", ".inl", ".ipp"}


def _sources_in(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        files = (Path(folder, name) for name in sorted(names))
        yield from (file for file in files if file.suffix.lower() in SUFFIXES and file.is_file())


class _File:
    def __init__(self, path: Path) -> None:
        self.path = path
        content = path.read_bytes()
        # Every other encoding of C++ has ASCII's syntax, and its other bytes pass through as they are.
        marks = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
        self.encoding = marks.get(content[:2], "utf-8")
        try:
            self.source = Source(content.decode(self.encoding, "surrogateescape"))
        except UnicodeError as error:
            raise ValueError(f"{path}: {error}") from error

    def diff(self, ported: str) -> bytes:
        # Not splitlines(), which also ends a line at a form feed.
        old, new = (io.StringIO(text, newline="\n").readlines() for text in (self.source.text, ported))
        lines = difflib.unified_diff(old, new, str(self.path), str(self.path))
        text = "".join(
            line if line[-1] == "\n" else line + "\n\\ No newline at end of file\n" for line in lines
        )
        return text.encode("utf-8", "surrogateescape")

    def write_beside(self, ported: str) -> Path:
        if not os.access(self.path, os.W_OK):
            raise PermissionError(f"{self.path} is read-only")
        with tempfile.NamedTemporaryFile(dir=self.path.resolve().parent, suffix=".port", delete=False) as new:
            try:
                new.write(ported.encode(self.encoding, "surrogateescape"))
                new.flush()
                shutil.copymode(self.path, new.name)
            except OSError:
                os.unlink(new.name)
                raise
        return Path(new.name)


def _replace_all(changes: Sequence[tuple[_File, str]]) -> None:
    """No file changes until all the new ones are written."""
    written: list[Path] = []
    try:
        for file, ported in changes:
            written.append(file.write_beside(ported))
        for (file, _), new in zip(changes, written):
            new.replace(file.path.resolve())
    finally:
        for new in written:
            new.unlink(missing_ok=True)


def port_paths(paths: Sequence[Path], write: bool) -> None:
    """Prints a diff or applies it. What pixfuse lacks goes to standard error."""
    found = {file.resolve(): file for path in paths for file in _sources_in(path)}
    if not found:
        raise ValueError(f"there is no C++ source in {', '.join(map(str, paths))}")
    files = [_File(path) for path in found.values()]
    # One header's directives hold in every file that includes it.
    opened = frozenset[str]().union(*(file.source.opened for file in files))
    changes = []
    for file in files:
        ported, lacking = file.source.ported(opened)
        if ported != file.source.text:
            changes.append((file, ported))
        for line, name in lacking:
            print(f"{file.path}:{line}: pixfuse lacks {name}", file=sys.stderr)
    if write:
        _replace_all(changes)
    else:
        sys.stdout.buffer.writelines(file.diff(ported) for file, ported in changes)
        sys.stdout.flush()
    outcome = "changed" if write else "would change; --write changes them"
    print(f"{len(changes)} of {len(files)} files {outcome}", file=sys.stderr)
