"""gimg.ndimage's affine_transform, map_coordinates, rotate, shift and zoom."""

import inspect
import itertools

import numpy as np
import pytest
from scipy import ndimage

import gimg.ndimage as ndi

import references
from support import DTYPES, REALS, assert_close, assert_same, noise

MODES = [
    "constant",
    "grid-constant",
    "nearest",
    "reflect",
    "grid-mirror",
    "mirror",
    "wrap",
    "grid-wrap",
]
each_mode = pytest.mark.parametrize("mode", MODES)
each_order = pytest.mark.parametrize("order", range(6))
# A call of each function that keeps the shape of a (9, 12) image.
CALLS = {
    "affine_transform": ([[0.9, 0.2], [-0.3, 1.1]], (0.4, 1.3)),
    "map_coordinates": (np.indices((9, 12))[::-1] * 0.8 - 0.3,),
    "rotate": (25, (1, 0), False),
    "shift": ((1.3, -0.4),),
    "zoom": (1.01,),
}
each_function = pytest.mark.parametrize("name", CALLS)


def check(backend, name, array, *args, placed=False, **options):
    """With `placed`, the first argument after the array goes where the array does."""
    options = {"cval": 1.5} | options
    given = (backend.put(np.asarray(args[0])), *args[1:]) if placed else args
    result = backend.run(getattr(ndi, name), array, *given, **options)
    expected = references.interpolated(name, array, *args, **options)
    order = options.get("order", 3)
    assert result.dtype == array.dtype
    if order == 0 and array.dtype.kind in "fc":
        assert_same(result, expected.astype(array.dtype))
    else:
        assert_close(result, expected, max(abs(array.astype(expected.dtype)).max(), 1.5), order > 1)


def numbers(rng, *shape):
    """Often whole, halves or tenths, which make ties and axes that need no interpolation."""
    values = rng.normal(0, rng.choice([1, 1, 12]), shape)
    grain = rng.choice([1, 2, 10, 1e9])
    return np.round(values * grain) / grain


def random_array(rng, ndim):
    shape = rng.integers(1, 2 + 200 ** (1 / ndim), ndim)
    return noise(rng, shape, rng.choice(["float64", "float64", "float32", "int16", "complex128"]))


@each_function
def test_signatures_are_scipys_with_cupys_keywords(name):
    ours, theirs = (inspect.signature(getattr(each, name)).parameters for each in (ndi, ndimage))
    described = [[(p.name, p.default, p.kind) for p in each.values()] for each in (ours, theirs)]
    assert described[0][: len(theirs)] == described[1]
    extra = {"float64_coords"} | ({"texture_memory"} if name == "affine_transform" else set())
    assert ours.keys() - theirs.keys() == extra


@each_mode
@each_order
@pytest.mark.filterwarnings("ignore:It is recommended")
def test_random_calls(backend, rng, order, mode):
    for ndim in 1, 2, 3:
        array = random_array(rng, ndim)
        options = {"order": order, "mode": mode, "prefilter": rng.random() < 0.75}
        placed = rng.random() < 0.3
        out_shape = tuple(rng.integers(1, 7, rng.choice([n for n in (1, 2, 3) if n != ndim + 1])))
        matrix = np.array([numbers(rng, len(out_shape)) for _ in range(ndim)])
        for linear, shape in (matrix, out_shape), (abs(numbers(rng, ndim)) + 1, None):
            offset = numbers(rng, ndim)
            check(
                backend, "affine_transform", array, linear, offset, shape, placed=placed, **options
            )
        check(
            backend,
            "map_coordinates",
            array,
            3 * numbers(rng, ndim, 5, 7),
            placed=placed,
            **options,
        )
        check(backend, "shift", array, numbers(rng, ndim), **options)
        factors = abs(numbers(rng, ndim)) % 1 + 0.7
        check(backend, "zoom", array, factors, grid_mode=rng.random() < 0.5, **options)
        if ndim > 1:
            angle = rng.choice([15 * rng.integers(-30, 30), rng.normal(0, 200)])
            plane = tuple(rng.permutation(ndim)[:2])
            check(
                backend, "rotate", array, angle, axes=plane, reshape=rng.random() < 0.5, **options
            )


