"""What a row is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cupy
import numpy as np

Call = Callable[[], Any]

IMAGE, VOLUME = (8192, 8192), (256, 512, 512)


@dataclass
class Workload:
    image: Any
    run: Call
    check: Callable[[Any], None]
    # Each prepares a call on an image, or raises NotImplementedError or ImportError.
    peers: dict[str, Callable[[Any], Call]]
    # Peers that would take long are timed on this share of the first axis, and scaled.
    peer_share: float = 1
    # For each item of the result, those that the method cannot do without.
    instructions: float = 0


Rows = dict[str, Callable[[], Workload]]


def words_per_item(image: Any) -> float:
    """An instruction compares 32 bits, or two lanes of 16."""
    return max(image.itemsize, 2) / 4


def noise(shape: tuple[int, ...], dtype: str) -> Any:
    """From 0 to 1 for floats, and over the whole range for integers."""
    rng = cupy.random.default_rng(0)
    if np.dtype(dtype).kind == "f":
        return rng.random(shape, dtype)
    words = -(-int(np.prod(shape)) * np.dtype(dtype).itemsize // 4)
    bits = rng.integers(0, 2**32, words, "uint32")
    return bits.view(dtype)[: np.prod(shape)].reshape(shape)
