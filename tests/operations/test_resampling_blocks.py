"""Resampling in blocks, each from the box of the input that it reads."""

import itertools

import numpy as np
import pytest

import gimg
import gimg.ndimage as ndi
from gimg import _core

import references
from support import assert_close, assert_same, noise

MODES = ["constant", "grid-constant", "nearest", "reflect", "mirror", "wrap", "grid-wrap"]
each_mode = pytest.mark.parametrize("mode", MODES)


def source(array, matrix, offset, start, size, order=1, mode="constant", cval=0, prefilter=True):
    options = None, order, mode, cval, prefilter
    map = "affine_transform", matrix, offset
    return _core._resample_source(array, array.shape, map, start, size, options)


def block(backend, array, matrix, offset, start, size, order, mode, cval=0, prefilter=True):
    first, held = source(array, matrix, offset, start, size, order, mode, cval, prefilter)
    assert all(0 < count <= whole for count, whole in zip(held, array.shape, strict=True))
    indices = [
        np.arange(at, at + count) % whole
        for at, count, whole in zip(first, held, array.shape, strict=True)
    ]
    options = None, order, mode, cval, prefilter
    box = array[np.ix_(*indices)]
    map = "affine_transform", matrix, offset
    return backend.run(_core._resample_block, box, array.shape, map, start, size, options)


def check_blocks(backend, array, matrix, offset, shape, side, **options):
    """Compares each block with SciPy's whole result. Returns the algorithms that ran."""
    expected = references.interpolated("affine_transform", array, matrix, offset, shape, **options)
    magnitude = max(abs(array.astype(complex)).max(), abs(options.get("cval", 0)))
    algorithms = set()
    for start in itertools.product(*(range(0, size, side) for size in shape)):
        wanted = expected[tuple(slice(at, at + side) for at in start)]
        result = block(backend, array, matrix, offset, start, wanted.shape, **options)
        algorithms.add(_core._last_algorithm())
        if options["order"] == 0:
            assert_same(result, wanted.astype(array.dtype))
        else:
            assert_close(result, wanted, magnitude, options["order"] > 1)
    return algorithms


def turn(angle, scale=1.0):
    return scale * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


@each_mode
@pytest.mark.parametrize("order", range(6))
def test_lines_over_many_periods(backend, rng, mode, order):
    for length, dtype in (1, "float64"), (2, "float32"), (9, "uint8"), (150, "float64"):
        line = noise(rng, length, dtype)
        step = rng.choice([-1, 1]) * rng.uniform(0.5, 1) * (length + 10) / 30
        options = {"order": order, "mode": mode, "cval": 90, "prefilter": length != 9}
        check_blocks(backend, line, [[step]], -80.3 * step, (160,), 7, **options)


@each_mode
@pytest.mark.parametrize("order", [0, 1, 3])
def test_tiles_serve_blocks(backend, rng, mode, order):
    backend.take("resample/tiles")
    image = noise(rng, (170, 190), "float32")
    matrix = turn(rng.uniform(0, 6.3), 1.3)
    offset = np.array(image.shape) / 2 - matrix @ (128, 128)
    options = {"order": order, "mode": mode, "cval": -70}
    ran = check_blocks(backend, image, matrix, offset, (256, 256), 64, **options)
    assert ran == {"resample/tiles"} or mode == "wrap" or not backend.on_gpu


@each_mode
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("matrix", "offset"),
    [
        ([[0.5, 0], [0, -0.5]], (-50, 90)),
        ([[0.1, 0.7], [-0.3, 0.9]], (-0.1, 0.2)),
        ([[0, 1], [1, 0]], (-300.5, 151)),
        ([0.7, 1.1], (-7, -16.5)),
    ],
)
def test_ties_and_edges_fall_as_in_the_whole(backend, rng, mode, dtype, matrix, offset):
    image = noise(rng, (71, 80), dtype)
    check_blocks(backend, image, np.array(matrix), offset, (128, 192), 64, order=0, mode=mode)


@each_mode
def test_random_maps(backend, rng, mode):
    for _ in range(12):
        ndim, order = rng.integers(2, 5), int(rng.integers(6))
        dtype = rng.choice(["float32", "float64", "int16", "complex64"])
        array = noise(rng, rng.integers(1, 70 if ndim < 4 else 12, ndim), dtype)
        matrix, offset = rng.normal(size=(ndim, ndim)), rng.uniform(-40, 60, ndim)
        for axis in np.flatnonzero(rng.random(ndim) < 0.4):
            matrix[axis] = matrix[:, axis] = 0
            matrix[axis, axis], offset[axis] = rng.choice([-1, 1, 1, 2]), rng.integers(-2, 3)
        shape = tuple(rng.integers(1, 9 if ndim < 4 else 6, ndim))
        check_blocks(backend, array, matrix, offset, shape, 4, order=order, mode=mode, cval=2)


