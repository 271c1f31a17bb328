"""Rows for arrays as users hold them: colours or time last, transposed, thin, on four axes."""

from functools import partial

from benchmarks.cases import Case, turn
from benchmarks.footprints import disc
from benchmarks.workloads.common import Rows, Workload

SQUARE, RGB, SERIES = (4096, 4096), (4096, 4096, 3), (16, 64, 128, 128)

CASES = {
    "median RGB": Case("median_filter", RGB, "uint8", {"size": (3, 3, 1)}),
    "median time last": Case("median_filter", (64, 64, 64, 32), "float32", {"size": (5, 5, 5, 1)}),
    "erode RGB disc5": Case("grey_erosion", RGB, "uint8", {"footprint": disc(5)[..., None]}),
    "median transposed": Case("median_filter", SQUARE, "float32", {"size": 3}, "Fortran"),
    "median cropped": Case("median_filter", SQUARE, "uint8", {"size": 3}, "crop"),
    "median thin": Case("median_filter", (2**21, 8), "float32", {"size": 3}),
    "median 3x3x3x3": Case("median_filter", SERIES, "float32", {"size": 3}),
    "median 5x7": Case("median_filter", SQUARE, "float32", {"size": (5, 7)}),
    "percentile 100": Case("percentile_filter", SQUARE, "float32", {"percentile": 100, "size": 15}),
    "affine matrix on the GPU": Case(
        "affine_transform", SERIES, "float32", {"matrix": turn(SERIES, (1, 2, 3), 20), "order": 1}
    ),
    "listed coordinates": Case("map_coordinates", (200, 200, 200), "float32", {"order": 1}),
    "zoom 4d": Case("zoom", (16, 32, 64, 64), "float32", {"zoom": 1.5, "order": 1}),
    "shift float64": Case(
        "shift", (128, 256, 256), "float64", {"shift": (0.3, 1.6, -2.2), "order": 1}
    ),
    "pad RGB to RGBA": Case("pad", RGB, "uint8", {"pad_width": ((0, 0), (0, 0), (0, 1))}),
}


def workload(case: Case) -> Workload:
    image, ours, theirs, expected = case.prepare()
    return Workload(
        image, ours, lambda result: case.check(result, expected()), {"CuPy": lambda _: theirs}
    )


ROWS: Rows = {name: partial(workload, case) for name, case in CASES.items()}
