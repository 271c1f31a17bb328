"""Writes the CPU's compiled networks as loops for the compiler to vectorise, and lists them."""

import itertools
import math
from collections.abc import Iterator

from merging import Graph
from networks import Point, smallest_network

# Windows and their patches. Any other window gets a program at run time. A patch along the last
# axis saves comparisons, but its keys must be dealt into planes, and it cannot serve colour images.
NETWORKS: list[tuple[Point, Point]] = [
    ((3, 3), (4, 1)),
    ((5, 5), (4, 1)),
    ((5, 5), (4, 2)),
    ((7, 7), (4, 2)),
    ((9, 9), (4, 2)),
    ((3, 3, 3), (2, 2, 1)),
]


def _in_pairs(window: Point, patch: Point) -> tuple[Graph, list[int]]:
    """The network with two operands to an instruction, and its outputs in C order."""
    network, graph, nodes = smallest_network(window, patch, 0), Graph(), {}
    for node in network.by_loop()[0]:
        kind, operands = network.graph.nodes[node]
        if kind == "load":
            nodes[node] = graph.node(kind, *operands)
            continue
        a, b, *rest = (nodes[operand] for operand in operands)
        if kind == "middle":
            upper = graph.node("min", graph.node("max", a, b), rest[0])
            nodes[node] = graph.node("max", graph.node("min", a, b), upper)
        else:
            pair = graph.node(kind, a, b)
            nodes[node] = graph.node(kind, pair, *rest) if rest else pair
    return graph, [nodes[node] for _, node in sorted(network.medians.items())]


def _function(name: str, pixels: list[Point], graph: Graph, outputs: list[int]) -> Iterator[str]:
    """The offsets are those of the pixels that a patch reads, and then of the outputs."""
    yield f"static void TYPED({name})(void *memory, const uint32_t *offsets, int64_t batches) {{"
    # The static analyser would follow both outcomes of every comparison.
    yield "#ifndef __clang_analyzer__"
    for index in range(len(pixels) + len(outputs)):
        yield f"    Key *const p{index} = (Key *)memory + offsets[{index}];"
    yield "#pragma omp simd"
    yield "    for (int64_t i = 0; i < batches * BATCH_KEYS; i++) {"
    for node in graph.reached_from(outputs):
        kind, operands = graph.nodes[node]
        if kind == "load":
            yield f"        const Key v{node} = p{pixels.index(operands)}[i];"
        else:
            yield f"        const Key v{node} = {kind.upper()}(v{operands[0]}, v{operands[1]});"
        if node in outputs:
            yield f"        p{len(pixels) + outputs.index(node)}[i] = v{node};"
    yield "    }"
    yield "#endif"
    yield "}"


def cpu_files() -> dict[str, str]:
    code: list[str] = []
    table, names = [], []
    for window, patch in NETWORKS:
        name = f"box_{'x'.join(map(str, window))}_by_{math.prod(patch)}"
        graph, outputs = _in_pairs(window, patch)
        pixels = itertools.product(*(range(w + t - 1) for w, t in zip(window, patch, strict=True)))
        code += _function(name, list(pixels), graph, outputs)
        sizes = ", ".join(f"{{{', '.join(map(str, each))}}}" for each in (window, patch))
        table.append(f"{{{sizes}, {len(graph.reached_from(outputs))}}},\n")
        names.append(f"TYPED({name})")
    code.append(f"static compiled_network *const TYPED(networks)[] = {{{', '.join(names)}}};\n")
    return {"cpu_networks.h": "\n".join(code), "cpu_networks.inc": "".join(table)}
