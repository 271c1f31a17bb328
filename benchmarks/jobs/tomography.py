"""Reconstructs slices from a beamline's raw counts."""

from typing import Any

import numpy as np

from benchmarks.jobs.common import Imports, Job

AXIS = 0.52  # the rotation axis's place, as a share of the detector's width
DARK, OPEN_BEAM, ZINGER = 100, 10_000, 3000


def angles(count: int) -> Any:
    return np.linspace(0, np.pi, count, endpoint=False)


def make(shrink: int) -> dict[str, Any]:
    """The sample is a rod with a few denser rods inside."""
    rng, (count, rows, width) = np.random.default_rng(0), (1800 // shrink, 16, 2048 // shrink)
    theta, columns = angles(count)[:, None, None], np.arange(width) / width - AXIS
    rods = [(0, 0, 0.4), *rng.uniform((-0.2, -0.2, 0.02), (0.2, 0.2, 0.08), (12, 3))]
    thickness = np.zeros((count, 1, width))
    for x, y, radius in rods:
        across = columns - x * np.cos(theta) + y * np.sin(theta)
        thickness += 2 * np.sqrt(np.maximum(radius**2 - across**2, 0))
    gain = rng.uniform(0.9, 1.1, (rows, width))
    drift = rng.normal(1, 0.005, (rows, width))  # which the flats miss, so that it leaves stripes

    def detect(mean: Any) -> Any:
        counts = DARK + mean + np.sqrt(mean + DARK) * rng.standard_normal(mean.shape, np.float32)
        return (counts + 3 * ZINGER * (rng.random(mean.shape) < 1e-4)).astype(np.uint16)

    return {
        "counts": detect(OPEN_BEAM * gain * drift * np.exp(-thickness)),
        "flats": detect(np.broadcast_to(OPEN_BEAM * gain, (32, rows, width))),
        "darks": detect(np.zeros((32, rows, width))),
    }


def run(imports: Imports, counts: Any, flats: Any, darks: Any) -> dict[str, Any]:
    xp = imports.xp
    flat = imports.quantiles.median(flats, axis=0).astype(xp.float32)
    dark = imports.quantiles.median(darks, axis=0).astype(xp.float32)
    medians = imports.ndimage.median_filter(counts, size=(1, 3, 3))
    counts = xp.where(counts > medians + ZINGER, medians, counts)
    absorption = -xp.log((counts - dark) / (flat - dark))
    sinograms = imports.tomo.remove_stripes(absorption.swapaxes(0, 1), 21)
    center = AXIS * counts.shape[-1]
    return {"slices": imports.tomo.fbp(sinograms, angles(len(counts)), center=center)}


def check(ours: dict[str, Any], theirs: dict[str, Any]) -> None:
    """Within the circle that the detector always sees, to 1% of the rod's value."""
    width = ours["slices"].shape[-1]
    is_seen = np.hypot(*(np.indices((width, width)) / width - 0.5)) < 0.45
    np.testing.assert_allclose(
        ours["slices"][:, is_seen], theirs["slices"][:, is_seen], 0, 0.01 / width
    )


JOB = Job(make, run, check)
