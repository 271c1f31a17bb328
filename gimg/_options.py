"""Settings for the whole process, and for a block of one thread or task."""

import importlib.util
import math
import operator
import os
import re
import warnings
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ContextDecorator
from contextvars import ContextVar
from types import EllipsisType, MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from gimg.ndimage._docstrings import documented

Settings = Mapping[str, Any]

_MAX_THREADS = 256
_settings: ContextVar[Settings] = ContextVar("gimg.options", default=MappingProxyType({}))
_defaults: dict[str, Any] = {}

_PARAMETERS = {
    "device": "Where host arrays are processed: 'auto', 'cpu', 'cuda' or 'cuda:N'. The default is "
    "GIMG_DEVICE, or else 'auto', which takes a GPU if that pays. Device arrays always run on "
    "their own GPU.",
    "stream": "A CUDA stream: its handle, or a CuPy, PyTorch or `__cuda_stream__` object. The "
    "default is the current stream of the input's library.",
    "threads": "The number of CPU threads. The default is GIMG_THREADS, or else all usable cores.",
    "memory_limit": "The bytes of GPU memory that a call on host arrays may use. Larger work is "
    "streamed in blocks, as it is in any case if it exceeds the GPU's free memory.",
    "progress": "Whether long calls on host arrays show a tqdm bar. The default is False.",
}


@documented(_PARAMETERS)
def options(
    *,
    device: str | None = None,
    stream: Any = None,
    threads: int | None = None,
    memory_limit: int | float | None = None,
    progress: bool | None = None,
) -> AbstractContextManager[None]:
    """Sets, for a `with` block, where and how calls run. None keeps the current setting.

    >>> with gimg.options(device="cpu", threads=3):
    ...     smooth = gimg.ndimage.gaussian_filter(np.eye(100), 2)
    ...     gimg.info().cpu_threads
    3
    """
    given = zip(_CHECKS, (device, stream, threads, memory_limit, progress), strict=True)
    return _Block({name: _CHECKS[name](value) for name, value in given if value is not None})


@documented(_PARAMETERS)
def set_options(
    *,
    device: str | EllipsisType | None = ...,
    stream: Any = ...,
    threads: int | EllipsisType | None = ...,
    memory_limit: int | float | EllipsisType | None = ...,
    progress: bool | EllipsisType | None = ...,
) -> None:
    """Sets where and how calls run from now on, in all threads, as a notebook needs.

    An option that is left out keeps its setting, and None restores its default. A block of
    `with gimg.options(...)` still overrides these.

    >>> gimg.set_options(threads=2)
    >>> gimg.info().cpu_threads
    2
    >>> gimg.set_options(threads=None)
    """
    given = zip(_CHECKS, (device, stream, threads, memory_limit, progress), strict=True)
    _defaults.update(
        {
            name: None if value is None else _CHECKS[name](value)
            for name, value in given
            if value is not ...
        }
    )


class _Block(ContextDecorator):
    """Keeps no state of a `with`, so that it can be entered again, and in several threads."""

    _ADVICE = "gimg.options(...) has no effect outside `with`; use gimg.set_options(...)"

    def __init__(self, changes: Settings) -> None:
        self._changes, self._is_used = changes, not changes

    def __enter__(self) -> None:
        self._is_used = True
        outer = _settings.get()
        _settings.set({**outer, **self._changes, "outer": outer})

    def __exit__(self, *exception: object) -> None:
        _settings.set(_settings.get()["outer"])

    def __call__(self, function: Any) -> Any:
        self._is_used = True
        return super().__call__(function)

    def __repr__(self) -> str:  # which a notebook shows for a bare call
        return f"<{self._ADVICE}>"

    def __del__(self) -> None:
        if not self._is_used:
            warnings.warn(self._ADVICE, RuntimeWarning, stacklevel=2)


class _Stream(NamedTuple):
    handle: int
    owner: Any  # kept, so that the stream lives as long as the setting


def _check_device(device: Any, name: str = "device") -> str:
    if isinstance(device, str) and re.fullmatch("auto|cpu|cuda(:[0-9]+)?", device.lower()):
        return device.lower()
    error = ValueError if isinstance(device, str) else TypeError
    raise error(f"{name} must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {device!r}")


