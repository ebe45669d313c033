"""Writes what follows from the public headers: `generate bindings FOLDER`, or `generate reference`."""

import argparse
from pathlib import Path

import cv2_spelling
import native_spelling
import reference


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("bindings").add_argument("folder", type=Path)
    commands.add_parser("reference")
    arguments = parser.parse_args()
    if arguments.command == "reference":
        print(reference.page(), end="")
        return
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, text in (native_spelling.files() | cv2_spelling.files()).items():
        (arguments.folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
