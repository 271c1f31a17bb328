"""Independent answers for results too large for SciPy. Each check raises if gimg is wrong."""

from typing import Any

import cupy
import numpy as np
from scipy import ndimage


def _sample(shape: tuple[int, ...], count: int) -> Any:
    """Random positions, as (axis, position). On each axis, a fifth lie near an end."""
    rng = np.random.default_rng(0)
    sizes = np.array(shape)[:, None]
    anywhere = rng.integers(0, sizes, (len(shape), count))
    near_an_end = rng.integers(-8, 8, anywhere.shape) % sizes
    return np.where(rng.random(anywhere.shape) < 0.2, near_an_end, anywhere)


def _require(holds: Any) -> None:
    if not holds:
        raise AssertionError("gimg's result is wrong")


def median(result: Any, image: Any, mask: Any, threshold: float | None, taps: int = 2**26) -> None:
    """Sorts the windows, reflected, of a sample of pixels that has about `taps` in all."""
    mask = mask.reshape((1,) * (image.ndim - mask.ndim) + mask.shape)
    offsets = np.argwhere(mask) - np.array(mask.shape) // 2
    points = cupy.asarray(_sample(image.shape, min(taps // len(offsets), 200_000)))
    indices = []
    for axis, size in enumerate(image.shape):
        phase = (points[axis, :, None] + cupy.asarray(offsets[:, axis])) % (2 * size)
        indices.append(cupy.minimum(phase, 2 * size - 1 - phase))
    expected = cupy.sort(image[tuple(indices)])[:, len(offsets) // 2]
    if threshold is not None:
        pixels = image[tuple(points)]
        expected = cupy.where(pixels >= expected.astype(float) + threshold, expected, pixels)
    _require(cupy.array_equal(result[tuple(points)], expected))


def minplus(result: Any, image: Any, kernel: Any) -> None:
    """The formula, a tap at a time, on the whole of a float image."""
    padded = cupy.pad(image, [(side // 2,) * 2 for side in kernel.shape], constant_values=np.inf)
    best = cupy.full_like(image, np.inf)
    for tap in np.ndindex(kernel.shape):
        window = tuple(slice(at, at + size) for at, size in zip(tap, image.shape, strict=True))
        cupy.minimum(best, padded[window] + kernel[tap], out=best)
    _require(cupy.array_equal(result, best))


def pad(result: Any, image: Any, widths: Any, mode: Any) -> None:
    _require(np.array_equal(result.get(), np.pad(image.get(), widths, mode)))


def affine(result: Any, image: Any, matrix: Any, order: int) -> None:
    """SciPy in double precision, at a sample of pixels."""
    points = _sample(result.shape, 500_000)
    coordinates = matrix[:-1, -1:]
    for axis, indices in enumerate(points):
        coordinates = coordinates + matrix[:-1, axis, None] * indices
    expected = ndimage.map_coordinates(image.get(), coordinates, float, order, "grid-constant")
    tolerance = 1e-6 * float(image.max()) + 0.5 * (image.dtype.kind != "f") if order else 0
    _require(abs(result[tuple(cupy.asarray(points))].get() - expected).max() <= tolerance)
