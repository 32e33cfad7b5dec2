import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxsim.envs.society import memory
from jaxsim.envs.society.memory import Records

AXES = np.eye(16, dtype=np.float32)
write, store, reflect, recall = map(
    jax.jit, (memory.write, memory.store, memory.reflect, memory.recall)
)


def record(vector, importance=0.8, valence=0.5):
    return Records(
        vector=np.float32(vector), importance=np.float32(importance), valence=np.float32(valence)
    )


def filled(method, records):
    own = memory.blank()
    for one in records:
        own = method(own, one)
    return own


def held(records):
    return sorted(np.round(np.asarray(records.importance, float)[records.importance > 0], 4))


def at_cosine(cosine, other=1):
    return cosine * AXES[0] + np.sqrt(1 - cosine**2) * AXES[other]


def test_the_chance_of_forgetting():
    assert memory.forgetting(0.8, 0.25) == pytest.approx(0.934375)
    assert memory.forgetting(0.8, 0.01) == pytest.approx(1 - 0.405 * 0.01)


def test_dull_and_unrated_things_are_not_kept():
    ratings = jnp.array([0, 1, 5, 7, 4, 10])
    np.testing.assert_allclose(
        memory.sense(AXES[0], ratings, 0.5).importance, [0, 0.9, 0, 0.6333, 0.6333, 0.9], atol=1e-4
    )
    assert not held(filled(write, [record(AXES[0], 0)] * 5).short)


def test_four_identical_records_promote_exactly_one_and_three_promote_none():
    three, four = (filled(write, [record(AXES[0])] * count) for count in (3, 4))
    assert (held(three.short), held(three.long), three.promotions) == ([0.8], [], 0)
    assert (held(four.short), held(four.long), four.promotions) == ([], [0.8], 1)
    assert four.unreflected == pytest.approx(0.8)


def test_an_eleventh_unlike_record_evicts_the_weakest():
    importances = [0.9, 0.8, 0.7, 0.65, 0.75, 0.85, 0.95, 0.72, 0.82, 0.92, 0.63]
    own = filled(write, map(record, AXES, importances))
    assert held(own.short) == sorted(set(importances) - {0.65})


@pytest.mark.parametrize(("cosine", "slots"), [(0.85, 1), (0.84, 2)])
def test_only_a_close_record_reinforces(cosine, slots):
    assert len(held(filled(write, [record(AXES[0]), record(at_cosine(cosine))]).short)) == slots


@given(
    st.lists(st.tuples(st.integers(0, 13), st.integers(63, 100), st.integers(-9, 9)), max_size=40)
)
def test_short_term_memory_matches_a_plain_loop(events):
    # Small offsets keep importances apart, so that no eviction is a tie.
    events = [(axis, s / 101 + 1e-4 * index, y / 9) for index, (axis, s, y) in enumerate(events)]
    slots, promoted = {}, []
    for axis, importance, valence in events:
        if axis not in slots and len(slots) == 10:
            del slots[min(slots, key=lambda name: max(s for s, _ in slots[name]))]
        slots.setdefault(axis, []).append((importance, valence))
        if len(slots[axis]) == 4:
            promoted.append((axis, slots.pop(axis)))
    own = jax.device_get(filled(write, [record(AXES[axis], s, y) for axis, s, y in events]))
    for found, expected in (own.short, slots.items()), (own.long, promoted):
        rows = np.stack([found.importance, found.vector.argmax(1), found.valence], axis=1)
        plain = [[max(seen)[0], axis, np.mean(seen, axis=0)[1]] for axis, seen in expected]
        rows = sorted(rows[found.importance > 0].tolist())
        np.testing.assert_allclose(rows, sorted(plain), atol=1e-5)


def test_a_full_long_term_memory_loses_the_smallest_importance_times_recency():
    own = filled(store, [record(AXES[0], 0.7)] * 31 + [record(AXES[1], 0.9)])
    own = store(own.replace(idle=own.idle.at[31].set(6)), record(AXES[2], 0.65))
    assert held(own.long) == [0.65] + [0.7] * 31
    assert own.idle[31] == 0


def test_idle_records_are_erased_at_the_stated_rate(key):
    own = filled(store, [record(AXES[0])] * 3)
    own = own.replace(idle=own.idle.at[:3].set(jnp.int16([4, 5, 20])))
    after = jax.jit(jax.vmap(memory.forget, (None, 0)))(own, jax.random.split(key, 20_000))
    expected = [0] + [1 - (0.8 + 0.95**idle) / 2 * 0.95 ** (1.5 * idle) for idle in (5, 20)]
    np.testing.assert_allclose((after.long.importance[:, :3] == 0).mean(0), expected, atol=0.012)


def test_recall_matches_numpy():
    rng = np.random.default_rng(0)
    vectors, s, y = rng.normal(size=(21, 16)), rng.uniform(0.63, 1, 21), rng.uniform(-1, 1, 21)
    idle, query = rng.integers(0, 9, 20), rng.normal(size=16).astype(np.float32)
    records = list(map(record, vectors, s, y))
    own = write(filled(store, records[:20]), records[20])
    own = own.replace(idle=own.idle.at[:20].set(idle.astype(np.int16)))
    cosines = vectors[:20] @ query / np.linalg.norm(vectors[:20], axis=1) / np.linalg.norm(query)
    best = np.argsort(-(cosines + 0.95**idle + s[:20]))[:5]
    recalled, slots = recall(own, query)
    np.testing.assert_array_equal(slots, best)
    used = [*best, 20]
    expected = (s * y)[used] @ vectors[used] / s[used].sum()
    np.testing.assert_allclose(memory.experience(recalled), expected, atol=1e-5)
    idle[best] = 0
    np.testing.assert_array_equal(memory.age(memory.refresh(own, slots)).idle[:20], idle + 1)


def test_reflection_merges_records_near_the_most_important():
    near, far = at_cosine(0.95), at_cosine(0.94, 2)
    own = filled(store, [record(near, 0.7, -1), record(AXES[0], 0.9, 1), record(far, 0.8)])
    own = own.replace(idle=own.idle + 3)
    assert held(reflect(own.replace(unreflected=jnp.float32(10))).long) == [0.7, 0.8, 0.9]
    after = reflect(own.replace(unreflected=jnp.float32(10.1)))
    assert (held(after.long), after.unreflected, after.reflections) == ([0.8, 0.9], 0, 1)
    np.testing.assert_allclose(after.long.vector[1], (0.7 * near + 0.9 * AXES[0]) / 1.6, atol=1e-6)
    assert after.long.valence[1] == pytest.approx(0.2 / 1.6)
    assert after.idle[1:3].tolist() == [0, 3]
