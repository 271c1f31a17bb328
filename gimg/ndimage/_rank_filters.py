"""Filters that pick one of each window's sorted values."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

from gimg import _core
from gimg.ndimage._arguments import as_integer, open_input
from gimg.ndimage._window import make_window


def median_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    nan_policy: str = "largest",
) -> Any:
    """The median of each window: of n values, rank n // 2. Returns an array of the input's kind.

    size, footprint
        The sides of a box, as one integer or one per axis; or a mask, which takes precedence.
    output
        An array to fill, which may overlap the input, or the result's dtype.
    mode, cval
        One for all axes or one per axis: "reflect" (cba|abcd|dcb), "mirror" (dcb|abcd|cba),
        "nearest", "wrap", or "constant", which is `cval`. SciPy's "grid-" names are taken too.
    origin
        Moves the window toward lower indices, by one integer or one per axis.
    axes
        The axes to filter along. The default is all.
    nan_policy
        "largest" sorts NaN last. "omit" leaves NaN out, and gives NaN if nothing is left.

    >>> gimg.ndimage.median_filter([1, 4, 90, 3, 5], size=3)
    array([1, 4, 4, 5, 5])
    """
    input, ndim = open_input(input)
    window = make_window(ndim, size, footprint, mode, origin, axes)
    return _core._rank_filter(input, 50.0, window, output, cval, nan_policy)


def rank_filter(
    input: Any,
    rank: SupportsIndex,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    nan_policy: str = "largest",
) -> Any:
    """The value at `rank` in each sorted window. A negative rank counts from the largest.

    With nan_policy="omit", the rank is clamped to the values that are not NaN. The other arguments
    are those of median_filter.

    >>> gimg.ndimage.rank_filter([1, 4, 90, 3, 5], -1, size=3)
    array([ 4, 90, 90, 90,  5])
    """
    input, ndim = open_input(input)
    window = make_window(ndim, size, footprint, mode, origin, axes)
    rank, taps = as_integer(rank, "rank"), window.taps
    if not -taps <= rank < taps:
        raise RuntimeError(
            f"rank not within filter footprint size: it must be from {-taps} to {taps - 1}, "
            f"not {rank}"
        )
    return _core._rank_filter(input, rank, window, output, cval, nan_policy)


def percentile_filter(
    input: Any,
    percentile: float,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    nan_policy: str = "largest",
) -> Any:
    """Of each window's n values, rank int(n * percentile / 100), or the largest for 100.

    A negative percentile has 100 added. With nan_policy="omit", n counts the values that are not
    NaN. The other arguments are those of median_filter.

    >>> gimg.ndimage.percentile_filter([1, 4, 90, 3, 5], 25, size=5)
    array([1, 1, 3, 4, 3])
    """
    input, ndim = open_input(input)
    window = make_window(ndim, size, footprint, mode, origin, axes)
    return _core._rank_filter(
        input, _check_percentile(percentile), window, output, cval, nan_policy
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
