"""Kernels whose weights are all the same, which the planner turns into flat passes."""

import numpy as np
import pytest
from scipy import ndimage

import gimg
from gimg import _core

import references
from masks import ball
from support import FLOATS, REALS, assert_equal, noise

WIDTHS = ["int8", "uint16", "float32", "int64"]  # a dtype for each width of key


def ramp(rng, shape, dtype):
    """Rises along every axis but for a little noise, so that each end of a window matters."""
    values = np.indices(shape).sum(0) % 97 + rng.integers(0, 4, shape)
    return np.where(rng.random(shape) < 0.002, noise(rng, shape, dtype), values.astype(dtype))


def check(backend, array, footprint, periodic, algorithm):
    """Both extremes, against SciPy on the ranks of the values, which it holds exactly."""
    values, ranks = np.unique(array, return_inverse=True)
    ranks = ranks.reshape(array.shape)
    modes = ["wrap" if flag else "constant" for flag in np.broadcast_to(periodic, array.ndim)]
    inner = tuple(
        slice(side // 2, side // 2 + n)
        for side, n in zip(footprint.shape, array.shape, strict=True)
    )
    for sign in 1, -1:
        padded = references.extend(sign * ranks, footprint.shape, modes, len(values))
        expected = values[sign * ndimage.minimum_filter(padded, footprint=footprint)[inner]]
        kernel = np.where(footprint, 0, sign * np.inf)
        options = {"periodic": periodic, "mix_is_min": sign > 0}
        assert_equal(backend.run(gimg.inf_convolution, array, kernel, **options), expected)
    on_cpu = (
        ["cpu_flat_chords"] if algorithm == "flat_chords" else ["cpu_flat_line", "cpu_flat_box"]
    )
    ran = _core._last_algorithm().removeprefix("minplus/")
    assert ran in ([algorithm] if backend.on_gpu else on_cpu)


# Tiles are 64 x 64. The last two shapes have tiles clear of every border, on aligned rows and not.
SHAPES = [(63, 63), (64, 64), (65, 65), (150, 208), (150, 211)]


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("extent", [(3, 34), (34, 4), (15, 35), (7, 8), (40, 2), (1, 65), (70, 1)])
def test_separable_around_its_tile(backend, rng, dtype, extent):
    backend.take("minplus/flat_separable")
    for shape in SHAPES:
        box = np.ones(extent, bool)
        check(backend, ramp(rng, shape, dtype), box, rng.random(2) < 0.5, "flat_separable")


# Tiles are from 224 to 248 wide and here at most 32 high. They slide 2, 4 or 8 windows at a time.
@pytest.mark.parametrize("dtype", ["int32", "float32", "uint64", "float64"])
@pytest.mark.parametrize("extent", [(2, 17), (3, 10), (4, 7), (7, 4), (8, 8), (9, 9), (15, 33)])
def test_marching_around_its_tile(backend, rng, dtype, extent):
    for shape in (31, 223), (32, 224 if extent[1] > 17 else 240), (2, 47, 497):
        box = np.ones((1, *extent)[-len(shape) :], bool)
        check(backend, ramp(rng, shape, dtype), box, rng.random(len(shape)) < 0.5, "flat_marching")


@pytest.mark.parametrize("extent", [(4, 4), (5, 5), (1, 17), (17, 1)])
@pytest.mark.parametrize("mode", ["constant", "nearest", "reflect", "mirror", "wrap"])
def test_small_boxes_of_long_integers_take_marching(backend, rng, extent, mode):
    array = rng.integers(-1000, 1000, (32, 240))
    options = {"size": extent, "mode": mode, "cval": 700, "origin": [-(n // 3) for n in extent]}
    for name in "minimum_filter", "maximum_filter":
        result = backend.run(getattr(gimg.ndimage, name), array, **options)
        assert_equal(result, getattr(ndimage, name)(array, **options))
        assert not backend.on_gpu or _core._last_algorithm() == "minplus/flat_marching"


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize(
    ("shape", "extent"),
    [
        ((9001,), (28,)),
        ((30001,), (17003,)),
        ((3, 301), (1, 66)),
        ((300, 7), (1, 31)),
        ((300, 35), (131, 1)),
        ((5000, 9), (4402, 1)),
        ((40, 30, 3), (9, 7, 2)),
        ((5, 4, 6, 7), (3, 2, 8, 5)),
    ],
)
def test_doubling_along_any_axis(backend, rng, dtype, shape, extent):
    backend.take("minplus/flat_doubling")
    array = noise(rng, shape, dtype) if max(extent) > 100 else ramp(rng, shape, dtype)
    check(backend, array, np.ones(extent, bool), rng.random(len(shape)) < 0.5, "flat_doubling")


def test_a_box_in_three_axes(backend, rng):
    array = ramp(rng, (40, 33, 60), "uint16")
    check(backend, array, np.ones((9, 5, 6), bool), (True, False, False), "flat_separable")


@pytest.mark.parametrize("dtype", WIDTHS)
def test_chords_around_their_tile(backend, rng, dtype):
    for shape in SHAPES:
        check(backend, ramp(rng, shape, dtype), ball(13), rng.random(2) < 0.5, "flat_chords")


@pytest.mark.parametrize("dtype", ["uint16", "float64"])
@pytest.mark.parametrize("shape", ["wide disc", "tall", "ring", "holes", "ball"])
def test_chords_of_any_footprint(backend, rng, dtype, shape):
    footprint = {
        "wide disc": ball(20),
        "tall": np.arange(270 * 3).reshape(270, 3) % 100 > 0,
        "ring": ball(18) & ~np.pad(ball(9), 9),
        "holes": rng.random((40, 30)) < 0.97,
        "ball": ball(10, 3)[8:13],
    }[shape]
    footprint[tuple(np.array(footprint.shape) // 2)] = True
    array = noise(rng, (3, 62, 120)[-footprint.ndim :], dtype)
    check(backend, array, footprint, rng.random(footprint.ndim) < 0.5, "flat_chords")


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("minimum", [True, False])
@pytest.mark.parametrize("shape", [(40, 40), (9, 5), (16, 170)])
def test_heights_limits_and_special_values(backend, rng, dtype, minimum, shape):
    array = noise(rng, shape, dtype, 0.3)
    array[:7, :7] = np.nan if dtype in FLOATS else array[0, 0]
    lower, upper = np.sort(noise(rng, 2, dtype)).tolist()
    absent = np.inf if minimum else -np.inf
    for height, niter, limits in (0, 2, (lower, upper)), (0, 1, ()), (1, 1, ()), (-1, 3, ()):
        box = np.full((7, 4), height, object)
        far = np.vstack([box, np.full((9, 4), absent)])  # has no tap at the array's first rows
        for kernel in box, far:
            limit = dict(zip(["lower", "upper"], limits, strict=False))
            expected = references.inf_convolution(array, kernel, niter, minimum=minimum, **limit)
            options = {f"{name}_saturation": value for name, value in limit.items()}
            options |= {"niter": niter, "mix_is_min": minimum}
            result = backend.run(gimg.inf_convolution, array, kernel.tolist(), **options)
            assert_equal(result, expected)
