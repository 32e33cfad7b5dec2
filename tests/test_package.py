import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import jaxsim

ROOT = Path(__file__).parents[1]
LAYERS = [{"core"}, {"envs", "search", "learn"}, {"agents", "recommend", "experiments"}, {"bench"}, {"cli"}]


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
        imports = (
            n for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.ImportFrom)
        )
        used = {node.module.split(".")[1] for node in imports if node.module.startswith("jaxsim.")}
        assert all(rank[other] <= rank[package] for other in used), path
        assert package not in ("search", "learn") or "envs" not in used, path


def test_the_lock_file_names_only_public_pypi():
    hosts = set(re.findall(r"\w+://([^/\"]*)", (ROOT / "uv.lock").read_text()))
    assert hosts == {"pypi.org", "files.pythonhosted.org"}
