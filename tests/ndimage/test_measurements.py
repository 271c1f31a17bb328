"""Statistics of labels, against NumPy on each label's pixels, and against SciPy."""

import math
import statistics
import warnings

import numpy as np
import pytest
from scipy import ndimage

import gimg

from support import EMULATED, REALS, assert_equal, misaligned, noise, odd_bytes


def median_of(values):
    if values.dtype.kind == "f":
        return np.median(values.astype(float))
    return float(statistics.median(values.tolist()))  # NumPy would round each integer first


# The answer for a region's values, and for an absent label.
STATISTICS = {
    "sum_labels": (lambda values: np.sum(values, dtype=float), 0),
    "mean": (lambda values: np.mean(values, dtype=float), np.nan),
    "variance": (lambda values: np.var(values.astype(float)), np.nan),
    "standard_deviation": (lambda values: np.std(values.astype(float)), np.nan),
    "median": (median_of, np.nan),
    "minimum": (np.min, 0),
    "maximum": (np.max, 0),
}
# Around a span, a warp's spans and a thread's walk, with rows that are and are not whole spans.
SHAPES = [
    (1,),
    (7,),
    (9,),
    (1025,),
    (17, 64),
    (33, 67),
    (9, 264),
    (5, 6, 7),
    (2, 3, 2, 2, 1, 2, 3, 2),
]


def patches(rng, shape, count, dtype="int32"):
    """Labels from 0 to `count`, in runs of 1 to 20 pixels."""
    size = math.prod(shape)
    runs = np.repeat(rng.integers(0, count + 1, size), rng.integers(1, 21, size))
    return runs[:size].reshape(shape).astype(dtype)


def call(backend, name, image, labels, index):
    arrays = [backend.put(each) if hasattr(each, "shape") else each for each in (image, labels)]
    result = getattr(gimg.ndimage, name)(*arrays, index)
    return result.get() if isinstance(result, gimg.DeviceArray) else result


def check_statistics(backend, image, labels, index, names=STATISTICS):
    regions = [image[labels == label] for label in index]
    for name in names:
        answer, absent = STATISTICS[name]
        result = call(backend, name, image, labels, index)
        with warnings.catch_warnings(action="ignore"):
            expected = [answer(values) if values.size else absent for values in regions]
        keeps_dtype = "imum" in name or (name == "median" and image.dtype.kind == "f")
        expected = np.array(expected, image.dtype.newbyteorder("=") if keeps_dtype else float)
        if keeps_dtype or name == "median":
            assert_equal(result, expected)
        else:
            np.testing.assert_allclose(result, expected, 1e-11, strict=True, err_msg=name)


def check_positions(backend, image, labels, index):
    def first(choose, label):
        pixels = np.flatnonzero(labels == label)
        pixel = pixels[choose(image.ravel()[pixels])] if pixels.size else 0
        return np.unravel_index(pixel, image.shape)

    expected = [[first(choose, label) for label in index] for choose in (np.argmin, np.argmax)]
    assert list(call(backend, "extrema", image, labels, index)[2:]) == expected


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_each_statistic_of_each_label(backend, rng, shape):
    image, labels = rng.normal(50, 9, shape).round().astype("float16"), patches(rng, shape, 9)
    index = [3, 0, 12, 3, 9, 1, -2]
    check_statistics(backend, image, labels, index)
    check_positions(backend, image, labels, index)
    with np.errstate(invalid="ignore"):
        expected = ndimage.center_of_mass(image.astype(float), labels, index)
    np.testing.assert_allclose(call(backend, "center_of_mass", image, labels, index), expected)
    backend.assert_ran("measure/runs")


@pytest.mark.parametrize("dtype", REALS)
def test_values_of_every_dtype(backend, rng, dtype):
    image, labels = noise(rng, (9, 30), dtype, 0.04), patches(rng, (9, 30), 12)
    image = odd_bytes(rng, image) if dtype == "bool" else image
    if dtype == "float64":  # whose greatest values would overflow in the answers
        image = np.where(np.isfinite(image), image.clip(-1e100, 1e100), image)
    check_statistics(backend, image, labels, range(14))
    weights = (image != 0) * patches(rng, image.shape, 1, dtype)
    np.testing.assert_allclose(
        call(backend, "center_of_mass", weights, None, None),
        ndimage.center_of_mass(weights.astype(float)),
    )
    check_positions(backend, image != 0 if dtype == "bool" else image, labels, range(14))


@pytest.mark.parametrize("dtype", REALS)
def test_labels_of_every_dtype_and_size(backend, rng, dtype):
    names = noise(rng, 12, dtype, 0.5)
    labels, image = names[patches(rng, (11, 40), 11)], rng.random((11, 40))
    check_statistics(backend, image, labels, names, ["sum_labels"])
    positive = call(backend, "sum_labels", image, labels, None)
    np.testing.assert_allclose(positive, image[labels > 0].sum())


