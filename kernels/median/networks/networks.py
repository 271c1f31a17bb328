"""Selection networks that find the medians of several overlapping windows at once.

A *patch* is a small box of outputs, where output p reads pixels from p to p + window - 1. Its
*core* is the pixels that all its windows share, and is sorted once. The patch is then halved again
and again, down to single outputs, and each half merges in the pixels that its core gains. Values
that can no longer be the median are dropped along the way.
(Adams 2021; Sugy 2025, arXiv 2507.19926.)
"""

from __future__ import annotations

import itertools
import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from merging import Graph, merge

Point = tuple[int, ...]
Pins = tuple[int | None, ...]


@dataclass(frozen=True)
class SortedList:
    """Sorted values that stand for `count` pixels, of which the lowest `dropped` are gone."""

    values: tuple[int, ...]
    dropped: int
    count: int


@dataclass(frozen=True)
class Patch:
    """A box of outputs, made by halving `parent` along `axis`."""

    outputs: tuple[range, ...]
    parent: Patch | None = None
    axis: int = 0


@dataclass(frozen=True)
class Style:
    """Choices that change a network's size and not its result."""

    split_order: Point  # among equally long sides of a patch, the first of these axes is halved
    columns_first: bool  # whether a box is sorted by columns or by rows
    in_threes: bool  # three values sort cheaply, but halves are shared by more windows


class Network(ABC):
    """The graph that takes a patch's pixels to the median of each of its windows.

    The second half of a patch is the mirror image of the first. So the first `loops` halvings keep
    one half only, which shortens the code. A loop runs that half twice, the second time with its
    coordinates mirrored on the axis that `looped_axes` names.
    """

    def __init__(self, window: Point, patch: Point, loops: int, style: Style) -> None:
        self.window = window
        self.root = Patch(tuple(range(side) for side in patch))
        self.style = style
        self.footprint = tuple(filter(self.has_tap, itertools.product(*map(range, window))))
        self.taps = len(self.footprint)
        self.graph = Graph()
        self.medians: dict[Point, int] = {}
        self.looped_axes: list[int] = []
        self._pieces: dict[tuple[Patch, Pins], SortedList] = {}
        self._descend(self.root, loops)

    @abstractmethod
    def has_tap(self, tap: Point) -> bool:
        """Whether the footprint has this position of the window."""

    @abstractmethod
    def is_mirrored(self, axis: int, pixel: Point) -> bool:
        """Whether a loop mirrors that coordinate. A core serves both halves as it is."""

    @abstractmethod
    def _build_piece(self, patch: Patch, pins: Pins) -> SortedList: ...

    def by_loop(self) -> list[list[int]]:
        """The nodes to compute, in order: before all loops, within the first, and so on."""
        listed: list[list[int]] = [[] for _ in range(len(self.looped_axes) + 1)]
        depths: dict[int, int] = {}
        for node in self.graph.reached_from(list(self.medians.values())):
            kind, operands = self.graph.nodes[node]
            if kind == "load":
                loops = enumerate(self.looped_axes, 1)
                needs = [depth for depth, axis in loops if self.is_mirrored(axis, operands)]
            else:
                needs = [depths[operand] for operand in operands]
            depths[node] = max(needs, default=0)
            listed[depths[node]].append(node)
        return listed

    def instructions(self) -> int:
        costs = {"load": 0, "min": 1, "max": 1, "middle": 2}
        return sum(
            costs[self.graph.nodes[node][0]] << depth
            for depth, nodes in enumerate(self.by_loop())
            for node in nodes
        )

    def _descend(self, patch: Patch, loops: int) -> None:
        sides = [len(outputs) for outputs in patch.outputs]
        if max(sides) == 1:
            (median,) = self._piece(patch, (None,) * len(sides)).values
            self.medians[tuple(outputs[0] for outputs in patch.outputs)] = median
            return
        axes = [
            axis for axis in self.style.split_order if not loops or axis not in self.looped_axes
        ]
        axis = max(axes, key=sides.__getitem__)
        whole, middle = patch.outputs[axis], sides[axis] // 2
        self.looped_axes += [axis] if loops else []
        for half in [whole[:middle]] if loops else [whole[:middle], whole[middle:]]:
            outputs = (*patch.outputs[:axis], half, *patch.outputs[axis + 1 :])
            self._descend(Patch(outputs, patch, axis), max(loops - 1, 0))

    def _piece(self, patch: Patch, pins: Pins) -> SortedList:
        """The sorted pixels of a patch's core, or of a slice: a pin fixes one axis's coordinate."""
        if (patch, pins) not in self._pieces:
            self._pieces[patch, pins] = self._build_piece(patch, pins)
        return self._pieces[patch, pins]

    def _load(self, pixel: Point) -> SortedList:
        return SortedList((self.graph.node("load", *pixel),), 0, 1)

    def _merge(self, lists: Sequence[SortedList]) -> SortedList:
        if len(lists) == 1:
            return lists[0]
        singles = all(each.count == 1 for each in lists)
        if singles and len(lists) == 3 and self.taps > 4:
            values = [each.values[0] for each in lists]
            ends = self.graph.node("min", *values), self.graph.node("max", *values)
            return SortedList((ends[0], self.graph.node("middle", *values, *ends), ends[1]), 0, 3)
        middle = len(lists) // 2
        if singles and len(lists) > 4 and self.style.in_threes:
            middle = 3 * round(len(lists) / 6)
        a, b = self._merge(lists[:middle]), self._merge(lists[middle:])
        dropped, count = a.dropped + b.dropped, a.count + b.count
        rank = self.taps // 2 - dropped
        first, last = max(0, rank - (self.taps - count)), len(a.values) + len(b.values) - 1
        wanted = range(first, min(rank, last) + 1)
        merged = merge(self.graph, a.values, b.values, frozenset(wanted))
        return SortedList(tuple(merged[position] for position in wanted), dropped + first, count)


