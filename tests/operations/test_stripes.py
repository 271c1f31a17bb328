import numpy as np
import pytest
from scipy import ndimage

import gimg
from gimg import _core, tomo

from references import remove_stripes
from stand_in import needs_stand_in, setting
from support import REALS, assert_equal, assert_same, noise

RUNS = [256, 512, 1024, 1536, 2048, 3072, 4096]  # the most that each thread block sorts


def check(backend, sinogram, size):
    assert_equal(backend.run(tomo.remove_stripes, sinogram, size), remove_stripes(sinogram, size))


@pytest.mark.parametrize("dtype", REALS)
def test_every_dtype_with_ties_and_extremes(backend, rng, dtype):
    check(backend, noise(rng, (2, 90, 11), dtype, 0.3), 5)
    backend.assert_ran("stripes/runs")


@pytest.mark.parametrize("dtype", ["float32", "int64"])
@pytest.mark.parametrize("run", RUNS)
def test_angles_around_each_run(backend, rng, run, dtype):
    for angles in run - 1, run, run + 1:
        check(backend, noise(rng, (angles, 3), dtype, 0.1), 3)
    backend.assert_ran("stripes/merges" if run == RUNS[-1] else "stripes/runs")


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64"])
@pytest.mark.parametrize("angles", [257, 771, 1030])
def test_merges_are_stable(backend, rng, angles, dtype):
    backend.take("stripes/merges")
    check(backend, noise(rng, (2, angles, 3), dtype, 0.5), 3)
    backend.assert_ran("stripes/merges")


def test_more_angles_than_16_bits_count(backend, rng):
    check(backend, noise(rng, (2**16 + 1, 2), "int16"), 2)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (25, 33), (3, 129), (2, 1, 3, 7, 5)])
@pytest.mark.parametrize("size", [1, 2, 4, 21, 131])
def test_shapes_and_sizes(backend, rng, shape, size):
    check(backend, noise(rng, shape, "uint16"), size)


def test_the_definition_in_numpy_and_scipy(backend, rng):
    sinogram = rng.poisson(20, (70, 50)).astype("float32")
    order = np.argsort(sinogram, axis=0, kind="stable")
    medians = ndimage.median_filter(np.sort(sinogram, axis=0), (1, 8))
    expected = np.take_along_axis(medians, np.argsort(order, axis=0), 0)
    assert_same(backend.run(tomo.remove_stripes, sinogram, 8), expected)


@pytest.mark.parametrize("dtype", ["uint32", "uint64"])
def test_keys_that_differ_in_few_bits(backend, rng, dtype):
    """Each column has its own bits, and a few outliers make the CPU sort the rest again."""
    shifts = np.arange(0, 8 * np.dtype(dtype).itemsize, 3, dtype)
    sinogram = rng.integers(0, 4, (100, len(shifts)), dtype) << shifts
    check(backend, sinogram, 3)
    check(backend, np.where(rng.random(sinogram.shape) < 0.02, ~sinogram, sinogram), 3)
    check(backend, np.full((100, 3), 7, dtype), 3)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_the_zeros_tie_and_so_do_all_nans(backend, dtype):
    column = np.array([0.0, -np.nan, -0.0, np.nan, 0.0, -np.nan, -0.0], dtype)
    ramp = np.arange(1, 8, dtype=dtype)
    result = backend.run(tomo.remove_stripes, np.stack([ramp, ramp, column, ramp, ramp], 1), 5)
    assert result[:, 2].tolist() == [1, 5, 2, 6, 3, 7, 4]
    assert backend.run(tomo.remove_stripes, column[:, None], 1).tobytes() == column.tobytes()


def test_stripes_go_and_the_object_stays(backend):
    theta = np.linspace(0, np.pi, 60)[:, None]
    clean = np.exp(-(((np.arange(96) - 48 - 20 * np.cos(theta)) / 25) ** 2))
    striped = clean + 0.3 * np.isin(np.arange(96), [20, 50, 51])
    assert abs(backend.run(tomo.remove_stripes, striped, 7) - clean).max() < 0.07


LAYOUTS = {
    "projections": lambda stack: stack[0].swapaxes(0, 1),
    "some rows of projections": lambda stack: stack[0, :, 1:4, 2:].swapaxes(0, 1),
    "scans": lambda stack: stack.swapaxes(1, 2),
    "angles first": lambda stack: stack.transpose(0, 2, 1, 3).copy().transpose(1, 2, 0, 3),
    "angles last": lambda stack: stack.transpose(0, 2, 3, 1).copy().swapaxes(2, 3),
    "fortran": lambda stack: np.asfortranarray(stack.swapaxes(1, 2)),
    "flipped and stepped": lambda stack: stack[:, ::-1, ::2, ::-1].swapaxes(1, 2),
    "broadcast": lambda stack: np.broadcast_to(stack[0, :, 0], (3, 30, 20)),
    "big-endian": lambda stack: stack[0].astype(">f4").swapaxes(0, 1),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(any_backend, rng, layout):
    sinograms = layout(noise(rng, (2, 30, 5, 20), "float32", 0.1))
    expected = remove_stripes(sinograms.astype("=f4"), 5)
    assert_equal(any_backend.run(tomo.remove_stripes, sinograms, 5), expected)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("shape", [(40, 6, 30), (40, 1, 180)])
def test_projections_stream_by_slices_or_by_columns(request, rng, device, shape):
    if device == "cuda":
        request.getfixturevalue("gpu")
    sinograms = noise(rng, shape, "float32").swapaxes(0, 1)
    with gimg.options(device=device, memory_limit=25_000):
        assert_equal(tomo.remove_stripes(sinograms, 6), remove_stripes(sinograms, 6))
    assert _core._last_cut()[0] > 1


def test_a_view_of_projections_is_not_copied(rng):
    """The limit holds the scratch, which is 1.5 times the input, but no copy besides."""
    sinograms = noise(rng, (64, 8, 64), "float32").swapaxes(0, 1)
    with gimg.options(device="cpu", memory_limit=2 * sinograms.nbytes):
        tomo.remove_stripes(sinograms, 3)
    assert _core._last_cut()[0] == 1


@needs_stand_in
@pytest.mark.parametrize("device", [0, 1])
@pytest.mark.parametrize("dtype", ["uint8", "float64"])
@pytest.mark.parametrize(
    "shape", [(700, 1801, 2048), (9, 4096, 70_000), (2**32 + 1, 2), (2, 2**31), (2**31, 2, 1)]
)
def test_huge_shapes_get_legal_launches(shape, dtype, device):
    with setting("dry_run", True):
        assert tomo.remove_stripes(_core._empty(shape, dtype, device), 21).shape == shape


@pytest.mark.parametrize("shape", [(0, 5), (5, 0), (0, 3, 4)])
def test_empty_sinograms(backend, shape):
    empty = np.zeros(shape, "int16")
    assert_equal(backend.run(tomo.remove_stripes, empty, 3), empty)


@pytest.mark.parametrize(
    ("sinogram", "size", "error", "message"),
    [
        (np.zeros(5), 3, ValueError, "at least 2 axes"),
        (np.zeros((5, 5), complex), 3, TypeError, "sinogram.*complex"),
        (np.zeros((5, 5)), 0, ValueError, "size must be from 1"),
        (np.zeros((5, 5)), 2.5, TypeError, "size"),
        (np.zeros((5, 5)), 2**22 + 1, ValueError, "size is limited"),
    ],
)
def test_bad_arguments(sinogram, size, error, message):
    with pytest.raises(error, match=message):
        tomo.remove_stripes(sinogram, size)
