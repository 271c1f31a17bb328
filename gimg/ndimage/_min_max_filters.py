"""The minimum and the maximum of each window."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

from gimg.ndimage._arguments import open_input
from gimg.ndimage._element import make_element, make_line


def minimum_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The least value in each window. Returns an array of the input's kind.

    NaN is skipped, and a window of nothing else gives NaN. The arguments are those of
    median_filter, except that a box may have any size, and only a box takes a mode per axis.

    >>> gimg.ndimage.minimum_filter([5, 4, 1, 3, 6], size=3)
    array([4, 1, 1, 1, 3])
    """
    require_window(size, footprint)
    input, ndim = open_input(input)
    element = make_element(ndim, size, footprint, None, mode, cval, origin, axes)
    return element.erode(input, output)


def maximum_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The greatest value in each window. The arguments are those of minimum_filter."""
    require_window(size, footprint)
    input, ndim = open_input(input)
    element = make_element(ndim, size, footprint, None, mode, cval, origin, axes)
    return element.maximum(input, output)


def minimum_filter1d(
    input: Any,
    size: SupportsIndex,
    axis: SupportsIndex = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: SupportsIndex = 0,
) -> Any:
    """minimum_filter along one axis."""
    input, ndim = open_input(input)
    return make_line(ndim, size, axis, mode, cval, origin).erode(input, output)


def maximum_filter1d(
    input: Any,
    size: SupportsIndex,
    axis: SupportsIndex = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: SupportsIndex = 0,
) -> Any:
    """maximum_filter along one axis."""
    input, ndim = open_input(input)
    return make_line(ndim, size, axis, mode, cval, origin).maximum(input, output)


def require_window(size: Any, footprint: Any) -> None:
    if size is None and footprint is None:
        raise RuntimeError("no footprint provided: give size or footprint")
