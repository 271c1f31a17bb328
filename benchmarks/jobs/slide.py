"""Counts the nuclei on a stained slide in RGB, and makes its thumbnail."""

from typing import Any

import numpy as np

from benchmarks.jobs.common import Imports, Job, check_objects, spots

STAIN = np.array([0.65, 0.70, 0.29], np.float32)  # haematoxylin's absorbance of red, green and blue


def make(shrink: int) -> dict[str, Any]:
    rng, shape = np.random.default_rng(0), (8192 // shrink,) * 2
    light = 230 * np.exp(-1.5 * spots(rng, shape, 60, 5)[..., None] * STAIN)
    light += 4 * rng.standard_normal(light.shape, np.float32)
    return {"rgb": light.clip(0, 255).astype(np.uint8)}


def run(imports: Imports, rgb: Any) -> dict[str, Any]:
    xp, ndi = imports.xp, imports.ndimage
    clean = ndi.median_filter(rgb, size=(3, 3, 1))
    red = clean[..., 0].astype(xp.float32)
    white = float(imports.quantiles.percentile(red, 90))
    density = ndi.gaussian_filter(xp.log(white / (red + 1)), sigma=2)
    mask = ndi.binary_fill_holes(ndi.binary_opening(density > 0.2, iterations=2, brute_force=True))
    # Nuclei that touch still have a deepest point each.
    depth = ndi.distance_transform_edt(mask)
    cores, count = ndi.label(mask & (depth == ndi.maximum_filter(depth, size=11)))
    index = xp.arange(1, count + 1)
    blurred = ndi.gaussian_filter(clean, sigma=(2, 2, 0))
    return {
        "thumbnail": ndi.zoom(blurred, (0.25, 0.25, 1), order=1, mode="nearest"),
        "centres": ndi.center_of_mass(depth, cores, index),
        "radius": ndi.maximum(depth, cores, index),
    }


def check(ours: dict[str, Any], theirs: dict[str, Any]) -> None:
    # The peers truncate a Gaussian of integers after each axis.
    np.testing.assert_allclose(ours["thumbnail"].astype(int), theirs["thumbnail"], 0, 3)
    check_objects(ours, theirs, ("radius",))


JOB = Job(make, run, check)
