"""Filters that pick one of each window's sorted values."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

from gimg._core import _rank_filter
from gimg.ndimage._arguments import as_integer, read_numbers
from gimg.ndimage._docstrings import FILTER, documented


@documented(FILTER)
def median_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    axes: Any = None,
    *,
    nan_policy: str = "omit",
) -> Any:
    """The median of each window. It removes spikes and noise, and keeps edges sharp.

    The result is always one of the window's values: of an even count, the upper middle one.

    >>> line = [1, 4, 90, 3, 5]
    >>> gimg.ndimage.median_filter(line, size=3)
    array([1, 4, 4, 5, 5])
    >>> holed = [1.0, 2.0, np.nan, 4.0, 5.0]
    >>> gimg.ndimage.median_filter(holed, size=3)  # NaN is left out
    array([1., 2., 4., 5., 5.])
    """
    return _rank_filter(input, 50.0, size, footprint, output, mode, cval, origin, axes, nan_policy)


@documented(FILTER, rank="From 0 for the least value. A negative rank counts from the largest.")
def rank_filter(
    input: Any,
    rank: SupportsIndex,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    axes: Any = None,
    *,
    nan_policy: str = "omit",
) -> Any:
    """The value at `rank` in each sorted window.

    If NaN is omitted, the rank is clamped to the values that are left.

    >>> line = [1, 4, 90, 3, 5]
    >>> gimg.ndimage.rank_filter(line, 0, size=3)  # the least
    array([1, 1, 3, 3, 3])
    >>> gimg.ndimage.rank_filter(line, -2, size=5)  # the second largest
    array([4, 4, 5, 5, 5])
    """
    rank = as_integer(read_numbers(rank, "rank"), "rank")
    return _rank_filter(input, rank, size, footprint, output, mode, cval, origin, axes, nan_policy)


@documented(FILTER, percentile="From 0 to 100. A negative one has 100 added.")
def percentile_filter(
    input: Any,
    percentile: float,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    axes: Any = None,
    *,
    nan_policy: str = "omit",
) -> Any:
    """A percentile of each window. A low one follows the background of bright features.

    Of a window's n sorted values it picks rank int(n * percentile / 100), or the largest for 100,
    and never interpolates. If NaN is omitted, n counts the values that are left.

    >>> line = [1, 4, 90, 3, 5]
    >>> gimg.ndimage.percentile_filter(line, 25, size=5)
    array([1, 1, 3, 4, 3])
    """
    percent = _check_percentile(read_numbers(percentile, "percentile", "percent"))
    return _rank_filter(
        input, percent, size, footprint, output, mode, cval, origin, axes, nan_policy
    )


def _check_percentile(percentile: Any) -> float:
    try:
        within = bool(-100 <= percentile <= 100)
    except (TypeError, ValueError):
        raise TypeError(f"percentile must be one real number, not {percentile!r}") from None
    if not within:
        error = RuntimeError if percentile == percentile else ValueError
        raise error(f"invalid percentile: it must be from -100 to 100, not {percentile!r}")
    return float(percentile) + (100 if percentile < 0 else 0)
