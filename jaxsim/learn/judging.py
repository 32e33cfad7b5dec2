"""How closely a student follows its teacher."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core.env import Env
from jaxsim.learn import distributions
from jaxsim.learn.demonstrations import Demonstrations
from jaxsim.learn.loop import Figures
from jaxsim.learn.policy import Policy, legal_actions

_CLOSE = 0.1  # a continuous action matches within this, where its bounds are -1 and 1
_MEASURED_AT_ONCE = 128


def judge(env: Env, student: Policy, data: Demonstrations, temperature: Any) -> Figures:
    """Each move's loss, and whether the student picks one of the teacher's best, or its own."""

    def consider(state: Any) -> Any:
        return student.distribution(env, env.observe(state), legal_actions(env, state))

    choices = jax.vmap(consider)(data.as_states(env))
    draws = distributions.to_draw(env.action_space, data.actions)
    misses = jnp.abs(choices.mode() - draws).reshape(len(draws), -1).max(axis=1)
    exact = match = misses <= _CLOSE
    if data.scores is None:
        loss = -choices.log_probability(draws)
    else:
        loss = -(data.targets(temperature) * choices.log_probabilities).sum(axis=-1)
        match = jnp.take_along_axis(data.best(), choices.mode()[:, None], axis=1)[:, 0]
    figures = {"loss": loss, "match": match, "exact_match": exact}
    return {name: figure.astype(jnp.float32) for name, figure in figures.items()}


@jax.jit
def measure(
    env: Env, student: Policy, data: Demonstrations, limit: Any, temperature: Any
) -> Figures:
    """The means over the first `limit` steps of every lane."""
    lanes = len(data.actions)

    def add(index: jax.Array, totals: Figures) -> Figures:
        time, lane = divmod(index * _MEASURED_AT_ONCE + jnp.arange(_MEASURED_AT_ONCE), lanes)
        some = jax.tree.map(lambda leaf: leaf[lane, jnp.minimum(time, limit - 1)], data)
        judged = judge(env, student, some, temperature)
        return {name: totals[name] + judged[name].sum(where=time < limit) for name in totals}

    totals = dict.fromkeys(("loss", "match", "exact_match"), jnp.float32(0))
    totals = jax.lax.fori_loop(0, -(-limit * lanes // _MEASURED_AT_ONCE), add, totals)
    totals["held_out_loss"] = totals.pop("loss")
    return {name: total / (limit * lanes) for name, total in totals.items()}


def agreement(env: Env, student: Policy, demonstrations: Demonstrations) -> float:
    """The share of the stored moves on which the student picks one of the teacher's best."""
    student.check(env)
    demonstrations.check(env)
    steps = demonstrations.actions.shape[1]
    return float(measure(env, student, demonstrations, steps, 0.0)["match"])
