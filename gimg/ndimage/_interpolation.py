"""Resampling with B-splines of order 0 to 5."""

import functools
import math
import warnings
from typing import Any, SupportsIndex

import numpy as np

from gimg import _core
from gimg.ndimage._arguments import open_with_shape, per_axis

# The polynomials of Stephen Moshier's Cephes library, for angles up to 45 degrees. SciPy uses them,
# and a last bit of difference would break the tie at the centre of many rotations the other way.
_COS_TERMS = (
    1.13678171382044553091e-11,
    -2.08758833757683644217e-9,
    2.75573155429816611547e-7,
    -2.48015872936186303776e-5,
    1.38888888888806666760e-3,
    -4.16666666666666348141e-2,
    0.5,
)
_SIN_TERMS = (
    0.0,
    1.58962301572218447952e-10,
    -2.50507477628503540135e-8,
    2.75573136213856773549e-6,
    -1.98412698295895384658e-4,
    8.33333333332211858862e-3,
    -1.66666666666666307295e-1,
)


def affine_transform(
    input: Any,
    matrix: Any,
    offset: Any = 0.0,
    output_shape: Any = None,
    output: Any = None,
    order: SupportsIndex = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    texture_memory: bool = False,
    float64_coords: bool = False,
) -> Any:
    """Samples the input at `matrix @ index + offset`. Returns an array of the input's kind.

    matrix
        On the host or the device. (input.ndim, output.ndim); or a diagonal; or with the offsets as
        one more column, which replace `offset`, and optionally the last row [0, ..., 0, 1].
    output
        An array to fill, which may overlap the input, or the result's dtype.
    order
        Of the spline: 0 is the nearest sample, 1 linear, and up to 5.
    mode, cval
        "constant" gives `cval` beyond the first and last samples, and "grid-constant" blends with
        it. "wrap" has period n - 1 and "grid-wrap" n. Also "nearest", "mirror" (dcb|abcd|cba), and
        "reflect" or "grid-mirror" (cba|abcd|dcb).
    prefilter
        False if the input holds the spline's coefficients already, as from spline_filter.
    texture_memory, float64_coords
        CuPy's keywords. They change nothing: coordinates always have double's accuracy.

    >>> gimg.ndimage.affine_transform([0.0, 2.0, 4.0], [[0.5]], offset=1, order=1)
    array([2., 3., 4.])
    """
    options = output, order, mode, cval, prefilter
    return _core._affine_transform(input, matrix, offset, output_shape, options)


def map_coordinates(
    input: Any,
    coordinates: Any,
    output: Any = None,
    order: SupportsIndex = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    float64_coords: bool = False,
) -> Any:
    """Samples the input at `coordinates[:, *index]`, which are on the host or the device.

    A coordinate that is not finite gives `cval`. The other arguments are those of affine_transform.

    >>> gimg.ndimage.map_coordinates([0.0, 2.0, 4.0], [[1.5, 0.25]], order=1)
    array([3. , 0.5])
    """
    return _core._map_coordinates(input, coordinates, (output, order, mode, cval, prefilter))


def shift(
    input: Any,
    shift: Any,
    output: Any = None,
    order: SupportsIndex = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    float64_coords: bool = False,
) -> Any:
    """Moves the input toward higher indices, by one number of samples or one per axis.

    The other arguments are those of affine_transform.

    >>> gimg.ndimage.shift([1, 2, 3], 1)
    array([0, 1, 2])
    """
    return _core._shift(input, shift, (output, order, mode, cval, prefilter))


def zoom(
    input: Any,
    zoom: Any,
    output: Any = None,
    order: SupportsIndex = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
    float64_coords: bool = False,
) -> Any:
    """Resizes each axis of n samples to round(n * zoom), with one zoom or one per axis.

    The centres of the first and last samples keep their places; with `grid_mode`, their outer edges
    do. The other arguments are those of affine_transform.

    >>> gimg.ndimage.zoom([0.0, 3.0], 2, order=1)
    array([0., 1., 2., 3.])
    """
    input, shape = open_with_shape(input)
    factors = [
        int(factor) if isinstance(factor, np.integer) else factor  # whose product could overflow
        for factor in per_axis(_on_host(zoom, "zoom"), "zoom", len(shape))
    ]
    try:
        sizes = [round(size * factor) for size, factor in zip(shape, factors, strict=True)]
    except (TypeError, ValueError, OverflowError) as error:
        raise type(error)(f"zoom must be finite real numbers, not {zoom!r}") from None
    if sizes and min(sizes) < 0:
        raise ValueError(f"zoom must not be negative, not {zoom!r}")
    if grid_mode and isinstance(mode, str) and mode.lower() in ("constant", "wrap"):
        warnings.warn(
            f"It is recommended to use mode 'grid-{mode.lower()}' with grid_mode, as {mode!r} "
            "takes the outer half of each end sample to lie beyond the input.",
            stacklevel=2,
        )
    return _core._zoom(input, sizes, grid_mode, (output, order, mode, cval, prefilter))


