"""Decides where a call on host arrays runs."""

import itertools
import os
import threading
import warnings
from functools import cache
from typing import NamedTuple

from gimg import _core
from gimg._options import Settings, chosen_device, chosen_streaming, chosen_threads

HOST = -1

# For the "auto" rule, in nanoseconds: fitted to `python -m benchmarks.host_arrays` on an H100.
_STARTING_THREADS = 400_000
_REACHING_A_GPU = 200_000
_BYTE_ON_THE_BUS, _BYTE_STAGED_BY_ONE_THREAD = 0.04, 0.2


class Gpu(NamedTuple):
    name: str
    compute_capability: tuple[int, int]
    memory_bytes: int


class Survey(NamedTuple):
    gpus: tuple[Gpu, ...]
    usable: tuple[int, ...]  # those that this build has code for
    problem: str | None  # why any is missing or unusable
    surprising: bool  # whether a GPU seems present, and yet none is usable


def _has_code_for(gpu: Gpu, architectures: list[int]) -> bool:
    # The build holds PTX for its lowest architecture too, which every later GPU can compile.
    major, minor = gpu.compute_capability
    return 10 * major + minor >= min(architectures)


@cache
def survey() -> Survey:
    """Starts CUDA, so it is asked only when a GPU may be needed."""
    _, toolkit, architectures = _core._build_info()
    if toolkit is None:
        return Survey((), (), "gimg was built without CUDA (GIMG_CUDA=0)", False)
    try:
        driver = _core._driver_version()
    except _core.CudaError as error:  # in a forked child
        return Survey((), (), str(error), True)
    if not driver:
        return Survey((), (), "no NVIDIA driver is installed", False)
    try:
        gpus = tuple(Gpu(*fields) for fields in _core._devices())
    except _core.CudaError as error:
        versions = f"the driver is for CUDA {driver // 1000}.{driver % 1000 // 10}"
        no_device = str(error).endswith("(CUDA error 100)")
        return Survey((), (), f"{error}; {versions}, gimg for {toolkit}", not no_device)
    built_for = [int(each) for each in architectures.split()]
    usable = tuple(index for index, gpu in enumerate(gpus) if _has_code_for(gpu, built_for))
    problem = f"gimg was built for newer GPUs ({architectures}); rebuild it with GIMG_CUDA_ARCHS"
    return Survey(gpus, usable, None if len(usable) == len(gpus) else problem, not usable)


# A forked child has none of its parent's GPUs.
os.register_at_fork(after_in_child=survey.cache_clear)


@cache
def _warn_once(problem: str) -> None:
    warnings.warn(f"gimg is using the CPU: {problem}", RuntimeWarning, stacklevel=4)


_turns = itertools.count()
_thread = threading.local()


def _gpu_of_this_thread(usable: tuple[int, ...]) -> int:
    if not hasattr(_thread, "turn"):
        _thread.turn = next(_turns)
    return usable[_thread.turn % len(usable)]


def _gpu_pays(moved_bytes: float, cpu_nanoseconds: float, threads: int) -> bool:
    on_cpu = min(cpu_nanoseconds, _STARTING_THREADS + cpu_nanoseconds / threads)
    per_byte = _BYTE_ON_THE_BUS + _BYTE_STAGED_BY_ONE_THREAD / threads
    return on_cpu > _REACHING_A_GPU + per_byte * moved_bytes


def _choose_gpu(device: str) -> int:
    """HOST if there is none for "auto"."""
    gpus, usable, problem, surprising = survey()
    if not usable and device == "auto":
        if surprising:
            _warn_once(problem)
        return HOST
    if not usable:
        raise _core.CudaError(f"device {device!r} needs a GPU, and none is usable: {problem}")
    if device in ("auto", "cuda"):
        return _gpu_of_this_thread(usable)
    index = int(device.removeprefix("cuda:"))
    if index >= len(gpus):
        raise ValueError(f"device must be from 'cuda:0' to 'cuda:{len(gpus) - 1}', not {device!r}")
    if index not in usable:
        raise _core.CudaError(f"device {device!r} is not usable: {problem}")
    return index


def place(
    overrides: Settings | None, moved_bytes: float, cpu_nanoseconds: float
) -> tuple[int, int, int, bool]:
    """The device or HOST, the number of CPU threads, the memory limit, and `progress`."""
    device, threads = chosen_device(overrides), chosen_threads()
    wants_gpu = (
        _gpu_pays(moved_bytes, cpu_nanoseconds, threads) if device == "auto" else device != "cpu"
    )
    return _choose_gpu(device) if wants_gpu else HOST, threads, *chosen_streaming()
