"""Binary morphology with a count of iterations, against SciPy."""

import numpy as np
import pytest
from scipy import ndimage

import gimg
from gimg import _core

from masks import WIDTHS, any_origin, any_shape, any_structure, ball, blobs, specks
from support import EMULATED, REALS, assert_equal, interrupted, misaligned, noise, odd_bytes

NAMES = ["binary_erosion", "binary_dilation", "binary_opening", "binary_closing"]
ROUNDS = 25 if EMULATED else 150
CROSS = ndimage.generate_binary_structure(2, 1)


def check(backend, name, image, structure=None, mask=None, **more):
    # SciPy's faster way writes out of bounds for a structure that is larger than the image.
    expected = getattr(ndimage, name)(image != 0, structure, mask=mask, brute_force=True, **more)
    mask = None if mask is None else backend.put(mask)
    actual = backend.run(getattr(gimg.ndimage, name), image, structure, mask=mask, **more)
    assert_equal(actual, expected)


def mostly(rng, name, shape):
    """An image that the function neither empties nor fills at once."""
    return specks(rng, shape, 0.97 if name in ("binary_erosion", "binary_opening") else 0.03)


@pytest.mark.parametrize("name", NAMES)
def test_random_calls(backend, rng, name):
    for _ in range(ROUNDS):
        shape = any_shape(rng)
        structure = any_structure(rng, len(shape))
        check(
            backend,
            name,
            mostly(rng, name, shape),
            structure,
            specks(rng, shape, 0.8) if rng.random() < 0.3 else None,
            iterations=rng.choice([1, 1, 2, 3]),
            border_value=rng.integers(2),
            origin=any_origin(rng, structure),
        )


def test_random_hits_and_misses(backend, rng):
    for _ in range(ROUNDS):
        image = specks(rng, any_shape(rng))
        hits, misses = (any_structure(rng, image.ndim, 4) for _ in range(2))
        given = {"structure1": hits, "origin1": any_origin(rng, hits)}
        if rng.random() < 0.6:
            given |= {"structure2": misses, "origin2": any_origin(rng, misses)}
        actual = backend.run(gimg.ndimage.binary_hit_or_miss, image, **given)
        assert_equal(actual, ndimage.binary_hit_or_miss(image, **given))


@pytest.mark.parametrize("algorithm", ["binary/few_chords", "binary/any_chords"])
def test_every_width_and_alignment(backend, rng, algorithm):
    backend.take(algorithm)
    for skew, width in enumerate(WIDTHS):
        image = specks(rng, (3, width), 0.8)
        out = backend.put(misaligned(np.zeros_like(image), 15 - skew))
        gimg.ndimage.binary_erosion(backend.put(misaligned(image, skew)), None, 1, None, out, 1)
        assert_equal(backend.get(out), ndimage.binary_erosion(image, border_value=1))
        backend.assert_ran(algorithm)


@pytest.mark.parametrize(
    "shape",
    [(127, 128), (128, 128), (129, 128), (129, 100), (43, 300), (16_383,), (16_384,), (2, 16_401)],
)
def test_around_a_tile(backend, rng, shape):
    check(backend, "binary_closing", specks(rng, shape, 0.2))


@pytest.mark.parametrize("length", [32, 33, 34, 65, 66, 67, 200])
@pytest.mark.parametrize("height", [3, 21])  # the CPU goes along rows, and down columns
def test_long_chords_at_any_origin(backend, rng, length, height):
    image = specks(rng, (height, 300), 0.995)
    for origin in -(length // 2), 0, (length - 1) // 2:
        check(backend, "binary_opening", image, np.ones((1, length)), origin=(0, origin))


@pytest.mark.parametrize(
    "structure",
    [
        ball(7),
        ball(26),
        ball(9) & ~np.pad(ball(6), 3),
        np.ones((40, 71)),
        ball(3, 3),
        np.ones((5, 6, 7)),
        ball(1, 4),
    ],
    ids=lambda structure: "x".join(map(str, structure.shape)),
)
@pytest.mark.parametrize("border_value", [0, 1])
def test_large_structures(backend, rng, structure, border_value):
    shape = {2: (60, 140), 3: (12, 14, 70), 4: (4, 5, 6, 70)}[structure.ndim]
    image = specks(rng, shape, 0.7 / structure.sum())
    check(backend, "binary_dilation", image, structure, border_value=border_value)
    check(backend, "binary_erosion", ~image, structure, border_value=border_value)


@pytest.mark.parametrize(
    ("structure", "origin"),
    [
        (CROSS, 0),
        (CROSS, (1, 0)),
        (ball(2), 0),
        (np.ones((2, 3)), (-1, 1)),
        (np.ones((3, 1)), 0),
        (np.tri(3), (1, -1)),
        (np.tri(3), 0),
        (np.eye(3), 0),
    ],
)
def test_iterations_that_may_share_a_pass(backend, rng, structure, origin):
    for iterations, shape in (2, (2, 70)), (5, (30, 40)), (16, (70, 90)), (37, (90, 130)):
        image = specks(rng, shape, 3 / np.prod(shape))
        for name, given in ("binary_dilation", image), ("binary_erosion", ~image):
            for border_value in 0, 1:
                more = {"iterations": iterations, "origin": origin, "border_value": border_value}
                check(backend, name, given, structure, **more)


@pytest.mark.parametrize("dtype", REALS)
def test_every_value_but_zero_is_true(backend, rng, dtype):
    image = noise(rng, (5, 77), dtype, 0.6)
    image = odd_bytes(rng, image) if dtype == "bool" else image
    truths = image.view(np.uint8) != 0 if dtype == "bool" else image != 0
    given = backend.put(misaligned(image, image.itemsize))
    assert_equal(backend.get(gimg.ndimage.binary_erosion(given, [[1]])), truths)
    masked = gimg.ndimage.binary_erosion(backend.put(np.ones(image.shape)), [[1] * 155], mask=given)
    assert_equal(backend.get(masked), ~truths)


def test_each_instruction_set(instruction_set, rng):
    for dtype, width in ("bool", 700), ("int16", 50), ("float32", 400), ("float64", 20):
        image = blobs(rng, (600, width))
        actual = gimg.ndimage.binary_opening(image.astype(dtype), ball(2))
        assert_equal(actual, ndimage.binary_opening(image, ball(2)))


@pytest.mark.parametrize(
    "shape", [(9, 40, 3), (9, 40, 2, 2), (9, 40, 50), (2, 3, 2, 1, 3, 2, 2, 3)]
)
def test_some_axes(backend, rng, shape):
    structure = specks(rng, (3, 4))
    check(backend, "binary_closing", specks(rng, shape, 0.2), structure, axes=(0, 1), origin=(1, 0))


def test_axes_belong_to_the_structure_in_their_own_order(backend, rng):
    image, structure = specks(rng, (6, 7, 8), 0.1), specks(rng, (2, 5))
    actual = backend.run(gimg.ndimage.binary_dilation, image, structure, axes=(2, 0))
    assert_equal(actual, ndimage.binary_dilation(image, structure.T, axes=(0, 2)))


def test_eight_axes(backend, rng):
    check(backend, "binary_dilation", specks(rng, (3, 2, 3, 2, 2, 3, 2, 4), 0.05))


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1, 1)])
def test_few_pixels(backend, shape):
    result = backend.run(gimg.ndimage.binary_dilation, np.ones(shape))
    assert_equal(result, np.ones(shape, bool))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float32"])
