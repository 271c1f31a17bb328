"""Timing on the GPU."""

import statistics
from collections.abc import Callable

import cupy

MAX_QUEUED = 20


def _run(call: Callable[[], object], count: int) -> float:
    start, stop = cupy.cuda.Event(), cupy.cuda.Event()
    if count > 1:
        call()  # the GPU is then busy while the first timed call is prepared
    start.record()
    for _ in range(count):
        call()
    stop.record()
    stop.synchronize()
    return cupy.cuda.get_elapsed_time(start, stop) / count


def milliseconds(call: Callable[[], object], runs: int = 5, run_length: float = 20) -> float:
    """The median time of a call, over runs of about `run_length` ms that follow a warm-up."""
    call()
    estimate = _run(call, 1)
    if estimate > run_length:
        return estimate
    count = min(int(run_length / estimate), MAX_QUEUED)
    return statistics.median(_run(call, count) for _ in range(runs))
