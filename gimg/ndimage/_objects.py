"""Where each label lies, as Python objects that index an array."""

from typing import Any

from gimg import _core
from gimg._tables import split_row
from gimg.ndimage._arguments import as_integer, read_numbers
from gimg.ndimage._docstrings import documented


@documented(
    {},
    input="Integer labels, on the host or a GPU. Those below 1 are ignored.",
    max_label="The last label to list. 0 stands for the greatest that is present.",
)
def find_objects(input: Any, max_label: int = 0) -> list[tuple[slice, ...] | None]:
    """A list with the bounding box of each label from 1 up, as slices, or None if it is absent.

    gimg.regions gives the boxes as arrays, with no entries for absent labels.

    >>> labels = np.array([3, 3, 0, 1])
    >>> boxes = gimg.ndimage.find_objects(labels)
    >>> boxes
    [(slice(3, 4, None),), None, (slice(0, 2, None),)]
    >>> labels[boxes[3 - 1]]  # label 3, cut out
    array([3, 3])
    """
    return _core._find_objects(input, as_integer(read_numbers(max_label, "max_label"), "max_label"))


@documented(
    {},
    arr="Integers, on the host or a GPU. The coordinates are int64 arrays in the same place.",
    ignore_value="A value to leave out, such as the background's.",
)
def value_indices(arr: Any, *, ignore_value: Any = None) -> dict[Any, tuple[Any, ...]]:
    """A dict that maps each value, in rising order, to what `np.nonzero(arr == value)` gives.

    >>> gimg.ndimage.value_indices([3, 3, 0, 1], ignore_value=0)[3]
    (array([0, 1]),)
    """
    grouped = _core._group_pixels(arr, ignore_value)
    if grouped is None:
        return {}
    count, coordinates, *lists = grouped
    values, starts = (
        _core._read_to_host(split_row(each, 0, (0, int(count)))[0], "arr") for each in lists
    )
    ndim, pixels = coordinates.shape
    bounds = [*starts.tolist(), pixels]
    axes = [split_row(coordinates, axis, bounds) for axis in range(ndim)]
    return dict(zip(values, zip(*axes, strict=True), strict=True))
