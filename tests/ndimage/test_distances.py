"""The distance transforms, against SciPy and against a search of every pixel."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage

import gimg
from gimg import _core
from gimg.ndimage import distance_transform_bf, distance_transform_cdt, distance_transform_edt

from support import EMULATED, REALS, assert_same, interrupted, misaligned, noise, odd_bytes

# Around a quad, a word of the bitmap, a leaf, a tile's lines, and the reach of the outward search.
SHAPES = [(1,), (33,), (1100,), (2, 3), (31, 16), (32, 17), (65, 15), (260, 4), (3, 200), (1, 9, 1)]
SHAPES += [(5, 70, 3), (9, 4, 36), (3, 4, 5, 6), (2, 3, 1, 2, 3, 2, 2)]


def mask_of(rng, shape, sites):
    """With that share of zeros, and at least one."""
    mask = rng.random(shape) >= sites
    mask.flat[rng.integers(mask.size)] = False
    return mask


def both(backend, function, mask, *arguments):
    return [
        backend.get(each) for each in function(backend.put(mask), *arguments, return_indices=True)
    ]


@pytest.fixture(params=["tiles", "levels"])
def algorithm(request, backend):
    if request.param == "levels" and not backend.on_gpu:
        pytest.skip("the CPU has one way")
    backend.take(f"distance/{request.param}")
    return f"distance/{request.param}"


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_distances_and_indices_are_scipys(backend, algorithm, rng, shape):
    for sites in (0.3, 0.002):
        mask = mask_of(rng, shape, sites)
        # Powers of two keep ties exact.
        for sampling in (None, 2.0 ** rng.integers(-2, 3, len(shape))):
            expected = ndimage.distance_transform_edt(mask, sampling, return_indices=True)
            assert_same(backend.run(distance_transform_edt, mask, sampling), expected[0])
        for result, wanted in zip(
            both(backend, distance_transform_edt, mask, sampling), expected, strict=True
        ):
            assert_same(result, wanted)
        for metric in ("taxicab", "chessboard"):
            expected = ndimage.distance_transform_cdt(mask, metric)
            assert_same(backend.run(distance_transform_cdt, mask, metric), expected)
    backend.assert_ran(algorithm if np.count_nonzero(np.array(shape) > 1) > 1 else "distance/tiles")


@pytest.mark.parametrize("metric", ["euclidean", "taxicab", "chessboard"])
@pytest.mark.parametrize("shape", [(40,), (21, 38), (7, 1, 9), (6, 9, 8), (3, 4, 3, 5)], ids=str)
def test_brute_force_names_the_last_of_the_nearest(backend, algorithm, rng, metric, shape):
    mask = mask_of(rng, shape, 0.03)
    sites = np.argwhere(~mask)[::-1]
    apart = abs(np.moveaxis(np.indices(shape), 0, -1)[..., None, :] - sites)
    order = {"euclidean": 2, "taxicab": 1, "chessboard": np.inf}[metric]
    lengths = np.linalg.norm(apart, order, axis=-1)
    distances, indices = both(backend, distance_transform_bf, mask, metric)
    assert_same(distances, lengths.min(-1).astype(float if order == 2 else "uint32"))
    assert_same(indices, np.moveaxis(sites[lengths.argmin(-1)], -1, 0).astype("int32"))
    assert_same(indices, ndimage.distance_transform_bf(mask, metric, None, False, True))


@pytest.mark.parametrize("shape", [(30,), (9, 14), (40, 2), (5, 1, 6), (23, 24, 23)], ids=str)
def test_scans_are_scipys(backend, rng, shape):
    mask = mask_of(rng, shape, 0.02)
    structure = rng.random((3,) * len(shape)) < 0.6
    for metric in [structure] if mask.size > 1000 else ["taxicab", "chessboard", structure]:
        expected = ndimage.distance_transform_cdt(mask, metric, return_indices=True)
        distances, indices = both(backend, distance_transform_cdt, mask, metric)
        assert_same(distances, expected[0])
        assert_same(indices, np.where(distances < 0, -1, expected[1]))
    backend.assert_ran("distance/waves")


def test_a_structure_of_any_dtype_is_a_mask(backend, rng):
    mask = mask_of(rng, (9, 9), 0.1)
    result = backend.run(distance_transform_cdt, mask, np.ones((3, 3)))
    assert_same(result, ndimage.distance_transform_cdt(mask))


def test_every_instruction_set_gives_scipys_results(instruction_set, rng):
    for shape, sites in [((70, 1100), 0.001), ((20, 50, 37), 0.01), ((3, 1030, 2), 0.2)]:
        mask, sampling = mask_of(rng, shape, sites), rng.uniform(0.1, 3, len(shape))
        expected = ndimage.distance_transform_edt(mask, return_indices=True)
        assert_same(distance_transform_edt(mask), expected[0])
        assert_same(distance_transform_edt(mask, None, False, True), expected[1])
        np.testing.assert_allclose(
            distance_transform_edt(mask, sampling),
            ndimage.distance_transform_edt(mask, sampling),
            1e-15,
        )


@pytest.mark.parametrize(
    "shape", [(70_000,), (2, 17_000), (66_000, 2), (2, 12_000), (2, 1500, 9)], ids=str
)
def test_long_axes(backend, shape):
    mask = np.ones(shape, bool)
    mask.flat[[5, 1200]] = False
    assert_same(backend.run(distance_transform_edt, mask), ndimage.distance_transform_edt(mask))
    assert_same(backend.run(distance_transform_cdt, mask), ndimage.distance_transform_cdt(mask))


@pytest.mark.parametrize("shape", [(70, 520), (12, 40, 44)], ids=str)
def test_blobs_of_every_width(backend, rng, shape):
    """Tiles that the outward search solves lie beside those where it gives up."""
    shape = shape if EMULATED else tuple(3 * side for side in shape)
    mask = ndimage.gaussian_filter(rng.random(shape), 3) > 0.5
    mask[: shape[0] // 2, ..., 20:220] = True
    for sampling in (None, rng.uniform(0.3, 3, len(shape))):
        expected = ndimage.distance_transform_edt(mask, sampling)
        result = backend.run(distance_transform_edt, mask, sampling)
        np.testing.assert_allclose(result, expected, 0 if sampling is None else 1e-15)


def test_indices_along_a_line_too_long_for_a_tile(backend, rng):
    mask = mask_of(rng, (2, 24_000), 0.001)
    result = backend.run(distance_transform_edt, mask, (2, 0.5), False, True)
    assert_same(result, ndimage.distance_transform_edt(mask, (2, 0.5), False, True))
    backend.assert_ran("distance/levels")


def test_eight_axes(backend, rng):
    mask = mask_of(rng, (2, 3, 2, 2, 2, 3, 2, 2), 0.01)
    assert_same(backend.run(distance_transform_edt, mask), ndimage.distance_transform_edt(mask))
    with pytest.raises(ValueError, match="indices would have 9 axes"):
        distance_transform_edt(mask, return_indices=True)


@pytest.mark.parametrize("shape", [(5,), (4, 90), (2, 3, 4)], ids=str)
def test_with_no_background_nothing_is_near(backend, shape):
    mask = np.ones(shape, bool)
    for function, argument, far in [
        (distance_transform_edt, None, np.float64("inf")),
        (distance_transform_edt, 0.3, np.float64("inf")),
        (distance_transform_cdt, "taxicab", np.int32(-1)),
        (distance_transform_bf, "chessboard", np.uint32(2**32 - 1)),
    ]:
        assert_same(backend.run(function, mask, argument), np.full(shape, far))
        distances, indices = both(backend, function, mask, argument)
        assert_same(distances, np.full(shape, far))
        assert_same(indices, np.full((len(shape), *shape), -1, "int32"))


@pytest.mark.parametrize("dtype", REALS)
def test_any_value_but_zero_is_foreground(backend, rng, dtype):
    image = noise(rng, (9, 12), dtype, 0.3)
    image[4, 4] = 0
    image = odd_bytes(rng, image) if dtype == "bool" else image
    expected = ndimage.distance_transform_edt(image != 0)
    assert_same(backend.run(distance_transform_edt, image), expected)


def test_layouts_and_outputs(any_backend, rng):
    image = mask_of(rng, (24, 20), 0.05).astype(">f4").T[::-1]
    expected = ndimage.distance_transform_edt(image, return_indices=True)
    for distances in (misaligned(np.zeros(image.shape), 8), np.zeros((24, 20), ">f8").T):
        out = any_backend.put(distances)
        indices = distance_transform_edt(any_backend.put(image), None, True, True, out)
        assert_same(any_backend.get(out).astype(float), expected[0])
        assert_same(any_backend.get(indices), expected[1])
    shared = any_backend.put(np.array(image, float, order="C"))
    assert distance_transform_edt(shared, distances=shared) is None
    assert_same(any_backend.get(shared), expected[0])


def test_empty_arrays_and_scalars(any_backend):
    distances, indices = both(any_backend, distance_transform_edt, np.ones((0, 3)))
    assert (distances.shape, indices.shape) == ((0, 3), (2, 0, 3))
    assert_same(any_backend.run(distance_transform_edt, np.array(0.0)), np.zeros(1))


@pytest.mark.parametrize(
    ("function", "arguments", "error", "words"),
    [
        (distance_transform_edt, {"sampling": (1, 2, 3)}, RuntimeError, "input rank"),
        (distance_transform_edt, {"sampling": (1, 0)}, ValueError, "sampling must have"),
        (distance_transform_edt, {"sampling": np.nan}, ValueError, "sampling must have"),
        (distance_transform_edt, {"return_distances": False}, RuntimeError, "at least one"),
        (distance_transform_edt, {"indices": np.zeros(3)}, RuntimeError, "return_indices must"),
        (distance_transform_edt, {"distances": np.zeros(3)}, RuntimeError, "shape"),
        (distance_transform_edt, {"distances": np.zeros((3, 3), "f4")}, RuntimeError, "float64"),
        (distance_transform_cdt, {"distances": np.zeros((3, 3))}, ValueError, "int32"),
        (distance_transform_cdt, {"metric": "euclidean"}, ValueError, "invalid metric"),
        (distance_transform_cdt, {"metric": np.ones((3, 5))}, ValueError, "equal to 3"),
        (distance_transform_cdt, {"metric": np.ones(3)}, RuntimeError, "2 axes"),
        (distance_transform_bf, {"metric": "far"}, RuntimeError, "not supported"),
    ],
)
def test_bad_arguments(function, arguments, error, words):
    with pytest.raises(error, match=words):
        function(np.eye(3), **arguments)


def test_results_that_32_bits_cannot_hold_are_refused():
    line = np.broadcast_to(True, 2**31)
    with pytest.raises(ValueError, match="indices are int32"):
        distance_transform_edt(line, return_indices=True)
    with pytest.raises(ValueError, match="32 bits"):
        distance_transform_cdt(line)


@pytest.mark.skipif(EMULATED, reason="the sanitizers take memory of their own")
def test_a_transform_takes_little_more_memory_than_its_result():
    program = """
import numpy as np, gimg
def kilobytes(field):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if field in line)
mask = np.ones((2000, 2000), bool)
mask[::97, ::89] = False
before = kilobytes("VmRSS")
with gimg.options(device="cpu"):
    gimg.ndimage.distance_transform_edt(mask)
print(kilobytes("VmHWM") - before)
"""
    assert 30_000 < int(subprocess.check_output([sys.executable, "-c", program])) < 50_000


def test_ctrl_c_ends_a_long_scan():
    mask = np.ones((6,) * 8, bool)
    with gimg.options(device="cpu"), interrupted():
        distance_transform_cdt(mask, np.ones((3,) * 8))
    assert _core._last_algorithm() == "distance/cpu_scans"