def rotate(
    input: Any,
    angle: float,
    axes: Any = (1, 0),
    reshape: bool = True,
    output: Any = None,
    order: SupportsIndex = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    float64_coords: bool = False,
) -> Any:
    """Turns each plane of two axes about its centre, by degrees, in the direction of np.rot90.

    The order of `axes` does not matter. With `reshape`, the result grows to hold the whole input.
    The other arguments are those of affine_transform.

    >>> gimg.ndimage.rotate([[1, 2], [3, 4]], 90)
    array([[2, 4],
           [1, 3]])
    """
    input, shape = open_with_shape(input)
    y, x = plane = _check_plane(axes, len(shape))
    sizes = list(shape)
    cos, sin, offsets, (sizes[y], sizes[x]) = _turn(
        _check_angle(angle), shape[y], shape[x], bool(reshape)
    )
    options = output, order, mode, cval, prefilter
    return _core._rotate(input, plane, cos, sin, offsets, sizes, options)


def _on_host(argument: Any, name: str) -> Any:
    if isinstance(argument, (float, int, tuple, list)):
        return argument
    return _core._read_to_host(argument, name)[()]


def _check_plane(axes: Any, ndim: int) -> tuple[int, int]:
    """Two different axes, counted from 0, in rising order."""
    if ndim < 2:
        raise ValueError(f"input must have at least 2 axes to be rotated, not {ndim}")
    try:
        first, second = axes
        y, x = int(first), int(second)
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"axes must be two integers, not {axes!r}") from None
    if (y, x) != (first, second) or min(y, x) < -ndim or max(y, x) >= ndim or (y - x) % ndim == 0:
        raise ValueError(
            f"axes must name two different axes, from {-ndim} to {ndim - 1}, not {axes!r}"
        )
    y, x = y % ndim, x % ndim
    return (y, x) if y < x else (x, y)


def _check_angle(angle: Any) -> float:
    degrees = _on_host(angle, "angle")
    if not isinstance(degrees, (float, int, np.floating, np.integer)):
        raise TypeError(f"angle must be one real number, not {angle!r}")
    if not math.isfinite(degrees):
        raise ValueError(f"angle must be finite, not {angle!r}")
    return float(degrees)


@functools.lru_cache(256)
def _turn(
    degrees: float, height: int, width: int, reshape: bool
) -> tuple[float, float, tuple[float, float], tuple[int, int]]:
    """The cosine, the sine, the offsets, and the shape of a plane of the result."""
    cos, sin = _cos_and_sin(degrees)
    rows = int(abs(cos) * height + abs(sin) * width + 0.5) if reshape else height
    columns = int(abs(sin) * height + abs(cos) * width + 0.5) if reshape else width
    # NumPy may fuse this product's operations. It does the same for SciPy, so ties break alike.
    matrix = np.array(((cos, sin), (-sin, cos)))
    down, right = (matrix @ np.array(((rows - 1) / 2, (columns - 1) / 2))).tolist()
    return cos, sin, ((height - 1) / 2 - down, (width - 1) / 2 - right), (rows, columns)


def _cos_and_sin(degrees: float) -> tuple[float, float]:
    """Whole quarter turns are taken out first, which is exact."""
    turned = abs(degrees) % 360
    quarters = (int(turned // 45) + 1) // 2
    rest = math.radians(turned - 90 * quarters)
    square, cos, sin = rest * rest, 0.0, 0.0
    for cos_term, sin_term in zip(_COS_TERMS, _SIN_TERMS, strict=True):
        cos, sin = cos * square + cos_term, sin * square + sin_term
    cos, sin = 1 - square * cos, rest + rest * (square * sin)
    for _ in range(quarters):
        cos, sin = -sin, cos
    return cos, -sin if degrees < 0 else sin
