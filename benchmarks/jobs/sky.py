"""Aligns and stacks frames of the sky that have bad pixels, and finds the stars."""

from typing import Any

import numpy as np

from benchmarks.jobs.common import Imports, Job, check_objects, spots

# The pointing of each frame, in pixels.
DITHERS = np.random.default_rng(1).uniform(-8, 8, (32, 2))


def make(shrink: int) -> dict[str, Any]:
    rng, shape = np.random.default_rng(0), (2048 // shrink,) * 2
    sky = np.linspace(100, 130, shape[1], dtype=np.float32) + 200 * spots(rng, shape, 50, 1.5)
    frames = np.stack([np.roll(sky, dither.round().astype(int), (0, 1)) for dither in DITHERS])
    frames += 10 * rng.standard_normal(frames.shape, np.float32)
    frames[rng.random(frames.shape, np.float32) < 0.01] = np.nan
    return {"frames": frames}


def run(imports: Imports, frames: Any) -> dict[str, Any]:
    xp, ndi = imports.xp, imports.ndimage
    aligned = xp.empty_like(frames)
    for frame, dither, output in zip(frames, DITHERS, aligned, strict=True):
        ndi.shift(frame, tuple(-dither), output, order=1, cval=np.nan)
    stack = xp.nan_to_num(imports.quantiles.nanmedian(aligned, axis=0))
    stars = stack - ndi.median_filter(stack, size=15)
    smooth = ndi.gaussian_filter(stars, sigma=1.5)
    noise = 1.4826 * imports.quantiles.median(xp.abs(smooth))
    labels, count = ndi.label(smooth > 8 * noise)
    index = xp.arange(1, count + 1)
    return {
        "image": stack,
        "centres": ndi.center_of_mass(smooth, labels, index),
        "flux": ndi.sum_labels(stars, labels, index),
        "peak": ndi.maximum(stars, labels, index),
    }


def check(ours: dict[str, Any], theirs: dict[str, Any]) -> None:
    # CuPy's coordinates are float32, so its weights are off by up to 1e-4.
    np.testing.assert_allclose(ours["image"], theirs["image"], rtol=1e-3)
    check_objects(ours, theirs, ("flux", "peak"))


JOB = Job(make, run, check)
