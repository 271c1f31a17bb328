"""The spline prefilter by itself."""

from typing import Any

import numpy as np

from gimg import _core
from gimg.ndimage._arguments import as_integer, open_with_shape

_ALL_AXES = -1


def _check_order(order: Any, lowest: int) -> int:
    if not lowest <= as_integer(order, "order") <= 5:
        raise RuntimeError(f"spline order not supported: it must be {lowest} to 5, not {order!r}")
    return int(order)


def spline_filter1d(
    input: Any, order: int = 3, axis: int = -1, output: Any = np.float64, mode: str = "mirror"
) -> Any:
    """The coefficients of the B-splines that pass through the samples along one axis.

    Orders 0 and 1 copy the input.
    """
    order = _check_order(order, 0)
    input, shape = open_with_shape(input)
    ndim = len(shape)
    if order > 1 and not -ndim <= as_integer(axis, "axis") < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return _core._spline_filter(input, order, axis % ndim if order > 1 else 0, output, mode)


def spline_filter(
    input: Any, order: int = 3, output: Any = np.float64, mode: str = "mirror"
) -> Any:
    """The coefficients of the B-spline that passes through the samples, along every axis.

    >>> gimg.ndimage.spline_filter([0, 1, 0])
    array([-1.,  2., -1.])
    """
    return _core._spline_filter(input, _check_order(order, 2), _ALL_AXES, output, mode)
