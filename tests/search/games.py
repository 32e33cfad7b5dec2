"""Small games whose right answers are known, and a plain solver for them."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxsim

BRANCHES, LEVELS = 3, 4
NODES = (BRANCHES ** (LEVELS + 1) - 1) // (BRANCHES - 1)


class Toy(jaxsim.Env):
    observation_space = jaxsim.Box(-np.inf, np.inf, ())

    def init(self, key):
        return jnp.int32(0)

    def observe(self, state):
        return state.astype(jnp.float32)


class Tree(Toy):
    """A game written out as tables over the nodes of a tree. The state is the node's number."""

    pays: Any  # on arrival
    opens: Any  # whether the move to the node is legal
    ends: Any
    loses: Any
    movers: Any

    action_space = jaxsim.Discrete(BRANCHES)

    def act(self, state, action):
        node = jnp.minimum(state * BRANCHES + 1 + action, NODES - 1).astype(jnp.int32)
        return node, self.pays[node]

    def legal(self, state):
        return self.opens[jnp.minimum(state * BRANCHES + 1 + jnp.arange(BRANCHES), NODES - 1)]

    def terminal(self, state):
        return self.ends[state]

    def lost(self, state):
        return self.loses[state]

    def player(self, state):
        return self.movers[state]


def random_tree(seed, players=2, losses=0.0):
    """Illegal moves pay the most, moves past the end pay too, and turns do not alternate."""
    rng = np.random.default_rng(seed)
    opens = rng.random(NODES) < 0.7
    opens[1 + BRANCHES * np.arange(NODES // BRANCHES) + rng.integers(BRANCHES)] = True
    loses = rng.random(NODES) < losses
    ends = loses | (rng.random(NODES) < 0.15) | (np.arange(NODES) >= NODES // BRANCHES)
    ends[0] = loses[0] = False
    pays = np.where(opens, rng.integers(-2, 3, NODES), 100).astype(np.float32)
    movers = rng.integers(players, size=NODES).astype(np.int32)
    return Tree(pays=pays, opens=opens, ends=ends, loses=loses, movers=movers)


def solve(tree, node, depth):
    """By plain recursion: each legal action's (safety, total reward, haste) for the mover."""
    scores = {}
    for action in range(BRANCHES):
        child = node * BRANCHES + 1 + action
        if not tree.opens[child]:
            continue
        rest = (0, 0, 0)
        if depth > 1 and not tree.ends[child]:
            sign = 1 if tree.movers[child] == tree.movers[node] else -1
            rest = [sign * part for part in max(solve(tree, child, depth - 1).values())]
        safety = -depth if tree.loses[child] else rest[0]
        scores[action] = safety, tree.pays[child] + rest[1], rest[2] - rest[1]
    return scores


def assert_solved(values, tree, depth):
    scores = solve(tree, 0, depth)
    best = max(scores.values())
    expected = np.full(BRANCHES, -np.inf)
    for action, (safety, total, _) in scores.items():
        expected[action] = total if safety == best[0] else -np.inf
    np.testing.assert_allclose(values, expected, atol=1e-4)
    assert set(np.flatnonzero(values == values.max())) == {a for a in scores if scores[a] == best}


class Bandit(Toy):
    """One move. Action a pays `sure[a]`, and then 1 more with probability `odds[a]`."""

    sure: Any
    odds: Any

    @property
    def action_space(self):
        return jaxsim.Discrete(len(self.sure))

    def act(self, state, action):
        return jnp.int32(action + 1), jnp.asarray(self.sure)[action]

    def chance(self, afterstate, key):
        odds = jnp.asarray(self.odds)[afterstate - 1]
        return afterstate, (jaxsim.random.uniform(key) < odds).astype(jnp.float32)

    def terminal(self, state):
        return state > 0


class Guess(Toy):
    """Call a coin, which `chance` then tosses. It pays a move later, so only depth could cheat."""

    action_space = jaxsim.Discrete(2)

    def act(self, state, action):
        # 0: to call. 1, 2: called. 3: wrong. 4: right. 5: over.
        return jnp.where(state == 0, 1 + action, 5).astype(jnp.int32), jnp.float32(state == 4)

    def chance(self, afterstate, key):
        right = jaxsim.random.randint(key, 2) == afterstate - 1
        return jnp.where(afterstate < 3, 3 + right, afterstate).astype(jnp.int32), jnp.float32(0)

    def terminal(self, state):
        return state == 5


class Aim(Toy):
    """Two moves, each of which pays minus its distance from 0.3, in any kind of action space."""

    space: Any = jaxsim.field(static=True)

    @property
    def action_space(self):
        return self.space

    def act(self, state, action):
        return state + 1, -jnp.abs(action - 0.3).sum().astype(jnp.float32)

    def terminal(self, state):
        return state > 1


def over_keys(method, env, state, count):
    keys = jax.random.split(jax.random.key(0), count)
    return np.asarray(jax.vmap(lambda key: method(env, state, key))(keys))
