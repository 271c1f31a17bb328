"""Outputs that live in files, and so may be larger than memory."""

import mmap
import os
import tempfile
from typing import Any

import numpy as np


def _file_of(array: Any) -> str | None:
    """The path behind a memmap or a view of one: "" if it has no name, and None for any other."""
    while isinstance(array, np.ndarray):
        if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap):
            return os.path.realpath(array.filename) if array.filename else ""
        array = array.base
    return None


def shares_file(out: np.ndarray, *inputs: np.ndarray) -> bool | None:
    """Whether an input may be another mapping of the output's file. None if that is in no file."""
    path = _file_of(out)
    return None if path is None else path in map(_file_of, inputs)


def new_spare(out: np.ndarray) -> np.ndarray:
    """A dense array like `out`. That of a memmap is a nameless file beside it."""
    path, dtype = _file_of(out), out.dtype.newbyteorder("=")
    folder = os.path.dirname(path or "")
    if path is None:
        return np.empty(out.shape, dtype)
    with tempfile.TemporaryFile(dir=folder if os.access(folder, os.W_OK) else None) as file:
        os.posix_fallocate(file.fileno(), 0, out.nbytes)  # a full disk would later be a SIGBUS
        return np.ndarray(out.shape, dtype, mmap.mmap(file.fileno(), out.nbytes))
