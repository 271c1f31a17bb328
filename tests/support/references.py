"""Independent answers, by brute force or from SciPy."""

import itertools
import math
from fractions import Fraction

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
    taps = windows[..., mask]
    if taps.dtype.kind == "f" and np.signbit(taps[taps == 0]).any():  # -0.0 comes before 0.0
        return np.take_along_axis(taps, np.lexsort([~np.signbit(taps), taps]), -1)
    return np.sort(taps, axis=-1)


def remove_stripes(sinogram, size):
    order = np.argsort(sinogram, axis=-2, kind="stable")
    windows = sorted_windows(np.take_along_axis(sinogram, order, -2), (size,))
    middles = (windows == windows).sum(-1, keepdims=True) // 2  # NaN is left out
    medians = np.take_along_axis(windows, middles, -1)[..., 0]
    return np.take_along_axis(medians, np.argsort(order, axis=-2), -2)


def _exact(number):
    return Fraction(number) if math.isfinite(number) else number


def exactly(array):
    return np.vectorize(_exact, [object])(np.array(np.asarray(array).tolist(), object))


def converted(values, dtype):
    """gimg's rule for a result: round once, half away from zero, and clip."""
    values, dtype = np.asarray(values), np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(values != 0)
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return values.astype(dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max

    def convert(value):
        value = 0 if value != value else min(max(value, low), high)
        return math.floor(abs(value) + Fraction(1, 2)) * (1 if value > 0 else -1)

    return np.vectorize(convert, [object])(exactly(values)).astype(dtype)


def extreme(image, mask, heights=None, mode="reflect", cval=0, origins=None, dilate=False):
    """An erosion or a dilation, in the array's own arithmetic."""
    modes = [mode] * image.ndim if isinstance(mode, str) else mode
    if dilate:  # the erosion's window, seen in a mirror
        image = np.flip(image)
    taps = sliding_window_view(extend(image, mask.shape, modes, cval, origins), mask.shape)
    taps = taps[..., mask]
    if heights is not None:
        heights = exactly(heights) if image.dtype == object else heights.astype(image.dtype)
        with np.errstate(all="ignore"):
            taps = taps + heights[mask] if dilate else taps - heights[mask]
    if image.dtype == object:
        result = taps.max(-1) if dilate else taps.min(-1)
    else:
        result = (np.fmax if dilate else np.fmin).reduce(taps, axis=-1)
    return np.flip(result) if dilate else result


def morphology(name, image, mask, heights=None, mode="reflect", cval=0, origins=None, output=None):
    """Integers are worked out in fractions, and floats in their own dtype."""
    is_float = image.dtype.kind == "f"
    if output is None and name == "morphological_laplace" and image.dtype.kind in "bu":
        output = f"i{min(2 * image.itemsize, 8)}"
    x, fill = (image, cval) if is_float else (exactly(image), Fraction(cval))

    def low(array):
        return extreme(array, mask, heights, mode, fill, origins)

    def high(array):
        return extreme(array, mask, heights, mode, fill, origins, dilate=True)

    with np.errstate(all="ignore"):
        values = {
            "grey_erosion": lambda: low(x),
            "grey_dilation": lambda: high(x),
            "grey_opening": lambda: high(low(x)),
            "grey_closing": lambda: low(high(x)),
            "white_tophat": lambda: x - high(low(x)),
            "black_tophat": lambda: low(high(x)) - x,
            "morphological_gradient": lambda: high(x) - low(x),
            "morphological_laplace": lambda: high(x) + low(x) - x - x,
        }[name]()
    return converted(values, output or image.dtype)


def median(array, footprint, mode="reflect", cval=0, omit=True):
    windows = sorted_windows(array, footprint, mode, cval)
    counts = (windows == windows).sum(-1) if omit else np.full(array.shape, windows.shape[-1])
    return np.take_along_axis(windows, counts[..., None] // 2, -1)[..., 0]


def thresholded(array, medians, threshold, abs_diff, omit=True):
    x, m = array, medians
    if array.dtype.kind != "f":
        x, m = (each.astype(np.uint8 if each.dtype == bool else each.dtype) for each in (x, m))
        x, m = x.astype(object), m.astype(object)
        return np.where(abs(x - m) > threshold if abs_diff else x - m >= threshold, medians, array)
    with np.errstate(all="ignore"):
        limit = array.dtype.type(threshold)
        replaced = abs(x - m) > limit if abs_diff else x >= m + limit
    return np.where(replaced | (omit & ~np.isfinite(array)), medians, array)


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
