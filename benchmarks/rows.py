"""The choice of a benchmark's rows on the command line."""

import re
from argparse import ArgumentParser
from collections.abc import Collection


def select_rows(parser: ArgumentParser, patterns: list[str], rows: Collection[str]) -> list[str]:
    """Those that match any pattern, or all if there is none."""
    names = [name for name in rows if re.search("|".join(patterns), name)]
    if not names:
        parser.error(f"no row matches; the rows are {', '.join(rows)}")
    return names
