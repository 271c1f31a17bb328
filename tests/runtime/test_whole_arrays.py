"""What the call path promises, for the operations that need their arrays whole."""

import ctypes
import itertools
import os

import numpy as np
import pytest

import gimg
from gimg import _core, _placement, ndimage, tomo

from random_calls import blaming
from stand_in import log_of, needs_stand_in, setting, variable
from support import EMULATED, Exported, assert_same, to_device
from whole_calls import WHOLE_MAKERS, on_host

ROUNDS = int(os.environ.get("GIMG_FUZZ_ROUNDS", 12 if EMULATED else 30))

FLOODS = {
    "trees": ndimage.binary_fill_holes,
    "queue": lambda image: ndimage.binary_fill_holes(image, np.tri(3)),
}
# Each takes an image of small integers, and with these, every planner is reached.
CALLS = FLOODS | {
    "label": lambda image: ndimage.label(image, output="uint8"),
    "distances": lambda image: ndimage.distance_transform_edt(image, return_indices=True),
    "scans": lambda image: ndimage.distance_transform_cdt(image, return_indices=True),
    "extrema": lambda image: ndimage.extrema(image, image, [1, 2]),
    "histogram": lambda image: ndimage.histogram(image, 0, 4, 4, image, [1, 2]),
    "regions": lambda image: gimg.regions(image, image),
    "ramps": lambda image: gimg.pad(image, (1, 0), "linear_ramp"),
    "median margins": lambda image: gimg.pad(image, (0, 1), "median"),
    "boxes": ndimage.find_objects,
    "indices": ndimage.value_indices,
}


# These can be cut into blocks, but change the shape.
REDUCTIONS = {
    "median": lambda image: gimg.median(image, 0),
    "percentiles": lambda image: gimg.percentile(gimg.pad(image, 100, "wrap"), [10, 50]),
}


def numbers_in(result):
    if isinstance(result, dict):
        result = [[*result], [*result.values()]]
    if isinstance(result, list):
        return [number for each in result for number in numbers_in(each)]
    return np.ravel(result).tolist()


def outcome(function, arrays, arguments, device):
    try:
        with gimg.options(device=device):
            return numbers_in(on_host(function(*arrays, **arguments)))
    except ValueError as error:
        return [repr(error)]


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("name", WHOLE_MAKERS)
def test_random_calls_on_a_gpu_and_the_cpu(rng, name):
    (maker, function), compared = WHOLE_MAKERS[name], 0
    for turn in range(ROUNDS):
        arrays, arguments = maker(rng, function.__name__)
        with blaming([(each.dtype, each.shape) for each in arrays], arguments):
            expected = outcome(function, arrays, arguments, "cpu")
            actual = outcome(
                function, map(to_device, arrays) if turn % 3 else arrays, arguments, "cuda"
            )
            if function in (ndimage.variance, ndimage.standard_deviation):
                np.testing.assert_allclose(actual, expected, 1e-11)
            else:
                np.testing.assert_equal(np.array(actual).tolist(), np.array(expected).tolist())
        compared += bool(expected) and "Error" not in str(expected[0])
    assert compared >= ROUNDS / 2


def held():
    host_blocks = variable("host_blocks").value - variable("pinned_blocks").value
    return host_blocks, variable("live").value, variable("open_ranges").value


@needs_stand_in
@pytest.mark.parametrize("call", (CALLS | REDUCTIONS).values(), ids=CALLS | REDUCTIONS)
@pytest.mark.parametrize("countdown", ["fail_in", "host_fail_in"])
def test_a_failure_at_each_step_leaks_nothing(rng, any_backend, call, countdown):
    image = any_backend.put(rng.integers(0, 4, (3, 10), "int16")[:, ::2])
    expected, before = on_host(call(image)), held()
    for nth in itertools.count(1):
        with setting(countdown, nth):
            try:
                result = call(image)
            except (gimg.CudaError, MemoryError):
                result = None
            failed = variable(countdown).value == 0
        if result is not None or not failed:
            np.testing.assert_equal(on_host(result), expected)
        del result
        _core._empty((1,), "uint8", 0)  # freeing this also retries a free that failed
        assert held() == before
        if not failed:
            break
    assert nth > 1 or (countdown == "fail_in" and not any_backend.on_gpu)


@needs_stand_in
@pytest.mark.parametrize("device", [0, 1])
@pytest.mark.parametrize(
    "shape", [(60_000, 60_000), (70_000, 256, 256), (10**8,), (2, 2**32), (2**32, 2)], ids=str
)
def test_huge_shapes_get_legal_launches(shape, device):
    with setting("dry_run", True):
        image = _core._empty(shape, "uint8", device)
        assert ndimage.distance_transform_edt(image).shape == shape
        for mode in "mean", "linear_ramp":
            assert gimg.pad(image, 1, mode).shape == tuple(side + 2 for side in shape)
        assert ndimage.median(image, image, _core._empty((10**6,), "int64", device)).shape == (
            10**6,
        )


