"""Keeps the current results, and writes the table in docs/performance.md from them."""

import json
import re
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).parent / "results" / "workloads.json"
PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
PEERS = ("CuPy", "PyTorch", "NPP")
# The H100's limits: a large copy's rate, and one instruction for each lane in each clock.
BYTES_PER_MILLISECOND = 3.0e9
INSTRUCTIONS_PER_MILLISECOND = 132 * 128 * 1.98e6

Rows = dict[str, dict[str, Any]]


def load() -> dict[str, Any]:
    return json.loads(RESULTS.read_text()) if RESULTS.exists() else {"machine": None, "rows": {}}


def save(machine: str, rows: Rows, order: list[str]) -> None:
    """Replaces the rows that were run. Rows from another machine are dropped."""
    old = load()
    rows = (old["rows"] if old["machine"] == machine else {}) | rows
    lines = ",\n".join(
        f"  {json.dumps(name)}: {json.dumps(rows[name])}" for name in order if name in rows
    )
    RESULTS.parent.mkdir(exist_ok=True)
    RESULTS.write_text(f'{{"machine": {json.dumps(machine)}, "rows": {{\n{lines}\n}}}}\n')


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def distance_from_limit(row: dict[str, Any]) -> str:
    least, limit = max(
        (row["bytes"] / BYTES_PER_MILLISECOND, "memory"),
        (row["instructions"] / INSTRUCTIONS_PER_MILLISECOND, "issue"),
    )
    return f"{figure(row['gimg'] / least)} {limit}"


def table_row(name: str, row: dict[str, Any]) -> str:
    best_peer = min((row[peer] for peer in PEERS if peer in row), default=None)
    times = [figure(row.get(column)) for column in ("gimg", "copy", *PEERS)]
    gain = figure(best_peer and best_peer / row["gimg"])
    return f"| {' | '.join([name, *times, gain, distance_from_limit(row)])} |"


def table() -> str:
    results = load()
    columns = ["workload", "gimg", "device copy", *PEERS, "best peer / gimg", "gimg / limit"]
    lines = [f"Milliseconds on {results['machine']}.", "", f"| {' | '.join(columns)} |"]
    lines.append("|---|" + "--:|" * (len(columns) - 1))
    return "\n".join(lines + [table_row(name, row) for name, row in results["rows"].items()])


def replace_section(name: str, text: str) -> None:
    between_marks = rf"(?s)(?<=<!-- {name} -->\n).*?(?=<!-- end -->)"
    PAGE.write_text(re.sub(between_marks, lambda _: text + "\n", PAGE.read_text(), count=1))


def update_page() -> None:
    replace_section("table", table())
