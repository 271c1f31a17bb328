import numpy as np
import pytest
from scipy import ndimage

import gimg

import references
from support import FLOATS, INTEGERS, REALS, assert_equal, noise

# Tiles are 32 x 64. The last two shapes have tiles clear of every border, on aligned rows and not.
SHAPES = [(31, 63), (32, 64), (33, 65), (73, 208), (73, 211)]
WIDTHS = ["uint8", "int16", "float32", "float64"]  # a dtype for each width of item


def random_kernel(rng, extent, dtype):
    if dtype in FLOATS:
        return noise(rng, extent, dtype) / 10
    reach = 1 if dtype == "bool" else int(np.iinfo(dtype).max) // 4
    return rng.integers(-reach, reach, extent, endpoint=True)


def check(backend, array, kernel, niter=1, periodic=False, lower=None, upper=None, minimum=True):
    options = (None, niter, periodic, upper, lower, minimum)
    result = backend.run(gimg.inf_convolution, array, kernel, *options)
    expected = references.inf_convolution(array, kernel, niter, periodic, lower, upper, minimum)
    assert_equal(result, expected)


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("extent", [(2, 3), (4, 4), (5, 5), (6, 6), (7, 7), (2, 9)])
def test_unrolled_and_in_pieces_around_their_tile(backend, rng, dtype, extent):
    algorithm = "minplus/add_unrolled" if max(extent) < 8 else "minplus/add_in_pieces"
    backend.take(algorithm)
    for shape in SHAPES:
        array, periodic = noise(rng, shape, dtype, 0.05), rng.random(2) < 0.5
        check(backend, array, random_kernel(rng, extent, dtype), periodic=periodic)
        backend.assert_ran(algorithm)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "float16", "float32"])
@pytest.mark.parametrize("extent", [(3, 3, 3), (2, 3, 3), (5, 5, 5)])
def test_unrolled_cubes_around_their_tile(backend, rng, dtype, extent):
    for shape in (7, 31, 63), (8, 32, 64), (9, 49, 129):
        array, periodic = noise(rng, shape, dtype, 0.05), rng.random(3) < 0.5
        check(backend, array, random_kernel(rng, extent, dtype), periodic=periodic)
        backend.assert_ran("minplus/add_unrolled")


@pytest.mark.parametrize("extent", [(5, 5), (7, 7), (9, 42), (3, 3, 3)])
def test_floats_that_are_mostly_positive(backend, rng, extent):
    array = abs(noise(rng, (8, 32, 200)[-len(extent) :], "float32", 0.05))
    array[..., 20, 150], array[..., 21, 151] = -1, -200
    kernel = abs(random_kernel(rng, extent, "float32"))
    kernel[..., 0, :] = np.inf
    for upper in None, -0.5:
        check(backend, array, kernel, upper=upper)
    check(backend, array[..., 18:23, 148:153], kernel)
    check(backend, array, kernel - 50)