@needs_stand_in
@pytest.mark.parametrize("call", FLOODS.values(), ids=FLOODS)
def test_a_flood_never_waits(call):
    image = to_device(np.zeros((20, 40)), device=1).changed(stream=70)
    log = log_of(lambda: call(image))
    assert any(line.startswith("launch") for line in log)
    assert all(line.endswith("device 1") and "host waits" not in line for line in log)


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_limit_that_the_arrays_exceed(call):
    with gimg.options(device="cuda:0", memory_limit=10_000), pytest.raises(MemoryError):
        call(np.ones((200, 200), "int16"))


# These can be cut into blocks, but not along every axis.
WHOLE_AXES = {
    "all axes": lambda image: gimg.percentile(image, [1, 99]),
    "long lines": lambda image: gimg.median(image.reshape(2, -1), 1),
    "stripes": lambda image: tomo.remove_stripes(image.reshape(-1, 4), 3),
    "projection": lambda image: tomo.project(image, [0, 1]),
    "reconstruction": lambda image: tomo.fbp(image, np.linspace(0, 3, len(image))),
}


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("call", WHOLE_AXES.values(), ids=WHOLE_AXES)
def test_a_limit_that_whole_axes_exceed(monkeypatch, rng, call):
    monkeypatch.setattr(_placement, "_warned", set())
    monkeypatch.setattr(_placement, "_gpu_pays", lambda *_: True)
    image = rng.random((60, 60))
    with gimg.options(device="cpu"):
        expected = call(image)
    with (
        gimg.options(device="cuda:0", memory_limit=10_000),
        pytest.raises(MemoryError, match="memory_limit must be at least"),
    ):
        call(image)
    with (
        gimg.options(device="auto", memory_limit=10_000),
        pytest.warns(RuntimeWarning, match="using the CPU"),
    ):
        assert_same(call(image), expected)


@needs_stand_in
@pytest.mark.parametrize("shape", [(60_000, 60_000), (70_000, 256, 256), (10**8, 1), (2**30, 3)])
def test_huge_masks_get_legal_launches_and_8_bytes_a_pixel(shape):
    with setting("dry_run", True):
        image = _core._empty(shape, "bool", 0)
        for function in ndimage.binary_closing, ndimage.binary_fill_holes:
            output = _core._empty(shape, "bool", 0)
            with setting("room", 9 * int(np.prod(shape)), ctypes.c_size_t):
                assert function(image, output=output) is output


@needs_stand_in
def test_a_gpu_refuses_more_runs_than_it_can_number():
    with setting("dry_run", True):
        image = _core._empty((2**17, 2**16), "bool", 0)
        with pytest.raises(MemoryError):
            ndimage.binary_fill_holes(image, output=image)


@pytest.fixture
def far_corners(gpu):
    """Two labels, in the first and the last rows of over 2**31 pixels. The rest is label 1."""
    if gimg.info().gpus[0].memory_bytes < 2**35 and not EMULATED:
        pytest.skip("needs 32 GiB of GPU memory")
    rows, width = (70, 40) if EMULATED else (70_000, 31_000)
    ends = np.ones((3, width), "uint8")
    ends[0, 0], ends[2, -2:] = 0, 2
    return gimg.Padding(ends.shape, (np.r_[0, [1] * (rows - 2), 2], np.arange(width)), "edge")(
        to_device(ends)
    )


def test_measurements_of_over_2_to_the_31_pixels(far_corners):
    image, (rows, width) = far_corners, far_corners.shape
    areas = [rows * width - 3, 2]
    assert ndimage.sum_labels(image, image, [1, 2]).get().tolist() == [areas[0], 4]
    assert ndimage.maximum_position(image) == (rows - 1, width - 2)
    assert ndimage.median(image).get() == 1
    table = on_host(gimg.regions(image))
    assert (table["area"].tolist(), table["bbox-0"].tolist()) == (areas, [0, rows - 1])


def test_indices_among_over_2_to_the_31_pixels(far_corners):
    rows, width = far_corners.shape
    np.testing.assert_equal(
        on_host(ndimage.value_indices(far_corners, ignore_value=1)),
        {0: [[0], [0]], 2: [[rows - 1] * 2, [width - 2, width - 1]]},
    )


def test_distances_of_over_2_to_the_31_pixels(far_corners):
    rows, width = far_corners.shape
    result = ndimage.distance_transform_edt(far_corners)
    fields = result.__cuda_array_interface__
    last_row = {
        "shape": (width,),
        "strides": None,
        "data": (fields["data"][0] + 8 * (rows - 1) * width, False),
    }
    expected = np.sqrt((rows - 1) ** 2 + np.arange(width) ** 2)
    assert_same(on_host(Exported(fields | last_row)), expected)


@pytest.mark.usefixtures("gpu")
@pytest.mark.skipif(EMULATED, reason="needs a real library")
@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_results_are_of_the_inputs_library(rng, library):
    module, labels = pytest.importorskip(library), rng.integers(0, 4, (20, 30))
    placed = module.asarray(labels) if library == "cupy" else module.asarray(labels, device="cuda")
    for name, call in (CALLS | REDUCTIONS).items():
        np.testing.assert_equal(on_host(call(placed)), on_host(call(labels)), name)
    results = [*gimg.regions(placed, placed).values(), ndimage.mean(placed)]
    results += ndimage.value_indices(placed)[1]
    assert {type(each) for each in results} == {type(placed)}
