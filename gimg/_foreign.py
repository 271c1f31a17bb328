"""Arrays that are not plain NumPy: masked ones, quantities, tensors and those of DLPack."""

from typing import Any

import numpy as np

from gimg import _core
from gimg._libraries import is_jax, is_torch, library_of, require_jax_dtype

_DLPACK_HOST = (1, 3)  # ordinary and pinned memory
_DLPACK_GPU = (2, 13)  # CUDA's own and managed memory
_LEGACY_STREAM = 1
_DEEPEST_LIST = 8


def _refuse_mask(array: Any, name: str) -> None:
    mask = getattr(array, "mask", None)  # a method in pandas
    if isinstance(mask, np.ndarray | np.generic | bool) and np.any(mask):
        raise ValueError(
            f"{name} has masked values, and gimg cannot heed a mask. Pass a masked array's "
            ".filled(np.nan), as floats, to nanmedian and its family or to the rank, minimum and "
            "maximum filters, which leave NaN out. For a measurement, set those pixels' labels "
            "to 0"
        )


def unit_of(array: Any) -> Any:
    """That of a quantity of astropy, pint or unyt. To others, `units` is a mere label."""
    unit = getattr(array, "unit", None) or getattr(array, "units", None)
    return unit if hasattr(array, "to") and not isinstance(unit, str) else None


def _convert(quantity: Any, name: str, unit: str) -> Any:
    try:
        return quantity.to(unit)
    except Exception as error:  # each library has its own
        wanted = f"in a unit that converts to {unit!r}" if unit else "a pure number"
        raise TypeError(f"{name} must be {wanted}, not in {unit_of(quantity)}") from error


def strip(array: Any, name: str, unit: str | None) -> tuple[Any, Any]:
    """An array's numbers and its own unit, or else its numbers in `unit`, if that is given."""
    _refuse_mask(array, name)
    if (own_unit := unit_of(array)) is None:
        return array, None
    quantity = array if unit is None else _convert(array, name, unit)
    numbers = quantity.magnitude if hasattr(quantity, "magnitude") else quantity.value
    _refuse_mask(numbers, name)
    return numbers, own_unit


def _check_jax(array: Any, name: str) -> None:
    if not hasattr(array, "sharding"):
        raise TypeError(
            f"{name} is traced by JAX, and has no values yet. Under jit, call gimg through "
            "jax.pure_callback"
        )
    if len(array.sharding.device_set) > 1:
        raise ValueError(
            f"{name} is a JAX array on several devices. Put it on one with jax.device_put"
        )


def unwrap(array: Any, name: str, unit: str | None, depth: int = 0) -> tuple[Any, Any]:
    """As strip, for anything on the host, into a form that NumPy reads with no loss."""
    if isinstance(array, list | tuple) and depth <= _DEEPEST_LIST:
        return [unwrap(item, name, unit or "", depth + 1)[0] for item in array], None
    if is_jax(type(array)):
        _check_jax(array, name)
    if "bfloat16" in str(getattr(array, "dtype", "")) and not isinstance(array, np.ndarray):
        raise TypeError(f"{name} is of bfloat16, which gimg does not take; use float32")
    array, own_unit = strip(array, name, unit)
    if isinstance(array, np.ndarray):
        return array, own_unit
    if hasattr(array, "__array__"):  # which may give a masked array or a quantity
        array, inner_unit = strip(_read(np.asanyarray, array, name), name, unit)
        return array, own_unit or inner_unit
    return _read(np.from_dlpack, array, name) if hasattr(array, "__dlpack__") else array, own_unit


def _read(reader: Any, array: Any, name: str) -> np.ndarray:
    try:
        return reader(array)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"{name} cannot be read as an array: {error}") from error


def like_input(result: Any, source: Any, unit: Any) -> Any:
    """A new NumPy result, as the kind of host array that the input was."""
    if isinstance(result, tuple):
        return tuple(like_input(each, source, unit) for each in result)
    if is_torch(type(source)):
        import torch

        return torch.from_numpy(result)
    if is_jax(type(source)):
        import jax

        require_jax_dtype(jax, result.dtype)
        return jax.device_put(result, source.device)
    return result if unit is None or result.dtype == bool else result * unit


def numpy_dtype(dtype: Any) -> np.dtype[Any]:
    is_torchs = type(dtype).__module__ == "torch" and type(dtype).__name__ == "dtype"
    return np.dtype(str(dtype).removeprefix("torch.") if is_torchs else dtype)


def borrow_gpu_memory(array: Any, name: str) -> Any:
    """A DLPack capsule, or None for an array on the host."""
    if is_jax(type(array)) or not hasattr(array, "__dlpack_device__"):
        return None
    device_type = array.__dlpack_device__()[0]
    if device_type in _DLPACK_HOST:
        return None
    if device_type not in _DLPACK_GPU:
        raise TypeError(f"{name} is neither on the host nor on a CUDA GPU, but on {device_type!r}")
    try:
        return array.__dlpack__(stream=_LEGACY_STREAM, max_version=(1, 0), copy=False)
    except TypeError:  # the standard's way to tell a producer from before version 1
        return array.__dlpack__(stream=_LEGACY_STREAM)


def join_arrays(items: Any, name: str) -> Any:
    """One array of a list. It stays on the GPU if its items are one library's, of one shape."""
    first = items[0]
    kind: Any = type(first)
    library = hasattr(first, "__cuda_array_interface__") and library_of(kind)
    if library and all(
        type(item) is kind and item.shape == first.shape and item.device == first.device
        for item in items
    ):
        return library.stack(list(items))
    return _core._read_to_host(items, name)
