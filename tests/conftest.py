import zlib

import numpy as np
import pytest

import gimg

from mock_cupy import cupy_ndimage  # noqa: F401
from support import Backend


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="fail, not skip, with no GPU")


def pytest_report_header():
    return str(gimg.info())


@pytest.fixture
def gpu(request):
    info = gimg.info()
    if not info.gpus:
        (pytest.fail if request.config.getoption("--require-gpu") else pytest.skip)(
            info.gpu_problem
        )


def _backend(request):
    if request.param != "cpu":
        request.getfixturevalue("gpu")
    with gimg.options(device="cpu" if request.param == "cpu" else "cuda:0"):
        yield Backend(request.param)
    gimg._core._force_algorithm(None)


backend = pytest.fixture(_backend, name="backend", params=["cpu", "device"])
# Host arrays on the GPU meet the same kernels, so only the tests of the call path add them.
any_backend = pytest.fixture(_backend, name="any_backend", params=["cpu", "host-to-gpu", "device"])


@pytest.fixture(params=gimg._core._instruction_sets())
def instruction_set(request):
    """Runs a test on the CPU, once with each instruction set that it has."""
    index_of = gimg._core._instruction_sets().index
    previous = gimg._core._use_instruction_set()
    with gimg.options(device="cpu"):
        yield gimg._core._use_instruction_set(index_of(request.param))
    gimg._core._use_instruction_set(index_of(previous))


@pytest.fixture
def rng(request):
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))
