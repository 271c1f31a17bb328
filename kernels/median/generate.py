"""Writes the median's network kernels, and the planner's table of them, into a folder."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from networks import Network, Point, smallest_network


class Kernel(NamedTuple):
    """Sizes are (z, y, x). A thread does one tile; 16 threads side by side span a block."""

    window: Point
    tile: Point
    threads: tuple[int, int]
    keys: tuple[str, ...] = ("PairedKeys", "Keys32", "Keys64")

    @property
    def name(self) -> str:
        return "network_" + "x".join(map(str, self.window))


KERNELS = [Kernel((1, side, side), (1, 4, 4), (1, 8)) for side in (3, 5, 7)]

# The share of min-and-max pairs whose second half runs on the multiplier, which is otherwise idle.
MULTIPLIER_SHARE = 1.0


def statements(network: Network) -> Iterator[str]:
    graph = network.graph
    outputs = {node: place for place, node in network.medians.items()}
    done: set[int] = set()
    credit = 0.0
    for node in network.steps():
        kind, operands = graph.nodes[node]
        arguments = [str(each) if kind == "load" else f"v{each}" for each in operands]
        twin = graph.index.get(("max" if kind == "min" else "min", operands))
        if kind in ("min", "max") and len(operands) == 2 and twin in done:
            credit += MULTIPLIER_SHARE
            if credit >= 1:
                credit -= 1
                kind, arguments = f"{kind}_given", [*arguments, f"v{twin}"]
        done.add(node)
        yield f"const auto v{node} = tile.{kind}({', '.join(arguments)});"
        if node in outputs:
            yield f"tile.keep({', '.join(map(str, outputs[node]))}, v{node});"


def kernel_source(kernel: Kernel) -> str:
    body = "\n        ".join(statements(smallest_network(kernel.window, kernel.tile)))
    sizes = ", ".join(map(str, (*kernel.window, *kernel.tile[:2], *kernel.threads)))
    return f"""#include "median/network.cuh"

namespace {{
struct Network : NetworkShape<{sizes}> {{
    template <class Tile>
    static DEVICE_INLINE void select(Tile &tile) {{
        {body}
    }}
}};
}}

GIMG_EXTERN gimg_status median_{kernel.name}(const void *setup, const gimg_buffers *buffers) {{
    return launch_network<Network, {", ".join(kernel.keys)}>(setup, buffers);
}}
"""


def table_row(kernel: Kernel) -> str:
    depth, height = (kernel.tile[axis] * kernel.threads[axis] for axis in (0, 1))
    widest_item = 8 if "Keys64" in kernel.keys else 4
    fields = (kernel.name, *kernel.window, depth, height, widest_item)
    return f"NETWORK({', '.join(map(str, fields))})\n"


def main(folder: Path) -> None:
    files = {f"{kernel.name}.cu": kernel_source(kernel) for kernel in KERNELS}
    files["networks.inc"] = "".join(map(table_row, KERNELS))
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.iterdir():
        if stale.name not in files:
            stale.unlink()
    for name, text in files.items():
        path = folder / name
        if not path.exists() or path.read_text() != text:  # an unchanged file is not recompiled
            path.write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
