"""Forest-fire cell updates beside NumPy, the fastest peer on a CPU; the helicopter; and Life."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np

import jaxsim
from benchmarks.suites.four_rooms import through_evaluate, users_loop
from benchmarks.timing import Comparison, Rate, repeat, time_calls, time_loop
from jaxsim.envs.automata import Automaton

GROWTH, LIGHTNING = 0.01, 1e-4
STEPS, SECONDS = 64, 1.5
SIZES = ((1024, 64, 64), (4, 1024, 1024), (128, 50, 50), (1, 300, 700))


class Life(Automaton):
    neighbours = 8

    def rule(self, cell, around, key):
        alive = sum(around)
        return (alive == 3) | (cell == 1) & (alive == 2)


def numpy_fire(shape: tuple[int, int, int]) -> Rate:
    rng = np.random.default_rng(0)
    tree, fire = rng.random(shape) < 0.4, np.zeros(shape, bool)

    def tick() -> float:
        nonlocal tree, fire
        draw = rng.random(shape, np.float32)
        exposed = draw < LIGHTNING
        exposed[:, 1:] |= fire[:, :-1]
        exposed[:, :-1] |= fire[:, 1:]
        exposed[:, :, 1:] |= fire[:, :, :-1]
        exposed[:, :, :-1] |= fire[:, :, 1:]
        tree, fire = (tree & ~exposed) | (~(tree | fire) & (draw < GROWTH)), tree & exposed
        return tree.size

    return time_calls(tick, SECONDS)


def vmap_of_step(env: jaxsim.Env, grids: int, clicks: bool = False) -> Rate:
    """The env rides in the carry, so its probabilities are not constants to the compiler."""

    def step(key, carry):
        env, states, returns = carry
        keys, actions = jax.random.split(key, grids + 1), jnp.zeros(grids, jnp.int32)
        if clicks:
            actions = jaxsim.random.randint(keys[0], env.action_space.n, (grids,))
        states, rewards = jax.vmap(env.step)(states, actions, keys[1:])
        return env, states, returns + rewards

    states = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), grids))
    carry = env, states, jnp.zeros(grids)
    carry = jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), carry)
    cells = grids * env.height * env.width
    return time_loop(repeat(step, STEPS), (jax.random.key(1), carry), cells * STEPS, SECONDS)


def run() -> Iterator[Comparison]:
    fire = jaxsim.make("forest_fire", p=GROWTH, f=LIGHTNING, edges="open", max_steps=256)
    peers = [numpy_fire(shape) for shape in SIZES]
    for (grids, height, width), peer in zip(SIZES, peers, strict=True):
        ours = vmap_of_step(fire.replace(height=height, width=width), grids)
        work = f"forest fire, {grids:,} of {height:,}x{width:,}, vmap of step"
        yield Comparison(work, "cells", ours, "NumPy", peer, 15)
    small = fire.replace(height=64, width=64)
    ours = vmap_of_step(small.replace(edges="wrap", neighbours=8), 1024)
    yield Comparison("forest fire, 1,024 of 64x64, wrapped, 8 neighbours", "cells", ours)
    ours = vmap_of_step(small, 1024, clicks=True)
    yield Comparison("forest fire, 1,024 of 64x64, a random click a step", "cells", ours)
    ours = through_evaluate(small, 1024, "watch", 64 * 64)
    yield Comparison("forest fire, 1,024 of 64x64, evaluate", "cells", ours, "NumPy", peers[0], 15)

    helicopter = jaxsim.make("helicopter")
    ours = users_loop(helicopter, 1024)
    yield Comparison("helicopter, 1,024 envs in a user's loop", "steps", ours)
    ours = through_evaluate(helicopter, 1024, "greedy")
    yield Comparison("helicopter, greedy, evaluate", "steps", ours)
    ours = vmap_of_step(Life(height=64, width=64), 256)
    yield Comparison("Life as an Automaton, 256 of 64x64, vmap of step", "cells", ours)
