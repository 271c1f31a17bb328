"""The rank filters of gimg.ndimage, on Dask arrays."""

from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

import dask.array as da

from gimg import ndimage
from gimg.dask._arguments import on_host, open_lazy
from gimg.dask._halos import filter_chunks
from gimg.ndimage._window import Window, make_window


def median_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    nan_policy: str = "largest",
) -> da.Array:
    """gimg.ndimage.median_filter, lazily, in the input's chunks. `output` is a dtype."""
    input = open_lazy(input, "input")
    window = make_window(input.ndim, size, footprint, mode, origin, axes)
    return _select(ndimage.median_filter, input, window, output, cval, nan_policy)


def rank_filter(
    input: Any,
    rank: SupportsIndex,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    nan_policy: str = "largest",
) -> da.Array:
    """gimg.ndimage.rank_filter, lazily, in the input's chunks. `output` is a dtype."""
    input = open_lazy(input, "input")
    window = make_window(input.ndim, size, footprint, mode, origin, axes)
    rank = on_host(rank, "rank")
    return _select(ndimage.rank_filter, input, window, output, cval, nan_policy, rank=rank)


def percentile_filter(
    input: Any,
    percentile: float,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    nan_policy: str = "largest",
) -> da.Array:
    """gimg.ndimage.percentile_filter, lazily, in the input's chunks. `output` is a dtype."""
    input = open_lazy(input, "input")
    window = make_window(input.ndim, size, footprint, mode, origin, axes)
    percentile = on_host(percentile, "percentile")
    return _select(
        ndimage.percentile_filter, input, window, output, cval, nan_policy, percentile=percentile
    )


def _select(
    function: Callable[..., Any],
    input: da.Array,
    window: Window,
    output: Any,
    cval: Any,
    nan_policy: str,
    **arguments: Any,
) -> da.Array:
    extent, origins, modes, mask = window
    arguments |= {"size": extent} if mask is None else {"footprint": mask.reshape(extent)}
    arguments |= {"output": output, "mode": modes, "cval": on_host(cval, "cval"), "origin": origins}
    return filter_chunks(
        function.__name__, input, window, function, nan_policy=nan_policy, **arguments
    )
