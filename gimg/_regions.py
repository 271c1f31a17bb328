"""A table of the regions of a label image."""

from typing import Any

from gimg import _core
from gimg._tables import rows_of


def regions(labels: Any, intensity: Any = None) -> dict[str, Any]:
    """Measures each positive label that is present, and returns a dict of columns.

    Each column has an item for each label, in rising order. The keys are those of scikit-image's
    `regionprops_table`: 'label', 'area', 'bbox-0' and on for the box's starts and then its stops,
    and 'centroid-0' and on. On the host, `pandas.DataFrame` takes the dict as it is.

    labels
        Integers, on the host or a GPU. The columns are arrays of the same kind.
    intensity
        An image of the same shape and kind. It adds 'intensity_sum', 'intensity_mean',
        'intensity_min' and 'intensity_max', which are NaN for a region that holds one.

    >>> table = gimg.regions([[0, 7, 7], [2, 0, 7]], [[9, 1, 2], [5, 9, 6]])
    >>> table["label"], table["area"], table["intensity_mean"]
    (array([2, 7]), array([1, 3]), array([5., 3.]))
    """
    wholes, reals, present, *extremes = _core._regions(labels, intensity)
    (area, *box), sums = rows_of(wholes), rows_of(reals)
    table = {"label": present, "area": area}
    table |= {f"bbox-{number}": column for number, column in enumerate(box)}
    table |= {f"centroid-{axis}": sums[axis] for axis in range(len(box) // 2)}
    if extremes:
        names = "intensity_sum", "intensity_mean", "intensity_min", "intensity_max"
        table |= zip(names, sums[-2:] + rows_of(extremes[0]), strict=True)
    return table
