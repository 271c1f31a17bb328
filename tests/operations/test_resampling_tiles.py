"""Resampling of arrays that are large enough for a GPU to take in tiles."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import gimg
import gimg.ndimage as ndi

import references
from support import assert_close, assert_same, misaligned, noise

MODES = ["constant", "grid-constant", "nearest", "reflect", "mirror", "grid-wrap"]
each_mode = pytest.mark.parametrize("mode", MODES)


def turned(rng, shape, axes, scale=1.0):
    """A homogeneous matrix that turns some axes about a point near their centre."""
    matrix = np.eye(len(shape) + 1)
    axis = rng.normal(size=3) if len(axes) == 3 else np.array([0, 0, 1])
    rotation = Rotation.from_rotvec(axis / np.linalg.norm(axis) * rng.uniform(0, 6.3)).as_matrix()
    matrix[np.ix_(axes, axes)] = linear = scale * rotation[: len(axes), : len(axes)]
    centre = np.take(shape, axes) / 2
    matrix[axes, -1] = centre - linear @ centre + rng.uniform(-5, 5, len(axes))
    return matrix


def check(backend, array, matrix, on_device=False, output=None, **options):
    backend.take("resample/tiles")
    options = {"cval": 3, "order": 1} | options
    given = backend.put(matrix) if on_device else matrix
    result = backend.run(ndi.affine_transform, array, given, output=output, **options)
    backend.assert_ran("resample/tiles")
    expected = references.interpolated("affine_transform", array, matrix, **options)
    assert result.dtype == (output or array.dtype)
    if options["order"] == 0:
        assert_same(result, expected.astype(result.dtype))
    else:
        assert_close(result, expected, abs(array.astype(float)).max(), options["order"] > 1)


@each_mode
@pytest.mark.parametrize("order", range(6))
@pytest.mark.parametrize("shape", [(130, 127), (31, 32, 44)])
def test_every_order_and_mode(backend, rng, mode, order, shape):
    matrix = turned(rng, shape, list(range(len(shape))), rng.uniform(0.7, 1.1))
    check(backend, noise(rng, shape, "float32"), matrix, order=order, mode=mode)


@pytest.mark.parametrize("order", [0, 1, 3])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((3, 60, 64), [1, 2]),
        ((64, 61, 3), [0, 1]),
        ((30, 8, 62), [0, 2]),
        ((30, 31, 40), [0, 1]),
        ((2, 2, 62, 60), [2, 3]),
        ((2, 16, 30, 32), [1, 2, 3]),
        ((30, 32, 2, 16), [0, 1]),
    ],
)
def test_axes_with_whole_coordinates(backend, rng, order, shape, axes):
    array, matrix = noise(rng, shape, "float32"), turned(rng, shape, axes)
    for mode in MODES if order < 2 else ["constant"]:
        shifted = matrix.copy()
        shifted[np.setdiff1d(range(len(shape)), axes), -1] = rng.integers(-1, 2)
        check(backend, array, shifted, order=order, mode=mode)


@each_mode
def test_deskew(backend, rng, mode):
    volume = noise(rng, (40, 5, 70), "uint16")
    matrix = np.array([[-0.3, 0, 0.371, 0], [-1, 0, 0, 4], [0, -1, 0, 69], [0, 0, 0, 1]])
    check(backend, volume, matrix, output=np.float32, output_shape=(5, 70, 115), mode=mode)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int16", "uint16", "float16"])
def test_narrow_items_at_any_alignment(backend, rng, dtype):
    for width, skew in (192, 0), (191, 0), (192, 2):
        array = misaligned(noise(rng, (128, width), dtype), skew)
        check(backend, array, turned(rng, array.shape, [0, 1], 0.6), output=np.float32)
        check(backend, array, turned(rng, array.shape, [0, 1], 0.6), order=0)


@pytest.mark.parametrize("dtype", ["int32", "uint32"])
def test_labels_are_copied_exactly(backend, rng, dtype):
    labels = noise(rng, (100, 120), dtype, 0.1)
    check(backend, labels, turned(rng, labels.shape, [0, 1]), order=0)
    check(backend, labels, turned(rng, labels.shape, [0, 1], 3), True, order=0, mode="mirror")


@each_mode
@pytest.mark.parametrize("factor", [0.5, 0.1, 1.5, 1 / 3, -1.0])
@pytest.mark.parametrize("order", [0, 1])
def test_ties_and_limits_on_whole_rows(backend, rng, mode, factor, order):
    matrix = np.array([[factor, 0, -4.5], [0, -factor, 20], [0, 0, 1]])
    array = noise(rng, (21, 21), "float32")
    check(backend, array, matrix, output_shape=(64, 64), order=order, mode=mode)


@pytest.mark.parametrize("mode", ["constant", "grid-constant", "reflect"])
@pytest.mark.parametrize("order", [0, 1, 3])
@pytest.mark.parametrize("shape", [(128, 128), (32, 32, 32)])
def test_a_device_matrix_that_shrinks_beyond_shared_memory(backend, rng, mode, order, shape):
    matrix = turned(rng, shape, list(range(len(shape))), 2.5)
    check(backend, noise(rng, shape, "float32"), matrix, True, order=order, mode=mode)


@pytest.mark.parametrize("interpolation", ["nearest", "linear", "cubic", "spline"])
@pytest.mark.parametrize("on_device", [False, True])
def test_a_stack_of_which_only_some_matrices_suit_tiles(backend, rng, interpolation, on_device):
    image = noise(rng, (64, 64), "float32")
    matrices = np.array([turned(rng, image.shape, [0, 1]) for _ in range(64)])
    matrices[1], matrices[3, 0, 2] = turned(rng, image.shape, [0, 1], 9), 1e9
    given = backend.put(matrices) if on_device else matrices
    result = backend.run(gimg.affine_transformation, image, given, interpolation=interpolation)
    backend.assert_ran("resample/tiles")
    assert not result[3].any()
    for index in 0, 1, 2, 39:
        expected = references.affine(image, matrices[index], None, interpolation)
        assert_close(result[index], expected, abs(image).max(), interpolation == "spline")


@pytest.mark.parametrize("cval", [0, np.nan, np.inf])
@pytest.mark.parametrize("mode", ["constant", "grid-constant"])
def test_samples_that_are_not_finite(backend, rng, cval, mode):
    backend.take("resample/tiles")
    array = noise(rng, (64, 64), "float32")
    array[10:30, 10:30], array[40, 40], array[50, 50:52] = np.nan, np.inf, (np.inf, -np.inf)
    for matrix in turned(rng, array.shape, [0, 1]), np.diag([0.5, 0.25, 1]):
        options = {"order": 1, "mode": mode, "cval": cval}
        result = backend.run(ndi.affine_transform, array, matrix, **options)
        backend.assert_ran("resample/tiles")
        # Doubles take the general algorithm, which other tests hold to the contract.
        expected = backend.run(ndi.affine_transform, array.astype(float), matrix, **options)
        np.testing.assert_allclose(result, expected, atol=1e-3)
