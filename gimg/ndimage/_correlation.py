"""Sums of each window with the caller's weights, and means."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

from gimg._core import _dense_filter, _separable_filter
from gimg.ndimage._arguments import is_sequence
from gimg.ndimage._docstrings import (
    FILTER,
    FILTER_1D,
    FLIPPED_ORIGIN,
    FLIPPED_ORIGIN_1D,
    LINEAR,
    LINEAR_1D,
    documented,
)
from gimg.ndimage._weights import Join

_DENSE = LINEAR | {
    "weights": "Real or complex numbers, with an axis for each of `axes`. A weight of zero leaves "
    "its pixel out, so that a NaN there does not count.",
    "mode": LINEAR_1D["mode"],
}
_LINE = LINEAR_1D | {"weights": "A line of real or complex numbers."}


def _one(mode: Any) -> Any:
    if is_sequence(mode):
        raise RuntimeError(f"A sequence of modes is not supported: give one mode, not {mode!r}")
    return mode


@documented(_DENSE)
def correlate(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The sum of each window's pixels times the weights, or their conjugates if they are complex.

    >>> image = [[1, 2, 4], [0, 5, 9]]
    >>> gimg.ndimage.correlate(image, [[0, -1, 1]])  # the next pixel less this one
    array([[1, 2, 0],
           [5, 4, 0]])
    """
    return _dense_filter(False, False, input, weights, output, _one(mode), cval, origin, axes)


@documented(_DENSE, origin=FLIPPED_ORIGIN)
def convolve(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Spreads each pixel over its neighbours by the weights: a correlation with them reversed.

    >>> image = [[0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0]]
    >>> gimg.ndimage.convolve(image, [[1, 2, 3], [4, 5, 6], [7, 8, 9]])
    array([[1, 2, 3, 0],
           [4, 5, 6, 0],
           [7, 8, 9, 0]])
    """
    return _dense_filter(True, False, input, weights, output, _one(mode), cval, origin, axes)


@documented(_LINE)
def correlate1d(
    input: Any,
    weights: Any,
    axis: SupportsIndex = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: SupportsIndex = 0,
) -> Any:
    """The sum of each window along one axis times the weights, or their conjugates if complex.

    >>> line = [1, 2, 4, 8]
    >>> gimg.ndimage.correlate1d(line, [0, -1, 1])  # the next pixel less this one
    array([1, 2, 4, 0])
    >>> gimg.ndimage.correlate1d(line, [0.5, 0.5, 0], output=float)  # which keeps fractions
    array([1. , 1.5, 3. , 6. ])
    """
    return _dense_filter(False, True, input, weights, output, mode, cval, origin, axis)


@documented(_LINE, origin=FLIPPED_ORIGIN_1D)
def convolve1d(
    input: Any,
    weights: Any,
    axis: SupportsIndex = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: SupportsIndex = 0,
) -> Any:
    """Spreads each pixel along one axis by the weights: a correlation with them reversed.

    >>> line = [0, 0, 1, 0, 0]
    >>> gimg.ndimage.convolve1d(line, [1, 2, 3])
    array([0, 1, 2, 3, 0])
    """
    return _dense_filter(True, True, input, weights, output, mode, cval, origin, axis)


@documented(FILTER)
def uniform_filter(
    input: Any,
    size: Any = 3,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The mean of each box. A NaN or a huge value affects only the boxes that hold it.

    >>> image = [[0, 0, 0, 0], [0, 18, 0, 0], [0, 0, 0, 0]]
    >>> gimg.ndimage.uniform_filter(image, size=3)
    array([[2, 2, 2, 0],
           [2, 2, 2, 0],
           [2, 2, 2, 0]])
    """
    return _separable_filter(
        False, input, size, None, None, Join.NONE, output, mode, cval, origin, axes
    )


@documented(FILTER_1D)
def uniform_filter1d(
    input: Any,
    size: SupportsIndex,
    axis: SupportsIndex = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: SupportsIndex = 0,
) -> Any:
    """The mean of each window along one axis: a moving average.

    >>> line = [0.0, 0.0, 6.0, 0.0, 0.0]
    >>> gimg.ndimage.uniform_filter1d(line, 3)
    array([0., 2., 2., 2., 0.])
    >>> gimg.ndimage.uniform_filter1d(line, 3, origin=1)  # of a pixel and the two before it
    array([0., 0., 2., 2., 2.])
    """
    return _separable_filter(
        True, input, size, None, None, Join.NONE, output, mode, cval, origin, axis
    )
