"""The calls of gimg.pad that do more than copy: computed margins, and a function as the mode."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gimg import _core
from gimg._foreign import like_input, strip
from gimg._libraries import library_of

# The one keyword of each mode, and its default.
_KEYWORDS: dict[str, dict[str, Any]] = {
    **{mode: {} for mode in ("constant", "edge", "edges", "wrap", "empty")},
    **{mode: {"reflect_type": "even"} for mode in ("reflect", "symmetric")},
    **{mode: {"stat_length": None} for mode in ("mean", "median", "minimum", "maximum")},
    "linear_ramp": {"end_values": 0},
}


def _call_on_lines(padded: Any, widths: Any, function: Callable[..., Any], kwargs: Any) -> Any:
    for axis, pair in enumerate(widths):
        for index in np.ndindex(*padded.shape[:axis], *padded.shape[axis + 1 :]):
            function(padded[(*index[:axis], slice(None), *index[axis:])], pair, axis, kwargs)
    return padded


def _pad_by_function(array: Any, pad_width: Any, function: Callable[..., Any], kwargs: Any) -> Any:
    padded = _core.pad(array, pad_width)
    listed = list(pad_width) if isinstance(pad_width, tuple) else pad_width  # never a gather
    widths = _core.Padding(_core._shape_of(array), listed).pad_width
    kind: Any = type(padded)
    if (library := library_of(kind)) and library.allocate:  # its arrays have writable views
        return _call_on_lines(padded, widths, function, kwargs)
    numbers, unit = strip(padded, "array", None)
    on_host = np.require(_core._read_to_host(numbers, "array"), requirements="W")
    _call_on_lines(on_host, widths, function, kwargs)
    if isinstance(padded, _core.DeviceArray):
        return _core.Padding(padded.shape, 0)(on_host, padded)
    return like_input(on_host, array, unit)


def pad(array: Any, pad_width: Any, mode: Any = "constant", *constants: Any, **kwargs: Any) -> Any:
    if len(constants) + ("constant_values" in kwargs) > 1:
        raise TypeError("pad() takes at most 4 positional arguments, and constant_values once")
    if constants:
        kwargs["constant_values"] = constants[0]
    if callable(mode):
        return _pad_by_function(array, pad_width, mode, kwargs)
    if not isinstance(mode, str) or mode.lower() not in _KEYWORDS:
        names = ", ".join(map(repr, _KEYWORDS))
        error = ValueError if isinstance(mode, str) else TypeError
        raise error(f"mode must be a function, or one of {names}; not {mode!r}")
    mode = mode.lower()
    constant_values = kwargs.pop("constant_values", 0)
    if unsupported := sorted(kwargs.keys() - _KEYWORDS[mode].keys()):
        raise ValueError(f"unsupported keyword arguments for mode {mode!r}: {unsupported}")
    (argument,) = (_KEYWORDS[mode] | kwargs).values() or [None]
    if mode == "empty":
        return _core.pad(array, pad_width)
    if "reflect_type" in _KEYWORDS[mode]:
        if not isinstance(argument, str) or argument.lower() not in ("even", "odd"):
            raise ValueError(f"reflect_type must be 'even' or 'odd', not {argument!r}")
        if argument.lower() == "even":
            return _core.pad(array, pad_width, mode)
    if not _KEYWORDS[mode]:
        return _core.pad(array, pad_width, mode, constant_values)
    return _core._pad_margins(array, pad_width, mode, argument)
