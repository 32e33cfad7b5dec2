"""A teacher's verdicts on stored states, for any number of students."""

from typing import Any, Self

import jax
import jax.numpy as jnp

from jaxsim.core import random
from jaxsim.core.actor import Actor, Memory
from jaxsim.core.batch import Batch, Stream
from jaxsim.core.env import Env
from jaxsim.core.errors import InputError, check_count
from jaxsim.core.pytree import PyTree
from jaxsim.core.spaces import Discrete
from jaxsim.learn.policy import legal_actions
from jaxsim.learn.signatures import Signature, state_space

_TIE = 2.0**-22  # values this close, as a share of their size, differ by rounding alone


class Demonstrations(PyTree):
    """Every array has the leading axes [lanes, steps].

    It holds states rather than observations, so it is small, and serves students that see the
    env in different ways.

    Attributes:
        states: The leaves of each state.
        actions: What the teacher chose.
        scores: [lanes, steps, actions]: its action values if `searched`, else its probabilities.
            None if it offers neither.
    """

    states: list[jax.Array]
    actions: jax.Array
    scores: jax.Array | None
    searched: bool
    signature: Signature

    @property
    def moves(self) -> int:
        """How many moves it holds, over all lanes."""
        return self.actions.shape[0] * self.actions.shape[1]

    def first(self, moves: int) -> Self:
        """The earliest moves, in equal shares from each lane and rounded up."""
        steps = -(-check_count("moves", moves, high=self.moves) // len(self.actions))
        return jax.tree.map(lambda leaf: leaf[:, :steps], self)

    def check(self, env: Env) -> None:
        given = Signature.of(env, state_space(env))
        if given.observations != self.signature.observations:
            raise InputError(
                f"These demonstrations hold states of {self.signature.env}, and this {given.env} "
                "has states of another form. Use the environment and sizes that they came from."
            )
        self.signature.check("set of demonstrations", env, state_space(env))

    def as_states(self, env: Env) -> Any:
        """The states, in the env's own type."""
        structure = jax.tree.structure(jax.eval_shape(env.init, jax.random.key(0)))
        return jax.tree.unflatten(structure, self.states)

    def best(self) -> jax.Array:
        """bool [..., actions]: the moves that the teacher rates highest."""
        assert self.scores is not None
        top = self.scores.max(axis=-1, keepdims=True)
        return self.scores >= top - _TIE * jnp.abs(top)

    def targets(self, temperature: Any) -> jax.Array:
        """[..., actions]: the probabilities to imitate. At temperature 0, the best moves share."""
        assert self.scores is not None
        if not self.searched:
            return self.scores
        gaps = self.scores - self.scores.max(axis=-1, keepdims=True)
        weights = jnp.where(self.best(), 1, jnp.exp(gaps / jnp.maximum(temperature, 1e-30)))
        return weights / weights.sum(axis=-1, keepdims=True)


def consult(actor: Actor, memory: Memory, batch: Batch) -> Demonstrations:
    """The teacher's verdict on each lane's state, with the one leading axis [lanes]."""
    env, teacher, scores = actor.env, actor.agent, None
    rates = isinstance(env.action_space, Discrete) and not actor.remembers
    searched = rates and hasattr(teacher, "action_values")

    def search(state: Any, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        search_key, tie_key = random.split(key)
        values, legal = teacher.action_values(env, state, search_key), legal_actions(env, state)
        allowed = jnp.ones_like(values, bool) if legal is None else legal
        # With every move ruled out, the legal ones tie.
        values = jnp.where(jnp.isfinite(values.max()), values, jnp.where(allowed, 0, -jnp.inf))
        return random.argmax(tie_key, values, allowed), values

    if searched:
        actions, scores = jax.vmap(search)(batch.state, batch.keys(Stream.AGENT))
    else:
        actions = actor.act(memory, batch)
        if rates and hasattr(teacher, "probabilities"):
            scores = jax.vmap(lambda state: teacher.probabilities(env, state))(batch.state)
    return Demonstrations(
        states=jax.tree.leaves(batch.state),
        actions=jnp.asarray(actions, env.action_space.dtype),  # type: ignore[union-attr]
        scores=None if scores is None else scores.astype(jnp.float32),
        searched=searched,
        signature=Signature.of(env, state_space(env)),
    )
