"""One user's sensory, short-term and long-term memory, after RecAgent's."""

import math

import jax
import jax.numpy as jnp

from jaxsim.core import random
from jaxsim.core.fusion import stored
from jaxsim.core.pytree import PyTree, where
from jaxsim.envs.society.vectors import cosine, total
from jaxsim.envs.society.world import WIDTH

SHORT_SLOTS, LONG_SLOTS, RECALLED = 10, 32, 5
_KEPT_ABOVE = 0.62
_REINFORCING_COSINE, _MERGING_COSINE = 0.847, 0.944
_SIGHTINGS_TO_PROMOTE = 4  # the first, and three reinforcements
_DECAY, _SAFE_ROUNDS = 0.95, 5
_REFLECT_ABOVE = 10


class Records(PyTree):
    """One record or, with leading axes, many. An importance of 0 marks a free slot."""

    vector: jax.Array  # float32 [16]
    importance: jax.Array  # float32, 0 to 1
    valence: jax.Array  # float32, -1 to 1


class Memory(PyTree):
    short: Records  # [10]
    sightings: jax.Array  # int8 [10]
    long: Records  # [32]
    idle: jax.Array  # int16 [32]: rounds since a record was written or recalled
    unreflected: jax.Array  # float32: importance promoted since the last reflection
    promotions: jax.Array  # int32, so far
    reflections: jax.Array  # int32, so far


def blank(*batch: int) -> Memory:
    def slots(count: int) -> Records:
        importance, valence = jnp.zeros((2, *batch, count), jnp.float32)
        vector = jnp.zeros((*batch, count, WIDTH), jnp.float32)
        return Records(vector=vector, importance=importance, valence=valence)

    return Memory(
        short=slots(SHORT_SLOTS),
        sightings=jnp.zeros((*batch, SHORT_SLOTS), jnp.int8),
        long=slots(LONG_SLOTS),
        idle=jnp.zeros((*batch, LONG_SLOTS), jnp.int16),
        unreflected=jnp.zeros(batch, jnp.float32),
        promotions=jnp.zeros(batch, jnp.int32),
        reflections=jnp.zeros(batch, jnp.int32),
    )


def valence(rating: jax.Array) -> jax.Array:
    """From -1 for a rating of 1, to 1 for 10. No rating, which is 0, gives 0."""
    return jnp.where(rating > 0, (rating.astype(jnp.float32) - 5.5) / 4.5, 0)


def sense(vector: jax.Array, rating: jax.Array, salience: jax.Array) -> Records:
    """The record of a rated item. One that is too dull to keep has importance 0."""
    feeling = valence(rating)
    importance = salience + 0.4 * jnp.abs(feeling)
    kept = (rating > 0) & (importance > _KEPT_ABOVE)
    return Records(vector=vector, importance=jnp.where(kept, importance, 0), valence=feeling)


def recency(idle: jax.Array) -> jax.Array:
    return jnp.exp(idle.astype(jnp.float32) * math.log(_DECAY))


def forgetting(importance: jax.Array, recent: jax.Array) -> jax.Array:
    """The chance that an idle record is erased in a round."""
    return 1 - (importance + recent) / 2 * jnp.maximum(recent * jnp.sqrt(recent), 0.01)


def _pick(records: Records, slots: jax.Array) -> Records:
    return stored(jax.tree.map(lambda leaf: leaf[slots], records))


def _put(records: Records, slots: jax.Array, record: Records) -> Records:
    """`slots` is a mask."""
    return where(slots, record, records)


def _only(slot: jax.Array, count: int) -> jax.Array:
    return jnp.arange(count, dtype=slot.dtype) == slot


