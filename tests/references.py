"""Independent answers, by brute force or from SciPy."""

import itertools
import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

NUMPY_MODES = {
    "reflect": "symmetric",
    "mirror": "reflect",
    "nearest": "edge",
    "wrap": "wrap",
    "constant": "constant",
}


def extend(array, extent, modes, fill, origins=None):
    """Pads an array by the reach of a window, with one of SciPy's modes on each axis."""
    for axis, (side, mode) in enumerate(zip(extent, modes, strict=True)):
        before = side // 2 + (origins[axis] if origins else 0)
        widths = [(0, 0)] * array.ndim
        widths[axis] = (before, side - 1 - before)
        constant = {"constant_values": np.array(fill, array.dtype)} if mode == "constant" else {}
        array = np.pad(array, widths, NUMPY_MODES[mode], **constant)
    return array


def sorted_windows(array, footprint, mode="reflect", cval=0, origins=None):
    mask = np.ones(footprint, bool) if isinstance(footprint, tuple) else footprint
    mask = mask.reshape((1,) * (array.ndim - mask.ndim) + mask.shape)
    modes = [mode] * array.ndim if isinstance(mode, str) else mode
    windows = sliding_window_view(extend(array, mask.shape, modes, cval, origins), mask.shape)
    return np.sort(windows[..., mask], axis=-1)


def median(array, footprint, mode="reflect", cval=0, omit=False):
    windows = sorted_windows(array, footprint, mode, cval)
    counts = (windows == windows).sum(-1) if omit else np.full(array.shape, windows.shape[-1])
    return np.take_along_axis(windows, counts[..., None] // 2, -1)[..., 0]


def thresholded(array, medians, threshold, abs_diff):
    x, m = array, medians
    if array.dtype.kind != "f":
        x, m = (each.astype(np.uint8 if each.dtype == bool else each.dtype) for each in (x, m))
        x, m = x.astype(object), m.astype(object)
        return np.where(abs(x - m) > threshold if abs_diff else x - m >= threshold, medians, array)
    with np.errstate(all="ignore"):
        limit = array.dtype.type(threshold)
        return np.where(abs(x - m) > limit if abs_diff else x >= m + limit, medians, array)


def inf_convolution(array, kernel, niter=1, periodic=False, lower=None, upper=None, minimum=True):
    """The formula, in the dtype for floats and in Python's integers otherwise."""
    dtype, is_float = array.dtype, array.dtype.kind == "f"
    work = dtype if is_float else object
    limits = (-np.inf, np.inf) if is_float else (0, 1)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype).min, np.iinfo(dtype).max
    lower = limits[0] if lower is None else lower
    upper = limits[1] if upper is None else upper
    kernel, array = np.array(kernel, work), array.astype(work)
    modes = ["wrap" if flag else "constant" for flag in np.broadcast_to(periodic, array.ndim)]
    for _ in range(niter):
        padded = extend(array, kernel.shape, modes, np.nan)
        best = np.full(array.shape, upper if minimum else lower, work)
        for tap in np.ndindex(kernel.shape):
            pixels = padded[
                tuple(slice(at, at + n) for at, n in zip(tap, array.shape, strict=True))
            ]
            with np.errstate(all="ignore"):
                sums = pixels + kernel[tap]
                best = np.where(sums < best if minimum else sums > best, sums, best)
        array = np.clip(best, np.array(lower, work), np.array(upper, work))
    return array.astype(dtype)


def interpolated(
    name, array, *args, order=3, mode="constant", prefilter=True, axes=None, **options
):
    """The result of one of SciPy's interpolation functions, in double precision."""
    function = getattr(ndimage, name)
    options |= {"order": order, "mode": mode} | ({"axes": axes} if axes else {})
    if array.dtype.kind == "c":  # SciPy's own split loses grid_mode
        fill = options.pop("cval", 0)
        real, imaginary = (
            interpolated(name, part(array), *args, prefilter=prefilter, cval=part(fill), **options)
            for part in (np.real, np.imag)
        )
        return real + 1j * imaginary
    array = array.astype(float)
    if prefilter and order > 1 and mode in ("reflect", "grid-mirror"):
        # On a short axis SciPy's prefilter is inexact in this mode, and exact for a whole period.
        for axis in axes or range(array.ndim):
            period = np.concatenate([array, np.flip(array, axis)], axis)
            period = ndimage.spline_filter1d(period, order, axis, mode="grid-wrap")
            array = np.split(period, 2, axis)[0]
        prefilter = False
    return function(array, *args, prefilter=prefilter, **options)


def keys(array, coordinates, mode, fill):
    """Cubic convolution with a = -0.75, tap by tap."""
    reach = int(abs(coordinates).max()) + 3
    taps = []
    for at, size in zip(coordinates, array.shape, strict=True):
        index = np.add.outer(range(-1, 3), np.floor(at).astype(int))
        x = abs(at - index)
        near, far = np.polyval([1.25, -2.25, 0, 1], x), np.polyval([-0.75, 3.75, -6, 3], x)
        folded = extend(np.arange(size), [2 * reach + 1], [mode], -1)[index + reach]
        taps.append(zip(np.where(x <= 1, near, far), folded, strict=True))
    with_fill = np.pad(array, (0, 1), constant_values=fill)  # which index -1 then reads
    result = 0
    for combination in itertools.product(*taps):
        weights, indices = zip(*combination, strict=True)
        result += math.prod(weights) * with_fill[indices]
    return result


def affine(array, matrix, shape=None, interpolation="linear", mode="constant", fill=0):
    """affine_transformation in double precision."""
    matrix = np.asarray(matrix, float)
    if interpolation == "cubic":
        indices = np.indices(shape or array.shape)
        coordinates = np.tensordot(matrix[:-1], [*indices, np.ones_like(indices[0])], 1)
        return keys(array.astype(np.result_type(array, float)), coordinates, mode, fill)
    return interpolated(
        "affine_transform",
        array,
        matrix,
        output_shape=shape,
        order={"nearest": 0, "linear": 1, "spline": 3}[interpolation],
        mode={"constant": "grid-constant", "wrap": "grid-wrap"}.get(mode, mode),
        cval=fill,
    )
