"""All that gimg._core asks of Python."""

from typing import Any

import numpy as np

from gimg import _core
from gimg._foreign import borrow_gpu_memory, join_arrays, like_input, numpy_dtype, unwrap
from gimg._libraries import library_of
from gimg._memmaps import new_spare, shares_file
from gimg._options import check_cuda_options, chosen_stream, chosen_threads, options
from gimg._outline import Outline
from gimg._padding import pad
from gimg._placement import note_unusable, place
from gimg._progress import move_bar, open_bar
from gimg._slabs import run_in_slabs
from gimg._stores import outline_of_store

__all__ = [
    "Outline",
    "borrow_gpu_memory",
    "check_cuda_options",
    "chosen_stream",
    "chosen_threads",
    "format_call",
    "join_arrays",
    "library_of",
    "like_input",
    "move_bar",
    "new_spare",
    "note_unusable",
    "numpy_dtype",
    "open_bar",
    "outline_of_store",
    "pad",
    "padded_indices",
    "place",
    "restore_attributes",
    "run_in_slabs",
    "shares_file",
    "unwrap",
]


def format_call(cls: type, arguments: dict[str, Any]) -> str:
    return f"{cls.__name__}({', '.join(f'{name}={value!r}' for name, value in arguments.items())})"


def padded_indices(size: int, widths: tuple[int, int], mode: str) -> Any:
    with options(device="cpu"):
        return _core.pad(np.arange(size), widths, mode)


def restore_attributes(instance: Any, state: Any) -> None:
    """Undoes object.__getstate__, which gives a dict, or one for __dict__ and one for slots."""
    for attributes in state if isinstance(state, tuple) else [state]:
        for name, value in (attributes or {}).items():
            object.__setattr__(instance, name, value)
