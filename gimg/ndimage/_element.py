"""Turns size, footprint and structure into a structuring element, which erodes and dilates."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gimg import _core
from gimg.ndimage._arguments import as_integer, check_axes, is_plain_box, is_sequence, per_axis
from gimg.ndimage._window import Window, lay_window, read_mask, spread, warn_of_ignored_size

Taps = tuple[Any, Any]  # a window on all axes, and any heights


class Element(NamedTuple):
    """A window on the chosen axes alone, as the user gave it, with its heights and its border."""

    ndim: int
    axes: tuple[int, ...]
    extent: tuple[int, ...]
    origins: tuple[Any, ...]
    modes: tuple[Any, ...]
    cval: Any
    mask: NDArray[np.bool_] | None = None
    heights: NDArray[Any] | None = None
    # Its own and its flip's, which saves microseconds on the commonest elements.
    known_taps: tuple[Taps, Taps] | None = None

    def erode(self, input: Any, output: Any) -> Any:
        return _core._min_max_filter(input, self.taps(), False, output, self.cval)

    def maximum(self, input: Any, output: Any) -> Any:
        return _core._min_max_filter(input, self.taps(), True, output, self.cval)

    def dilate(self, input: Any, output: Any) -> Any:
        taps = self.known_taps[1] if self.known_taps else self.flipped().taps()
        return _core._min_max_filter(input, taps, True, output, self.cval)

    def compose(self, composition: str, input: Any, output: Any) -> Any:
        erosion, dilation = self.known_taps or (self.taps(), self.flipped().taps())
        return _core._compose(input, composition, erosion, dilation, output, self.cval)

    def flipped(self) -> "Element":
        ndim, axes, extent, origins, modes, cval, mask, heights, _ = self
        # Reversing the taps in C order flips every axis.
        mask = None if mask is None else mask.ravel()[::-1].copy()
        heights = None if heights is None else heights.ravel()[::-1]
        origins = tuple(map(_flip_origin, origins, extent))
        return Element(ndim, axes, extent, origins, modes, cval, mask, heights)

    def taps(self) -> Taps:
        return self.known_taps[0] if self.known_taps else (self.window(), self.heights)

    def window(self) -> tuple[Any, ...]:
        ndim, axes, extent, origins, modes, _, mask, heights, _ = self
        if axes == tuple(range(ndim)):
            return extent, origins, modes, mask  # a Window takes a microsecond to make
        if mask is None and heights is None:
            # SciPy filters a flat box one axis at a time, so that its sides follow `axes`.
            extent, origins = spread(extent, axes, ndim, 1), spread(origins, axes, ndim, 0)
            return Window(extent, origins, spread(modes, axes, ndim, "reflect"), None)
        return lay_window(ndim, axes, Window(extent, origins, modes, mask))


def _flip_origin(origin: Any, side: int) -> int:
    given = as_integer(origin, "origin")
    # One that is out of range stays, for the error to name.
    return -given - (side % 2 == 0) if 0 <= side // 2 + given < side else given


def _box_side(side: Any) -> int:
    """As in SciPy, a fraction is dropped, and a side below 2 leaves its axis alone."""
    try:
        return 1 if side <= 1 else int(side)
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"each size must be one finite number, not {side!r}") from None


def _read_heights(structure: Any, mask: NDArray[np.bool_] | None, count: int) -> NDArray[Any]:
    heights = _core._read_to_host(structure, "structure")
    if heights.ndim != count or not heights.size:
        raise RuntimeError(
            f"structure must have len(axes) ({count}) axes, none of them empty, "
            f"not shape {heights.shape}"
        )
    if mask is not None and mask.shape != heights.shape:
        raise RuntimeError(
            f"structure must have the footprint's shape, {mask.shape}, not {heights.shape}"
        )
    return heights


@lru_cache(256)
def _plain_fields(ndim: int, size: Any, mode: str, origin: int) -> tuple[tuple[Any, ...], ...]:
    """Those before and after `cval`, which cannot be a key: NaN, 0 and -0 compare badly."""
    element = make_element(ndim, size, None, None, mode, None, origin, range(ndim))
    return element[:5], (None, None, (element.taps(), element.flipped().taps()))


def make_element(
    ndim: int,
    size: Any,
    footprint: Any,
    structure: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
) -> Element:
    """Called by the public function itself, so that the warning names its caller."""
    if footprint is None and structure is None and is_plain_box(size, mode, origin, axes):
        before, after = _plain_fields(ndim, size, mode, origin)
        return tuple.__new__(Element, (*before, cval, *after))  # in half the time of Element._make
    chosen = check_axes(axes, ndim)
    count = len(chosen)
    mask = heights = None
    if footprint is not None:
        warn_of_ignored_size(size)
        mask = read_mask(footprint, count, ValueError)
        extent = mask.shape
    if structure is not None:
        heights = _read_heights(structure, mask, count)
        extent = heights.shape
    elif mask is None:
        if size is None:
            raise ValueError("size, footprint, or structure must be specified")
        extent = tuple(map(_box_side, per_axis(size, "size", count)))
    if mask is not None and np.count_nonzero(mask) == mask.size:
        mask = None

    origins = per_axis(origin, "origin", count)
    if mask is None and heights is None:
        if 1 in extent:
            origins = tuple(0 if n == 1 else o for o, n in zip(origins, extent, strict=True))
    elif is_sequence(mode):
        raise RuntimeError(
            "A sequence of modes is not supported for non-separable footprints: with a structure "
            f"or a footprint that has holes, mode must be one name, not {mode!r}"
        )
    modes = per_axis(mode, "mode", count)
    return Element(ndim, chosen, extent, origins, modes, cval, mask, heights)


def make_line(ndim: int, size: Any, axis: Any, mode: Any, cval: Any, origin: Any) -> Element:
    axis = as_integer(axis, "axis")
    if not -ndim <= axis < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    if (side := as_integer(size, "size")) < 1:
        raise RuntimeError(f"incorrect filter size: size must be at least 1, not {size!r}")
    return Element(ndim, (axis % ndim,), (side,), (origin,), (mode,), cval)
