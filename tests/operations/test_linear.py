"""Each algorithm of the linear filters, at sizes around its tile."""

import ctypes

import numpy as np
import pytest
from linear_answers import assert_accurate, compare
from scipy import ndimage

import gimg

from stand_in import needs_stand_in, setting, variable
from support import EMULATED, REALS, assert_equal, noise, to_device

MODES = ["reflect", "constant", "nearest", "mirror", "wrap"]
NUMBERS = [*REALS[1:], "complex64", "complex128"]
ROUNDS = 12 if EMULATED else 60


def border(rng):
    return {"mode": str(rng.choice(MODES)), "cval": float(rng.choice([0, 3]))}


def image_of(rng, shape):
    return noise(rng, shape, rng.choice(["float32", "float32", "float64", "uint8", "int16"]))


@pytest.mark.parametrize("taps", [1, 2, 3, 15, 16, 17, 18, 32, 33, 34, 70])
@pytest.mark.parametrize("algorithm", ["strips", "whole_rows", "columns"])
def test_a_line_of_each_length(backend, rng, algorithm, taps):
    backend.take(f"linear/{algorithm}")
    for shape, axis in [
        ((17, 129), 1),
        ((33, 40), 0),
        ((2, 40, 3), 1),
        ((150,), 0),
        ((9000,), 0),
        ((20, 130), 0),
    ]:
        weights, origin = rng.normal(size=taps), rng.integers(-(taps // 2), (taps + 1) // 2)
        options = border(rng) | {"gain": abs(weights).sum(), "origin": origin}
        compare(backend, "correlate1d", image_of(rng, shape), weights, axis, **options)
        if axis == 1:
            backend.assert_ran(f"linear/{algorithm}")


@pytest.mark.parametrize("width", [1, 5, 16, 33, 127, 128, 129, 260, 390])
@pytest.mark.parametrize("channels", [1, 2, 3, 8])
def test_strips_of_each_width(backend, rng, width, channels):
    backend.take("linear/strips")
    image = image_of(rng, (rng.choice([15, 16, 17, 70]), width, channels))
    compare(backend, "gaussian_filter", image, (*rng.uniform(0.3, 5, 2), 0), **border(rng))
    backend.assert_ran("linear/strips")
    for name in "gaussian_laplace", "gaussian_gradient_magnitude":
        compare(backend, name, image[..., 0], rng.uniform(1, 4, 2), mode=rng.choice(MODES))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
def test_strips_at_every_alignment(backend, rng, dtype):
    backend.take("linear/strips")
    for skew in range(4):
        image = noise(rng, (7, 393 + skew), dtype)
        weights = rng.dirichlet(np.ones(rng.integers(1, 40)))
        origin = rng.integers(-(len(weights) // 2), (len(weights) + 1) // 2)
        compare(backend, "correlate1d", image, weights, origin=origin, **border(rng))


@pytest.mark.parametrize(
    "shape",
    [
        (30, 9, 9, 1),
        (9, 16, 16, 1),
        (3, 17, 31, 1),
        (2, 64, 64, 1),
        (2, 500, 20, 1),
        (40, 6, 5, 11),
    ],
)
@pytest.mark.parametrize("mode", MODES)
def test_whole_rows_of_frames_and_of_bands(backend, rng, shape, mode):
    backend.take("linear/whole_rows")
    image = image_of(rng, shape)
    for name, part, argument, cval in [
        ("gaussian_filter", image, (0, *rng.uniform(0.3, 6, 2), 0), 3),
        ("uniform_filter", image, (1, *rng.integers(2, 50, 2), 1), 3),
        ("gaussian_laplace", image[..., 0], rng.uniform(1, 2, 3), 0),
        ("gaussian_gradient_magnitude", image[0, ..., 0], rng.uniform(1, 2, 2), rng.choice([0, 3])),
    ]:
        compare(backend, name, part, argument, mode=mode, cval=cval)
        backend.assert_ran("linear/whole_rows")


@pytest.mark.parametrize("side", [33, 34, 48, 49, 50, 101, 256, 257, 273, 600, 4200])
def test_boxes_of_each_side(backend, rng, side):
    for shape, size in [((side // 3, 9), (side, 1)), ((7, side // 2), (1, side)), ((70, 90), side)]:
        origin = [rng.integers(-(each // 2), (each + 1) // 2) for each in np.broadcast_to(size, 2)]
        compare(backend, "uniform_filter", image_of(rng, shape), size, origin=origin, **border(rng))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("size", [1, 2, 5])
def test_lines_far_longer_than_their_axis(backend, rng, mode, size):
    image = noise(rng, (size, 9), "float64")
    for origin in -40, 0, 39:
        weights = rng.normal(size=80)
        options = {"mode": mode, "cval": 2.0, "origin": origin}
        compare(backend, "correlate1d", image, weights, 0, gain=abs(weights).sum(), **options)
        compare(backend, "uniform_filter", image, 80, **options)
    compare(backend, "gaussian_laplace", image, 12, mode=mode)


def test_a_huge_box_costs_no_more_than_its_array(backend, rng):
    image = rng.random((6, 7, 8))
    result = backend.run(gimg.ndimage.uniform_filter, image, 168 * 10**4, mode="wrap")
    np.testing.assert_allclose(result, image.mean(), 1e-13)


@pytest.mark.parametrize("shape", [(9000,), (700, 10), (40, 6, 8), (40, 6, 7)])
@pytest.mark.parametrize("step", [2, -1])
def test_whole_rows_of_spaced_items(backend, rng, shape, step):
    backend.take("linear/whole_rows")
    compare(backend, "gaussian_filter", noise(rng, shape, "float32")[..., ::step], 1.5)


@pytest.mark.parametrize("algorithm", ["dense_unrolled", "dense_in_pieces", "general"])
@pytest.mark.parametrize(
    "extent", [(2, 2), (3, 3), (4, 5), (5, 5), (7, 7), (7, 2), (3, 3, 3), (2, 5, 4), (5, 5, 5)]
)
def test_small_windows(backend, rng, algorithm, extent):
    backend.take(f"linear/{algorithm}")
    for shape in [(9, 17, 65), (3, 33, 130), (2, 5, 64)]:
        weights = rng.normal(size=extent) / np.prod(extent)  # so that integers sum in float32
        axes = range(-len(extent), 0)
        image = image_of(rng, shape)
        compare(
            backend, "convolve", image, weights, gain=abs(weights).sum(), axes=axes, **border(rng)
        )
        backend.assert_ran(f"linear/{algorithm}")


@pytest.mark.parametrize(
    "extent",
    [
        (8, 8),
        (9, 17),
        (33, 33),
        (34, 3),
        (2, 41),
        (3, 2, 9, 2),
        (2, 11, 1),
        (3, 36, 1),
        (7, 12),
        (6, 14),
        (3, 15),
    ],
)
def test_windows_in_pieces(backend, rng, extent):
    backend.take("linear/dense_in_pieces")
    for density in 1, 0.3, 0.02, 0:
        weights = rng.normal(size=extent) * (rng.random(extent) < density)
        image = image_of(rng, (3, 2, 40, rng.choice([64, 70, 135]))[-len(extent) :])
        compare(backend, "correlate", image, weights, gain=abs(weights).sum(), **border(rng))
        backend.assert_ran("linear/dense_in_pieces")


@pytest.mark.parametrize("dtype", NUMBERS)
def test_every_dtype_in_and_out(backend, rng, dtype):
    image, weights = noise(rng, (20, 70), dtype), rng.dirichlet(np.ones(6)).reshape(2, 3)
    for output in NUMBERS[-2:] if image.dtype.kind == "c" else NUMBERS:
        if output == "float16" and image.dtype.kind in "iu" and image.itemsize > 1:
            continue  # most results would be infinite
        compare(backend, "gaussian_filter", image, 1.5, output=output)
        compare(backend, "gaussian_filter1d", image, 1.5, 0, output=output)
        compare(backend, "correlate", image, weights, output=output)


def random_call(rng):
    ndim = rng.integers(1, 5)
    shape = tuple(rng.integers(1, [0, 300, 60, 22, 10][ndim], ndim))
    shape = tuple(np.where(rng.random(ndim) < 0.15, 1, shape))
    sigmas = rng.uniform(0.4, 3, ndim)
    modes = {"mode": list(rng.choice(MODES, ndim))} if rng.random() < 0.3 else {}
    name, args, gain = [
        ("gaussian_filter", (sigmas * (rng.random(ndim) < 0.8),), 1),
        ("gaussian_filter", (sigmas + 0.6, rng.integers(0, 3, ndim)), 1),
        ("gaussian_laplace", (sigmas + 0.6,), ndim),
        ("gaussian_gradient_magnitude", (sigmas + 0.6,), ndim),
        ("uniform_filter", (rng.integers(1, 45, ndim),), 1),
        ("sobel", (rng.integers(ndim),), 2 * 4 ** (ndim - 1)),
        ("prewitt", (rng.integers(ndim),), 2 * 3 ** (ndim - 1)),
        ("laplace", (), 4 * ndim),
    ][rng.integers(8)]
    return name, shape, args, border(rng) | modes | {"gain": gain}


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64", "float32", "float64", "complex64"])
def test_random_calls(any_backend, rng, dtype):
    for _ in range(ROUNDS):
        name, shape, args, options = random_call(rng)
        if dtype == "complex64" and name == "gaussian_gradient_magnitude":
            continue  # its root is too sensitive for this tolerance
        print(name, shape, args, options)
        compare(any_backend, name, noise(rng, shape, dtype), *args, **options)


def test_each_instruction_set(instruction_set, rng):
    for dtype in "uint16", "float16", "float32", "float64":
        image, weights = noise(rng, (150, 700), dtype), rng.dirichlet(np.ones(600)).reshape(20, 30)
        wide, scale = image.astype(float), abs(image.astype(float)).max()
        for name, argument in ("gaussian_filter", 3), ("uniform_filter", 75), ("convolve", weights):
            result = getattr(gimg.ndimage, name)(image, argument)
            assert_accurate(result, getattr(ndimage, name)(wide, argument), scale)


CONSTANT = {"mode": "constant", "cval": 7}


@needs_stand_in
@pytest.mark.parametrize(
    ("name", "shape", "argument", "options"),
    [
        ("gaussian_filter", (9, 8, 10, 30), 1, {}),
        ("gaussian_filter", (1, 9, 10, 30, 3), 1, {}),
        ("gaussian_laplace", (21, 20, 30), 1, {}),
        ("gaussian_laplace", (21, 20, 30), 1, CONSTANT),
        ("gaussian_laplace", (1, 40, 10, 30), 1, {}),
        ("gaussian_gradient_magnitude", (4, 9, 10, 30), 1, {}),
        ("sobel", (21, 20, 30), 2, CONSTANT),
        ("prewitt", (1, 21, 20, 30), 2, CONSTANT),
        ("uniform_filter", (310, 300), 260, {}),
    ],
)
def test_scratch_is_at_most_one_array(gpu, rng, name, shape, argument, options):
    image = noise(rng, shape, "uint8")
    on_device, out = to_device(image), to_device(np.zeros(shape, "int16"))
    with setting("largest", 0, ctypes.c_size_t):
        getattr(gimg.ndimage, name)(on_device, argument, output=out, **options)
        scratch = variable("largest", ctypes.c_size_t).value
    working_size = 8 if name == "uniform_filter" else 4  # a wide box sums in doubles
    assert 0 < scratch <= image.size * working_size + 2048
    expected = getattr(ndimage, name)(image.astype(float), argument, **options)
    assert_accurate(out.get(), expected, 255)


@pytest.mark.parametrize(
    ("name", "shape", "argument", "options"),
    [
        ("gaussian_laplace", (2, 301, 400), 1, CONSTANT),
        ("gaussian_laplace", (2, 3, 100, 301), 1, {}),
        ("gaussian_gradient_magnitude", (1, 300, 550), 1, {"mode": "wrap"}),
        ("sobel", (5, 90, 401), 2, CONSTANT),
    ],
)
def test_a_first_axis_too_short_to_cut(backend, rng, name, shape, argument, options):
    image, function = noise(rng, shape, "uint8"), getattr(gimg.ndimage, name)
    expected = getattr(ndimage, name)(image.astype(float), argument, **options)
    if name == "sobel" or not (EMULATED and backend.on_gpu):  # the others are slow there
        flipped = np.flip(np.flip(image, 1).copy(), 1)
        assert_accurate(backend.run(function, flipped, argument, "int16", **options), expected, 255)
    if EMULATED and backend.on_gpu:
        on_device, out = to_device(image), to_device(np.zeros(shape, "int16"))
        with setting("dry_run", True), setting("largest", 0, ctypes.c_size_t):
            function(on_device, argument, out, **options)
            assert 0 < variable("largest", ctypes.c_size_t).value <= 2**20 + 2048


@pytest.mark.parametrize("mode", [*MODES, ["wrap", "nearest"]])
def test_blocks_agree_with_the_whole(any_backend, rng, mode):
    image = noise(rng, (150, 170), "float32")
    for call in (
        lambda x: gimg.ndimage.gaussian_filter(x, 1.5, mode=mode),
        lambda x: gimg.ndimage.sobel(x, mode=mode, cval=4),
        lambda x: gimg.ndimage.gaussian_laplace(x, 1, mode=mode),
        lambda x: gimg.ndimage.generic_gradient_magnitude(x, gimg.ndimage.prewitt, mode=mode),
    ):
        whole = any_backend.run(call, image)
        with gimg.options(memory_limit=500_000 if isinstance(mode, list) else 60_000):
            assert_equal(any_backend.run(call, image.astype(">f4")), whole)
