import jax
import numpy as np

from jaxsim.core.lockstep import in_any_lane


def test_a_flag_reaches_every_lane_of_nested_vmaps_and_keeps_a_branch_real():
    branch = jax.vmap(jax.vmap(lambda flag: jax.lax.cond(in_any_lane(flag), lambda: 1, lambda: 0)))
    flags = np.arange(6).reshape(2, 3) == 4
    assert np.all(branch(flags) == 1)
    assert np.all(branch(flags & False) == 0)
    assert "cond[" in str(jax.make_jaxpr(branch)(flags))
