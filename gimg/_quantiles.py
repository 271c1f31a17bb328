"""NumPy's medians, percentiles and quantiles along whole axes."""

from typing import Any

import numpy as np

from gimg import _core
from gimg.ndimage._docstrings import documented

_PARAMETERS = {
    "a": "Real numbers, on the host or a GPU. The result is of that kind, in NumPy's dtype.",
    "axis": "The axis to reduce, or several. By default all.",
    "out": "An array of the result's shape to fill. An integer one is rounded and clipped.",
    "overwrite_input": "NumPy's keyword. It changes nothing: the input is always left alone.",
    "method": "What to give when `q` falls between two items: 'linear' interpolates, 'midpoint' is "
    "their mean, and 'lower', 'higher' and 'nearest' pick one, in the input's dtype.",
    "keepdims": "Whether each reduced axis stays in the result, with a size of 1.",
}
_Q = "From 0 to {}: one number, or several, whose axes come first in the result."


def _finish(result: Any, out: Any) -> Any:
    """A new NumPy result with no axes is a scalar, as in NumPy."""
    return (
        result[()] if out is None and isinstance(result, np.ndarray) and not result.ndim else result
    )


@documented(_PARAMETERS)
def median(
    a: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    """The median along axes, as `numpy.median`. It is NaN where any item is.

    The median of an even count is the mean of the middle two. Integers give float64.

    >>> frames = [[1, 20], [2, 90], [70, 30]]
    >>> gimg.median(frames, axis=0)
    array([ 2., 30.])
    """
    return _finish(_core._quantile(a, 0.5, 1, axis, out, keepdims, False), out)


@documented(_PARAMETERS)
def nanmedian(
    a: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    """The median along axes of the items that are not NaN, as `numpy.nanmedian`.

    The median of an even count is the mean of the middle two. It is NaN if no item is left.

    >>> frames = [[1, 20], [2, np.nan], [70, 30]]
    >>> gimg.nanmedian(frames, axis=0)
    array([ 2., 25.])
    """
    return _finish(_core._quantile(a, 0.5, 1, axis, out, keepdims, True), out)


@documented(_PARAMETERS, q=_Q.format(100))
def percentile(
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    """Percentiles along axes, as `numpy.percentile`. They are NaN where any item is.

    >>> image = [[0, 10, 20], [30, 40, 50]]
    >>> gimg.percentile(image, (10, 90))
    array([ 5., 45.])
    """
    return _finish(_core._quantile(a, q, 100, axis, out, keepdims, False, method), out)


@documented(_PARAMETERS, q=_Q.format(100))
def nanpercentile(
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    """Percentiles along axes of the items that are not NaN, as `numpy.nanpercentile`.

    They are NaN if no item is left.

    >>> image = [[0, np.nan, 20], [30, 40, 50]]
    >>> gimg.nanpercentile(image, 25, axis=1)
    array([ 5., 35.])
    """
    return _finish(_core._quantile(a, q, 100, axis, out, keepdims, True, method), out)


@documented(_PARAMETERS, q=_Q.format(1))
def quantile(
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    """Quantiles along axes, as `numpy.quantile`. They are NaN where any item is.

    >>> image = [[0, 10, 20], [30, 40, 50]]
    >>> gimg.quantile(image, 0.75, axis=1, method="lower")
    array([10, 40])
    """
    return _finish(_core._quantile(a, q, 1, axis, out, keepdims, False, method), out)


@documented(_PARAMETERS, q=_Q.format(1))
def nanquantile(
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    """Quantiles along axes of the items that are not NaN, as `numpy.nanquantile`.

    They are NaN if no item is left.

    >>> line = [0, np.nan, 20, 40]
    >>> gimg.nanquantile(line, [0.25, 0.5])
    array([10., 20.])
    """
    return _finish(_core._quantile(a, q, 1, axis, out, keepdims, True, method), out)
