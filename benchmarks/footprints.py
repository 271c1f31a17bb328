"""Footprints that several benchmarks use."""

import numpy as np


def disc(radius: int, ndim: int = 2) -> np.ndarray:
    return np.square(np.indices((2 * radius + 1,) * ndim) - radius).sum(0) <= radius**2
