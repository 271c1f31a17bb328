"""Random calls give the same on a GPU as on the CPU. GIMG_FUZZ_ROUNDS makes more of them."""

import os

import numpy as np
import pytest
from random_calls import MAKERS, random_calls

import gimg
from gimg import _core, ndimage, tomo

from support import EMULATED, assert_same, to_device

ROUNDS = int(os.environ.get("GIMG_FUZZ_ROUNDS", 12 if EMULATED else 30))

each_name = pytest.mark.parametrize("name", MAKERS)


def outcome(call, *args, **options):
    """The result, or the words of a refusal."""
    try:
        with gimg.options(**options):
            return _core._read_to_host(call(*args), "the result")
    except (TypeError, ValueError) as error:
        return repr(error)


def largest(array):
    return abs(array.astype(complex)).max(initial=1)


def assert_agree(call, actual, expected):
    if call.is_exact or isinstance(expected, str):
        assert_same(actual, expected)
        return
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    dtype = expected.real.dtype
    share = 1e-11 if dtype.itemsize == 8 or dtype.name.endswith("int32") else 2e-5
    share += 2**-10 * (dtype == np.float16)
    tolerance = share * max(largest(call.image), largest(expected)) + (dtype.kind != "f")
    np.testing.assert_allclose(actual.astype(complex), expected.astype(complex), 0, tolerance)


def compare(calls, first, second):
    """Most of the calls must have items to compare."""
    filled = []
    for call in calls:
        try:
            expected = first(call)
            assert_agree(call, second(call), expected)
        except Exception as error:
            error.add_note(str(call))
            raise
        filled.append(not isinstance(expected, str) and expected.size > 0)
    assert np.mean(filled) >= 0.5


def test_no_public_function_is_left_out():
    public = {f"{module.__name__}.{name}" for module in (ndimage, tomo) for name in module.__all__}
    assert public <= set(MAKERS)


@pytest.mark.usefixtures("gpu")
@each_name
def test_device_arrays_and_the_cpu(rng, name):
    compare(
        random_calls(rng, name, ROUNDS),
        lambda call: outcome(call, device="cpu"),
        lambda call: outcome(call, to_device, device="cuda"),
    )
