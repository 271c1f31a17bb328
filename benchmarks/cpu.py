"""Checks, then times, the CPU back end beside SciPy, NumPy and OpenCV, on one core and on all."""

import argparse
import json
import math
import os
import platform
import re
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import scipy
from scipy import ndimage

import gimg
from benchmarks import report
from benchmarks.footprints import disc
from benchmarks.rows import select_rows

RESULTS = report.RESULTS.with_name("cpu.json")
IMAGE, VOLUME = (4096, 4096), (64, 512, 512)
REPLICATE = cv2.BORDER_REPLICATE
SAMPLED_TAPS = 8e6  # SciPy is timed on a part of about this much work, and scaled

Call = Callable[[], Any]


@dataclass
class Workload:
    run: Call
    reference: Call  # SciPy or NumPy, on all of the result or a part
    check: Callable[[Any, Any], None]  # of what those two return
    opencv: Call | None = None


def noise(shape: tuple[int, ...], dtype: str) -> Any:
    rng = np.random.default_rng(0)
    if np.dtype(dtype).kind == "f":
        return rng.random(shape, np.dtype(dtype))
    return rng.integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def filtering(
    image: Any, window: Any, run: Call, reference: Callable[[Any], Any], opencv: Call | None = None
) -> Workload:
    """The reference filters a corner, and is right away from its cut edges."""
    side = round((SAMPLED_TAPS / np.count_nonzero(window)) ** (1 / image.ndim))
    corner = image[tuple(slice(max(side, 4 * each)) for each in window.shape)].copy()
    uncut = tuple(
        slice(size - each // 2) for size, each in zip(corner.shape, window.shape, strict=True)
    )

    def check(result: Any, expected: Any) -> None:
        np.testing.assert_array_equal(result[uncut], expected[uncut])
        if opencv:
            np.testing.assert_array_equal(result, opencv())

    return Workload(run, partial(reference, corner), check, opencv)


def median(dtype: str, window: Any) -> Workload:
    mask = np.ones(window, bool) if isinstance(window, tuple) else window
    image, side = noise(VOLUME if mask.ndim == 3 else IMAGE, dtype), len(mask)
    has_peer = mask.all() and mask.shape == (side, side) and (side <= 5 or dtype == "uint8")
    return filtering(
        image,
        mask,
        partial(gimg.ndimage.median_filter, image, footprint=mask, mode="nearest"),
        partial(ndimage.median_filter, footprint=mask, mode="nearest"),
        partial(cv2.medianBlur, image, side) if has_peer else None,
    )


def minplus(side: int) -> Workload:
    image, kernel = noise(IMAGE, "float32"), noise((side, side), "float32")
    return filtering(
        image,
        kernel,
        partial(gimg.inf_convolution, image, kernel),
        partial(ndimage.grey_erosion, structure=-kernel, mode="constant", cval=np.inf),
    )


def erosion(dtype: str, mask: Any) -> Workload:
    image = noise(IMAGE, dtype)
    return filtering(
        image,
        mask,
        partial(gimg.ndimage.grey_erosion, image, footprint=mask, mode="nearest"),
        partial(ndimage.grey_erosion, footprint=mask, mode="nearest"),
        partial(cv2.erode, image, mask.astype("uint8"), borderType=REPLICATE),
    )


def linear(name: str, dtype: str, argument: Any, opencv: Callable[[Any], Any]) -> Workload:
    """SciPy does the top of the image, and is right away from its cut edge."""
    image, rows = noise(IMAGE, dtype), 512
    reference = partial(getattr(ndimage, name), image[:rows], argument, mode="nearest")

    def check(result: Any, _: Any) -> None:
        exact = reference.func(image[:rows].astype(float), argument, mode="nearest")[: rows // 2]
        np.testing.assert_allclose(
            result[: rows // 2], exact, 0, 0.501 if dtype == "uint8" else 1e-6
        )

    run = partial(getattr(gimg.ndimage, name), image, argument, mode="nearest")
    return Workload(run, reference, check, partial(opencv, image))


def gaussian(dtype: str, sigma: int) -> Workload:
    blur = partial(cv2.GaussianBlur, ksize=(8 * sigma + 1,) * 2, sigmaX=sigma, borderType=REPLICATE)
    return linear("gaussian_filter", dtype, sigma, blur)


def uniform(side: int) -> Workload:
    blur = partial(cv2.blur, ksize=(side, side), borderType=REPLICATE)
    return linear("uniform_filter", "float32", side, blur)


def correlation(side: int) -> Workload:
    weights = noise((side, side), "float32") / side**2
    peer = partial(cv2.filter2D, ddepth=-1, kernel=weights, borderType=REPLICATE)
    return linear("correlate", "float32", weights, peer)


def on_blobs(name: str, *arguments: Any) -> Workload:
    image = gimg.ndimage.gaussian_filter(noise(IMAGE, "float32"), 8) > 0.5

    def call_in(module: Any) -> Call:
        call = partial(getattr(module, name), image, *arguments)
        return (lambda: call()[0]) if name == "label" else call

    return Workload(call_in(gimg.ndimage), call_in(ndimage), np.testing.assert_array_equal)


def affine(order: int) -> Workload:
    """A turn of 30 degrees. Of linear sampling, SciPy does every eighth row."""
    image = noise(IMAGE if order == 1 else (2048, 2048), "float32")
    cos, sin, centre = math.sqrt(3) / 2, 0.5, (np.array(image.shape) - 1) / 2
    matrix = np.array([[cos, sin], [-sin, cos]])
    offset, step = centre - matrix @ centre, 8 if order == 1 else 1
    shape = (len(image) // step, len(image))
    in_x_and_y = np.c_[matrix[::-1, ::-1], offset[::-1]]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP

    def check(result: Any, expected: Any) -> None:
        np.testing.assert_allclose(result[::step], expected, 0, 1e-6 if order == 1 else 1e-5)

    return Workload(
        partial(gimg.ndimage.affine_transform, image, matrix, offset, order=order),
        partial(ndimage.affine_transform, image, matrix * [step, 1], offset, shape, order=order),
        check,
        partial(cv2.warpAffine, image, in_x_and_y, IMAGE, flags=flags) if order == 1 else None,
    )


def pad(mode: Any, border: int) -> Workload:
    image, widths = noise(IMAGE, "float32"), ((37, 53), (101, 7))
    return Workload(
        partial(gimg.pad, image, widths, mode),
        partial(np.pad, image, widths, mode),
        np.testing.assert_array_equal,
        partial(cv2.copyMakeBorder, image, *widths[0], *widths[1], border),
    )


def distance() -> Workload:
    blobs = gimg.ndimage.gaussian_filter(noise((2048, 2048), "float32"), 8) > 0.5
    return Workload(
        partial(gimg.ndimage.distance_transform_edt, blobs),
        partial(ndimage.distance_transform_edt, blobs),
        np.testing.assert_array_equal,
    )


def sum_of_labels() -> Workload:
    image = noise((2048, 2048), "float32")
    labels, count = ndimage.label(gimg.ndimage.gaussian_filter(image, 3) > 0.535)
    arguments = image, labels, np.arange(1, count + 1)
    return Workload(
        partial(gimg.ndimage.sum_labels, *arguments),
        partial(ndimage.sum_labels, *arguments),
        np.testing.assert_allclose,
    )


def along_axis(name: str, shape: tuple[int, ...], dtype: str, *arguments: Any) -> Workload:
    image = noise(shape, dtype)
    run, reference = (partial(getattr(module, name), image, *arguments) for module in (gimg, np))
    return Workload(run, reference, np.testing.assert_allclose)


MEDIAN_WINDOWS: dict[str, list[tuple[int, ...]]] = {
    "float32": [(3, 3), (5, 5), (9, 9), (15, 15), (31, 31), (1, 51), (3, 3, 3)],
    "uint8": [(3, 3), (5, 5), (15, 15)],
}
WORKLOADS: dict[str, Callable[[], Workload]] = {
    **{
        f"median {dtype} {'x'.join(map(str, window))}": partial(median, dtype, window)
        for dtype, windows in MEDIAN_WINDOWS.items()
        for window in windows
    },
    "median float32 disc5": partial(median, "float32", disc(5)),
    "minplus float32 7x7": partial(minplus, 7),
    "erode uint16 disc15": partial(erosion, "uint16", disc(15)),
    "gaussian float32 sigma2": partial(gaussian, "float32", 2),
    "gaussian float32 sigma8": partial(gaussian, "float32", 8),
    "gaussian uint8 sigma2": partial(gaussian, "uint8", 2),
    **{f"uniform float32 {side}": partial(uniform, side) for side in (15, 101)},
    "correlate float32 7x7": partial(correlation, 7),
    "binary_opening cross": partial(on_blobs, "binary_opening"),
    "binary_opening disc7": partial(on_blobs, "binary_opening", disc(7)),
    "binary_fill_holes 2d": partial(on_blobs, "binary_fill_holes"),
    "label 2d blobs": partial(on_blobs, "label"),
    "affine float32 order1": partial(affine, 1),
    "affine float32 order3": partial(affine, 3),
    "pad float32 constant": partial(pad, "constant", cv2.BORDER_CONSTANT),
    "pad float32 reflect": partial(pad, "reflect", cv2.BORDER_REFLECT_101),
    "distance_transform_edt blobs": distance,
    "labels sum_labels": sum_of_labels,
    "axis median float32 32 frames": partial(along_axis, "median", (32, 1024, 1024), "float32", 0),
    "axis median uint16 256 frames": partial(along_axis, "median", (256, 256, 256), "uint16", 0),
    "axis percentile float32 whole": partial(along_axis, "percentile", IMAGE, "float32", (1, 99.8)),
}


def milliseconds(call: Call, seconds: float = 0.12) -> float:
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def side_by_side(call: Call, cores: int) -> float:
    """The time for each call, when every core makes one: SciPy and NumPy start no threads."""
    if cores == 1:
        return milliseconds(call)
    with ThreadPoolExecutor(cores) as pool:
        return milliseconds(lambda: list(pool.map(lambda _: call(), range(cores)))) / cores


def measure(workload: Workload, core_counts: list[int], quick: bool) -> dict[str, Any]:
    expected, row = workload.reference(), {}
    for cores in core_counts:
        cv2.setNumThreads(cores)
        with gimg.options(device="cpu", threads=cores):
            result = workload.run()
            workload.check(result, expected)
            times = {"gimg": milliseconds(workload.run)}
        if not quick:
            scale = result.size / expected.size
            times["reference"] = side_by_side(workload.reference, cores) * scale
            times |= {"OpenCV": milliseconds(workload.opencv)} if workload.opencv else {}
        row[str(cores)] = {name: round(each, 3) for name, each in times.items()}
    return row


def machine() -> str:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{named[1] if named else platform.machine()} with "
        f"{gimg._core._use_instruction_set()}, SciPy {scipy.__version__}, "
        f"NumPy {np.__version__}, OpenCV {cv2.__version__}"
    )


def table_row(name: str, row: dict[str, Any]) -> str:
    cells = [name]
    for times in row.values():
        gains = [
            times.get(peer) and times[peer] / times["gimg"] for peer in ("reference", "OpenCV")
        ]
        cells += map(report.figure, [times["gimg"], *gains])
    return f"| {' | '.join(cells)} |"


def table(results: dict[str, Any]) -> str:
    columns = ["workload"]
    for cores in next(iter(results["rows"].values())):
        columns += [f"ms on {cores} core{'s' * (cores != '1')}", "SciPy / gimg", "OpenCV / gimg"]
    lines = [f"On {results['machine']}.", "", f"| {' | '.join(columns)} |"]
    lines.append("|---|" + "--:|" * (len(columns) - 1))
    return "\n".join(lines + [table_row(name, row) for name, row in results["rows"].items()])


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.cpu", description=__doc__)
    parser.add_argument("rows", nargs="*", help="patterns that select rows, which are not saved")
    parser.add_argument("--quick", action="store_true", help="time no peers, and save nothing")
    parser.add_argument("--docs", action="store_true", help="only remake the docs")
    arguments = parser.parse_args()
    if not arguments.docs:
        names = select_rows(parser, arguments.rows, WORKLOADS)
        core_counts, rows = sorted({1, len(os.sched_getaffinity(0))}), {}
        for name in names:
            rows[name] = measure(WORKLOADS[name](), core_counts, arguments.quick)
            print(table_row(name, rows[name]), flush=True)
        if arguments.quick or arguments.rows:
            return
        RESULTS.write_text(json.dumps({"machine": machine(), "rows": rows}, indent=1) + "\n")
    report.replace_section("cpu", table(json.loads(RESULTS.read_text())))


if __name__ == "__main__":
    main()
