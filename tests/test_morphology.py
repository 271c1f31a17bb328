"""gimg.ndimage's minimum and maximum filters and grey morphology."""

import inspect
import itertools
import math

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

import gimg
import gimg.ndimage as ndi
from gimg import _libraries

import references
from support import FLOATS, INTEGERS, REALS, Exported, assert_same, misaligned, noise, to_device

MODES = list(references.NUMPY_MODES)
FILTERS = ["minimum_filter", "maximum_filter"]
LINES = ["minimum_filter1d", "maximum_filter1d"]
DIFFERENCES = ["morphological_gradient", "morphological_laplace", "white_tophat", "black_tophat"]
GREY = ["grey_erosion", "grey_dilation", "grey_opening", "grey_closing", *DIFFERENCES]
HOLES = np.array([[1, 0, 1, 1], [0, 1, 0, 0], [1, 1, 0, 1]], bool)
HEIGHTS = np.array([[3, 0, -2, 1], [5, -4, 0, 2], [1, 7, 2, -1]])


def brute_force(image, mask, heights=None, mode="reflect", cval=0, origins=None, dilate=False):
    """Erosion or dilation: in the dtype for floats, and otherwise in Python's integers."""
    origins = origins or [0] * image.ndim
    heights = np.zeros(mask.shape, int) if heights is None else heights
    if dilate:  # the erosion's window, seen in a mirror
        image = np.flip(image)
    padded = references.extend(image, mask.shape, [mode] * image.ndim, cval, origins)
    windows = sliding_window_view(padded, mask.shape)[..., mask]
    weights = heights[mask] if dilate else -heights[mask]
    if image.dtype.kind == "f":
        with np.errstate(all="ignore"):
            sums = windows + weights.astype(image.dtype)
        result = (np.fmax if dilate else np.fmin).reduce(sums, axis=-1)
    else:
        sums = windows.astype(object) + [math.floor(weight) for weight in weights.tolist()]
        low, high = (0, 1)
        if image.dtype != bool:
            low, high = np.iinfo(image.dtype).min, np.iinfo(image.dtype).max
        result = np.clip(sums.max(-1) if dilate else sums.min(-1), low, high).astype(image.dtype)
    return np.flip(result) if dilate else result


def assert_as_scipy(backend, name, image, *args, **kwargs):
    with np.errstate(all="ignore"):
        expected = getattr(ndimage, name)(image, *args, **kwargs)
    assert_same(backend.run(getattr(ndi, name), image, *args, **kwargs), expected)


def assert_as_brute_force(backend, image, mask, heights=None, mode="reflect", cval=0, origins=None):
    for function, dilate in (ndi.grey_erosion, False), (ndi.grey_dilation, True):
        result = backend.run(function, image, None, mask, heights, None, mode, cval, origins or 0)
        assert_same(result, brute_force(image, mask, heights, mode, cval, origins, dilate))


def small_numbers(rng, shape, dtype="int16"):
    """Far enough from any limit that SciPy's sums are exact."""
    return rng.integers(40, 90, shape).astype(dtype)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", FILTERS + GREY)
def test_each_kind_of_element_as_scipy(backend, rng, name, mode):
    image = small_numbers(rng, (9, 21))
    elements = [{"size": (3, 4)}, {"footprint": HOLES}, {"footprint": np.ones((2, 5))}]
    if name in GREY:
        elements += [{"structure": HEIGHTS}, {"structure": HEIGHTS, "footprint": HOLES}]
    for element in elements:
        assert_as_scipy(backend, name, image, mode=mode, cval=60, origin=(0, -1), **element)


@pytest.mark.parametrize("name", ["maximum_filter", "grey_erosion", "grey_dilation"])
def test_every_origin_of_odd_and_even_sides(backend, rng, name):
    image = small_numbers(rng, (7, 9))
    for origin in itertools.product(range(-1, 2), range(-2, 2)):
        assert_as_scipy(backend, name, image, (3, 4), origin=origin)
        assert_as_scipy(backend, name, image, footprint=HOLES, origin=origin)


