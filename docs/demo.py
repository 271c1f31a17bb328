"""Runs the four operations on a photograph, checks them against SciPy and NumPy, and draws them."""

import sys
import timeit
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage
from skimage import data

import gimg

PICTURE = "demo.png"


class Step(NamedTuple):
    title: str
    in_gimg: Callable[[Any], Any]
    in_scipy: Callable[[Any], Any]
    tolerance: float = 0


def hot_photograph() -> Any:
    image = data.camera().astype(np.float32)
    image[np.random.default_rng(0).random(image.shape) < 0.02] = 1000
    return image


def steps(shape: tuple[int, int]) -> list[Step]:
    def despeckle(image: Any) -> Any:
        medians = ndimage.median_filter(image, 5)
        return np.where(image >= medians + 300, medians, image)

    cone = gimg.distance_kernel(4, 2, mult=6)
    cos, sin, centre = np.cos(0.5), np.sin(0.5), (np.array(shape) - 1) / 2
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    turn[:2, 2] = centre - turn[:2, :2] @ centre
    return [
        Step("MedianFilter", gimg.MedianFilter(shape, (5, 5), threshold=300), despeckle),
        Step(
            "inf_convolution",
            lambda image: gimg.inf_convolution(image, cone),
            lambda image: ndimage.grey_erosion(
                image, structure=-cone, mode="constant", cval=np.inf
            ),
        ),
        Step(
            "Padding",
            gimg.Padding(shape, 128, "reflect"),
            lambda image: np.pad(image, 128, "reflect"),
        ),
        Step(
            "affine_transformation",
            lambda image: gimg.affine_transformation(image, turn),
            lambda image: ndimage.affine_transform(image, turn, order=1, mode="grid-constant"),
            tolerance=255e-6,
        ),
    ]


def milliseconds(function: Callable[[Any], Any], image: Any) -> float:
    return 1000 * min(timeit.repeat(lambda: function(image), number=1, repeat=5))


def draw(pictures: dict[str, Any]) -> Figure:
    ratios = [image.shape[1] / image.shape[0] for image in pictures.values()]
    figure = Figure(figsize=(11, 11 / sum(ratios) + 0.3), layout="constrained")
    row = figure.subplots(1, len(pictures), width_ratios=ratios)
    for axes, (title, image) in zip(row, pictures.items(), strict=True):
        axes.imshow(image, cmap="gray", vmin=0, vmax=255)
        axes.set_title(title)
        axes.set_axis_off()
    return figure


def main() -> None:
    device = "cuda" if gimg.info().gpus and not gimg.info().gpu_problem else "cpu"
    print(f"{gimg.info()}\n\nOn {device!r}, from NumPy to NumPy:\n")
    print(f"{'':22}{'gimg':>10}{'SciPy/NumPy':>13}{'difference':>12}")
    image = hot_photograph()
    pictures = {"with hot pixels": image}
    for step in steps(image.shape):
        with gimg.options(device=device):
            pictures[step.title] = step.in_gimg(image)
            ours, theirs = milliseconds(step.in_gimg, image), milliseconds(step.in_scipy, image)
        difference = abs(pictures[step.title] - step.in_scipy(image)).max()
        print(f"{step.title:22}{ours:7.2f} ms{theirs:10.2f} ms{difference:12.2g}")
        if not difference <= step.tolerance:
            sys.exit(f"{step.title} is wrong")
        image = pictures["MedianFilter"]  # the others work on the repaired photograph

    draw(pictures).savefig(PICTURE, dpi=135)
    print(f"\nAll four agree. Saved {PICTURE}.")


if __name__ == "__main__":
    main()
