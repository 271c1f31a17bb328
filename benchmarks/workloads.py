"""The benchmark's rows: gimg's call, its check, and the same job in each peer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import cupy
import numpy as np
from cupyx.scipy import ndimage as cupy_ndimage

import gimg
from benchmarks import checks, npp

Call = Callable[[], Any]

IMAGE, VOLUME = (8192, 8192), (256, 512, 512)
PEERS_MOST_TAPS = 1000  # beyond this, their medians take minutes
PAD_WIDTHS = ((37, 53), (101, 7))


@dataclass
class Workload:
    image: Any
    run: Call
    check: Callable[[Any], None]
    # Each prepares a call on an image, or raises NotImplementedError or ImportError.
    peers: dict[str, Callable[[Any], Call]]
    # Peers that would take long are timed on this share of the first axis, and scaled.
    peer_share: float = 1


def noise(shape: tuple[int, ...], dtype: str) -> Any:
    rng = cupy.random.default_rng(0)
    if np.dtype(dtype).kind == "f":
        return rng.random(shape, dtype)
    return rng.integers(0, np.iinfo(dtype).max + 1, shape, "uint32").astype(dtype)


def median(
    image: Any, mask: Any, threshold: float | None = None, nan_policy: str = "largest"
) -> Workload:
    def in_cupy(part: Any) -> Call:
        footprint = cupy.asarray(mask).reshape((1,) * (part.ndim - mask.ndim) + mask.shape)
        window = {"size": footprint.shape} if mask.all() else {"footprint": footprint}

        def call() -> Any:
            medians = cupy_ndimage.median_filter(part, **window)
            if threshold is None:
                return medians
            return cupy.where(part >= medians + np.float32(threshold), medians, part)

        return call

    return Workload(
        image,
        partial(
            gimg.MedianFilter(image.shape, mask, threshold=threshold, nan_policy=nan_policy), image
        ),
        lambda result: checks.median(result, image, mask, threshold),
        {"CuPy": in_cupy, "NPP": lambda part: npp.median(part, mask)}
        if mask.sum() <= PEERS_MOST_TAPS
        else {},
        min(1, (80 / mask.sum()) ** 2),
    )


def box_median(dtype: str, *window: int) -> Workload:
    return median(noise(VOLUME if len(window) == 3 else IMAGE, dtype), np.ones(window, bool))


def minplus(*extent: int) -> Workload:
    image = noise(VOLUME if len(extent) == 3 else IMAGE, "float32")
    kernel = np.random.default_rng(0).random(extent, np.float32)
    erosion = {"structure": cupy.asarray(-kernel), "mode": "constant", "cval": np.inf}
    erosion["footprint"] = cupy.ones(extent, bool)  # CuPy takes no structure without one
    return Workload(
        image,
        partial(gimg.inf_convolution, image, kernel),
        lambda result: checks.minplus(result, image, kernel),
        {"CuPy": lambda part: partial(cupy_ndimage.grey_erosion, part, **erosion)},
    )


def pad(dtype: str, mode: str) -> Workload:
    def in_torch(part: Any) -> Call:
        import torch

        widths = (*PAD_WIDTHS[1], *PAD_WIDTHS[0])
        name = "replicate" if mode == "edge" else mode
        return partial(
            torch.nn.functional.pad, torch.as_tensor(part, device="cuda")[None], widths, name
        )

    image = noise(IMAGE, dtype)
    return Workload(
        image,
        partial(gimg.Padding(IMAGE, PAD_WIDTHS, mode), image),
        lambda result: checks.pad(result, image, PAD_WIDTHS, mode),
        {
            "CuPy": lambda part: partial(cupy.pad, part, PAD_WIDTHS, mode),
            "PyTorch": in_torch,
            "NPP": lambda part: npp.pad(part, PAD_WIDTHS, mode),
        },
    )


def affine(dtype: str, order: int) -> Workload:
    image, centre = noise(IMAGE, dtype), (np.array(IMAGE) - 1) / 2
    cos, sin = np.cos(np.radians(30)), np.sin(np.radians(30))
    matrix = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    matrix[:2, 2] = centre - matrix[:2, :2] @ centre

    def in_torch(part: Any) -> Call:
        import torch

        if dtype != "float32":
            raise NotImplementedError
        batch = torch.as_tensor(part, device="cuda")[None, None]
        theta = torch.tensor([[[cos, sin, 0], [-sin, cos, 0]]], dtype=batch.dtype, device="cuda")
        grid = torch.nn.functional.affine_grid(theta, list(batch.shape), align_corners=True)
        mode = ("nearest", "bilinear")[order]
        return partial(torch.nn.functional.grid_sample, batch, grid, mode, align_corners=True)

    return Workload(
        image,
        partial(
            gimg.affine_transformation, image, matrix, interpolation=("nearest", "linear")[order]
        ),
        lambda result: checks.affine(result, image, matrix, order),
        {
            "CuPy": lambda part: partial(
                cupy_ndimage.affine_transform, part, cupy.asarray(matrix), order=order
            ),
            "PyTorch": in_torch,
            "NPP": lambda part: npp.affine(part, matrix, order),
        },
    )


WORKLOADS: dict[str, Callable[[], Workload]] = {
    **{
        f"median {dtype} {side}x{side}": partial(box_median, dtype, side, side)
        for dtype, sides in {
            "float32": (3, 5, 7, 9, 15, 31),
            "uint16": (3, 5, 7, 15, 31),
            "uint8": (3, 5),
            "float64": (5,),
        }.items()
        for side in sides
    },
    "median float32 1x51": partial(box_median, "float32", 1, 51),
    "median float32 51x1": partial(box_median, "float32", 51, 1),
    "median float32 1x301": partial(box_median, "float32", 1, 301),
    "median float32 3x5": partial(box_median, "float32", 3, 5),
    "median float32 513x513": partial(box_median, "float32", 513, 513),
    "median float32 5x5 omit, no NaN": lambda: median(
        noise(IMAGE, "float32"), np.ones((5, 5), bool), nan_policy="omit"
    ),
    "median float32 disc5": lambda: median(
        noise(IMAGE, "float32"), np.hypot(*np.ogrid[-5:6, -5:6]) <= 5
    ),
    "median float32 3x3x3": partial(box_median, "float32", 3, 3, 3),
    "median float32 5x5x5": partial(box_median, "float32", 5, 5, 5),
    "median float32 7x7x7": partial(box_median, "float32", 7, 7, 7),
    "median uint16 stack threshold": lambda: median(
        noise((32, 2048, 2048), "uint16"), np.ones((3, 3), bool), 5000
    ),
    **{f"minplus float32 {side}x{side}": partial(minplus, side, side) for side in (3, 7, 15)},
    "minplus float32 5x5x5": partial(minplus, 5, 5, 5),
    **{
        f"pad float32 {mode}": partial(pad, "float32", mode)
        for mode in ("constant", "edge", "reflect")
    },
    "pad uint8 edge": partial(pad, "uint8", "edge"),
    **{f"affine 2d float32 order{order}": partial(affine, "float32", order) for order in (0, 1)},
    "affine 2d uint16 order1": partial(affine, "uint16", 1),
}
