"""Describes the filters that call the user's function, which SciPy and CuPy cannot do for us."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gimg import _core, ndimage
from gimg._outline import Description, Shape, describe


def describe_window(
    function: Callable[..., Any], shape: Shape, dtype: Any, /, **given: Any
) -> Description:
    """As a minimum over the same window."""
    if function is ndimage.generic_filter1d:
        given |= {"size": given["filter_size"], "axes": (given.get("axis", -1),)}
    if given.get("footprint") is not None:
        given["size"] = np.shape(given["footprint"])
    axes = _core._read_axes(given.get("axes"), len(shape))
    if list(axes) != sorted(axes) and given.get("size") is not None:
        # SciPy may lay the sides and the origins on the axes in rising order, so allow for either.
        origin = given.pop("origin", None)
        leaning = 0 if origin is None else np.abs(origin).max()
        given["size"] = np.max(given["size"]) + 2 * leaning
    shared = "size", "output", "mode", "origin", "axes"
    window = {name: given[name] for name in shared if given.get(name) is not None}
    return describe(ndimage.minimum_filter, shape, dtype, **window)


def describe_vectorized(
    function: Callable[..., Any], shape: Shape, dtype: Any, /, **given: Any
) -> Description:
    """Only the user's function knows the result's dtype, so it is tried on one pixel."""
    if given.get("mode") == "valid":
        raise ValueError("mode 'valid' is not for Dask arrays: slice the result of another mode")
    if given.get("output") is not None:
        raise TypeError("output must be None: the result has the dtype that the function returns")
    sample = function(np.ones((1,) * len(shape), dtype), **given)
    return describe_window(function, shape, float, **given)._replace(dtype=sample.dtype)
