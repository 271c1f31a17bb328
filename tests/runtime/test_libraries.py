"""CuPy, PyTorch, JAX and Numba on a real GPU: their types, pools, streams and graphs."""

import gc
import os
import subprocess
import sys

import numpy as np
import pytest

import gimg

from calls import (
    CALLS,
    KERNEL,
    affine,
    each_call,
    each_operation,
    median,
    minplus,
    on_cpu,
)
from support import EMULATED, assert_same, interrupted, noise, to_device

pytestmark = [
    pytest.mark.skipif(EMULATED, reason="needs a real GPU"),
    pytest.mark.usefixtures("gpu"),
]

STALL = 400_000_000  # cycles: a fifth of a second


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def jax():
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    return pytest.importorskip("jax")


@pytest.fixture
def numba_cuda():
    return pytest.importorskip("numba.cuda")


@pytest.fixture
def stall(cupy):
    """Keeps CuPy's current stream busy."""
    source = """extern "C" __global__ void stall(long long cycles) {
        for (long long start = clock64(); clock64() - start < cycles;) {}
    }"""
    kernel = cupy.RawKernel(source, "stall")
    kernel((1,), (1,), (np.int64(0),))
    return lambda cycles=STALL: kernel((1,), (1,), (np.int64(cycles),))


@pytest.fixture
def image(rng):
    return noise(rng, (90, 130), "float32")


@pytest.fixture
def no_garbage():
    """An earlier test's pool, if freed during a strict capture, would invalidate it."""
    gc.collect()


def plainly(call, image):
    """The GPU's result with no library and no side stream. Other tests check its values."""
    return call(to_device(image)).get()


@each_operation
def test_cupy_gives_cupy(cupy, image, operation):
    for view in np.s_[:], np.s_[::-2, 1:]:
        result = operation(cupy.asarray(image)[view])
        assert isinstance(result, cupy.ndarray)
        assert_same(result.get(), on_cpu(operation, image[view]))


@pytest.mark.parametrize("elsewhere", [False, True])
def test_cupy_calls_follow_its_stream_and_do_not_wait(cupy, stall, image, elsewhere):
    other = cupy.cuda.Stream(non_blocking=True) if elsewhere else None
    with cupy.cuda.Stream(non_blocking=True) as stream, gimg.options(stream=other):
        source, staged = cupy.asarray(image), cupy.zeros(image.shape, "float32")
        for cycles in 0, 0, 2 * STALL:  # first without: loading a kernel may wait
            stream.synchronize()
            stall(cycles)
            staged[...] = source
            results = [call(staged) for call in CALLS.values()]
            staged.fill(0)
        assert not stream.done
        results = [result.get() for result in results]
    for result, call in zip(results, CALLS.values(), strict=True):
        assert_same(result, plainly(call, image))


def test_a_cupy_input_may_be_freed_at_once(cupy, stall, image):
    other, expected = cupy.cuda.Stream(non_blocking=True), plainly(median, image)
    pool = cupy.cuda.MemoryPool()
    with cupy.cuda.Stream(non_blocking=True), cupy.cuda.using_allocator(pool.malloc):
        cupy.zeros(1, "float32").fill(1)
        source = cupy.asarray(image)
        with other:
            stall()
        with gimg.options(stream=other):
            result = median(source)
        address = source.data.ptr
        del source
        successor = cupy.empty(image.shape, "float32")
        successor.fill(1)
        assert successor.data.ptr == address
        assert_same(result.get(), expected)


@pytest.mark.parametrize(
    "operation",
    [
        median,
        affine,
        lambda a: gimg.pad(a, 8),
        lambda a: gimg.inf_convolution(a, np.eye(15)),
    ],
)
def test_only_the_output_is_allocated(cupy, operation):
    image, pool = cupy.zeros((1024, 1024), "float32"), cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        result = operation(image)
    assert pool.total_bytes() == result.nbytes


def test_scratch_comes_from_cupys_pool_and_returns_to_it(cupy):
    image, pool = cupy.zeros((1024, 1024), "float32"), cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        result = gimg.inf_convolution(image, np.eye(9), niter=2)
    assert pool.used_bytes() == result.nbytes
    assert pool.total_bytes() >= 2 * result.nbytes


def test_a_full_cupy_pool_is_a_memory_error(cupy, image):
    placed = cupy.asarray(image)
    with pytest.raises(MemoryError):
        gimg.pad(placed, 2**20)
    assert_same(median(placed).get(), on_cpu(median, image))


@each_call
def test_a_cupy_graph_replays_on_new_data(cupy, image, call):
    pool = cupy.cuda.MemoryPool()
    with cupy.cuda.Stream(non_blocking=True) as stream, cupy.cuda.using_allocator(pool.malloc):
        staged = cupy.zeros(image.shape, "float32")
        before = pool.total_bytes()
        stream.begin_capture()
        try:
            result = call(staged)
        finally:
            graph = stream.end_capture()
        assert pool.total_bytes() - before < result.nbytes + 512  # no scratch of the pool's
        for values in image, -2 * image:
            staged.set(values)
            graph.launch()
            assert_same(result.get(), plainly(call, values))


