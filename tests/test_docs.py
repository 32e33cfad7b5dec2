"""Each page's `python` blocks run as written, in order. Blocks marked `py` are too slow to."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def case(page):
    """A newcomer's first pages always run; the others take minutes between them."""
    first = page.name in ("README.md", "running.md", "writing-an-env.md", "search.md")
    return pytest.param(page, id=page.name, marks=() if first else pytest.mark.manual)


@pytest.mark.parametrize("page", [*map(case, filter(blocks, PAGES))])
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = tmp_path / "page.py"
    script.write_text("\n".join(blocks(page)))
    assert runpy.run_path(str(script), run_name="page")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#\s]+)", re.sub(r"`[^`]*`", "", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_worked_example_is_the_real_go_right():
    source = (ROOT / "jaxsim/envs/grid/go_right.py").read_text()
    assert source in blocks(ROOT / "docs/writing-an-env.md")
    assert len(source.splitlines()) < 30
