"""How closely our Suika behaves like Pymunk's: `python -m benchmarks.suika_fidelity`."""

import argparse
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import jaxsim
from benchmarks import pymunk_suika as peer
from jaxsim.core.actor import Actor

RULES = peer.Rules()
_BOARDS_A_CALL = 16
_OUTSIDE, _HANGING = 3.0, 2.0  # px


class Agreement(NamedTuple):
    same_points: float  # share of all drops
    same_points_when_scoring: float  # share of drops where either side scores
    points_ratio: float  # our mean over theirs


class Placement(NamedTuple):
    median_overlap: float  # px, of each board's worst
    overlap_99: float
    misplaced: float  # share of fruits outside the walls, or hanging


@jax.jit
def _points_by_column(env: Any, states: Any) -> jax.Array:
    def points(state: Any) -> jax.Array:
        return jax.vmap(lambda column: env.act(state, column)[1])(jnp.arange(RULES.columns))

    return jax.vmap(points)(states)


def agreement(env: Any, boards: Sequence[dict]) -> Agreement:
    """Each board has `fruits`, the level to `drop`, and Pymunk's `points` for each column."""
    states = [jax.device_get(env.from_fruits(board["fruits"], board["drop"])) for board in boards]
    states += states[:1] * (-len(states) % _BOARDS_A_CALL)
    calls = (states[at : at + _BOARDS_A_CALL] for at in range(0, len(states), _BOARDS_A_CALL))
    stacked = (jax.tree.map(lambda *leaves: np.stack(leaves), *call) for call in calls)
    ours = np.concatenate([_points_by_column(env, call) for call in stacked])[: len(boards)]
    theirs = np.array([board["points"] for board in boards])
    same, scoring = ours == theirs, (ours > 0) | (theirs > 0)
    return Agreement(same.mean(), same[scoring].mean(), ours.mean() / theirs.mean())


def placement(states: Any) -> Placement:
    """Of settled boards, with any leading axes."""
    tables = (np.reshape(t, (-1, t.shape[-1])) for t in (states.level, states.x, states.y))
    overlaps, misplaced = [], []
    for level, x, y in zip(*map(np.asarray, tables), strict=True):
        if not (present := level >= 0).any():
            continue
        radius, x, y = np.array(RULES.radii)[level[present]], x[present], y[present]
        gaps = np.hypot(x - x[:, None], y - y[:, None]) - radius - radius[:, None]
        np.fill_diagonal(gaps, np.inf)
        to_box = np.minimum(y, np.minimum(x, RULES.width - x)) - radius
        nearest = np.minimum(gaps.min(axis=0), y - radius)  # A wall alone holds nothing up.
        overlaps.append(max(-gaps.min(), 0))
        misplaced.extend((to_box < -_OUTSIDE) | (nearest > _HANGING))
    return Placement(np.median(overlaps), np.percentile(overlaps, 99), np.mean(misplaced))


def drops_in_play(env: Any, agent: Any, key: jax.Array, envs: int, steps: int) -> tuple[Any, Any]:
    """The board before each drop and the settled one after it, both [steps, envs]."""
    return _drops_in_play(Actor.of(env, agent), key, envs, steps)


@jax.jit(static_argnames=("envs", "steps"))
def _drops_in_play(actor: Actor, key: jax.Array, envs: int, steps: int) -> tuple[Any, Any]:
    env, agent, vector = actor.env, actor.agent, jaxsim.VectorEnv(actor.env, envs)

    def step(batch: Any, key: jax.Array) -> tuple[Any, Any]:
        keys = jax.random.split(key, envs)
        actions = jax.vmap(lambda state, key: agent(env, state, key))(batch.state, keys)
        following, result = vector.step(batch, actions)
        return following, (batch.state, result.final_state)

    return jax.lax.scan(step, vector.reset(key)[0], jax.random.split(key, steps))[1]


def boards_in_play(env: Any, agent: Any, key: jax.Array, envs: int, steps: int) -> Any:
    """The settled board after each drop, [steps, envs]."""
    return jax.device_get(drops_in_play(env, agent, key, envs, steps)[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tuned = "the physics was tuned on 1000-1029 and 20000-20089"
    parser.add_argument("--seed", type=int, default=5000, help=tuned)
    parser.add_argument("--games", type=int, default=30, help="Pymunk games to take boards from")
    options = parser.parse_args()
    jaxsim.use_all_cores()
    env, key = jaxsim.make("suika"), jax.random.key(options.seed)
    seeds = range(options.seed, options.seed + options.games)
    boards = [board for seed in seeds for board in peer.sample_boards(RULES, seed)]
    print(f"{len(boards)} boards:", rounded(agreement(env, boards)))
    for name, games, envs in ("random", 2048, 128), ("centre", 2048, 128), ("greedy", 64, 16):
        agent = jaxsim.agents.make(name, env)
        result = jaxsim.evaluate(env, agent, key, games)
        low, high = result.interval
        drops = result.lengths.mean()
        print(f"{name}: {result.mean:.0f} ({low:.0f} to {high:.0f}), {drops:.0f} drops")
        print("  ", rounded(placement(boards_in_play(env, agent, key, envs, steps=400))))


def rounded(figures: Any) -> dict[str, float]:
    return {name: float(f"{value:.3g}") for name, value in figures._asdict().items()}


if __name__ == "__main__":
    main()
