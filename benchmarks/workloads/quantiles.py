"""The rows of medians and percentiles along whole axes."""

from functools import partial
from typing import Any

import cupy
import numpy as np

import gimg
from benchmarks.workloads.common import IMAGE, VOLUME, Call, Rows, Workload, noise

FRAMES, CONTRAST_LIMITS = (32, 2048, 2048), (1, 99.8)
CHECKED_LINES = 3000


def median(name: str, shape: tuple[int, ...], dtype: str, axis: int) -> Workload:
    image = noise(shape, dtype)
    if name == "nanmedian":
        image[cupy.random.default_rng(1).random(shape, "float32") < 0.01] = np.nan

    def in_cupy(part: Any) -> Call:
        return partial(getattr(cupy, name), part, axis)

    def in_torch(part: Any) -> Call:
        """It gives the lower of the middle two."""
        import torch

        if dtype == "uint16":
            raise NotImplementedError
        return partial(getattr(torch, name), torch.as_tensor(part, device="cuda"), axis)

    def check(result: Any) -> None:
        chosen = np.linspace(0, result.size - 1, CHECKED_LINES).astype(int)
        lines = cupy.moveaxis(image, axis, -1).reshape(result.size, -1)[chosen].get()
        expected = getattr(np, name)(lines, axis=1)
        np.testing.assert_array_equal(result.ravel()[chosen].get(), expected, strict=True)

    run = partial(getattr(gimg, name), image, axis)
    return Workload(image, run, check, {"CuPy": in_cupy, "PyTorch": in_torch})


def contrast_limits() -> Workload:
    image = noise(IMAGE, "float32")

    def check(result: Any) -> None:
        expected = np.percentile(image.get().astype(float), CONTRAST_LIMITS)
        np.testing.assert_array_equal(result.get(), expected, strict=True)

    def in_cupy(part: Any) -> Call:
        return partial(cupy.percentile, part, CONTRAST_LIMITS)

    return Workload(
        image, partial(gimg.percentile, image, CONTRAST_LIMITS), check, {"CuPy": in_cupy}
    )


ROWS: Rows = {
    "axis median float32 32 frames": partial(median, "median", FRAMES, "float32", 0),
    "axis nanmedian float32 32 frames": partial(median, "nanmedian", FRAMES, "float32", 0),
    "axis median uint16 256 frames": partial(median, "median", VOLUME, "uint16", 0),
    "axis median float32 rows": partial(median, "median", IMAGE, "float32", 1),
    "axis percentile float32 whole": contrast_limits,
}
