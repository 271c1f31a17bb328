"""The call path against the stand-in runtime: streams, two devices, faults and huge shapes."""

import ctypes
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gimg
from gimg import _core

from calls import CALLS, each_call, each_operation, median, on_cpu
from stand_in import current_device, log_of, needs_stand_in, setting, steps_of, variable
from support import assert_same, noise, to_device

pytestmark = needs_stand_in


def test_work_runs_on_the_arrays_stream_and_does_not_wait():
    image, output = (to_device(np.zeros((9, 9))).changed(stream=70) for _ in range(2))
    assert log_of(lambda: median(image, output)) == ["launch on 70 of device 0"]


def test_another_stream_is_joined_before_and_after():
    image, output = (to_device(np.zeros((9, 9))).changed(stream=stream) for stream in (70, 80))
    with gimg.options(stream=90):
        steps = steps_of(lambda: median(image, output))
    assert steps == [
        "wait for 70 on 90",
        "wait for 80 on 90",
        "launch on 90",
        "wait for 90 on 70",
        "wait for 90 on 80",
    ]


@each_operation
def test_work_runs_on_the_arrays_device(rng, operation):
    image = noise(rng, (40, 70), "float32")
    placed = to_device(image, device=1)
    assert all(line.endswith("device 1") for line in log_of(lambda: operation(placed)))
    assert current_device() == 0
    assert_same(operation(placed).get(), on_cpu(operation, image))
    with pytest.raises(ValueError, match=r"on GPU 1 and .* on GPU 0"):
        operation(placed, to_device(image, device=0))


@each_call
def test_no_call_on_device_arrays_waits_or_leaves_their_device(call):
    image = to_device(np.zeros((20, 40), "float32"), device=1).changed(stream=70)
    log = log_of(lambda: call(image))
    assert any(line.startswith("launch") for line in log)
    assert all(line.endswith("device 1") and "host waits" not in line for line in log)
    assert current_device() == 0


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("placement", ["host", "strided"])
def test_a_failure_at_each_runtime_call_leaks_nothing(rng, name, placement):
    image = noise(rng, (6, 16), "float32")[:, ::2]
    placed = image if placement == "host" else to_device(image).changed(stream=70)
    with gimg.options(device="cuda:0"):
        expected = _core._read_to_host(CALLS[name](placed), "the result")
        live = variable("live").value
        for nth in itertools.count(1):
            with setting("fail_in", nth):
                try:
                    result = CALLS[name](placed)
                except (gimg.CudaError, MemoryError):
                    result = None
                failed = variable("fail_in").value == 0
            assert failed == (result is None)
            if not failed:
                assert_same(_core._read_to_host(result, "the result"), expected)
            del result
            assert (variable("live").value, variable("open_ranges").value) == (live, 0)
            if not failed:
                break
    assert nth > 5


@each_call
def test_a_range_names_the_algorithm(any_backend, call):
    call(any_backend.put(np.zeros((6, 8), "float32")))
    name = variable("range", ctypes.c_char * 64).value.decode()
    assert (name, variable("open_ranges").value) == (f"gimg {_core._last_algorithm()}", 0)


@pytest.fixture
def dry_run():
    with setting("dry_run", True):
        yield


STEPS = ["grey_closing", "white_tophat", "morphological_laplace"]
HUGE_SHAPES = [(60_000, 60_000), (70_000, 256, 256), (1, 10**8), (10**8, 1), (2, 2**32), (2**32, 2)]


@pytest.mark.usefixtures("dry_run")
@pytest.mark.parametrize("shape", HUGE_SHAPES)
@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
@pytest.mark.parametrize("device", [0, 1])
def test_huge_shapes_get_legal_launches_and_need_no_scratch(shape, dtype, device):
    image, output = (_core._empty(shape, dtype, device) for _ in range(2))
    frames = (1,) * (len(shape) - 2)
    calls = [
        *(lambda n=n: gimg.MedianFilter(shape, (n, n))(image, output) for n in (3, 5, 7)),
        *(
            lambda n=n: gimg.inf_convolution(image, np.eye(n).reshape(*frames, n, n), output)
            for n in (3, 36, 99)
        ),
        lambda: gimg.Padding(shape, 0)(image, output),
        lambda: gimg.affine_transformation(image, np.eye(len(shape) + 1), output=output),
        lambda: gimg.ndimage.correlate(image, np.eye(9), output, axes=(-2, -1)),
        lambda: gimg.ndimage.gaussian_filter1d(image, 2, output=output),
    ]
    for call in calls:
        with setting("room", 2**20, ctypes.c_size_t):  # so no copies in another order
            assert any(line.startswith("launch") for line in log_of(call))


