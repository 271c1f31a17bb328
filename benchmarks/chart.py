"""Draws the README's chart from the saved results."""

import math

from matplotlib.figure import Figure

from benchmarks import report

JOBS = {
    "median float32 3x3": "Median, 3 x 3",
    "median float32 7x7": "Median, 7 x 7",
    "median float32 31x31": "Median, 31 x 31",
    "minplus float32 7x7": "Min-plus, 7 x 7",
    "erode float32 box31": "Flat erosion, 31 x 31",
    "pad float32 edge": "Padding",
    "affine 2d float32 order1": "Rotation, linear",
    "affine 2d float32 order3": "Rotation, cubic spline",
}
COLOURS = dict(zip(("gimg", *report.PEERS), ("C0", "C1", "C4", "C2"), strict=True))


def draw() -> None:
    results = report.load()
    rows = {label: results["rows"][name] for name, label in JOBS.items() if name in results["rows"]}
    figure = Figure(figsize=(8.5, 4.6), dpi=100, layout="constrained")
    axes, position, middles, bars = figure.subplots(), 0.0, [], {}
    for row in rows.values():
        timed = [library for library in COLOURS if library in row]
        middles.append(position + (len(timed) - 1) / 2)
        for library in timed:
            bars[library] = axes.barh(position, row[library], 0.9, color=COLOURS[library], log=True)
            axes.bar_label(bars[library], [report.figure(row[library])], padding=3, fontsize=8)
            position += 1
        position += 0.7
    axes.set_yticks(middles, list(rows))
    axes.set_ylim(position - 0.7, -1)
    axes.set_xlim(left=10 ** math.floor(math.log10(min(row["gimg"] for row in rows.values()))))
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.set_xlabel("milliseconds, on a logarithmic scale: shorter is faster")
    axes.set_title(f"8192 x 8192 float32, on {results['machine']}", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(bars.values(), bars, loc="lower right", frameon=False)
    figure.savefig(report.PAGE.with_name("speed.png"))