def test_an_index_matches_by_value_whatever_its_dtype(backend):
    labels, ones = np.uint8([0, 1, 255, 255, 2]), np.ones(5)
    assert call(backend, "sum", ones, labels, [-1, 255, 257, 256]).tolist() == [0, 2, 0, 0]
    assert call(backend, "sum", ones, labels, [1.5, 2.0, np.nan, -0.0]).tolist() == [0, 1, 0, 1]
    large = np.array([2**62, 2**62 + 1, -1, -1, -1])
    index = backend.put(np.uint64([[2**62 + 1], [2**64 - 1]]))
    assert call(backend, "sum", ones, large, index).tolist() == [[1], [0]]


def test_python_numbers_as_an_index_lose_no_digits(backend):
    labels, values = np.uint64([2**63 + 1, 2**63, 5]), np.array([1.0, 2.0, 4.0])
    assert call(backend, "sum", values, labels, [2**63 + 1, 5]).tolist() == [1, 4]
    assert call(backend, "sum", values, labels, [labels[0], np.int8(5)]).tolist() == [1, 4]
    assert call(backend, "sum", values, np.float32([0.1, 0.1, 2]), 0.1) == 3


@pytest.mark.parametrize("count", [1, 3, 4000])
def test_one_huge_label_or_many_small_ones(backend, rng, count):
    shape = (130, 136) if EMULATED else (700, 1000)
    image, labels = rng.integers(0, 256, shape, "uint8"), rng.integers(1, count + 1, shape)
    index = np.arange(1, count + 1)
    for name in ("sum_labels", "variance", "maximum", "median"):
        with np.errstate(invalid="ignore"):
            expected = getattr(ndimage, name)(image, labels, index)
        present = np.isin(index, labels)
        result = call(backend, name, image, labels, index)
        np.testing.assert_allclose(result[present], expected[present], 1e-11, 1e-11)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "float64"])
def test_one_region_gives_what_scipy_gives(backend, rng, dtype):
    image, labels = rng.permutation(120).reshape(10, 12).astype(dtype), patches(rng, (12,), 1)
    labels[:2] = 1, 0
    for name in [*STATISTICS, "minimum_position", "maximum_position", "center_of_mass"]:
        for arguments in [(None, None), (labels, None), (labels, 0)]:
            result = call(backend, name, image, *arguments)
            expected = getattr(ndimage, name)(image, *arguments)
            np.testing.assert_allclose(result, expected, 1e-13, strict=True, err_msg=name)
            assert backend.on_gpu or isinstance(result, tuple | np.generic)


def test_integers_are_added_exactly(backend):
    image = np.array([2**62, 1, -(2**62), 2**62 + 1, 2**62, 2**62])
    labels = np.array([1, 1, 1, 2, 3, 3])
    assert call(backend, "sum_labels", image, labels, [1, 3]).tolist() == [1, 2.0**63]
    assert call(backend, "sum_labels", image, labels, 2) == 2**62 + 1
    assert call(backend, "sum_labels", image, labels, 3) == 2**63 - 1  # clipped


def test_a_variance_keeps_its_digits_under_an_offset(backend, rng):
    small, labels = rng.integers(0, 8, 3000) / 4, patches(rng, (3000,), 2)
    expected = ndimage.variance(small, labels, [1, 2])
    np.testing.assert_allclose(
        call(backend, "variance", small + 1e14, labels, [1, 2]), expected, 1e-12
    )


@pytest.mark.parametrize("offset", [np.int64(-(2**63)), np.int64(-3), np.uint64(2**64 - 9)])
def test_integers_beyond_a_double_keep_their_digits(backend, rng, offset):
    small, labels = rng.integers(0, 8, 3000), patches(rng, (3000,), 2)
    result = call(backend, "variance", small.astype(offset.dtype) + offset, labels, [1, 2])
    np.testing.assert_allclose(result, ndimage.variance(small, labels, [1, 2]), 1e-12)
    assert call(backend, "median", np.array([-(2**62), 2**62 + 1]), None, None) == 0.5


def test_a_variance_beyond_float64_is_infinite(backend):
    assert call(backend, "variance", np.array([1e308, 1e308, -1e308]), None, None) == np.inf


def test_sums_on_the_cpu_repeat_on_any_number_of_threads(rng):
    image, labels = rng.normal(size=(900, 900)), patches(rng, (900, 900), 5)
    results = []
    for threads in (1, 2, 7):
        with gimg.options(device="cpu", threads=threads):
            results.append(gimg.ndimage.sum_labels(image, labels, range(6)).tobytes())
    assert len(set(results)) == 1


