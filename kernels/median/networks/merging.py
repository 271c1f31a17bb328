"""Graphs of minima and maxima, and the cheapest ones that merge two sorted lists."""

from collections.abc import Sequence
from functools import cache


class Graph:
    """Operations on keys, each distinct one stored once. A node is an index into `nodes`."""

    def __init__(self) -> None:
        self.nodes: list[tuple[str, tuple[int, ...]]] = []
        self.index: dict[tuple[str, tuple[int, ...]], int] = {}

    def node(self, kind: str, *operands: int) -> int:
        key = (kind, tuple(sorted(operands)) if kind in ("min", "max") else operands)
        if key not in self.index:
            self.index[key] = len(self.nodes)
            self.nodes.append(key)
        return self.index[key]

    def reduce(self, kind: str, values: Sequence[int]) -> int:
        """The min or max of any number of values, three to an instruction."""
        while len(values) > 1:
            values = [*values[3:], self.node(kind, *values[:3])]
        return values[0]

    def reached_from(self, outputs: Sequence[int]) -> list[int]:
        live = set(outputs)
        for node in reversed(range(len(self.nodes))):
            kind, operands = self.nodes[node]
            if node in live and kind != "load":
                live.update(operands)
        return sorted(live)


def _splits(m: int, n: int, position: int) -> range:
    """How many of the lowest position + 1 values can come from the first of two lists."""
    return range(max(0, position + 1 - n), min(m, position + 1) + 1)


def _sources(m: int, n: int, position: int) -> tuple[int | None, int | None]:
    """Which positions of the merged evens and odds meet at a position of an odd-even merge."""
    even, odd = (position + 1) // 2, (position - 1) // 2
    return (
        even if even < (m + 1) // 2 + (n + 1) // 2 else None,
        odd if 0 <= odd < m // 2 + n // 2 else None,
    )


def _halves(m: int, n: int, wanted: frozenset[int]) -> tuple[frozenset[int], frozenset[int]]:
    evens, odds = zip(*(_sources(m, n, position) for position in wanted), strict=True)
    return frozenset(evens) - {None}, frozenset(odds) - {None}


@cache
def _best_merge(m: int, n: int, wanted: frozenset[int]) -> tuple[int, str]:
    """The instruction count and name of the cheapest way to find some positions of a merge."""
    if not (m and n and wanted):
        return 0, "direct"
    direct = sum(
        len(splits) // 2 + sum(0 < i <= position for i in splits)
        for position in wanted
        for splits in [_splits(m, n, position)]
    )
    options = [(direct, "direct")]
    if m + n > 2:
        mirrored = frozenset(m + n - 1 - position for position in wanted)
        for name, positions in (("rising", wanted), ("falling", mirrored)):
            evens, odds = _halves(m, n, positions)
            cost = sum(None not in _sources(m, n, position) for position in positions)
            cost += _best_merge((m + 1) // 2, (n + 1) // 2, evens)[0]
            options.append((cost + _best_merge(m // 2, n // 2, odds)[0], name))
    return min(options, key=lambda option: option[0])


def merge(
    graph: Graph, a: Sequence[int], b: Sequence[int], wanted: frozenset[int], low: str = "min"
) -> dict[int, int]:
    """The wanted positions of the merge of two sorted lists. They descend if `low` is "max"."""
    m, n = len(a), len(b)
    high = "max" if low == "min" else "min"
    if not (m and n and wanted):
        return {position: (a or b)[position] for position in wanted}
    way = _best_merge(m, n, wanted)[1]
    if way == "falling":
        last = m + n - 1
        mirrored = frozenset(last - position for position in wanted)
        merged = _merge_odd_even(graph, a[::-1], b[::-1], mirrored, high)
        return {position: merged[last - position] for position in wanted}
    if way == "rising":
        return _merge_odd_even(graph, a, b, wanted, low)
    # Position p is found directly. Each way to take p + 1 values from the fronts of the lists has
    # a highest value, and the lowest of those is the one at p.
    return {
        position: graph.reduce(
            low,
            [
                graph.reduce(high, [*a[:i][-1:], *b[: position + 1 - i][-1:]])
                for i in _splits(m, n, position)
            ],
        )
        for position in sorted(wanted)
    }


def _merge_odd_even(
    graph: Graph, a: Sequence[int], b: Sequence[int], wanted: frozenset[int], low: str
) -> dict[int, int]:
    """Batcher's odd-even merge, of only the wanted positions."""
    high = "max" if low == "min" else "min"
    wanted_evens, wanted_odds = _halves(len(a), len(b), wanted)
    evens = merge(graph, a[::2], b[::2], wanted_evens, low)
    odds = merge(graph, a[1::2], b[1::2], wanted_odds, low)
    merged = {}
    for position in sorted(wanted):
        sources = zip((evens, odds), _sources(len(a), len(b), position), strict=True)
        meeting = [half[source] for half, source in sources if source is not None]
        merged[position] = graph.reduce(low if position % 2 else high, meeting)
    return merged
