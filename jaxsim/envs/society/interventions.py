"""Changes to a society between rounds, as pure functions that return a new state.

`users` is one id, a list of ids, a mask over all users, or None for everyone. A value is one for
all those users, or one for each; with a mask, "each" means every user of the society. Inside
`jit`, an id out of range changes nobody.
"""

from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core import random
from jaxsim.core.actor import reset_agent, update_agent
from jaxsim.core.env import Agent
from jaxsim.core.errors import InputError, InputTypeError, unknown_name
from jaxsim.core.pytree import PyTree, Tree, field, where
from jaxsim.core.settings import check_range
from jaxsim.envs.society import checks, graph, memory, world
from jaxsim.envs.society.env import Society
from jaxsim.envs.society.state import PAGES, SLATE, State
from jaxsim.envs.society.vectors import shuffled, unit
from jaxsim.envs.society.world import PAGE, ROLES, WIDTH

_LARGEST = 1e18  # Its square is still a float32.


def _chosen(env: Society, users: Any) -> jax.Array:
    """int32 [K]. A mask gives one entry a user. Entries to skip are `num_users`."""
    count = env.num_users
    everyone = jnp.arange(count, dtype=jnp.int32)
    if users is None:
        return everyone
    if checks.as_array(users).dtype == bool:
        mask = jnp.asarray(users)
        if mask.shape != (count,):
            raise InputError(f"A mask of users must have shape ({count},), not {mask.shape}.")
        return jnp.where(mask, everyone, count)
    ids = checks.ids("users", users, count).reshape(-1)
    return jnp.where(ids < 0, count, ids)


def _set(whole: Tree, users: jax.Array, rows: Any) -> Tree:
    return jax.tree.map(
        lambda old, new: jnp.asarray(old).at[users].set(new, mode="drop"), whole, rows
    )


def _edit(state: State, users: jax.Array, **rows: jax.Array) -> State:
    old = {name: getattr(state.profile, name) for name in rows}
    return state.replace(profile=state.profile.replace(**_set(old, users, rows)))


def set_taste(env: Society, state: State, taste: Any, users: Any = None) -> State:
    """Point tastes along `taste`, float [16], such as an item's vector."""
    users = _chosen(env, users)
    taste = unit(checks.floats("taste", taste, (len(users), WIDTH), -_LARGEST, _LARGEST))
    favourites = world.nearest(state.items.vector, taste, env.users_a_chunk)
    return _edit(state, users, taste=taste, favourites=favourites)


def shuffle_tastes(env: Society, state: State, key: jax.Array) -> State:
    """Deal the tastes out again. Done every round, it leaves a recommender nothing to learn."""
    profile, order = state.profile, shuffled(key, env.num_users)
    dealt = profile.replace(taste=profile.taste[order], favourites=profile.favourites[order])
    return state.replace(profile=dealt)


def set_roles(env: Society, state: State, users: Any = None, **roles: Any) -> State:
    """Give or take roles, as in `critic=True, poster=False`."""
    if unknown := set(roles) - set(ROLES):
        raise unknown_name("role", min(unknown), ROLES)
    users = _chosen(env, users)
    held = {name: checks.floats(name, role, users.shape, 0, 1) > 0 for name, role in roles.items()}
    return _edit(state, users, **held)


def set_activity(env: Society, state: State, activity: Any, users: Any = None) -> State:
    """Set the chance of acting in a round. 1 or more is certain."""
    users = _chosen(env, users)
    return _edit(
        state, users, activity=checks.floats("activity", activity, users.shape, 0, _LARGEST)
    )


def add_links(env: Society, state: State, links: Any) -> State:
    """Link pairs of users, in order. A link that would overfill a row is refused and counted."""
    return state.replace(graph=graph.link(state.graph, checks.pairs("links", links, env.num_users)))


def cut_links(env: Society, state: State, links: Any = None) -> State:
    """Cut the links between pairs of users or, by default, all links."""
    if links is None:
        return state.replace(graph=state.graph.replace(friends=graph.empty(env.num_users).friends))
    return state.replace(graph=graph.cut(state.graph, checks.pairs("links", links, env.num_users)))


def add_unlike_friends(env: Society, state: State, key: jax.Array, count: Any = 1) -> State:
    """Offer each user `count` new friends of unlike taste. `count` may be traced."""
    check_range("count", count, 0, graph.MOST_FRIENDS)
    if checks.as_array(count).dtype.kind not in "iu":
        raise InputTypeError(f"count must be a whole number, but it is {count!r}.")

    def pair_up(number: jax.Array, old: graph.Graph) -> graph.Graph:
        pairs = graph.unlike_pairs(random.fold_in(key, number), state.profile.taste)
        return graph.link_disjoint(old, pairs)

    return state.replace(graph=jax.lax.fori_loop(0, count, pair_up, state.graph))


def rewire(env: Society, state: State, key: jax.Array) -> State:
    """Keep the graph's shape, but deal the users to its places at random."""
    return state.replace(graph=graph.relabelled(state.graph, key))


def implant(
    env: Society, state: State, item: Any, users: Any = None, rating: Any = 10, importance: Any = 1
) -> State:
    """Write a long-term memory of having given `item` that rating."""
    users = _chosen(env, users)
    record = memory.Records(
        vector=state.items.vector[_items(env, item, users)],
        importance=checks.floats("importance", importance, users.shape, 0, 1),
        valence=memory.valence(checks.floats("rating", rating, users.shape, 1, 10)),
    )
    rows = jax.tree.map(lambda leaf: leaf[users], state.memory)
    return state.replace(memory=_set(state.memory, users, jax.vmap(memory.store)(rows, record)))


def wipe(env: Society, state: State, users: Any = None) -> State:
    """Erase short-term and long-term memory. Histories, and the counts in `metrics`, stay."""
    wiped, counts = _set(state.memory, _chosen(env, users), memory.blank()), state.memory
    return state.replace(
        memory=wiped.replace(promotions=counts.promotions, reflections=counts.reflections)
    )


def broadcast(env: Society, state: State, item: Any, users: Any = None) -> State:
    """Make `item` what users have heard praised, until their next visit."""
    users = _chosen(env, users)
    return state.replace(heard=_set(state.heard, users, _items(env, item, users)))


def _items(env: Society, item: Any, users: jax.Array) -> jax.Array:
    return checks.for_users("item", checks.ids("item", item, env.num_items), users.shape)


class RandomItems(PyTree):
    """A recommender whose pages each have `count` places filled at random, from round `start`.

    It is an intervention on the recommender, made once in `every` rounds. All three may be traced.
    """

    agent: Any
    count: Any = field(default=1, low=0, high=PAGE)
    start: Any = field(default=0, low=0)
    every: Any = field(default=1, low=1)

    def __call__(self, env: Society, state: State, key: jax.Array) -> jax.Array:
        # The inner agent gets the key that it would get alone, so a control shares its luck.
        slate = self.agent(env, state, key)
        place_key, item_key = random.split(random.fold_in(key, 1))
        luck = random.bits(place_key, (env.num_users, PAGES, PAGE))
        rank = (luck[..., None, :] < luck[..., None]).sum(axis=-1).reshape(-1, SLATE)
        due = (state.round >= self.start) & ((state.round - self.start) % self.every == 0)
        drawn = random.randint(item_key, env.num_items, slate.shape)
        return where(due & (rank < self.count), drawn, slate)

    def reset(self, env: Society, key: jax.Array) -> Agent:
        return self.replace(agent=reset_agent(self.agent, env, key))

    def update(self, env: Society, *transition: Any) -> Agent:
        return self.replace(agent=update_agent(self.agent, env, *transition))
