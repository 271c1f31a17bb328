"""Over 2**31 items, 70,000 frames, and strips of 10**8.

The input repeats along one axis, so the CPU can give any stretch of the answer from three periods.
The emulator runs a few periods here; tests/runtime/test_runtime.py has it plan the whole sizes.
"""

import numpy as np
import pytest
from scipy.ndimage import label, map_coordinates

import gimg
from gimg import _core, ndimage, tomo

from calls import on_cpu, shape_of
from support import EMULATED, Exported, assert_same, noise, to_device

pytestmark = pytest.mark.usefixtures("gpu")

# One period, the axis along which it repeats, and how often.
SHAPES = {
    "over 2**31": ((32, 40 if EMULATED else 20_000), 0, 3400),
    "frames": ((35, 8, 12), 0, 2000),
    "row": ((1, 100), 1, 10**6),
    "column": ((100, 1), 0, 10**6),
}


def ndim(image):
    return len(shape_of(image))


def kernel(image):
    return np.arange(3 ** ndim(image)).reshape((3,) * ndim(image)) % 5


def translation(image):
    matrix = np.eye(ndim(image) + 1)
    matrix[:-1, -1] = 0.25
    return matrix


def look_up(indices):
    """Takes the image for coordinates, in a table of 256."""
    table = np.arange(256, dtype="uint8") ^ 0x55
    if isinstance(indices, np.ndarray):
        return ndimage.map_coordinates(table, indices[None], order=0)
    fields = indices.__cuda_array_interface__ | {"shape": (1, *indices.shape)}
    return ndimage.map_coordinates(to_device(table), Exported(fields, indices), order=0)


# Each call, and by how much it may differ from the CPU's result.
CALLS = {
    "median": (lambda a: gimg.MedianFilter(shape_of(a))(a), 0),
    "rank": (lambda a: ndimage.rank_filter(a, 7, (5, 9), axes=(-2, -1)), 0),
    "minplus": (lambda a: gimg.inf_convolution(a, kernel(a), niter=2), 0),
    "pad": (lambda a: gimg.pad(a, 1, "symmetric"), 0),
    "affine": (lambda a: gimg.affine_transformation(a, translation(a)), 1),
    "erosion": (lambda a: ndimage.grey_erosion(a, 9), 0),
    "gradient": (lambda a: ndimage.morphological_gradient(a, 3), 0),
    "top-hat": (lambda a: ndimage.white_tophat(a, 5), 0),
    "line": (lambda a: ndimage.maximum_filter1d(a, 21, 0), 0),
    "binary": (lambda a: ndimage.binary_erosion(a, iterations=2), 0),
    "binary box": (
        lambda a: ndimage.binary_erosion(a, np.ones((5, 5)), 1, a, None, 1, axes=(-2, -1)),
        0,
    ),
    "holes": (lambda a: ndimage.binary_fill_holes(a), 0),
    "gaussian": (lambda a: ndimage.gaussian_filter(a, 1), 1),
    "long line": (lambda a: ndimage.gaussian_filter1d(a, 2, 0), 1),
    "mean": (lambda a: ndimage.uniform_filter(a, 5), 0),
    "laplace": (lambda a: ndimage.laplace(a, "uint8"), 0),
    "convolution": (lambda a: ndimage.convolve(a, np.eye(9) / 8, axes=(-2, -1)), 0),
    "zoom": (lambda a: ndimage.zoom(a, 2, order=1, mode="reflect", grid_mode=True), 1),
    "half turn": (lambda a: ndimage.rotate(a, 180, (-2, -1), order=1), 0),
    "coordinates": (look_up, 0),
    "shift": (lambda a: ndimage.shift(a, 0.25, mode="mirror"), 1),
    "spline": (lambda a: ndimage.spline_filter(a, 3, "float32"), 0.1),
    "spline line": (lambda a: ndimage.spline_filter1d(a, 2, 0, "float32"), 0.01),
    "rotation": (lambda a: tomo.rotate(a, 0.0), 0),
}


@pytest.fixture(autouse=True)
def _large_gpu(gpu):
    if gimg.info().gpus[0].memory_bytes < 2**34:
        pytest.skip("needs 16 GiB of GPU memory")


def repeated(period, axis, times):
    widths = [(0, 0)] * period.ndim
    widths[axis] = (0, period.shape[axis] * (times - 1))
    return gimg.pad(to_device(period), widths, "wrap")


def stretch(array, axis, start, length):
    fields, shape = array.__cuda_array_interface__, list(array.shape)
    strides = tuple(array.dtype.itemsize * int(np.prod(shape[n + 1 :])) for n in range(len(shape)))
    shape[axis] = length
    data = (fields["data"][0] + start * strides[axis], False)
    view = Exported(fields | {"shape": tuple(shape), "strides": strides, "data": data})
    return _core._read_to_host(view, "the result")


