"""Runs the Python blocks of the README and of the manual. `./dev check-install` runs the README's others."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
BLOCKS = [
    pytest.param(code, id=f"{page}-{index}")
    for page in ("README.md", "docs/python.md", "docs/pytorch.md")
    for index, code in enumerate(re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S))
]


def test_the_manual_has_only_python_blocks():
    fences = re.findall(r"^```(\w+)", (ROOT / "docs/python.md").read_text(), re.M)
    assert set(fences) == {"python"} and len(BLOCKS) > len(fences)


@pytest.mark.parametrize("code", BLOCKS)
def test_a_block_runs(request, code, capsys):
    if "import torch" in code:
        request.getfixturevalue("any_torch")
    if "import cupy" in code:
        request.getfixturevalue("cupy")
    if "pixfuse.dask" in code:
        pytest.importorskip("dask")
    frames = np.random.default_rng(0).integers(0, 256, (6, 48, 64), np.uint8)
    exec(
        code,
        {
            "__name__": "__main__",
            "frames": frames,
            "previous": frames[0],
            "frame": frames[1],
            "zone": frames[2] > 99,
        },
    )
    # A comment after `print` is what it prints.
    promised = re.findall(r"^print\(.*\) +# (.*)$", code, re.M)
    assert not promised or capsys.readouterr().out.splitlines() == promised


def test_the_tutorial_prints_and_draws_what_it_shows(tmp_path, capsys):
    cv2 = pytest.importorskip("cv2")
    folder = ROOT / "docs/tutorial"
    runpy.run_path(str(folder / "draw.py"))["main"](tmp_path)
    promised = re.findall(r"^print\(.*\) +# (.*)$", (ROOT / "docs/tutorial.md").read_text(), re.M)
    assert capsys.readouterr().out.splitlines() == promised
    assert {path.name for path in tmp_path.iterdir()} == {path.name for path in folder.glob("*.png")}
    for path in tmp_path.iterdir():
        # A sine's last bits differ between devices.
        assert cv2.absdiff(cv2.imread(str(path)), cv2.imread(str(folder / path.name))).max() <= 1
