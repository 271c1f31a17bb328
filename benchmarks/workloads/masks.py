"""The rows of binary morphology and of labels."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cupy
import numpy as np
from cupyx.scipy import ndimage as cupy_ndimage
from scipy import ndimage

import gimg
from benchmarks.footprints import disc
from benchmarks.workloads.common import IMAGE, VOLUME, Call, Rows, Workload, noise


def blobs(shape: tuple[int, ...] = IMAGE) -> Any:
    return gimg.ndimage.gaussian_filter(noise(shape, "float32"), 8 if len(shape) == 2 else 4) > 0.5


def specks() -> Any:
    return noise(IMAGE, "float32") < 0.55


def maze() -> Any:
    """One path, along every other row."""
    path = cupy.zeros(IMAGE, bool)
    path[::2] = path[1::4, -1] = path[3::4, 0] = True
    return path


def binary(name: str, shape: tuple[int, ...], structure: Any = None, **more: Any) -> Workload:
    image = blobs(shape)
    on_device = None if structure is None else cupy.asarray(structure)

    def in_cupy(part: Any) -> Call:
        return partial(getattr(cupy_ndimage, name), part, on_device, **more)

    def check(result: Any) -> None:
        cupy.testing.assert_array_equal(result, in_cupy(image)())

    run = partial(getattr(gimg.ndimage, name), image, structure, **more)
    return Workload(image, run, check, {"CuPy": in_cupy})


def label(make_image: Callable[[], Any], structure: Any = None) -> Workload:
    image = make_image()

    def check(result: Any) -> None:
        expected, _ = ndimage.label(image.get(), structure)
        cupy.testing.assert_array_equal(result, expected)

    return Workload(
        image,
        lambda: gimg.ndimage.label(image, structure)[0],
        check,
        {"CuPy": lambda part: partial(cupy_ndimage.label, part, structure)},
    )


ROWS: Rows = {
    "binary_erosion cross": partial(binary, "binary_erosion", IMAGE),
    "binary_dilation iterations10": partial(
        binary, "binary_dilation", IMAGE, iterations=10, brute_force=True
    ),
    "binary_opening disc7": partial(binary, "binary_opening", IMAGE, disc(7)),
    "binary_closing ball3": partial(binary, "binary_closing", VOLUME, disc(3, 3)),
    "binary_fill_holes 2d": partial(binary, "binary_fill_holes", IMAGE),
    "binary_fill_holes 3d": partial(binary, "binary_fill_holes", VOLUME),
    "label 2d blobs": partial(label, blobs),
    "label 2d specks": partial(label, specks),
    "label 2d maze": partial(label, maze),
    "label 3d blobs": partial(label, partial(blobs, VOLUME)),
    "label 3d blobs full": partial(label, partial(blobs, VOLUME), np.ones((3, 3, 3), bool)),
}