@pytest.mark.parametrize("non_blocking", [True, False])
@pytest.mark.usefixtures("no_garbage")
def test_refusals_and_garbage_leave_a_strict_capture_intact(cupy, image, non_blocking):
    garbage = to_device(image)
    with cupy.cuda.Stream(non_blocking=non_blocking) as stream:
        staged, kernel = cupy.asarray(image), cupy.asarray(KERNEL)
        out = cupy.empty_like(staged)
        stream.synchronize()
        stream.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
        try:
            for refused in (
                lambda: gimg.inf_convolution(staged, kernel, out),
                lambda: median(staged, np.empty_like(image)),
            ):
                with pytest.raises(gimg.CudaError, match="cannot be captured"):
                    refused()
            del garbage
            minplus(staged, out)
        finally:
            graph = stream.end_capture()
        graph.launch()
        assert_same(out.get(), on_cpu(minplus, image))


@pytest.mark.usefixtures("no_garbage")
def test_a_call_on_host_arrays_runs_beside_a_strict_capture(cupy, image):
    with cupy.cuda.Stream(non_blocking=True) as stream, gimg.options(device="cuda:0"):
        stream.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
        try:
            result = minplus(image)
        finally:
            stream.end_capture()
    assert_same(result, on_cpu(minplus, image))


def test_ctrl_c_ends_a_wait_for_the_gpu(cupy, stall, image):
    out = np.zeros_like(image)
    with cupy.cuda.Stream(non_blocking=True) as stream, gimg.options(device="cuda", stream=stream):
        median(image)
        stall(10 * STALL)
        with interrupted():
            median(image, out)
        assert not stream.done
        assert not out.any()
        assert_same(median(image, out), on_cpu(median, image))


@pytest.mark.parametrize("elsewhere", [False, True])
def test_torch_calls_follow_its_stream_and_do_not_wait(torch, image, elsewhere):
    stream, other = torch.cuda.Stream(), torch.cuda.Stream() if elsewhere else None
    with torch.cuda.stream(stream), gimg.options(stream=other):
        source = torch.from_numpy(image).cuda()
        for cycles in 1, 1, 2 * STALL:  # first without: loading a kernel may wait
            stream.synchronize()
            torch.cuda._sleep(cycles)
            staged = source.clone()
            results = [call(staged) for call in CALLS.values()]
            staged.zero_()
            del staged
        assert not stream.query()
        assert all(isinstance(result, torch.Tensor) for result in results)
        results = [result.cpu().numpy() for result in results]
    for result, call in zip(results, CALLS.values(), strict=True):
        assert_same(result, plainly(call, image))


@pytest.mark.usefixtures("no_garbage")
def test_a_torch_graph_replays_on_new_data(torch, image):
    staged, graph = torch.zeros(image.shape, device="cuda"), torch.cuda.CUDAGraph()
    calls = list(CALLS.values())
    with torch.cuda.graph(graph):
        results = [call(staged) for call in calls]
    for values in image, -2 * image:
        staged.copy_(torch.from_numpy(values))
        graph.replay()
        for result, call in zip(results, calls, strict=True):
            assert_same(result.cpu().numpy(), plainly(call, values))


def test_torch_errors(torch):
    with pytest.raises(TypeError, match="grad"):
        median(torch.zeros(3, 3, device="cuda", requires_grad=True))
    conjugate = torch.full((3,), 1j, device="cuda").conj()
    for view in conjugate, conjugate.imag:
        with pytest.raises(ValueError, match="resolve_conj"):
            gimg.pad(view, 1)
    with pytest.raises(MemoryError):
        gimg.pad(torch.zeros(3, 3, device="cuda"), 2**20)
    assert gimg.pad(torch.ones(1, device="cuda"), 1).tolist() == [0, 1, 0]


def test_torch_takes_a_device_array_without_a_copy(torch, image):
    result = median(to_device(image))
    tensor = torch.as_tensor(result, device="cuda")
    assert tensor.data_ptr() == result.__cuda_array_interface__["data"][0]
    del result
    assert_same(tensor.cpu().numpy(), on_cpu(median, image))


def test_jax_gives_jax_and_is_waited_for(jax, image):
    @jax.jit
    def slowly(array):
        return jax.lax.fori_loop(0, 4000, lambda _, rolled: jax.numpy.roll(rolled, 1, 1), array)

    for name in "median", "minplus", "shift", "laplace", "project":
        source = slowly(jax.numpy.asarray(image)) if name == "median" else jax.numpy.asarray(image)
        values = np.roll(image, 4000, 1) if name == "median" else image
        result = CALLS[name](source)
        source.delete()
        assert isinstance(result, jax.Array)
        assert_same(np.asarray(result), plainly(CALLS[name], values))
    with pytest.raises(ValueError, match="read-only"):
        median(image, jax.numpy.asarray(image))