def test_any_layout_gives_the_same(any_backend, rng):
    image = rng.random((40, 33)).astype(">f4").T[::-1]
    for labels in (patches(rng, (33, 80), 4)[:, ::2], misaligned(patches(rng, (33, 40), 4), 4)):
        check_statistics(any_backend, image, labels, range(5), ["mean", "maximum"])
        check_positions(any_backend, image, labels, range(5))
    column, row = np.array([[1.0], [2.0]]), np.array([1, 2, 2])
    assert call(any_backend, "sum", column, row, [1, 2]).tolist() == [3, 6]
    assert call(any_backend, "maximum_position", column, row, 2) == (1, 1)


def test_nothing_to_measure(any_backend):
    empty, ones = np.zeros((0, 3)), np.ones(4)
    check_statistics(any_backend, empty, empty.astype(int), [1, 2])
    assert call(any_backend, "mean", ones, ones, []).shape == (0,)
    assert call(any_backend, "center_of_mass", ones, ones, []) == []
    assert call(any_backend, "maximum_position", np.array(2.0), None, None) == ()
    for name in ("minimum", "maximum_position", "extrema"):
        for arguments in [(empty, None, None), (ones, ones, 2), (ones, -ones, None)]:
            with pytest.raises(ValueError, match="no pixel is selected"):
                call(any_backend, name, *arguments)


@pytest.mark.parametrize(("low", "high", "bins"), [(0, 1, 10), (0.1, 0.7, 3), (0.5, 0.5, 2)])
def test_histograms_are_scipys(backend, rng, low, high, bins):
    image, labels = rng.integers(-2, 23, (30, 50)) / 20, patches(rng, (30, 50), 3)
    image[3, 4:7] = np.nan, np.inf, -np.inf
    arrays = backend.put(image), low, high, bins, backend.put(labels)
    for index in (None, 2):
        expected = ndimage.histogram(image, low, high, bins, labels, index)
        assert_equal(backend.get(gimg.ndimage.histogram(*arrays, index)), expected)
    assert gimg.ndimage.histogram(*arrays, 7) is None
    result = gimg.ndimage.histogram(*arrays, [3, 7, 0])
    expected = ndimage.histogram(image, low, high, bins, labels, [3, 7, 0])
    assert result.dtype == object
    np.testing.assert_equal(list(result), list(expected))


def test_narrow_limits_give_bins_of_equal_width():
    image = np.arange(255 * 16) / 16 + 1 / 32
    counts = gimg.ndimage.histogram(image, np.uint8(0), np.uint8(255), np.uint8(255))
    assert counts.tolist() == [16] * 255
    counts = gimg.ndimage.histogram(image, np.float16(0), np.float16(255), image.size)
    assert counts.tolist() == [1] * image.size


def test_results_have_the_right_unit():
    units = pytest.importorskip("astropy.units")
    image = [1.0, 3.0] * units.m
    assert gimg.ndimage.mean(image) == 2 * units.m
    assert gimg.ndimage.variance(image) == 1 * units.m**2
    assert gimg.ndimage.extrema(image) == (1 * units.m, 3 * units.m, (0,), (1,))
    assert gimg.ndimage.center_of_mass(image) == (0.75,)


def test_stored_arrays_are_read_whole(rng):
    zarr = pytest.importorskip("zarr")
    image, labels = rng.random((9, 9)), patches(rng, (9, 9), 3)
    stored = zarr.array(image), zarr.array(labels)
    np.testing.assert_equal(
        gimg.ndimage.extrema(*stored, [1, 2]), gimg.ndimage.extrema(image, labels, [1, 2])
    )
    assert gimg.ndimage.find_objects(stored[1]) == ndimage.find_objects(labels)


@pytest.mark.parametrize(
    ("name", "arguments", "error", "words"),
    [
        ("mean", (np.ones(3), np.ones(4)), ValueError, "labels must have shape"),
        ("mean", (np.ones(3, complex),), TypeError, "input"),
        ("mean", (np.ones(3), np.ones(3), "one"), TypeError, "index"),
        ("mean", (np.ones(3), np.ones(3), [-1, 2**63]), ValueError, "no dtype holds an index"),
        ("histogram", (np.ones(3), 0, 1, 0), ValueError, "bins"),
        ("histogram", (np.ones(3), 0, 1, 2.5), TypeError, "bins"),
        ("histogram", (np.ones(3), 1, 0, 4), ValueError, "min and max"),
        ("histogram", (np.ones(3), 0, np.inf, 4), ValueError, "min and max"),
    ],
)
def test_bad_arguments(name, arguments, error, words):
    with pytest.raises(error, match=words):
        getattr(gimg.ndimage, name)(*arguments)
