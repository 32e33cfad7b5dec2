import jax.numpy as jnp
import pytest

import jaxsim
from tests.core.toys import Clock, Countdown

FAULTS = {
    r"state\['left'\] changes dtype from int32 to float32": {
        "act": lambda self, state, action: (state | {"left": state["left"] - 1.0}, 0.0)
    },
    r"in `chance`, state\['start'\] changes shape": {
        "chance": lambda self, state, key: (state | {"start": state["start"][None]}, 0.0)
    },
    "changes structure": {"act": lambda self, state, action: ({"left": state["left"]}, 0.0)},
    r"state\['left'\] has a weak type": {"init": lambda self, key: {"left": 3, "start": 3}},
    "is a key": {"init": lambda self, key: {"key": key}},
    "must return a pair": {"act": lambda self, state, action: state},
    "reward of `act` must be one number": {"act": lambda self, state, action: (state, jnp.ones(2))},
    "`terminal` must be one bool": {"terminal": lambda self, state: state["left"]},
    "needs the value of a traced array": {"terminal": lambda self, state: bool(state["left"])},
    "observation has dtype int32": {"observe": lambda self, state: state["left"]},
    "observation holds .* outside": {"observation_space": jaxsim.Box(0, 2, ())},
    "reward is NaN": {"act": lambda self, state, action: (state, jnp.log(-1.0 * action - 1))},
    "no legal action": {"legal": lambda self, state: jnp.full(3, state["left"] != 2)},
    r"must return bool\[3\]": {"legal": lambda self, state: jnp.ones(4, bool)},
    r"returns \[True, True, True\]": {"legal": lambda self, state: [True] * 3},
    "one bool, but it is None": {"terminal": lambda self, state: None},
    "one array, but it is a dict": {"observe": lambda self, state: state},
    "one array, but it is a tuple": {
        "observation_space": jaxsim.MultiDiscrete([12, 12]),
        "observe": lambda self, state: (state["left"], state["start"]),
    },
    "must be a property": {"action_space": lambda self: jaxsim.Discrete(3)},
    "must define `observe`": {"observe": jaxsim.Env.observe},
}


@pytest.mark.parametrize("env", [Countdown(), Clock()], ids=repr)
def test_a_sound_env_passes(env):
    assert jaxsim.check_env(env) is None


@pytest.mark.parametrize("message", FAULTS)
def test_each_fault_is_named(message):
    broken = type("Broken", (Countdown,), FAULTS[message])
    with pytest.raises(jaxsim.InputError, match=f"Broken breaks the contract: .*{message}"):
        jaxsim.check_env(broken())


def test_play_reaches_the_time_limit_and_stops_there():
    class Bounded(Clock):
        observation_space = jaxsim.Discrete(6)

    assert jaxsim.check_env(Bounded(max_steps=5)) is None
    with pytest.raises(jaxsim.InputError, match="holds 6"):
        jaxsim.check_env(Bounded(max_steps=6))
