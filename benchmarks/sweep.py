"""Times the median at every window side, key width and kind of image, beside CuPy."""

import argparse
import itertools
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import cupy
import numpy as np
from cupyx.scipy import ndimage as cupy_ndimage
from skimage import data

import gimg
from benchmarks import checks, sweep_report
from benchmarks.measure import copy_time
from benchmarks.timing import milliseconds
from benchmarks.workloads import IMAGE, noise

SIDES = (*range(2, 34), 63, 127)
DTYPES = ("uint8", "uint16", "float32", "float64")
# CuPy needs minutes beyond this side, and is timed on just enough pixels to fill the GPU.
CUPY_LAST_SIDE, CUPY_LEAST_PIXELS = 33, 2**19


def images(dtype: str) -> Iterator[tuple[str, Any]]:
    yield "noise", noise(IMAGE, dtype)
    yield "width 8191", noise((IMAGE[0], IMAGE[1] - 1), dtype)
    camera = cupy.asarray(data.camera()).astype(dtype)
    yield "photograph", gimg.pad(camera, (0, IMAGE[0] - len(camera)), "symmetric")
    yield "constant", cupy.ones(IMAGE, dtype)
    yield "64 x 64 frames", noise(IMAGE, dtype).reshape(-1, 64, 64)


def cupy_median(image: Any, side: int) -> Any:
    return cupy_ndimage.median_filter(image, (1, side, side)[-image.ndim :])


def compile_cupy(case: tuple[int, str, int]) -> None:
    """Fills CuPy's cache on disk: one at a time, its compiles would take most of the run."""
    side, dtype, ndim = case
    cupy_median(cupy.zeros((2, 64, 64)[-ndim:], dtype), side)


def cupy_time(image: Any, side: int) -> float:
    pixels = max(image.size * min(1, (6 / side) ** 4), CUPY_LEAST_PIXELS)
    part = image[: int(pixels // image[0].size)]
    return round(
        milliseconds(partial(cupy_median, part, side), runs=1, run_length=4)
        * image.size
        / part.size,
        4,
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("sides", nargs="*", type=int, help="time gimg alone at these; save nothing")
    chosen = parser.parse_args().sides
    with_cupy = [] if chosen else [side for side in SIDES if side <= CUPY_LAST_SIDE]
    with ProcessPoolExecutor(8, get_context("spawn")) as pool:
        list(pool.map(compile_cupy, itertools.product(with_cupy, DTYPES, (2, 3))))

    points: list[sweep_report.Point] = []
    for dtype in DTYPES:
        for name, image in images(dtype):
            copy, times = copy_time(image), []
            for side in chosen or SIDES:
                mask = np.ones((side, side), bool)
                run = partial(gimg.MedianFilter(image.shape, mask), image)
                checks.median(run(), image, mask, None, taps=2**22)
                times.append(round(milliseconds(run, runs=3, run_length=4), 4))
                peer = cupy_time(image, side) if side in with_cupy else None
                points.append(sweep_report.Point(dtype, name, side, times[-1], peer, copy))
            print(f"{dtype:8}{name:15}", *(f"{time:.3g}" for time in times), flush=True)
    if not chosen:
        sweep_report.save(points)
        sweep_report.update_page()


if __name__ == "__main__":
    main()
