"""The state of a society. Every part but `items` and the counters has a leading axis of users."""

import jax
import jax.numpy as jnp

from jaxsim.core.pytree import PyTree
from jaxsim.envs.society import memory
from jaxsim.envs.society.graph import Graph
from jaxsim.envs.society.memory import Memory
from jaxsim.envs.society.vectors import NONE
from jaxsim.envs.society.world import PAGE, Items, Profile

PAGES, HISTORY, RECENT_ROUNDS = 5, 64, 5
SLATE = PAGES * PAGE
EVERYONE = -2


class Turn(PyTree):
    """What one user did in a round. NONE stands for what did not happen."""

    mode: jax.Array  # int32: BROWSE, CHAT or POST
    audience: jax.Array  # int32: the friend chatted with, or EVERYONE for a post
    pages: jax.Array  # int32 [5, 5]: the items on show at each decision
    choices: jax.Array  # int32 [5]
    item: jax.Array  # int32: what was watched
    rating: jax.Array  # int32: 1 to 10, or 0 for none
    reported: jax.Array  # bool: whether the recommender saw the rating
    illegal: jax.Array  # int32: how many choices were not allowed


class Message(PyTree):
    sender: jax.Array  # int32, or NONE
    item: jax.Array  # int32, or NONE
    rating: jax.Array  # int32, or 0


class History(PyTree):
    items: jax.Array  # int32 [64]: a ring, in which watch n has place n % 64
    watches: jax.Array  # int32, so far
    last_item: jax.Array  # int32: the last that was watched and rated, or NONE
    last_rating: jax.Array  # int32, or 0


class State(PyTree):
    """A whole world: its items, its users, their friends and memories, and the last round."""

    items: Items
    profile: Profile
    graph: Graph
    memory: Memory
    history: History
    heard: jax.Array  # int32 [N]: the item that a friend praised since the last visit, or NONE
    slate: jax.Array  # int32 [N, 25]: the last action, with NONE in masked places
    first_pages: jax.Array  # int32 [N, 5, 5]: of the last five slates, the newest first
    log: Turn  # of the last round
    message: Message  # received in the last round
    masked: jax.Array  # int32: places masked in the last slate
    round: jax.Array  # int32: how many have been played


def first_state(items: Items, profile: Profile, graph: Graph) -> State:
    count = len(profile.taste)

    def ints(value: int, *shape: int) -> jax.Array:
        return jnp.full((count, *shape), value, jnp.int32)

    return State(
        items=items,
        profile=profile,
        graph=graph,
        memory=memory.blank(count),
        history=History(
            items=ints(NONE, HISTORY), watches=ints(0), last_item=ints(NONE), last_rating=ints(0)
        ),
        heard=ints(NONE),
        slate=ints(NONE, SLATE),
        first_pages=ints(NONE, RECENT_ROUNDS, PAGE),
        log=Turn(
            mode=ints(NONE),
            audience=ints(NONE),
            pages=ints(NONE, PAGES, PAGE),
            choices=ints(NONE, PAGES),
            item=ints(NONE),
            rating=ints(0),
            reported=jnp.zeros(count, bool),
            illegal=ints(0),
        ),
        message=Message(sender=ints(NONE), item=ints(NONE), rating=ints(0)),
        masked=jnp.int32(0),
        round=jnp.int32(0),
    )
