"""Runs the examples in the manual, the docstrings and the notebooks, and follows the links."""

import doctest
import inspect
import json
import re
from pathlib import Path

import numpy as np
import pytest

import gimg

from support import EMULATED

pytestmark = pytest.mark.skipif(EMULATED, reason="the examples are sized for real hardware")

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("docs/*.ipynb"))
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
GPU_LIBRARIES = ("cupy", "torch", "jax", "numba")
OPTIONAL_LIBRARIES = (*GPU_LIBRARIES, "dask", "dask_cuda", "distributed", "zarr")

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (gimg, gimg.ndimage, gimg.tomo)
    for name in module.__all__
    if callable(getattr(module, name))
}
METHODS = {
    f"{name}.{attribute}": method
    for name, cls in PUBLIC.items()
    for attribute, method in inspect.getmembers(cls, inspect.ismethoddescriptor)
    if attribute in vars(cls) and not attribute.startswith("_")
}
DOCUMENTED = PUBLIC | METHODS
NEVER_CALLED = ("gimg.CudaError", "gimg.DeviceArray")


def each_file(paths):
    return pytest.mark.parametrize("path", paths, ids=[path.name for path in paths])


def names_any(source, libraries):
    return [name for name in libraries if re.search(rf"\b{name}x?\b", re.sub("#.*", "", source))]


def run(source, namespace, where):
    """Runs a script, or a `>>>` session, whose printed results must match."""
    for library in names_any(source, OPTIONAL_LIBRARIES):
        pytest.importorskip(library)
    if ">>> " in source:
        session = doctest.DocTestParser().get_doctest(source, namespace, where, None, 0)
        assert not doctest.DocTestRunner(verbose=False).run(session, clear_globs=False).failed
        namespace |= session.globs
    else:
        exec(compile(source, where, "exec"), namespace)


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


@pytest.mark.parametrize("name", [name for name in DOCUMENTED if ">>>" in DOCUMENTED[name].__doc__])
def test_a_docstrings_example(request, name):
    text = DOCUMENTED[name].__doc__
    if names_any(text, GPU_LIBRARIES):
        request.getfixturevalue("gpu")
    run(text, {"gimg": gimg, "np": np}, name)


@pytest.mark.parametrize("name", [name for name in DOCUMENTED if name not in NEVER_CALLED])
def test_help_has_a_signature_and_for_c_an_example(name):
    documented = DOCUMENTED[name]
    assert "*args" not in str(inspect.signature(documented))
    assert inspect.isfunction(documented) or ">>>" in documented.__doc__


@pytest.mark.parametrize("instance", [gimg.MedianFilter((3, 3)), gimg.Padding((3, 3), 1)])
def test_an_instance_has_the_signature_of_its_call(instance):
    assert str(inspect.signature(instance)) == "(image, output=None)"


@pytest.mark.parametrize(
    "name",
    [name for name in PUBLIC if name not in NEVER_CALLED and inspect.isbuiltin(PUBLIC[name])]
    + ["gimg.MedianFilter", "gimg.Padding"],
)
def test_the_parser_takes_each_keyword_of_the_signature(name):
    keywords = dict.fromkeys(inspect.signature(PUBLIC[name]).parameters, object())
    with pytest.raises((TypeError, ValueError)) as raised:
        PUBLIC[name](**keywords)
    assert not re.search("keyword|missing required|takes at most", str(raised.value))


@pytest.fixture
def folder(path, tmp_path):
    """Where a notebook runs: away from the checkout, as a user's copy would."""
    return path.parent if path.name == "tomography.ipynb" else tmp_path


@each_file(NOTEBOOKS)
def test_a_notebook_runs_as_plain_python(monkeypatch, path, folder):
    monkeypatch.syspath_prepend(folder)
    namespace = {}
    for number, source in enumerate(cells_of(path, "code"), 1):
        exec(compile(source, f"{path.name}, cell {number}", "exec"), namespace)


@each_file(NOTEBOOKS)
def test_a_notebook_draws_its_pictures_in_jupyter(monkeypatch, path, folder):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("PYTHONPATH", str(Path(gimg.__file__).parents[1]))
    notebook = nbformat.read(path, 4)

    def pictures():
        outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
        return sum("image/jpeg" in output.get("data", {}) for output in outputs)

    stored = pictures()
    nbclient.execute(notebook, cwd=folder)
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
