"""Checks and times a few hundred random, realistic calls beside CuPy, and lists the worst."""

import argparse
import json
import multiprocessing
import statistics
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from benchmarks import report

RESULTS = report.RESULTS.with_name("survey.json")
LISTED = 8


def compile_for(case: Any) -> None:
    """CuPy compiles a kernel for most calls, and keeps it on disk for other processes."""
    calls = case.shrunk().prepare()
    calls.theirs()
    calls.expected()


def measure(seed: int, count: int) -> dict[str, Any]:
    from benchmarks.draw import draw_cases
    from benchmarks.measure import machine
    from benchmarks.timing import milliseconds
    from gimg import _core

    cases, rows, wrong = list(draw_cases(seed, count)), [], []
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        list(pool.map(compile_for, cases))
    for case in cases:
        _, ours, theirs, expected = case.prepare()
        try:
            case.check(ours(), expected())
        except AssertionError as error:
            wrong.append(error)
            continue
        times = [round(milliseconds(call, runs=3, run_length=3), 4) for call in (ours, theirs)]
        rows.append([str(case), _core._last_algorithm(), *times])
        print(*rows[-1], sep=" | ", flush=True)
    if wrong:
        raise ExceptionGroup("some results are not CuPy's", wrong)
    return {"machine": machine(), "seed": seed, "rows": rows}


def summary(results: dict[str, Any]) -> str:
    rows = sorted(results["rows"], key=lambda row: row[3] / row[2])
    gains = [theirs / ours for *_, ours, theirs in rows]
    lines = [
        f"Of {len(rows)} calls with seed {results['seed']} on {results['machine']},",
        "the geometric mean gain over CuPy is",
        f"{statistics.geometric_mean(gains):.1f} times. gimg is more than 5% slower in "
        f"{sum(gain < 1 / 1.05 for gain in gains)}, and less than twice as fast in "
        f"{sum(gain < 2 for gain in gains)}. The worst, in milliseconds:",
        "",
        "| call | algorithm | gimg | CuPy |",
        "|---|---|--:|--:|",
    ]
    for call, algorithm, *times in rows[:LISTED]:
        lines.append(f"| `{call}` | {algorithm} | {' | '.join(map(report.figure, times))} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.survey", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--quick", action="store_true", help="save nothing")
    parser.add_argument("--docs", action="store_true", help="only remake the docs; needs no GPU")
    arguments = parser.parse_args()
    if arguments.docs:
        results = json.loads(RESULTS.read_text())
    else:
        results = measure(arguments.seed, arguments.count)
    print(summary(results))
    if not arguments.quick:
        rows = ",\n".join(map(json.dumps, results["rows"]))
        RESULTS.write_text(
            json.dumps(results | {"rows": "@"}).replace('"@"', f"[\n{rows}\n]") + "\n"
        )
        report.replace_section("survey", summary(results))


if __name__ == "__main__":
    main()
