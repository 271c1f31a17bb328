"""One call of each operation that keeps an image's shape, as (image, output) -> result."""

import numpy as np
import pytest

import gimg
from gimg import ndimage, tomo

KERNEL = np.float32([[1, 0, 3], [2, 0, 1], [5, 1, 0]])
MATRIX = np.array([[0.9, 0.2, -1.0], [-0.2, 0.9, 2.5], [0, 0, 1]])


def shape_of(array):
    return array.shape if hasattr(array, "shape") else array.__cuda_array_interface__["shape"]


def median(image, output=None):
    return gimg.MedianFilter(shape_of(image))(image, output)


def minplus(image, output=None):
    return gimg.inf_convolution(image, KERNEL, output, niter=2)


def gather(image, output=None):
    backwards = tuple(np.arange(size)[::-1] for size in shape_of(image))
    return gimg.Padding(shape_of(image), backwards, "edge")(image, output)


def affine(image, output=None):
    return gimg.affine_transformation(image, MATRIX, shape_of(image), output, "nearest")


each_operation = pytest.mark.parametrize("operation", [median, minplus, gather, affine])

# With these, every planner and every way into the call path. Each takes a 2-D float32 image.
CALLS = {
    "median": median,
    "minplus": minplus,
    "gather": gather,
    "affine": affine,
    "wide median": lambda image, output=None: ndimage.median_filter(image, (5, 9), output=output),
    "erosion": lambda image, output=None: ndimage.grey_erosion(image, (7, 7), output=output),
    "shift": lambda image, output=None: ndimage.shift(image, (0.5, 1.25), output),
    "spline": lambda image, output=None: ndimage.spline_filter(
        image, 3, "float32" if output is None else output
    ),
    "rotation": lambda image, output=None: tomo.rotate(image, 0.3, out=output),
    "opening": lambda image, output=None: ndimage.grey_opening(image, 7, output=output),
    "laplace": lambda image, output=None: ndimage.morphological_laplace(image, 3, output=output),
    "top-hat": lambda image, output=None: ndimage.white_tophat(image, None, None, KERNEL, output),
    "gaussian": lambda image, output=None: ndimage.gaussian_filter(image, 1.5, output=output),
    "convolution": lambda image, output=None: ndimage.convolve(image, np.tile(KERNEL, 3), output),
    "closing": lambda image, output=None: ndimage.binary_closing(image, KERNEL, 2, output),
    "stripes of projections": lambda image: tomo.remove_stripes(image, 3),
    "project": lambda image: tomo.project(image, [0.1, 0.7]),
    "backproject": lambda image: tomo.backproject(image, np.arange(shape_of(image)[0])),
    "filtered backproject": lambda image: tomo.fbp(image, np.arange(shape_of(image)[0])),
}

each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def on_cpu(operation, image):
    with gimg.options(device="cpu"):
        return operation(np.array(image, image.dtype.newbyteorder("="), order="C"))
