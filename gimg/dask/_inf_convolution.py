"""gimg.inf_convolution on Dask arrays."""

import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

import dask.array as da
import numpy as np

import gimg
from gimg.dask._arguments import on_host, open_lazy, rehearse
from gimg.dask._chunk_call import ChunkCall
from gimg.dask._halos import Halo, fit_to_halo, map_with_halo, rechunked

# Each round is a layer of the graph. Past this many, the halos grow instead.
_MOST_ROUNDS = 128


def inf_convolution(
    arr: Any,
    kernel: Any,
    out: None = None,
    niter: SupportsIndex = 1,
    periodic: bool | Sequence[bool] = False,
    upper_saturation: float | None = None,
    lower_saturation: float | None = None,
    mix_is_min: bool = True,
    overwrite: bool = False,
    block_size: SupportsIndex = 1024,
) -> da.Array:
    """gimg.inf_convolution, lazily, in the input's chunks. `out` must be None.

    Chunks exchange halos once for as many iterations as keep the halos thin beside them.
    """
    arr = open_lazy(arr, "arr")
    if out is not None:
        raise TypeError(
            f"out must be None, not {type(out).__name__}: "
            "to fill an array, call the result's store() or to_zarr()"
        )
    given = {
        "kernel": kernel,
        "periodic": periodic,
        "upper_saturation": upper_saturation,
        "lower_saturation": lower_saturation,
        "mix_is_min": mix_is_min,
    }
    arguments = {name: on_host(value, name) for name, value in given.items()}
    unused = {"overwrite": overwrite, "block_size": block_size}
    dtype = rehearse(
        gimg.inf_convolution, [0] * arr.ndim, arr.dtype, niter=niter, **arguments, **unused
    )
    call = ChunkCall(gimg.inf_convolution, **arguments).for_tasks()

    reaches = [side // 2 for side in np.shape(arguments["kernel"])]
    wraps = np.broadcast_to(arguments["periodic"], arr.ndim).astype(bool).tolist()
    rounds = _plan_rounds(arr, reaches, operator.index(niter))
    halos = [Halo([count * reach for reach in reaches], wraps) for count in rounds]
    result = fit_to_halo(arr, halos[0])
    for count, halo in zip(rounds, halos, strict=True):
        result = map_with_halo("inf_convolution", result, halo, call, dtype, niter=count)
    return rechunked(result, arr.chunks)


def _plan_rounds(arr: da.Array, reaches: Sequence[int], niter: int) -> list[int]:
    """The number of iterations in each round, the largest first."""
    sides_in_reaches = [
        size / count / reach
        for size, count, reach in zip(arr.shape, arr.numblocks, reaches, strict=True)
        if count > 1 and reach
    ]
    if not (sides_in_reaches and arr.size and niter):
        return [niter]
    # Halos of 1 / 4n of the side, on n axes, add at most exp(1 / 2) - 1 = 65% to the work.
    longest = max(1, int(min(sides_in_reaches) / (4 * len(sides_in_reaches))))
    rounds = min(-(-niter // longest), _MOST_ROUNDS)
    return [(niter + later) // rounds for later in reversed(range(rounds))]
