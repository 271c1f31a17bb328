"""CUDA graphs and memory pools, against the stand-in runtime and a stand-in for CuPy."""

import ctypes
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

import gimg
from gimg import _core, ndimage

from calls import KERNEL, each_call, median, minplus, on_cpu
from stand_in import current_device, log_of, needs_stand_in, setting, steps_of, variable
from support import assert_same, noise, to_device

pytestmark = needs_stand_in

CAPTURING = 70


@contextmanager
def capture(bars_default=False):
    """Fails if anything in the block would have invalidated the capture."""
    with (
        setting("capturing", CAPTURING, ctypes.c_size_t),
        setting("drawn_in", 0, ctypes.c_size_t),
        setting("bars_default", bars_default),
        setting("spoiled", False),
    ):
        yield
        assert not variable("spoiled").value


def on_stream(stream):
    return to_device(np.zeros((9, 12), "float32")).changed(stream=stream)


@pytest.fixture
def cupy(monkeypatch):
    """What gimg uses of CuPy. Each device has its own current stream, and the pool never frees."""
    streams, pool, scratch = {0: CAPTURING, 1: 71}, [], []

    class Array:
        def __init__(self, shape, dtype, device=None):
            self.memory = _core._empty(shape, dtype, current_device() if device is None else device)
            self.data = SimpleNamespace(ptr=self.memory.__cuda_array_interface__["data"][0])
            self.shape = shape
            pool.append(self.memory)

        @property
        def __cuda_array_interface__(self):
            return self.memory.__cuda_array_interface__ | {"stream": streams[current_device()]}

    def alloc(size):
        scratch.append(size)
        return Array((size,), "uint8").data

    cuda = SimpleNamespace(
        alloc=alloc, get_current_stream=lambda device: SimpleNamespace(ptr=streams[device])
    )
    module = SimpleNamespace(ndarray=Array, cuda=cuda, scratch=scratch)
    monkeypatch.setitem(sys.modules, "cupy", module)
    yield module
    pool.clear()


def test_scratch_is_the_pools_and_under_capture_the_graphs(cupy):
    image = cupy.ndarray((9, 12), "float32")
    assert isinstance(minplus(image), cupy.ndarray)
    assert len(cupy.scratch) == 1
    with capture():
        steps = steps_of(lambda: minplus(image))
    assert len(cupy.scratch) == 1
    assert (steps[0], steps[-1]) == ("graph allocates on 70", "graph frees on 70")


def test_the_current_stream_is_that_of_the_arrays_device(cupy):
    image = cupy.ndarray((9, 12), "float32", device=1)
    assert set(log_of(lambda: median(image))) == {"launch on 71 of device 1"}


def assert_captured(cupy, call):
    with capture():
        steps = steps_of(call)
    assert "launch on 70" in steps
    assert all(step.endswith("on 70") for step in steps)
    assert not cupy.scratch


@each_call
def test_a_call_is_captured(cupy, call):
    image = cupy.ndarray((9, 12), "float32")
    assert_captured(cupy, lambda: call(image))


@pytest.mark.parametrize("function", [ndimage.distance_transform_edt, ndimage.binary_opening])
def test_a_call_on_a_mask_is_captured(cupy, function):
    mask = cupy.ndarray((9, 12), "bool")
    assert_captured(cupy, lambda: function(mask))


def test_sums_with_a_device_index_are_captured(cupy):
    image, labels = cupy.ndarray((9, 12), "float32"), cupy.ndarray((9, 12), "int32")
    index = cupy.ndarray((5,), "int32")
    assert_captured(cupy, lambda: ndimage.sum_labels(image, labels, index))


@pytest.mark.parametrize("function", [ndimage.label, ndimage.value_indices])
def test_a_call_that_reads_a_count_is_refused(cupy, function):
    image = cupy.ndarray((9, 12), "uint8")
    with (
        capture(),
        pytest.raises(gimg.CudaError, match="cannot be captured in a CUDA graph: it must wait"),
    ):
        function(image)


@pytest.mark.parametrize("bars_default", [False, True])
def test_streams_outside_the_capture_are_not_joined(bars_default):
    image, output = on_stream(1), on_stream(80)
    with capture(bars_default), gimg.options(stream=CAPTURING):
        assert steps_of(lambda: median(image, output)) == ["launch on 70"]


def test_a_chosen_stream_joins_the_capture_and_leaves_it(cupy):
    image = cupy.ndarray((9, 12), "float32")
    with capture(), gimg.options(stream=90):
        steps = steps_of(lambda: minplus(image))
    assert (steps[0], steps[-1]) == ("wait for 70 on 90", "wait for 90 on 70")
    assert "graph allocates on 90" in steps


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda image, other: median(image, np.zeros((9, 12), "float32")), "on the host"),
        (lambda image, other: median(np.zeros((9, 12), "float32"), image), "on the host"),
        (lambda image, other: gimg.inf_convolution(image, image), "read kernel from the GPU"),
        (lambda image, other: gimg.MedianFilter((9, 12), image), "read footprint from the GPU"),
        (lambda image, other: median(other.changed(stream=CAPTURING)), "give it an output"),
        (lambda image, other: median(other, image), "default stream"),
    ],
)
def test_a_call_that_cannot_be_captured_says_so_and_queues_nothing(cupy, call, reason):
    image, other = cupy.ndarray((9, 12), "float32"), on_stream(1)

    def refused():
        with pytest.raises(gimg.CudaError, match=f"cannot be captured in a CUDA graph.*{reason}"):
            call(image, other)

    with capture():
        assert log_of(refused) == []


def test_work_on_other_streams_spares_a_capture(rng):
    image = noise(rng, (9, 12), "float32")
    with capture(), gimg.options(device="cuda:0"):
        assert_same(minplus(image), on_cpu(minplus, image))
        result = gimg.inf_convolution(to_device(image), to_device(KERNEL), niter=2)
        assert_same(result.get(), on_cpu(minplus, image))
        del result


def test_the_default_stream_is_left_alone_while_it_is_barred():
    image, garbage = on_stream(80), on_stream(1)
    live = variable("live").value
    with capture(bars_default=True):
        with pytest.raises(gimg.CudaError, match="default stream"):
            median(image)
        del garbage
        assert variable("live").value == live
    del image
    assert variable("live").value == live - 2
