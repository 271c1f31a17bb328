"""The call path against the stand-in runtime: streams, two devices, faults and huge shapes."""

import ctypes
import itertools

import numpy as np
import pytest

import gimg
from gimg import _core

from operations import each_operation, median, on_cpu
from support import EMULATED, assert_same, noise, to_device

pytestmark = pytest.mark.skipif(not EMULATED, reason="needs `make test-kernels`")


def variable(name, kind=ctypes.c_int):
    return kind.in_dll(ctypes.CDLL(_core.__file__), f"emulator_{name}")


def log_of(call):
    log = variable("log", ctypes.c_char * 4096)
    log.value = b""
    call()
    return log.value.decode().splitlines()


def current_device():
    device = ctypes.c_int()
    ctypes.CDLL(_core.__file__).cudaGetDevice(ctypes.byref(device))
    return device.value


def test_work_runs_on_the_arrays_stream_and_does_not_wait():
    image, output = (to_device(np.zeros((9, 9))).changed(stream=70) for _ in range(2))
    assert log_of(lambda: median(image, output)) == ["launch on 70 of device 0"]


def test_another_stream_is_joined_before_and_after():
    image, output = (to_device(np.zeros((9, 9))).changed(stream=stream) for stream in (70, 80))
    with gimg.options(stream=90):
        steps = [
            line.removesuffix(" of device 0") for line in log_of(lambda: median(image, output))
        ]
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


@each_operation
@pytest.mark.parametrize("placement", ["host", "strided"])
def test_a_failure_at_each_runtime_call_leaks_nothing(rng, operation, placement):
    image = noise(rng, (20, 70), "float32")[:, ::2]
    placed = image if placement == "host" else to_device(image).changed(stream=70)
    live, countdown = variable("live").value, variable("fail_in")
    with gimg.options(device="cuda:0"):
        operation(placed)
        for nth in itertools.count(1):
            countdown.value = nth
            try:
                result = operation(placed)
            except (gimg.CudaError, MemoryError):
                assert variable("live").value == live
                continue
            break
    assert nth > 5
    assert countdown.value == 1, "a failure was swallowed"
    countdown.value = 0
    assert_same(result if placement == "host" else result.get(), on_cpu(operation, image))


@pytest.fixture
def dry_run():
    variable("dry_run").value = True
    yield
    variable("dry_run").value = False


HUGE_SHAPES = [(60_000, 60_000), (70_000, 256, 256), (1, 10**8), (10**8, 1), (2, 2**32), (2**32, 2)]


@pytest.mark.usefixtures("dry_run")
@pytest.mark.parametrize("shape", HUGE_SHAPES)
@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
@pytest.mark.parametrize("device", [0, 1])
def test_huge_shapes_get_legal_launches_and_no_scratch(shape, dtype, device):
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
    ]
    largest = variable("largest", ctypes.c_size_t)
    for call in calls:
        largest.value = 0
        assert any(line.startswith("launch") for line in log_of(call))
        assert largest.value < 2**20


@pytest.mark.usefixtures("dry_run")
@pytest.mark.parametrize("shape", HUGE_SHAPES)
@pytest.mark.parametrize("dtype", ["uint8", "float64"])
@pytest.mark.parametrize("device", [0, 1])
def test_min_plus_takes_at_most_one_array_of_scratch(shape, dtype, device):
    image, output = (_core._empty(shape, dtype, device) for _ in range(2))
    largest = variable("largest", ctypes.c_size_t)
    disc = np.where(np.hypot(*np.ogrid[-90:91, -90:91]) <= 90, 1, np.inf)
    for kernel in np.eye(3), np.ones((60, 60)), np.ones((2000, 2000)), disc:
        largest.value = 0
        gimg.inf_convolution(image, kernel[(None,) * (len(shape) - 2)], output, niter=11)
        assert largest.value < np.prod(shape) * np.dtype(dtype).itemsize + 2**21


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
    assert _core._last_algorithm().startswith(("median/box", "median/sliding"))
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
