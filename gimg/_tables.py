"""Cuts up the tables that gimg._core returns, whichever library they belong to."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from gimg import _core


def split_row(table: Any, row: int, bounds: Iterable[int]) -> list[Any]:
    """The parts of a row from each bound to the next. Those of a DeviceArray are copies."""
    if isinstance(table, _core.DeviceArray):
        return [_core._copy_row(table, row, start, stop) for start, stop in pairwise(bounds)]
    items = table[row]
    return [items[start:stop] for start, stop in pairwise(bounds)]


def rows_of(table: Any) -> list[Any]:
    height, width = table.shape
    return [split_row(table, row, (0, width))[0] for row in range(height)]
