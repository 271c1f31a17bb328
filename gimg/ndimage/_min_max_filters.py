"""The minimum and the maximum of each window."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

from gimg._core import _morphology
from gimg.ndimage._docstrings import FILTER, FILTER_1D, documented


@documented(FILTER)
def minimum_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    axes: Any = None,
) -> Any:
    """The least value in each window. NaN is skipped, and a window of nothing else gives NaN.

    >>> line = [5, 4, 1, 3, 6]
    >>> gimg.ndimage.minimum_filter(line, size=3)
    array([4, 1, 1, 1, 3])
    >>> gimg.ndimage.minimum_filter(line, size=3, mode="constant")  # zeros lie outside
    array([0, 1, 1, 1, 0])
    """
    return _morphology(
        "minimum_filter", input, size, footprint, None, output, mode, cval, origin, axes
    )


@documented(FILTER_1D)
def minimum_filter1d(
    input: Any,
    size: SupportsIndex,
    axis: SupportsIndex = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: SupportsIndex = 0,
) -> Any:
    """The least value in each window along one axis. NaN is skipped.

    >>> image = [[5, 4, 1, 3, 6], [0, 9, 9, 9, 9]]
    >>> gimg.ndimage.minimum_filter1d(image, 3)  # each row by itself
    array([[4, 1, 1, 1, 3],
           [0, 0, 9, 9, 9]])
    """
    return _morphology(
        "minimum_filter1d", input, size, None, None, output, mode, cval, origin, axis
    )


@documented(FILTER)
def maximum_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    axes: Any = None,
) -> Any:
    """The greatest value in each window. NaN is skipped, and a window of nothing else gives NaN.

    >>> line = [5, 4, 1, 3, 6]
    >>> gimg.ndimage.maximum_filter(line, size=3)
    array([5, 5, 4, 6, 6])
    >>> gimg.ndimage.maximum_filter(line, size=3, origin=1)  # a pixel and the two before it
    array([5, 5, 5, 4, 6])
    """
    return _morphology(
        "maximum_filter", input, size, footprint, None, output, mode, cval, origin, axes
    )


@documented(FILTER_1D)
def maximum_filter1d(
    input: Any,
    size: SupportsIndex,
    axis: SupportsIndex = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: SupportsIndex = 0,
) -> Any:
    """The greatest value in each window along one axis. NaN is skipped.

    >>> image = [[5, 4, 1, 3, 6], [9, 0, 0, 0, 0]]
    >>> gimg.ndimage.maximum_filter1d(image, 3)  # each row by itself
    array([[5, 5, 4, 6, 6],
           [9, 9, 0, 0, 0]])
    """
    return _morphology(
        "maximum_filter1d", input, size, None, None, output, mode, cval, origin, axis
    )
