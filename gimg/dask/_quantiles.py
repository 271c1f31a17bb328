"""Medians, percentiles and quantiles along whole axes of Dask arrays."""

import functools
import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec

import dask
import dask.array as da
from dask.base import tokenize
from dask.core import flatten
from dask.utils import parse_bytes

from gimg import _core
from gimg._outline import describe
from gimg.dask._arguments import check_out, empty_chunk, on_host, open_lazy
from gimg.dask._chunk_call import ChunkCall
from gimg.dask._docstrings import lazy_docstring

Parameters = ParamSpec("Parameters")

_AXIS = (
    "The axis to reduce, or several. Each task holds these whole. By default all, and then the "
    "whole array must fit in one worker's memory."
)


def lazily_reducing(function: Callable[Parameters, Any]) -> Callable[Parameters, da.Array]:
    """For gimg.median and its family."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def lazy(*args: Parameters.args, **kwargs: Parameters.kwargs) -> da.Array:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return _reduce(function, **bound.arguments)

    lazy.__module__ = "gimg.dask"
    lazy.__doc__ = lazy_docstring(function, lazy, axis=_AXIS, out="Only None.")
    return lazy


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
