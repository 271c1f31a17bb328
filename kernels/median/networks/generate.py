"""Writes the source of the median's compiled networks, and the planners' lists of them.

The build runs this with a folder as its argument. Each GPU kernel is one network from networks.py,
written as straight-line code for box_network.cuh or line_network.cuh to call.
"""

import itertools
import math
import operator
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from generate_cpu import cpu_files
from networks import Network, Point, smallest_network


class Kernel(NamedTuple):
    kind: str  # "box" or "line", which names its header, its shape and its launcher
    window: Point
    patch: Point  # one network's outputs
    threads: Point  # of a box's thread block, along z and y; 16 more lie along x
    widest_item: int  # in bytes
    loops: int = 0  # see Network
    is_round: bool = False  # whether the footprint is the disc or the ball within the box
    most_steps: float = math.inf  # see derived_from_twins

    @property
    def name(self) -> str:
        return f"{'ball' if self.is_round else self.kind}_{'x'.join(map(str, self.window))}"


# The fastest number of loops for each side of a square, as measured. A loop costs a few more
# comparisons, but frees registers and shortens the code, which runs at half speed once it outgrows
# the instruction cache.
LOOPS = {8: 2, 9: 2, 10: 2, 11: 1, 12: 1, 13: 1, 14: 2, 15: 2}
LOOPS_FOR_64_BITS = LOOPS | {5: 1, 6: 2, 7: 2}
# The most steps that fit that cache beside the rest of a kernel, by the size of an item.
MOST_STEPS = {2: 5700, 4: 6600}
KEYS = {2: "PairedKeys", 4: "Keys32", 8: "Keys64"}  # by the widest item that each serves


def square(side: int) -> Kernel:
    widest_item = 8 if side < 10 else 4
    return Kernel("box", (1, side, side), (1, 4, 4), (1, 8), widest_item, LOOPS.get(side, 0))


def tuned_for(kernel: Kernel, item_size: int) -> Kernel:
    """The fastest form for one width of key, as measured."""
    side = kernel.window[-1]
    if kernel == square(side):
        if item_size == 8:
            return kernel._replace(loops=LOOPS_FOR_64_BITS.get(side, 0))
        if side == 3:  # so little work that a thread should do more
            return kernel._replace(patch=(1, 8, 4), threads=(1, 4))
        if side >= 13 or (side, item_size) == (7, 2):  # the warps of a thread block share fetches
            kernel = kernel._replace(threads=(1, 16))
    return kernel._replace(most_steps=MOST_STEPS.get(item_size, math.inf))


# Beyond these sizes, and for 64-bit keys sooner, a network no longer fits in registers.
KERNELS = [
    *(square(side) for side in range(2, 16)),
    *(square(side)._replace(is_round=True) for side in range(3, 16, 2)),
    *(
        Kernel("box", (1, *sides), (1, 4, 4), (1, 8), 8 if max(sides) < 9 else 4)
        for sides in itertools.permutations((3, 5, 7, 9), 2)
    ),
    Kernel("box", (3, 5, 5), (2, 2, 4), (2, 4), 4, loops=1),
    Kernel("box", (3, 3, 3), (2, 2, 4), (4, 4), 8),
    Kernel("box", (5, 5, 5), (2, 2, 4), (4, 4), 4, loops=2),
    Kernel("box", (3, 3, 3), (2, 2, 4), (2, 4), 8, is_round=True),
    Kernel("box", (5, 5, 5), (2, 2, 4), (2, 4), 4, loops=1, is_round=True),
    *(Kernel("line", (2 * patch - 1,), (patch,), (), 8) for patch in (2, 4, 8, 16, 32)),
    Kernel("line", (127,), (32,), (), 4),
]
FILES = {"box": 10, "line": 1}


def load_call(network: Network, pixel: Point) -> str:
    coordinates = []
    for axis, at in enumerate(pixel):
        last = len(network.root.outputs[axis]) + network.window[axis] - 2
        mirrored = network.is_mirrored(axis, pixel)
        coordinates.append(f"mirror{axis} ? {last - at} : {at}" if mirrored else str(at))
    in_known_column = not network.is_mirrored(len(pixel) - 1, pixel)
    return f"{'load' if in_known_column else 'load_alone'}({', '.join(coordinates)})"


def keep_statements(network: Network, place: Point, node: int) -> Iterator[str]:
    """Stores a median, by a statement for each turn of the loops: registers cannot be indexed."""
    for turn in itertools.product((0, 1), repeat=len(network.looped_axes)):
        mirrored, conditions = list(place), []
        for axis, mirror in zip(network.looped_axes, turn, strict=True):
            mirrored[axis] = network.root.outputs[axis][-1] - place[axis] if mirror else place[axis]
            conditions.append(f"mirror{axis} == {mirror}")
        keep = f"patch.keep({', '.join(map(str, mirrored))}, v{node});"
        yield f"if ({' && '.join(conditions)}) {keep}" if conditions else keep


