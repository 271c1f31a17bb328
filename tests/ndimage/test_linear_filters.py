"""What gimg promises of its linear filters beyond SciPy's own tests."""

from fractions import Fraction

import numpy as np
import pytest
from linear_answers import assert_accurate, compare, widened
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from gimg import ndimage as ndi

from support import INTEGERS, assert_equal, noise, odd_bytes

SMOOTHERS = [
    ("gaussian_filter", 2),
    ("gaussian_filter", 11),
    ("uniform_filter", 6),
    ("uniform_filter", 45),
    ("uniform_filter", (1, 1, 270)),
    ("correlate", np.full((3, 5, 5), 1 / 75)),
    ("correlate", np.full((1, 31, 31), 1 / 961)),
]


@pytest.mark.parametrize(("name", "argument"), SMOOTHERS)
def test_a_flat_image_stays_flat(backend, rng, name, argument):
    for dtype, value in ("uint8", 100), ("uint16", 65535), ("int32", -(2**31)):
        image = np.full((4, 20, 80), value, dtype)
        assert_equal(backend.run(getattr(ndi, name), image, argument), image)
    for value in rng.uniform(1, 2, 3):
        image = np.full((4, 20, 80), value, "float32")
        result = compare(backend, name, image, argument)
        assert np.ptp(result) == 0


@pytest.mark.parametrize("mode", ["reflect", "mirror", "nearest", "wrap"])
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_a_flat_image_has_no_slope_at_all_on_the_cpu(instruction_set, rng, dtype, mode):
    """Ridge filters divide by the greatest derivative, and would make any residue look like 1."""
    half = rng.normal(size=40)
    for shape in (1, 2), (3, 4), (5, 300), (90, 7), (4, 30, 70):
        image = np.full(shape, rng.uniform(1, 300), dtype)
        for axis in range(len(shape)):
            for sigma, order in (0.7, 1), (2, 3), (13, 1):
                orders = np.eye(len(shape), dtype=int)[axis] * order
                assert not ndi.gaussian_filter(image, sigma, orders, mode=mode).any()
            assert not ndi.correlate1d(image, [*half, 0, *-half[::-1]], axis, mode=mode).any()
        assert not ndi.gaussian_gradient_magnitude(image.real, 3, mode=mode).any()


@pytest.mark.parametrize("mode", ["reflect", "mirror", "nearest", "wrap", "constant"])
def test_slopes_far_longer_than_their_axis(backend, rng, mode):
    for shape in (1, 2), (3, 4), (5, 6):
        image = noise(rng, shape, "float64")
        # SciPy misreads such short axes, so it is given them extended.
        names = {"reflect": "symmetric", "mirror": "reflect", "nearest": "edge"}
        padded = np.pad(image, 20, names.get(mode, mode))
        for name, arguments in [
            ("gaussian_filter", (4, (1, 0))),
            ("gaussian_filter", (4, (0, 3))),
            ("gaussian_gradient_magnitude", (4,)),
        ]:
            expected = getattr(ndimage, name)(padded, *arguments)[20:-20, 20:-20]
            result = backend.run(getattr(ndi, name), image, *arguments, mode=mode)
            np.testing.assert_allclose(result, expected, 0, 1e-13 * abs(image).max())


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
@pytest.mark.parametrize("size", [3, 20, 40, 300])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_bad_value_stays_in_its_boxes(backend, rng, bad, size, axis):
    image = rng.random((700, 9) if axis == 0 else (9, 700), "float32")
    for place in rng.integers(0, 700, (9, 1)).tolist()[:2]:
        np.moveaxis(image, axis, 0)[place, rng.integers(9)] = bad
    widths = [(0, 0), (0, 0)]
    widths[axis] = size // 2, (size - 1) // 2
    windows = sliding_window_view(np.pad(image, widths, "symmetric"), size, axis)
    result = backend.run(ndi.uniform_filter1d, image, size, axis)
    np.testing.assert_allclose(result, windows.mean(-1, dtype=float), rtol=3e-6)


