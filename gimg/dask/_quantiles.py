"""Medians, percentiles and quantiles along whole axes of Dask arrays."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.array as da
from dask.base import tokenize
from dask.core import flatten
from dask.utils import parse_bytes

import gimg
from gimg import _core
from gimg._outline import describe
from gimg._quantiles import PARAMETERS, Q
from gimg.dask._arguments import check_out, empty_chunk, on_host, open_lazy
from gimg.dask._chunk_call import ChunkCall
from gimg.ndimage._docstrings import documented

_PARAMETERS = PARAMETERS | {
    "a": "A Dask array of real numbers, with NumPy or CuPy chunks. The result is a Dask array, in "
    "NumPy's dtype.",
    "axis": "The axis to reduce, or several. Each task holds these whole. By default all, and then "
    "the whole array must fit in one worker's memory.",
    "out": "Must be None. To fill an array, call the result's store() or to_zarr().",
}


def _with_whole_axes(array: da.Array, reduced: Sequence[int]) -> da.Array:
    """Keeps the other axes' chunks, unless a chunk would grow past Dask's own preferred size."""
    if not array.size:  # which Dask cannot always rechunk
        return da.empty_like(array, chunks=-1)
    item_size = array.dtype.itemsize
    limit = max(
        parse_bytes(dask.config.get("array.chunk-size")), math.prod(array.chunksize) * item_size
    )
    sides: list[Any] = [
        array.shape[axis] if axis in reduced else side for axis, side in enumerate(array.chunksize)
    ]
    kept = [axis for axis in range(array.ndim) if axis not in reduced]
    for axis in kept:  # from the first, so that rows stay long
        per_position = math.prod(sides) // sides[axis] * item_size
        sides[axis] = min(sides[axis], max(limit // per_position, 1))
    return array.rechunk(
        tuple(
            _split(chunks, side) if axis in kept else (side,)
            for axis, (chunks, side) in enumerate(zip(array.chunks, sides, strict=True))
        )
    )


def _split(chunks: Sequence[int], longest: int) -> tuple[int, ...]:
    """Cuts each chunk into even parts, so that no new chunk straddles two old ones."""
    counts = [-(-chunk // longest) for chunk in chunks]
    return tuple(
        (chunk + part) // count
        for chunk, count in zip(chunks, counts, strict=True)
        for part in range(count)
    )


def _reduce_chunk(call: ChunkCall, nested: Any) -> Any:
    """Dask wraps the chunk in a list for each reduced axis."""
    (chunk,) = flatten([nested])
    return call.run(chunk)


def _reduce(function: Callable[..., Any], a: Any, out: Any, **given: Any) -> da.Array:
    check_out(out)
    array = open_lazy(a, "a")
    arguments = {name: on_host(value, name) for name, value in given.items()}
    dtype, shape, *_ = describe(function, array.shape, array.dtype, **arguments)
    reduced = _core._read_axes(arguments["axis"], array.ndim)
    array = _with_whole_axes(array, reduced)

    # Blockwise knows an axis by its label: that of the input, or a negative one for a new axis.
    stays = [axis for axis in range(array.ndim) if axis not in reduced or arguments["keepdims"]]
    labels = [-1 - axis for axis in range(len(shape))]
    for position, axis in enumerate(stays, len(shape) - len(stays)):  # after the axes of q
        if axis not in reduced:
            labels[position] = axis
    call = ChunkCall(function, **arguments)
    return da.blockwise(
        _reduce_chunk,
        labels,
        *(call.for_tasks(), None),
        *(array, range(array.ndim)),
        new_axes={label: size for label, size in zip(labels, shape, strict=True) if label < 0},
        name=f"{function.__name__}-{tokenize(array, call)}",
        meta=empty_chunk(array, len(shape), dtype),
    )


@documented(_PARAMETERS)
def median(
    a: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> da.Array:
    """The exact median along axes of a Dask array, lazily. It is NaN where any item is.

    The median of an even count is the mean of the middle two. Integers give float64.

    >>> import dask.array as da, gimg.dask
    >>> frames = da.from_array([[1, 20], [2, 90], [70, 30]], chunks=(1, 2))
    >>> gimg.dask.median(frames, axis=0).compute()
    array([ 2., 30.])
    """
    return _reduce(gimg.median, a, out, axis=axis, keepdims=keepdims)


@documented(_PARAMETERS)
def nanmedian(
    a: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> da.Array:
    """The exact median along axes of a Dask array, lazily, of the items that are not NaN.

    The median of an even count is the mean of the middle two. It is NaN if no item is left.

    >>> import dask.array as da, gimg.dask
    >>> frames = da.from_array([[1, 20], [2, np.nan], [70, 30]], chunks=(1, 2))
    >>> gimg.dask.nanmedian(frames, axis=0).compute()
    array([ 2., 25.])
    """
    return _reduce(gimg.nanmedian, a, out, axis=axis, keepdims=keepdims)


@documented(_PARAMETERS, q=Q.format(100))
def percentile(
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> da.Array:
    """Exact percentiles along axes of a Dask array, lazily. They are NaN where any item is.

    >>> import dask.array as da, gimg.dask
    >>> frames = da.from_array([[0, 10], [20, 30], [40, 50]], chunks=(1, 2))
    >>> gimg.dask.percentile(frames, (25, 75), axis=0).compute()
    array([[10., 20.],
           [30., 40.]])
    """
    return _reduce(gimg.percentile, a, out, q=q, axis=axis, method=method, keepdims=keepdims)


@documented(_PARAMETERS, q=Q.format(100))
def nanpercentile(
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> da.Array:
    """Exact percentiles along axes of a Dask array, lazily, of the items that are not NaN.

    They are NaN if no item is left.

    >>> import dask.array as da, gimg.dask
    >>> frames = da.from_array([[0, 10], [20, np.nan], [40, 50]], chunks=(1, 2))
    >>> gimg.dask.nanpercentile(frames, 25, axis=0).compute()
    array([10., 20.])
    """
    return _reduce(gimg.nanpercentile, a, out, q=q, axis=axis, method=method, keepdims=keepdims)


@documented(_PARAMETERS, q=Q.format(1))
def quantile(
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> da.Array:
    """Exact quantiles along axes of a Dask array, lazily. They are NaN where any item is.

    >>> import dask.array as da, gimg.dask
    >>> frames = da.from_array([[0, 10], [20, 30], [40, 50]], chunks=(1, 2))
    >>> gimg.dask.quantile(frames, 0.75, axis=0, method="lower").compute()
    array([20, 30])
    """
    return _reduce(gimg.quantile, a, out, q=q, axis=axis, method=method, keepdims=keepdims)


@documented(_PARAMETERS, q=Q.format(1))
def nanquantile(
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> da.Array:
    """Exact quantiles along axes of a Dask array, lazily, of the items that are not NaN.

    They are NaN if no item is left.

    >>> import dask.array as da, gimg.dask
    >>> frames = da.from_array([[0, 10], [20, np.nan], [40, 50]], chunks=(1, 2))
    >>> gimg.dask.nanquantile(frames, 0.75, axis=0).compute()
    array([30., 40.])
    """
    return _reduce(gimg.nanquantile, a, out, q=q, axis=axis, method=method, keepdims=keepdims)
