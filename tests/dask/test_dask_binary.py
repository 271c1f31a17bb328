"""gimg.dask's binary morphology: the result of one whole-array call, however the arrays are cut."""

import numpy as np
import pytest

import gimg

from chunked import compute, cut_at_random, lazy
from masks import any_origin, any_structure, specks
from support import assert_equal


@pytest.mark.parametrize("name", [name for name in lazy.__all__ if name.startswith("binary")])
def test_chunks_equal_one_whole_call(rng, name):
    for _ in range(12):
        ndim = rng.integers(1, 4)
        image = specks(rng, rng.integers(1, [60, 25, 9][ndim - 1], ndim), rng.choice([0.1, 0.9]))
        structure = any_structure(rng, ndim, 12)
        given, masks = {}, {}
        if name != "binary_hit_or_miss":
            given = {"origin": any_origin(rng, structure), "iterations": rng.integers(1, 4)}
            given["border_value"] = rng.integers(2)
            masks = {"mask": specks(rng, image.shape, 0.7)} if rng.random() < 0.5 else {}
        expected = getattr(gimg.ndimage, name)(image, structure, **given, **masks)
        masks = {key: cut_at_random(rng, mask) for key, mask in masks.items()}
        result = getattr(lazy, name)(cut_at_random(rng, image), structure, **given, **masks)
        assert_equal(compute(result), expected)


def test_more_iterations_than_pixels(rng):
    image = np.arange(30) == 3
    assert compute(lazy.binary_dilation(cut_at_random(rng, image), iterations=1000)).all()


def test_refusals():
    with pytest.raises(ValueError, match="iterations must be at least 1 in a lazy call"):
        lazy.binary_opening(np.ones(9), iterations=0)
    with pytest.raises(RuntimeError, match="mask must have shape"):
        lazy.binary_erosion(np.ones(9), mask=np.ones(8))
