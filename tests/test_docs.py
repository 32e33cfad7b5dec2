"""The manual is true: its code runs, its links lead somewhere, and its reference is current.

A page is followed as a reader would, from the top and in an empty folder. Its Python blocks share
one namespace, a block that opens with a comment such as `# rooms.toml` is saved as that file, and
each `jaxsim ...` line of a shell block must succeed. Only the sizes below are changed.
"""

import ast
import io
import re
import runpy
import shlex
import sys
import types
from pathlib import Path

import pytest

from jaxsim.cli import main, options
from tests.docs.exempt import EXEMPT

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]

# The most that a keyword in Python, or a key in TOML, is allowed.
CAPS = {
    "total_steps": 4096,
    "moves": 128,
    "episodes": 4,
    "games": 4,
    "seeds": 2,
    "count": 2,
    "users": 200,
    "num_online_users": 100,
}
# Added to a command. Of an option that is given twice, the last counts.
SMALLER = {
    "evaluate": "--episodes 2 --max-steps 2",
    "train": "--steps 4096",
    "play": "--max-steps 3",
    "bench": "--seconds 0",
}


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def commands(text):
    lines = (line.removeprefix("uv run ") for line in text.replace("\\\n", "").splitlines())
    return [shlex.split(line, comments=True) for line in lines if line.startswith("jaxsim ")]


def runnable(page):
    return [
        (language, text)
        for language, text in blocks(page)
        if (language in ("python", "py", "toml") or commands(text))
        and not any(phrase in text for phrase in EXEMPT.get(page.name, ()))
    ]


def shrunk(text):
    def cap(match):
        return f"{match[1]}{match[2]}{min(ast.literal_eval(match[3]), CAPS[match[1]])}"

    return re.sub(rf"\b({'|'.join(CAPS)})(=| = )(\d[\d_]*)\b", cap, text)


@pytest.mark.manual
@pytest.mark.parametrize("page", [*filter(runnable, PAGES)], ids=lambda page: page.name)
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setattr(sys, "stdin", io.StringIO("1\n" * 100))  # what a person types
    monkeypatch.setattr(options, "start_jax", lambda: None)
    monkeypatch.setattr("jaxsim.use_all_cores", lambda: None, raising=False)  # JAX has started.
    monkeypatch.setitem(sys.modules, "page", module := types.ModuleType("page"))
    for language, text in runnable(page):
        if name := re.match(r"# (\w+\.(?:py|toml))\n", text):
            Path(name[1]).write_text(shrunk(text), "utf-8")
        if language in ("python", "py"):
            exec(compile(shrunk(text), page.name, "exec"), vars(module))
        for words in commands(text):
            monkeypatch.setattr(sys, "argv", words + SMALLER.get(words[1], "").split())
            with pytest.raises(SystemExit) as stop:
                main()
            assert stop.value.code == 0, shlex.join(words)


def test_each_exemption_covers_one_block():
    for name, phrases in EXEMPT.items():
        (page,) = (page for page in PAGES if page.name == name)
        for phrase in phrases:
            assert sum(phrase in text for _, text in blocks(page)) == 1, (name, phrase)


def test_every_example_has_a_test():
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/test_*examples.py"))
    examples = {path.stem for path in ROOT.glob("examples/[!_.]*")}
    assert examples - set(re.findall(r"\w+", tests)) == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_and_examples_exist(page):
    text = page.read_text("utf-8")
    for target in re.findall(r"\]\((?!http)([^)\s]+)", re.sub(r"`[^`]*`", "", text)):
        path, _, anchor = target.partition("#")
        linked = page.parent / path if path else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], target
    named = re.findall(r"examples/\w+(?:\.\w+)?", text)
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_every_page_is_linked_from_the_readme():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [p.name for p in PAGES[1:] if f"({p.relative_to(ROOT).as_posix()}" not in readme] == []


def test_the_worked_example_is_the_real_go_right():
    source = (ROOT / "jaxsim/envs/grid/go_right.py").read_text()
    assert ("python", source) in blocks(ROOT / "docs/writing-an-env.md")
    assert len(source.splitlines()) < 30


def test_the_api_reference_is_whole_and_current():
    generator = runpy.run_path(str(ROOT / "docs/make_api.py"))
    assert list(generator["undocumented"]()) == []
    is_current = generator["page"]() == generator["PAGE"].read_text("utf-8")
    assert is_current, "Run `python docs/make_api.py`."
