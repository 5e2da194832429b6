"""Draws docs/pictures/speed.png from the tables in docs/performance.md: python benchmarks/chart.py"""

from __future__ import annotations

from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parents[1] / "docs"
COLUMN = "Times the loop"
# Each bar, and how its row starts.
BARS = {
    "ONNX Runtime loop, U-Net/ResNet-34": "The loop over U-Net/ResNet-34",
    "Default model, 17 Mpx": "17 Mpx",
    "Default model, 168 Mpx": "168 Mpx",
    "ONNX Runtime loop, MCD-Net": "The loop over the authors' layers",
    "MCD-Net, 17 Mpx": "17 Mpx, `auto`",
    "MCD-Net, 168 Mpx": "168 Mpx, `auto`",
}


def ratios() -> dict[str, str]:
    """The cell of each row in that column, by its first cell."""
    found = {}
    for block in (DOCS / "performance.md").read_text(encoding="utf-8").split("\n\n"):
        head, *rows = ([cell.strip() for cell in line.split("|")[1:]] for line in block.strip().splitlines())
        if COLUMN in head:
            found |= {row[0]: row[head.index(COLUMN)] for row in rows}
    return found


if __name__ == "__main__":
    by_row = ratios()
    figure, figures = Figure((7, 2.9), layout="constrained"), [by_row[row] for row in BARS.values()]
    axes = figure.subplots()
    colours = ["#999999" if "loop" in name else "#0072b2" for name in BARS]
    axes.bar_label(axes.barh(list(BARS), list(map(float, figures)), color=colours), figures, padding=3)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Times its loop, on two cores")
    figure.savefig(DOCS / "pictures/speed.png", dpi=100)
