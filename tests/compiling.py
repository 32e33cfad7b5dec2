"""Most tests compile far longer than they run, so they skip LLVM's optimiser.

Those below run long, or are about the compiled code itself, and are compiled as a user's would be.
`pytest --optimised` does that for all of them.
"""

import os

import jax
import pytest
from jax._src import compiler  # No public setting changes compiler options for a while.

OPTIMISED = (
    "tests/agents/test_suika.py",
    "tests/bench/test_catalogue.py::test_all_the_work_runs",
    "tests/core/test_fusion.py",
    "tests/core/test_random.py",
    "tests/envs/automata/test_coins.py",
    "tests/envs/automata/test_forest_fire.py",
    "tests/envs/society/",
    "tests/envs/suika/",
    "tests/envs/test_settings.py::test_conforms_under_any_coefficients[suika",
    "tests/recommend/test_offpolicy.py",
    "tests/recommend/test_online.py::test_known_click_rates",
    "tests/test_large_sizes.py",
)

_QUICK = {"xla_backend_optimization_level": 0, "xla_llvm_disable_expensive_passes": True}
if jax.__version_info__ < (0, 11):
    _QUICK["xla_cpu_use_fusion_emitters"] = False  # Its older emitters take half the time.
_USERS_FLAGS, _usual_options = os.environ.get("XLA_FLAGS", ""), compiler.get_compile_options


def _quick_options(*arguments, env_options_overrides=None, **others):
    overrides = _QUICK | (env_options_overrides or {})
    return _usual_options(*arguments, env_options_overrides=overrides, **others)


def set_quick(quick):
    """For this process, and for those that it starts."""
    _usual_options(1, 1)  # XLA reads XLA_FLAGS once, and must not find a test's there.
    compiler.get_compile_options = _quick_options if quick else _usual_options
    flags = (f" --{name}={str(value).lower()}" for name, value in _QUICK.items() if quick)
    os.environ["XLA_FLAGS"] = (_USERS_FLAGS + "".join(flags)).strip()


def pytest_addoption(parser):
    parser.addoption("--optimised", action="store_true", help="compile all tests as for a user")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    set_quick(not (item.config.getoption("optimised") or item.nodeid.startswith(OPTIMISED)))
