"""What gimg knows of the libraries that own device arrays. It imports none of them."""

import sys
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

Shape = tuple[int, ...]
_BYTE = np.dtype(np.uint8)


class Library(NamedTuple):
    """gimg._core reads these by position. The array's device is current when it calls them."""

    # (array, device) -> the stream on which the array is ready
    current_stream: Callable[[Any, int], int | None]
    # (shape, dtype, device) -> a new array and its address
    allocate: Callable[[Shape, Any, int], tuple[Any, int]] | None = None
    # (bytes, device) -> the owner of new memory, and its address
    allocate_scratch: Callable[[int, int], tuple[Any, int]] | None = None
    # For a library that lets no one write its arrays: (finished DeviceArray, input) -> its own kind
    adopt: Callable[[Any, Any], Any] | None = None


def _cupy(cupy: Any) -> Library:
    def allocate(shape: Shape, dtype: Any, device: int) -> tuple[Any, int]:
        array = cupy.ndarray(shape, dtype)
        return array, array.data.ptr

    def allocate_scratch(size: int, device: int) -> tuple[Any, int]:
        memory = cupy.cuda.alloc(size)
        return memory, memory.ptr

    return Library(
        lambda array, device: cupy.cuda.get_current_stream(device).ptr, allocate, allocate_scratch
    )


def _torch(torch: Any) -> Library:
    own_dtype = cache(lambda dtype: getattr(torch, dtype.name))  # NumPy works out a name slowly

    def allocate(shape: Shape, dtype: Any, device: int) -> tuple[Any, int]:
        try:
            tensor = torch.empty(shape, dtype=own_dtype(dtype), device=device)
        except torch.cuda.OutOfMemoryError as error:
            raise MemoryError(str(error)) from error
        return tensor, tensor.data_ptr()

    def current_stream(tensor: Any, device: int) -> int:
        if tensor.is_conj() or tensor.is_neg():  # the interface shows the memory, not the values
            raise ValueError(
                "a tensor is a lazily conjugated or negated view; pass its "
                ".resolve_conj().resolve_neg()"
            )
        return int(torch.cuda.current_stream(device).cuda_stream)

    return Library(current_stream, allocate, lambda size, device: allocate((size,), _BYTE, device))


def _jax(jax: Any) -> Library:
    def wait_until_ready(array: Any, device: int) -> None:
        array.block_until_ready()

    def adopt(result: Any, source: Any) -> Any:
        # JAX would not keep the owner of borrowed memory alive.
        with jax.default_device(source.device):
            return jax.numpy.array(result, copy=True).block_until_ready()

    return Library(wait_until_ready, adopt=adopt)


@lru_cache(maxsize=64)
def library_of(kind: type) -> Library | None:
    """The library of a type of device array, if it is a known one."""
    if (cupy := sys.modules.get("cupy")) and issubclass(kind, cupy.ndarray):
        return _cupy(cupy)
    if (torch := sys.modules.get("torch")) and issubclass(kind, torch.Tensor):
        return _torch(torch)
    if (jax := sys.modules.get("jax")) and kind.__module__.startswith(("jax.", "jaxlib.")):
        return _jax(jax)
    return None
