"""Writes the median's network kernels, and the planner's table of them, into a folder."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from networks import Network, Point, smallest_network


class Kernel(NamedTuple):
    kind: str  # "box" or "line", which names its header, its shape and its launcher
    window: Point
    tile: Point  # one network's outputs
    threads: Point  # of a box's block, along z and y; 16 more lie along x
    widest_item: int

    @property
    def name(self) -> str:
        return f"{self.kind}_{'x'.join(map(str, self.window))}"


X = int(__import__("os").environ.get("X_TILE", 4))
# Beyond these sizes, and for 64-bit keys sooner, a network no longer fits in registers.
KERNELS = [
    *(Kernel("box", (1, side, side), (1, 4, 4), (1, 8), 8) for side in range(2, 8)),
    *(Kernel("box", (1, side, side), (1, X, 4), (1, 32 // X), 4) for side in range(8, 16)),
    Kernel("box", (3, 3, 3), (2, 2, 4), (2, 4), 8),
    Kernel("box", (5, 5, 5), (X // 2, 2, 4), (8 // X, 4), 4),
    *(Kernel("line", (2 * tile - 1,), (tile,), (), 8) for tile in (2, 4, 8, 16, 32)),
    Kernel("line", (127,), (32,), (), 4),
]


def statements(network: Network) -> Iterator[str]:
    graph = network.graph
    outputs = {node: place for place, node in network.medians.items()}
    done: set[int] = set()
    for node in network.steps():
        kind, operands = graph.nodes[node]
        arguments = [str(each) if kind == "load" else f"v{each}" for each in operands]
        twin = graph.index.get(("max" if kind == "min" else "min", operands))
        if kind in ("min", "max") and len(operands) == 2 and twin in done:
            kind, arguments = "other", [*arguments, f"v{twin}"]
        done.add(node)
        yield f"const auto v{node} = tile.{kind}({', '.join(arguments)});"
        if node in outputs:
            yield f"tile.keep({', '.join(map(str, outputs[node]))}, v{node});"


def kernel_source(kernel: Kernel) -> str:
    body = "\n        ".join(statements(smallest_network(kernel.window, kernel.tile)))
    sizes = ", ".join(map(str, (*kernel.window, *kernel.tile[:2], *kernel.threads)))
    keys = ["PairedKeys"] * (kernel.kind == "box") + ["Keys32", "Keys64"][: kernel.widest_item // 4]
    return f"""#include "median/{kernel.kind}.cuh"

namespace {{
struct Network : {kernel.kind.title()}Shape<{sizes}> {{
    template <class Tile>
    static DEVICE_INLINE void select(Tile &tile) {{
        {body}
    }}
}};
}}

GIMG_EXTERN gimg_status median_{kernel.name}(
    const median_setup *setup, const gimg_buffers *buffers) {{
    return launch_{kernel.kind}<Network, {", ".join(keys)}>(*setup, *buffers);
}}
"""


def table_row(kernel: Kernel) -> str:
    """The name, widest item, window, and then a box's block of outputs or a line's tile."""
    block = [
        side * threads for side, threads in zip(kernel.tile, kernel.threads or [1], strict=False)
    ]
    window, tile = (", ".join(map(str, sizes)) for sizes in (kernel.window, block))
    return f"NETWORK({kernel.name}, {kernel.widest_item}, {{{window}}}, {{{tile}}})\n"


def main(folder: Path) -> None:
    stamp = folder / "networks.inc"
    if stamp.exists() and all(
        source.stat().st_mtime < stamp.stat().st_mtime
        for source in Path(__file__).parent.glob("*.py")
    ):
        return
    files = {f"{kernel.name}.cu": kernel_source(kernel) for kernel in KERNELS}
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
