"""Turns a filter's size, footprint, mode, origin and axes into one window over all axes."""

import math
import warnings
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gimg import _core
from gimg.ndimage._arguments import as_integer, check_axes, is_plain_box, per_axis


class Window(NamedTuple):
    """gimg._core reads these by position, and checks the origins and the modes."""

    extent: tuple[int, ...]
    origins: tuple[Any, ...]
    modes: tuple[Any, ...]
    mask: NDArray[np.bool_] | None  # in C order; None for a box

    @property
    def taps(self) -> int:
        return math.prod(self.extent) if self.mask is None else int(np.count_nonzero(self.mask))


def _box_extent(size: Any, count: int) -> tuple[int, ...]:
    if size is None:
        raise RuntimeError("no footprint or filter size provided")
    extent = tuple([as_integer(side, "size") for side in per_axis(size, "size", count)])
    if extent and min(extent) < 1:
        error = ValueError if min(extent) < 0 else RuntimeError
        raise error(f"size must be at least 1 on each axis, not {size!r}")
    return extent


def warn_of_ignored_size(size: Any) -> None:
    """Called two levels below the public function, whose caller it names."""
    if size is not None:
        warnings.warn("ignoring size because footprint is set", UserWarning, stacklevel=4)


def read_mask(footprint: Any, count: int, error_if_empty: type[Exception]) -> NDArray[np.bool_]:
    mask = np.asarray(_core._read_to_host(footprint, "footprint"), bool, order="C")
    if not np.count_nonzero(mask):
        raise error_if_empty(f"footprint must have some True, and has none in shape {mask.shape}")
    if mask.ndim != count:
        # Both halves are wordings that SciPy's callers match.
        raise RuntimeError(
            f"footprint.ndim ({mask.ndim}) must match len(axes) ({count}), just as a "
            "sequence argument must have length equal to input rank"
        )
    return mask


def spread(values: Iterable[Any], axes: Iterable[int], ndim: int, other: Any) -> tuple[Any, ...]:
    """Puts each value on its axis, and `other` on the rest."""
    placed = [other] * ndim
    for axis, value in zip(axes, values, strict=True):
        placed[axis] = value
    return tuple(placed)


def lay_window(
    ndim: int, axes: tuple[int, ...], given: Window, other_mode: str = "reflect"
) -> Window:
    """Widens a window on the chosen axes to one on all.

    As in SciPy, the order of `axes` never turns the window, and orders the origins only if some
    axis is left out.
    """
    if axes == tuple(range(ndim)):
        return given
    extent, origins, modes, mask = given
    if len(axes) < ndim:
        extent, origins = spread(extent, sorted(axes), ndim, 1), spread(origins, axes, ndim, 0)
    return Window(extent, origins, spread(modes, axes, ndim, other_mode), mask)


@lru_cache(256)
def _plain_window(ndim: int, size: Any, mode: str, origin: int) -> Window:
    return make_window(ndim, size, None, mode, origin, range(ndim))


def make_window(ndim: int, size: Any, footprint: Any, mode: Any, origin: Any, axes: Any) -> Window:
    """Called by the public function itself, so that the warning names its caller."""
    if footprint is None and is_plain_box(size, mode, origin, axes):
        return _plain_window(ndim, size, mode, origin)
    chosen = check_axes(axes, ndim)
    count = len(chosen)
    if footprint is None:
        mask, extent = None, _box_extent(size, count)
    else:
        warn_of_ignored_size(size)
        mask = read_mask(footprint, count, RuntimeError)
        extent = mask.shape
    origins, modes = per_axis(origin, "origin", count), per_axis(mode, "mode", count)
    other_mode = mode if isinstance(mode, str) else "reflect"
    return lay_window(ndim, chosen, Window(extent, origins, modes, mask), other_mode)
