"""Run every example, and every Python block of the docs."""

import re
import runpy
import shutil

import pytest

from tests.helpers import ROOT

pytestmark = pytest.mark.slow

BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    p
    for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if BLOCK.search(p.read_text())
]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples" / "data", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_page(page):
    exec(compile("\n".join(BLOCK.findall(page.read_text())), page, "exec"), {"__name__": "page"})


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example_prints_a_good_score(script, capsys):
    runpy.run_path(script)
    assert re.search(r"\b0\.[89]\d", capsys.readouterr().out)
