"""Runs the notebooks, and stores their outputs in them."""

from pathlib import Path

import nbclient
import nbformat

for path in sorted(Path(__file__).parent.glob("*.ipynb")):
    notebook = nbformat.read(path, as_version=4)
    nbformat.write(nbclient.execute(notebook, cwd=str(path.parent), record_timing=False), path)