@each_order
@pytest.mark.parametrize("ndim", [4, 5])
def test_more_than_three_axes(backend, rng, order, ndim):
    array = noise(rng, (3, 4, 2, 3, 5)[:ndim], "float64")
    matrix = np.eye(ndim) + rng.normal(0, 0.1, (ndim, ndim))
    matrix[1] = np.eye(ndim)[-1] if ndim == 5 else matrix[1]  # one tap, which moves along a row
    for mode in "mirror", "grid-constant":
        options = {"order": order, "mode": mode, "prefilter": mode == "mirror"}
        check(backend, "affine_transform", array, matrix, 0, (2, 2, 2, 2, 3)[-ndim:], **options)


@pytest.mark.parametrize("order", [0, 1, 2])
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(backend, rng, dtype, order):
    for shape in (19,), (9, 12), (4, 5, 6):
        coordinates = rng.uniform(-0.1, 1, (3, 37, len(shape))) * shape
        for prefilter in {True, order < 2}:
            check(
                backend,
                "map_coordinates",
                noise(rng, shape, dtype),
                coordinates.T,
                order=order,
                prefilter=prefilter,
            )


@pytest.mark.parametrize("dtype", [*REALS, ">f4"])
def test_coordinates_of_every_dtype_on_either_side(backend, rng, dtype):
    image = noise(rng, (9, 12), "float64")
    coordinates = rng.uniform(0, 12, (2, 8, 41)).astype(dtype)[:, ::-1]
    expected = ndimage.map_coordinates(image, coordinates.astype(float), order=1)
    for placed in coordinates, backend.put(coordinates):
        assert_close(backend.run(ndi.map_coordinates, image, placed, order=1), expected, 300)


@pytest.mark.parametrize("periods", [3, -3, 10**6, -(10**12), 2**48, 2**51])
def test_coordinates_many_periods_away(backend, periods):
    """Some lie as near to a whole number of periods as a double can."""
    line, far = np.arange(7.0) ** 2, 7.0 * periods
    at = np.array([np.nextafter(far, -np.inf), far, np.nextafter(far, np.inf), far + 2, far - 2])
    actual = backend.run(ndi.map_coordinates, line, at[None], order=1, mode="grid-wrap")
    assert_close(actual, np.interp(at % 7, range(8), [*line, line[0]]), line.max())


@pytest.mark.parametrize("order", [0, 1, 3])
@pytest.mark.parametrize("out_shape", [(1100,), (2, 515), (130, 1), (67, 3), (33, 65)])
def test_rows_of_any_length(backend, rng, order, out_shape):
    image, coordinates = noise(rng, (9, 12), "float32"), rng.uniform(-1, 12, (2, *out_shape))
    check(backend, "map_coordinates", image, coordinates.astype("f4"), order=order, mode="mirror")
    backend.assert_ran("resample/general" if order > 1 else "resample/low_order")


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("shape", [(50, 3), (9, 70, 3), (6, 9, 31), (6, 9, 32), (3, 4, 5, 1)])
def test_a_placed_matrix_with_a_short_last_axis(backend, rng, order, shape):
    image, ndim = noise(rng, shape, "float32"), len(shape)
    for turned in ndim - 1, ndim:
        matrix = np.eye(ndim, ndim + 1)
        matrix[:turned, [*range(turned), ndim]] += rng.integers(-3, 4, (turned, turned + 1)) / 10
        options = {"order": order, "mode": rng.choice(["constant", "nearest", "grid-wrap"]).item()}
        result = backend.run(ndi.affine_transform, image, backend.put(matrix), **options)
        backend.assert_ran("resample/low_order")
        expected = ndimage.affine_transform(image, matrix, **options)
        assert_close(result, expected, abs(image).max())