def twins(network: Network, nodes: list[int]) -> dict[int, int]:
    """For each min or max of two values, the earlier of the nodes that is the other of the two."""
    graph, done, found = network.graph, set(), {}
    for node in nodes:
        kind, operands = graph.nodes[node]
        twin = graph.index.get(("max" if kind == "min" else "min", operands), -1)
        if kind in ("min", "max") and len(operands) == 2 and twin in done:
            found[node] = twin
        done.add(node)
    return found


def derived_from_twins(network: Network, most_steps: float) -> dict[int, int]:
    """Deriving is faster, but takes a step more. So in a long network, only an even share do."""
    nodes = [node for level in network.by_loop() for node in level]
    derived = twins(network, nodes)
    share = min((most_steps - len(nodes)) / max(len(derived), 1), 1)
    return {
        node: twin
        for count, (node, twin) in enumerate(derived.items())
        if int(count * share) < int((count + 1) * share)
    }


def statements(network: Network, most_steps: float) -> Iterator[str]:
    graph, derived = network.graph, derived_from_twins(network, most_steps)
    other = "multiplied_other" if network.looped_axes else "other"
    outputs = {node: place for place, node in network.medians.items()}
    for axis, nodes in zip([None, *network.looped_axes], network.by_loop(), strict=True):
        if axis is not None:
            yield "#pragma unroll 1"
            yield f"for (int mirror{axis} = 0; mirror{axis} < 2; mirror{axis}++) {{"
        for node in nodes:
            kind, operands = graph.nodes[node]
            if node in derived:
                kind, operands = other, (*operands, derived[node])
            call = f"{kind}({', '.join(f'v{operand}' for operand in operands)})"
            call = load_call(network, operands) if kind == "load" else call
            yield f"const auto v{node} = patch.{call};"
            if node in outputs:
                yield from keep_statements(network, outputs[node], node)
    yield "}" * len(network.looped_axes)


def network_source(kernel: Kernel, name: str) -> str:
    network = smallest_network(kernel.window, kernel.patch, kernel.loops, kernel.is_round)
    body = "\n        ".join(statements(network, kernel.most_steps))
    sizes = ", ".join(map(str, (*kernel.window, *kernel.patch[:2], *kernel.threads)))
    return f"""struct {name} : {kernel.kind.title()}Shape<{sizes}{", true" * kernel.is_round}> {{
    template <class Patch>
    static DEVICE_INLINE void select(Patch &patch) {{
        {body}
    }}
}};
"""


def kernel_source(kernel: Kernel) -> str:
    """A line's keys are never paired."""
    names: dict[Kernel, str] = {}
    launches = []
    for size, keys in KEYS.items():
        if size <= kernel.widest_item and (size > 2 or kernel.kind == "box"):
            name = names.setdefault(tuned_for(kernel, size), f"{kernel.name}_{keys}")
            condition = f"setup.rule.item_size <= {size} ? " * (size < kernel.widest_item)
            launches.append(f"{condition}launch_{kernel.kind}<{name}, {keys}>(setup, *buffers)")
    return f"""
namespace {{
{"".join(itertools.starmap(network_source, names.items()))}}}

GIMG_EXTERN gimg_status median_{kernel.name}(const void *any_setup, const gimg_buffers *buffers) {{
    const auto &setup = *static_cast<const median_setup *>(any_setup);
    return {" : ".join(launches)};
}}
"""


def gpu_files() -> Iterator[tuple[str, str]]:
    """Starting nvcc takes about a second, so a few kernels share each file."""
    for kind, count in FILES.items():
        kernels = [kernel for kernel in KERNELS if kernel.kind == kind]
        for index in range(count):
            sources = "".join(map(kernel_source, kernels[index::count]))
            yield f"{kind}_{index}.cu", f'#include "median/gpu/{kind}_network.cuh"\n{sources}'


def initializer(values: Iterable[object]) -> str:
    return f"{{{', '.join(map(str, values))}}}"


def table_row(kernel: Kernel) -> str:
    """The name, widest item, roundness, window, and for each key a box's tile or a line's patch."""
    tiles = (
        initializer(map(operator.mul, tuned.patch, tuned.threads or [1]))
        for tuned in (tuned_for(kernel, size) for size in KEYS)
    )
    facts = f"{kernel.name}, {kernel.widest_item}, {kernel.is_round:d}"
    return f"NETWORK({facts}, {initializer(kernel.window)}, {initializer(tiles)})\n"


def main(folder: Path) -> None:
    stamp = folder / "networks.inc"
    if stamp.exists() and all(
        source.stat().st_mtime < stamp.stat().st_mtime
        for source in Path(__file__).parent.glob("*.py")
    ):
        return
    files = dict(gpu_files()) | cpu_files()
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.iterdir():
        if stale.name not in files:
            stale.unlink()
    for name, text in files.items():
        path = folder / name
        if not path.exists() or path.read_text() != text:  # an unchanged file is not recompiled
            path.write_text(text)
    stamp.write_text("".join(map(table_row, KERNELS)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
