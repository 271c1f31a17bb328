"""Checks, then times, calls from NumPy to NumPy through the GPU, and the choices of "auto"."""

import argparse
import json
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import gimg
from benchmarks import report
from gimg import _core

RESULTS = report.RESULTS.with_name("host_arrays.json")
SIDE = 8192

# Given gimg.ndimage or CuPy's, and an array.
Call = Callable[..., Any]

CALLS: dict[str, Call] = {
    "median 3x3": lambda ndi, a, **out: ndi.median_filter(a, 3, **out),
    "median 9x9": lambda ndi, a, **out: ndi.median_filter(a, 9, **out),
    "top-hat 15x15": lambda ndi, a, **out: ndi.white_tophat(a, 15, **out),
    "rotation, order 1": lambda ndi, a, **out: ndi.rotate(a, 30, reshape=False, order=1, **out),
    "rotation, order 3": lambda ndi, a, **out: ndi.rotate(a, 30, reshape=False, order=3, **out),
}


def milliseconds(call: Callable[[], object], seconds: float = 0.2) -> float:
    """The median over at least three calls. Freeing a result is not timed."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        del result
    return float(f"{1e3 * statistics.median(times):.3g}")


def _noise(*shape: int) -> np.ndarray:
    import cupy

    return cupy.random.default_rng(0).random(shape, np.float32).get()


def _time_gimg(call: Call, image: np.ndarray, limit: int | None = None, **out: Any) -> float:
    import cupy

    with gimg.options(device="cuda", memory_limit=limit):
        result = cupy.asarray(call(gimg.ndimage, image, **out))
        whole = call(gimg.ndimage, cupy.asarray(np.asarray(image, np.float32)))
        # Blocks of a rotation agree with one call to within the contract's tolerance, twice.
        tolerance = 2e-5 if "resample" in str(_core._last_algorithm()) else 0
        if not abs(result - whole).max() <= tolerance:
            raise AssertionError("the blocks differ from one call on a device array")
        return milliseconds(lambda: call(gimg.ndimage, image, **out))


def _time_cupy(call: Call, image: np.ndarray) -> float:
    import cupy
    from cupyx.scipy import ndimage

    call(ndimage, cupy.asarray(image[:64]))  # compiles
    return milliseconds(lambda: call(ndimage, cupy.asarray(image)).get())


def time_transfers() -> Iterator[tuple[str, dict[str, float]]]:
    import cupyx

    image, median = _noise(SIDE, SIDE), CALLS["median 3x3"]
    for name, call in CALLS.items():
        yield name, {"gimg": _time_gimg(call, image), "CuPy": _time_cupy(call, image)}
    pinned = cupyx.empty_like_pinned(image), cupyx.empty_like_pinned(image)
    pinned[0][...] = image
    variants: dict[str, Callable[[], float]] = {
        "into an existing output": lambda: _time_gimg(median, image, output=image.copy()),
        "pinned input and output": lambda: _time_gimg(median, pinned[0], output=pinned[1]),
        "big-endian": lambda: _time_gimg(median, image.astype(">f4")),
        "transposed": lambda: _time_gimg(median, image.T),
        "`memory_limit` of 32 MB": lambda: _time_gimg(median, image, 32_000_000),
        "the same, ten times the rows": lambda: _time_gimg(
            median, _noise(10 * SIDE, SIDE), 32_000_000
        ),
    }
    for name, timed in variants.items():
        yield f"median 3x3, {name}", {"gimg": timed()}


def time_choices() -> Iterator[dict[str, Any]]:
    for side in 128, 256, 512, 1024, 2048, 4096:
        image = _noise(side, side)
        for name, call in CALLS.items():
            row: dict[str, Any] = {"call": name, "side": side}
            for device in "cpu", "cuda", "auto":
                with gimg.options(device=device):
                    row[device] = milliseconds(partial(call, gimg.ndimage, image), 0.02)
            row["auto"] = "cpu" if "/cpu" in str(_core._last_algorithm()) else "cuda"
            yield row


def measure() -> dict[str, Any]:
    from benchmarks.measure import machine

    results: dict[str, Any] = {"machine": machine(), "rows": {}, "choices": []}
    results["threads"] = gimg._options.chosen_threads()
    for name, row in time_transfers():
        results["rows"][name] = row
        print(name, row, flush=True)
    for choice in time_choices():
        results["choices"].append(choice)
        print(choice, flush=True)
    return results


def section(results: dict[str, Any]) -> str:
    lines = [
        f"Milliseconds on {results['machine']}, with {results['threads']} CPU threads.",
        "",
        "| call | gimg | CuPy | CuPy / gimg |",
        "|---|--:|--:|--:|",
    ]
    for name, row in results["rows"].items():
        peer = f"{row['CuPy']:g} | {row['CuPy'] / row['gimg']:.1f}" if "CuPy" in row else " | "
        lines.append(f"| {name} | {row['gimg']:g} | {peer} |")
    choices = results["choices"]
    losses = [row[row["auto"]] / min(row["cpu"], row["cuda"]) for row in choices]
    worst = choices[losses.index(max(losses))]
    summary = (
        f'Over the first five calls at sides from 128 to 4096, `"auto"` takes the faster device in '
        f"{losses.count(1)} cases of {len(losses)}.\nIts worst choice costs {max(losses):.1f} "
        f"times the other ({worst['call']}, side {worst['side']})."
    )
    return "\n".join([*lines, "", summary])


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.host_arrays", description=__doc__)
    parser.add_argument("--docs", action="store_true", help="only remake the docs; needs no GPU")
    if not parser.parse_args().docs:
        RESULTS.write_text(json.dumps(measure(), indent=1) + "\n")
    report.replace_section("host arrays", section(json.loads(RESULTS.read_text())))


if __name__ == "__main__":
    main()
