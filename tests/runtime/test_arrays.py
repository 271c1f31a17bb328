"""What every operation does with the arrays that it is given."""

import numpy as np
import pytest

import gimg

from calls import CALLS, KERNEL, each_operation, gather, median, on_cpu
from support import Exported, assert_same, misaligned, noise, to_device


def read_only(array):
    array.flags.writeable = False
    return array


WRITABLE_LAYOUTS = {
    "fortran": np.asfortranarray,
    "reversed": lambda array: array[::-1, ::-1],
    "stepped": lambda array: array[1::2, ::3],
    "cropped": lambda array: array[2:, 1:-1],
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "unaligned": lambda array: misaligned(array, 1),
    "half-aligned": lambda array: misaligned(array, array.itemsize // 2),
}
LAYOUTS = WRITABLE_LAYOUTS | {
    "broadcast": lambda array: np.broadcast_to(array[0], array.shape),
    "read-only": read_only,
    "empty": lambda array: array[:0],
}


@each_operation
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_input_layout(any_backend, rng, operation, layout):
    image = LAYOUTS[layout](noise(rng, (22, 45), "float32"))
    assert_same(any_backend.run(operation, image), on_cpu(operation, image))


@each_operation
@pytest.mark.parametrize("layout", WRITABLE_LAYOUTS)
def test_any_output_layout(any_backend, rng, operation, layout):
    template = WRITABLE_LAYOUTS[layout](np.zeros((22, 45), "float32"))
    image, output = noise(rng, template.shape, "float32"), any_backend.put(template)
    assert operation(any_backend.put(image), output) is output
    np.testing.assert_array_equal(any_backend.get(output), on_cpu(operation, image))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_of_every_item_size(any_backend, rng, dtype, layout):
    image = LAYOUTS[layout](noise(rng, (9, 14), dtype))
    assert_same(any_backend.run(gather, image), image[::-1, ::-1].astype(dtype))


@each_operation
def test_output_overlapping_the_input(any_backend, rng, operation):
    whole = noise(rng, (71, 70), "float32")
    expected = on_cpu(operation, whole[:-1])
    image, output = whole[:-1], whole[1:]
    if any_backend.name == "device":
        image = to_device(whole).changed(shape=(70, 70))
        output = image.changed(data=(image.__cuda_array_interface__["data"][0] + 280, False))
    assert_same(any_backend.get(operation(image, output)), expected)


@each_operation
def test_the_input_is_left_alone_and_results_are_new(any_backend, rng, operation):
    image = noise(rng, (20, 30), "float32")
    placed = any_backend.put(image.copy())
    first = operation(placed)
    operation(any_backend.put(image + 1))
    assert_same(any_backend.get(first), on_cpu(operation, image))
    assert_same(any_backend.get(placed), image)


@each_operation
@pytest.mark.usefixtures("gpu")
def test_input_and_output_on_different_sides(rng, operation):
    image = noise(rng, (20, 30), "float32")
    expected = on_cpu(operation, image)
    assert_same(operation(to_device(image), np.zeros_like(image)), expected)
    assert_same(operation(image, to_device(np.zeros_like(image))).get(), expected)


@pytest.mark.usefixtures("gpu")
def test_kernels_and_footprints_on_the_device(rng):
    image, mask = noise(rng, (20, 30), "float32"), np.tri(3, dtype=bool)
    assert_same(
        gimg.inf_convolution(image, to_device(KERNEL.T)), gimg.inf_convolution(image, KERNEL.T)
    )
    assert_same(gimg.MedianFilter(image.shape, to_device(mask)).footprint, mask)


@pytest.mark.usefixtures("gpu")
def test_device_array(rng):
    image = noise(rng, (20, 30), "int16")
    result = median(to_device(image))
    assert isinstance(result, gimg.DeviceArray)
    assert (result.shape, result.dtype) == (image.shape, image.dtype)
    assert result.__cuda_array_interface__["version"] == 3
    assert_same(median(result).get(), on_cpu(median, on_cpu(median, image)))


def test_whatever_asarray_takes(tmp_path):
    mapped = np.memmap(tmp_path / "image", "int64", "w+", shape=(1, 3))
    mapped[:] = [[1, 2, 3]]
    for image in [[1, 2, 3]], mapped, np.ma.array(mapped), memoryview(np.array(mapped)):
        result = gimg.pad(image, ((0, 0), (1, 0)))
        assert type(result) is np.ndarray
        assert result.tolist() == [[0, 1, 2, 3]]


@each_operation
def test_threads_share_the_work(rng, operation):
    image = noise(rng, (500, 700), "float32")
    with gimg.options(threads=1):
        expected = on_cpu(operation, image)
    with gimg.options(threads=5):
        assert_same(on_cpu(operation, image), expected)


@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (np.ma.masked_equal([1, 2], 2), ValueError, "array has masked values"),
        (np.zeros((1,) * 9), ValueError, "9 axes; the limit is 8"),
        (np.array(["a"]), TypeError, "array must be of.*not <U1"),
        (np.zeros(2, np.longdouble), TypeError, "array must be of"),
        (np.zeros(2, "datetime64[s]"), TypeError, "array must be of"),
        (None, TypeError, "array must be of.*not object"),
        ([[1], [1, 2]], ValueError, "array cannot be read"),
        (Exported([]), TypeError, "must be a dict"),
        (Exported({"shape": (2,), "typestr": "<f4"}), ValueError, "'data' is missing"),
        (Exported({"shape": (-2,)}), ValueError, "shape.*-2"),
        (Exported({"shape": (2,), "typestr": "<f4", "strides": (4, 4)}), ValueError, "strides"),
        (
            Exported({"shape": (2,), "typestr": "<f4", "data": (0, False)}),
            ValueError,
            "no GPU can read",
        ),
        (Exported({"mask": 1}), ValueError, "mask"),
        (Exported({"stream": 0}), ValueError, "stream"),
    ],
)
def test_bad_inputs(image, error, message):
    with pytest.raises(error, match=message):
        gimg.pad(image, 1)


