"""Checks, then times, four whole jobs with gimg and without it: in CuPy, or else in SciPy."""

import argparse
import json
import statistics
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

import gimg
from benchmarks import report
from benchmarks.jobs.common import Imports, Job
from benchmarks.jobs.every import JOBS, compare, with_gimg, without_gimg
from benchmarks.rows import select_rows

RESULTS = report.RESULTS.with_name("jobs.json")


@dataclass
class Peer:
    name: str
    machine: str
    imports: Imports
    shrink: int  # divides the sides of the data
    runs: int
    wait: Callable[[], object]  # for the work that is queued

    def timed(self, call: Callable[[], Any]) -> tuple[Any, float]:
        """The call's result, and its milliseconds by the wall clock."""
        self.wait()
        start = time.perf_counter()
        result = call()
        self.wait()
        return result, 1e3 * (time.perf_counter() - start)


def cupy_peer() -> Peer:
    import cupy
    from cupyx.scipy import ndimage

    from benchmarks.measure import machine

    return Peer(
        "CuPy", machine(), without_gimg(cupy, ndimage), 1, 5, cupy.cuda.Device().synchronize
    )


def scipy_peer() -> Peer:
    from scipy import ndimage

    from benchmarks.cpu import machine

    gimg.set_options(device="cpu")
    threads = f"{machine()}, and {gimg._options.chosen_threads()} threads for gimg"
    return Peer("SciPy", threads, without_gimg(np, ndimage), 4, 3, lambda: None)


@dataclass
class Profiled:
    """Stands in for a module, and adds up the milliseconds in each of its functions."""

    module: Any
    peer: Peer
    times: Counter[str]

    def __getattr__(self, name: str) -> Any:
        def call(*arguments: Any, **keywords: Any) -> Any:
            function = partial(getattr(self.module, name), *arguments, **keywords)
            result, milliseconds = self.peer.timed(function)
            self.times.update({name: milliseconds})
            return result

        return call


def profile(job: Job, data: dict[str, Any], imports: Imports, peer: Peer) -> str:
    times: Counter[str] = Counter()
    modules: dict[str, Any] = {
        name: Profiled(getattr(imports, name), peer, times)
        for name in ("ndimage", "quantiles", "tomo")
    }
    _, total = peer.timed(partial(job.run, replace(imports, **modules), **data))
    times.update({"the rest": total - times.total()})
    return ", ".join(f"{name} {report.figure(each)}" for name, each in times.most_common())


def measure(job: Job, peer: Peer, with_profile: bool) -> dict[str, float]:
    xp = peer.imports.xp
    data = {name: xp.asarray(array) for name, array in job.make(peer.shrink).items()}
    sides = {"gimg": with_gimg(xp), "peer": peer.imports}
    compare(job, *(job.run(imports, **data) for imports in sides.values()))
    row = {}
    for side, imports in sides.items():
        times = [peer.timed(partial(job.run, imports, **data))[1] for _ in range(peer.runs)]
        row[side] = round(statistics.median(times), 2)
        if with_profile:
            print(f"  {side}: {profile(job, data, imports, peer)}")
    return row


def table(peer: str, results: dict[str, Any]) -> str:
    gains = {name: row["peer"] / row["gimg"] for name, row in results["rows"].items()}
    lines = [f"Milliseconds on {results['machine']}.", ""]
    lines += [f"| job | {peer} | with gimg | gain |", "|---|--:|--:|--:|"]
    for name, row in results["rows"].items():
        figures = map(report.figure, (row["peer"], row["gimg"], gains[name]))
        lines.append(f"| {name} | {' | '.join(figures)} |")
    mean = report.figure(statistics.geometric_mean(gains.values()))
    return "\n".join([*lines, f"| geometric mean | | | {mean} |"])


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.jobs", description=__doc__)
    parser.add_argument("rows", nargs="*", help="patterns that select jobs, which are not saved")
    parser.add_argument("--cpu", action="store_true", help="from NumPy arrays, beside SciPy")
    parser.add_argument("--profile", action="store_true", help="print each function's time too")
    parser.add_argument("--docs", action="store_true", help="only remake the docs")
    arguments = parser.parse_args()
    saved = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    if not arguments.docs:
        peer, rows = scipy_peer() if arguments.cpu else cupy_peer(), {}
        for name in select_rows(parser, arguments.rows, JOBS):
            rows[name] = measure(JOBS[name], peer, arguments.profile)
            print(name, rows[name], flush=True)
        if arguments.rows:
            return
        saved[peer.name] = {"machine": peer.machine, "rows": rows}
        RESULTS.write_text(json.dumps(saved, indent=1) + "\n")
    report.replace_section("jobs", "\n\n".join(table(*each) for each in sorted(saved.items())))


main()
