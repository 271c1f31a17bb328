"""Random calls give the same on a GPU as on the CPU, and in blocks as in one piece.

GIMG_FUZZ_ROUNDS sets how many calls each function gets.
"""

import itertools
import os

import numpy as np
import pytest

from gimg import _core, ndimage, tomo
from gimg.ndimage._forwarded import FORWARDED

from random_calls import (
    IMAGELESS,
    MAKERS,
    UNCUT,
    assert_agree,
    blaming,
    has_items,
    outcome,
    random_calls,
)
from support import EMULATED, to_device
from whole_calls import WHOLE_MAKERS

ROUNDS = int(os.environ.get("GIMG_FUZZ_ROUNDS", 12 if EMULATED else 30))

each_name = pytest.mark.parametrize("name", MAKERS)


def test_no_public_function_is_left_out():
    public = {f"{module.__name__}.{name}" for module in (ndimage, tomo) for name in module.__all__}
    public -= {f"gimg.ndimage.{name}" for name in FORWARDED}
    assert public - IMAGELESS <= set(MAKERS) | set(WHOLE_MAKERS)


@pytest.mark.usefixtures("gpu")
@each_name
def test_device_arrays_and_the_cpu(rng, name):
    compared = 0
    for call in random_calls(rng, name, ROUNDS):
        with blaming(call):
            expected = outcome(call, device="cpu")
            assert_agree(call, outcome(call, to_device, device="cuda"), expected)
        compared += has_items(expected)
    assert compared >= ROUNDS / 2


def reversed_in_memory(array):
    """The CPU must copy this, and so heeds a limit."""
    return np.flip(np.flip(array).copy())


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("name", [name for name in MAKERS if name not in UNCUT])
def test_blocks_and_the_whole(request, rng, name, device):
    if device == "cuda":
        request.getfixturevalue("gpu")
    calls = (call for call in random_calls(rng, name, 50 * ROUNDS) if call.image.nbytes > 2000)
    most_blocks = 1
    for call in itertools.islice(calls, ROUNDS // 2):
        with blaming(call):
            expected = outcome(call, device="cpu")
            if not has_items(expected):
                continue
            copied_bytes = call.image.nbytes + expected.nbytes * (device == "cuda")
            limit = round(copied_bytes * rng.uniform(0.3, 1))
            put = reversed_in_memory if device == "cpu" else np.asarray
            actual = outcome(call, put, device=device, memory_limit=limit, threads=3)
            if not (isinstance(actual, str) and "memory_limit must be" in actual):
                assert_agree(call, actual, expected)
                most_blocks = max(most_blocks, _core._last_cut()[0])
    # These copy nothing on the CPU, at least in their last step.
    assert most_blocks > 1 or (device == "cpu" and ("coverage" in name or "generic" in name))
