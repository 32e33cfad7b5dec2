"""Run one society round by round, branch it, and measure what an intervention changes."""

import functools
from collections.abc import Callable
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import cost, random
from jaxsim.core import devices as hardware
from jaxsim.core.actor import check_agent, reset_agent, update_agent
from jaxsim.core.batch import Stream, episode_keys, seed_from
from jaxsim.core.env import Agent
from jaxsim.core.errors import MAX_COUNT, InputError, InputTypeError, check_count
from jaxsim.core.pytree import PyTree, under_transform
from jaxsim.core.statistics import mean_interval
from jaxsim.core.structure import drift
from jaxsim.envs.society import checks
from jaxsim.envs.society.env import Society
from jaxsim.envs.society.state import State

Intervention = Callable[[Society, State, jax.Array], State]
Measure = Callable[[Society, State], Any]


class Run(PyTree):
    """A society and its recommender. Any two copies meet the same luck in the same round."""

    env: Society
    agent: Any
    state: State
    seed: jax.Array  # uint32 [2]
    episode: jax.Array  # uint32

    def key(self, stream: Stream) -> jax.Array:
        """For the coming round."""
        return episode_keys(self.seed, stream, self.episode, jnp.uint32(0), self.state.round)

    def intervene(self, intervention: Intervention, purpose: int = 0) -> Self:
        """Apply `intervention(env, state, key)` now.

        The key depends on the seed, the round and `purpose`, and using it moves no other luck.
        """
        state = intervention(self.env, self.state, random.fold_in(self.key(Stream.INIT), purpose))
        if not isinstance(state, State):
            raise InputTypeError(f"An intervention must return the state, not {state!r}.")
        if reason := drift(self.state, state, "state", weak_types=False):
            raise InputError(f"After the intervention, {reason}.")
        return self.replace(state=state)

    def slate(self) -> jax.Array:
        return self.agent(self.env, self.state, self.key(Stream.AGENT))

    def after(self, slate: jax.Array, state: State) -> Self:
        """The run once `slate` has led to `state`, and the recommender has learned from that."""
        reward, key = self.env.user_rewards(state).mean(), self.key(Stream.AGENT_UPDATE)
        agent = update_agent(self.agent, self.env, self.state, slate, reward, state, key)
        return self.replace(agent=agent, state=state)

    def advance(
        self,
        rounds: int,
        *,
        each_round: Intervention | None = None,
        measure: Measure | None = None,
        donate: bool = False,
    ) -> tuple[Self, Any]:
        """Play on, whatever `max_steps` is. Returns the new run, and the figures of each round.

        Args:
            rounds: How many to play.
            each_round: An intervention to make before every round.
            measure: `measure(env, state)` gives a round's figures. By default, `env.metrics`.
            donate: Reuse this run's memory for the new one. This run cannot be used again.
        """
        compiled = _advance_in_place if donate else _advance
        return compiled(
            self, _Hooks(before=each_round, measure=measure), check_count("rounds", rounds, 0)
        )


class _Hooks(PyTree):
    """A plain function is static here, and a callable pytree, such as a `Partial`, is traced."""

    before: Intervention | None
    measure: Measure | None


def _play(run: Run, hooks: _Hooks, rounds: int) -> tuple[Run, Any]:
    def one_round(run: Run, _: None) -> tuple[Run, Any]:
        run = run if hooks.before is None else run.intervene(hooks.before)
        env, slate = run.env, run.slate()
        state, _ = env.chance(env.act(run.state, slate)[0], run.key(Stream.CHANCE))
        figures = env.metrics(state) if hooks.measure is None else hooks.measure(env, state)
        return run.after(slate, state), figures

    return jax.lax.scan(one_round, run, length=rounds)


_advance = jax.jit(_play, static_argnames="rounds")
_advance_in_place = jax.jit(_play, static_argnames="rounds", donate_argnames="run")


def start(env: Society, agent: Agent, key: jax.Array, episode: Any = 0) -> Run:
    """A new society, which meets the luck of that episode of `jaxsim.evaluate` under `key`."""
    check_agent(env, agent)
    random.check_key(key)
    if not isinstance(env, Society):
        raise InputTypeError(f"env must be a Society, but it is a {type(env).__name__}.")
    if not under_transform():
        needed = cost.size_in_bytes(jax.eval_shape(env.init, key))
        what = f"A society of {env.num_users:,} users"
        hardware.check_fits(what, needed, hardware.device_memory(), "Lower num_users.")
    seed, episode = seed_from(key), checks.ids("episode", episode, MAX_COUNT).astype(jnp.uint32)
    first_key = functools.partial(episode_keys, seed, episode=episode, era=jnp.uint32(0))
    agent = reset_agent(agent, env, first_key(Stream.AGENT_RESET))
    blank: Any = None
    # Copies leave the caller's env and agent alone if the run is donated, and have no weak type.
    run = jax.tree.map(
        lambda leaf: jnp.array(leaf, jnp.result_type(leaf)),
        Run(env=env, agent=agent, state=blank, seed=seed, episode=episode),
    )
    return run.replace(state=run.env.init(first_key(Stream.INIT)))


class Effect(PyTree):
    """The figures of both branches, by name: NumPy [seeds, rounds], from the branching on."""

    control: dict[str, Any]
    treated: dict[str, Any]

    @property
    def differences(self) -> dict[str, Any]:
        return {name: self.treated[name] - self.control[name] for name in self.control}

    @property
    def mean(self) -> dict[str, Any]:
        """The effect in each round."""
        return {name: values.mean(axis=0) for name, values in self.differences.items()}

    @property
    def interval(self) -> dict[str, Any]:
        """The low and high ends of the mean's 95% interval, over paired seeds."""
        return {name: mean_interval(values) for name, values in self.differences.items()}


def paired_effect(
    env: Society,
    agent: Agent,
    intervention: Intervention,
    key: jax.Array,
    *,
    at: int = 50,
    rounds: int = 50,
    seeds: int = 8,
    repeat: bool = False,
    measure: Measure | None = None,
) -> Effect:
    """Branch each of `seeds` societies after `at` rounds, and play both branches for `rounds`.

    The treated branch gets `intervention(env, state, key)` once or, with `repeat`, before every
    round. `measure(env, state)` returns a dict of figures, by default `env.metrics`.
    """
    at, rounds = check_count("at", at, 0), check_count("rounds", rounds)
    results = []
    for episode in range(check_count("seeds", seeds)):
        trunk, figures = start(env, agent, key, episode).advance(at, measure=measure)
        if not isinstance(figures, dict):
            raise InputTypeError(
                "measure must return a dict of figures, such as {'entropy': entropy}, but it "
                f"returned a value of type {type(figures).__name__}."
            )
        treated = trunk if repeat else trunk.intervene(intervention)
        each_round = intervention if repeat else None
        curves = treated.advance(rounds, each_round=each_round, measure=measure)[1]
        results.append(jax.device_get((trunk.advance(rounds, measure=measure)[1], curves)))
    control, curves = jax.tree.map(lambda *rows: np.array(rows, float), *results)
    return Effect(control=control, treated=curves)
