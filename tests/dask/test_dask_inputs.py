"""Arrays and arguments that Dask would confuse, cast or strip in silence."""

import tracemalloc

import numpy as np
import pytest
from scipy import ndimage

import gimg

from chunked import compute, da, dask, lazy
from support import assert_close, assert_same, noise

TURN = np.array([[0.8, 0.6], [-0.6, 0.8]])
each_call = pytest.mark.parametrize(
    "call",
    [lambda x: lazy.median_filter(x, 3), lambda x: lazy.affine_transform(x, TURN, order=1)],
    ids=["filter", "affine"],
)


def test_a_transposed_argument_is_another_argument(rng):
    image, mask = noise(rng, (20, 20), "float64"), np.tri(3, dtype=bool)
    x = da.from_array(image, 8)
    turned = dask.compute(*(lazy.affine_transform(x, each) for each in (TURN, TURN.T)))
    medians = dask.compute(*(lazy.median_filter(x, footprint=each) for each in (mask, mask.T)))
    for result, matrix in zip(turned, (TURN, TURN.T), strict=True):
        assert_close(result, ndimage.affine_transform(image, matrix), 500)
    for result, footprint in zip(medians, (mask, mask.T), strict=True):
        assert_same(result, ndimage.median_filter(image, footprint=footprint))


def test_a_transposed_input_is_another_input(rng):
    images = (image := noise(rng, (20, 20), "float64")), image.T
    results = dask.compute(*(lazy.median_filter(each, (1, 3)) for each in images))
    assert_same(np.array(results), np.array([ndimage.median_filter(a, (1, 3)) for a in images]))


@each_call
def test_a_chunk_of_another_dtype_than_the_declared_one(call):
    scaled = da.ones((20, 20), dtype="int16", chunks=8).map_blocks(lambda a: a / 2, dtype="int16")
    with pytest.raises(TypeError, match=r"input says that it is of int16, but a chunk.*float64"):
        compute(call(scaled))


@each_call
def test_no_mask_or_unit_is_dropped(call):
    units = pytest.importorskip("astropy.units")
    image = np.ma.masked_equal(np.eye(20), 1)
    for masked in image, da.from_array(image, 8, asarray=False):
        with pytest.raises(ValueError, match="masked values"):
            compute(call(masked))
    with pytest.raises(TypeError, match="pure number, not in Jy"):
        compute(call(np.eye(20) * units.Jy))


def test_building_a_graph_takes_no_memory_for_pixels():
    tracemalloc.start()
    try:
        lazy.affine_transform(da.zeros((4,) * 6), np.ones(6), 0.5, mode="nearest")
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


def test_a_chunk_of_a_map_can_be_cut_again(rng):
    image = noise(rng, (200, 240), "float32").astype(">f4")
    with gimg.options(device="cpu", memory_limit=20_000):
        result = compute(lazy.affine_transform(da.from_array(image, 100), TURN, 9, order=1))
    assert gimg._core._last_cut()[0] > 1
    assert_close(result, ndimage.affine_transform(image, TURN, 9, order=1), 500)


def test_nan_spoils_the_same_outputs_as_in_one_call(rng):
    image = np.where(rng.random((150, 160)) < 0.004, np.nan, noise(rng, (150, 160), "float64"))
    result = compute(lazy.affine_transform(da.from_array(image, 40), TURN, 9))
    np.testing.assert_allclose(result, gimg.ndimage.affine_transform(image, TURN, 9), 0, 1e-9)
