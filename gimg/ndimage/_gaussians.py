"""Gaussian smoothing, and the derivatives of a smoothed image."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

from gimg._core import _read_axes, _read_axis
from gimg.ndimage._arguments import per_axis, read_numbers, shape_of
from gimg.ndimage._docstrings import DERIVATIVE, LINEAR, LINEAR_1D, PER_AXIS, documented
from gimg.ndimage._weights import Join, Weights, filter_lines, gaussian

_JOINED = DERIVATIVE | {
    "sigma": "The Gaussian's standard deviation, in pixels, above 0." + PER_AXIS,
    "mode": LINEAR_1D["mode"] + " As in SciPy, entry i of a sequence of modes serves all axes for "
    "the derivative along axes[i].",
}


def _lines(count: int, sigma: Any, order: Any, truncate: Any, radius: Any) -> list[Weights]:
    sigmas = per_axis(read_numbers(sigma, "sigma"), "sigma", count)
    orders = per_axis(read_numbers(order, "order"), "order", count)
    truncate = read_numbers(truncate, "truncate")
    return [
        gaussian(each, degree, truncate, reach)
        for each, degree, reach in zip(
            sigmas, orders, per_axis(radius, "radius", count), strict=True
        )
    ]


@documented(LINEAR)
def gaussian_filter(
    input: Any,
    sigma: Any,
    order: Any = 0,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: Any = None,
    axes: Any = None,
) -> Any:
    """Smooths with a Gaussian, or takes a derivative of the smoothed image.

    >>> image = [[0, 0, 0, 100, 0, 0, 0], [0, 0, 0, 0, 0, 0, 0]]
    >>> gimg.ndimage.gaussian_filter(image, sigma=(0, 1))  # only along the rows
    array([[ 0,  5, 24, 40, 24,  5,  0],
           [ 0,  0,  0,  0,  0,  0,  0]])
    """
    axes = _read_axes(axes, len(shape_of(input)))
    lines = _lines(len(axes), sigma, order, truncate, radius)
    return filter_lines(input, lines, axes, output, mode, cval)


@documented(LINEAR_1D)
def gaussian_filter1d(
    input: Any,
    sigma: float,
    axis: SupportsIndex = -1,
    order: int = 0,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> Any:
    """Smooths one axis with a Gaussian, or takes a derivative along it.

    >>> step = [0, 0, 0, 100, 100, 100]
    >>> gimg.ndimage.gaussian_filter1d(step, 1)
    array([  0,   6,  30,  70,  94, 100])
    >>> gimg.ndimage.gaussian_filter1d(step, 1, order=1)  # the slope
    array([ 1, 12, 36, 36, 12,  1])
    """
    axes = (_read_axis(axis, len(shape_of(input))),)
    return filter_lines(input, _lines(1, sigma, order, truncate, radius), axes, output, mode, cval)


def _join_derivatives(
    join: Join,
    input: Any,
    sigma: Any,
    output: Any,
    mode: Any,
    cval: Any,
    axes: Any,
    truncate: Any,
    radius: Any,
) -> Any:
    axes = _read_axes(axes, len(shape_of(input)))
    order = 2 if join is Join.SUM else 1
    lines, derivatives = (_lines(len(axes), sigma, each, truncate, radius) for each in (0, order))
    return filter_lines(input, lines, axes, output, mode, cval, derivatives, join)


@documented(_JOINED)
def gaussian_laplace(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
    *,
    axes: Any = None,
    truncate: float = 4.0,
    radius: Any = None,
) -> Any:
    """The sum of the second derivatives of the smoothed image. It is negative in bright blobs.

    >>> spot = [0, 0, 0, 100, 0, 0, 0]
    >>> gimg.ndimage.gaussian_laplace(spot, 1)
    array([  4,  16,   0, -40,   0,  16,   4])
    """
    return _join_derivatives(Join.SUM, input, sigma, output, mode, cval, axes, truncate, radius)


@documented(_JOINED)
def gaussian_gradient_magnitude(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
    *,
    axes: Any = None,
    truncate: float = 4.0,
    radius: Any = None,
) -> Any:
    """The length of the gradient of the smoothed image. It peaks on edges of any direction.

    >>> step = [100, 100, 100, 0, 0, 0]
    >>> gimg.ndimage.gaussian_gradient_magnitude(step, 1)
    array([ 1, 12, 36, 36, 12,  1])
    """
    return _join_derivatives(
        Join.MAGNITUDE, input, sigma, output, mode, cval, axes, truncate, radius
    )
