"""Keeps the sweeps' results, and makes the plots and summaries in the docs from them."""

import csv
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from benchmarks import report

NAMES = ("median", "minplus")
NEAR_A_COPY = 1.25


class Point(NamedTuple):
    """Times are in milliseconds."""

    dtype: str
    image: str
    side: int
    gimg: float
    cupy: float | None
    copy: float

    def __str__(self) -> str:
        return f"{self.dtype}, {self.image}, {self.side} x {self.side}"


def _results(name: str) -> Path:
    return report.RESULTS.with_name(f"{name}_sweep.csv")


def save(name: str, points: list[Point]) -> None:
    with _results(name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([Point._fields, *points])


def load(name: str) -> list[Point]:
    with _results(name).open() as file:
        return [
            Point(dtype, image, int(side), float(ours), float(peer) if peer else None, float(copy))
            for dtype, image, side, ours, peer, copy in list(csv.reader(file))[1:]
        ]


def plot(name: str, points: list[Point]) -> None:
    figure = Figure(figsize=(13, 4.2), layout="constrained")
    dtypes = list(dict.fromkeys(point.dtype for point in points))
    for axes, dtype in zip(figure.subplots(1, len(dtypes), sharey=True), dtypes, strict=True):
        for colour, image in enumerate(dict.fromkeys(point.image for point in points)):
            _, _, sides, ours, peer, copy = zip(
                *(p for p in points if p[:2] == (dtype, image)), strict=True
            )
            axes.loglog(sides, ours, f"C{colour}-", label=image, linewidth=1.2)
            axes.loglog(sides, peer, f"C{colour}--", linewidth=0.8)
        axes.axhline(copy[0], color="grey", linestyle=":")
        ticks = [side for side in (2, 3, 5, 9, 15, 33, 63, 127) if side in sides]
        axes.set_xticks(ticks, map(str, ticks))
        axes.set_xticks([], minor=True)
        axes.set(title=dtype, xlabel="window side")
    figure.axes[0].set_ylabel("ms: gimg (solid), CuPy (dashed), copy (dotted)")
    figure.axes[0].legend(fontsize=8)
    figure.savefig(report.PAGE.with_name(f"{name}_sweep.png"), dpi=80)


def _least_gain(points: list[Point], kind: str) -> str:
    gains = [(p.cupy / p.gimg, p) for p in points if p.cupy and p.gimg > NEAR_A_COPY * p.copy]
    gain, closest = min(gains)
    return (
        f"- Among the {kind} slower than {NEAR_A_COPY} times a copy, the least gain over CuPy\n"
        f"  is {gain:.1f} times ({closest}).\n"
    )


def summary(points: list[Point]) -> str:
    flat = [point for point in points if point.image == "flat"]
    others = [point for point in points if point.image != "flat"]
    aligned = {(p.dtype, p.side): p.gimg for p in points if p.image == "noise"}
    cost, worst = max(
        (p.gimg / aligned[p.dtype, p.side], p) for p in points if p.image == "width 8191"
    )
    return (
        _least_gain(others, "weighted points" if flat else "points")
        + (_least_gain(flat, "flat points") if flat else "")
        + f"- An odd width costs at most {cost:.2f} times an aligned one ({worst})."
    )


def update_page(name: str) -> None:
    points = load(name)
    plot(name, points)
    report.replace_section(f"{name} sweep", summary(points))
