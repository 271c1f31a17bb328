"""CuPy, PyTorch and JAX on a real GPU."""

import numpy as np
import pytest

import gimg

from operations import affine, each_operation, median, minplus, on_cpu
from support import EMULATED, assert_same, noise

pytestmark = [
    pytest.mark.skipif(EMULATED, reason="needs a real GPU"),
    pytest.mark.usefixtures("gpu"),
]


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def stall(cupy):
    """Keeps the current stream busy for a good part of a second."""
    source = """extern "C" __global__ void stall() {
        for (long long start = clock64(); clock64() - start < 500000000;) {}
    }"""
    kernel = cupy.RawKernel(source, "stall")
    return lambda: kernel((1,), (1,), ())


@each_operation
def test_cupy_gives_cupy(cupy, rng, operation):
    image = noise(rng, (90, 130), "float32")
    for view in np.s_[:], np.s_[::-2, 1:]:
        result = operation(cupy.asarray(image)[view])
        assert isinstance(result, cupy.ndarray)
        assert_same(result.get(), on_cpu(operation, image[view]))


@each_operation
@pytest.mark.parametrize("elsewhere", [False, True])
def test_cupy_calls_follow_its_stream_and_do_not_wait(cupy, stall, rng, operation, elsewhere):
    image = noise(rng, (90, 130), "float32")
    other = cupy.cuda.Stream(non_blocking=True) if elsewhere else None
    with cupy.cuda.Stream(non_blocking=True) as stream, gimg.options(stream=other):
        source, staged = cupy.asarray(image), cupy.zeros(image.shape, "float32")
        operation(staged)  # loading a kernel may wait
        staged.fill(0)
        stall()
        staged[...] = source
        result = operation(staged)
        staged.fill(0)
        assert not stream.done
        assert_same(result.get(), on_cpu(operation, image))


@pytest.mark.parametrize(
    "operation",
    [
        median,
        affine,
        lambda a: gimg.pad(a, 8),
        lambda a: gimg.inf_convolution(a, np.ones((15, 15))),
    ],
)
def test_only_the_output_is_allocated(cupy, operation):
    image, pool = cupy.zeros((1024, 1024), "float32"), cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        result = operation(image)
    assert pool.total_bytes() == result.nbytes


def test_more_than_two_billion_items(cupy):
    if cupy.cuda.Device().mem_info[0] < 2**34:
        pytest.skip("needs 16 GiB of GPU memory")
    band = noise(np.random.default_rng(0), (64, 40_000), "uint8")
    image = cupy.tile(cupy.asarray(band), (850, 1))
    ending = np.tile(band, (2, 1))
    for operation in median, minplus, lambda array: gimg.pad(array, 3, "reflect"):
        assert_same(operation(image)[-60:].get(), on_cpu(operation, ending)[-60:])
    assert_same(gimg.affine_transformation(image, np.eye(3))[-64:].get(), band)


@each_operation
def test_torch_gives_torch(rng, operation):
    torch = pytest.importorskip("torch")
    image = noise(rng, (90, 130), "float32")
    with torch.cuda.stream(torch.cuda.Stream()):
        result = operation(torch.from_numpy(image).cuda())
        assert_same(result.cpu().numpy(), on_cpu(operation, image))
    with pytest.raises(TypeError, match="grad"):
        operation(torch.zeros(3, 3, device="cuda", requires_grad=True))


def test_jax_gives_jax(rng, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    image = noise(rng, (90, 130), "float32")
    result = median(jax.numpy.asarray(image))
    assert isinstance(result, jax.Array)
    assert_same(np.asarray(result), on_cpu(median, image))
