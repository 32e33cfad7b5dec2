import jax
import numpy as np
import pytest

from jaxsim.core import lockstep
from jaxsim.core.lockstep import if_any_lane, in_any_lane


def test_a_flag_reaches_every_lane_of_nested_vmaps_and_keeps_a_branch_real():
    branch = jax.vmap(jax.vmap(lambda flag: jax.lax.cond(in_any_lane(flag), lambda: 1, lambda: 0)))
    flags = np.arange(6).reshape(2, 3) == 4
    assert np.all(branch(flags) == 1)
    assert np.all(branch(flags & False) == 0)
    assert "cond[" in str(jax.make_jaxpr(branch)(flags))


@pytest.mark.parametrize("cpu", [True, False])
def test_only_a_cpu_takes_a_shortcut_and_only_if_no_lane_objects(cpu, monkeypatch):
    monkeypatch.setattr(lockstep, "on_cpu", lambda: cpu)
    worked = jax.vmap(lambda flag: if_any_lane(flag, lambda: 1, lambda: 0))
    assert worked(np.array([False, True])).tolist() == [1, 1]
    assert worked(np.array([False, False])).tolist() == [1 - cpu] * 2
