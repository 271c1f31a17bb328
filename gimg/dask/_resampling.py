"""Builds the graph of a resampling, in which each chunk reads only the box that it maps to."""

import itertools
import math
import operator
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.array.core import concatenate_shaped, normalize_chunks
from dask.base import tokenize
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import List, Task, TaskRef

from gimg import _core
from gimg._outline import Shape
from gimg.dask._arguments import empty_chunk
from gimg.dask._chunk_call import ChunkCall


def resample(input: da.Array, geometry: Any, shape: Shape, options: Any, chunks: Any) -> da.Array:
    """`geometry` is the map of _core._resample. Its `options` have a dtype as the output."""
    dtype = options[0]
    chunks = _check_chunks(chunks, shape, dtype)
    call = ChunkCall(
        _resample_box, whole=input.shape, geometry=geometry, options=options, shape=shape
    )
    token = tokenize(input, call, chunks)
    name = f"{geometry[0]}-{token}"
    shared = call.for_tasks()
    call_in_task = TaskRef(shared.key) if isinstance(shared, Delayed) else shared
    source, like = _Source(input, f"source-{token}"), np.empty(0, input.dtype)
    tasks = {}
    for index, (start, sides) in zip(np.ndindex(*map(len, chunks)), _blocks(chunks), strict=True):
        box = source.gather(
            *_core._resample_source(like, input.shape, geometry, start, sides, options, shape)
        )
        key = (name, *index)
        tasks[key] = Task(key, ChunkCall.run, call_in_task, box, start=start, sides=sides)
    dependencies: list[Any] = [input, shared] if isinstance(shared, Delayed) else [input]
    graph = HighLevelGraph.from_collections(name, tasks | source.cuts, dependencies)
    return da.Array(graph, name, chunks, meta=empty_chunk(input, len(shape), dtype))


def _resample_box(
    box: Any, whole: Shape, geometry: Any, options: Any, shape: Shape, start: Shape, sides: Shape
) -> Any:
    return _core._resample_block(box, whole, geometry, start, sides, options, shape)


def _check_chunks(given: Any, shape: Shape, dtype: Any) -> tuple[Shape, ...]:
    message = f"output_chunks must be chunks for shape {shape}, not {given!r}"
    try:
        chunks = normalize_chunks(given, shape, dtype=dtype)
    except (TypeError, ValueError, ZeroDivisionError) as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(message) from error
    if not all(side >= 0 for sides in chunks for side in sides):  # Dask allows NaN too
        raise ValueError(message)
    return chunks


def default_chunks(input: da.Array, matrix: Any, ndim: int) -> tuple[int | str, ...]:
    """Such that the box that a chunk reads is about as large as a chunk of the input."""
    linear = np.diag(matrix) if matrix.ndim == 1 else matrix[: input.ndim, :ndim]
    # As powers of two, so that a rotation or a shear keeps the sides as they are.
    steps = np.nan_to_num([math.hypot(*column) for column in linear.T], nan=1)
    halvings = np.round(np.log2(steps.clip(0.5, 2.0**62))).astype(int).tolist()
    if ndim != input.ndim:
        side = round(math.prod(input.chunksize) ** (1 / max(ndim, input.ndim)))
        return tuple(max(1, side >> max(0, times)) for times in halvings)
    return tuple(
        "auto" if times < 0 or count == 1 else max(1, side >> times)
        for side, count, times in zip(input.chunksize, input.numblocks, halvings, strict=True)
    )


def _edges(sides: Sequence[int]) -> list[int]:
    return list(itertools.accumulate(sides, initial=0))


def _blocks(chunks: Sequence[Sequence[int]]) -> Iterator[tuple[Shape, Shape]]:
    """The start and the sides of each chunk, in C order."""
    starts = itertools.product(*(_edges(sides)[:-1] for sides in chunks))
    return zip(starts, itertools.product(*chunks), strict=True)


class _Source:
    """Gathers boxes of an array from its chunks."""

    def __init__(self, array: da.Array, name: str) -> None:
        self._array, self._name = array, name
        self._edges = [_edges(sides) for sides in array.chunks]
        # Tasks of their own, so that only the part that is needed travels between workers.
        self.cuts: dict[Any, Task] = {}

    def gather(self, start: Shape, sides: Shape) -> Task:
        """A task to nest in another. Indices are modulo the axis."""
        if not all(sides):
            empty = empty_chunk(self._array, len(sides), self._array.dtype)
            return Task(None, np.empty_like, empty, shape=sides)
        runs = [list(_runs(*axis)) for axis in zip(self._edges, start, sides, strict=True)]
        pieces = [self._cut(*zip(*piece, strict=True)) for piece in itertools.product(*runs)]
        return Task(None, concatenate_shaped, List(*pieces), tuple(map(len, runs)))

    def _cut(self, index: Shape, slices: tuple[slice, ...]) -> TaskRef:
        key = (self._name, len(self.cuts))
        self.cuts[key] = Task(key, operator.getitem, TaskRef((self._array.name, *index)), slices)
        return TaskRef(key)


def _runs(edges: list[int], start: int, length: int) -> Iterator[tuple[int, slice]]:
    """Along one axis, each chunk that a range passes through, and the part of it."""
    while length:
        start %= edges[-1]
        chunk = bisect_right(edges, start) - 1
        taken = min(length, edges[chunk + 1] - start)
        yield chunk, slice(start - edges[chunk], start - edges[chunk] + taken)
        start, length = start + taken, length - taken
