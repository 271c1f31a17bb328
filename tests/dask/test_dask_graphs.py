"""What gimg.dask does before anything is computed: checks, names, sizes and options."""

import inspect
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import gimg
from gimg import _hooks, _options

from chunked import compute, da, dask, lazy
from support import EMULATED, assert_same, noise, to_device

ROTATION = np.array([[0.8, 0.6, -2.0], [-0.6, 0.8, 5.0]])
CROSS = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], bool)
QUANTILES = ["median", "nanmedian", "percentile", "nanpercentile", "quantile", "nanquantile"]
ARGUMENTS = {
    "median_filter": {"footprint": CROSS, "mode": "wrap"},
    "rank_filter": {"rank": 2, "size": (2, 5)},
    "percentile_filter": {"percentile": 20, "size": 3, "mode": ("mirror", "constant")},
    "minimum_filter": {"size": 4},
    "maximum_filter": {"footprint": CROSS},
    "grey_erosion": {"structure": np.eye(3)},
    "grey_dilation": {"structure": np.eye(4), "origin": -1},
    "inf_convolution": {"kernel": np.eye(3), "niter": 3, "periodic": (True, False)},
    # Only order 0 gives the same bits on every device.
    "affine_transform": {"matrix": ROTATION, "order": 0},
    "shift": {"shift": (0.5, -3), "order": 0},
    "rotate": {"angle": 30, "reshape": False, "order": 0},
}
each_function = pytest.mark.parametrize("name", ARGUMENTS)


def eager(name):
    return getattr(
        gimg if name in (*QUANTILES, "inf_convolution", "rolling_ball") else gimg.ndimage, name
    )


def build(name, array, **changes):
    return getattr(lazy, name)(array, **ARGUMENTS[name] | changes)


def ones(chunks_a_side=3):
    return da.ones((8 * chunks_a_side,) * 2, dtype="int16", chunks=8)


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


def test_gimg_does_not_import_dask_and_says_what_to_install():
    message = run_python(
        "import sys, gimg\n"
        "assert 'dask' not in sys.modules\n"
        "sys.modules['dask'] = None\n"
        "try: import gimg.dask\n"
        "except ImportError as error: print(error)"
    )
    assert "gimg[dask]" in message


@pytest.mark.parametrize("name", lazy.__all__)
def test_signatures_are_those_of_the_eager_functions(name):
    def described(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.kind, p.default) for p in parameters if p.name != "output_chunks"]

    assert described(getattr(lazy, name)) == described(eager(name))


@each_function
def test_building_computes_nothing(name):
    def unreadable(chunk):
        raise OSError("a chunk was read")

    result = build(name, ones().map_blocks(unreadable, meta=np.empty((0, 0), "int16")))
    assert (type(result._meta), result.dtype, result.shape) == (np.ndarray, "int16", (24, 24))
    with pytest.raises(OSError, match="a chunk was read"):
        compute(result)


@pytest.mark.parametrize(
    ("name", "bad"),
    [
        ("median_filter", {"mode": "around"}),
        ("median_filter", {"origin": 2}),
        ("median_filter", {"nan_policy": "raise"}),
        ("median_filter", {"mode": "constant", "cval": np.nan}),
        ("median_filter", {"output": complex}),
        ("rank_filter", {"rank": 10}),
        ("rank_filter", {"size": 3000}),
        ("percentile_filter", {"percentile": 101}),
        ("minimum_filter", {"size": None}),
        ("minimum_filter", {"axes": (0, 0)}),
        ("maximum_filter", {"mode": ("wrap",)}),
        ("grey_erosion", {"structure": np.full((3, 3), np.nan)}),
        ("grey_dilation", {"origin": 2}),
        ("grey_dilation", {"mode": None}),
        ("inf_convolution", {"kernel": np.ones(3)}),
        ("inf_convolution", {"kernel": np.full((3, 3), 0.5)}),
        ("inf_convolution", {"niter": -1}),
        ("inf_convolution", {"periodic": (True,) * 3}),
        ("inf_convolution", {"upper_saturation": 1, "lower_saturation": 2}),
        ("inf_convolution", {"block_size": 0}),
        ("affine_transform", {"matrix": np.eye(4)}),
        ("affine_transform", {"matrix": np.eye(2), "offset": (1, 2, 3)}),
        ("affine_transform", {"order": 6}),
        ("affine_transform", {"mode": "around"}),
        ("affine_transform", {"cval": np.nan}),
        ("shift", {"shift": (1, 2, 3)}),
        ("rotate", {"axes": (0, 0)}),
        ("rotate", {"angle": np.nan}),
    ],
)
def test_bad_arguments_raise_the_eager_error_at_once(name, bad):
    with pytest.raises((TypeError, ValueError, RuntimeError)) as expected:
        eager(name)(np.ones((24, 24), "int16"), **ARGUMENTS[name] | bad)
    with pytest.raises(expected.type) as actual:
        build(name, ones(), **bad)
    assert str(actual.value) == str(expected.value)


