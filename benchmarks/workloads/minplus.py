"""The rows of min-plus convolution and erosion."""

from functools import partial
from typing import Any

import cupy
import numpy as np
from cupyx.scipy import ndimage as cupy_ndimage

import gimg
from benchmarks import checks
from benchmarks.footprints import disc
from benchmarks.workloads.common import IMAGE, VOLUME, Call, Rows, Workload, noise, words_per_item


def random_kernel(extent: tuple[int, ...], dtype: Any) -> Any:
    top = 1 if np.dtype(dtype).kind == "f" else np.iinfo(dtype).max // 4
    return (np.random.default_rng(0).random(extent) * top).astype(dtype)


def in_cupy(image: Any, kernel: Any, niter: int = 1) -> Call:
    """CuPy subtracts in the array's dtype, so its integer sums wrap."""
    counted = np.isfinite(kernel)
    erosion = {
        "structure": cupy.asarray(-np.where(counted, kernel, 0).astype(image.dtype)),
        "footprint": cupy.asarray(counted),
        "mode": "nearest",
    }

    def call() -> Any:
        result = image
        for _ in range(niter):
            result = cupy_ndimage.grey_erosion(result, **erosion)
        return result

    return call


def convolution(image: Any, kernel: Any, niter: int = 1, peer_share: float = 1) -> Workload:
    return Workload(
        image,
        partial(gimg.inf_convolution, image, kernel, niter=niter),
        lambda result: checks.minplus(result, image, kernel, niter),
        {"CuPy": lambda part: in_cupy(part, kernel, niter)},
        peer_share,
        # An add for each tap, and a three-way minimum for each two.
        1.5 * int(np.isfinite(kernel).sum()) * niter * words_per_item(image),
    )


def weighted(dtype: str, shape: tuple[int, ...], extent: tuple[int, ...]) -> Workload:
    return convolution(noise(shape, dtype), random_kernel(extent, dtype))


def distance_map(shape: tuple[int, ...], niter: int) -> Workload:
    seeds = cupy.where(noise(shape, "float32") < 0.001, np.uint8(0), np.uint8(255))
    return convolution(seeds, gimg.distance_kernel(1, len(shape), np.uint8, ord=1), niter)


def rolling_ball(radius: int) -> Workload:
    rest = radius**2 - np.square(np.indices((2 * radius + 1,) * 2) - radius).sum(0)
    kernel = np.where(rest >= 0, np.round(radius - np.sqrt(abs(rest))), np.inf)
    return convolution(noise((2048, 2048), "uint16"), kernel, peer_share=1 / 8)


def erosion(dtype: str, mask: Any) -> Workload:
    image = noise(IMAGE, dtype)
    ours, theirs = (
        [{"size": mask.shape}] * 2
        if mask.all()
        else [{"footprint": mask}, {"footprint": cupy.asarray(mask)}]
    )
    return Workload(
        image,
        partial(gimg.ndimage.grey_erosion, image, mode="nearest", **ours),
        # Under these footprints, a repeated edge pixel is in the window already.
        lambda result: checks.minplus(result, image, np.where(mask, 0, np.inf)),
        {"CuPy": lambda part: partial(cupy_ndimage.grey_erosion, part, mode="nearest", **theirs)},
        min(1, 1000 / mask.sum()) if not mask.all() else 1,
    )


MANY_AXES = {4: (90,) * 4, 5: (36,) * 5, 6: (20,) * 6}

ROWS: Rows = {
    **{
        f"minplus float32 {side}x{side}": partial(weighted, "float32", IMAGE, (side, side))
        for side in (3, 7, 15)
    },
    "minplus float32 5x5x5": partial(weighted, "float32", VOLUME, (5, 5, 5)),
    "minplus float32 1-D 31": partial(weighted, "float32", (2**26,), (31,)),
    "minplus uint8 3x3 niter10": partial(distance_map, IMAGE, 10),
    "minplus uint8 3x3x3 niter10": partial(distance_map, VOLUME, 10),
    **{
        f"minplus {dtype} 3^{ndim}": partial(weighted, dtype, shape, (3,) * ndim)
        for dtype in ("uint8", "float32")
        for ndim, shape in MANY_AXES.items()
    },
    "minplus uint16 ball100": partial(rolling_ball, 100),
    **{
        f"erode float32 box{side}": partial(erosion, "float32", np.ones((side, side), bool))
        for side in (31, 101, 1001)
    },
    **{
        f"erode uint16 disc{radius}": partial(erosion, "uint16", disc(radius))
        for radius in (15, 50)
    },
}
