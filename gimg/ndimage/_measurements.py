"""Statistics of the pixels that share a label."""

from typing import Any

import numpy as np

from gimg import _core
from gimg.ndimage._arguments import as_integer, read_numbers
from gimg.ndimage._docstrings import documented

# As in kernels/include/jobs/measure.h.
_SUM, _, _MEAN, _VARIANCE, _DEVIATION, _MEDIAN, _MINIMUM, _MAXIMUM = range(8)
_EXTREMA, _CENTER_OF_MASS, _HISTOGRAM = range(8, 11)

_PARAMETERS = {
    "input": "Real values, on the host or a GPU. A NaN makes the result for its label NaN.",
    "labels": "A label for each pixel, broadcast against the input. The pixels that share a label "
    "form a region. Without labels, all pixels count as one region, whatever `index` is.",
    "index": "The label to measure, or a sequence of them for a result for each. Without an "
    "index, all pixels with a positive label count as one region.",
}
_POSITIONS = _PARAMETERS | {
    "input": "Real values, on the host or a GPU. A NaN counts as both the least and the greatest."
}
_NOTHING_SELECTED = "no pixel is selected, so there is no minimum or maximum"


def _unboxed(result: Any) -> Any:
    return result[()] if isinstance(result, np.ndarray) and result.ndim == 0 else result


def _exactly(index: Any) -> Any:
    """A list of integers, as an array that holds all their digits."""
    kinds = set(map(type, index)) if isinstance(index, list | tuple) else ()
    if not kinds or not all(issubclass(kind, int | np.integer) for kind in kinds):
        return index
    # NumPy would round a mixture of signed and unsigned 64-bit numbers to floats.
    numbers = [*map(int, index)]
    if min(numbers) >= -(2**63) and max(numbers) < 2**63:
        return np.array(numbers, np.int64)
    if min(numbers) >= 0 and max(numbers) < 2**64:
        return np.array(numbers, np.uint64)
    raise ValueError(f"no dtype holds an index from {min(numbers)} to {max(numbers)}")


def _measure(statistic: int, input: Any, labels: Any, index: Any, *edges: bytes) -> Any:
    return _core._measure(statistic, input, labels, _exactly(index), *edges)


def _statistic(statistic: int, input: Any, labels: Any, index: Any) -> Any:
    _, _, (result, *presence) = _measure(statistic, input, labels, index)
    if not all(presence):
        raise ValueError(_NOTHING_SELECTED)
    return _unboxed(result)


def _as_points(rows: Any, index_shape: tuple[int, ...]) -> Any:
    """From a row for each axis: a list of tuples, or one tuple if the index is no sequence."""
    points = [*zip(*rows.tolist(), strict=True)] if len(rows) else [()] * rows.shape[1]
    return points if index_shape else points[0]


def _find_extrema(input: Any, labels: Any, index: Any, *which: int) -> list[Any]:
    """The minima, the maxima, and the positions of those of the two that `which` numbers."""
    shape, index_shape, (*values, pixels) = _measure(_EXTREMA, input, labels, index)
    if not index_shape and pixels[0, 0] < 0:
        raise ValueError(_NOTHING_SELECTED)
    results = [*map(_unboxed, values)]
    for each in which:
        rest, rows = pixels[each].clip(0).astype(int), np.empty((len(shape), pixels.shape[1]), int)
        for axis in reversed(range(len(shape))):
            rest, rows[axis] = divmod(rest, shape[axis] or 1)
        results.append(_as_points(rows, index_shape))
    return results


