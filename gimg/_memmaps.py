"""Outputs that live in files, and so may be larger than memory."""

import mmap
import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

_files: WeakKeyDictionary[mmap.mmap, bytes | None] = WeakKeyDictionary()


def _owners(view: Any, kind: type) -> Iterator[Any]:
    """Those of a kind among an array and all that it is a view of."""
    while view is not None:
        if isinstance(view, kind):
            yield view
        view = view.obj if isinstance(view, memoryview) else getattr(view, "base", None)


def _file_at(address: int) -> bytes | None:
    """Its device and inode, if Linux tells. A mapping's path may be unknown or out of date."""
    with suppress(OSError), open("/proc/self/maps", "rb") as regions:
        for region in regions:
            span, _, _, device, inode = region.split()[:5]
            low, high = (int(end, 16) for end in span.split(b"-"))
            if low <= address < high:
                return device + b" " + inode
    return None


def _file_of(mapping: mmap.mmap) -> bytes | None:
    if mapping not in _files:
        _files[mapping] = _file_at(np.frombuffer(mapping, np.uint8).ctypes.data)
    return _files[mapping]


def shares_file(out: np.ndarray, *inputs: np.ndarray | None) -> bool | None:
    """Whether an input may be another mapping of the output's file. None if that is no mapping."""
    own = next(_owners(out, mmap.mmap), None)
    if own is None:
        return None
    others = [each for array in inputs for each in _owners(array, mmap.mmap) if each is not own]
    return any(_file_of(each) == _file_of(own) for each in others)


def new_spare(out: np.ndarray) -> np.ndarray:
    """A dense array like `out`. That of a memmap is a nameless file beside it."""
    dtype = out.dtype.newbyteorder("=")
    memmaps = (each for each in _owners(out, np.memmap) if isinstance(each.base, mmap.mmap))
    if (memmap := next(memmaps, None)) is None:
        return np.empty(out.shape, dtype)
    folder = os.path.dirname(memmap.filename or "")
    with tempfile.TemporaryFile(dir=folder if os.access(folder, os.W_OK) else None) as file:
        os.posix_fallocate(file.fileno(), 0, out.nbytes)  # a full disk would later be a SIGBUS
        return np.ndarray(out.shape, dtype, mmap.mmap(file.fileno(), out.nbytes))