@pytest.mark.parametrize("axes", [(0, 2), (2, 0), (-1, 1), (0, 1, 2), (1, 2, 0), (1,), ()])
@pytest.mark.parametrize("name", ["minimum_filter", "grey_dilation", "white_tophat"])
def test_axes_in_any_order(backend, rng, name, axes):
    image, count = small_numbers(rng, (6, 7, 8)), len(axes)
    size, origin = (4, 3, 5)[:count], (-1, 0, 0)[:count]
    modes = ["wrap", "constant", "mirror"][:count]
    for box in {"size": size}, {"footprint": np.ones(size)}:
        assert_as_scipy(backend, name, image, mode=modes, cval=60, origin=origin, axes=axes, **box)
    if count:
        mask = np.arange(math.prod(size)).reshape(size) % 3 > 0
        heights = {"structure": rng.integers(0, 9, size)} if name in GREY else {}
        assert_as_scipy(backend, name, image, footprint=mask, origin=origin, axes=axes, **heights)


@pytest.mark.parametrize("name", GREY[2:])
def test_blocks_allow_for_a_dilation_that_reaches_further_than_the_erosion(rng, name):
    """SciPy shifts the origin of axis 2 for the even side, which lies on axis 0."""
    image, element = small_numbers(rng, (2, 1, 4000)), {"footprint": HOLES.T, "axes": (2, 0)}
    with gimg.options(device="cpu", memory_limit=4000):
        result = getattr(ndi, name)(image, **element)
    assert gimg._core._last_cut()[0] > 1
    assert_same(result, getattr(ndimage, name)(image, **element))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", LINES)
def test_lines(backend, rng, name, mode):
    image = small_numbers(rng, (5, 6, 19), "float32")
    for size, axis, origin in (1, 0, 0), (4, 0, -2), (5, -2, 2), (np.int8(12), -1, 5):
        assert_as_scipy(backend, name, image, size, axis, None, mode, 60.5, origin)


def test_sides_below_two_leave_their_axis_alone(backend, rng):
    image = small_numbers(rng, (7, 9))
    for name, size in itertools.product(["minimum_filter", "grey_dilation"], [1, 0, -3]):
        assert_as_scipy(backend, name, image, (size, 5), origin=2)
    assert_as_scipy(backend, "maximum_filter", image, (2.0, 3.7))


