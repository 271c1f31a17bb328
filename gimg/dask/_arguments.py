"""What a lazy call asks of its arguments, beyond what the eager one does."""

import math
from typing import Any

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array
from dask.base import tokenize

from gimg import _core
from gimg._foreign import strip, unit_of


def _check_chunk(chunk: Any, declared: np.dtype[Any], label: str) -> Any:
    """Joining it to its neighbours would cast it, or drop its mask or its unit, in silence."""
    chunk, _ = strip(chunk, label, "")
    if chunk.dtype.newbyteorder("=") != declared.newbyteorder("="):
        raise TypeError(
            f"{label} says that it is of {declared}, but a chunk of it is of {chunk.dtype}. Give "
            "the Dask array its true dtype, as with map_blocks(np.asarray, dtype=...)"
        )
    return chunk


def _from_array(array: Any) -> da.Array:
    if not isinstance(array, np.ndarray):
        return da.asarray(array)
    # Dask's own token can be the same for an array and its transpose.
    return da.from_array(array, name=f"array-{tokenize(array, array.strides)}")


def open_lazy(array: Any, name: str) -> da.Array:
    lazy = _from_array(strip(array, name, "")[0])
    if any(map(math.isnan, lazy.shape)):
        raise ValueError(
            f"{name} must have known chunk sizes, not shape {lazy.shape}: "
            "call its compute_chunk_sizes() first"
        )
    meta = empty_chunk(lazy, lazy.ndim, lazy.dtype)
    return da.map_blocks(_check_chunk, lazy, lazy.dtype, name, meta=meta, token="checked")


def _is_on_device(value: Any) -> bool:
    return hasattr(value, "__cuda_array_interface__")


def _is_array(value: Any) -> bool:
    is_scalar_or_type = isinstance(value, (np.generic, type))
    return not is_scalar_or_type and (hasattr(value, "__array__") or _is_on_device(value))


def on_host(value: Any, name: str) -> Any:
    """Reads a device array or a lazy one now, so that no task has to."""
    if isinstance(value, list | tuple):
        return tuple(on_host(item, name) for item in value)
    if not _is_array(value) or unit_of(value) is not None:
        return value
    # In one order, as Dask's token can be the same for an array and its transpose.
    return np.array(_core._read_to_host(value, name), order="C")


def check_output(output: Any) -> Any:
    if _is_array(output):
        raise TypeError(
            f"output must be a dtype or None, not an array ({type(output).__name__}): "
            "to fill one, call the result's store() or to_zarr()"
        )
    return output


def check_out(out: Any) -> None:
    if out is not None:
        raise TypeError(
            f"out must be None, not {type(out).__name__}: "
            "to fill an array, call the result's store() or to_zarr()"
        )


def empty_chunk(array: da.Array, ndim: int, dtype: Any) -> Any:
    """Of the kind that gimg returns for the array's chunks."""
    return meta_from_array(array._meta if _is_on_device(array._meta) else np.ndarray, ndim, dtype)
