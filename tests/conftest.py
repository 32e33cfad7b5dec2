import gc
from pathlib import Path

import jax
import pytest
from hypothesis import settings

from tests.compiling import pytest_addoption, pytest_runtest_setup, set_quick  # noqa: F401

# Two devices, so that every test of the driver goes through shard_map.
jax.config.update("jax_num_cpu_devices", 2)

# Tracing makes millions of small objects; collecting them as often as Python would costs a tenth.
gc.set_threshold(100_000)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture
def key():
    return jax.random.key(0)


@pytest.fixture(autouse=True)
def few_memory_maps():
    """Each compiled kernel holds memory maps, and XLA aborts at Linux's limit of 65,530."""
    yield
    maps = Path("/proc/self/maps")
    if maps.exists() and maps.read_bytes().count(b"\n") > 25_000:
        jax.clear_caches()
        gc.collect()


@pytest.fixture
def quick_compiles():
    """For a test that needs no optimiser, among those that do."""
    set_quick(True)


@pytest.fixture(scope="session")
def shared():
    """Reference data that may not be committed, kept beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return folder
