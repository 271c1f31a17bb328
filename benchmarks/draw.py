"""Draws calls as users make them, over functions, kinds of array, dtypes, layouts and windows."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks.cases import LAYOUTS, Case, Shape, turn
from benchmarks.footprints import disc

Rng = np.random.Generator
MOST_TAPS_READ = 1.5e9  # by a rank filter, to keep CuPy's time short
MOST_MASK_ITEMS = 10**9  # CuPy's variance of narrow integers takes a whole array for each label


class Data(NamedTuple):
    shape: Shape
    axes: tuple[int, ...]  # those that are filtered; the rest count frames, colours or times


def pick(rng: Rng, *choices: Any) -> Any:
    return choices[rng.integers(len(choices))]


def draw_data(rng: Rng) -> Data:
    items = 2 ** rng.uniform(19, 25)

    def sides(count: int, others: int = 1) -> Shape:
        side = (items / others) ** (1 / count) * rng.uniform(0.7, 1.4, count)
        step = pick(rng, 1, 16)
        return tuple(max(round(each / step), 1) * step for each in side)

    frames, colours, patch = pick(rng, 8, 20, 64), pick(rng, 3, 3, 4), pick(rng, 9, 16, 28, 32, 64)
    return pick(
        rng,
        *[Data(sides(2), (0, 1))] * 4,
        *[Data(sides(3), (0, 1, 2))] * 2,
        *[Data((*sides(2, colours), colours), (0, 1))] * 2,
        Data((frames, *sides(2, frames)), (1, 2)),
        Data((*sides(2, frames), frames), (0, 1)),
        Data((*sides(3, frames), frames), (0, 1, 2)),
        Data((frames, *sides(3, frames)), pick(rng, (1, 2, 3), (0, 1, 2, 3))),
        Data((*sides(1, patch**2), patch, patch), (1, 2)),
        Data((*sides(1, patch), patch), pick(rng, (0,), (1,), (0, 1))),
        Data(sides(1), (0,)),
    )


def _spread(data: Data, values: Any, other: Any) -> tuple[Any, ...]:
    given = dict(zip(data.axes, np.broadcast_to(values, len(data.axes)).tolist(), strict=True))
    return tuple(given.get(axis, other) for axis in range(len(data.shape)))


def _window(rng: Rng, data: Data, most_taps: float) -> dict[str, Any]:
    count = len(data.axes)
    longest = min(most_taps ** (1 / count), *(data.shape[axis] for axis in data.axes))
    sides = [
        side for side in (3, 3, 3, 4, 5, 5, 7, 9, 11, 15, 21, 31, 51) if side <= max(longest, 3)
    ]
    mode, side = pick(rng, "reflect", "reflect", "nearest", "constant", "wrap"), pick(rng, *sides)
    if count in (2, 3) and rng.random() < 0.3:
        footprint = disc(side // 2, count).reshape(_spread(data, side | 1, 1))
        return {"footprint": footprint, "mode": mode}
    size = pick(rng, side, side, [pick(rng, 1, *sides) for _ in range(count - 1)] + [side])
    return {"size": _spread(data, size, 1), "mode": mode}


def rank_filter(rng: Rng, data: Data) -> tuple[str, dict[str, Any]]:
    window = _window(rng, data, min(MOST_TAPS_READ / math.prod(data.shape), 250))
    if rng.random() < 0.7:
        return "median_filter", window
    return "percentile_filter", window | {"percentile": pick(rng, 5, 25, 90, 100)}


def morphology(rng: Rng, data: Data) -> tuple[str, dict[str, Any]]:
    names = ("minimum_filter", "maximum_filter", "grey_erosion", "grey_dilation", "grey_opening")
    return pick(rng, *names, "morphological_gradient"), _window(rng, data, 1000)


def interpolation(rng: Rng, data: Data) -> tuple[str, dict[str, Any]]:
    count = len(data.axes)
    has_short_lines = (
        len(data.shape) in (2, 3) and max(data.shape) < 2**15
    )  # or CuPy's spline fails
    order = pick(rng, 0, 1, 1, 1, 3 if has_short_lines else 1)
    options = {"order": order, "mode": pick(rng, "constant", "constant", "nearest", "reflect")}
    if options == {"order": 3, "mode": "reflect"} and min(data.shape) < 20:
        options["mode"] = "mirror"  # or CuPy's spline misses the samples of the short axis
    degrees = round(rng.uniform(-40, 40), 1)
    calls = [
        ("shift", {"shift": _spread(data, rng.uniform(-5, 5, count).round(2) + 0.003, 0)}),
        (
            "zoom",
            {
                "zoom": _spread(data, pick(rng, 0.37, 0.7, 1.3, 2 ** (2 / count)), 1),
                "mode": "nearest",
            },
        ),
    ]
    if count > 1:
        calls.append(("affine_transform", {"matrix": turn(data.shape, data.axes, degrees)}))
        calls.append(("rotate", {"angle": degrees, "axes": data.axes[-2:], "reshape": False}))
    if count == len(data.shape):
        calls.append(("map_coordinates", {}))
    name, arguments = pick(rng, *calls)
    return name, options | arguments


def linear(rng: Rng, data: Data) -> tuple[str, dict[str, Any]]:
    count, sigma = len(data.axes), pick(rng, 0.7, 1, 1.5, 2, 3, 5, 12)
    side = pick(rng, 3, 3, 5, 7, 9, 15) if count < 3 else pick(rng, 3, 3, 5)
    weights = rng.dirichlet(np.ones(side**count)).reshape(_spread(data, side, 1))
    calls: list[tuple[str, dict[str, Any]]] = [
        *[("gaussian_filter", {"sigma": _spread(data, sigma, 0)})] * 3,
        ("uniform_filter", {"size": _spread(data, pick(rng, 3, 5, 9, 21, 51), 1)}),
        ("convolve", {"weights": weights}),
    ]
    if count == len(data.shape):
        calls += [
            (pick(rng, "sobel", "laplace"), {}),
            (pick(rng, "gaussian_laplace", "gaussian_gradient_magnitude"), {"sigma": sigma}),
        ]
    name, arguments = pick(rng, *calls)
    return name, arguments | {"mode": pick(rng, "reflect", "reflect", "nearest", "constant")}


def masks(rng: Rng, data: Data) -> tuple[str, dict[str, Any]]:
    count = len(data.axes)
    if len(data.shape) < 4 and rng.random() < 0.4:
        cross = disc(1, count).reshape(_spread(data, 3, 1))
        structure = np.pad(cross, [(int(side == 1),) * 2 for side in cross.shape])
        # CuPy's fill is not SciPy's across frames, nor on a signal, where it fills the last gap.
        fills = count == len(data.shape) and rng.random() < 0.3 and count > 1
        return "binary_fill_holes" if fills else "label", {"structure": structure}
    window = _window(rng, data, 400)
    structure = window["footprint"] if "footprint" in window else np.ones(window["size"], bool)
    name = pick(rng, "binary_erosion", "binary_dilation", "binary_opening", "binary_closing")
    return name, {"structure": structure, "iterations": pick(rng, 1, 1, 3), "brute_force": True}


def measuring(rng: Rng, data: Data) -> tuple[str, dict[str, Any]]:
    # CuPy's distances take two or three axes, and pad them to one length.
    if len(data.shape) in (2, 3) and max(data.shape) < 3 * min(data.shape) and rng.random() < 0.6:
        return "distance_transform_edt", {}
    name = pick(rng, "sum_labels", "mean", "variance", "maximum")
    most = MOST_MASK_ITEMS // math.prod(data.shape) if name == "variance" else math.inf
    return name, {"index": np.arange(1, min(pick(rng, 3, 30, 300), most) + 1)}


def quantiles(rng: Rng, data: Data) -> tuple[str, dict[str, Any]]:
    """Of all items, of each frame or colour, or along one axis."""
    axis = pick(rng, None, data.axes, 0, -1)
    if rng.random() < 0.6:
        return "median", {"axis": axis}
    return "percentile", {"q": pick(rng, 90, (1, 99.8)), "axis": axis}


def padding(rng: Rng, data: Data) -> tuple[str, dict[str, Any]]:
    widths = tuple((width, width) for width in _spread(data, pick(rng, 1, 2, 7, 32), 0))
    return "pad", {"pad_width": widths, "mode": pick(rng, "constant", "edge", "reflect")}


FAMILIES: list[Callable[[Rng, Data], tuple[str, dict[str, Any]]]] = [
    *[rank_filter, morphology, linear, interpolation] * 3,
    *[masks] * 2,
    measuring,
    quantiles,
    padding,
]


def draw_cases(seed: int, count: int) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    for _ in range(count):
        data = draw_data(rng)
        function, arguments = pick(rng, *FAMILIES)(rng, data)
        dtype = pick(rng, "float32", "float32", "float32", "uint8", "uint16", "float64")
        dtype = "bool" if function.startswith(("label", "binary", "distance")) else dtype
        yield Case(function, data.shape, dtype, arguments, pick(rng, *["C"] * 6, *LAYOUTS))
