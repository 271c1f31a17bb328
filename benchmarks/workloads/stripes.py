"""The row of stripe removal."""

from functools import partial
from typing import Any

import cupy
import numpy as np
from cupyx.scipy import ndimage as cupy_ndimage
from scipy import ndimage

import gimg
from benchmarks.workloads.common import Call, Rows, Workload, noise


def remove_stripes(shape: tuple[int, int, int], size: int) -> Workload:
    """On a stack of projections of that shape, viewed as sinograms."""
    sinograms = noise(shape, "float32").swapaxes(0, 1)

    def check(result: Any) -> None:
        for index in 0, -1:
            sinogram = sinograms[index].get()
            order = np.argsort(sinogram, axis=0, kind="stable")
            medians = ndimage.median_filter(np.take_along_axis(sinogram, order, 0), (1, size))
            if not np.array_equal(np.take_along_axis(result[index].get(), order, 0), medians):
                raise AssertionError("gimg's result is wrong")

    def in_torch(part: Any) -> Call:
        import torch

        def run() -> Any:
            values, order = torch.as_tensor(part, device="cuda").sort(dim=1, stable=True)
            medians = cupy_ndimage.median_filter(cupy.asarray(values), (1, 1, size))
            return values.scatter_(1, order, torch.as_tensor(medians, device="cuda"))

        return run

    run = partial(gimg.tomo.remove_stripes, sinograms, size)
    return Workload(sinograms, run, check, {"PyTorch": in_torch})


ROWS: Rows = {"tomo remove_stripes": partial(remove_stripes, (1801, 16, 2048), 21)}
