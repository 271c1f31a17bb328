"""gimg.rolling_ball against scikit-image's."""

import numpy as np
import pytest
from skimage.restoration import rolling_ball as expected

import gimg

from support import REALS, assert_equal, noise


@pytest.mark.parametrize("dtype", REALS)
def test_each_dtype_gives_scikit_images_background(backend, rng, dtype):
    for shape, radius in ((50,), 20), ((19, 23), 5), ((21, 14), 6.5), ((5, 6, 7), 3), ((4, 3), 100):
        if dtype == "bool":
            image = rng.random(shape) < 0.9
        else:  # Gentle, so that the ball touches at many depths; about zero, if there is a sign.
            image = (rng.uniform(-9, 9, shape) + 9 * dtype.startswith("u")).astype(dtype)
        assert_equal(backend.run(gimg.rolling_ball, image, radius), expected(image, radius=radius))


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16", "uint32", "int32"])
def test_the_ends_of_an_integers_range(backend, rng, dtype):
    limits = np.iinfo(dtype)
    for image in (
        noise(rng, 400, dtype, 0.2),
        limits.max - rng.integers(0, 5, 400, dtype),
        limits.min + rng.integers(0, 5, 400, dtype),
    ):
        assert_equal(backend.run(gimg.rolling_ball, image, 300), expected(image, radius=300))


@pytest.mark.parametrize("radius", [0, 0.9, 1, 2**0.5, np.float32(2.5), np.int8(12)])
def test_small_and_odd_radii(backend, rng, radius):
    image = rng.random((9, 11)) * 5
    result = backend.run(gimg.rolling_ball, image, radius)
    assert_equal(result, expected(image, radius=float(radius)))


@pytest.mark.parametrize("dtype", ["uint16", "int16"])
def test_a_whole_depth_stays_whole_for_a_decimal_radius(dtype):
    """At an offset of 7, a ball of radius 7.4 lies exactly 5 below its top."""
    image = np.full(25, 900, dtype)
    image[0] = 500 if dtype == "uint16" else -500
    for tenths in range(10, 200):
        result = gimg.rolling_ball(image, tenths / 10)
        assert_equal(result, expected(image, radius=tenths / 10))


def test_all_64_bits_are_kept_on_the_host():
    image = np.int64([2**62 + 1, -(2**62) - 1, 7])
    assert_equal(gimg.rolling_ball(image, 0.5), image)


def test_the_default_radius_and_arrays_as_users_hold_them(rng):
    image = rng.integers(-300, 300, (30, 40), np.int16)
    for same in image, np.asfortranarray(image), image.astype(">i2"):
        assert_equal(gimg.rolling_ball(same), expected(image))
    assert_equal(gimg.rolling_ball(image.tolist()), expected(image.tolist()))
    assert gimg.rolling_ball(image[:0]).shape == (0, 40)


@pytest.mark.parametrize("dtype", ["int16", "float16"])
def test_a_quantity_keeps_its_unit(rng, dtype):
    units = pytest.importorskip("pint").UnitRegistry()
    image = rng.integers(-9, 9, 20).astype(dtype)
    result = gimg.rolling_ball(image * units.m, 4)
    assert result.units == units.m
    assert_equal(result.magnitude, expected(image, radius=4))


def test_axes_take_each_frame_by_itself(backend, rng):
    image = rng.integers(0, 20, (13, 3, 17), np.uint8)
    frames = [expected(frame, radius=6) for frame in image.swapaxes(0, 1)]
    assert_equal(backend.run(gimg.rolling_ball, image, 6, axes=(-1, 0)), np.stack(frames, 1))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_nan_is_left_out(backend, rng, dtype):
    image = rng.random((12, 13)).astype(dtype)
    image[3, 4] = image[6:, 6:] = np.nan
    result = backend.run(gimg.rolling_ball, image, 2)
    assert_equal(result, expected(np.where(np.isnan(image), np.inf, image), radius=2))


@pytest.mark.parametrize(
    ("image", "arguments", "error", "words"),
    [
        ([1, 2], {"radius": -1}, ValueError, "radius"),
        ([1, 2], {"radius": np.nan}, ValueError, "radius"),
        ([1, 2], {"radius": (1, 2)}, TypeError, "radius"),
        ([1, 2], {"axes": 1}, ValueError, "axis 1"),
        ([1j, 2], {}, TypeError, "image must be real"),
        (np.ma.masked_equal([1, 2], 1), {}, ValueError, "image has masked"),
        (np.broadcast_to(0, (200, 200, 200)), {}, ValueError, r"2\*\*22.*axes"),
    ],
)
def test_bad_arguments(image, arguments, error, words):
    with pytest.raises(error, match=words):
        gimg.rolling_ball(image, **arguments)