@pytest.mark.parametrize("shape", [(30, 70), (6, 20, 70)])
def test_nan_spreads_as_far_as_the_weights(backend, rng, shape):
    image = noise(rng, shape, "float32")
    image.flat[rng.integers(0, image.size, 3)] = np.nan
    compare(backend, "gaussian_filter", image, 1.3)
    compare(backend, "sobel", image, gain=32)
    compare(backend, "laplace", image, gain=12)
    compare(backend, "correlate", image, np.ones((15, 7)), gain=105, axes=(-2, -1))
    for side in 2, 4, 9:
        weights = rng.integers(0, 2, (side,) * image.ndim)
        compare(backend, "correlate", image, weights, gain=weights.sum())


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("largest", [3, 2**12, 2**40])
def test_whole_weights_are_exact(backend, rng, dtype, largest):
    image, limits = noise(rng, (9, 70), dtype, specials=0.1), np.iinfo("int64")
    for extent in (1, 3), (3, 1), (3, 3):
        weights = rng.integers(-largest, largest, extent)
        padded = np.pad(image.astype(object), [(side // 2,) for side in extent], "symmetric")
        sums = (sliding_window_view(padded, extent) * weights.astype(object)).sum((2, 3))
        result = backend.run(ndi.correlate, image, weights, "int64")
        assert_equal(result, sums.clip(limits.min, limits.max).astype("int64"))


def test_derivatives_of_large_integers_are_exact(backend, rng):
    small = rng.integers(0, 100, (4, 5, 6))
    for name in "sobel", "prewitt", "laplace":
        expected = getattr(ndimage, name)(small)
        assert_equal(backend.run(getattr(ndi, name), small + 2**62), expected)
        assert_equal(backend.run(getattr(ndi, name), small + 2**62, output=float), expected * 1.0)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int32"])
@pytest.mark.parametrize("size", [(2, 3), (6, 1), (15, 15), (1, 34), (17, 40)])
def test_a_mean_of_integers_is_rounded_once(backend, rng, dtype, size):
    image = noise(rng, (20, 50), dtype)
    sums, count = ndimage.correlate(image.astype("int64"), np.ones(size)), np.prod(size)
    expected = np.sign(sums) * ((2 * abs(sums) + count) // (2 * count))
    assert_equal(backend.run(ndi.uniform_filter, image, size), expected.astype(dtype))


@pytest.mark.parametrize(
    ("dtype", "signed"),
    [
        ("bool", "int16"),
        ("uint8", "int16"),
        ("uint16", "int32"),
        ("uint64", "int64"),
        ("int8", "int8"),
    ],
)
def test_a_negative_weight_gives_a_signed_result(backend, dtype, signed):
    image = np.array([[0, 1, 0]], dtype)
    for function, args in [
        (ndi.laplace, ()),
        (ndi.sobel, ()),
        (ndi.convolve1d, ([1, -1],)),
        (ndi.gaussian_filter, (1, 1)),
        (ndi.gaussian_laplace, (1,)),
        (ndi.gaussian_gradient_magnitude, (1,)),
        (ndi.generic_gradient_magnitude, (ndi.sobel,)),
    ]:
        assert backend.run(function, image, *args).dtype == signed
    assert backend.run(ndi.gaussian_filter, image, 1).dtype == dtype
    assert_equal(backend.run(ndi.laplace, image), np.array([[1, -2, 1]], signed))
    assert_equal(backend.run(ndi.laplace, image, "uint8"), np.uint8([[1, 0, 1]]))


def test_bool_is_not_zero(backend, rng):
    truths = rng.random((20, 70)) < 0.05
    counts = ndimage.correlate(truths.astype(int), np.ones((3, 3)))
    image = odd_bytes(rng, truths)
    assert_equal(backend.run(ndi.correlate, image, np.ones((3, 3)), int), counts)
    assert_equal(backend.run(ndi.correlate, image, np.full((3, 3), 0.1)), counts > 0)
    assert_equal(backend.run(ndi.uniform_filter, image), counts > 0)


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_squares_do_not_leave_the_range(backend, rng, scale):
    image = rng.random((5, 20, 70), "float32") * np.float32(scale)
    compare(backend, "gaussian_gradient_magnitude", image, 1)
    compare(backend, "generic_gradient_magnitude", image, ndi.sobel, gain=32)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("shape", [(40, 150), (9, 12, 20)])
def test_the_lowest_float_may_mark_missing_data(backend, rng, dtype, shape):
    lowest = np.finfo(dtype).min
    image = noise(rng, shape, dtype)
    image[2:, 5:] = lowest
    scale = 2.0 ** (np.finfo(dtype).maxexp - 20)
    box = np.full((3,) * len(shape), 3.0 ** -len(shape))
    for name, args, gain in [
        ("gaussian_filter", (1,), 1),
        ("gaussian_laplace", (1,), 3),
        ("gaussian_gradient_magnitude", (1,), 3),
        ("uniform_filter", (3,), 1),
        ("uniform_filter", (40,), 1),
        ("sobel", (), 32),
        ("laplace", (), 12),
        ("correlate", (box,), 1),
        ("correlate", (np.full((*box.shape[:-1], 11), box.flat[0] * 3 / 11),), 1),
    ]:
        # SciPy's sums would overflow too, so it is given the image at a smaller scale.
        for options in {}, {"mode": "constant", "cval": float(lowest)}:
            smaller = options | {"cval": options.get("cval", 0) / scale}
            result = backend.run(getattr(ndi, name), image, *args, **options)
            expected = getattr(ndimage, name)(widened(image) / scale, *args, **smaller)
            limit = -float(lowest) / scale
            fits = abs(expected) <= limit * (1 + 1e-14)
            tolerance = limit * gain * (1e-6 if image.real.itemsize == 4 else 1e-13)
            assert (abs(widened(result[fits]) / scale - expected[fits]) <= tolerance).all(), name
            assert np.isinf(result[abs(expected) > 1.01 * limit]).all(), name


def test_extreme_values_and_weights(backend, rng):
    image = rng.random((20, 70), "float32")
    compare(backend, "uniform_filter", image * np.float32(3e38), (5, 40))
    for scale in 1e-60, 1e60:
        weights = rng.random((3, 3))
        scaled = image * np.float32(scale**-0.5)
        result = backend.run(ndi.correlate, scaled, weights * scale)
        assert_accurate(
            result, ndimage.correlate(scaled.astype(float), weights) * scale, 9 * scale**0.5
        )


@pytest.mark.parametrize(
    "extent", [(25, 3, 3), (501, 3, 3), (1, 128, 128), (1, 255, 255), (1, 1, 384), (1, 1, 1000)]
)
def test_equal_weights_keep_the_accuracy(backend, extent):
    weights = np.full(extent, 1 / np.prod(extent))
    for value in 1.2, 1.75, 1.9:
        image = np.full((2, 2, 300 if extent[1] == 1 else 2), value, "float32")
        assert_accurate(backend.run(ndi.correlate, image, weights), image.astype(float), value)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_folded_lines_keep_the_accuracy(backend, dtype):
    image = np.full((60, 60), 1.6, dtype)
    for function, argument in (
        (ndi.uniform_filter, 3000),
        (ndi.convolve1d, np.full(60001, 1 / 60001)),
    ):
        assert_accurate(
            backend.run(function, image, argument, mode="nearest"), image.astype(float), 1.6
        )


def test_a_tiny_weight_keeps_an_infinity(backend):
    line = np.float32([0] * 20 + [np.inf] + [0] * 20)
    assert np.isposinf(backend.run(ndi.gaussian_filter, line, 1, radius=20)).all()


def test_arguments_follow_axes(backend, rng):
    image, weights = noise(rng, (8, 9, 10), "float64"), rng.normal(size=(2, 5))
    result = backend.run(ndi.correlate, image, weights, origin=(-1, 2), axes=(2, 0))
    expected = ndimage.correlate(image, weights.T[:, None], origin=(2, 0, -1))
    assert_accurate(result, expected, 1e4)
    result = backend.run(ndi.gaussian_gradient_magnitude, image, (1, 2), axes=(2, 0))
    planes = [ndimage.gaussian_gradient_magnitude(image[:, i], (2, 1)) for i in range(9)]
    assert_accurate(result, np.stack(planes, 1), 1e3)


@pytest.mark.parametrize("dtype", ["float32", "complex64", "complex128"])
def test_complex_numbers(backend, rng, dtype):
    image, weights = noise(rng, (9, 30), dtype), noise(rng, (3, 4), "complex128")
    cval = 2 + 3j if image.dtype.kind == "c" else 2
    for name in "correlate", "convolve":
        for each in weights, weights.real:
            compare(backend, name, image, each, gain=30, mode="constant", cval=cval)
            compare(backend, f"{name}1d", image, each[0], gain=10)
    compare(backend, "uniform_filter", image, (2, 5), mode="constant", cval=cval)
    compare(backend, "gaussian_laplace", image, 1, gain=2, mode="constant", cval=cval)
    compare(backend, "gaussian_gradient_magnitude", image, 1, gain=10)
    compare(backend, "generic_gradient_magnitude", image, ndi.sobel, gain=80)


@pytest.mark.parametrize("name", ["gaussian_filter", "correlate"])
def test_the_layout_changes_no_bit(any_backend, rng, name):
    image = noise(rng, (30, 70, 3), "float32")
    argument = (2, 1, 0) if name == "gaussian_filter" else rng.random((3, 4, 1))
    expected = any_backend.run(getattr(ndi, name), image, argument)
    for other in np.asfortranarray(image), image.astype(">f4"), image.repeat(2, 1)[:, ::2]:
        assert_equal(any_backend.run(getattr(ndi, name), other, argument), expected)


def test_odd_shapes(backend, rng):
    for shape in (), (0,), (3, 0), (2,) * 8:
        for dtype in "float32", "complex64":
            image = noise(rng, shape, dtype)
            compare(backend, "gaussian_filter", image, 0.5)
            compare(backend, "laplace", image, gain=32)


def test_numbers_of_any_type():
    image = np.arange(9.0) ** 2
    expected = ndi.gaussian_filter(image, 1.5, 1)
    assert_equal(ndi.gaussian_filter(image, np.float32([1.5]), np.int8(1)), expected)
    assert_equal(ndi.gaussian_filter(image, Fraction(3, 2), 1.0, radius=np.int64(6)), expected)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ndi.gaussian_filter(x, (1, 0), 1), ValueError, "derivative needs a sigma"),
        (lambda x: ndi.gaussian_laplace(x, (1, 0)), ValueError, "leave it out of `axes`"),
        (lambda x: ndi.gaussian_gradient_magnitude(x, 0), ValueError, "derivative needs a sigma"),
        (lambda x: ndi.gaussian_filter(x, -1), ValueError, "sigma must be finite and non-negative"),
        (lambda x: ndi.gaussian_filter(x, np.nan), ValueError, "sigma must be finite"),
        (lambda x: ndi.gaussian_filter(x, 1j), TypeError, "sigma must be a real number"),
        (lambda x: ndi.gaussian_filter(x, 1, np.inf), ValueError, "order must be finite"),
        (lambda x: ndi.uniform_filter(x, None), TypeError, "size must be a number"),
        (lambda x: ndi.gaussian_filter(x, 1e9), ValueError, r"below 2\*\*21"),
        (lambda x: ndi.gaussian_filter(x, 1, 0.5), ValueError, "order must be"),
        (lambda x: ndi.gaussian_filter(x, 1, truncate=-1), ValueError, "truncate must be"),
        (lambda x: ndi.gaussian_filter(x, (1, 1, 1)), RuntimeError, "sigma"),
        (lambda x: ndi.uniform_filter(x, 2**23), ValueError, r"size must be at most 2\*\*22"),
        (lambda x: ndi.correlate(x, [1, 2]), RuntimeError, r"weights.ndim"),
        (lambda x: ndi.correlate1d(x, []), RuntimeError, "no filter weights"),
        (lambda x: ndi.correlate1d(x, ["a"]), TypeError, "weights must be numeric"),
        (lambda x: ndi.correlate1d(x, [1, 1], origin=1), ValueError, "origin"),
        (lambda x: ndi.sobel(x, mode="constant", cval=1j), ValueError, "cval must be real"),
        (lambda x: ndi.sobel(x, mode="constant", cval=np.nan), ValueError, "cval must be a number"),
        (lambda x: ndi.sobel(x, output=np.empty(3)), RuntimeError, "output"),
        (lambda x: ndi.generic_laplace(x, lambda *_: None), ValueError, "must return an array"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call(np.zeros((4, 5), "uint8"))
