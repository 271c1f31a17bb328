"""gimg.dask's shift, zoom and rotate."""

import numpy as np
import pytest
from scipy import ndimage as scipy_ndimage

import gimg

from chunked import compute, cut_at_random, da, lazy, random_chunks
from support import assert_close, assert_same, noise

MODES = ["constant", "grid-constant", "nearest", "mirror", "reflect", "wrap", "grid-wrap"]
pytestmark = pytest.mark.filterwarnings("ignore:It is recommended")


def random_geometry(rng, name, ndim):
    if name == "shift":
        return {"shift": rng.integers(-40, 40, ndim) / rng.choice([1, 2, 7])}
    if name == "zoom":
        return {"zoom": rng.uniform(0.3, 1.6, ndim), "grid_mode": rng.random() < 0.5}
    angle = rng.choice([45, 90, rng.uniform(-360, 360)])
    return {"angle": angle, "axes": rng.permutation(ndim)[:2], "reshape": rng.random() < 0.5}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["shift", "zoom", "rotate"])
def test_results_are_those_of_a_whole_call(rng, name, mode):
    for order in range(6):
        shape = rng.integers(60, 130, 2) if order % 2 else rng.integers(5, 14, 3)
        array = noise(rng, shape, rng.choice(["uint16", "float32", "float64", "complex128"]))
        arguments = {"order": order, "mode": mode, "cval": 2, "prefilter": rng.random() < 0.7}
        arguments |= random_geometry(rng, name, array.ndim)
        wide = np.result_type(array, float)
        expected = getattr(gimg.ndimage, name)(array, output=wide, **arguments)
        chunks = random_chunks(rng, expected.shape) if rng.random() < 0.7 else None
        result = getattr(lazy, name)(cut_at_random(rng, array), **arguments, output_chunks=chunks)
        assert (result.dtype, result.chunks) == (array.dtype, chunks or result.chunks)
        assert_close(compute(result), expected, abs(array).max(), order > 1)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("shift", {"shift": (0.5, -1.5)}),
        ("zoom", {"zoom": (2.5, 0.5)}),
        ("zoom", {"zoom": 2 / 3, "grid_mode": True}),
        ("rotate", {"angle": 45}),
        ("rotate", {"angle": -30, "reshape": False}),
    ],
)
def test_ties_fall_as_in_scipy(rng, name, arguments):
    array, arguments = noise(rng, (41, 37), "int32"), arguments | {"order": 0, "mode": "mirror"}
    result = getattr(lazy, name)(da.from_array(array, 13), **arguments)
    assert_same(compute(result), getattr(scipy_ndimage, name)(array, **arguments))


def test_the_default_chunks():
    stack = da.zeros((6, 64, 64), chunks=(1, 32, 32))
    assert lazy.shift(stack, 1.5).chunks == stack.chunks
    assert lazy.rotate(stack, 10, (1, 2), reshape=False).chunks == stack.chunks
    assert lazy.zoom(stack, (1, 0.25, 0.25)).chunksize == (1, 8, 8)
    assert compute(lazy.zoom(stack, (1, 0, 1))).shape == (6, 0, 64)


@pytest.mark.parametrize("name", ["shift", "zoom", "rotate"])
def test_opencvs_mode_is_refused(name):
    with pytest.raises(ValueError, match="opencv"):
        getattr(lazy, name)(da.zeros((4, 4)), 2, mode="opencv")