@pytest.mark.parametrize("order", [1, 3, 4])
@pytest.mark.parametrize("cval", [np.nan, np.inf])
def test_a_fill_that_is_not_finite(backend, rng, order, cval):
    image, matrix, offset = noise(rng, (120, 130), "float32"), turn(0.4), (-40.2, 10.7)
    options = {"order": order, "mode": "grid-constant", "cval": cval}
    whole = backend.run(ndi.affine_transform, image, matrix, offset, (192, 192), **options)
    for y, x in itertools.product([0, 64, 128], repeat=2):
        result = block(backend, image, matrix, offset, (y, x), (64, 64), **options)
        np.testing.assert_allclose(result, whole[y : y + 64, x : x + 64], 0, 1e-5 * image.max())


@pytest.mark.parametrize(("factor", "offset"), [(0.5, 0), (1, -20)])
def test_a_block_with_whole_coordinates_meets_such_a_fill_as_the_whole_does(
    backend, rng, factor, offset
):
    image, mapping = noise(rng, (6, 9), "float64"), (np.diag([factor, 0.7]), (offset, 0))
    options = {"order": 3, "mode": "grid-constant", "cval": np.nan}
    whole = backend.run(ndi.affine_transform, image, *mapping, (28, 12), **options)
    rows = [block(backend, image, *mapping, (y, 0), (1, 12), **options) for y in range(28)]
    np.testing.assert_allclose(np.vstack(rows), whole, 0, 1e-9)


@each_mode
def test_maps_that_are_huge_or_not_finite(backend, rng, mode):
    image = noise(rng, (9, 11), "float32")
    for entry, order in itertools.product([1e9 + 0.3, -1e18, 1e308, np.inf, np.nan], [0, 3]):
        matrix = np.array([[entry, -entry], [0.3, 1]])
        whole = backend.run(ndi.affine_transform, image, matrix, order=order, mode=mode)
        result = block(backend, image, matrix, 0, (2, 3), (4, 1), order, mode)
        assert_close(result, whole[2:6, 3:4], abs(image).max(), True)


@pytest.mark.parametrize(
    ("offset", "options", "expected"),
    [
        (0.25, {"order": 0}, (100, 10)),
        (0.25, {}, (100, 11)),
        (7, {"order": 3}, (107, 10)),
        (0.25, {"order": 3, "prefilter": False}, (99, 13)),
        (0.25, {"order": 3}, (86, 39)),
        (-500.25, {"mode": "nearest"}, (0, 2)),
        (-500.25, {"mode": "reflect"}, (390, 11)),
        (-104.75, {"mode": "mirror"}, (0, 6)),
        (-104.75, {"mode": "grid-wrap"}, (-5, 11)),
        (2100.25, {"mode": "wrap"}, (202, 11)),
        (895.25, {"mode": "wrap"}, (995, 12)),
        (895.25, {"mode": "wrap", "order": 3}, (0, 1000)),
    ],
)
def test_a_box_holds_no_more_than_is_read(offset, options, expected):
    start, size = source(np.empty(1000, np.float32), [[1]], offset, (100,), (10,), **options)
    assert start + size == expected


def test_a_box_of_another_shape_is_refused():
    options = None, 1, "constant", 0, True
    with pytest.raises(ValueError, match=r"box must have shape \(11,\)"):
        _core._resample_block(
            np.zeros(10), (1000,), ("affine_transform", [[1]], 0.25), (100,), (10,), options
        )


def compare_with_whole(call, array, *args, limit=100_000, exact=False, **options):
    """The input is byte-swapped, as the CPU cuts a call only if it must copy."""
    with gimg.options(device="cpu"):
        expected = call(array, *args, **options)
    with gimg.options(memory_limit=limit):
        result = call(array.astype(array.dtype.newbyteorder()), *args, **options)
    assert _core._last_cut()[0] > 1
    if exact:
        assert_same(result, expected)
    else:
        assert_close(result, expected, max(abs(array).max(), abs(expected).max()), True)


@pytest.fixture(params=["cpu", "cuda:0"])
def host_arrays(request):
    if request.param != "cpu":
        request.getfixturevalue("gpu")
    with gimg.options(device=request.param):
        yield


@each_mode
@pytest.mark.parametrize("order", [0, 1, 3])
@pytest.mark.usefixtures("host_arrays")
def test_every_function_beyond_the_limit(rng, mode, order):
    image = noise(rng, (210, 190), "float32")
    options = {"order": order, "mode": mode, "cval": 5, "exact": order == 0}
    compare_with_whole(ndi.zoom, image, (1.5, 0.8), **options)
    if mode == "wrap" and order > 1:
        return  # a block at the seam reads whole axes
    compare_with_whole(ndi.shift, image, (-30.5, 400.25), **options)
    compare_with_whole(ndi.rotate, image, 30, **options)
    compare_with_whole(ndi.rotate, image.reshape(42, 25, 38), 45, (0, 2), **options)