@pytest.mark.usefixtures("dry_run")
@pytest.mark.parametrize("shape", HUGE_SHAPES)
@pytest.mark.parametrize("dtype", ["uint8", "float64"])
@pytest.mark.parametrize("device", [0, 1])
def test_min_plus_needs_at_most_one_array_of_scratch(shape, dtype, device):
    image, output = (_core._empty(shape, dtype, device) for _ in range(2))
    room = int(np.prod(shape)) * np.dtype(dtype).itemsize + 2**21
    disc = np.where(np.hypot(*np.ogrid[-90:91, -90:91]) <= 90, 1, np.inf)
    for kernel in np.eye(3), np.ones((60, 60)), np.ones((2000, 2000)), disc:
        weights = kernel[(None,) * (len(shape) - 2)]
        with setting("room", room, ctypes.c_size_t):
            assert gimg.inf_convolution(image, weights, output, niter=11) is output


@pytest.mark.usefixtures("dry_run")
@pytest.mark.parametrize("shape", [(100, 100), (2048, 2048), *HUGE_SHAPES])
@pytest.mark.parametrize(
    "footprint", [(15, 15), (31, 31), (127, 127), (513, 513), (2047, 2047), (1, 100_001)]
)
@pytest.mark.parametrize("device", [0, 1])
def test_large_medians_take_bounded_scratch(shape, footprint, device):
    image, output = (_core._empty(shape, "uint8", device) for _ in range(2))
    largest = variable("largest", ctypes.c_size_t)
    largest.value = 0
    gimg.MedianFilter(shape, footprint)(image, output)
    assert _core._last_algorithm().startswith(("median/box", "median/brackets", "median/sliding"))
    assert largest.value < np.prod(shape) + 64e6


@pytest.mark.usefixtures("dry_run")
@pytest.mark.parametrize("mode", ["constant", "nearest"])
@pytest.mark.parametrize("order", range(6))
def test_splines_take_one_array_of_scratch_and_only_for_fractions(order, mode):
    stack, output = (_core._empty((3, 4000, 4000), "float32", 0) for _ in range(2))
    largest = variable("largest", ctypes.c_size_t)
    for angle, arrays in (30, 1.02 * (order > 1)), (90, 0):
        largest.value = 0
        gimg.ndimage.rotate(stack, angle, (1, 2), False, output, order, mode)
        assert largest.value < arrays * 3 * 4000 * 4000 * 4 + 2**20


@pytest.mark.usefixtures("dry_run")
@pytest.mark.parametrize(
    ("name", "dtype", "arrays"),
    [
        *itertools.product(STEPS, ["float32"], [1]),
        *itertools.product(STEPS, ["float16"], [2]),
        *zip(STEPS, ["float64"] * 3, [1, 1, 2], strict=True),  # 2 is one of float64
    ],
)
def test_morphology_holds_a_second_array_only_for_a_narrower_output(name, dtype, arrays):
    image, output = (_core._empty((4000, 4000), each, 0) for each in ("float32", dtype))
    largest = variable("largest", ctypes.c_size_t)
    largest.value = 0
    getattr(gimg.ndimage, name)(image, 15, output=output)
    assert largest.value // (4000 * 4000 * 4) == arrays


@pytest.mark.usefixtures("dry_run")
def test_a_median_is_planned_alike_whatever_came_before():
    def scratch(shape, dtype, device, side):
        image, largest = _core._empty(shape, dtype, device), variable("largest", ctypes.c_size_t)
        output, largest.value = _core._empty(shape, dtype, device), 0
        gimg.MedianFilter(shape, side)(image, output)
        return largest.value, _core._last_algorithm()

    def alone(case):
        with ThreadPoolExecutor(1) as new_thread:
            return new_thread.submit(scratch, *case).result()

    shapes, dtypes = [(300, 300), (3000, 3000)], ["uint8", "float64"]
    cases = list(itertools.product(shapes, dtypes, (0, 1), (101, 301)))
    expected = {case: alone(case) for case in cases}
    for pair in itertools.permutations(cases, 2):
        assert [scratch(*case) for case in pair] == [expected[case] for case in pair]