@pytest.mark.parametrize("mode", ["constant", "grid-constant", "nearest", "mirror", "wrap"])
@pytest.mark.parametrize("shape", [(5, 9, 40), (7, 9, 3), (3, 4, 5, 33), (5, 4, 6, 4)])
def test_a_placed_matrix_that_moves_an_axis_by_whole_steps(backend, rng, mode, shape):
    image, ndim = noise(rng, shape, "float64"), len(shape)
    for axis, (slope, shear, offset) in itertools.product(
        (0, ndim - 1), [(1, 0, 0), (-1, 1, 2), (2, -1, -1), (0.5, 0, 0), (1, 0, 0.5)]
    ):
        matrix = np.eye(ndim, ndim + 1) + rng.uniform(-0.3, 0.3, (ndim, ndim + 1))
        matrix[axis] = 0
        matrix[axis, [axis, 1, ndim]] = slope, shear, offset
        options = {"order": 1, "mode": mode, "cval": 7}
        result = backend.run(ndi.affine_transform, image, backend.put(matrix), **options)
        backend.assert_ran("resample/low_order")
        assert_close(result, ndimage.affine_transform(image, matrix, **options), abs(image).max())


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("sides", [(7, 1), (5, 171), (1, 700), (3, 4, 45)])
def test_a_placed_matrix_that_may_leave_channels_alone(backend, rng, order, channels, sides):
    ndim = len(sides) + 1
    backend.take("resample/low_order")
    # Each entry but the first spoils that, on all rows or on some.
    for entry in (0, 0), (0, -2), (-1, 0), (-1, -3), (-1, -2), (-1, -1):
        image = noise(rng, (*sides, channels), rng.choice(["float32", "uint16"]))
        matrix = np.eye(ndim, ndim + 1)
        matrix[:-1, [*range(ndim - 1), ndim]] += rng.uniform(-0.02, 0.02, (ndim - 1, ndim))
        matrix[entry] += 1
        if rng.random() < 0.3:  # the first axis counts frames
            matrix[0] = np.eye(ndim + 1)[0]
        options = {
            "output_shape": (*sides, max(channels + rng.choice([0, 0, -1, 1]), 1)),
            "order": order,
            "mode": rng.choice(["constant", "grid-constant", "mirror"]).item(),
            "cval": 3,
        }
        image = image[..., :: rng.choice([1, -1])]
        result = backend.run(ndi.affine_transform, image, backend.put(matrix), **options)
        backend.assert_ran("resample/low_order")
        expected = ndimage.affine_transform(image.astype(float), matrix, **options)
        assert_close(result, expected, max(abs(image).max(), 3))


@pytest.mark.parametrize("placed", [False, True])
@pytest.mark.parametrize("order", [0, 3])
def test_every_form_of_matrix(backend, rng, order, placed):
    image = noise(rng, (40, 70), "float32")
    whole = np.array([[0.9, 0.2, -1.5], [-0.3, 1.1, 2.5], [0, 0, 1]])
    for matrix in whole, whole[:2], whole[:2, :2], whole.diagonal()[:2], np.int8([[0, 1], [1, 0]]):
        check(backend, "affine_transform", image, matrix, (0.5, -3), order=order, placed=placed)


@pytest.mark.parametrize("placed", [False, True])
def test_a_diagonal_with_a_zero_repeats_one_position(backend, rng, placed):
    image, diagonal = noise(rng, (9, 12), "float64"), np.array([0, 0.5])
    result = backend.run(
        ndi.affine_transform, image, backend.put(diagonal) if placed else diagonal, 2.5
    )
    assert_close(result, ndimage.affine_transform(image, np.diag(diagonal), 2.5), 300)