def test_jax_takes_a_device_array_without_a_copy(jax, stall, image):
    placed = to_device(image)
    stall()
    result = median(placed)
    array = jax.numpy.asarray(result)
    assert array.unsafe_buffer_pointer() == result.__cuda_array_interface__["data"][0]
    assert_same(np.asarray(array), on_cpu(median, image))


def test_cupy_takes_a_device_array_without_a_copy(cupy, image):
    result = median(to_device(image))
    array = cupy.asarray(result)
    assert array.data.ptr == result.__cuda_array_interface__["data"][0]
    del result
    assert_same(array.get(), on_cpu(median, image))


def test_numba_arrays_bring_their_stream_and_get_a_device_array(numba_cuda, cupy, stall, image):
    expected = plainly(minplus, image)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        side = numba_cuda.external_stream(stream.ptr)
        source, zeros, staged = (numba_cuda.to_device(a, side) for a in (image, 0 * image, -image))
        stream.synchronize()
        stall()
        staged.copy_to_device(source, stream=side)
        result = minplus(staged)
        staged.copy_to_device(zeros, stream=side)
        assert isinstance(result, gimg.DeviceArray)
        taken = numba_cuda.as_cuda_array(result)
        assert taken.__cuda_array_interface__["data"] == result.__cuda_array_interface__["data"]
        assert_same(taken.copy_to_host(), expected)
        stream.synchronize()


def test_dlpack_both_ways(cupy, torch, jax, image):
    class Lender:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__
            self.shape = tuple(array.shape)

    for array in cupy.asarray(image).T, torch.from_numpy(image).cuda().T, jax.numpy.array(image.T):
        result, expected = median(Lender(array)), on_cpu(median, image.T)
        assert_same(cupy.from_dlpack(result).get(), expected)
        assert_same(torch.from_dlpack(result).cpu().numpy(), expected)
        assert_same(np.asarray(jax.dlpack.from_dlpack(result)), expected)
    halves = torch.zeros(3, 3, dtype=torch.bfloat16, device="cuda")
    for array in halves, Lender(halves):
        with pytest.raises(TypeError, match="bfloat16"):
            median(array)


def test_lists_of_cupy_arrays_stay_on_the_gpu(cupy, stall, image):
    placed, points = cupy.asarray(image), list(cupy.mgrid[0:80:0.7, 0:120:1.1])
    expected = gimg.ndimage.map_coordinates(placed, cupy.stack(points), order=1)
    cupy.cuda.Device().synchronize()
    stall()
    result = gimg.ndimage.map_coordinates(placed, points, order=1)
    assert not cupy.cuda.get_current_stream().done
    assert_same(result.get(), expected.get())


OWN_CONTEXT = """
import ctypes, numpy as np, gimg

driver, own, found = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
flags, is_active = ctypes.c_uint(), ctypes.c_int()
image = np.arange(4e6, dtype="f4").reshape(2000, 2000)

def run():
    with gimg.options(device="cuda"):
        assert (gimg.ndimage.median_filter(image, 3)[1:-1, 1:-1] == image[1:-1, 1:-1]).all()
    assert driver.cuCtxGetCurrent(ctypes.byref(found)) == 0
    return found.value

assert driver.cuInit(0) == driver.cuCtxCreate_v2(ctypes.byref(own), 0, 0) == 0
assert run() == own.value
driver.cuDevicePrimaryCtxGetState(0, ctypes.byref(flags), ctypes.byref(is_active))
assert not is_active.value
assert driver.cuCtxDestroy_v2(own) == 0
assert run() is None
"""


def test_a_context_of_the_callers_own_is_used_and_kept():
    subprocess.run([sys.executable, "-c", OWN_CONTEXT], check=True)


def test_cupys_ndimage_under_the_patch(cupy, rng, caplog):
    theirs = pytest.importorskip("cupyx.scipy.ndimage")
    image = cupy.asarray(rng.integers(0, 255, (40, 50), np.uint8))
    median, edges = theirs.median_filter(image, 3), theirs.sobel(image, output=int)
    with gimg.patch(), caplog.at_level("DEBUG", "gimg"):
        assert_same(theirs.median_filter(image, 3).get(), median.get())
        assert_same(theirs.sobel(image).get(), edges.get().clip(0, 255).astype(np.uint8))
        assert not caplog.records
        assert type(theirs.center_of_mass(image)[0]) is cupy.ndarray
    assert type(gimg.ndimage.fourier_shift(cupy.fft.fft2(image), 1)) is cupy.ndarray
