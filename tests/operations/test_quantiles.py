"""gimg.median and its family, against NumPy."""

import ctypes
import itertools
import tracemalloc
import warnings

import numpy as np
import pytest

import gimg
from gimg import _core

from stand_in import needs_stand_in, setting
from support import EMULATED, FLOATS, REALS, Backend, assert_equal, forcing, noise, to_device

METHODS = ["linear", "lower", "higher", "midpoint", "nearest"]
NAMES = ["median", "nanmedian", "percentile", "nanpercentile", "quantile", "nanquantile"]
ALGORITHMS = [name for name in _core._algorithms() if name.startswith("quantile/")]


def run(backend, name, array, *args, **kwargs):
    result = getattr(gimg, name)(backend.put(array), *args, **kwargs)
    return result.get() if backend.name == "device" else np.asarray(result)


def in_double(name, array, *args, **kwargs):
    """NumPy's result in float64, where narrower dtypes neither overflow nor round twice."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.asarray(getattr(np, name)(array.astype(float), *args, **kwargs))


def by_sorting(lines, quantiles, omits_nan):
    """The two items around each quantile of each row."""
    ordered, counts = np.sort(lines), np.sum(lines == lines, axis=1)
    positions = np.multiply.outer(quantiles, counts - 1)
    is_nan = counts == 0 if omits_nan else counts < lines.shape[1]
    for to_rank in (np.floor, np.ceil):
        yield ordered[np.arange(len(lines)), np.where(is_nan, -1, to_rank(positions).astype(int))]


def assert_selects(backend, lines, quantiles, axis=1, omits_nan=True):
    array = lines if axis == 1 else lines.T.copy()
    name = "nanquantile" if omits_nan else "quantile"
    lower, upper = by_sorting(lines, quantiles, omits_nan)
    assert_equal(run(backend, name, array, quantiles, axis, method="lower"), lower)
    with np.errstate(all="ignore"):
        middle = lower.astype(float) / 2 + upper.astype(float) / 2
    result = run(backend, name, array, quantiles, axis, method="midpoint")
    sizes = np.nan_to_num(np.fmax(abs(lower.astype(float)), abs(upper.astype(float))), posinf=0)
    assert np.isclose(result, middle, 0, 3e-16 * sizes + 1e-323, equal_nan=True).all()


@pytest.fixture(params=ALGORITHMS)
def forced(request):
    """A back end on which one algorithm runs wherever it is legal."""
    on_cpu = "/cpu" in request.param
    if not on_cpu:
        request.getfixturevalue("gpu")
    with gimg.options(device="cpu" if on_cpu else "cuda:0"), forcing(request.param):
        yield Backend("cpu" if on_cpu else "device")
    assert _core._last_algorithm() == request.param


@pytest.mark.parametrize("dtype", REALS)
def test_each_algorithm_on_each_dtype(forced, rng, dtype):
    lines = noise(rng, (3, 30), dtype, 0.3)
    assert_selects(forced, lines, [0, 0.3, 0.5, 1], rng.integers(2))


@pytest.mark.parametrize("omits_nan", [False, True])
def test_each_algorithm_on_each_count_of_nan(forced, rng, omits_nan):
    lines = noise(rng, (6, 5), "float32")
    lines[np.tri(6, 5, -1, bool)] = [np.nan, -np.nan, np.nan] * 5
    assert_selects(forced, rng.permuted(lines, axis=1), [0.2, 0.5, 1], 0, omits_nan)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
def test_short_lines_of_each_length(backend, rng, dtype):
    for length in (1, 2, 3, 4, 5, 8, 9, 12, 13, 16, 17, 24, 25, 32, 33, 48, 49, 64, 65):
        count = rng.choice([1, 33, 129, 300]) if length <= 32 or not EMULATED else 9
        assert_selects(backend, noise(rng, (count, length), dtype, 0.02), [0.5, 0.9], length % 2)


def test_the_cpus_network_sorts_any_length(instruction_set, rng):
    with forcing("quantile/cpu_network"):
        for length in [*range(1, 70), 127, 128, 129, 1000]:
            frames = noise(rng, (length, 70), rng.choice(["uint8", "int16", "float32", "int64"]))
            every_rank = np.linspace(0, 1, length)
            result = gimg.quantile(frames, every_rank, 0, method="nearest")
            assert_equal(result, np.sort(frames, axis=0))


# Around what a thread block stages: of interleaved lines, of others, and of one.
@pytest.mark.parametrize(
    ("count", "length", "axis", "algorithm"),
    [
        (33, 100, 0, "staged"),
        (17, 400, 0, "staged"),
        (9, 1300, 0, "staged"),
        (2, 4000, 0, "staged"),
        (37, 4100, 0, "staged"),
        (9, 1000, 1, "staged"),
        (3, 1300, 1, "staged"),
        (1, 27_000, 1, "staged"),
        (1, 4 * 8192, 1, "passes"),
        (3, 4 * 8192 + 1, 0, "passes"),
    ],
)
@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_long_lines(backend, rng, count, length, axis, algorithm, dtype):
    assert_selects(backend, noise(rng, (count, length), dtype, 0.01), [0.01, 0.5], axis)
    backend.assert_ran(f"quantile/{algorithm}")


KINDS = {
    "flat": lambda rng, size: np.full(size, 7.0),
    "half dark": lambda rng, size: rng.random(size) * (np.arange(size) % 2),
    "few values": lambda rng, size: rng.integers(3, size=size) * 50.0,
    "rising": lambda rng, size: np.arange(size) / 64,
    "rising and falling": lambda rng, size: abs(np.arange(size) - size // 2) / 64,
    "narrow, with a hot pixel": lambda rng, size: np.append(rng.normal(100, 1e-3, size - 1), 255),
    "every magnitude": lambda rng, size: 2 ** rng.uniform(-100, 7, size),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("algorithm", ["cpu_partition", "cpu_counting", "staged", "passes"])
def test_ties_and_orders(request, rng, algorithm, kind):
    on_cpu = algorithm.startswith("cpu")
    if not on_cpu:
        request.getfixturevalue("gpu")
    quantiles = [0, 0.001, 0.25, 0.5, 0.75, 1]
    with gimg.options(device="cpu" if on_cpu else "cuda"), forcing(f"quantile/{algorithm}"):
        for dtype in ("uint8", "int32", "float32", "float64"):
            line = KINDS[kind](rng, 5000).astype(dtype)
            assert_equal(gimg.quantile(line, quantiles), in_double("quantile", line, quantiles))
            assert _core._last_algorithm() == f"quantile/{algorithm}"


@pytest.mark.parametrize(("size", "count"), [(30_000, 5), (30_000, 40), (1_100_000, 131)])
def test_many_quantiles_in_any_order(backend, rng, size, count):
    """The scratch holds fewer than these at once, or shared memory does."""
    line = noise(rng, size, "uint8" if size > 10**6 else "float32")
    quantiles = rng.random(count).round(2)
    assert_equal(run(backend, "quantile", line, quantiles), in_double("quantile", line, quantiles))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("count", [1, 2, 7])
def test_threads_share_long_lines(instruction_set, rng, dtype, count):
    lines, percents = noise(rng, (count, 200_003), dtype), [0.01, 50, 99.8]
    with gimg.options(threads=5):
        result = gimg.percentile(lines, percents, axis=1)
    assert_equal(result, in_double("percentile", lines, percents, axis=1))
    assert _core._last_algorithm() == "quantile/cpu_counting"


@pytest.mark.parametrize("method", METHODS)
def test_each_method_has_numpys_bits(backend, rng, method):
    for length in (1, 2, 5, 6, 11):
        frames, percents = rng.normal(size=(length, 20)), np.arange(0, 101, 2.5)
        result = run(backend, "percentile", frames, percents, 0, method=method.title())
        assert_equal(result, np.percentile(frames, percents, 0, method=method))


@pytest.mark.parametrize("dtype", REALS)
def test_medians_have_numpys_bits(backend, rng, dtype):
    for length in (5, 6, 70):
        frames = noise(rng, (length, 20), dtype)
        assert_equal(run(backend, "median", frames, 0), np.median(frames, 0))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", *FLOATS])
@pytest.mark.parametrize("name", NAMES[2:])
def test_results_have_numpys_dtype(dtype, name):
    frames = np.arange(12, dtype=dtype).reshape(4, 3)
    some_q = [0.5, [0.5], (0, 1), np.float64(0.5), np.float32([0.5]), np.array([[0, 1]]), 1]
    for q, method in itertools.product(some_q, METHODS):
        expected = getattr(np, name)(frames, q, 0, method=method)
        result = getattr(gimg, name)(frames, q, 0, method=method)
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape), (q, method)
        np.testing.assert_allclose(result, expected, 1e-3)


@pytest.mark.parametrize("keepdims", [False, True])
def test_any_axes(any_backend, rng, keepdims):
    array = noise(rng, (3, 4, 1, 5, 6), "float64")
    array[rng.random(array.shape) < 0.2] = np.nan
    for axis in (None, 0, -1, 2, (0, 1), (4, 0), [1, -2], (0, 3), (0, 1, 4), (0, 1, 2, 3, 4)):
        arguments = {"axis": axis, "keepdims": keepdims}
        expected = in_double("nanquantile", array, [0.1, 0.6], **arguments)
        assert_equal(run(any_backend, "nanquantile", array, [0.1, 0.6], **arguments), expected)
    assert_equal(run(any_backend, "median", array, ()), array)


def test_crops_and_other_layouts(forced, rng):
    array = noise(rng, (6, 5, 7), "int16")
    views = array[1:, 1:4, 2:], array[::-1, ::2, ::-3], array.T, array.astype(">i2")
    for view, axis in zip(views, [(1, 2), (0, 2), (1, 2), (0, 1)], strict=True):
        assert_equal(run(forced, "median", view, axis), np.median(view, axis))


def test_a_long_crop_is_read_where_it_lies(backend, rng):
    crop = noise(rng, (300, 200), "float32")[7:, 3:-5]
    assert_equal(run(backend, "quantile", crop, [0.3]), in_double("quantile", crop, [0.3]))


def test_infinities_and_huge_values(backend):
    """NumPy gives NaN or an infinity for most of these."""
    inf, most = np.inf, np.finfo(float).max
    pairs = np.array([[1, inf], [-inf, 1], [inf, inf], [-inf, inf], [most, most], [-most, most]])
    assert_equal(run(backend, "median", pairs, 1), np.array([inf, -inf, inf, np.nan, most, 0]))
    assert_equal(run(backend, "quantile", pairs, [0.0, 1.0], 1), pairs.T)
    expected = np.array([inf, -inf, inf, np.nan, most, -most / 2])
    np.testing.assert_allclose(run(backend, "quantile", pairs, 0.25, 1), expected, 1e-15)
    assert run(backend, "percentile", np.int8([-128, 127]), 50) == -0.5


def test_a_pick_keeps_all_64_bits(backend):
    line = np.uint64([2**64 - 1, 2**64 - 3, 2**64 - 2])
    assert run(backend, "quantile", line, 0.5, method="lower").item() == 2**64 - 2


def test_a_result_with_no_axes_is_a_scalar():
    assert type(gimg.median(np.float32([1, 2]))) is np.float32
    assert gimg.median(3) == 3
    out = np.zeros(())
    assert gimg.median([1, 2], out=out) is out
    assert out == 1.5


def test_empty_arrays(any_backend):
    empty = np.zeros((0, 3), "uint8")
    assert_equal(run(any_backend, "nanpercentile", empty, [1, 2], 0), np.full((2, 3), np.nan))
    assert np.isnan(run(any_backend, "median", empty))
    assert run(any_backend, "median", empty, 1).shape == (0,)
    assert run(any_backend, "quantile", np.ones((2, 3)), [], 0).shape == (0, 3)
    with pytest.raises(ValueError, match=r"no items along the axes.*uint8"):
        run(any_backend, "quantile", empty, 0.5, 0, method="lower")
    out = any_backend.put(np.zeros(3, "float32"))
    gimg.quantile(any_backend.put(empty), 0.5, 0, out, method="lower")
    assert np.isnan(any_backend.get(out)).all()


def test_out(any_backend):
    frames = np.float32([[1, 250, 2**24], [2, 400, 2**24 + 2]])
    for dtype, expected in [("f8", [1.5, 325, 2**24 + 1]), ("u1", [2, 255, 255])]:
        out = any_backend.put(np.zeros(6, dtype)[::2])
        assert gimg.median(any_backend.put(frames), 0, out) is out
        assert_equal(any_backend.get(out), np.array(expected, dtype))


def test_out_may_be_a_part_of_the_input(rng):
    frames = noise(rng, (5, 3000), "float32")
    expected, others = np.median(frames, 0), frames[1:].copy()
    gimg.median(frames, 0, frames[0], overwrite_input=True)
    assert_equal(frames[0], expected)
    assert_equal(frames[1:], others)


@pytest.mark.usefixtures("gpu")
def test_q_on_the_gpu():
    assert_equal(gimg.percentile([0, 10], to_device(np.array([10, 50]))), np.array([1.0, 5.0]))


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"q": 101}, ValueError, r"range \[0, 100\]"),
        ({"q": [1, np.nan]}, ValueError, "range"),
        ({"q": "high"}, TypeError, "q must be real"),
        ({"q": None}, TypeError, "q must be real"),
        ({"q": np.ones((1,) * 8), "axis": 0}, ValueError, "9 axes"),
        ({"method": "weibull"}, ValueError, "method must be one of 'linear'"),
        ({"axis": 2}, np.exceptions.AxisError, "axis 2 is out of bounds"),
        ({"axis": (0, -2)}, ValueError, "unique"),
        ({"axis": 0.5}, TypeError, "integer"),
        ({"axis": 0, "out": np.zeros(2)}, ValueError, "out must have shape"),
        ({"out": np.zeros((), complex)}, TypeError, "out"),
        ({"a": np.ones(3, complex)}, TypeError, "complex"),
        ({"a": np.ma.masked_equal([1, 2], 2)}, (TypeError, ValueError), "mask"),
    ],
)
def test_refusals(arguments, error, words):
    with pytest.raises(error, match=words):
        gimg.percentile(**{"a": np.ones((2, 3)), "q": 50} | arguments)


def test_a_memmap_of_frames_streams(any_backend, rng, tmp_path):
    np.save(tmp_path / "frames.npy", noise(rng, (9, 60, 70), "float32").astype(">f4"))
    frames = np.load(tmp_path / "frames.npy", mmap_mode="r")
    with gimg.options(memory_limit=40_000):
        result = gimg.percentile(frames, [10, 50], axis=0, keepdims=True)
    assert _core._last_cut()[0] >= 4
    assert_equal(result, in_double("percentile", frames, [10, 50], axis=0, keepdims=True))


def test_a_store_of_frames_is_read_in_slabs(rng):
    frames = noise(rng, (16, 256, 256), "uint16")
    zarr = pytest.importorskip("zarr")
    stored = zarr.create_array({}, data=frames, chunks=(16, 64, 64), compressors=None)
    tracemalloc.start()
    with gimg.options(device="cpu", memory_limit=300_000):
        result = gimg.median(stored, axis=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_equal(result, np.median(frames, axis=0))
    assert peak < frames.nbytes
    assert gimg.median(stored) == np.median(frames)


@needs_stand_in
@pytest.mark.parametrize("device", [0, 1])
@pytest.mark.parametrize("shape", [(60_000, 60_000), (70_000, 256, 256), (2, 2**32), (2**32, 3)])
def test_huge_shapes_get_legal_launches(shape, device):
    with setting("dry_run", True):
        image = _core._empty(shape, "uint8", device)
        for axis in (None, 0, -1):
            kept = () if axis is None else tuple(np.delete(shape, axis))
            assert gimg.quantile(image, [0.1, 0.5], axis, method="lower").shape == (2, *kept)


@pytest.mark.usefixtures("gpu")
def test_over_2_to_the_32_items():
    """The lowest byte is nearly all of them."""
    if gimg.info().gpus[0].memory_bytes < 2**34:
        pytest.skip("needs 16 GiB of GPU memory")
    zeros = 2**15 if EMULATED else 2**32 + 5
    line = gimg.pad(to_device(np.uint8([9, 3, 6])), (zeros, 0))
    ranks = np.array([zeros - 1, zeros, zeros + 1, zeros + 2])
    result = gimg.quantile(line, ranks / (zeros + 2), method="nearest")
    assert_equal(result.get(), np.uint8([0, 3, 6, 9]))


@needs_stand_in
@pytest.mark.parametrize("shape", [(40_000,), (3, 100_000), (64, 2**20), (2**20, 2**7)], ids=str)
def test_scratch_is_within_the_inputs_size(shape):
    with setting("dry_run", True):
        image, quantiles = _core._empty(shape, "float32", 0), np.linspace(0, 1, 9)
        for axis in (0, -1):
            out = _core._empty((9, *np.delete(shape, axis)), "float64", 0)
            with setting("room", 4 * int(np.prod(shape)), ctypes.c_size_t):
                assert gimg.quantile(image, quantiles, axis, out) is out