@each_mode
def test_ties_pick_scipys_pixel(backend, rng, mode):
    options = {"order": 0, "mode": mode}
    for shape in (4, 6), (40, 70):
        image = noise(rng, shape, "float32")
        for angle in 30, 40, 45, 135, -60, 128.76868059768776:
            check(backend, "rotate", image, angle, **options)
        check(backend, "shift", image, (-20.5, 13.5), **options)
        check(backend, "zoom", image, (1.75, 0.9), **options)
        check(backend, "affine_transform", image, [0.1, 1 / 6], -14.5, (90, 130), **options)
    check(backend, "map_coordinates", image[0, :5], [np.arange(-90, 90) / 2], **options)


@each_order
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_quarter_turns_equal_rot90(backend, rng, order, dtype):
    for shape, axes in ((37, 70), (0, 1)), ((4, 3, 6), (0, 2)):
        array = noise(rng, shape, dtype, 0.1)
        for turns in -1, 0, 1, 2, 7:
            result = backend.run(ndi.rotate, array, 90 * turns, axes, order=order)
            assert_same(result, np.rot90(array, turns, axes))


@each_order
@pytest.mark.parametrize("shape", [(9, 12, 3), (9, 12, 17), (2, 9, 12, 2), (3, 9, 12)])
@pytest.mark.parametrize("dtype", ["uint8", "complex64"])
def test_channels_and_stacks(backend, rng, order, shape, dtype):
    array, axes = noise(rng, shape, dtype), (shape.index(9), shape.index(12))
    for prefilter in True, False:
        check(
            backend,
            "rotate",
            array,
            25,
            axes=axes,
            order=order,
            mode="grid-constant",
            prefilter=prefilter,
        )
    check(backend, "zoom", array, [1.3 if size in (9, 12) else 1 for size in shape], order=order)


@each_order
@pytest.mark.parametrize("mode", ["constant", "nearest"])
def test_a_deskew_mixes_no_rows(backend, rng, order, mode):
    volume = noise(rng, (14, 5, 20), "float32")
    matrix = [[0.37, 0, 0.81], [0, -1, 0], [0, 0, 1]]
    options = {"offset": (-3, 4, 0), "order": order, "mode": mode}
    check(backend, "affine_transform", volume, matrix, **options)
    volume[:, 0, 7] = np.nan
    spoilt = np.isnan(backend.run(ndi.affine_transform, volume, matrix, **options))
    assert spoilt[:, 4, 7].sum() == spoilt.sum() > 0


@pytest.mark.parametrize("mode", ["nearest", "grid-constant"])
@pytest.mark.parametrize("order", [2, 3, 4, 5])
def test_whole_shifts_around_the_end_of_the_padding(backend, rng, order, mode):
    line = noise(rng, 20, "float64")
    for shift in *range(9, 16), *range(-15, -8):
        check(backend, "shift", line, shift, order=order, mode=mode)


@each_mode
@each_order
def test_zooming_a_flat_image_keeps_it_flat(backend, order, mode):
    # 25 * (7 / 25) is above 7. Only a spline is meant to feel the fill from inside.
    fill = 5 if mode == "grid-constant" and order > 1 else np.nan
    result = backend.run(ndi.zoom, np.full((8, 8), 5.0), 26 / 8, order=order, mode=mode, cval=fill)
    assert_close(result, np.full((26, 26), 5.0), 5)


def test_zoom_rounds_the_shape_half_to_even(backend):
    assert backend.run(ndi.zoom, np.ones((5, 7, 1)), 0.5).shape == (2, 4, 0)


def test_a_zoom_of_a_narrow_dtype_does_not_overflow():
    assert ndi.zoom(np.ones((200, 300)), np.uint8([2, 1]), order=0).shape == (400, 300)


