"""Runs the tutorial's code, and draws each of its pictures from the variable of that name."""

import re
import sys
from pathlib import Path
from typing import Any

import pixfuse as pf

FOLDER = Path(__file__).parent


def main(output: Path) -> None:
    page = FOLDER.with_suffix(".md").read_text(encoding="utf-8")
    variables: dict[str, Any] = {"__name__": "tutorial"}
    for code in re.findall(r"^```python\n(.*?)^```", page, re.M | re.S):
        exec(code, variables)
    for name in re.findall(r"\(tutorial/(\w+)\.png\)", page):
        image: Any = pf.Expr(variables[name])
        (output / f"{name}.png").write_bytes(image._repr_png_())


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else FOLDER)