@pytest.mark.parametrize(
    ("output", "error", "message"),
    [
        (np.ones((5, 4), "float32"), ValueError, r"shape \(4, 5\), not \(5, 4\)"),
        (np.ones((4, 5), "float64"), TypeError, "dtype float32, not float64"),
        (read_only(np.ones((4, 5), "float32")), ValueError, "read-only"),
        (
            np.lib.stride_tricks.as_strided(np.ones(5, "f4"), (4, 5), (0, 4)),
            ValueError,
            "broadcast",
        ),
    ],
)
def test_bad_outputs_are_left_alone(any_backend, output, error, message):
    placed = any_backend.put(output)
    with pytest.raises(error, match=message):
        median(any_backend.put(np.zeros((4, 5), "float32")), placed)
    assert (any_backend.get(placed) == 1).all()


@pytest.mark.parametrize("dtype", [np.float32, np.dtype("float32")])
def test_a_dtype_is_no_output(dtype):
    with pytest.raises(TypeError, match="output must be an array to fill, not the type"):
        gimg.MedianFilter((3, 3))(np.eye(3), dtype)


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64", "complex64"])
def test_swapped_bytes_around_a_vector(instruction_set, rng, dtype):
    for length in 1, 7, 8, 31, 32, 33, 100:
        line = noise(rng, length, dtype)
        assert_same(gimg.pad(line.astype(line.dtype.newbyteorder()), 1), np.pad(line, 1))


def test_a_list_is_no_output():
    with pytest.raises(TypeError, match=r"output must be an array of NumPy.*list"):
        median(np.zeros((1, 1)), [[0.0]])


@pytest.mark.parametrize("name", ["median", "affine", "erosion", "shift", "spline", "laplace"])
def test_an_array_of_another_library_is_neither_an_output_nor_a_dtype(name):
    class Stored:  # as Zarr's or HDF5's
        shape, dtype = (4, 5), np.dtype("float32")

        def __array__(self, dtype=None, copy=None):
            return np.zeros(self.shape, self.dtype)

    with pytest.raises(TypeError, match=r"output must be an array of NumPy.*Stored"):
        CALLS[name](Stored(), Stored())


def test_no_memory_is_an_error_and_the_next_call_works(any_backend):
    placed = any_backend.put(np.ones(1))
    with pytest.raises(MemoryError):
        gimg.pad(placed, 2**45)
    assert any_backend.get(gimg.pad(placed, 1)).tolist() == [0, 1, 0]