@pytest.mark.parametrize("dtype", REALS)
def test_dtypes_at_their_extremes(backend, rng, dtype):
    image = noise(rng, (9, 21), dtype, specials=0.3)
    for mode in "reflect", "constant":
        assert_as_brute_force(backend, image, np.ones((2, 3), bool), None, mode, 1)
        assert_as_brute_force(backend, image, HOLES, None, mode, 1, [1, -2])
        assert_as_brute_force(backend, image, HOLES, HEIGHTS * 1.3, mode, 1)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_sums_saturate_and_round_down(backend, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    image = np.array([low, low + 5, high - 5, high], dtype)

    def sums(function, height):
        return backend.run(function, image, structure=[height]).tolist()

    assert sums(ndi.grey_erosion, 2.5) == [low, low + 2, high - 8, high - 3]
    assert sums(ndi.grey_dilation, 2.5) == [low + 2, low + 7, high - 3, high]
    assert sums(ndi.grey_erosion, -2.5) == sums(ndi.grey_dilation, 2)
    assert sums(ndi.grey_erosion, 1e30) == [low] * 4
    assert sums(ndi.grey_dilation, high - low - 6) == [high - 6, high - 1, high, high]


@pytest.mark.parametrize("dtype", FLOATS)
def test_only_a_window_of_nan_gives_nan(backend, dtype):
    nan, inf = np.nan, np.inf
    image = np.array([nan, nan, 1, nan, nan, nan, inf, nan, nan, -inf], dtype)
    expected = np.array([nan, 1, 1, 1, nan, inf, inf, inf, -inf, -inf], dtype)
    for name in FILTERS + LINES:
        assert_same(backend.run(getattr(ndi, name), image, 3), expected)
        assert_same(backend.run(getattr(ndi, name), image, 3, mode="constant", cval=nan), expected)
    assert_same(backend.run(ndi.grey_dilation, image, structure=[2, 2, 2]), expected + 2)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_heights_of_minus_infinity_are_holes(backend, rng, dtype):
    image, structure = small_numbers(rng, (9, 21), dtype), np.where(HOLES, HEIGHTS, -np.inf)
    expected = ndimage.grey_closing(image, None, HOLES, HEIGHTS)
    assert_same(backend.run(ndi.grey_closing, image, structure=structure), expected)


def test_the_structure_is_left_as_it_was(rng):
    image, structure = small_numbers(rng, (9, 21)), HEIGHTS.astype(np.longdouble)
    assert_same(
        ndi.grey_closing(image, None, HOLES, structure),
        ndimage.grey_closing(image, None, HOLES, HEIGHTS),
    )
    assert (structure == HEIGHTS).all()


@pytest.mark.parametrize("mode", MODES)
def test_windows_several_times_the_axis(backend, rng, mode):
    for shape in (3, 4), (1, 2):
        image, mask = noise(rng, shape, "int32"), rng.random((14, 23)) < 0.02
        mask[0, -1] = True
        assert_as_brute_force(backend, image, mask, None, mode, 5, [3, -9])
        assert_as_brute_force(backend, image, np.ones((1, 23), bool), None, mode, 5, [0, 11])
        assert_as_brute_force(backend, image, mask, rng.integers(0, 2**30, mask.shape), mode, 5)


@pytest.mark.parametrize("side", [2**22 + 1, 2**40, 2**63 - 1])
def test_flat_boxes_of_any_size(backend, rng, side):
    image = noise(rng, (5, 30), "int16")
    for mode in MODES:
        result = backend.run(ndi.grey_erosion, image, side, mode=mode, cval=-32768)
        assert_same(result, np.full_like(image, -32768 if mode == "constant" else image.min()))
    # A window that ends at its pixel holds all that came before.
    result = backend.run(ndi.maximum_filter1d, image, side, 1, None, "nearest", 0, (side - 1) // 2)
    assert_same(result, np.maximum.accumulate(image, axis=1))


def test_a_full_footprint_is_a_box(backend):
    result = backend.run(ndi.minimum_filter, np.eye(3), footprint=np.ones((2049, 2049), bool))
    assert_same(result, np.zeros((3, 3)))


def test_cval_is_clipped_to_the_input_dtype(backend):
    def border(function, dtype, cval):
        image = np.ones(1, dtype)
        return backend.run(function, image, None, [1, 0, 0], float, "constant", cval)[0]

    for function in ndi.minimum_filter, ndi.maximum_filter:
        assert [border(function, "uint8", cval) for cval in (300, -4, 2.9)] == [255, 0, 2]
        assert [border(function, "int8", cval) for cval in (np.inf, -2.9)] == [127, -2]
        assert [border(function, "float16", cval) for cval in (1e9, 2049)] == [np.inf, 2048]


def compose(name, image):
    """A difference with a 2 x 3 box, from brute force and NumPy's arithmetic."""

    def step(array, dilate):
        return brute_force(array, np.ones((2, 3), bool), dilate=dilate)

    low, high = step(image, False), step(image, True)
    subtract = np.logical_xor if image.dtype == bool else np.subtract
    with np.errstate(all="ignore"):
        if name == "morphological_gradient":
            return high - low
        if name == "morphological_laplace":
            return high + low - image - image
        if name == "white_tophat":
            return subtract(image, step(low, True))
        return subtract(step(high, False), image)


@pytest.mark.parametrize("dtype", REALS)
def test_differences_wrap_and_round_as_numpys(backend, rng, dtype):
    image = noise(rng, (7, 23), dtype, specials=0.1)
    for name in DIFFERENCES[2:] if dtype == "bool" else DIFFERENCES:
        assert_same(backend.run(getattr(ndi, name), image, (2, 3)), compose(name, image))
        backend.assert_ran("morphology/one_dtype")


@pytest.mark.parametrize("dtype", ["uint8", "float16", "int32", "float64"])
def test_subtraction_at_any_length_and_alignment(backend, rng, dtype):
    size = np.dtype(dtype).itemsize
    for count, skews in itertools.product([1, 15, 50, 4500], [(0, 0), (1, 0), (3, 1)]):
        image, out = (misaligned(noise(rng, (1, count), dtype), skew * size % 16) for skew in skews)
        for name in DIFFERENCES:
            result = backend.run(getattr(ndi, name), image, (2, 3), output=backend.put(out))
            assert_same(result, compose(name, image))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "int32", "float32", "float64"])