def write(memory: Memory, record: Records) -> Memory:
    """Take one record into short-term memory, and promote its slot if that is due."""
    short, kept = memory.short, record.importance > 0
    likeness = stored(jnp.where(short.importance > 0, cosine(short.vector, record.vector), -1))
    reinforces = likeness.max() >= _REINFORCING_COSINE
    slot = stored(jnp.where(reinforces, likeness.argmax(), short.importance.argmin()))
    old = _pick(short, slot)
    sightings = stored(jnp.where(reinforces, memory.sightings[slot] + 1, 1))
    share = 1 / sightings.astype(jnp.float32)
    reinforced = Records(
        vector=old.vector + share * (record.vector - old.vector),
        importance=jnp.maximum(old.importance, record.importance),
        valence=old.valence + share * (record.valence - old.valence),
    )
    new = stored(where(reinforces, reinforced, record))
    promoted = kept & (sightings >= _SIGHTINGS_TO_PROMOTE)
    moved = jnp.where(promoted, new.importance, 0)
    place = stored(kept & _only(slot, SHORT_SLOTS))
    return store(memory, new.replace(importance=moved)).replace(
        short=_put(short, place, new.replace(importance=jnp.where(promoted, 0, new.importance))),
        sightings=jnp.where(place, sightings, memory.sightings),
        unreflected=memory.unreflected + moved,
        promotions=memory.promotions + promoted,
    )


def store(memory: Memory, record: Records) -> Memory:
    """Put a record in long-term memory: in a free slot, or else in place of the faintest."""
    slot = stored(stored(memory.long.importance * recency(memory.idle)).argmin())
    place = stored((record.importance > 0) & _only(slot, LONG_SLOTS))
    return memory.replace(
        long=_put(memory.long, place, record), idle=jnp.where(place, 0, memory.idle)
    )


def recall(memory: Memory, query: jax.Array) -> tuple[Records, jax.Array]:
    """Five long-term records then the ten short-term ones, and the int32 [5] slots of the five."""
    long = memory.long
    score = cosine(long.vector, query) + recency(memory.idle) + long.importance
    slots = jax.lax.top_k(jnp.where(long.importance > 0, score, -jnp.inf), RECALLED)[1]
    both = jax.tree.map(lambda *parts: jnp.concatenate(parts), _pick(long, slots), memory.short)
    return both, slots


def experience(records: Records) -> jax.Array:
    """float32 [16]: the pull of recalled records on a user's choices."""
    weight = stored(records.importance * records.valence)
    return total(weight[:, None] * records.vector) / stored(
        jnp.maximum(1, total(records.importance))
    )


def refresh(memory: Memory, slots: jax.Array) -> Memory:
    """Mark long-term slots as just recalled. NONE marks nothing."""
    recalled = (jnp.arange(LONG_SLOTS, dtype=slots.dtype) == slots[:, None]).any(axis=0)
    return memory.replace(idle=jnp.where(recalled, 0, memory.idle))


def forget(memory: Memory, key: jax.Array) -> Memory:
    long, luck = memory.long, stored(random.uniform(key, (LONG_SLOTS,)))
    unlucky = luck < forgetting(long.importance, recency(memory.idle))
    importance = jnp.where(unlucky & (memory.idle >= _SAFE_ROUNDS), 0, long.importance)
    return memory.replace(long=long.replace(importance=stored(importance)))


def is_due_to_reflect(memory: Memory) -> jax.Array:
    return memory.unreflected > _REFLECT_ABOVE


def reflect(memory: Memory) -> Memory:
    """If enough has been promoted, merge the most important record with those most like it."""
    long, due = memory.long, is_due_to_reflect(memory)
    slot = long.importance.argmax()
    chief = _pick(long, slot)
    merging = due & (cosine(long.vector, chief.vector) >= _MERGING_COSINE)
    weight = stored(jnp.where(merging, long.importance, 0))
    weight = stored(weight / stored(jnp.maximum(total(weight), 1e-9)))
    merged = chief.replace(
        vector=total(weight[:, None] * long.vector), valence=total(weight * long.valence)
    )
    place = due & _only(slot, LONG_SLOTS)
    freed = long.replace(importance=jnp.where(merging, 0, long.importance))
    return memory.replace(
        long=_put(freed, place, stored(merged)),
        idle=jnp.where(place, 0, memory.idle),
        unreflected=jnp.where(due, 0, memory.unreflected),
        reflections=memory.reflections + due,
    )


def age(memory: Memory) -> Memory:
    """Let a round pass."""
    return memory.replace(idle=jnp.where(memory.long.importance > 0, memory.idle + 1, 0))
