"""Times the median, or min-plus, at every window side and width of item, beside CuPy."""

import argparse
import itertools
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any, NamedTuple

import cupy
import numpy as np
from cupyx.scipy import ndimage as cupy_ndimage
from skimage import data

import gimg
from benchmarks import checks, sweep_report
from benchmarks.measure import copy_time
from benchmarks.timing import milliseconds
from benchmarks.workloads import minplus
from benchmarks.workloads.common import IMAGE, Call, noise

# CuPy needs minutes beyond this side, and is timed on just enough pixels to fill the GPU.
CUPY_LAST_SIDE, CUPY_LEAST_PIXELS = 33, 2**19


class Sweep(NamedTuple):
    sides: tuple[int, ...]
    dtypes: tuple[str, ...]
    cases: tuple[str, ...]
    # (case, image, side) -> gimg's call, whose result it has checked; and CuPy's
    ours: Callable[[str, Any, int], Call]
    theirs: Callable[[str, Any, int], Call]
    cupy_growth: int  # its time goes with this power of the side


def make_image(case: str, dtype: str) -> Any:
    if case == "photograph":
        camera = cupy.asarray(data.camera()).astype(dtype)
        return gimg.pad(camera, (0, IMAGE[0] - len(camera)), "symmetric")
    if case == "constant":
        return cupy.ones(IMAGE, dtype)
    shapes = {"width 8191": (IMAGE[0], IMAGE[1] - 1), "64 x 64 frames": (2**14, 64, 64)}
    return noise(shapes.get(case, IMAGE), dtype)


def our_median(case: str, image: Any, side: int) -> Call:
    mask = np.ones((side, side), bool)
    run = partial(gimg.MedianFilter(image.shape, mask), image)
    checks.median(run(), image, mask, None, taps=2**22)
    return run


def cupy_median(case: str, image: Any, side: int) -> Call:
    return partial(cupy_ndimage.median_filter, image, (1, side, side)[-image.ndim :])


def our_minplus(case: str, image: Any, side: int) -> Call:
    kernel = minplus.random_kernel((side, side), image.dtype) * (case != "flat")
    run = partial(gimg.inf_convolution, image, kernel)
    checks.minplus(run(), image, kernel, taps=2**18)
    return run


def cupy_minplus(case: str, image: Any, side: int) -> Call:
    if case == "flat":
        return partial(cupy_ndimage.grey_erosion, image, (side, side), mode="nearest")
    return minplus.in_cupy(image, minplus.random_kernel((side, side), image.dtype))


SWEEPS = {
    "median": Sweep(
        (*range(2, 34), 63, 127),
        ("uint8", "uint16", "float32", "float64"),
        ("noise", "width 8191", "photograph", "constant", "64 x 64 frames"),
        our_median,
        cupy_median,
        4,
    ),
    "minplus": Sweep(
        tuple(range(2, 34)),
        ("uint8", "uint16", "int32", "int64", "float32", "float64"),
        ("noise", "width 8191", "flat"),
        our_minplus,
        cupy_minplus,
        2,
    ),
}


def compile_cupy(name: str, side: int, dtype: str) -> None:
    """Fills CuPy's cache on disk: one at a time, its compiles would take most of the run."""
    for case in SWEEPS[name].cases:
        shape = (2, 64, 64) if "frames" in case else (64, 64)
        SWEEPS[name].theirs(case, cupy.zeros(shape, dtype), side)()


def cupy_time(sweep: Sweep, case: str, image: Any, side: int) -> float:
    share = 1 if case == "flat" else min(1, (6 / side) ** sweep.cupy_growth)
    part = image[: int(max(image.size * share, CUPY_LEAST_PIXELS) // image[0].size)]
    time = milliseconds(sweep.theirs(case, part, side), runs=1, run_length=4)
    return round(time * image.size / part.size, 4)


def measure(sweep: Sweep, sides: list[int], with_cupy: list[int]) -> Iterator[sweep_report.Point]:
    for dtype, case in itertools.product(sweep.dtypes, sweep.cases):
        image = make_image(case, dtype)
        copy, times = copy_time(image), []
        for side in sides:
            times.append(round(milliseconds(sweep.ours(case, image, side), 3, run_length=4), 4))
            peer = cupy_time(sweep, case, image, side) if side in with_cupy else None
            yield sweep_report.Point(dtype, case, side, times[-1], peer, copy)
        print(f"{dtype:8}{case:15}", *(f"{time:.3g}" for time in times), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("sides", nargs="*", type=int, help="time gimg alone at these; save nothing")
    parser.add_argument("--of", choices=SWEEPS, default="median", help="the operation")
    arguments = parser.parse_args()
    name, chosen = arguments.of, arguments.sides
    sweep = SWEEPS[name]
    with_cupy = [] if chosen else [side for side in sweep.sides if side <= CUPY_LAST_SIDE]
    with ProcessPoolExecutor(min(len(os.sched_getaffinity(0)), 12), get_context("spawn")) as pool:
        jobs = itertools.product(with_cupy, sweep.dtypes)
        for compiled in [pool.submit(compile_cupy, name, *job) for job in jobs]:
            compiled.result()
    points = list(measure(sweep, chosen or list(sweep.sides), with_cupy))
    if not chosen:
        sweep_report.save(name, points)
        sweep_report.update_page(name)


if __name__ == "__main__":
    main()
