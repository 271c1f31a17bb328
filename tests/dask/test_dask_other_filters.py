"""gimg.dask's rolling ball, spline filters, and filters that call the user's function."""

import numpy as np
import pytest
from scipy import ndimage as scipy_ndimage
from skimage.restoration import rolling_ball

import gimg

from chunked import compute, cut_at_random, da, lazy
from support import assert_close, assert_equal, noise

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]
each_mode = pytest.mark.parametrize("mode", MODES)


def test_every_filter_of_ndimage_is_there():
    local = {name for name in gimg.ndimage.__all__ if "filter" in name}
    assert local <= set(lazy.__all__)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "float16", "float32"])
def test_rolling_ball(rng, dtype):
    for radius in 2, 5.5, 40:
        image = (rng.uniform(-5, 15, (25, 31)) + 5 * (dtype == "uint8")).astype(dtype)
        result = lazy.rolling_ball(cut_at_random(rng, image), radius)
        assert_equal(compute(result), rolling_ball(image, radius=radius))


@pytest.mark.parametrize("mode", [*MODES, "grid-wrap"])
def test_spline_filters(rng, mode):
    for name, order in ("spline_filter", 3), ("spline_filter1d", 5), ("spline_filter1d", 1):
        image = noise(rng, (150, 170), "float32")
        result = getattr(lazy, name)(da.from_array(image, 70), order, mode=mode)
        expected = getattr(scipy_ndimage, name)(image, order, mode=mode)
        assert_close(compute(result), expected, abs(expected).max())


def random_window(rng, mode):
    axes, sides = rng.permutation(3)[:2].tolist(), rng.integers(1, 6, 2)
    footprint = rng.random(sides) < 0.7
    footprint.flat[0] = True
    window = {"footprint": footprint} if rng.random() < 0.5 else {"size": tuple(sides.tolist())}
    origin = int(rng.integers(sides.min()) - sides.min() // 2)
    return window | {"axes": tuple(axes), "origin": origin, "mode": mode}


@each_mode
def test_generic_filter(rng, mode):
    for _ in range(4):
        image, window = noise(rng, (7, 8, 9), "int16"), random_window(rng, mode)
        arguments = window | {"output": float, "cval": 3, "extra_arguments": ([2],)}
        arguments["function"] = lambda values, factors: values.sum() * factors.copy().pop()
        result = lazy.generic_filter(da.from_array(image, 3), **arguments)
        assert_equal(compute(result), scipy_ndimage.generic_filter(image, **arguments))


@pytest.mark.parametrize("name", ["generic_filter", "vectorized_filter"])
@pytest.mark.parametrize("origin", [(0, -2), np.array([2, 0])])
def test_axes_in_falling_order_with_an_origin_for_each(rng, name, origin):
    image, arguments = (
        noise(rng, (12, 13), "float64"),
        {"size": 5, "axes": (1, 0), "origin": origin},
    )
    result = getattr(lazy, name)(da.from_array(image, 5), np.max, **arguments)
    assert_equal(compute(result), getattr(scipy_ndimage, name)(image, np.max, **arguments))


@each_mode
def test_generic_filter1d(rng, mode):
    def difference(line, result):
        result[:] = line[3:] - line[:-3]

    image = noise(rng, (20, 9), "float32")
    for axis, origin in (0, -2), (-1, 1):
        arguments = difference, 4, axis, None, mode, 1, origin
        result = lazy.generic_filter1d(cut_at_random(rng, image), *arguments)
        assert_equal(compute(result), scipy_ndimage.generic_filter1d(image, *arguments))


@each_mode
def test_vectorized_filter_has_its_functions_dtype(rng, mode):
    for _ in range(4):
        image, window = noise(rng, (7, 8, 9), "uint8"), random_window(rng, mode)
        result = lazy.vectorized_filter(da.from_array(image, 3), np.mean, **window)
        assert_equal(compute(result), scipy_ndimage.vectorized_filter(image, np.mean, **window))
    with pytest.raises(ValueError, match="valid"):
        lazy.vectorized_filter(image, np.mean, size=3, mode="valid")
    with pytest.raises(TypeError, match="output must be None"):
        lazy.vectorized_filter(image, np.mean, size=3, output=np.float32)


def test_vectorized_filter_takes_complex_numbers(rng):
    image = noise(rng, (7, 8), "complex64")
    result = lazy.vectorized_filter(da.from_array(image, 3), np.max, size=3)
    assert_equal(compute(result), scipy_ndimage.vectorized_filter(image, np.max, size=3))


def test_vectorized_filter_of_an_empty_array_keeps_its_shape():
    empty = da.zeros((1, 4, 0), dtype="int16", chunks=((1,), (0, 2, 2), (0, 0)))
    result = lazy.vectorized_filter(empty, np.mean, size=3, axes=0)
    assert_equal(compute(result), np.zeros((1, 4, 0)))
