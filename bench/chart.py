"""Draws docs/speed.svg and docs/imaging.svg from the recorded results: python3 bench/chart.py"""

import csv
import math
from pathlib import Path

BENCH = Path(__file__).resolve().parent
WIDTH, LEFT, RIGHT, TOP, ROW = 760, 190, 30, 64, 15
MOST = 20
OURS, PEER, NPP = "#1a7f37", "#cf4a22", "#6e7781"


def rows_at_4k(path: Path) -> dict[str, dict[str, str]]:
    with path.open(newline="") as file:
        rows = csv.DictReader(line for line in file if not line.startswith("#"))
        return {row["case"]: row for row in rows if row["width"] == "3840"}


def across(ratio: float) -> float:
    return round(LEFT + 15 + (WIDTH - LEFT - RIGHT - 15) * math.log(ratio) / math.log(MOST), 1)


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = "#24292f") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def opening(bottom: int, title: str) -> list[str]:
    return [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 10}" '
        'font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(10, 20, title),
    ]


def scale(bottom: int) -> list[str]:
    return [
        f'<path d="M{across(ratio)} {TOP - 12}V{bottom}" stroke="#d0d7de"/>\n'
        + text(across(ratio), TOP - 18, f"{ratio}x", "middle")
        for ratio in (1, 1.5, 2, 3, 5, 10, MOST)
    ]


def imaging_chart() -> str:
    ours = rows_at_4k(BENCH / "results" / "h100.csv")
    gains = []
    for name, row in rows_at_4k(BENCH / "peers" / "imaging-h100.csv").items():
        if name in ours:
            times = [time for column, time in row.items() if column.endswith("_us")] + [ours[name]["npp_us"]]
            best = min(float(time) for time in times if time)
            gains.append((best / float(ours[name]["pixfuse_us"]), name.removeprefix("imgproc_")))
    bottom = TOP + ROW * len(gains)
    parts = opening(
        bottom, "The best peer's time over pixfuse's, on an H100 at 4K. Right is faster."
    ) + scale(bottom)
    for index, (gain, name) in enumerate(sorted(gains, reverse=True)):
        y, end = TOP + ROW * index, across(min(gain, MOST))
        colour = OURS if gain >= 1 else PEER
        parts.append(text(LEFT - 50, y + 4, name, "end"))
        parts.append(f'<path d="M{across(1)} {y}H{end}" stroke="{colour}" stroke-width="8"/>')
        parts.append(text(max(end, across(1)) + 3, y + 4, f"{gain:.1f}"))
    return "\n".join([*parts, "</svg>\n"])


def arithmetic_chart() -> str:
    ours = rows_at_4k(BENCH / "results" / "h100.csv")
    peer = {
        name: float(list(row.values())[-1])
        for name, row in rows_at_4k(BENCH / "peers" / "opencv-cuda-h100.csv").items()
    }
    # For these the limit is no yardstick: they take several passes, or cross the bus.
    names = [name for name in ours if name in peer and not name.startswith(("dft_", "convolve_", "host_"))]
    names.sort(key=lambda name: -peer[name] / float(ours[name]["limit_us"]))
    bottom = TOP + ROW * len(names)
    parts = [
        *opening(bottom, "Time over the memory limit on an H100 at 4K. Left is faster."),
        text(430, 20, "● pixfuse", colour=OURS),
        text(510, 20, "● OpenCV CUDA", colour=PEER),
        text(620, 20, "○ NPP", colour=NPP),
        *scale(bottom),
    ]
    for index, name in enumerate(names):
        y, row = TOP + ROW * index, ours[name]
        limit = float(row["limit_us"])
        mine, theirs = across(float(row["pixfuse_us"]) / limit), across(peer[name] / limit)
        parts.append(text(LEFT - 5, y + 4, name, "end"))
        parts.append(f'<path d="M{mine} {y}H{theirs}" stroke="#afb8c1"/>')
        if row["npp_us"]:
            npp = across(min(float(row["npp_us"]) / limit, MOST))
            parts.append(f'<circle cx="{npp}" cy="{y}" r="3.5" fill="white" stroke="{NPP}"/>')
        parts.append(f'<circle cx="{theirs}" cy="{y}" r="4" fill="{PEER}"/>')
        parts.append(f'<circle cx="{mine}" cy="{y}" r="4" fill="{OURS}"/>')
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    for name, chart in ("speed", arithmetic_chart), ("imaging", imaging_chart):
        (BENCH.parent / "docs" / f"{name}.svg").write_text(chart(), encoding="utf-8")
