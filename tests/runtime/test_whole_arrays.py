"""The call path for labels and floods, which cannot be cut into blocks."""

import ctypes
import itertools

import numpy as np
import pytest
from masks import specks

import gimg
from gimg import _core, ndimage

from calls import on_cpu
from stand_in import log_of, needs_stand_in, setting, variable
from support import assert_same, to_device

FLOODS = {
    "trees": ndimage.binary_fill_holes,
    "queue": lambda image: ndimage.binary_fill_holes(image, np.tri(3)),
}
CALLS = FLOODS | {"label": lambda image: ndimage.label(image, output="uint8")[0]}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@needs_stand_in
@pytest.mark.parametrize("call", FLOODS.values(), ids=FLOODS)
def test_a_flood_never_waits(call):
    image = to_device(np.zeros((20, 40)), device=1).changed(stream=70)
    log = log_of(lambda: call(image))
    assert any(line.startswith("launch") for line in log)
    assert all(line.endswith("device 1") and "host waits" not in line for line in log)


@needs_stand_in
@each_call
@pytest.mark.parametrize("countdown", ["fail_in", "host_fail_in"])
def test_a_failure_at_each_step_leaks_nothing(rng, call, countdown):
    def held():
        host_blocks = variable("host_blocks").value - variable("pinned_blocks").value
        return host_blocks, variable("live").value, variable("open_ranges").value

    image = specks(rng, (9, 40))
    expected, placed = on_cpu(call, image), to_device(image)
    before = held()
    for nth in itertools.count(1):
        with setting(countdown, nth):
            try:
                result = call(placed)
            except (gimg.CudaError, MemoryError):
                result = None
            failed = variable(countdown).value == 0
        if result is not None or not failed:
            assert_same(result.get(), expected)
        del result
        assert held() == before
        if not failed:
            break
    assert nth > 2


@pytest.mark.usefixtures("gpu")
@each_call
def test_a_limit_that_the_arrays_exceed(call):
    with gimg.options(device="cuda:0", memory_limit=10_000), pytest.raises(MemoryError):
        call(np.ones((200, 200)))


@needs_stand_in
@pytest.mark.parametrize("shape", [(60_000, 60_000), (70_000, 256, 256), (10**8, 1), (2**30, 3)])
def test_huge_shapes_get_legal_launches_and_8_bytes_a_pixel(shape):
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
