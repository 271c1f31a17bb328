"""value_indices, against SciPy and NumPy."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import ndimage

import gimg

from support import EMULATED, INTEGERS, assert_equal, misaligned, noise

WARP, STRETCH = 32, 2048
SCAN = 16 * STRETCH  # the pixels whose counts the GPU scans at once


def in_numpy(array, ignore_value=None):
    """For values far apart, as SciPy takes memory for each one between the least and greatest."""
    values = (value for value in np.unique(array) if int(value) != ignore_value)
    return {value: np.nonzero(array == value) for value in values}


def assert_indices(backend, array, ignored=None, reference=ndimage.value_indices):
    result = gimg.ndimage.value_indices(backend.put(array), ignore_value=ignored)
    expected = reference(array, ignore_value=ignored)
    assert list(result) == list(expected)
    for value, indices in result.items():
        assert type(value) is array.dtype.type
        assert type(indices) is tuple
        assert_equal(np.array([backend.get(axis) for axis in indices]), np.array(expected[value]))


@pytest.mark.parametrize(
    "shape", [(1,), (1, 1), (9, 14), (300, 1), (3, 4, 5), (2, 3, 2, 2, 1, 2, 3, 2)], ids=str
)
@pytest.mark.parametrize("ignored", [None, 0, -2, 100])
def test_any_shape(any_backend, rng, shape, ignored):
    assert_indices(any_backend, rng.integers(-2, 3, shape, "int8"), ignored)


@pytest.mark.parametrize(
    "size", [edge + step for edge in (WARP, STRETCH, SCAN) for step in (-1, 0, 1)]
)
@pytest.mark.parametrize("ignored", [None, 0])
def test_sizes_around_each_tile(backend, rng, size, ignored):
    values = rng.choice(np.array([-300, 0, 1, 255, 256, 257], "int16"), size)
    assert_indices(backend, values, ignored)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_values_over_the_whole_dtype(backend, rng, dtype):
    limits = np.iinfo(dtype)
    extremes = np.array([limits.min, limits.max, 0], dtype)
    values = rng.choice(np.r_[noise(rng, 30, dtype), extremes], (12, 50))
    for ignored in None, limits.min, limits.max, limits.max - 1:
        assert_indices(backend, values, ignored, in_numpy)


@pytest.mark.parametrize("bits", [1, 8, 9, 16, 17, 24, 25, 32, 33, 40, 48, 56, 57, 63])
def test_each_bit_of_the_range_is_sorted(backend, rng, bits):
    offsets = [0, 2**bits - 1, *(2**bit for bit in range(bits))]
    assert_indices(backend, rng.permutation(np.repeat(offsets, 3)) - 12345, None, in_numpy)


@pytest.mark.parametrize("count", [1, 255, 256, 257, 2100])
def test_a_value_for_each_pixel(backend, rng, count):
    assert_indices(backend, rng.permutation(count))


@pytest.mark.parametrize("spacing", [1, 2**20])
def test_many_values_on_the_cpu(rng, spacing):
    labels = rng.integers(0, 50_000, (700, 900))
    with gimg.options(device="cpu"):
        result = gimg.ndimage.value_indices(labels * spacing)
    expected = ndimage.value_indices(labels)
    assert list(result) == [value * spacing for value in expected]
    assert_equal(np.hstack([*result.values()]), np.hstack([*expected.values()]))


@pytest.mark.skipif(EMULATED, reason="too slow without a real GPU")
def test_stretches_grow_once_they_fill_the_gpu(backend, rng):
    values = rng.choice(np.array([0, 3, 200, 259, 70_000], "int32"), (4001, 5003))
    assert_indices(backend, values, 3)


LAYOUTS = {
    "transposed": lambda array: array.T,
    "stepped": lambda array: array[::-1, ::2, 1:],
    "broadcast": lambda array: np.broadcast_to(array[0, :, :1], array.shape),
    "swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "misaligned": lambda array: misaligned(array, 1),
}


@pytest.mark.parametrize("lay_out", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout(any_backend, rng, lay_out):
    values = rng.choice(np.array([-7, 0, 1, 256], "int32"), (5, 6, 7))
    assert_indices(any_backend, lay_out(values), 1, in_numpy)


def test_no_pixels_are_kept(any_backend):
    for array in np.zeros((0, 2), int), np.zeros((3, 2), int):
        assert gimg.ndimage.value_indices(any_backend.put(array), ignore_value=0) == {}
    assert gimg.ndimage.value_indices(any_backend.put(np.zeros(0, int))) == {}


def test_a_number_is_a_line_of_one_pixel(backend):
    ((value, (indices,)),) = gimg.ndimage.value_indices(backend.put(np.array(7))).items()
    assert (value, backend.get(indices).tolist()) == (7, [0])


@pytest.mark.parametrize("ignored", [-1, 256, 2**70, 0.5, np.nan, np.inf])
def test_a_value_that_the_dtype_lacks_is_no_pixels(backend, ignored):
    assert_indices(backend, np.array([0, 1, 255], "uint8"), ignored, in_numpy)


def test_the_ignored_value_may_be_an_array(backend):
    values, ignored = backend.put(np.arange(3)), backend.put(np.array(1))
    assert list(gimg.ndimage.value_indices(values, ignore_value=ignored)) == [0, 2]


@pytest.mark.usefixtures("gpu")
def test_scratch_is_two_rows_and_a_byte_for_each_pixel(rng):
    values = rng.choice([0, 2**16], 8 * STRETCH)
    input_and_result, scratch = 2 * values.nbytes, 2 * values.nbytes + values.size
    with gimg.options(device="cuda:0", memory_limit=input_and_result + scratch + 4096):
        assert list(gimg.ndimage.value_indices(values)) == [0, 2**16]


def test_another_thread_may_change_the_input(rng):
    """The result is nonsense, but the emulator's build shows any access outside an array."""
    busy, done = rng.integers(0, 2**40, 50_000), threading.Event()
    values = busy.copy()

    def keep_changing():
        while not done.is_set():
            values[1000:] = 0
            values[...] = busy

    with ThreadPoolExecutor(1) as thread, gimg.options(device="cpu"):
        thread.submit(keep_changing)
        try:
            results = [gimg.ndimage.value_indices(values, ignore_value=0) for _ in range(10)]
        finally:
            done.set()
    assert all(0 < len(result) <= len(values) for result in results)


def test_bad_arguments():
    for dtype in "bool", "float32":
        with pytest.raises(ValueError, match=f"must be an integer array, not one of {dtype}"):
            gimg.ndimage.value_indices(np.ones(3, dtype))
    with pytest.raises(TypeError, match="ignore_value must be one number"):
        gimg.ndimage.value_indices([1, 2], ignore_value=[1, 2])
    with pytest.raises(TypeError, match="ignore_value must be numeric"):
        gimg.ndimage.value_indices([1, 2], ignore_value="1")