@pytest.mark.parametrize("order", [1, 3])
def test_a_far_coordinate_keeps_its_fraction(backend, rng, order):
    line = noise(rng, 70_000, "float32")  # long enough for float32 coefficients
    check(backend, "affine_transform", line, [[1.0001]], 39_990.37, (100,), order=order)
    check(backend, "map_coordinates", line, [np.linspace(39_990, 40_090, 77)], order=order)


@each_mode
@each_order
def test_splines_pass_through_the_samples_of_short_axes(backend, rng, order, mode):
    for shape in (2,), (2, 1), (3, 2):
        array = noise(rng, shape, "float64")
        result = backend.run(ndi.map_coordinates, array, np.indices(shape), order=order, mode=mode)
        assert_close(result, array, abs(array).max())


@each_mode
@each_order
def test_wild_coordinates_stay_in_bounds(backend, order, mode):
    wild = [np.nan, np.inf, -np.inf, 1e300, -1e300, 2.0**63, -(2.0**63), 2.0**31, -3e9 - 0.5, 1]
    coordinates = np.array(np.meshgrid(wild, wild))
    result = backend.run(
        ndi.map_coordinates, np.full((4, 5), 7.0), coordinates, order=order, mode=mode, cval=2
    )
    fill = 2 if "constant" in mode else np.nan
    is_fill = ~np.isfinite(coordinates) | ("constant" in mode) & (coordinates != 1)
    np.testing.assert_allclose(result, np.where(is_fill.any(0), fill, 7), rtol=1e-9)
    for value in wild[:3]:
        result = backend.run(
            ndi.shift, np.full((40, 70), 7, "f4"), (value, 0.5), None, order, mode, 2
        )
        assert_same(result, np.full((40, 70), fill, "f4"))


@each_function
@pytest.mark.parametrize("order", [1, 3])
def test_the_output_may_be_the_input(any_backend, rng, name, order):
    image = noise(rng, (9, 12), "float64")
    expected = getattr(ndimage, name)(image, *CALLS[name], order=order)
    array = any_backend.put(image)
    assert getattr(ndi, name)(array, *CALLS[name], output=array, order=order) is array
    assert_close(any_backend.get(array), expected, 300)


def test_the_output_may_be_the_coordinates(any_backend, rng):
    image, coordinates = noise(rng, (9, 12), "float64"), rng.uniform(0, 8, (2, 2, 300))
    expected = ndimage.map_coordinates(image, coordinates, order=1)
    placed = any_backend.put(coordinates)
    fields = {"shape": (2, 300), "strides": None}
    first = placed.changed(**fields) if any_backend.name == "device" else placed[0]
    assert_close(any_backend.get(ndi.map_coordinates(image, placed, first, 1)), expected, 300)


@each_function
def test_other_layouts_and_spellings(any_backend, rng, name):
    image = noise(rng, (12, 18), "int16").astype(">i2").T[::-2]
    expected = getattr(ndimage, name)(image, *CALLS[name], output=float, mode="grid-wrap")
    options = {
        "output": "float64",
        "order": np.int8(3),
        "mode": "Grid-Wrap",
        "float64_coords": True,
    }
    assert_close(
        any_backend.run(getattr(ndi, name), image, *CALLS[name], **options), expected, 2**15
    )


def test_a_real_dtype_is_promoted_for_complex_input():
    for dtype, promoted in (np.int16, np.complex64), (np.int32, np.complex128):
        with pytest.warns(UserWarning, match="promoting") as caught:
            assert ndi.shift([1j, 2], 1, dtype).dtype == promoted
        assert caught[0].filename == __file__


