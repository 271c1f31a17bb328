"""Settings that hold for the current thread or task."""

import importlib.util
import math
import operator
import os
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager, ContextDecorator
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any

import numpy as np

Settings = Mapping[str, Any]

_MAX_THREADS = 256
_settings: ContextVar[Settings] = ContextVar("gimg.options", default=MappingProxyType({}))


def options(
    *,
    device: str | None = None,
    stream: Any = None,
    threads: int | None = None,
    memory_limit: int | float | None = None,
    progress: bool | None = None,
) -> AbstractContextManager[None]:
    """Sets, for a `with` block, where and how calls run. None keeps the current setting.

    device
        Where host arrays are processed: "auto", "cpu", "cuda" or "cuda:N". The default is
        GIMG_DEVICE, or else "auto". Device arrays always run on their own GPU.
    stream
        A CUDA stream: its handle, or a CuPy, PyTorch or `__cuda_stream__` object. The default is
        the current stream of the input's library.
    threads
        The number of CPU threads. The default is GIMG_THREADS, or else all usable cores.
    memory_limit
        The bytes of GPU memory that a call on host arrays may use. Larger work is streamed in
        blocks, as it is in any case if it exceeds the GPU's free memory.
    progress
        Whether long calls on host arrays show a tqdm bar. The default is False.

    >>> with gimg.options(device="cpu", threads=2):
    ...     gimg.pad([1, 2], 1)
    array([0, 1, 2, 0])
    """
    changes: dict[str, Any] = {}
    if device is not None:
        changes["device"] = _check_device(device, "device")
    if stream is not None:
        changes |= _stream_settings(stream)
    if threads is not None:
        changes["threads"] = _check_integer(threads, "threads", lowest=1)
    if memory_limit is not None:
        is_float = isinstance(memory_limit, float) and math.isfinite(memory_limit)  # 0.8 * free
        limit = int(memory_limit) if is_float else memory_limit
        changes["memory_limit"] = _check_integer(limit, "memory_limit", lowest=1)
    if progress is not None:
        changes["progress"] = _check_progress(progress)
    return _Block(changes)


class _Block(ContextDecorator):
    """Keeps no state of its own, so that it can be entered again, and in several threads."""

    def __init__(self, changes: Settings) -> None:
        self._changes = changes

    def __enter__(self) -> None:
        outer = _settings.get()
        _settings.set({**outer, **self._changes, "outer": outer})

    def __exit__(self, *exception: object) -> None:
        _settings.set(_settings.get()["outer"])


def _check_device(device: Any, name: str) -> str:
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


def _stream_settings(stream: Any) -> dict[str, Any]:
    if hasattr(stream, "__cuda_stream__"):
        handle = stream.__cuda_stream__()[1]
    else:  # CuPy, PyTorch and PyCUDA
        names = ("ptr", "cuda_stream", "handle")
        handle = next((getattr(stream, name) for name in names if hasattr(stream, name)), stream)
    if not hasattr(handle, "__index__"):
        raise TypeError(
            f"stream must be a handle, or a CuPy, PyTorch or __cuda_stream__ object, not {stream!r}"
        )
    # The object is kept so that its stream lives as long as the setting.
    return {"stream": _check_integer(handle, "stream", lowest=0), "stream_owner": stream}


def check_cuda_options(cuda_options: Any) -> tuple[Settings, dict[str, int] | None]:
    """A filter's `cuda_options` as settings, and the part of them that is pickled."""
    if not isinstance(cuda_options, Mapping):
        raise TypeError(f"cuda_options must be a dict or None, not {cuda_options!r}")
    known = ("device_id", "stream", "ctx", "cleanup_at_exit")
    for key in cuda_options:
        if key not in known:
            raise ValueError(f"the keys of cuda_options must be among {known}, not {key!r}")
    stream, device_id = cuda_options.get("stream"), cuda_options.get("device_id")
    settings = {} if stream is None else _stream_settings(stream)
    if device_id is None:
        return settings, None
    device_id = _check_integer(device_id, "device_id", lowest=0)
    return settings | {"device": f"cuda:{device_id}"}, {"device_id": device_id}


def _setting(name: str, overrides: Settings | None) -> Any:
    return overrides[name] if overrides and name in overrides else _settings.get().get(name)


def portable_options() -> dict[str, Any]:
    """Those of the current options that make sense in another thread or process."""
    portable = ("device", "threads", "memory_limit")
    return {name: value for name, value in _settings.get().items() if name in portable}


def chosen_stream(overrides: Settings | None) -> int | None:
    # Every call on a GPU asks, so this is _setting written out.
    return (overrides if overrides and "stream" in overrides else _settings.get()).get("stream")


def chosen_device(overrides: Settings | None) -> str:
    device = _setting("device", overrides)
    return device or _check_device(os.environ.get("GIMG_DEVICE") or "auto", "GIMG_DEVICE")


def _wanted_threads() -> int:
    if threads := _setting("threads", None):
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
    settings = _settings.get()
    return settings.get("memory_limit", 0), settings.get("progress", False)
