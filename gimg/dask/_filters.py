"""Derives a filter's lazy form from the eager one."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec

import dask.array as da

from gimg import _core
from gimg._outline import Description, blank, describe
from gimg._warnings import warn_caller
from gimg.dask._arguments import check_out, check_output, on_host, open_lazy
from gimg.dask._chunk_call import ChunkCall
from gimg.dask._docstrings import lazy_docstring
from gimg.dask._halos import Halo, fit_to_halo, map_with_halo, rechunked

Parameters = ParamSpec("Parameters")

# Each round is a layer of the graph. Past this many, the halos grow instead.
_MOST_ROUNDS = 128


def lazily(
    function: Callable[Parameters, Any], describe: Callable[..., Description] = describe
) -> Callable[Parameters, da.Array]:
    """For any filter of gimg whose first argument is its input, and whose reach is bounded."""
    signature = inspect.signature(function)
    input_name = next(iter(signature.parameters))

    @functools.wraps(function)
    def lazy(*args: Parameters.args, **kwargs: Parameters.kwargs) -> da.Array:
        given = signature.bind(*args, **kwargs).arguments
        array = open_lazy(given.pop(input_name), input_name)
        mask = given.pop("mask", None)
        mask = None if mask is None else open_lazy(mask, "mask")
        arguments = _prepare(given)
        outlined = {} if mask is None else {"mask": blank(mask.shape, mask.dtype)}
        about = describe(function, array.shape, array.dtype, **arguments, **outlined)
        return _filter_chunks(function, array, mask, arguments, about)

    lazy.__module__ = "gimg.dask"
    lazy.__doc__ = lazy_docstring(function, lazy)
    return lazy


def _prepare(given: dict[str, Any]) -> dict[str, Any]:
    check_output(given.get("output"))
    check_out(given.get("out"))
    if given.get("footprint") is not None and given.pop("size", None) is not None:
        warn_caller("ignoring size because footprint is set")  # once, and not in each task
    # The extras are for the user's own function, as they are.
    return given | {name: on_host(given[name], name) for name in given if "extra_" not in name}


def _filter_chunks(
    function: Callable[..., Any],
    array: da.Array,
    mask: da.Array | None,
    arguments: dict[str, Any],
    about: Description,
) -> da.Array:
    if not array.size:
        return array.astype(about.dtype)
    rounds = _plan_rounds(array, about)
    halos = [Halo([count * depth for depth in about.depths], about.wraps) for count in rounds]
    call = ChunkCall(function, **arguments).for_tasks()
    result = fit_to_halo(array, halos[0])
    for count, halo in zip(rounds, halos, strict=True):
        more = {"niter": count} if len(rounds) > 1 else {}
        result = map_with_halo(function.__name__, result, halo, call, about.dtype, mask, **more)
    return rechunked(result, array.chunks)


def _plan_rounds(array: da.Array, about: Description) -> list[int]:
    """The number of iterations between one exchange of halos and the next, the largest first."""
    sides = [size // count for size, count in zip(array.shape, array.numblocks, strict=True)]
    longest = _core._iterations_per_round(about.depths, array.shape, sides)
    rounds = min(-(-about.iterations // longest), _MOST_ROUNDS)
    return [(about.iterations + later) // rounds for later in reversed(range(rounds))]
