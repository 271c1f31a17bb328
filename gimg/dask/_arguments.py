"""What a lazy call asks of its arguments, beyond what the eager one does."""

import math
from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array

from gimg import _core, options


def open_lazy(array: Any, name: str) -> da.Array:
    lazy = da.asarray(array)
    if any(map(math.isnan, lazy.shape)):
        raise ValueError(
            f"{name} must have known chunk sizes, not shape {lazy.shape}: "
            "call its compute_chunk_sizes() first"
        )
    return lazy


def _is_on_device(value: Any) -> bool:
    return hasattr(value, "__cuda_array_interface__")


def _is_array(value: Any) -> bool:
    is_scalar_or_type = isinstance(value, (np.generic, type))
    return not is_scalar_or_type and (hasattr(value, "__array__") or _is_on_device(value))


def on_host(value: Any, name: str) -> Any:
    """Reads a device array or a lazy one now, so that no task has to."""
    return _core._read_to_host(value, name) if _is_array(value) else value


def check_output(output: Any) -> Any:
    if _is_array(output):
        raise TypeError(
            f"output must be a dtype or None, not an array ({type(output).__name__}): "
            "to fill one, call the result's store() or to_zarr()"
        )
    return output


def rehearse(function: Any, shape: Sequence[int], dtype: Any, /, **arguments: Any) -> np.dtype[Any]:
    """The result's dtype, from a call on a tiny array that raises whatever a task would."""
    with options(device="cpu"):  # the client may have no GPU, and may yet fork
        return function(np.zeros(shape, dtype), **arguments).dtype


def empty_chunk(array: da.Array, ndim: int, dtype: Any) -> Any:
    """Of the kind that gimg returns for the array's chunks."""
    return meta_from_array(array._meta if _is_on_device(array._meta) else np.ndarray, ndim, dtype)
