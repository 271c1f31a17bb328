"""Independent answers, by brute force or from SciPy."""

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


def affine(array, matrix, shape=None, interpolation="linear", mode="constant", fill=0):
    """SciPy's result in double precision."""
    return ndimage.affine_transform(
        array.astype(complex if array.dtype.kind == "c" else float),
        np.asarray(matrix, float),
        output_shape=shape,
        order={"nearest": 0, "linear": 1}[interpolation],
        mode={"constant": "grid-constant", "wrap": "grid-wrap"}.get(mode, mode),
        cval=fill,
    )
