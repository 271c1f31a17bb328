"""Timing on the GPU."""

import statistics
from collections.abc import Callable

import cupy

MAX_QUEUED = 20
RUN_MILLISECONDS = 20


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


def milliseconds(call: Callable[[], object], runs: int = 5) -> float:
    """The median time of a call, queued back to back after a warm-up."""
    call()
    estimate = _run(call, 1)
    if estimate > RUN_MILLISECONDS:
        return estimate
    count = min(int(RUN_MILLISECONDS / estimate), MAX_QUEUED)
    return statistics.median(_run(call, count) for _ in range(runs))
