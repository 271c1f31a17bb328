"""The spline prefilter by itself."""

from typing import Any

import numpy as np

from gimg._core import _spline_filter
from gimg.ndimage._arguments import as_integer
from gimg.ndimage._docstrings import ARRAY_OR_DTYPE, FILTER, ROUNDING, documented

_PARAMETERS = FILTER | {
    "output": ARRAY_OR_DTYPE + ROUNDING,
    "mode": "How an axis that holds abcd goes on beyond its ends. Give the mode that you will "
    "interpolate in. 'mirror' (dcb|abcd|cba) also serves 'constant', 'grid-constant' and 'wrap'. "
    "'reflect' (cba|abcd|dcb) also serves 'grid-mirror' and 'nearest'. 'grid-wrap' repeats the "
    "axis (bcd|abcd|abc).",
}


def _check_order(order: Any, lowest: int) -> int:
    if not lowest <= as_integer(order, "order") <= 5:
        raise RuntimeError(f"spline order not supported: it must be {lowest} to 5, not {order!r}")
    return int(order)


@documented(_PARAMETERS, order="The spline's degree, up to 5. Orders 0 and 1 copy the input.")
def spline_filter1d(
    input: Any, order: int = 3, axis: int = -1, output: Any = np.float64, mode: str = "mirror"
) -> Any:
    """The coefficients of the B-splines that pass through the samples along one axis.

    A cubic's value at a sample is (previous + 4 * own + next) / 6 of these coefficients.

    >>> line = [0, 1, 0]
    >>> gimg.ndimage.spline_filter1d(line)
    array([-1.,  2., -1.])
    """
    return _spline_filter(input, _check_order(order, 0), output, mode, axis)


@documented(_PARAMETERS, order="The spline's degree, from 2 to 5.")
def spline_filter(
    input: Any, order: int = 3, output: Any = np.float64, mode: str = "mirror"
) -> Any:
    """The coefficients of the B-spline that passes through the samples, along every axis.

    To interpolate one image many times, compute these once, and pass them as the input with
    `prefilter=False`. A sample that is not finite has the coefficient NaN, and spoils no other.

    >>> line = [0, 1, 0]
    >>> coefficients = gimg.ndimage.spline_filter(line)
    >>> coefficients
    array([-1.,  2., -1.])
    >>> gimg.ndimage.map_coordinates(coefficients, [[0.5, 1]], prefilter=False)
    array([0.5, 1. ])
    """
    return _spline_filter(input, _check_order(order, 2), output, mode)