def _check_integer(value: Any, name: str, lowest: int) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not lowest <= operator.index(value) < 2**63:
        raise ValueError(f"{name} must be from {lowest} to 2**63 - 1, not {value!r}")
    return operator.index(value)


def _check_progress(progress: Any) -> bool:
    if not isinstance(progress, bool | np.bool_):
        raise TypeError(f"progress must be True or False, not {progress!r}")
    if progress and not importlib.util.find_spec("tqdm"):
        raise ModuleNotFoundError("progress=True needs tqdm: pip install tqdm", name="tqdm")
    return bool(progress)


def _check_stream(stream: Any) -> _Stream:
    if hasattr(stream, "__cuda_stream__"):
        handle = stream.__cuda_stream__()[1]
    else:  # CuPy, PyTorch and PyCUDA
        names = ("ptr", "cuda_stream", "handle")
        handle = next((getattr(stream, name) for name in names if hasattr(stream, name)), stream)
    if not hasattr(handle, "__index__"):
        raise TypeError(
            f"stream must be a handle, or a CuPy, PyTorch or __cuda_stream__ object, not {stream!r}"
        )
    return _Stream(_check_integer(handle, "stream", lowest=0), stream)


def _check_memory_limit(limit: Any) -> int:
    is_float = isinstance(limit, float) and math.isfinite(limit)  # such as 0.8 * free
    return _check_integer(int(limit) if is_float else limit, "memory_limit", lowest=1)


_CHECKS: dict[str, Callable[[Any], Any]] = {
    "device": _check_device,
    "stream": _check_stream,
    "threads": lambda threads: _check_integer(threads, "threads", lowest=1),
    "memory_limit": _check_memory_limit,
    "progress": _check_progress,
}


def check_cuda_options(cuda_options: Any) -> tuple[Settings, dict[str, int] | None]:
    """A filter's `cuda_options` as settings, and the part of them that is pickled."""
    if not isinstance(cuda_options, Mapping):
        raise TypeError(f"cuda_options must be a dict or None, not {cuda_options!r}")
    known = ("device_id", "stream", "ctx", "cleanup_at_exit")
    for key in cuda_options:
        if key not in known:
            raise ValueError(f"the keys of cuda_options must be among {known}, not {key!r}")
    stream, device_id = cuda_options.get("stream"), cuda_options.get("device_id")
    settings: dict[str, Any] = {} if stream is None else {"stream": _check_stream(stream)}
    if device_id is None:
        return settings, None
    device_id = _check_integer(device_id, "device_id", lowest=0)
    return settings | {"device": f"cuda:{device_id}"}, {"device_id": device_id}


def _setting(name: str, overrides: Settings | None = None) -> Any:
    if overrides and name in overrides:
        return overrides[name]
    return _settings.get().get(name, _defaults.get(name))


def portable_options() -> dict[str, Any]:
    """Those of the current options that make sense in another thread or process."""
    portable = ("device", "threads", "memory_limit")
    return {name: value for name in portable if (value := _setting(name))}


def chosen_stream(overrides: Settings | None) -> int | None:
    # Every call on a GPU asks, so this is _setting written out.
    settings = overrides if overrides and "stream" in overrides else _settings.get()
    stream = settings.get("stream") or _defaults.get("stream")
    return stream.handle if stream else None


def chosen_device(overrides: Settings | None) -> str:
    device = _setting("device", overrides)
    return device or _check_device(os.environ.get("GIMG_DEVICE") or "auto", "GIMG_DEVICE")


def _wanted_threads() -> int:
    if threads := _setting("threads"):
        return threads
    if text := os.environ.get("GIMG_THREADS"):
        if not re.fullmatch("0*[1-9][0-9]*", text.strip()):
            raise ValueError(f"GIMG_THREADS must be an integer of at least 1, not {text!r}")
        return int(text)
    return len(os.sched_getaffinity(0))


def chosen_threads() -> int:
    return min(_wanted_threads(), _MAX_THREADS)


def chosen_streaming() -> tuple[int, bool]:
    """The memory limit, or 0 for none, and whether to show progress."""
    return _setting("memory_limit") or 0, bool(_setting("progress"))
