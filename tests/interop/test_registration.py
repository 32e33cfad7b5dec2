import subprocess
import sys

import pytest

import jaxsim
from jaxsim._registration import IDS


def run(script):
    command = [sys.executable, "-W", "error", "-c", script]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_environment_has_an_id():
    assert sorted(IDS) == jaxsim.env_names()


@pytest.mark.parametrize(
    "imports",
    [
        "import gymnasium, jaxsim",
        "import jaxsim; assert 'gymnasium' not in sys.modules; import gymnasium",
        "import jaxsim; importlib.util.find_spec('gymnasium'); import gymnasium.spaces",
        "import jaxsim; importlib.reload(jaxsim); import gymnasium; importlib.reload(jaxsim)",
    ],
)
def test_the_ids_are_registered_in_any_order_and_load_no_jax(imports):
    printed = run(
        f"import importlib.util, sys; {imports}; print(gymnasium.spec('jaxsim/Suika-v0').name, "
        "type(gymnasium.__loader__).__name__, type(gymnasium.__spec__.loader).__name__, "
        "'jax' in sys.modules)"
    )
    assert printed.split() == ["Suika", "SourceFileLoader", "SourceFileLoader", "False"]


def test_without_the_libraries_it_imports_and_names_the_fix():
    printed = run(
        """
import sys
sys.modules.update(dict.fromkeys(["gymnasium", "pettingzoo", "gymnax", "pgx"]))
from jaxsim.interop import to_gymnasium, to_gymnasium_vector, to_pettingzoo
for adapter in to_gymnasium, to_gymnasium_vector, to_pettingzoo:
    try:
        adapter("go_right", None)
    except ModuleNotFoundError as error:
        print(error)
"""
    )
    assert printed.count("pip install gymnasium") == 2
    assert printed.count("pip install pettingzoo") == 1
