"""The median's rows."""

from functools import partial
from typing import Any

import cupy
import numpy as np
from cupyx.scipy import ndimage as cupy_ndimage
from skimage import data

import gimg
from benchmarks import checks, npp
from benchmarks.footprints import disc
from benchmarks.workloads.common import IMAGE, VOLUME, Call, Rows, Workload, noise, words_per_item

PEERS_MOST_TAPS = 1000  # beyond this, their medians take minutes
# For each pixel, the fewest minima and maxima that kernels/median/networks/ finds.
NETWORK_STEPS = {
    (3, 3): 18,
    (5, 5): 60,
    (7, 7): 120,
    (9, 9): 200,
    (15, 15): 560,
    (3, 3, 3): 100,
    (5, 5, 5): 558,
    (1, 51): 47,
    (51, 1): 47,
}


def median(image: Any, mask: Any, threshold: float | None = None) -> Workload:
    def in_cupy(part: Any) -> Call:
        footprint = cupy.asarray(mask).reshape((1,) * (part.ndim - mask.ndim) + mask.shape)
        window = {"size": footprint.shape} if mask.all() else {"footprint": footprint}

        def call() -> Any:
            medians = cupy_ndimage.median_filter(part, **window)
            if threshold is None:
                return medians
            return cupy.where(part >= medians + np.float32(threshold), medians, part)

        return call

    return Workload(
        image,
        partial(gimg.MedianFilter(image.shape, mask, threshold=threshold), image),
        lambda result: checks.median(result, image, mask, threshold),
        {"CuPy": in_cupy, "NPP": lambda part: npp.median(part, mask)}
        if mask.sum() <= PEERS_MOST_TAPS
        else {},
        min(1, (80 / mask.sum()) ** 2),
        NETWORK_STEPS.get(mask.shape, 0) * mask.all() * words_per_item(image),
    )


def box_median(dtype: str, *window: int) -> Workload:
    return median(noise(VOLUME if len(window) == 3 else IMAGE, dtype), np.ones(window, bool))


def disc_median(dtype: str, radius: int) -> Workload:
    return median(noise(IMAGE, dtype), disc(radius))


def median_of_photograph(dtype: str, side: int) -> Workload:
    """Along slopes and edges, the medians of neighbours lie further apart than on noise."""
    camera = cupy.asarray(data.camera(), "float32")
    image = gimg.ndimage.zoom(camera, IMAGE[0] / len(camera), order=1) + 4 * noise(IMAGE, "float32")
    image *= (1 if dtype == "float32" else np.iinfo(dtype).max) / 260
    return median(image.astype(dtype), np.ones((side, side), bool))


def median_with_nan(side: int) -> Workload:
    image = noise(IMAGE, "float32")
    image[cupy.random.default_rng(1).random(IMAGE, "float32") < 0.01] = np.nan
    return median(image, np.ones((side, side), bool))


ROWS: Rows = {
    **{
        f"median {dtype} {side}x{side}": partial(box_median, dtype, side, side)
        for dtype, sides in {
            "float32": (3, 5, 7, 9, 15, 31, 63, 127, 513),
            "uint16": (3, 5, 7, 15, 31, 63, 127, 513),
            "uint8": (3, 5, 63, 127, 513),
            "float64": (5,),
        }.items()
        for side in sides
    },
    "median float32 1x51": partial(box_median, "float32", 1, 51),
    "median float32 51x1": partial(box_median, "float32", 51, 1),
    "median float32 1x301": partial(box_median, "float32", 1, 301),
    "median float32 3x5": partial(box_median, "float32", 3, 5),
    **{
        f"median float32 {side}x{side}, 1% NaN": partial(median_with_nan, side)
        for side in (3, 5, 9)
    },
    **{
        f"median float32 disc{radius}": partial(disc_median, "float32", radius) for radius in (2, 5)
    },
    "median uint16 disc63": partial(disc_median, "uint16", 63),
    **{
        f"median {dtype} {side}x{side}, photograph": partial(median_of_photograph, dtype, side)
        for dtype, side in (("float32", 31), ("float32", 127), ("uint8", 127), ("uint16", 513))
    },
    "median float32 3x3x3": partial(box_median, "float32", 3, 3, 3),
    "median float32 5x5x5": partial(box_median, "float32", 5, 5, 5),
    "median float32 7x7x7": partial(box_median, "float32", 7, 7, 7),
    "median uint16 stack threshold": lambda: median(
        noise((32, 2048, 2048), "uint16"), np.ones((3, 3), bool), 5000
    ),
}
