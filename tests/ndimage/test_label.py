"""Connected components, against SciPy."""

import numpy as np
import pytest
from scipy import ndimage

import gimg

from masks import WIDTHS, any_shape, blobs, maze, specks, symmetric
from support import EMULATED, REALS, assert_equal, noise

FULL = np.ones((3, 3))


def check(backend, image, structure=None):
    expected, count = ndimage.label(image != 0, structure)
    labels, actual_count = gimg.ndimage.label(backend.put(image), structure)
    assert_equal(backend.get(labels), expected)
    assert (type(actual_count), actual_count) == (int, count)
    backend.assert_ran("label/trees")


def test_random_structures(backend, rng):
    for _ in range(40 if EMULATED else 400):
        shape = any_shape(rng)
        structure = symmetric(specks(rng, (3,) * len(shape), rng.choice([0.1, 0.3, 0.6])))
        check(backend, specks(rng, shape, rng.choice([0.1, 0.4, 0.6, 0.9])), structure)


@pytest.mark.parametrize("structure", [None, FULL], ids=["faces", "full"])
def test_every_width(backend, rng, structure):
    for width in WIDTHS:
        check(backend, specks(rng, (9, width)), structure)


@pytest.mark.parametrize("shape", [(255, 32), (256, 32), (257, 32), (8191,), (8193,), (5, 30, 200)])
def test_around_a_chunk(backend, rng, shape):
    check(backend, blobs(rng, shape, 1))


def test_joins_that_race(backend, rng):
    """Near the share at which specks first connect, many threads join the same trees."""
    check(backend, specks(rng, (200, 256), 0.6))
    check(backend, specks(rng, (20, 40, 64), 0.33))


def test_more_roots_than_a_chunk_holds(backend):
    check(backend, np.indices((130, 131)).sum(0) % 2)
    check(backend, np.ones((100, 100)), np.zeros((3, 3)))


def test_more_runs_than_a_gpu_has_threads(backend, rng):
    check(backend, specks(rng, (300, 1024), 0.95), np.eye(3))


@pytest.mark.skipif(EMULATED, reason="too slow there")
def test_more_chunks_than_one_scan_takes(backend):
    check(backend, np.ones((8200 * 256, 2)), np.eye(3))


@pytest.mark.parametrize(
    "image",
    [maze(101, 70), maze(70, 101).T, np.ones((50, 70)), np.zeros((50, 70)), np.eye(70)[::-1]],
    ids=["maze", "turned maze", "ones", "zeros", "diagonal"],
)
def test_long_paths(backend, image):
    check(backend, image)
    check(backend, image, FULL)


def test_two_steps_that_move_equally_far_in_memory(backend):
    structure = np.zeros((3, 3, 3), bool)
    structure[0, 2, 1] = structure[1, 0, 0] = True
    check(backend, np.ones((2, 2, 2)), symmetric(structure))


def test_eight_axes(backend, rng):
    check(backend, specks(rng, (2, 3, 2, 1, 2, 3, 2, 5), 0.2))


@pytest.mark.parametrize("threads", [1, 7])
def test_each_instruction_set(instruction_set, rng, threads):
    image = blobs(rng, (600, 700)) ^ specks(rng, (600, 700), 0.02)
    for dtype in "int32", "int64":
        with gimg.options(threads=threads):
            actual = gimg.ndimage.label(image, output=dtype)
        assert_equal(actual[0], ndimage.label(image, output=dtype)[0])


@pytest.mark.parametrize("dtype", REALS)
def test_every_dtype(backend, rng, dtype):
    image = noise(rng, (7, 40), dtype, 0.9)
    check(backend, image)
    if dtype != "bool":
        labels, _ = gimg.ndimage.label(backend.put(image), output=dtype)
        assert_equal(backend.get(labels), ndimage.label(image != 0)[0].astype(dtype))


@pytest.mark.parametrize("dtype", ["uint8", "int32", ">i8"])
def test_in_place(any_backend, rng, dtype):
    image = blobs(rng, (30, 70))
    expected, count = ndimage.label(image)
    given = any_backend.put(np.asfortranarray(image, dtype))
    assert gimg.ndimage.label(given, output=given) == count
    assert_equal(any_backend.get(given), expected.astype(dtype))


@pytest.mark.parametrize(("dtype", "most"), [("bool", 1), ("int8", 127), ("float16", 2048)])
def test_an_output_that_is_too_small_is_left_alone(backend, dtype, most):
    image = np.arange(2 * most + 1) % 2 == 0
    assert gimg.ndimage.label(backend.put(image[1:]), output=dtype)[1] == most
    output = backend.put(np.ones(image.shape, dtype))
    with pytest.raises(RuntimeError, match=f"{dtype} cannot hold {most + 1} labels"):
        gimg.ndimage.label(backend.put(image), output=output)
    assert np.all(backend.get(output) == 1)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1, 1)])
def test_few_pixels(backend, shape):
    labels, count = gimg.ndimage.label(backend.put(np.ones(shape)))
    assert_equal(backend.get(labels), np.ones(shape, "int32"))
    assert count == np.prod(shape)


@pytest.mark.parametrize("dtype", ["uint16", "int32"])
def test_stores(rng, dtype):
    zarr = pytest.importorskip("zarr")
    image = blobs(rng, (30, 70))
    expected, count = ndimage.label(image, output=dtype)
    stored = zarr.array(image, chunks=(8, 8))
    for output in zarr.zeros(image.shape, dtype=dtype), np.zeros(image.shape, dtype):
        assert gimg.ndimage.label(stored, output=output) == count
        assert_equal(output[...], expected)
    assert_equal(gimg.ndimage.label(stored, output=dtype)[0], expected)
    assert_equal(gimg.ndimage.binary_erosion(stored), ndimage.binary_erosion(image))
    assert_equal(gimg.ndimage.binary_fill_holes(stored), ndimage.binary_fill_holes(image))


@pytest.mark.parametrize(
    ("given", "error", "words"),
    [
        ({"input": [[1j]]}, TypeError, "input"),
        ({"structure": [1, 1, 1]}, RuntimeError, "same dimensionality"),
        ({"structure": np.ones((3, 5))}, ValueError, "must be equal to 3, not 5"),
        ({"structure": np.tri(3)}, ValueError, "not symmetric"),
        ({"output": np.ones(4)}, ValueError, "output must have shape"),
        ({"output": complex}, TypeError, "output"),
    ],
)
def test_refusals(given, error, words):
    with pytest.raises(error, match=words):
        gimg.ndimage.label(**{"input": np.ones((4, 4))} | given)