@documented(_PARAMETERS)
def sum_labels(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The sum of each region, as float64. That of an absent label is 0.

    Integers are added exactly, and their sum over one region is a 64-bit integer. Floats are added
    in float64: on a GPU, in an order that may change the last bits from call to call.

    >>> values, labels = [1, 2, 3, 4], [1, 1, 0, 2]
    >>> gimg.ndimage.sum_labels(values, labels, index=[1, 2, 5])
    array([3., 4., 0.])
    >>> print(gimg.ndimage.sum_labels(values, labels))  # all but the background
    7
    """
    return _statistic(_SUM, input, labels, index)


@documented(_PARAMETERS)
def sum(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The sum of each region, as float64. That of an absent label is 0.

    The sum of integers over one region is a 64-bit integer. sum_labels is this function's newer
    name.

    >>> gimg.ndimage.sum([1, 2, 3, 4], labels=[1, 1, 0, 2], index=[1, 2])
    array([3., 4.])
    """
    return _statistic(_SUM, input, labels, index)


@documented(_PARAMETERS)
def mean(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The mean of each region, as float64. That of an absent label is NaN.

    >>> gimg.ndimage.mean([1, 2, 3, 4], labels=[1, 1, 0, 2], index=[1, 2])
    array([1.5, 4. ])
    """
    return _statistic(_MEAN, input, labels, index)


@documented(_PARAMETERS)
def variance(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The mean square deviation from each region's mean, as float64, or NaN for an absent label.

    It keeps its digits however large the mean is.

    >>> gimg.ndimage.variance([1, 2, 3, 4], labels=[1, 1, 0, 2], index=[1, 2])
    array([0.25, 0.  ])
    """
    return _statistic(_VARIANCE, input, labels, index)


@documented(_PARAMETERS)
def standard_deviation(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The square root of each region's variance, as float64, or NaN for an absent label.

    >>> gimg.ndimage.standard_deviation([1, 2, 3, 4], labels=[1, 1, 0, 2], index=[1, 2])
    array([0.5, 0. ])
    """
    return _statistic(_DEVIATION, input, labels, index)


@documented(_PARAMETERS)
def median(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The middle value of each region, or the mean of the middle two; NaN for an absent label.

    It is float64 for integers, and otherwise has the input's dtype.

    >>> gimg.ndimage.median([1, 2, 9, 4], labels=[1, 1, 1, 2], index=[1, 2])
    array([2., 4.])
    """
    return _statistic(_MEDIAN, input, labels, index)


@documented(_PARAMETERS)
def minimum(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The least value of each region. An absent label gives 0 in a sequence, and else an error.

    >>> gimg.ndimage.minimum([1, 2, 3, 4], labels=[1, 1, 0, 2], index=[1, 2])
    array([1, 4])
    """
    return _statistic(_MINIMUM, input, labels, index)


@documented(_PARAMETERS)
def maximum(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The greatest value of each region. An absent label gives 0 in a sequence, and else an error.

    >>> gimg.ndimage.maximum([1, 2, 3, 4], labels=[1, 1, 0, 2], index=[1, 2])
    array([2, 4])
    """
    return _statistic(_MAXIMUM, input, labels, index)


@documented(_POSITIONS)
def minimum_position(input: Any, labels: Any = None, index: Any = None) -> Any:
    """Where each region's least value first comes in C order: a tuple, or a list of them.

    An absent label gives zeros in a sequence, and else an error.

    >>> gimg.ndimage.minimum_position([[5, 2], [2, 7]])
    (0, 1)
    """
    return _find_extrema(input, labels, index, 0)[-1]


@documented(_POSITIONS)
def maximum_position(input: Any, labels: Any = None, index: Any = None) -> Any:
    """Where each region's greatest value first comes in C order: a tuple, or a list of them.

    An absent label gives zeros in a sequence, and else an error.

    >>> gimg.ndimage.maximum_position([[5, 2], [2, 7]], labels=[1, 2], index=[1, 2])
    [(0, 0), (1, 1)]
    """
    return _find_extrema(input, labels, index, 1)[-1]


@documented(_POSITIONS)
def extrema(input: Any, labels: Any = None, index: Any = None) -> tuple[Any, ...]:
    """The least and the greatest value of each region, and where they first come in C order.

    Returns (minima, maxima, positions of the minima, positions of the maxima). A position is a
    tuple of coordinates. An absent label gives zeros in a sequence, and else an error.

    >>> gimg.ndimage.extrema([1, 2, 3, 4], labels=[1, 1, 0, 2], index=[1, 2])
    (array([1, 4]), array([2, 4]), [(0,), (3,)], [(1,), (3,)])
    """
    return tuple(_find_extrema(input, labels, index, 0, 1))


@documented(_PARAMETERS)
def center_of_mass(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The mean position of each region, weighted by its values: a tuple, or a list of them.

    It is not finite if the values add up to 0.

    >>> gimg.ndimage.center_of_mass([[1, 0], [0, 3]])
    (0.75, 0.75)
    >>> labels = np.array([1, 1, 0, 2])
    >>> gimg.ndimage.center_of_mass(labels > 0, labels, index=[1, 2])  # the centroids
    [(0.5,), (3.0,)]
    """
    _, index_shape, (centers,) = _measure(_CENTER_OF_MASS, input, labels, index)
    return _as_points(centers, index_shape)


def _make_edges(low: Any, high: Any, bins: Any) -> bytes:
    low, high = read_numbers(low, "min"), read_numbers(high, "max")
    bins = as_integer(bins, "bins")
    if bins < 1:
        raise ValueError(f"bins must be at least 1, not {bins}")
    if np.ndim(low) or np.ndim(high) or not 0 <= float(high) - float(low) < np.inf:
        raise ValueError(f"min and max must be finite numbers in that order, not {low} and {high}")
    # Limits in float32 give SciPy's edges, unless those would be too coarse to tell bins apart.
    with np.errstate(over="ignore", invalid="ignore"):
        edges: Any = np.linspace(low, high, bins + 1).astype(float)
        width = (float(high) - float(low)) / bins
        if not np.all(abs(np.diff(edges) - width) <= width / 100):
            edges = np.linspace(float(low), float(high), bins + 1)
    return bytes(edges.clip(edges[0], edges[-1]).tobytes())


@documented(
    _PARAMETERS,
    input="Real values, on the host or a GPU. NaN and values outside the range are not counted.",
    min="Where the first bin starts.",
    max="Where the last bin ends. Only that bin includes its end.",
    bins="How many bins of equal width there are.",
)
def histogram(
    input: Any, min: Any, max: Any, bins: int, labels: Any = None, index: Any = None
) -> Any:
    """How many of a region's values fall in each bin, as int64, or None for an absent label.

    For a sequence of labels, it returns a NumPy array of objects with one of those for each.

    >>> gimg.ndimage.histogram([0, 1, 1, 4], min=0, max=4, bins=4)
    array([1, 2, 0, 1])
    """
    edges = _make_edges(min, max, bins)
    _, index_shape, (counts, *presence) = _measure(_HISTOGRAM, input, labels, index, edges)
    if not index_shape:
        return counts if all(presence) else None
    histograms = np.full(len(counts), None)
    for group in np.flatnonzero(presence[0]):
        histograms[group] = counts[group]
    return histograms.reshape(index_shape)
