"""Masks and structures for the tests of binary morphology, labels and floods."""

import numpy as np
from scipy import ndimage

from support import EMULATED

# Around a word, a thread's patch on a GPU, and a packet that starts anywhere.
WIDTHS = [1, 2, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 161]


def specks(rng, shape, share=0.55):
    return np.asarray(rng.random(shape) < share)


def blobs(rng, shape, sigma=3):
    smooth = ndimage.gaussian_filter(rng.random(shape), sigma)
    return smooth > np.median(smooth)


def maze(height, width):
    """One path, along every other row."""
    path = np.zeros((height, width), bool)
    path[::2] = path[1::4, -1] = path[3::4, 0] = True
    return path


def ball(radius, ndim=2):
    return np.square(np.indices((2 * radius + 1,) * ndim) - radius).sum(0) <= radius**2


def any_shape(rng, most=3000 if EMULATED else 20_000):
    """Of up to 5 axes, with a last one that is often near the end of a word."""
    width = rng.choice(WIDTHS) if rng.random() < 0.7 else rng.integers(1, 9)
    others = rng.choice([0, 1, 1, 1, 2, 2, 3, 4])
    longest = (most / width) ** (1 / max(others, 1))
    return (*rng.integers(1, min(longest, 40) + 1, others, endpoint=True).tolist(), int(width))


def any_structure(rng, ndim, most_taps=80):
    longest = round(most_taps ** (1 / ndim))
    return specks(rng, rng.integers(1, longest, ndim, endpoint=True), rng.choice([0.2, 0.7, 1]))


def any_origin(rng, structure):
    return [int(rng.integers(side)) - side // 2 for side in structure.shape]


def symmetric(structure):
    return structure | np.flip(structure)
