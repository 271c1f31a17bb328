"""Rotation and the projectors from their definitions, as sparse matrices."""

import functools

import numpy as np
from scipy import ndimage, sparse

INTERPOLATIONS = ["nearest", "linear", "cubic"]


def find_taps(at, size, interpolation):
    """Indices and weights, on a new first axis. A tap outside the axis has no weight."""
    index = np.add.outer(np.arange(-1, 3), np.floor(at))
    d = np.abs(at - index)
    weight = {
        "nearest": index == np.floor(at + 0.5),
        "linear": np.maximum(1 - d, 0),
        "cubic": np.where(d < 1, (1.25 * d - 2.25) * d * d + 1, -0.75 * (d - 1) * (d - 2) ** 2),
    }[interpolation]
    return np.clip(index, 0, size - 1).astype(int), 1.0 * weight * (index >= 0) * (index < size)


def cosine_and_sine(angle):
    pair = np.array([np.cos(angle), np.sin(angle)])
    return pair.round() if angle % (np.pi / 2) == 0 else pair


def middle_or(point, shape):
    return (np.array(shape) - 1) / 2 if point is None else np.broadcast_to(point, len(shape))


def rotated(image, angle, interpolation="linear", center=None, scale=1):
    """One frame, in float64: by SciPy, or for cubic from the kernel's formula."""
    image = image.astype(float)
    cy, cx = middle_or(center, image.shape)
    c, s = cosine_and_sine(angle) / scale
    matrix, offset = np.array([[c, s], [-s, c]]), [cy - (c * cy + s * cx), cx - (c * cx - s * cy)]
    if interpolation != "cubic":
        order = INTERPOLATIONS.index(interpolation)
        return ndimage.affine_transform(image, matrix, offset, order=order, mode="grid-constant")
    y, x = np.tensordot(matrix, np.indices(image.shape), 1) + np.reshape(offset, (2, 1, 1))
    (rows, down), (columns, across) = map(find_taps, (y, x), image.shape, ["cubic"] * 2)
    return np.einsum("aij,bij,abij->ij", down, across, image[rows[:, None], columns])


@functools.cache
def system_matrix(shape, width, theta, interpolation="linear", center=None, pivot=None):
    """A row for each ray, and a column for each pixel."""
    (center,), (py, px) = middle_or(center, [width]), middle_or(pivot, shape)
    reach = int(np.hypot(*(np.abs([py, px]) + shape))) + 4
    i, j = np.mgrid[int(py) - reach : int(py) + reach, :width]
    blocks = []
    for angle in theta:
        c, s = cosine_and_sine(-angle)
        y = py - (c * py + s * center) + i * c + j * s
        x = px - (c * center - s * py) - i * s + j * c
        near = (abs(y - shape[0] / 2) < shape[0] / 2 + 3) & (
            abs(x - shape[1] / 2) < shape[1] / 2 + 3
        )
        rows, down = find_taps(y[near], shape[0], interpolation)
        columns, across = find_taps(x[near], shape[1], interpolation)
        weights, pixels = down[:, None] * across, rows[:, None] * shape[1] + columns
        places = np.broadcast_to(j[near], pixels.shape).ravel(), pixels.ravel()
        blocks.append(sparse.csr_array((weights.ravel(), places), (width, np.prod(shape))))
    return sparse.vstack(blocks)


def projected(image, theta, *args, pivot=None, width=None):
    matrix = system_matrix(image.shape, width or image.shape[1], tuple(theta), *args, pivot=pivot)
    return (matrix @ image.astype(float).ravel()).reshape(len(theta), -1)


def transposed(sinogram, theta, *args, pivot=None, shape=None):
    width = sinogram.shape[1]
    matrix = system_matrix(shape or (width, width), width, tuple(theta), *args, pivot=pivot)
    return (matrix.T @ sinogram.astype(float).ravel()).reshape(shape or (width, width))


def backprojected(sinogram, theta, interpolation="linear", center=None, pivot=None, shape=None):
    width = sinogram.shape[1]
    i, j = np.indices(shape or (width, width))
    (center,), (py, px), total = middle_or(center, [width]), middle_or(pivot, i.shape), 0
    for row, angle in zip(sinogram, theta, strict=True):
        c, s = cosine_and_sine(angle)
        rays, weights = find_taps(center - (c * px - s * py) - i * s + j * c, width, interpolation)
        total += (weights * row[rays]).sum(0)
    return total
