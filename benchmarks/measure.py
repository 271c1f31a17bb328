"""Checks and times one workload."""

from collections.abc import Collection
from typing import Any

import cupy

import gimg
from benchmarks.timing import milliseconds
from benchmarks.workloads.common import Workload
from gimg import _core


def _time_peer(workload: Workload, name: str) -> float | None:
    length = len(workload.image)
    part = workload.image[: max(round(length * workload.peer_share), min(length, 32))]
    try:
        call = workload.peers[name](part)
        return round(milliseconds(call) * length / len(part), 4)
    except (ImportError, NotImplementedError):
        return None


def copy_time(image: Any) -> float:
    spare = cupy.empty_like(image)
    return round(milliseconds(lambda: cupy.copyto(spare, image)), 4)


def measure(workload: Workload, peers: Collection[str]) -> dict[str, Any]:
    """Times in milliseconds, the algorithm that ran, and the work that sets the chip's limit."""
    result = workload.run()
    workload.check(result)
    # Some results are lists or dicts of a few numbers for each label.
    nbytes, size = getattr(result, "nbytes", 0), getattr(result, "size", 0)
    row = {
        "algorithm": _core._last_algorithm(),
        "bytes": workload.image.nbytes + nbytes,
        "instructions": round(workload.instructions * size),
        "gimg": round(milliseconds(workload.run), 4),
        "copy": copy_time(workload.image),
    }
    times = {name: _time_peer(workload, name) for name in workload.peers if name in peers}
    return row | {name: time for name, time in times.items() if time}


def machine() -> str:
    info = gimg.info()
    gpu = info.gpus[cupy.cuda.Device().id]
    return f"{gpu.name}, CUDA {info.cuda_toolkit}, CuPy {cupy.__version__}"