@pytest.mark.parametrize("case", SHAPES)
@pytest.mark.parametrize("name", CALLS)
def test_filters_and_resampling(rng, name, case):
    (call, tolerance), (shape, axis, times) = CALLS[name], SHAPES[case]
    period, times = noise(rng, shape, "uint8"), 5 if EMULATED else times
    expected = on_cpu(call, np.concatenate([period] * 3, axis)).astype("float32")
    result = call(repeated(period, axis, times))
    length, extra = divmod(expected.shape[axis], 3)  # padding adds 2
    assert result.shape[axis] == times * length + extra
    for index, like in (0, 0), (times // 2, 1), (times - 2, 1), (times - 1, 2):
        actual = stretch(result, axis, index * length, length + extra)
        wanted = expected.take(range(like * length, (like + 1) * length + extra), axis)
        assert abs(actual - wanted).max() <= tolerance


@pytest.mark.parametrize("case", SHAPES)
def test_labels(rng, case):
    """Each period ends in background, and so has components of its own."""
    shape, axis, times = SHAPES[case]
    period, times = noise(rng, shape, "bool"), 5 if EMULATED else times
    if case == "over 2**31" and gimg.info().gpus[0].memory_bytes < 20 * 2**30:
        pytest.skip("needs 20 GiB of GPU memory")
    np.moveaxis(period, axis, 0)[-1] = False
    expected, count = label(period)
    labels, total = ndimage.label(repeated(period, axis, times), output="uint32")
    assert total == count * times
    for index in 0, times // 2, times - 1:
        actual = stretch(labels, axis, index * shape[axis], shape[axis])
        assert np.array_equal(actual, np.where(period, expected + index * count, 0))


@pytest.mark.parametrize("case", SHAPES)
def test_coordinates_all_over_the_input(rng, case):
    shape, axis, times = SHAPES[case]
    period, times = noise(rng, shape, "uint8"), 5 if EMULATED else times
    near = np.array([rng.uniform(0, side - 1, 1000) for side in shape])
    far = near.copy()
    far[axis] += shape[axis] * np.linspace(0, times - 1, 1000).round()
    result = ndimage.map_coordinates(repeated(period, axis, times), to_device(far), float, 1)
    np.testing.assert_allclose(result.get(), map_coordinates(period, near, float, 1), atol=1e-4)


@pytest.mark.parametrize("case", ["over 2**31", "frames"])
def test_projection(rng, case):
    shape, _, times = SHAPES[case]
    period, times = noise(rng, shape, "uint8"), 5 if EMULATED else times
    sums = period.sum(-2, keepdims=True)
    expected = sums * times if period.ndim == 2 else np.tile(sums, (times, 1, 1))
    result = tomo.project(repeated(period, 0, times), 0.0).get()
    np.testing.assert_allclose(result, expected, rtol=1e-4)


@pytest.mark.parametrize("shape", [(1, 1, 46_400), (70_000, 1, 12)])
def test_backprojection(rng, shape):
    sinogram = noise(rng, np.minimum(shape, 40) if EMULATED else shape, "uint8")
    result = tomo.backproject(to_device(sinogram), 0.0)
    for row in 0, sinogram.shape[-1] - 1:
        np.testing.assert_allclose(stretch(result, 1, row, 1), sinogram, atol=1e-2)


@pytest.mark.parametrize("shape", [(46_400, 46_400), (70_000, 8, 12), (1, 2**26), (2**26, 1)])
def test_coverage(shape):
    """No turn covers all of a frame, and a turn by 1 a rectangle about its centre."""
    shape = np.minimum(shape, 40) if EMULATED else shape
    with gimg.options(device="cuda:0"):
        counts = tomo.coverage(shape, [0, 1])
    height, width = shape[-2:]
    for frame in counts.reshape(-1, height, width)[::69_999]:
        rows, columns = np.ix_(*(np.linspace(0, n - 1, 301).astype(int) for n in frame.shape))
        turned = (columns - (width - 1) / 2 + 1j * (rows - (height - 1) / 2)) * np.exp(1j)
        covered = (abs(turned.real) < width / 2) & (abs(turned.imag) < height / 2)
        assert_same(frame[rows, columns], 1 + covered.astype("int32"))


@pytest.mark.skipif(EMULATED, reason="too slow there")
def test_a_host_array_that_travels_in_pieces():
    values = np.arange(2**26 + 1000, dtype="int32")
    with gimg.options(device="cuda:0"):
        assert np.array_equal(gimg.pad(values, (1, 0))[1:], values)
