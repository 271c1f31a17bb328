"""The functions that gimg._core calls back."""

from typing import Any

import numpy as np

from gimg import _core
from gimg._libraries import library_of
from gimg._memmaps import new_spare, shares_file
from gimg._options import check_cuda_options, chosen_stream, chosen_threads, options
from gimg._placement import place

__all__ = [
    "check_cuda_options",
    "chosen_stream",
    "chosen_threads",
    "format_call",
    "library_of",
    "move_bar",
    "new_spare",
    "open_bar",
    "padded_indices",
    "place",
    "shares_file",
]


def format_call(cls: type, arguments: dict[str, Any]) -> str:
    return f"{cls.__name__}({', '.join(f'{name}={value!r}' for name, value in arguments.items())})"


def padded_indices(size: int, widths: tuple[int, int], mode: str) -> Any:
    with options(device="cpu"):
        return _core.pad(np.arange(size), widths, mode)


def open_bar(result_bytes: int) -> Any:
    from tqdm.auto import tqdm

    return tqdm(desc="gimg", total=result_bytes, unit="B", unit_scale=True, miniters=0)


def move_bar(bar: Any, share_done: float) -> None:
    bar.update(round(share_done * bar.total) - bar.n)