def test_in_place(any_backend, rng, dtype):
    image = blobs(rng, (30, 70))
    given = any_backend.put(np.asfortranarray(image, dtype))
    assert gimg.ndimage.binary_erosion(given, iterations=2, output=given) is given
    assert_equal(any_backend.get(given), ndimage.binary_erosion(image, iterations=2).astype(dtype))


@pytest.mark.usefixtures("gpu")
def test_a_mask_is_cut_into_blocks_too(rng):
    image, mask = specks(rng, (150, 200), 0.02), specks(rng, (150, 200), 0.8)
    with gimg.options(device="cuda", memory_limit=60_000):
        actual = gimg.ndimage.binary_closing(image, iterations=3, mask=mask)
    assert _core._last_cut()[0] > 1
    assert_equal(actual, ndimage.binary_closing(image, iterations=3, mask=mask))


def test_many_iterations_stop_once_they_change_nothing(backend):
    dilate, seed = gimg.ndimage.binary_dilation, np.arange(2000) == 0
    for iterations in 1024, 1025, 1680, 1681:
        assert_equal(backend.run(dilate, seed, None, iterations), np.arange(2000) <= iterations)
    for iterations in 10**15, 10**15 + 1:
        result = backend.run(dilate, np.array([False, True]), [1, 0, 1], iterations)
        assert result.tolist() == [iterations % 2 == 1, iterations % 2 == 0]


def test_ctrl_c_ends_many_iterations(rng):
    image, structure = np.eye(8000, dtype=bool), rng.random((61, 61)) < 0.5
    with gimg.options(device="cpu"), interrupted():
        gimg.ndimage.binary_dilation(image, structure, 1000)


@pytest.mark.parametrize(
    ("given", "error", "words"),
    [
        ({"input": [[1j]]}, TypeError, "input"),
        ({"structure": [1, 1, 1]}, RuntimeError, "same dimensionality"),
        ({"structure": np.ones((0, 3))}, RuntimeError, "structure must not be empty"),
        ({"structure": [["a"]]}, TypeError, "structure must be numeric"),
        ({"structure": np.broadcast_to(1, (3000, 3000))}, ValueError, r"2\*\*22"),
        ({"iterations": 1.5}, TypeError, "iterations must be an integer"),
        ({"mask": np.ones(4)}, RuntimeError, "mask must have shape"),
        ({"output": np.ones(4)}, RuntimeError, "output must have shape"),
        ({"output": np.ones((4, 4), complex)}, TypeError, "output"),
        ({"origin": 2}, ValueError, "invalid origin"),
        ({"border_value": "1"}, TypeError, "border_value"),
    ],
)
def test_refusals(given, error, words):
    with pytest.raises(error, match=words):
        gimg.ndimage.binary_erosion(**{"input": np.ones((4, 4))} | given)


def test_structures(rng):
    for rank, connectivity in np.ndindex(5, 5):
        expected = ndimage.generate_binary_structure(rank, connectivity)
        assert_equal(gimg.ndimage.generate_binary_structure(rank, connectivity), expected)
    for ndim, iterations in np.ndindex(3, 4):
        structure = any_structure(rng, ndim + 1, 30) if ndim else np.array([2, 0, 1, 1])
        expected = ndimage.iterate_structure(structure, iterations)
        assert_equal(gimg.ndimage.iterate_structure(structure, iterations), expected)
    assert gimg.ndimage.iterate_structure(CROSS, 3, (1, -1))[1] == [3, -3]
    assert gimg.ndimage.iterate_structure(CROSS, 1, 1)[1] == [1, 1]
