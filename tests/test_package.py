import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import jaxsim

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"core"},
    {"envs", "search", "learn"},
    {"agents", "recommend", "experiments", "interop"},
    {"play"},
    {"bench"},
    {"cli"},
]


def packages_used(source):
    """However it is spelt: `from jaxsim.learn import PPO`, `jaxsim.sweep` and so on."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "Imports are absolute."
            names += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.Attribute):
            names.append(ast.unparse(node))
    homes = jaxsim._MODULES | jaxsim._NAMES
    seconds = {match[1] for name in names if (match := re.match(r"jaxsim\.([^\W_]\w*)", name))}
    return {homes.get(name, name).partition(".")[0] for name in seconds}


def test_every_spelling_of_an_import_is_seen():
    source = (
        "from jaxsim import envs; import jaxsim.cli; from jaxsim.learn import PPO; jaxsim.sweep"
    )
    assert packages_used(source) == {"envs", "cli", "learn", "experiments"}


def test_importing_loads_nothing_heavy():
    script = "import sys, jaxsim, jaxsim.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert not {b"jax", b"numpy", b"pandas", b"matplotlib"} & set(loaded.split())


@pytest.mark.parametrize("name", jaxsim.__all__)
def test_each_public_name_loads(name):
    assert getattr(jaxsim, name).__doc__


def test_imports_point_one_way():
    rank = {package: index for index, layer in enumerate(LAYERS) for package in layer}
    for path in ROOT.glob("jaxsim/*/**/*.py"):
        package = path.relative_to(ROOT).parts[1]
        used = packages_used(path.read_text("utf-8"))
        assert all(rank[other] <= rank[package] for other in used), path
        assert package not in ("search", "learn") or "envs" not in used, path


def test_the_lock_file_names_only_public_pypi():
    hosts = set(re.findall(r"\w+://([^/\"]*)", (ROOT / "uv.lock").read_text()))
    assert hosts == {"pypi.org", "files.pythonhosted.org"}
