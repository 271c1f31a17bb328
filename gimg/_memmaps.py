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
            return os.fspath(array.filename or "")
        array = array.base
    return None


def _identity(array: Any) -> object:
    path = _file_of(array)
    return (os.stat(path).st_dev, os.stat(path).st_ino) if path and os.path.exists(path) else path


def shares_file(out: np.ndarray, *inputs: np.ndarray) -> bool | None:
    """Whether an input may be another mapping of the output's file. None if that is in no file."""
    file = _identity(out)
    return None if file is None else file in map(_identity, inputs)


def new_spare(out: np.ndarray) -> np.ndarray:
    """A dense array like `out`. That of a memmap is a nameless file beside it."""
    path, dtype = _file_of(out), out.dtype.newbyteorder("=")
    folder = os.path.dirname(path or "")
    if path is None:
        return np.empty(out.shape, dtype)
    with tempfile.TemporaryFile(dir=folder if os.access(folder, os.W_OK) else None) as file:
        os.posix_fallocate(file.fileno(), 0, out.nbytes)  # a full disk would later be a SIGBUS
        return np.ndarray(out.shape, dtype, mmap.mmap(file.fileno(), out.nbytes))
