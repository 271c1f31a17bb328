"""Propagation, the filling of holes, and iterating until nothing changes, against SciPy."""

import time

import numpy as np
import pytest
from scipy import ndimage

import gimg
from gimg import _core

from masks import any_origin, any_shape, any_structure, ball, blobs, maze, specks, symmetric
from support import EMULATED, assert_equal, forcing

ROUNDS = 12 if EMULATED else 150
each_kind = pytest.mark.parametrize("is_symmetric", [True, False], ids=["symmetric", "any"])


def any_steps(rng, ndim, is_symmetric):
    """A structure that holds its centre, and its origin."""
    structure = any_structure(rng, ndim, 50)
    if is_symmetric:
        structure = symmetric(np.pad(structure, [(0, 1 - side % 2) for side in structure.shape]))
    origin = [0] * ndim if is_symmetric else any_origin(rng, structure)
    structure[tuple(np.array(structure.shape) // 2 + origin)] = True
    return {"structure": structure, "origin": origin}


@each_kind
@pytest.mark.parametrize("name", ["binary_dilation", "binary_erosion", "binary_closing"])
def test_until_nothing_changes(backend, rng, name, is_symmetric):
    for _ in range(ROUNDS):
        shape = any_shape(rng, 1500)
        image = specks(rng, shape, 0.99 if name == "binary_erosion" else 0.01)
        mask = specks(rng, shape, rng.choice([0.1, 0.3, 0.6])) if rng.random() < 0.85 else None
        given = any_steps(rng, len(shape), is_symmetric) | {"border_value": rng.random() < 0.5}
        expected = getattr(ndimage, name)(image, iterations=0, mask=mask, brute_force=True, **given)
        mask = None if mask is None else backend.put(mask)
        actual = backend.run(getattr(gimg.ndimage, name), image, iterations=0, mask=mask, **given)
        assert_equal(actual, expected)
        if is_symmetric:
            assert _core._last_algorithm().endswith("trees")


@each_kind
def test_holes(backend, rng, is_symmetric):
    for _ in range(ROUNDS):
        image = specks(rng, any_shape(rng, 1500), rng.choice([0.5, 0.7, 0.9]))
        given = any_steps(rng, image.ndim, is_symmetric)
        given["structure"] &= specks(rng, (), 0.7) | symmetric(
            specks(rng, given["structure"].shape)
        )
        outside = ndimage.binary_dilation(
            np.zeros_like(image),
            iterations=0,
            mask=~image,
            border_value=1,
            brute_force=True,
            **given,
        )
        assert_equal(backend.run(gimg.ndimage.binary_fill_holes, image, **given), ~outside)


@pytest.mark.parametrize("method", ["trees", "queue"])
@pytest.mark.parametrize("shape", [(255, 32), (257, 30), (130, 260), (12, 20, 70)])
def test_both_methods_around_a_tile(backend, rng, method, shape):
    image = blobs(rng, shape, 1.5) | specks(rng, shape, 0.3)
    algorithm = f"flood/{method}" if backend.on_gpu else f"flood/cpu_{method}"
    with forcing(algorithm):
        actual = backend.run(gimg.ndimage.binary_fill_holes, image.astype("float32"))
    assert _core._last_algorithm() == algorithm
    assert_equal(actual, ndimage.binary_fill_holes(image))


def test_steps_that_cross_words(backend, rng):
    mask, structure = specks(rng, (6, 300), 0.4), np.zeros((3, 141), bool)
    structure[1, 70] = structure[0, 3:5] = structure[1, 30] = structure[2, 102] = True
    seeds = specks(rng, mask.shape, 0.02)
    for steps in structure, symmetric(structure), ball(2):
        actual = backend.run(gimg.ndimage.binary_propagation, seeds, steps, backend.put(mask))
        assert_equal(actual, ndimage.binary_dilation(seeds, steps, 0, mask, brute_force=True))


def test_some_axes(backend, rng):
    image = specks(rng, (20, 30, 3), 0.6)
    for axes in (0, 1), (1, 2), (0,):
        actual = backend.run(gimg.ndimage.binary_fill_holes, image, axes=axes)
        assert_equal(actual, ndimage.binary_fill_holes(image, axes=axes))


@pytest.mark.parametrize(
    "structure", [None, [[0, 0, 0], [1, 1, 1], [0, 1, 0]]], ids=["cross", "never up"]
)
def test_a_maze_takes_no_pass_for_each_step(backend, structure):
    """Its path has half a million steps, and that many passes would take many seconds."""
    path = maze(*(21, 70) if EMULATED else (1001, 1000))
    seeds = np.zeros_like(path)
    seeds[0, 0], path[-2] = True, False
    start = time.monotonic()
    reached = backend.run(gimg.ndimage.binary_propagation, seeds, structure, backend.put(path))
    assert time.monotonic() - start < 5
    path[-1] = False
    assert_equal(reached, path)


def test_more_iterations_than_pixels_are_a_flood(backend, rng):
    image, mask = specks(rng, (9, 40), 0.02), specks(rng, (9, 40))
    actual = backend.run(gimg.ndimage.binary_dilation, image, None, 2**62, backend.put(mask))
    assert_equal(actual, ndimage.binary_propagation(image, mask=mask))


def test_a_structure_with_no_centre(backend, rng):
    image, ring = blobs(rng, (12, 20)), np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]])
    mask = specks(rng, image.shape, 0.8)
    output = backend.put(np.zeros(image.shape, "uint8"))
    gimg.ndimage.binary_erosion(backend.put(image), ring, -1, backend.put(mask), output)
    assert_equal(backend.get(output), ndimage.binary_erosion(image, ring, -1, mask).astype("uint8"))
    with pytest.raises(ValueError, match="never stops changing"):
        gimg.ndimage.binary_propagation(backend.put(np.arange(9) == 4), [1, 0, 1])


def test_in_place(any_backend, rng):
    image = specks(rng, (30, 70), 0.6)
    given = any_backend.put(np.asfortranarray(image, ">i2"))
    assert gimg.ndimage.binary_fill_holes(given, output=given) is given
    assert_equal(any_backend.get(given), ndimage.binary_fill_holes(image).astype(">i2"))


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1, 1)])
def test_few_pixels(backend, shape):
    assert_equal(backend.run(gimg.ndimage.binary_fill_holes, np.ones(shape)), np.ones(shape, bool))