class BoxNetwork(Network):
    """For a full window. A core is then a box, and gains slices that its neighbours gain too."""

    def has_tap(self, tap: Point) -> bool:
        return True

    def is_mirrored(self, axis: int, pixel: Point) -> bool:
        return axis in self.looped_axes and pixel[axis] not in self._core(self.root, axis)

    def _core(self, patch: Patch, axis: int) -> range:
        return range(patch.outputs[axis][-1], patch.outputs[axis][0] + self.window[axis])

    def _build_piece(self, patch: Patch, pins: Pins) -> SortedList:
        parent, axis = patch.parent, patch.axis
        if parent is None or not all(self._core(parent, each) for each in range(len(pins))):
            return self._sort(
                [self._core(patch, each) if pin is None else [pin] for each, pin in enumerate(pins)]
            )
        inherited = self._piece(parent, pins)
        if pins[axis] is not None:
            return inherited
        gained = [
            self._piece(parent, (*pins[:axis], at, *pins[axis + 1 :]))
            for at in self._core(patch, axis)
            if at not in self._core(parent, axis)
        ]
        return self._merge([inherited, self._merge(gained)])

    def _sort(self, box: list[Sequence[int]]) -> SortedList:
        long_axes = [axis for axis, side in enumerate(box) if len(side) > 1]
        if not long_axes:
            return self._load(next(itertools.product(*box)))
        axis = long_axes[-1 if self.style.columns_first else 0]
        return self._merge([self._sort([*box[:axis], [at], *box[axis + 1 :]]) for at in box[axis]])


@cache
def _shared_pixels(footprint: tuple[Point, ...], outputs: tuple[range, ...]) -> set[Point]:
    windows = (
        {tuple(map(operator.add, output, tap)) for tap in footprint}
        for output in itertools.product(*outputs)
    )
    return set.intersection(*windows)


class BallNetwork(Network):
    """For the disc or the ball that fits in the window. A core then gains an arc or a cap."""

    def has_tap(self, tap: Point) -> bool:
        distances = (at - side // 2 for at, side in zip(tap, self.window, strict=True))
        return sum(distance**2 for distance in distances) <= (self.window[-1] // 2) ** 2

    def is_mirrored(self, axis: int, pixel: Point) -> bool:
        return axis in self.looped_axes and pixel not in self._core(self._looped_patch(axis))

    def _looped_patch(self, axis: int) -> Patch:
        """The patch whose halves the loop on that axis runs through."""
        halved = self.looped_axes[: self.looped_axes.index(axis)]
        sides = [len(outputs) >> (each in halved) for each, outputs in enumerate(self.root.outputs)]
        return Patch(tuple(map(range, sides)))

    def _core(self, patch: Patch) -> set[Point]:
        return _shared_pixels(self.footprint, patch.outputs)

    def _build_piece(self, patch: Patch, pins: Pins) -> SortedList:
        inherited = self._core(patch.parent) if patch.parent else set()
        step = -1 if self.style.columns_first else 1
        gained = sorted(self._core(patch) - inherited, key=lambda pixel: pixel[::step])
        lists = [self._piece(patch.parent, pins)] if patch.parent and inherited else []
        return self._merge([*lists, self._merge([*map(self._load, gained)])])


@cache
def smallest_network(window: Point, patch: Point, loops: int, is_round: bool = False) -> Network:
    long_axes = [axis for axis, side in enumerate(patch) if side > 1]
    styles = itertools.product(itertools.permutations(long_axes), (True, False), (True, False))
    kind = BallNetwork if is_round else BoxNetwork
    networks = (kind(window, patch, loops, Style(*style)) for style in styles)
    return min(networks, key=Network.instructions)
