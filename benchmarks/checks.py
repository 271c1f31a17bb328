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
    windows = image[tuple(indices)]
    ranks = (windows == windows).sum(1, keepdims=True) // 2  # NaN is left out, and sorts last
    expected = cupy.take_along_axis(cupy.sort(windows), ranks, 1)[:, 0]
    if threshold is not None:
        pixels = image[tuple(points)]
        expected = cupy.where(pixels >= expected.astype(float) + threshold, expected, pixels)
    _require(cupy.array_equal(result[tuple(points)], expected))


def minplus(result: Any, image: Any, kernel: Any, niter: int = 1, taps: int = 2**23) -> None:
    """The formula, at a sample of pixels with about `taps` in all, or iterated on all of them."""
    if niter > 1:
        _require(cupy.array_equal(result, _iterate(image, kernel, niter)))
        return
    offsets = np.argwhere(np.isfinite(kernel)) - np.array(kernel.shape) // 2
    points = cupy.asarray(_sample(image.shape, max(taps // len(offsets), 20)))
    indices = points[:, :, None] + cupy.asarray(offsets.T)[:, None]
    clipped = cupy.minimum(indices.clip(0), cupy.array(image.shape)[:, None, None] - 1)
    exact = image.dtype if image.dtype.kind == "f" else np.longdouble
    sums = image[tuple(clipped)].get().astype(exact) + kernel[np.isfinite(kernel)].astype(exact)
    top = np.inf if image.dtype.kind == "f" else np.iinfo(image.dtype).max
    expected = sums.min(1, where=(clipped == indices).all(0).get(), initial=top)
    _require(np.array_equal(result[tuple(points)].get(), expected.astype(image.dtype)))


def _iterate(image: Any, kernel: Any, niter: int) -> Any:
    """For unsigned integers that float32 holds."""
    best = image.astype("float32")
    for _ in range(niter):
        padded = cupy.pad(best, [(side // 2,) * 2 for side in kernel.shape], constant_values=np.inf)
        best.fill(np.iinfo(image.dtype).max)
        for tap in np.ndindex(kernel.shape):
            window = tuple(slice(at, at + size) for at, size in zip(tap, image.shape, strict=True))
            cupy.minimum(best, padded[window] + kernel[tap], out=best)
    return best


def linear(result: Any, image: Any, expected: Any, gain: float) -> None:
    """The whole result, against CuPy's in double precision."""
    share = 1e-13 if result.dtype == float else 1e-6
    tolerance = share * gain * float(image.max()) + 0.5 * (result.dtype.kind != "f")
    _require(abs(result - expected).max() <= tolerance)


def pad(result: Any, image: Any, widths: Any, mode: Any) -> None:
    _require(np.array_equal(result.get(), np.pad(image.get(), widths, mode)))


def affine(result: Any, image: Any, matrix: Any, order: int, mode: str) -> None:
    """SciPy in double precision, at a sample of pixels."""
    points = _sample(result.shape, 200_000)
    coordinates = matrix[:-1, -1:]
    for axis, indices in enumerate(points):
        coordinates = coordinates + matrix[:-1, axis, None] * indices
    expected = ndimage.map_coordinates(image.get(), coordinates, float, order, mode)
    share = 0 if order == 0 else 1e-12 if result.dtype == float else 1e-6 if order == 1 else 1e-5
    tolerance = share * float(image.max()) + 0.5 * (order > 0 and result.dtype.kind != "f")
    _require(abs(result[tuple(cupy.asarray(points))].get() - expected).max() <= tolerance)


def projection(result: Any, image: Any, degrees: Any) -> None:
    """The definition, on a sample of the rays through a square image."""
    pixels, sums = image.get(), result.get()
    centre = (len(pixels) - 1) / 2
    along = np.arange(-len(pixels), 2 * len(pixels)) - centre
    for angle, ray in _sample(result.shape, 500).T:
        turned = (ray - centre + 1j * along) * np.exp(-1j * np.radians(degrees[angle]))
        source = [centre + turned.imag, centre + turned.real]
        expected = ndimage.map_coordinates(pixels, source, float, 1, "grid-constant").sum()
        _require(abs(sums[angle, ray] - expected) <= 1e-6 * len(pixels))


def _check_smears(image: Any, rows: Any, degrees: Any, tolerance: float) -> None:
    """A sample of a square image's pixels, against the rows' backprojection about their middle."""
    points, expected = _sample(image.shape, 2000), 0
    y, x = points - (len(image) - 1) / 2
    columns = np.arange(-1, rows.shape[1] + 1) - (rows.shape[1] - 1) / 2
    for row, angle in zip(rows, np.radians(degrees), strict=True):
        expected += np.interp(x * np.cos(angle) - y * np.sin(angle), columns, np.pad(row, 1))
    _require(abs(image[tuple(points)] - expected).max() <= tolerance)


def _slices(stack: Any) -> Any:
    return stack.get().reshape(-1, *stack.shape[-2:])


def backprojection(result: Any, sinogram: Any, degrees: Any) -> None:
    """The definition, at a sample of each slice's pixels."""
    for image, rows in zip(_slices(result), _slices(sinogram), strict=True):
        _check_smears(image, rows, degrees, 1e-6 * len(degrees))


def filtered_backprojection(result: Any, sinogram: Any, degrees: Any) -> None:
    """The same after a ramp with edge padding, as a matrix. The angles go evenly from 0 to 180."""
    width, far = sinogram.shape[-1], 2**22
    distances = np.arange(-far, far + 1)
    ramp = np.where(distances == 0, 0.25, -(distances % 2) / (np.pi * abs(distances).clip(1)) ** 2)
    at = far + np.arange(-(width // 2), width + width // 2) - np.arange(width)[:, None]
    matrix, sums = ramp[at], np.cumsum(ramp)
    matrix[0] += sums[-1] - sums[at[0]]
    matrix[-1] += sums[at[-1] - 1]
    weights = np.full((len(degrees), 1), np.pi / (len(degrees) - 1))
    weights[[0, -1]] /= 2
    for image, rows in zip(_slices(result), _slices(sinogram), strict=True):
        _check_smears(image, weights * (rows @ matrix), degrees, 1e-6)