@pytest.mark.parametrize("dtype", ["uint16", "float32", "uint64"])
def test_a_ball(backend, rng, dtype):
    squares = np.square(np.mgrid[-21:22, -21:22]).sum(0)
    kernel = np.where(squares <= 21**2, 21 - np.sqrt(abs(21**2 - squares)) // 1, np.inf)
    kernel = [[w if w == np.inf else int(w) for w in row] for row in kernel]
    check(backend, noise(rng, (30, 60), dtype), kernel)
    backend.assert_ran("minplus/add_in_pieces")


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
@pytest.mark.parametrize("minimum", [True, False])
def test_wide_integers_near_their_extremes(backend, rng, dtype, minimum):
    array, kernel = noise(rng, (32, 64), dtype, 0.9), random_kernel(rng, (2, 9), dtype)
    lower, upper = np.sort(noise(rng, 2, dtype)).tolist()
    check(backend, array, abs(kernel) if minimum else -abs(kernel), minimum=minimum)
    backend.assert_ran("minplus/add_in_pieces")
    check(backend, array, kernel, periodic=True, minimum=minimum)
    backend.assert_ran("minplus/add_in_pieces")
    check(backend, array, kernel, minimum=minimum)
    check(backend, array, random_kernel(rng, (4, 4), dtype), periodic=True, minimum=minimum)
    backend.assert_ran("minplus/add_unrolled")
    for limits in (lower, upper), (array.max(), None), (None, array.min()):
        check(backend, array, kernel, 1, True, *limits, minimum)


# Regions are 128 wide, and 128 or 64 high. Neighbours overlap by twice the reach of all iterations.
@pytest.mark.parametrize("dtype", ["int8", "uint8", "uint16", "int32", *FLOATS])
@pytest.mark.parametrize("kind", ["mirrored", "3x3", "1x2", "5x4"])
def test_several_iterations_in_one_pass(backend, rng, dtype, kind):
    extent = (3, 3) if kind == "mirrored" else tuple(map(int, kind.split("x")))
    kernel = random_kernel(rng, extent, dtype) // 4
    if dtype == "int32":  # with a negative weight, it goes an iteration at a time
        kernel = abs(kernel)
    if kind == "mirrored":
        kernel = np.pad(kernel[:2, :2], (0, 1), "reflect")
    for shape, niter in ((124, 120), 2), ((2, 90, 111), 9), ((127, 221), 3):
        array, periodic = noise(rng, shape, dtype, 0.05), rng.random(len(shape)) < 0.5
        limits = np.sort(noise(rng, 2, dtype)).tolist() if niter == 2 else (None, None)
        weights = kernel.reshape((1,) * (len(shape) - 2) + extent)
        sign = -1 if niter == 3 else 1
        check(backend, array, sign * weights, niter, periodic, *limits, minimum=sign > 0)
    if kind != "5x4" or dtype != "float64":
        backend.assert_ran("minplus/add_iterated")


@pytest.mark.parametrize("dtype", [*WIDTHS, "int64"])
@pytest.mark.parametrize("extent", [(1, 3), (3, 6), (1, 515)])
def test_along_rows_around_its_tile(backend, rng, dtype, extent):
    for width in (2047, 2048, 4099) if extent[1] < 100 else (2051,):
        array, periodic = noise(rng, (extent[0], width), dtype, 0.05), rng.random(2) < 0.5
        check(backend, array, random_kernel(rng, extent, dtype), periodic=periodic)
        backend.assert_ran("minplus/add_along_rows")


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("shape", [(3, 4, 5, 9), (5, 4, 3, 4, 3), (4, 3, 2, 2, 3, 2)])
def test_many_short_axes(backend, rng, dtype, shape):
    kernel = random_kernel(rng, (3,) * len(shape), dtype)
    check(backend, noise(rng, shape, dtype, 0.05), kernel, periodic=rng.random(len(shape)) < 0.5)
    backend.assert_ran("minplus/add_unstaged")


@pytest.mark.parametrize("dtype", [*WIDTHS, "float16", "int32", "uint64"])
def test_combs_of_each_kind_of_sum(backend, rng, dtype):
    backend.take("minplus/add_combs")
    cases = [((1025,), (3,)), ((30, 9, 9), (1, 5, 5)), ((300, 7), (1, 7)), ((4, 5, 9), (3, 3, 3))]
    for shape, extent in [*cases, ((40, 41), (8, 7))]:
        kernel = random_kernel(rng, extent, dtype).astype(object)
        kernel[rng.random(extent) < 0.3] = np.inf
        array, periodic = noise(rng, shape, dtype, 0.05), rng.random(len(shape)) < 0.5
        check(backend, array, kernel.tolist(), periodic=periodic)
        limits = np.sort(noise(rng, 2, dtype)).tolist()
        check(backend, array, (-kernel).tolist(), 2, periodic, *limits, minimum=False)
        backend.assert_ran("minplus/add_combs")


@pytest.mark.parametrize("shape", [(3, 2), (5, 60), (2, 1500)])
def test_a_kernel_wider_than_a_periodic_axis(backend, rng, shape):
    for kernel in random_kernel(rng, (13, 7), "float32"), np.zeros((13, 7)):
        check(backend, noise(rng, shape, "float32"), kernel, periodic=True)


@pytest.mark.parametrize(
    "extent", [(1, 1), (4, 2), (5, 4), (7, 7), (15, 15), (37, 6), (3, 75), (40, 41)]
)
def test_kernels_around_their_pieces(backend, rng, extent):
    array = noise(rng, (40, 70), "float32")
    check(backend, array, random_kernel(rng, extent, "float32"), periodic=(False, True))


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("minimum", [True, False])
@pytest.mark.parametrize("shape", [(30, 60), (70, 2)])
def test_every_dtype(backend, rng, dtype, minimum, shape):
    array, kernel = noise(rng, shape, dtype, 0.3), random_kernel(rng, (3, 4), dtype)
    check(backend, array, kernel, minimum=minimum)
    lower, upper = np.sort(noise(rng, 2, dtype)).tolist()
    check(backend, array, kernel, 2, True, lower, upper, minimum)


@pytest.mark.parametrize("seed", range(40))
def test_random_kernels_in_any_number_of_axes(backend, seed):
    rng = np.random.default_rng(seed)
    ndim, dtype = rng.integers(1, 7), rng.choice(REALS)
    shape = rng.integers(1, 2 + 300 ** (1 / ndim), ndim)
    extent = rng.integers(1, 2 + 60 ** (1 / ndim), ndim)
    array, kernel = noise(rng, shape, dtype, 0.1), random_kernel(rng, extent, dtype)
    check(backend, array, kernel, rng.integers(4), rng.random(ndim) < 0.5, minimum=seed % 2 == 0)


@pytest.mark.parametrize("periodic", [False, True, (True, False, False, True)])
def test_pieces_in_four_axes(backend, rng, periodic):
    array = noise(rng, (3, 2, 30, 60), "float32")
    check(backend, array, random_kernel(rng, (3, 2, 4, 4), "float32"), periodic=periodic)
    backend.assert_ran("minplus/add_in_pieces")


def test_agrees_with_scipy(backend, rng):
    array, kernel = noise(rng, (5, 20, 30), "float64"), noise(rng, (3, 5, 3), "float64")
    expected = ndimage.grey_erosion(array, structure=-kernel, mode="constant", cval=np.inf)
    assert_equal(backend.run(gimg.inf_convolution, array, kernel), expected)


def test_integer_sums_saturate(backend):
    pixels = np.array([250, 2], np.uint8)
    assert backend.run(gimg.inf_convolution, pixels, [9]).tolist() == [255, 11]
    assert backend.run(gimg.inf_convolution, pixels, [-5]).tolist() == [245, 0]


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("minimum", [True, False])
def test_weights_as_large_as_the_dtype(backend, rng, dtype, minimum):
    span = int(np.iinfo(dtype).max) - int(np.iinfo(dtype).min)
    array, absent = noise(rng, (29, 60), dtype, 0.7), np.inf if minimum else -np.inf
    for weight in span - 1, 1 - span, span, -span, 3 * span, -3 * span:
        check(backend, array, [[weight, absent, absent]], minimum=minimum)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("minimum", [True, False])
def test_infinite_and_nan_weights(backend, rng, dtype, minimum):
    array = noise(rng, (29, 60), dtype, 0.7)
    for kernel in [[np.inf, 1]], [[-np.inf, np.nan]], [[np.nan]], [[np.inf]], [[-np.inf]]:
        check(backend, array, kernel, minimum=minimum)
        check(backend, array, kernel, lower=-5, upper=7, minimum=minimum)


def test_distance_map_as_agd_makes_it(backend):
    seeds = np.full((7, 9, 8), 255, np.uint8)
    seeds[1, 2, 3] = 0
    kernel = gimg.distance_kernel(1, 3, np.uint8, ord=1)
    options = {"niter": 6, "periodic": (False, False, True), "upper_saturation": 255}
    z, y, x = np.abs(np.indices(seeds.shape) - np.array([1, 2, 3])[:, None, None, None])
    steps = np.stack([z, y, np.minimum(x, 8 - x)])
    expected = np.where(steps.max(0) <= 6, steps.sum(0), 255).astype(np.uint8)
    assert_equal(backend.run(gimg.inf_convolution, seeds, kernel, **options), expected)


@pytest.mark.parametrize("niter", range(4))
def test_out_may_be_the_input(any_backend, rng, niter):
    array, kernel = noise(rng, (20, 70), "float32"), noise(rng, (3, 3), "float32")
    expected = references.inf_convolution(array, kernel, niter)
    placed = any_backend.put(array)
    assert gimg.inf_convolution(placed, kernel, placed, niter) is placed
    assert_equal(any_backend.get(placed), expected)


def test_a_scalar_has_a_scalar_kernel(backend):
    assert_equal(backend.run(gimg.inf_convolution, np.array(3.0), 2), np.array(5.0))


@pytest.mark.parametrize("order", [0.5, 1, 2, 3, np.inf])
def test_distance_kernel(order):
    distances = np.linalg.norm(np.indices((5, 5, 5)) - 2.0, order, axis=0)
    kernel = gimg.distance_kernel(2, 3, "float64", order, mult=1.5)
    np.testing.assert_allclose(kernel, 1.5 * distances, rtol=1e-15, strict=True)


def test_distance_kernel_rounds_half_to_even():
    assert_equal(gimg.distance_kernel(3, 1, "uint8", mult=0.5), np.uint8([2, 1, 0, 0, 0, 1, 2]))
    assert gimg.distance_kernel(1, 2).dtype == np.float32


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((-1, 2), "radius"),
        ((1, 9), "ndim"),
        ((2000, 2), r"2\*\*22"),
        ((300, 1, "uint8"), "does not fit uint8"),
        ((1, 2, "float32", 0), "ord"),
        ((1, 2, "float32", 2, np.nan), "mult"),
    ],
)
def test_bad_distance_kernels(arguments, message):
    with pytest.raises(ValueError, match=message):
        gimg.distance_kernel(*arguments)


