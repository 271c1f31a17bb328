"""Makes the structures of binary morphology and of labels."""

from typing import Any

import numpy as np

from gimg import _core
from gimg.ndimage._arguments import as_integer, per_axis
from gimg.ndimage._binary import binary_dilation
from gimg.ndimage._docstrings import PER_AXIS, documented


@documented(
    {},
    rank="The number of axes. Each has a side of 3.",
    connectivity="On how many axes at most a neighbour differs from the centre. So 1 gives a "
    "cross, and `rank` gives a full box.",
)
def generate_binary_structure(rank: int, connectivity: int) -> np.ndarray:
    """A NumPy mask of a pixel and its neighbours, as a structure for labels or morphology.

    >>> gimg.ndimage.generate_binary_structure(2, 1).astype(int)
    array([[0, 1, 0],
           [1, 1, 1],
           [0, 1, 0]])
    """
    differences = np.zeros((), np.uint8)
    for _ in range(as_integer(rank, "rank")):
        differences = np.add.outer(differences, np.array([1, 0, 1], np.uint8))
    return np.asarray(differences <= max(connectivity, 1))


@documented(
    {},
    structure="A mask that is true at the pixels to take.",
    iterations="The number of steps. Below 2, the result is a copy of the structure.",
    origin="The origin that goes with `structure`. With one, the result is a pair: the new "
    "structure, and a list with its origin on each axis." + PER_AXIS,
)
def iterate_structure(structure: Any, iterations: int, origin: Any = None) -> Any:
    """The structure that does in one step what `structure` does in `iterations`, as a NumPy mask.

    >>> gimg.ndimage.iterate_structure([1, 0, 1], 2).astype(int)
    array([1, 0, 1, 0, 1])
    """
    grown = one = np.array(_core._read_to_host(structure, "structure"))
    further = max(as_integer(iterations, "iterations") - 1, 0)
    if further:
        widths = [(further * (side // 2), further * ((side - 1) // 2)) for side in one.shape]
        grown = binary_dilation(np.pad(one != 0, widths), one, further)
    if origin is None:
        return grown
    return grown, [(further + 1) * each for each in per_axis(origin, "origin", one.ndim)]