@each_function
def test_what_a_lazy_call_cannot_take(name):
    array = ones()
    with pytest.raises(ValueError, match=r"known chunk sizes.*compute_chunk_sizes"):
        build(name, array[array[:, 0] > 0])
    with pytest.raises(TypeError, match="datetime64"):
        build(name, array.astype("datetime64[s]"))
    for target in (np.empty((24, 24), "int16"), array):
        with pytest.raises(TypeError, match="to_zarr"):
            build(name, array, **{"out" if name == "inf_convolution" else "output": target})


@pytest.mark.parametrize("name", ["median_filter", "maximum_filter"])
def test_an_ignored_size_warns_once_and_names_the_caller(name):
    with pytest.warns(UserWarning, match="ignoring size") as caught:
        compute(build(name, ones(), size=3))
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("name", "argument", "value"),
    [
        ("median_filter", "footprint", CROSS),
        ("grey_erosion", "structure", np.eye(3)),
        ("inf_convolution", "kernel", np.eye(3)),
        ("affine_transform", "matrix", ROTATION),
    ],
)
class TestArraysAsArguments:
    def test_are_copied(self, rng, name, argument, value):
        array, mine = noise(rng, (9, 9), "float32"), value.copy()
        result = build(name, da.from_array(array, 4), **{argument: mine})
        mine[...] = 1
        assert_same(compute(result), eager(name)(array, **ARGUMENTS[name]))

    def test_may_be_lazy(self, name, argument, value):
        given = da.from_array(value, 2)
        assert build(name, ones(), **{argument: given}).name == build(name, ones()).name

    def test_may_be_on_the_device(self, gpu, name, argument, value):
        assert build(name, ones(), **{argument: to_device(value)}).name == build(name, ones()).name


def test_names_follow_every_argument():
    changes = {
        "median_filter": [{"footprint": ~CROSS}, {"cval": 1}, {"origin": 1}, {"output": "f4"}],
        "rank_filter": [{"rank": 3}, {"size": (2, 4)}, {"nan_policy": "omit"}],
        "maximum_filter": [{"mode": "mirror"}],
        "minimum_filter": [{"size": None, "footprint": CROSS}],
        "grey_erosion": [{"structure": 2 * np.eye(3)}],
        "inf_convolution": [{"kernel": np.eye(3)[::-1]}, {"niter": 4}, {"mix_is_min": False}],
        "affine_transform": [{"matrix": -ROTATION}, {"order": 1}, {"output_chunks": 5}],
        "shift": [{"shift": 1}, {"mode": "mirror"}],
        "rotate": [{"angle": 31}, {"reshape": True}],
    }
    names = [
        build(name, array, **change).name
        for name in ARGUMENTS
        for change in [{}, *changes.get(name, [])]
        for array in (ones(), ones() + 1)
    ]
    assert len(set(names)) == len(names)


def all_keys():
    return sorted(str(key) for name in ARGUMENTS for key in build(name, ones()).dask)