@pytest.mark.parametrize("name", GREY[2:])
def test_compositions_into_another_dtype_as_scipy(backend, rng, name, dtype):
    image = noise(rng, (5, 9), dtype)
    for output in "bool", "int8", "uint16", "int64", "float32", "float64":
        expected, placed = np.zeros(image.shape, output), backend.put(np.zeros(image.shape, output))
        try:
            # With holes, SciPy makes one pass, and so casts once.
            getattr(ndimage, name)(image, footprint=HOLES, output=expected)
        except TypeError:
            with pytest.raises(TypeError, match="output"):
                getattr(ndi, name)(backend.put(image), footprint=HOLES, output=placed)
            expected[...] = 0
        else:
            assert getattr(ndi, name)(backend.put(image), footprint=HOLES, output=placed) is placed
        assert_same(backend.get(placed), expected)


@pytest.mark.parametrize("name", FILTERS + LINES + GREY)
def test_output_as_a_dtype(backend, rng, name):
    assert_as_scipy(backend, name, noise(rng, (5, 9), "int8"), 3, output=np.float32)


@pytest.mark.parametrize("name", ["maximum_filter", "grey_opening", *DIFFERENCES])
def test_output_in_any_place(any_backend, rng, name):
    image, function = small_numbers(rng, (9, 14), "int32"), getattr(ndi, name)
    expected = getattr(ndimage, name)(image, 3)
    for template in np.zeros_like(image), np.zeros((14, 18), ">f8").T[::-2]:
        for output in template, any_backend.put(template.copy()):
            assert function(any_backend.put(image), 3, output=output) is output
            result = output if output is template else any_backend.get(output)
            assert_same(result, expected.astype(template.dtype))
    for dtype in "int32", "float32":
        placed = any_backend.put(image.copy())
        on_device = any_backend.name == "device"
        output = placed.changed(typestr=np.dtype(dtype).str) if on_device else placed.view(dtype)
        assert_same(any_backend.get(function(placed, 3, output=output)), expected.astype(dtype))


@pytest.mark.parametrize("name", GREY)
def test_any_layout_of_input_and_element(any_backend, rng, name):
    image = small_numbers(rng, (14, 18), ">i4").T[::-2]
    image.flags.writeable = False
    footprint, structure = np.asfortranarray(HOLES), HEIGHTS.astype(">f4").T.copy().T
    expected = getattr(ndimage, name)(image.astype("int32"), None, HOLES, HEIGHTS)
    element = any_backend.put(footprint), any_backend.put(structure)
    assert_same(any_backend.run(getattr(ndi, name), image, None, *element), expected)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2)])
def test_no_axes_or_no_items(any_backend, shape):
    image = np.full(shape, 7, np.int16)
    for name in FILTERS + GREY:
        expected = np.zeros_like(image) if name in DIFFERENCES else image
        assert_same(any_backend.run(getattr(ndi, name), image, 3), expected)


class Frozen(Exported):
    """An array of a library that, like JAX, lets no one write."""

    def __init__(self, array):
        fields = array.__cuda_array_interface__
        super().__init__(fields | {"data": (fields["data"][0], True)}, array)


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("name", GREY)
def test_a_library_of_read_only_arrays(monkeypatch, rng, name):
    library = _libraries.Library(lambda *_: None, adopt=lambda result, _: Frozen(result))
    monkeypatch.setattr(gimg._hooks, "library_of", {Frozen: library}.get)
    image = small_numbers(rng, (5, 9))
    result = getattr(ndi, name)(Frozen(to_device(image)), 3)
    assert isinstance(result, Frozen)
    assert_same(result.owner.get(), getattr(ndimage, name)(image, 3))


@pytest.mark.parametrize("name", FILTERS + GREY)
def test_size_with_a_footprint_warns_once_at_the_caller(name):
    with pytest.warns(UserWarning, match="ignoring size") as caught:
        result = getattr(ndi, name)([1, 9, 2], 3, [1])
    assert [each.filename for each in caught] == [__file__]
    assert_same(result, getattr(ndimage, name)([1, 9, 2], 1))


@pytest.mark.parametrize("name", FILTERS + LINES + GREY)
def test_signatures_are_scipys(name):
    def parameters(module):
        signature = inspect.signature(getattr(module, name))
        return [(each.name, each.kind, each.default) for each in signature.parameters.values()]

    assert parameters(ndi) == parameters(ndimage)


def call(module, name, arguments):
    output = np.full((4, 5), 7, "u1")
    given = {"input": np.ones((4, 5), "u1"), "size": 3, "output": output} | arguments
    try:
        getattr(module, name)(**given)
    finally:
        assert module is ndimage or (output == 7).all()