@pytest.mark.parametrize("interpolation", ["nearest", "linear", "cubic", "spline"])
@pytest.mark.parametrize("mode", ["constant", "reflect", "wrap"])
@pytest.mark.usefixtures("host_arrays")
def test_a_stack_of_matrices_beyond_the_limit(rng, interpolation, mode):
    matrices = np.tile(np.eye(3), (5, 1, 1))
    for matrix in matrices:
        matrix[:2] = np.column_stack([turn(rng.uniform(0, 6.3)), rng.uniform(0, 200, 2)])
    options = {"interpolation": interpolation, "mode": mode, "exact": interpolation == "nearest"}
    image = noise(rng, (210, 190), "float32")
    compare_with_whole(gimg.affine_transformation, image, matrices, (90, 100), **options)


@pytest.mark.parametrize("interpolation", ["linear", "spline"])
@pytest.mark.parametrize("count", [4, 8, 37])
@pytest.mark.usefixtures("host_arrays")
def test_scattered_patches_take_a_block_each(rng, interpolation, count):
    matrices = np.tile(np.eye(3), (count, 1, 1))
    matrices[:, :2, 2] = rng.uniform(0, 5, (count, 2))
    matrices[1::2, :2, 2] += 900  # so that any two neighbours span the image
    image, options = noise(rng, (1000, 1000), "float32"), {"interpolation": interpolation}
    compare_with_whole(
        gimg.affine_transformation, image, matrices, (90, 90), limit=2**21, **options
    )
    assert _core._last_cut()[0] <= 2 * count


@pytest.mark.parametrize("order", [1, 3])
@pytest.mark.usefixtures("host_arrays")
def test_scattered_patches_of_listed_coordinates_take_a_block_each(rng, order):
    grid = np.indices((60, 60))[:, None] + rng.uniform(0, 5, (2, 8, 1, 1))
    grid[:, 1::2] += 900
    image = noise(rng, (1000, 1000), "float32")
    compare_with_whole(ndi.map_coordinates, image, grid, limit=2**21, order=order)
    assert _core._last_cut()[0] <= 16


@pytest.mark.usefixtures("host_arrays")
def test_a_whole_matrix_in_a_stack_meets_a_nan_fill_as_if_uncut(rng):
    image, matrices = noise(rng, (300, 300), "float64"), np.tile(np.eye(3), (2, 1, 1))
    matrices[1, :2, 2] = 270.5  # so far away that each matrix is a block
    options = {"output_shape": (20, 20), "interpolation": "spline", "border_value": np.nan}
    whole = gimg.affine_transformation(image, matrices, **options)
    with gimg.options(memory_limit=400_000):
        cut = gimg.affine_transformation(image.astype(">f8"), matrices, **options)
    assert _core._last_cut()[0] > 1
    np.testing.assert_allclose(cut, whole, 0, 1e-9)


@each_mode
@pytest.mark.parametrize(("order", "dtype"), [(0, ">f4"), (1, "float64"), (2, "int16")])
@pytest.mark.usefixtures("host_arrays")
def test_listed_coordinates_narrow_the_input(rng, mode, order, dtype):
    image = noise(rng, (300, 280), "float32")
    grid = np.indices((100, 90)) * 2.9 + rng.uniform(-2, 2, (2, 100, 90))
    grid += 3 if mode == "wrap" and order > 1 else -9
    if dtype != "int16":
        grid[:, :40, :40], grid[0, 70, ::7] = np.nan, np.inf
    coordinates = np.asfortranarray(grid.astype(dtype))
    options = {"order": order, "mode": mode, "exact": order == 0, "limit": 200_000}
    compare_with_whole(ndi.map_coordinates, image, coordinates, **options)


@pytest.mark.parametrize("mode", ["mirror", "reflect", "grid-wrap"])
@pytest.mark.parametrize("order", range(2, 6))
@pytest.mark.usefixtures("host_arrays")
def test_the_prefilter_beyond_the_limit(rng, mode, order):
    line, image = noise(rng, 30_000, "float64"), noise(rng, (210, 190), "float32")
    compare_with_whole(ndi.spline_filter, line, order, mode=mode)
    compare_with_whole(ndi.spline_filter, image, order, "float32", mode)
    compare_with_whole(ndi.spline_filter1d, image, order, 0, mode=mode)


@pytest.mark.usefixtures("host_arrays")
def test_the_projectors_beyond_the_limit(rng):
    few, many = rng.uniform(0, 3, 7), rng.uniform(0, 3, 600)
    compare_with_whole(gimg.tomo.project, rng.random((3, 5, 40, 50)), few)
    on_cpu = "/cpu" in _core._last_algorithm()  # which needs no room for the result
    if not on_cpu:
        compare_with_whole(gimg.tomo.project, rng.random((12, 30)), many)
    sinograms, start = rng.random((3, 5, 7, 40)), rng.random((3, 5, 40, 40))

    def added(sinogram):
        return gimg.tomo.backproject(sinogram, few, factor=-2, add_to=start.copy())

    compare_with_whole(added, sinograms, limit=30_000 if on_cpu else 100_000)
