"""A round for all users: turns, then messages, then memory. All of them read the old state."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core.fusion import stored
from jaxsim.core.lockstep import in_any_lane
from jaxsim.envs.society import chunks, memory, messages, turns
from jaxsim.envs.society.behaviour import BROWSE
from jaxsim.envs.society.memory import Memory, Records
from jaxsim.envs.society.state import HISTORY, SLATE, History, Message, State, Turn
from jaxsim.envs.society.vectors import NONE, own_key
from jaxsim.envs.society.world import PAGE

TURNS, MESSAGES, FORGETTING = range(3)  # Each purpose has its own luck.
_PRAISE = 6


def show(env: Any, state: State, slate: jax.Array) -> State:
    """Put a slate on show, without its padding, unknown ids and repeats."""

    def mask(_: jax.Array, row: jax.Array) -> jax.Array:
        repeated = ((row[:, None] == row) & jnp.tri(SLATE, k=-1, dtype=bool)).any(axis=1)
        return jnp.where(repeated | (row < 0) | (row >= env.num_items), NONE, row).astype(jnp.int32)

    slate = chunks.for_each(mask, env.num_users, env.users_a_chunk, slate)
    first_pages = jnp.concatenate([slate[:, None, :PAGE], state.first_pages[:, :-1]], axis=1)
    masked = (slate == NONE).sum(dtype=jnp.int32)
    return state.replace(slate=slate, first_pages=first_pages, masked=masked)


def play(env: Any, state: State, key: jax.Array, answers: jax.Array | None = None) -> State:
    """`answers`, int32 [N, QUESTIONS], are choices that were made outside, or UNANSWERED."""
    count, size = env.num_users, env.users_a_chunk
    turn_key, message_key = own_key(key, TURNS), own_key(key, MESSAGES)

    def take_turn(user: jax.Array, person: turns.Person, given: jax.Array | None) -> Any:
        given = jnp.full(turns.QUESTIONS, turns.UNANSWERED, jnp.int32) if given is None else given
        return turns.play(env, state.items, turn_key, user, person, given)[:2]

    log, recalled = chunks.for_each(take_turn, count, size, turns.people(state), answers)

    def listen(user: jax.Array, friends: jax.Array) -> Message:
        key = own_key(message_key, user)
        return messages.receive(log.audience, state.history, user, friends, key)

    message = chunks.for_each(listen, count, size, state.graph.friends)
    unspent = jnp.where(log.mode == BROWSE, NONE, state.heard)
    return state.replace(
        memory=_remember(env, state, log, message, recalled, own_key(key, FORGETTING)),
        history=_extended(state.history, log),
        heard=jnp.where(message.rating >= _PRAISE, message.item, unspent),
        log=log,
        message=message,
        round=state.round + 1,
    )


def _extended(history: History, log: Turn) -> History:
    watched, rated = log.item != NONE, log.rating > 0
    place = stored(jnp.where(watched, history.watches % HISTORY, NONE))
    is_new = jnp.arange(HISTORY, dtype=jnp.int32) == place[:, None]
    return History(
        items=jnp.where(is_new, log.item[:, None], history.items),
        watches=history.watches + watched,
        last_item=jnp.where(rated, log.item, history.last_item),
        last_rating=jnp.where(rated, log.rating, history.last_rating),
    )


def _remember(
    env: Any, state: State, log: Turn, message: Message, recalled: jax.Array, key: jax.Array
) -> Memory:
    def update(
        user: jax.Array, own: Memory, slots: jax.Array, item: Any, rating: Any, chatter: jax.Array
    ) -> Memory:
        def write(own: Memory, record: Records) -> tuple[Memory, None]:
            return memory.write(own, record), None

        salience = jnp.stack([jnp.float32(0.6), 0.5 + 0.1 * jnp.float32(chatter)])
        sensed = memory.sense(state.items.vector[jnp.stack(item)], jnp.stack(rating), salience)
        own = jax.lax.scan(write, memory.refresh(own, slots), sensed)[0]
        own = memory.forget(own, own_key(key, user))
        due = in_any_lane(memory.is_due_to_reflect(own))
        return memory.age(jax.lax.cond(due, memory.reflect, lambda own: own, own))

    news = recalled, (log.item, message.item), (log.rating, message.rating), state.profile.chatter

    def step(memories: Memory, chunk: chunks.Chunk) -> Memory:
        return chunk.put(memories, jax.vmap(update)(chunk.users, *chunk.take((memories, *news))))

    return chunks.fold(step, state.memory, env.num_users, env.users_a_chunk)
