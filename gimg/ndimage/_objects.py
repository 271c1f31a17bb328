"""Where each label lies, as Python objects that index an array."""

from typing import Any

import numpy as np

from gimg import _core
from gimg.ndimage._arguments import as_integer, read_numbers
from gimg.ndimage._docstrings import documented


@documented(
    {},
    input="Integer labels, on the host or a GPU. Those below 1 are ignored.",
    max_label="The last label to list. By default it is the greatest that is present.",
)
def find_objects(input: Any, max_label: int = 0) -> list[tuple[slice, ...] | None]:
    """A list with the bounding box of each label from 1 up, as slices, or None if it is absent.

    gimg.regions gives the boxes as arrays, with no entries for absent labels.

    >>> gimg.ndimage.find_objects([3, 3, 0, 1])
    [(slice(3, 4, None),), None, (slice(0, 2, None),)]
    """
    return _core._find_objects(input, as_integer(read_numbers(max_label, "max_label"), "max_label"))


@documented(
    {},
    arr="Integers, on the host or a GPU. The work is done on the host, and the results lie there.",
    ignore_value="A value to leave out, such as the background's.",
)
def value_indices(arr: Any, *, ignore_value: Any = None) -> dict[Any, tuple[Any, ...]]:
    """A dict that maps each value, in rising order, to what `np.nonzero(arr == value)` gives.

    >>> gimg.ndimage.value_indices([3, 3, 0, 1], ignore_value=0)[3]
    (array([0, 1]),)
    """
    array = np.atleast_1d(_core._read_to_host(arr, "arr"))
    if array.dtype.kind not in "iu":
        raise ValueError(f"Parameter 'arr' must be an integer array, not one of {array.dtype}")
    # Runs of one value are sorted rather than pixels, as a label image has far fewer.
    flat = array.ravel()
    starts = _starts_of_runs(flat)
    lengths = np.diff(starts, append=flat.size)
    if ignore_value is not None:
        kept = flat[starts] != read_numbers(ignore_value, "ignore_value")
        starts, lengths = starts[kept], lengths[kept]
    order = np.argsort(flat[starts], kind="stable")
    starts, lengths = starts[order], lengths[order]
    offsets = np.cumsum(lengths) - lengths
    pixels = np.repeat(starts - offsets, lengths)
    pixels += np.arange(len(pixels))
    axes = [np.ascontiguousarray(each) for each in np.unravel_index(pixels, array.shape)]
    firsts = _starts_of_runs(flat[starts])
    bounds = [*offsets[firsts].tolist(), len(pixels)]
    return {
        value: tuple(axis[begin:end] for axis in axes)
        for value, begin, end in zip(flat[starts[firsts]], bounds, bounds[1:], strict=False)
    }


def _starts_of_runs(values: np.ndarray) -> np.ndarray:
    is_start = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_start[1:])
    return np.flatnonzero(is_start)
