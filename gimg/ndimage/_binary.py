"""Binary morphology."""

from typing import Any

import numpy as np

from gimg._core import _binary, _hit_or_miss, _read_to_host
from gimg.ndimage._docstrings import FLIPPED_ORIGIN, MASK, PER_AXIS, documented

_HALVES = {
    "binary_opening": ("binary_erosion", "binary_dilation"),
    "binary_closing": ("binary_dilation", "binary_erosion"),
}
_ROUND = 840  # iterations: few enough for one call, and a multiple of every short cycle

_BOTH_STEPS = MASK | {
    "origin": "Moves the structure by this many pixels, in the erosion and in the dilation. The "
    "two shifts cancel, except at the array's edges and under a mask." + PER_AXIS
}


class EndlessError(ValueError):
    """SciPy would never return from the call, so gimg.patch does not hand it over."""


def _iterate(
    name: str, input: Any, structure: Any, iterations: int, mask: Any, output: Any, *rest: Any
) -> Any:
    """`rest` is the border's value, the origin and the axes."""
    result = _binary(name, input, structure, iterations, mask, output, *rest)
    if result is not NotImplemented:
        return result
    if name in _HALVES:
        first, second = _HALVES[name]
        halfway = _iterate(first, input, structure, iterations, mask, None, *rest)
        return _iterate(second, halfway, structure, iterations, mask, output, *rest)

    if iterations >= 1:
        rounds, more = divmod(int(iterations) - 1, _ROUND)
        previous = None
        for _ in range(rounds):
            input = _binary(name, input, structure, _ROUND, mask, None, *rest)
            current = _read_to_host(input, "the result")
            if previous is not None and np.array_equal(current, previous):
                break
            previous = current
        return _binary(name, input, structure, more + 1, mask, output, *rest)

    # With no centre, pixels may change back and forth for ever. A cycle of any length comes back
    # to the result that was kept, as that is renewed ever more rarely.
    previous = kept = None
    steps = 0
    while True:
        input = _binary(name, input, structure, 1, mask, None, *rest)
        current = _read_to_host(input, "the result")
        if previous is not None and np.array_equal(current, previous):
            return _binary(name, input, structure, 1, mask, output, *rest)
        if kept is not None and np.array_equal(current, kept):
            raise EndlessError(
                "the result never stops changing, as the structure lacks its centre: "
                "set that, or give iterations of 1 or more"
            )
        previous, steps = current, steps + 1
        kept = current if steps.bit_count() == 1 else kept


@documented(MASK)
def binary_erosion(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Any:
    """Shrinks objects: a pixel stays true only if the whole structure fits there.

    >>> line = [0, 1, 1, 1, 1, 1, 0, 1]
    >>> gimg.ndimage.binary_erosion(line).astype(int)
    array([0, 0, 1, 1, 1, 0, 0, 0])
    >>> gimg.ndimage.binary_erosion(line, iterations=2).astype(int)
    array([0, 0, 0, 1, 0, 0, 0, 0])
    """
    return _iterate(
        "binary_erosion", input, structure, iterations, mask, output, border_value, origin, axes
    )


@documented(MASK, origin=FLIPPED_ORIGIN)
def binary_dilation(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Any:
    """Grows objects: puts a copy of the structure on each true pixel.

    >>> dot = [[0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0]]
    >>> gimg.ndimage.binary_dilation(dot).astype(int)
    array([[0, 1, 0, 0],
           [1, 1, 1, 0],
           [0, 1, 0, 0]])
    """
    return _iterate(
        "binary_dilation", input, structure, iterations, mask, output, border_value, origin, axes
    )


@documented(_BOTH_STEPS)
def binary_opening(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Any:
    """Removes specks and thin parts, in which the structure does not fit.

    It erodes `iterations` times, and then dilates as often.

    >>> line = [0, 1, 1, 1, 0, 1]
    >>> gimg.ndimage.binary_opening(line).astype(int)
    array([0, 1, 1, 1, 0, 0])
    """
    return _iterate(
        "binary_opening", input, structure, iterations, mask, output, border_value, origin, axes
    )


@documented(_BOTH_STEPS)
def binary_closing(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Any:
    """Closes the holes and gaps in which the structure does not fit.

    It dilates `iterations` times, and then erodes as often. With the default `border_value`, the
    erosion also clears the pixels at the array's edges.

    >>> line = [1, 1, 0, 1, 0, 0, 0]
    >>> gimg.ndimage.binary_closing(line).astype(int)
    array([0, 1, 1, 1, 0, 0, 0])
    """
    return _iterate(
        "binary_closing", input, structure, iterations, mask, output, border_value, origin, axes
    )


@documented(
    MASK,
    structure1="A mask of the window's pixels that must be true. By default a cross of side 3.",
    structure2="A mask of those that must be false. By default, all that `structure1` lacks.",
    origin1="Moves `structure1` this many pixels toward lower indices." + PER_AXIS,
    origin2="Moves `structure2` in the same way. By default it is `origin1`.",
)
def binary_hit_or_miss(
    input: Any,
    structure1: Any = None,
    structure2: Any = None,
    output: Any = None,
    origin1: Any = 0,
    origin2: Any = None,
    *,
    axes: Any = None,
) -> Any:
    """True where the input matches a pattern of true and false pixels.

    All pixels beyond the array count as false.

    >>> line = [0, 1, 1, 0, 1, 0]
    >>> gimg.ndimage.binary_hit_or_miss(line, [0, 1, 0]).astype(int)  # lone pixels
    array([0, 0, 0, 0, 1, 0])
    """
    return _hit_or_miss(input, structure1, structure2, output, origin1, origin2, axes)


@documented(
    MASK,
    origin="Moves each step's result this many pixels toward lower indices." + PER_AXIS,
)
def binary_propagation(
    input: Any,
    structure: Any = None,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Grows seeds within a mask: dilates the input until nothing changes.

    This keeps the parts of the mask that the input touches.

    >>> seeds = [0, 1, 0, 0, 0]
    >>> gimg.ndimage.binary_propagation(seeds, mask=[1, 1, 1, 0, 1]).astype(int)
    array([1, 1, 1, 0, 0])
    """
    return _iterate(
        "binary_dilation", input, structure, -1, mask, output, border_value, origin, axes
    )


@documented(
    MASK,
    structure="The steps by which the background connects. By default a cross of side 3. A larger "
    "one lets more holes leak, and so fills fewer.",
    origin="Moves each step of the background this many pixels toward lower indices." + PER_AXIS,
)
def binary_fill_holes(
    input: Any, structure: Any = None, output: Any = None, origin: Any = 0, *, axes: Any = None
) -> Any:
    """Fills the holes in objects: the false pixels with no path of false pixels to the edge.

    >>> ring = [[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 0]]
    >>> gimg.ndimage.binary_fill_holes(ring).astype(int)
    array([[0, 1, 0, 0],
           [1, 1, 1, 0],
           [0, 1, 0, 0]])
    """
    return _binary("binary_fill_holes", input, structure, 1, None, output, 0, origin, axes)
