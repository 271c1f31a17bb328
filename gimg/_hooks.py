"""The functions that gimg._core calls back."""

from typing import Any

import numpy as np

from gimg import _core
from gimg._libraries import library_of
from gimg._options import check_cuda_options, chosen_stream, options
from gimg._placement import place

__all__ = [
    "check_cuda_options",
    "chosen_stream",
    "format_call",
    "library_of",
    "padded_indices",
    "place",
]


def format_call(cls: type, arguments: dict[str, Any]) -> str:
    return f"{cls.__name__}({', '.join(f'{name}={value!r}' for name, value in arguments.items())})"


def padded_indices(size: int, widths: tuple[int, int], mode: str) -> Any:
    with options(device="cpu"):
        return _core.pad(np.arange(size), widths, mode)
