"""Resampling on the CPU, with each instruction set, in rows around the length of a run."""

import numpy as np
import pytest
from scipy import ndimage

import gimg
import gimg.ndimage as ndi
from gimg import _core

import references
from support import DTYPES, assert_close, assert_same, noise

pytestmark = pytest.mark.usefixtures("instruction_set")

MODES = ["constant", "grid-constant", "nearest", "reflect", "mirror", "wrap", "grid-wrap"]
each_mode = pytest.mark.parametrize("mode", MODES)


def check(name, array, *args, **options):
    result = getattr(ndi, name)(array, *args, **options)
    expected = references.interpolated(name, array, *args, **options)
    if options["order"] == 0 and array.dtype.itemsize < 8:
        assert_same(result, expected.astype(array.dtype))
    else:
        assert_close(
            result, expected, max(abs(array.astype(complex)).max(), 1), options["order"] > 1
        )


@each_mode
@pytest.mark.parametrize("order", range(6))
def test_every_order_mode_and_width(rng, mode, order):
    for shape, out_shape in [
        ((150,), (300,)),
        ((40, 150), (5, 63)),
        ((40, 150), (70, 64)),
        ((3, 150), (9, 129)),
        ((9, 12, 130), (10, 17, 128)),
    ]:
        ndim = len(shape)
        matrix = np.eye(ndim) + rng.normal(0, 0.05, (ndim, ndim))
        array, offset = noise(rng, shape, "float32"), rng.uniform(-4, 4, ndim)
        check("affine_transform", array, matrix, offset, out_shape, order=order, mode=mode, cval=7)


@each_mode
@pytest.mark.parametrize("shape", [(2, 2), (30, 41), (5, 6, 7)])
def test_linear_far_outside_and_on_the_edges(rng, mode, shape):
    array, sizes = noise(rng, shape, "float64"), np.array(shape)[:, None]
    inside = rng.uniform(0, sizes - 1, (len(shape), 256))
    halves = rng.integers(-2, 2 * sizes + 1, inside.shape) / 2
    far = rng.uniform(-5 * sizes, 5 * sizes, (len(shape), 300))
    coordinates = np.hstack([inside, inside.round(), halves, far])
    for dtype in "float32", "float64":
        check("map_coordinates", array, coordinates.astype(dtype), order=1, mode=mode, cval=-9)


@pytest.mark.parametrize(("mode", "width"), [("reflect", 5), ("mirror", 6), ("grid-wrap", 5)])
def test_linear_folds_a_far_coordinate_to_its_last_bit(rng, mode, width):
    image = noise(rng, (4, width), "float64")
    wholes = np.append(2.0 ** np.arange(14, 38), 5 * rng.integers(-(2**30), 2**30, 200))
    # One at a time, as any coordinate at a seam sends its whole run the general way.
    for x in np.nextafter(wholes, [[-np.inf], [np.inf]]).flat:
        check("map_coordinates", image, [[1.25], [x]], order=1, mode=mode)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_with_frames_and_channels(rng, dtype):
    for shape, axes in ((3, 20, 140), (1, 2)), ((20, 140, 3), (0, 1)):
        for order, mode in (0, "constant"), (1, "grid-constant"), (3, "constant"):
            array = noise(rng, shape, dtype)
            if array.dtype.kind == "c":
                array = array.take(0, 3 - sum(axes))
            plane = {"axes": axes} if array.ndim == 3 else {}
            check("rotate", array, 9.5, **plane, reshape=False, order=order, mode=mode, cval=1)


@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_taps_of_no_weight_spread_nothing(rng, special):
    image = noise(rng, (40, 200), "float32")
    image[rng.random(image.shape) < 0.002] = image[-2, -2] = special
    assert_same(ndi.affine_transform(image, [0.5, 0.5], 0, (79, 399), order=1)[::2, ::2], image)


@pytest.mark.parametrize("order", [1, 3])
def test_the_bits_are_those_of_the_baseline(rng, order):
    image = noise(rng, (90, 150), "float64")
    result = ndi.rotate(image, 20, order=order, mode="reflect")
    _core._use_instruction_set(0)
    assert_same(result, ndi.rotate(image, 20, order=order, mode="reflect"))


def test_halves_round_away_from_zero():
    image = np.tile(np.arange(-100, 100, dtype=np.int16), (2, 1))
    middles = np.arange(-99.5, 99)
    expected = np.trunc(middles + np.copysign(0.5, middles)).astype(np.int16)
    assert_same(ndi.shift(image, -0.5, order=1)[0, :-1], expected)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
@pytest.mark.parametrize("order", [3, 5])
def test_the_prefilter(rng, dtype, order):
    for shape in (700,), (37, 50), (20, 3, 16):
        array = noise(rng, shape, dtype)
        output = "float64" if dtype == "uint8" else dtype
        expected = ndimage.spline_filter(array.astype(float), order)
        assert_close(ndi.spline_filter(array, order, output), expected, abs(expected).max(), True)


@pytest.mark.parametrize(("interpolation", "order"), [("nearest", 0), ("linear", 1)])
def test_the_projectors(rng, interpolation, order):
    def rotated(image, angle):
        """The rows are 35 more at each end than the frame's, and so hold all that turns."""
        matrix = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        offset = (109.5, 74.5) - matrix @ (109.5, 74.5)
        return references.interpolated(
            "affine_transform", image, matrix, offset, order=order, mode="grid-constant"
        )

    image, angles = rng.random((150, 150)), rng.uniform(0, 6.3, 3)
    sinogram = gimg.tomo.project(image, angles, interpolation)
    tall = np.pad(image, ((35, 35), (0, 0)))
    assert_close(sinogram, np.array([rotated(tall, -angle).sum(0) for angle in angles]), 150)
    smears = (
        rotated(np.tile(row, (220, 1)), angle)[35:-35]
        for row, angle in zip(sinogram, angles, strict=True)
    )
    assert_close(gimg.tomo.backproject(sinogram, angles, interpolation), sum(smears), 450)
    adjoint = gimg.tomo.project_adjoint(sinogram, angles, interpolation)
    assert np.vdot(image, adjoint) == pytest.approx(np.vdot(sinogram, sinogram), 1e-12)
