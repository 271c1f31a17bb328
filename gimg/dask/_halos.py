"""Runs a filter on each chunk, extended by the pixels that its windows reach."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import dask.array as da
from dask.array.overlap import ensure_minimum_chunksize, overlap, trim_overlap
from dask.base import tokenize

from gimg.dask._arguments import empty_chunk
from gimg.dask._chunk_call import ChunkCall

Chunks = tuple[tuple[int, ...], ...]


class Halo(NamedTuple):
    """Equal on both sides, as a window that leans outward at a border reflects back inward."""

    depths: Sequence[int]
    wraps: Sequence[int]


def fit_to_halo(array: da.Array, halo: Halo) -> da.Array:
    """Joins chunks that are thinner than the halo, which Dask takes from next neighbours only."""
    chunks = tuple(
        ensure_minimum_chunksize(min(depth, size), tuple(filter(None, sides)))
        for depth, size, sides in zip(halo.depths, array.shape, array.chunks, strict=True)
    )
    return rechunked(array, chunks)


def rechunked(array: da.Array, chunks: Chunks) -> da.Array:
    # Pixels move only between neighbours, so neither a shuffle nor several stages can pay.
    return array.rechunk(chunks, threshold=2**array.ndim, method="tasks")


def map_with_halo(
    name: str,
    array: da.Array,
    halo: Halo,
    call: Any,
    dtype: Any,
    mask: da.Array | None,
    **more: Any,
) -> da.Array:
    """The filter itself makes the array's borders, but for a wrap from one chunk to another."""
    cut = [axis for axis, count in enumerate(array.numblocks) if count > 1 and halo.depths[axis]]
    depth = {axis: halo.depths[axis] for axis in cut}
    boundary = {axis: "periodic" if halo.wraps[axis] else "none" for axis in depth}
    inputs = [array] if mask is None else [array, rechunked(mask, array.chunks)]
    extended = [
        overlap(each, depth, boundary, allow_rechunk=False) if depth else each for each in inputs
    ]
    key = f"{name}-{tokenize(extended, call, more)}"
    meta = empty_chunk(array, array.ndim, dtype)
    filtered = da.map_blocks(ChunkCall.run, call, *extended, name=key, meta=meta, **more)
    return trim_overlap(filtered, depth, boundary) if depth else filtered