@pytest.mark.parametrize(
    ("names", "arguments", "error", "message"),
    [
        (FILTERS + LINES + GREY, {"input": np.ones((4, 5), complex)}, TypeError, "complex128"),
        (FILTERS + LINES + GREY, {"origin": 2}, ValueError, "origin.*-1 to 1, not 2"),
        (FILTERS + LINES + GREY, {"size": 4, "origin": -3}, ValueError, "-2 to 1, not -3"),
        (FILTERS + LINES + GREY, {"origin": 0.5}, TypeError, "origin"),
        (FILTERS + LINES + GREY, {"size": "3"}, TypeError, "size.*'3'"),
        (FILTERS + LINES + GREY, {"mode": "edge"}, RuntimeError, "'reflect'.*not 'edge'"),
        (FILTERS + LINES + GREY, {"cval": "1"}, TypeError, "cval"),
        (FILTERS + LINES + GREY, {"output": np.ones((5, 4))}, RuntimeError, "output must have"),
        (FILTERS + LINES + GREY, {"output": np.broadcast_to(0, (4, 5))}, ValueError, "read-only"),
        (FILTERS, {"size": None}, RuntimeError, "no footprint"),
        (GREY, {"size": None}, ValueError, "size, footprint, or structure"),
        (FILTERS + GREY, {"size": (3, 3, 3)}, RuntimeError, "size.*which is 2"),
        (FILTERS + GREY, {"origin": [0]}, RuntimeError, "origin"),
        (FILTERS + GREY, {"mode": ["wrap"]}, RuntimeError, "mode"),
        (FILTERS + GREY, {"axes": (0, -2)}, ValueError, "unique"),
        (FILTERS + GREY, {"size": None, "footprint": np.zeros((3, 3))}, ValueError, "some True"),
        (FILTERS + GREY, {"size": None, "footprint": np.ones((0, 3))}, ValueError, "some True"),
        (FILTERS + GREY, {"size": None, "footprint": [HOLES]}, RuntimeError, r"ndim \(3\)"),
        (FILTERS, {"size": None, "footprint": HOLES, "mode": MODES[:2]}, RuntimeError, "one name"),
        (GREY, {"structure": HEIGHTS, "mode": MODES[:2]}, RuntimeError, "one name"),
        (GREY, {"structure": [HEIGHTS]}, RuntimeError, r"structure.*\(1, 3, 4\)"),
        (GREY, {"structure": np.ones((0, 3))}, RuntimeError, r"structure.*\(0, 3\)"),
        (LINES, {"size": 0}, RuntimeError, "size.*not 0"),
        (LINES, {"size": 3.0}, TypeError, "size 3.0"),
        (LINES, {"size": 1, "origin": 1}, ValueError, "origin"),
        (LINES, {"axis": 2}, np.exceptions.AxisError, "axis 2"),
        (LINES, {"mode": ["wrap"]}, RuntimeError, "mode"),
        (DIFFERENCES, {"input": np.ones((4, 5))}, TypeError, "output.*float64.*not uint8"),
        (DIFFERENCES[:2], {"input": np.ones((4, 5), bool), "output": None}, TypeError, "bool"),
    ],
)
def test_bad_arguments_raise_what_scipy_does(names, arguments, error, message):
    for name in names:
        with pytest.raises(error):
            call(ndimage, name, arguments)
        with pytest.raises(error, match=message):
            call(ndi, name, arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"size": None, "footprint": [[0]], "structure": [[1]]}, "some True"),
        ({"structure": [[0, np.nan]]}, "structure.*uint8, not NaN"),
        ({"structure": np.broadcast_to(0, (2049, 2049))}, r"2\*\*22"),
        ({"size": None, "footprint": np.eye(2049, dtype=bool)}, r"2\*\*22"),
        ({"size": 2**63}, "size"),
        ({"size": np.nan}, "size.*nan"),
        ({"mode": "constant", "cval": np.nan}, "cval"),
        ({"input": np.ones((1,) * 9)}, "limit is 8"),
        ({"structure": np.ma.masked_equal([[1, 2]], 1)}, "masked"),
    ],
)
def test_bad_arguments_beyond_scipys(arguments, message):
    for name in GREY:
        with pytest.raises(ValueError, match=message):
            call(ndi, name, arguments)


def test_structure_and_footprint_must_agree():
    with pytest.raises(RuntimeError, match=r"shape, \(3, 4\), not \(4, 3\)"):
        ndi.grey_dilation(np.eye(5), None, HOLES, HEIGHTS.T)
