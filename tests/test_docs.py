"""Runs the examples in the manual and the notebooks, and follows the links."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import gimg

from examples import GPU_LIBRARIES, names_any, run
from support import EMULATED

pytestmark = pytest.mark.skipif(EMULATED, reason="the examples are sized for real hardware")

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("docs/*.ipynb"))
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


def each_file(paths):
    return pytest.mark.parametrize("path", paths, ids=[path.name for path in paths])


def examples_of(page):
    return [code for kind, code in FENCED.findall(page.read_text()) if kind in ("python", "pycon")]


def cells_of(notebook, kind):
    cells = json.loads(notebook.read_text())["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == kind]


@pytest.mark.parametrize(
    ("page", "with_gpu"),
    [
        pytest.param(page, with_gpu, id=page.name + "-gpu" * with_gpu)
        for page in PAGES
        for with_gpu in sorted({bool(names_any(x, GPU_LIBRARIES)) for x in examples_of(page)})
    ],
)
def test_a_page_runs_from_top_to_bottom(request, monkeypatch, tmp_path, page, with_gpu):
    if with_gpu:
        request.getfixturevalue("gpu")
    monkeypatch.chdir(tmp_path)
    namespace = {"gimg": gimg, "np": np}
    for number, source in enumerate(examples_of(page), 1):
        if with_gpu or not names_any(source, GPU_LIBRARIES):
            run(source, namespace, f"{page.name}, example {number}")


@each_file(NOTEBOOKS)
def test_a_notebook_runs_as_plain_python(monkeypatch, tmp_path, path):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for number, source in enumerate(cells_of(path, "code"), 1):
        exec(compile(source, f"{path.name}, cell {number}", "exec"), namespace)


@each_file(NOTEBOOKS)
def test_a_notebook_draws_its_pictures_in_jupyter(monkeypatch, tmp_path, path):
    """It runs away from the checkout, as a user's copy would."""
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("PYTHONPATH", str(Path(gimg.__file__).parents[1]))
    notebook = nbformat.read(path, 4)

    def pictures():
        outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
        return sum("image/jpeg" in output.get("data", {}) for output in outputs)

    stored = pictures()
    nbclient.execute(notebook, cwd=tmp_path)
    assert pictures() == stored > 0
    assert path.stat().st_size < 300_000


def prose_of(path):
    is_notebook = path.suffix == ".ipynb"
    return FENCED.sub(
        "", "\n".join(cells_of(path, "markdown")) if is_notebook else path.read_text()
    )


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def links_of(path):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub("`[^`]*`", "", prose_of(path)))
    return [((path.parent / file).resolve() if file else path, anchor) for file, anchor in links]


@each_file(PAGES + NOTEBOOKS)
def test_links_lead_somewhere(path):
    for target, anchor in links_of(path):
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_the_readme_links_every_page():
    assert {target for target, _ in links_of(PAGES[0])} >= {*PAGES[1:], *NOTEBOOKS}