@each_order
def test_empty_arrays(backend, order):
    empty = np.zeros((0, 4), "f4")
    for mode in "constant", "grid-constant":
        result = backend.run(ndi.map_coordinates, empty, [[0, 0.5], [0, 1]], None, order, mode, 3)
        assert_same(result, np.float32([3, 3]))
    assert backend.run(ndi.zoom, empty, 2, order=order, mode="wrap").shape == (0, 8)
    assert backend.run(ndi.map_coordinates, np.ones(3), np.ones((1, 0)), order=order).shape == (0,)


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("shift", {"order": 6}, RuntimeError, "order must be from 0 to 5, not 6"),
        ("shift", {"order": 1.5}, TypeError, "order must be an integer"),
        ("shift", {"mode": "edge"}, RuntimeError, "mode must be one of.*not 'edge'"),
        ("shift", {"shift": (1.0, 2.0, 3.0)}, RuntimeError, "shift must be one number, or"),
        ("shift", {"shift": "far"}, TypeError, "shift must be numeric"),
        ("shift", {"input": 3.0, "shift": 1}, RuntimeError, "rank must be > 0"),
        ("shift", {"output": np.zeros(3)}, RuntimeError, r"output must have shape \(9, 12\)"),
        ("shift", {"input": [[1j]], "output": np.zeros((1, 1))}, RuntimeError, "complex dtype"),
        ("shift", {"input": [[1j]], "output": "f4"}, RuntimeError, "complex dtype"),
        ("shift", {"cval": 1j}, TypeError, "cval must be real"),
        ("shift", {"cval": np.nan, "output": int}, ValueError, "cval.*int64"),
        ("affine_transform", {"matrix": 2.0}, RuntimeError, r"\(3, 3\), not \(\)"),
        ("affine_transform", {"matrix": np.ones(3)}, RuntimeError, r"not \(3,\)"),
        ("affine_transform", {"matrix": np.ones((3, 2))}, RuntimeError, r"not \(3, 2\)"),
        ("affine_transform", {"matrix": np.ones((3, 3))}, ValueError, "last row"),
        ("affine_transform", {"matrix": np.eye(2) * 1j}, TypeError, "matrix"),
        ("affine_transform", {"output_shape": (3,)}, RuntimeError, "output's 1"),
        (
            "affine_transform",
            {"matrix": np.ones((2, 3)), "output_shape": (2, 2, 2)},
            RuntimeError,
            "counts as homogeneous",
        ),
        ("affine_transform", {"output_shape": (3, -1)}, ValueError, "output_shape"),
        ("affine_transform", {"offset": [[1, 2]]}, RuntimeError, "offset must be"),
        ("map_coordinates", {"coordinates": np.ones((3, 4))}, RuntimeError, "2, not 3"),
        ("map_coordinates", {"coordinates": [1, 2]}, RuntimeError, "rank must be > 0"),
        ("map_coordinates", {"coordinates": np.ones((2, 4)) * 1j}, TypeError, "coordinates"),
        ("map_coordinates", {"input": np.ones((0, 2)), "mode": "wrap"}, ValueError, "empty"),
        ("rotate", {"input": np.ones(3)}, ValueError, "at least 2 axes"),
        ("rotate", {"axes": (0, 2)}, ValueError, r"from -2 to 1, not \(0, 2\)"),
        ("rotate", {"axes": (1, -1)}, ValueError, "two different axes"),
        ("rotate", {"axes": (0, 1.5)}, ValueError, "axes must"),
        ("rotate", {"axes": (0,)}, ValueError, "axes must be two integers"),
        ("rotate", {"angle": np.nan}, ValueError, "angle must be finite"),
        ("rotate", {"angle": [1, 2]}, TypeError, "angle must be one real number"),
        ("zoom", {"zoom": -1}, ValueError, "zoom must not be negative"),
        ("zoom", {"zoom": np.nan}, ValueError, "zoom must be finite"),
        ("zoom", {"zoom": (1, 2, 3)}, RuntimeError, "zoom: a sequence"),
        ("zoom", {"zoom": 1e15}, ValueError, "too large"),
    ],
)
def test_bad_arguments(name, arguments, error, message):
    function = getattr(ndi, name)
    defaults = inspect.signature(function).bind(np.zeros((9, 12)), *CALLS[name]).arguments
    with pytest.raises(error, match=message):
        function(**defaults | arguments)