@pytest.mark.skipif(EMULATED, reason="slow to start, and runs no kernel")
def test_keys_are_the_same_in_another_process():
    code = "import test_dask_graphs as tests; print(tests.all_keys())"
    printed = run_python(code, PYTHONPATH=os.pathsep.join(sys.path), PYTHONHASHSEED="1")
    assert printed.strip() == str(all_keys())


@each_function
def test_graphs_grow_as_the_chunks_do(name):
    def edges_per_chunk(chunks_a_side):
        graph = build(name, ones(chunks_a_side)).dask
        return sum(map(len, graph.get_all_dependencies().values())) / chunks_a_side**2

    assert edges_per_chunk(12) < 1.3 * edges_per_chunk(6)


@pytest.mark.parametrize(
    ("name", "argument"),
    [("median_filter", "footprint"), ("grey_dilation", "structure"), ("inf_convolution", "kernel")],
)
def test_a_large_kernel_is_in_the_graph_once(rng, name, argument):
    array, kernel = noise(rng, (4, 60), "float32"), rng.random((5001, 3)).round()
    result = build(name, da.from_array(array, (4, 6)), **{argument: kernel})
    # The scheduler sends each task by itself.
    tasks = dask.optimize(result)[0].dask.values()
    assert sum(len(pickle.dumps(task)) > kernel.size for task in tasks) == 1
    assert_same(compute(result), eager(name)(array, **ARGUMENTS[name] | {argument: kernel}))


@pytest.fixture
def settings_in_tasks(monkeypatch):
    """Computes an array, and returns the device, threads and stream that its calls saw."""

    def run(array, scheduler):
        seen, place = set(), _hooks.place

        def spy(*arguments):
            device, stream = _options.chosen_device(None), _options.chosen_stream(None)
            seen.add((device, _options.chosen_threads(), stream))
            return place(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(_hooks, "place", spy)
            array.compute(scheduler=scheduler)
        return seen

    monkeypatch.delenv("GIMG_DEVICE", raising=False)
    monkeypatch.delenv("GIMG_THREADS", raising=False)
    return run


@pytest.mark.parametrize("scheduler", ["synchronous", "threads"])
@pytest.mark.parametrize("name", ["median_filter", "inf_convolution", "affine_transform"])
def test_tasks_take_the_options_of_the_build(settings_in_tasks, monkeypatch, name, scheduler):
    plain = build(name, ones())
    with gimg.options(device="cpu", threads=3, stream=1):
        chosen = build(name, ones())
    assert chosen.name != plain.name
    with gimg.options(device="cpu", threads=5, stream=2):
        assert settings_in_tasks(plain, scheduler) == {("auto", 1, None)}
    monkeypatch.setenv("GIMG_THREADS", "7")
    assert settings_in_tasks(plain, scheduler) == {("auto", 7, None)}
    assert settings_in_tasks(chosen, scheduler) == {("cpu", 3, None)}


@each_function
def test_a_client_needs_no_gpu_to_ask_for_one(name):
    with gimg.options(device="cuda:99"):
        result = build(name, ones())
    with pytest.raises((gimg.CudaError, ValueError), match="cuda:99"):
        compute(result)


@each_function
def test_numpy_chunks_on_the_gpu(gpu, rng, name):
    array = noise(rng, (30, 41), "float32")
    with gimg.options(device="cuda"):
        result = build(name, da.from_array(array, 16))
    assert_same(compute(result), eager(name)(array, **ARGUMENTS[name]))


@pytest.mark.skipif(EMULATED, reason="needs a real GPU")
@pytest.mark.parametrize("chunks", [(64, 50), ((1, 0, 99, 50), (129, 2))])
@each_function
def test_cupy_chunks_give_cupy_chunks(gpu, rng, name, chunks):
    cupy = pytest.importorskip("cupy")
    array = noise(rng, (150, 131), "float32")
    result = build(name, da.from_array(cupy.asarray(array), chunks))
    expected = eager(name)(array, **ARGUMENTS[name])
    assert isinstance(result._meta, cupy.ndarray)
    assert_same(compute(result).get(), expected)
    assert_same(result.compute(scheduler="threads").get(), expected)
