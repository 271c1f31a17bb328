"""Finds and measures the nuclei in a 3-D stack from a microscope."""

from functools import partial
from typing import Any

import numpy as np

from benchmarks.jobs.common import Imports, Job, check_objects, spots


def make(shrink: int) -> dict[str, Any]:
    rng, shape = np.random.default_rng(0), (64, 1024 // shrink, 1024 // shrink)
    haze = np.linspace(300, 900, shape[-1], dtype=np.float32)
    counts = haze + 2000 * spots(rng, shape, 32, 4)
    counts += np.sqrt(counts) * rng.standard_normal(shape, np.float32)
    return {"stack": counts.astype(np.uint16)}


def run(imports: Imports, stack: Any) -> dict[str, Any]:
    xp, ndi = imports.xp, imports.ndimage
    denoised = ndi.median_filter(stack, size=3)
    flat = ndi.white_tophat(denoised, size=(21, 31, 31))
    smooth = ndi.gaussian_filter(flat.astype(xp.float32), sigma=(1, 2, 2))
    mask = smooth > 0.3 * imports.quantiles.percentile(smooth, 99.8)
    mask = ndi.binary_fill_holes(ndi.binary_opening(mask))
    labels, count = ndi.label(mask)
    index = xp.arange(1, count + 1)
    return {
        "centres": ndi.center_of_mass(smooth, labels, index),
        # For the dtypes that they have, CuPy warns that it takes a far slower path.
        "volume": ndi.sum_labels(mask.astype(xp.float32), labels, index),
        "brightness": ndi.mean(stack.astype(xp.float32), labels, index),
    }


JOB = Job(make, run, partial(check_objects, columns=("volume", "brightness")))