def test_dtype_extremes():
    for dtype in INTEGERS:
        assert (gimg.dtype_inf(dtype), gimg.dtype_sup(dtype)) == (
            np.iinfo(dtype).min,
            np.iinfo(dtype).max,
        )
    for dtype in FLOATS:
        assert (gimg.dtype_inf(dtype), gimg.dtype_sup(dtype)) == (-np.inf, np.inf)
    with pytest.raises(TypeError, match="complex64"):
        gimg.dtype_sup("complex64")


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"kernel": [[0.5]]}, ValueError, "whole numbers.*uint8.*0.5"),
        ({"kernel": [[np.nan]]}, ValueError, "whole numbers"),
        ({"kernel": [0, 1]}, ValueError, "as many axes"),
        ({"kernel": [[]]}, ValueError, "from 1 to"),
        ({"kernel": [[None]]}, TypeError, "kernel must be numeric"),
        ({"kernel": [[1j]]}, TypeError, "kernel must be real"),
        ({"kernel": [[1], [1, 2]]}, ValueError, "kernel cannot be read"),
        ({"kernel": np.broadcast_to(0, (10**6, 10**6))}, ValueError, r"2\*\*22"),
        ({"arr": np.zeros((2, 2), complex)}, TypeError, "arr.*complex128"),
        ({"niter": -1}, ValueError, "niter.*-1"),
        ({"niter": 1.0}, TypeError, "niter"),
        ({"periodic": (True,) * 3}, ValueError, "periodic"),
        ({"upper_saturation": -1}, ValueError, "upper_saturation.*uint8"),
        ({"lower_saturation": 0.5}, ValueError, "lower_saturation"),
        ({"lower_saturation": 9, "upper_saturation": 8}, ValueError, "at most"),
        ({"block_size": 0}, ValueError, "block_size"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        gimg.inf_convolution(**{"arr": np.zeros((4, 5), np.uint8), "kernel": [[0]]} | arguments)
