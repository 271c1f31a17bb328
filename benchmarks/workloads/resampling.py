"""The rows of resampling and projection."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cupy
import numpy as np
from cupyx.scipy import ndimage as cupy_ndimage
from scipy.spatial.transform import Rotation

import gimg
from benchmarks import checks, npp
from benchmarks.timing import milliseconds
from benchmarks.workloads.common import IMAGE, VOLUME, Call, Rows, Workload, noise


def about_centre(rotation: Any, shape: tuple[int, ...]) -> Any:
    centre, matrix = (np.array(shape) - 1) / 2, np.eye(len(shape) + 1)
    matrix[:-1, :-1], matrix[:-1, -1] = rotation, centre - rotation @ centre
    return matrix


def turn(degrees: float) -> Any:
    return Rotation.from_euler("z", degrees, degrees=True).as_matrix()[:2, :2]


def in_torch(image: Any, rotation: Any, order: int) -> Call:
    import torch

    if image.dtype != "float32" or order > 1:
        raise NotImplementedError
    batch = torch.as_tensor(image, device="cuda")[None, None]
    sizes = np.array(image.shape) - 1
    scaled = np.pad((rotation * sizes / sizes[:, None])[::-1, ::-1], [(0, 0), (0, 1)])
    theta = torch.tensor(scaled[None], dtype=batch.dtype, device="cuda")
    grid = torch.nn.functional.affine_grid(theta, list(batch.shape), align_corners=True)
    mode = ("nearest", "bilinear")[order]
    return partial(torch.nn.functional.grid_sample, batch, grid, mode, align_corners=True)


def affine(dtype: str, order: int, rotation: Any) -> Workload:
    image = noise(IMAGE if len(rotation) == 2 else VOLUME, dtype)
    matrix = about_centre(rotation, image.shape)
    return Workload(
        image,
        partial(gimg.ndimage.affine_transform, image, matrix, order=order),
        lambda result: checks.affine(result, image, matrix, order, "constant"),
        {
            "CuPy": lambda part: partial(
                cupy_ndimage.affine_transform, part, cupy.asarray(matrix), order=order
            ),
            "PyTorch": lambda part: in_torch(part, rotation, order),
            "NPP": lambda part: npp.affine(part, matrix, order),
        },
        instructions=(order + 1) ** image.ndim,
    )


def extreme_angle(choose: Callable[..., float]) -> Workload:
    image = noise(IMAGE, "float32")

    def time(degrees: float) -> float:
        matrix = about_centre(turn(degrees), IMAGE)
        return milliseconds(partial(gimg.ndimage.affine_transform, image, matrix, order=1), 3, 4)

    return affine("float32", 1, turn(choose(np.arange(0, 91, 2.5), key=time)))


def deskew(shape: tuple[int, int, int], degrees: float, ratio: float) -> Workload:
    """From (scan, tilted rows, columns) to (depth, columns, distance along the scan)."""
    volume, (steps, rows, columns) = noise(shape, "uint16"), shape
    cos = np.cos(np.radians(degrees))
    matrix = np.array(
        [[-ratio * cos, 0, ratio, 0], [-1, 0, 0, rows - 1], [0, -1, 0, columns - 1], [0, 0, 0, 1]]
    )
    options: dict[str, Any] = {"order": 1, "output": np.float32}
    options["output_shape"] = (rows, columns, int(np.ceil(steps / ratio + rows * cos)))
    return Workload(
        volume,
        partial(gimg.ndimage.affine_transform, volume, matrix, **options),
        lambda result: checks.affine(result, volume, matrix, 1, "constant"),
        {
            "CuPy": lambda part: partial(
                cupy_ndimage.affine_transform, part, cupy.asarray(matrix), **options
            )
        },
    )


def template_rotations(count: int, side: int) -> Workload:
    template = noise((side,) * 3, "float32")
    rotations = Rotation.random(count, 0).as_matrix()
    matrices = np.array([about_centre(each, template.shape) for each in rotations])

    def check(result: Any) -> None:
        for index in (0, count // 2, count - 1):
            checks.affine(result[index], template, matrices[index], 3, "grid-constant")

    def in_cupy(part: Any) -> Call:
        on_device = cupy.asarray(matrices)

        def call() -> Any:
            result = cupy.empty((count, *part.shape), part.dtype)
            coefficients = cupy_ndimage.spline_filter(part, output=part.dtype)
            for matrix, output in zip(on_device, result, strict=True):
                cupy_ndimage.affine_transform(coefficients, matrix, output=output, prefilter=False)
            return result

        return call

    run = partial(gimg.affine_transformation, template, matrices, interpolation="spline")
    return Workload(template, run, check, {"CuPy": in_cupy}, instructions=4**3)


def projection(side: int, degrees: Any) -> Workload:
    image = noise((side, side), "float32")

    def in_cupy(part: Any) -> Call:
        matrices = cupy.asarray([about_centre(turn(each), part.shape) for each in degrees])
        rotate = partial(cupy_ndimage.affine_transform, part, order=1, mode="grid-constant")
        return lambda: cupy.stack([rotate(matrix).sum(0) for matrix in matrices])

    return Workload(
        image,
        partial(gimg.tomo.project, image, np.radians(degrees)),
        lambda result: checks.projection(result, image, degrees),
        {"CuPy": in_cupy},
        instructions=4 * side,
    )


def backprojection(side: int, degrees: Any) -> Workload:
    sinogram = noise((len(degrees), side), "float32")

    def in_cupy(part: Any) -> Call:
        matrices = cupy.asarray([about_centre(turn(-each), (side, side)) for each in degrees])
        rotate = partial(cupy_ndimage.affine_transform, order=1, mode="grid-constant")
        return lambda: sum(
            rotate(cupy.tile(row, (side, 1)), matrix)
            for row, matrix in zip(part, matrices, strict=True)
        )

    return Workload(
        sinogram,
        partial(gimg.tomo.backproject, sinogram, np.radians(degrees)),
        lambda result: checks.backprojection(result, sinogram, degrees),
        {"CuPy": in_cupy},
        instructions=2 * len(degrees),
    )


def reconstruction(shape: tuple[int, int, int], filters: bool) -> Workload:
    sinograms, degrees = noise(shape, "float32"), np.linspace(0, 180, shape[1])
    function = gimg.tomo.fbp if filters else gimg.tomo.backproject
    check = checks.filtered_backprojection if filters else checks.backprojection
    return Workload(
        sinograms,
        partial(function, sinograms, np.radians(degrees)),
        lambda result: check(result, sinograms, degrees),
        {},
        instructions=2 * len(degrees),
    )


TUMBLE = Rotation.from_euler("xyz", (20, 30, 40), degrees=True).as_matrix()

ROWS: Rows = {
    "affine 2d float32 order0": partial(affine, "float32", 0, turn(30)),
    "affine 2d float32 order1": partial(affine, "float32", 1, turn(30)),
    "affine 2d worst angle": partial(extreme_angle, max),
    "affine 2d best angle": partial(extreme_angle, min),
    "affine 2d uint16 order1": partial(affine, "uint16", 1, turn(30)),
    "affine 2d float64 order1": partial(affine, "float64", 1, turn(30)),
    "affine 2d float32 order3": partial(affine, "float32", 3, turn(30)),
    "affine 3d float32 order1": partial(affine, "float32", 1, TUMBLE),
    "affine 3d float32 order3": partial(affine, "float32", 3, TUMBLE),
    "deskew": partial(deskew, (1068, 256, 1664), 36.17, 0.371),
    "template rotations": partial(template_rotations, 1000, 60),
    "project": partial(projection, 2048, np.arange(180)),
    "backproject": partial(backprojection, 2048, np.arange(180)),
    "tomo backproject": partial(reconstruction, (8, 1801, 2048), filters=False),
    "tomo fbp": partial(reconstruction, (8, 1801, 2048), filters=True),
}
