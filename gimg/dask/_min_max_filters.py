"""The minima, maxima, erosion and dilation of gimg.ndimage, on Dask arrays."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask.array as da

from gimg.dask._arguments import on_host, open_lazy
from gimg.dask._halos import filter_chunks
from gimg.ndimage._element import Element, make_element
from gimg.ndimage._min_max_filters import require_window
from gimg.ndimage._window import Window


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
) -> da.Array:
    """gimg.ndimage.minimum_filter, lazily, in the input's chunks. `output` is a dtype."""
    require_window(size, footprint)
    input = open_lazy(input, "input")
    element = make_element(input.ndim, size, footprint, None, mode, cval, origin, axes)
    return _extremes("minimum_filter", Element.erode, element, input, output)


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
) -> da.Array:
    """gimg.ndimage.maximum_filter, lazily, in the input's chunks. `output` is a dtype."""
    require_window(size, footprint)
    input = open_lazy(input, "input")
    element = make_element(input.ndim, size, footprint, None, mode, cval, origin, axes)
    return _extremes("maximum_filter", Element.maximum, element, input, output)


def grey_erosion(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> da.Array:
    """gimg.ndimage.grey_erosion, lazily, in the input's chunks. `output` is a dtype."""
    input = open_lazy(input, "input")
    element = make_element(input.ndim, size, footprint, structure, mode, cval, origin, axes)
    return _extremes("grey_erosion", Element.erode, element, input, output)


def grey_dilation(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> da.Array:
    """gimg.ndimage.grey_dilation, lazily, in the input's chunks. `output` is a dtype."""
    input = open_lazy(input, "input")
    element = make_element(input.ndim, size, footprint, structure, mode, cval, origin, axes)
    return _extremes("grey_dilation", Element.maximum, element.flipped(), input, output)


def _extremes(
    name: str, method: Callable[..., Any], element: Element, input: da.Array, output: Any
) -> da.Array:
    element = element._replace(cval=on_host(element.cval, "cval"))
    return filter_chunks(
        name, input, Window(*element.window()), partial(method, element), output=output
    )
