"""Suika's best agent: search with a learned value. `examples/suika_best.py` makes its weights."""

from importlib import resources
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx

from jaxsim import envs
from jaxsim.core import files
from jaxsim.core.pytree import PyTree
from jaxsim.envs.suika import State, Suika, appraisal
from jaxsim.learn.layers import dense
from jaxsim.learn.values import AfterstateValue, input_space
from jaxsim.search import Lookahead

WEIGHTS = "suika_best.jaxsim"
_TYPICAL_FRUITS = 16
_TYPICAL_PAY = 0.5  # of a drop, in training


class BoardNetwork(nnx.Module):
    """Judges each fruit of `appraisal.features` alone, and then the board from their sum."""

    def __init__(self, space: Any, outputs: int, *, rngs: nnx.Rngs) -> None:
        self.embed = dense(space["fruits"].shape[1], 64, rngs)
        self.judge = dense(64, 32, rngs)
        self.combine = dense(32 + space["board"].shape[0], 64, rngs)
        self.narrow = dense(64, 32, rngs)
        self.head = dense(64, outputs, rngs, gain=0)

    def __call__(self, seen: dict[str, jax.Array]) -> jax.Array:
        rows = jax.nn.relu(self.judge(jax.nn.relu(self.embed(seen["fruits"]))))
        pooled = jnp.where(seen["mask"][:, None], rows, 0).sum(axis=0) / _TYPICAL_FRUITS
        whole = jax.nn.silu(self.combine(jnp.concatenate([pooled, seen["board"]])))
        return self.head(jnp.concatenate([pooled, jax.nn.silu(self.narrow(whole))]))


class BoardValue(PyTree):
    """The points to come: what the board's fruits have yet to earn, and what later ones will.

    The first part is exact. The second is `outlook`, a learned count of the drops to come, in
    which each counts for less the later it is and the more cluttered its board.
    """

    outlook: AfterstateValue

    def __call__(self, env: Suika, afterstate: State) -> jax.Array:
        drops = self.outlook.predict(appraisal.features(env, afterstate)) / _TYPICAL_PAY
        owed = appraisal.points_owed(env, afterstate.level).sum()
        return owed + appraisal.points_a_drop(env) * drops


def load_outlook(path: files.Place) -> AfterstateValue:
    """A value that `examples/suika_best.py` saved."""
    space = input_space(envs.make("suika"), appraisal.features)
    network = jax.eval_shape(lambda: BoardNetwork(space, 1, rngs=nnx.Rngs(0)))
    return files.load(path, like={"network": network, "features": appraisal.features})


def player(outlook: AfterstateValue) -> Lookahead:
    # Luck pays nothing in Suika, so one draw of it is enough.
    return Lookahead(value=BoardValue(outlook=outlook), samples=1)


def best() -> Lookahead:
    with resources.as_file(resources.files(__package__) / WEIGHTS) as path:
        return player(load_outlook(path))
