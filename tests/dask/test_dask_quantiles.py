"""gimg.dask's medians, percentiles and quantiles."""

import math

import numpy as np
import pytest

import gimg

from chunked import compute, cut_at_random, da, dask, lazy
from support import EMULATED, REALS, assert_equal, noise

NAMES = ["median", "nanmedian", "percentile", "nanpercentile", "quantile", "nanquantile"]
METHODS = ["linear", "lower", "higher", "midpoint", "nearest"]
SOME_Q = [0.3, 1, [0.1, 0.5], np.float32(0.25), np.array([[0.0], [1.0]]), []]
each_function = pytest.mark.parametrize("name", NAMES)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def values_of(result):
    """A chunk with no axes is a NumPy scalar, as in Dask's own reductions."""
    values = compute(result) if result.ndim else np.asarray(result.compute())
    assert (values.dtype, values.shape) == (result.dtype, result.shape)
    return values


@each_function
def test_random_calls_equal_the_eager_ones(rng, name):
    for _ in range(25):
        ndim = rng.integers(1, 5)
        array = noise(rng, rng.integers(1, 8, ndim), pick(rng, REALS), 0.1)
        axes = rng.permutation(ndim)[: rng.integers(ndim + 1)]
        arguments = {"axis": pick(rng, [None, -1, 0, tuple(axes)]), "keepdims": rng.random() < 0.5}
        if "median" not in name:
            arguments |= {"q": pick(rng, SOME_Q), "method": pick(rng, METHODS)}
        with dask.config.set({"array.chunk-size": pick(rng, [1, 200, "1MiB"])}):
            result = getattr(lazy, name)(cut_at_random(rng, array), **arguments)
        assert_equal(values_of(result), np.asarray(getattr(gimg, name)(array, **arguments)))


def test_a_stack_of_frames_against_numpy(rng):
    frames = noise(rng, (9, 20, 30), "float64")
    frames[rng.random(frames.shape) < 0.1] = np.nan
    stack = da.from_array(frames.astype(">f8"), (1, 8, 30))
    assert_equal(compute(lazy.nanmedian(stack, 0)), np.nanmedian(frames, 0))
    result = lazy.nanpercentile(stack, da.from_array([1, 99]), (2, 1))
    assert_equal(compute(result), np.nanpercentile(frames, [1, 99], (2, 1)))
    assert lazy.median(np.float32(3)).compute() == 3


@pytest.mark.parametrize("shape", [(0,), (0, 0), (0, 4), (3, 0, 2)], ids=str)
def test_empty_arrays(rng, shape):
    for axis in None, 0, -1:
        array = np.zeros(shape, "int16")
        result = lazy.percentile(cut_at_random(rng, array), [1, 2], axis)
        assert_equal(compute(result), gimg.percentile(array, [1, 2], axis))


def test_other_chunks_stay_while_they_are_small():
    frames = da.ones((50, 100, 90), chunks=(1, (30, 70), 45))
    assert lazy.median(frames, 0).chunks == ((30, 70), (45, 45))
    assert lazy.quantile(frames, [0, 1], 2, keepdims=True).chunks == (
        (2,),
        *frames.chunks[:2],
        (1,),
    )


@pytest.mark.parametrize("chunks", [(1, 64, 64), (10, 32, 32), (1, (4, 60), 64), (50, 64, 64)])
@pytest.mark.parametrize("count", [100, 400])
def test_other_chunks_shrink_to_dasks_size(chunks, count):
    frames = da.ones((count, 64, 64), dtype="uint16", chunks=chunks)
    limit = max(40_000, 2 * math.prod(frames.chunksize))
    with dask.config.set({"array.chunk-size": "40kB"}):
        joined_bytes = 2 * count * math.prod(lazy.median(frames, 0).chunksize)
    assert limit / 2 <= joined_bytes <= limit


@each_function
def test_building_computes_nothing_and_checks_the_arguments(name):
    def unreadable(chunk):
        raise OSError("a chunk was read")

    array = da.ones((4, 6), chunks=2).map_blocks(unreadable, meta=np.empty((0, 0)))
    function, q = getattr(lazy, name), [] if "median" in name else [0.5]
    with pytest.raises(OSError, match="a chunk was read"):
        function(array, *q).compute()
    with pytest.raises(np.exceptions.AxisError):
        function(array, *q, axis=2)
    with pytest.raises(TypeError, match="to_zarr"):
        function(array, *q, out=np.zeros(()))
    with pytest.raises(TypeError, match="complex"):
        function(array * 1j, *q)
    with pytest.raises(ValueError, match="known chunk sizes"):
        function(array[array[:, 0] > 0], *q)
    if q:
        with pytest.raises(ValueError, match="range"):
            function(array, 101)
        with pytest.raises(ValueError, match="method"):
            function(array, *q, method="hazen")


def test_names_follow_every_argument():
    array = da.ones((4, 4), chunks=2)
    changes = [{}, {"q": 0.6}, {"q": [0.5]}, {"axis": 1}, {"keepdims": True}, {"method": "lower"}]
    names = [
        function(**{"a": array, "q": 0.5, "axis": 0} | change).name
        for function in (lazy.quantile, lazy.nanquantile, lazy.percentile)
        for change in [*changes, {"a": array + 1}]
    ]
    assert len(set(names)) == len(names)
    assert lazy.quantile(array, 0.5, 0).name == names[0]


def test_many_quantiles_travel_apart_from_the_tasks(rng):
    array, q = noise(rng, (5, 6), "float64"), rng.random(2000)
    assert_equal(compute(lazy.quantile(da.from_array(array, 2), q, 0)), np.quantile(array, q, 0))


@pytest.mark.skipif(EMULATED, reason="needs a real GPU")
def test_cupy_chunks_give_cupy_chunks(gpu, rng):
    cupy = pytest.importorskip("cupy")
    frames = noise(rng, (9, 20, 30), "float32")
    result = lazy.median(da.from_array(cupy.asarray(frames), (2, 8, 30)), 0)
    assert_equal(compute(result).get(), np.median(frames, 0))
