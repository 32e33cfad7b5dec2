"""Imitate any agent, with further rounds on the student's own states (Ross et al., 2011)."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import random
from jaxsim.core.actor import Actor, check_agent
from jaxsim.core.batch import Stream
from jaxsim.core.env import Agent, Env
from jaxsim.core.errors import InputError
from jaxsim.core.pytree import field
from jaxsim.core.vector import step_and_reset
from jaxsim.learn import distributions, playing
from jaxsim.learn.demonstrations import Demonstrations, consult
from jaxsim.learn.judging import judge, measure
from jaxsim.learn.loop import Figures, Learning
from jaxsim.learn.parallel import Team
from jaxsim.learn.policy import Policy, check_start
from jaxsim.learn.trainer import Trainer

_HELD_OUT = 16  # one lane in this many is never trained on
_STEPS_AN_ITERATION = 16  # of play, so that a slow teacher still shows progress
_SCALING_STEPS = 32  # from each lane


class Clone(Trainer):
    """Each round stores more of the teacher's verdicts, and then trains on all so far.

    The teacher plays the first round and the student the others. One lane in 16 is held out,
    and the history's `match` is measured on those.

    Attributes:
        teacher: Any agent, or `Demonstrations` to learn from instead of playing.
        moves: Over all rounds, rounded up to fill the lanes. Not used with `Demonstrations`.
        rounds: With more than one, the teacher also corrects the student's own mistakes.
        epochs: Passes over the stored moves in each round.
        batch_size: Moves in each gradient step, rounded up to an equal share from each lane.
        num_envs: Episodes in play at once; a multiple of 16.
        temperature: For a teacher with `action_values`: at 0 its best moves share the target,
            and above 0 the target is the softmax of the values over this.
        start: A learned agent to go on from.
    """

    teacher: Any = dataclasses.field(kw_only=False)
    moves: int = field(default=40_000, low=1, high=2**31 - 1)
    rounds: int = field(default=1, low=1, high=10_000)
    epochs: int = field(default=20, low=0, high=100_000)
    batch_size: int = field(default=120, low=1)
    num_envs: int = field(default=32, low=_HELD_OUT, high=2**24)
    temperature: float = field(default=0.0, low=0)
    start: Policy | None = None
    learning_rate: float = field(default=3e-3, low=0)
    max_grad_norm: float | None = field(default=1.0, low=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_start(self.start, self.network)
        if self._lanes % _HELD_OUT:
            raise InputError(f"num_envs must be a multiple of {_HELD_OUT}, not {self._lanes}.")
        if self._stored and (self.rounds > 1 or not self.epochs):
            raise InputError(
                "Stored demonstrations take one round of at least one epoch. Further rounds need "
                "the teacher itself."
            )

    def _check(self, env: Env) -> None:
        distributions.output_count(env.action_space)
        if self._stored:
            self.teacher.check(env)
        else:
            check_agent(env, self.teacher)
        if self.start is not None:
            self.start.check(env)

    def _version(self, env: Env) -> str:
        return "" if self._stored else Actor.of(env, self.teacher).version

    @property
    def _stored(self) -> bool:
        return isinstance(self.teacher, Demonstrations)

    @property
    def _lanes(self) -> int:
        return len(self.teacher.actions) if self._stored else self.num_envs

    @property
    def _steps(self) -> int:
        """In each lane, each round."""
        if self._stored:
            return int(self.teacher.actions.shape[1])
        return -(-self.moves // (self.rounds * self.num_envs))

    @property
    def _plays(self) -> int:
        """The iterations that open each round and store moves. Each of the others is an epoch."""
        return 0 if self._stored else -(-self._steps // _STEPS_AN_ITERATION)

    @property
    def _iterations(self) -> int:
        return self.rounds * (self._plays + self.epochs)

    def _shown(self) -> np.ndarray:
        return np.tile(np.arange(self._plays + self.epochs) >= self._plays, self.rounds)

    def _counts(self) -> dict[str, np.ndarray]:
        rounds = np.repeat(np.arange(1, self.rounds + 1), self._plays + self.epochs)
        return {
            "iteration": np.arange(1, self._iterations + 1),
            "round": rounds,
            "epoch": np.cumsum(self._shown()),
            "moves": rounds * self._steps * self._lanes,
        }

    def _divides_among(self, devices: int) -> bool:
        return self._lanes % (devices * _HELD_OUT) == 0

    def _begin(self, env: Env, key: jax.Array) -> Learning:
        network_key, play_key = random.split(key)
        student = self.start or Policy.untrained(
            env, network_key, self.network, self.scale_observations
        )
        student = student.replace(greedy=True, critic=None)
        if self._stored:
            return self._learning(student, None, (self.teacher, []))
        actor = Actor(env=env, agent=self.teacher)
        batch = playing.first_batch(env, play_key, self.num_envs)
        memory, steps = actor.start(batch), self.rounds * self._steps
        empty = jax.tree.map(
            lambda leaf: jnp.zeros((self.num_envs, steps, *leaf.shape[1:]), leaf.dtype),
            jax.eval_shape(consult, actor, memory, batch),
        )
        return self._learning(student, batch, (empty, memory))

    def _iterate(
        self, env: Env, learning: Learning, index: jax.Array, key: jax.Array, team: Team
    ) -> tuple[Learning, Figures]:
        round_, place = divmod(index, self._plays + self.epochs)
        filled = (round_ + 1) * self._steps
        if self._plays:  # In an epoch's iteration, the range of steps is empty.
            first = round_ * self._steps + place * _STEPS_AN_ITERATION
            stop = jnp.minimum(first + _STEPS_AN_ITERATION, filled)
            learning = self._play(env, learning, first, stop, round_ > 0)
        if not self.epochs:
            return learning, {}
        data, epoch = learning.store[0], round_ * self.epochs + place - self._plays
        limit = jnp.where(place < self._plays, 0, filled)
        student = learning.model
        if self.start is None:
            due = (round_ == 0) & (place == self._plays)
            scaler = jax.lax.cond(
                due, lambda: self._scaler(env, student, data, team), lambda: student.scaler
            )
            student = student.replace(scaler=scaler)
        (student, optimiser), figures = self._epoch(
            env, (student, learning.optimiser), data, limit, epoch, key, team
        )
        held_out = jax.tree.map(lambda leaf: leaf[_HELD_OUT - 1 :: _HELD_OUT], data)
        figures |= team.mean(measure(env, student, held_out, limit, self.temperature))
        return learning.replace(model=student, optimiser=optimiser), figures

    def _play(
        self, env: Env, learning: Learning, first: Any, stop: Any, by_student: Any
    ) -> Learning:
        actor, student = Actor(env=env, agent=self.teacher), learning.model

        def step(time: jax.Array, carry: Any) -> Any:
            batch, (data, memory) = carry
            verdict = consult(actor, memory, batch)
            data = jax.tree.map(lambda old, new: old.at[:, time].set(new), data, verdict)
            actions = verdict.actions
            if self.rounds > 1:
                keys = batch.keys(Stream.AGENT)
                own = jax.vmap(lambda state, key: student(env, state, key))(batch.state, keys)
                actions = jnp.where(by_student, own, actions)
            after, result = step_and_reset(env, batch, actions, self.num_envs)
            memory = actor.update(memory, batch, actions, result.reward, result.final_state)
            return after, (data, actor.restart(memory, after, result.done))

        batch, store = jax.lax.fori_loop(first, stop, step, (learning.batch, learning.store))
        return learning.replace(batch=batch, store=store)

    def _scaler(self, env: Env, student: Policy, data: Demonstrations, team: Team) -> Any:
        times = np.linspace(0, self._steps - 1, min(self._steps, _SCALING_STEPS)).astype(np.int32)
        some = jax.tree.map(lambda leaf: jax.lax.collapse(leaf[:, times], 0, 2), data)
        return student.scaler.including(jax.vmap(env.observe)(some.as_states(env)), team)

    def _epoch(
        self,
        env: Env,
        carry: tuple[Policy, Any],
        data: Demonstrations,
        limit: jax.Array,
        epoch: jax.Array,
        key: jax.Array,
        team: Team,
    ) -> tuple[tuple[Policy, Any], Figures]:
        """One pass over the first `limit` steps of each training lane, in an order of its own."""
        lanes, steps = data.actions.shape[:2]
        training = np.flatnonzero(np.arange(lanes) % _HELD_OUT != _HELD_OUT - 1)
        share = min(-(-self.batch_size // (len(training) * team.size)), self._steps)

        def shuffle(key: jax.Array) -> jax.Array:
            ranks = jnp.where(jnp.arange(steps) < limit, random.uniform(key, (steps,)), 2)
            return jnp.argsort(ranks).astype(jnp.int32)

        keys, batches = team.keys(key, lanes)[training], limit // share
        unused = jnp.zeros((len(training), steps), jnp.int32)
        order = jax.lax.cond(limit > 0, jax.vmap(shuffle), lambda _: unused, keys)

        def loss(student: Policy, times: jax.Array) -> tuple[jax.Array, Figures]:
            some = jax.tree.map(lambda x: jax.lax.collapse(x[training[:, None], times], 0, 2), data)
            judged = jax.tree.map(jnp.mean, judge(env, student, some, self.temperature))
            return judged["loss"], {"loss": judged["loss"], "training_match": judged["match"]}

        def descend(index: jax.Array, carry: Any) -> Any:
            times = jax.lax.dynamic_slice_in_dim(order, index * share, share, axis=1)
            done = ((epoch + index / batches) / (self.rounds * self.epochs)).astype(jnp.float32)
            model, figures = self._descend(loss, times[None], carry[0], done, team)
            return model, jax.tree.map(jnp.add, carry[1], figures)

        totals = dict.fromkeys(("loss", "training_match", "gradient_norm"), jnp.float32(0))
        carry, totals = jax.lax.fori_loop(0, batches, descend, (carry, totals))
        return carry, {name: total / batches for name, total in totals.items()}

    def _results(self, learning: Learning) -> dict[str, Any]:
        return {"agent": learning.model, "demonstrations": learning.store[0]}


def demonstrate(
    env: Env,
    teacher: Agent,
    key: jax.Array,
    moves: int = 40_000,
    num_envs: int = 32,
    **options: Any,
) -> Demonstrations:
    """Record the teacher's own play, to save or to give to `Clone`. `options` are `train`'s."""
    recorder = Clone(teacher=teacher, moves=moves, num_envs=num_envs, epochs=0)
    return recorder.train(env, key, **options).demonstrations
