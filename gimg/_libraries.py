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
    # (list of arrays) -> one, with a new first axis
    stack: Any = None


def _cupy(cupy: Any) -> Library:
    def allocate(shape: Shape, dtype: Any, device: int) -> tuple[Any, int]:
        array = cupy.ndarray(shape, dtype)
        return array, array.data.ptr

    def allocate_scratch(size: int, device: int) -> tuple[Any, int]:
        memory = cupy.cuda.alloc(size)
        return memory, memory.ptr

    def current_stream(array: Any, device: int) -> int:
        return int(cupy.cuda.get_current_stream(device).ptr)

    def stack(arrays: list[Any]) -> Any:
        with arrays[0].device:
            return cupy.stack(arrays)

    return Library(current_stream, allocate, allocate_scratch, stack=stack)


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

    def allocate_scratch(size: int, device: int) -> tuple[Any, int]:
        return allocate((size,), _BYTE, device)

    return Library(current_stream, allocate, allocate_scratch, stack=torch.stack)


def require_jax_dtype(jax: Any, dtype: np.dtype[Any]) -> None:
    """JAX narrows 64-bit numbers unless told otherwise, and integers then wrap."""
    if dtype.kind in "iu" and jax.dtypes.canonicalize_dtype(dtype) != dtype:
        raise TypeError(
            f"the result is of {dtype}, which JAX holds only with jax_enable_x64. Set that, or "
            "give a narrower dtype as output"
        )


def _jax(jax: Any) -> Library:
    def wait_until_ready(array: Any, device: int) -> None:
        array.block_until_ready()

    def adopt(result: Any, source: Any) -> Any:
        require_jax_dtype(jax, result.dtype)
        # JAX would not keep the owner of borrowed memory alive.
        with jax.default_device(source.device):
            return jax.numpy.array(result, copy=True).block_until_ready()

    return Library(wait_until_ready, adopt=adopt, stack=jax.numpy.stack)


def is_cupy(kind: type) -> bool:
    return (cupy := sys.modules.get("cupy")) is not None and issubclass(kind, cupy.ndarray)


def is_torch(kind: type) -> bool:
    return "torch" in sys.modules and issubclass(kind, sys.modules["torch"].Tensor)


def is_jax(kind: type) -> bool:
    return kind.__module__.startswith(("jax.", "jaxlib."))


@lru_cache(maxsize=64)
def library_of(kind: type) -> Library | None:
    """The library of a type of device array, if it is a known one."""
    if is_cupy(kind):
        return _cupy(sys.modules["cupy"])
    if is_torch(kind):
        return _torch(sys.modules["torch"])
    return _jax(sys.modules["jax"]) if is_jax(kind) else None
