"""One call of each operation that keeps an image's shape, as (image, output) -> result."""

import numpy as np
import pytest

import gimg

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


def on_cpu(operation, image):
    with gimg.options(device="cpu"):
        return operation(np.array(image, image.dtype.newbyteorder("="), order="C"))
