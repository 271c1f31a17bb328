"""Padding's rows."""

from functools import partial
from typing import Any

import cupy

import gimg
from benchmarks import checks, npp
from benchmarks.workloads.common import IMAGE, Call, Rows, Workload, noise

PAD_WIDTHS = ((37, 53), (101, 7))


def pad(dtype: str, mode: str) -> Workload:
    def in_torch(part: Any) -> Call:
        import torch

        widths = (*PAD_WIDTHS[1], *PAD_WIDTHS[0])
        name = "replicate" if mode == "edge" else mode
        return partial(
            torch.nn.functional.pad, torch.as_tensor(part, device="cuda")[None], widths, name
        )

    image = noise(IMAGE, dtype)
    return Workload(
        image,
        partial(gimg.Padding(IMAGE, PAD_WIDTHS, mode), image),
        lambda result: checks.pad(result, image, PAD_WIDTHS, mode),
        {
            "CuPy": lambda part: partial(cupy.pad, part, PAD_WIDTHS, mode),
            "PyTorch": in_torch,
            "NPP": lambda part: npp.pad(part, PAD_WIDTHS, mode),
        },
    )


ROWS: Rows = {
    **{
        f"pad float32 {mode}": partial(pad, "float32", mode)
        for mode in ("constant", "edge", "reflect")
    },
    "pad uint8 edge": partial(pad, "uint8", "edge"),
}
