"""What a job is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree

import gimg


@dataclass(frozen=True)
class Imports:
    """All that differs between two runs of a job."""

    xp: Any  # NumPy or CuPy
    ndimage: Any
    quantiles: Any  # has `median`, `nanmedian` and `percentile`
    tomo: Any  # has `remove_stripes` and `fbp`


@dataclass(frozen=True)
class Job:
    # Given a number to divide the sides by, makes the NumPy arrays that `run` takes.
    make: Callable[[int], dict[str, Any]]
    run: Callable[..., dict[str, Any]]
    # Of gimg's result against the peer's, both as NumPy arrays.
    check: Callable[[dict[str, Any], dict[str, Any]], None]


def on_host(value: Any) -> Any:
    """A result as a NumPy array. Centres of mass come as lists of rows."""
    if isinstance(value, list | tuple):
        return np.array([*map(on_host, value)])
    return value.get() if hasattr(value, "get") else np.asarray(value)


def spots(rng: np.random.Generator, shape: tuple[int, ...], spacing: int, sigma: float) -> Any:
    """Gaussians of height 0.5 to 1, at random places that lie about `spacing` apart."""
    count = max(np.prod(shape) // spacing ** len(shape), 3)
    points = np.zeros(shape, np.float32)
    height = (np.sqrt(2 * np.pi) * sigma) ** len(shape)
    points[tuple(rng.integers(0, shape, (count, len(shape))).T)] = rng.uniform(0.5, 1, count)
    return gimg.ndimage.gaussian_filter(points, sigma, mode="constant") * np.float32(height)


def check_objects(ours: dict[str, Any], theirs: dict[str, Any], columns: Sequence[str]) -> None:
    """Rounding moves a few pixels across a threshold, so one object in 200 may differ."""
    distances, nearest = KDTree(theirs["centres"]).query(ours["centres"])
    agrees = distances < 0.1
    for column in columns:
        agrees &= np.isclose(ours[column], theirs[column][nearest], rtol=0.02)
    count = max(len(ours["centres"]), len(theirs["centres"]))
    if not agrees.sum() >= max(0.995 * count, 1):
        raise AssertionError(f"only {agrees.sum()} of {count} objects agree")
