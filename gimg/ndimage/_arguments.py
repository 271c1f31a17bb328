"""SciPy's forms of an input, of `axes`, and of an argument that is given per axis."""

import operator
from typing import Any

import numpy as np

from gimg import _core


def open_input(input: Any) -> tuple[Any, int]:
    """The input as a host or device array, and its number of axes."""
    ndim = getattr(input, "ndim", None)  # cheaper than a device array's interface
    return (input, ndim) if type(ndim) is int else _core._open_input(input)


def open_with_shape(input: Any) -> tuple[Any, tuple[int, ...]]:
    """The input, which may be complex, as a host or device array, and its shape."""
    shape = getattr(input, "shape", None)
    return (input, shape) if isinstance(shape, tuple) else _core._open_with_shape(input)


def as_integer(value: Any, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} {value!r} cannot be interpreted as an integer") from None


def is_sequence(value: Any) -> bool:
    return not isinstance(value, (int, str, float)) and np.iterable(value)


def is_plain_box(size: Any, mode: Any, origin: Any, axes: Any) -> bool:
    """Whether these have their usual forms, in which equal arguments mean the same window."""
    if axes is not None or type(mode) is not str or type(origin) is not int:
        return False
    return type(size) is int or (type(size) is tuple and set(map(type, size)) == {int})


def check_axes(axes: Any, ndim: int) -> tuple[int, ...]:
    """The axes to work on, counted from 0, in the order given."""
    if axes is None:
        return tuple(range(ndim))
    if not is_sequence(axes):
        if not np.isscalar(axes) and not hasattr(axes, "__index__"):
            raise ValueError(f"axes must be an integer, integers or None, not {axes!r}")
        axes = (axes,)
    given = [as_integer(axis, "axis") for axis in axes]
    for axis in given:
        if not -ndim <= axis < ndim:
            raise ValueError(f"axis {axis} is out of range for an input of {ndim} axes")
    counted = tuple(axis % ndim for axis in given)
    if len(set(counted)) < len(counted):
        raise ValueError(f"axes must be unique, not {axes!r}")
    return counted


def per_axis(value: Any, name: str, count: int) -> tuple[Any, ...]:
    """One value for each of `count` axes, from one for all or a sequence."""
    if not is_sequence(value):
        return (value,) * count
    values = tuple(value)
    if len(values) != count:
        raise RuntimeError(
            f"{name}: a sequence argument must have length equal to input rank, or to len(axes), "
            f"which is {count}; not {value!r}"
        )
    return values
