import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jaxsim.envs.society import graph

USERS, LINKS = 20, 60
link, cut, by_taste = map(jax.jit, (graph.link, graph.cut, graph.by_taste))
some_pairs = st.lists(st.tuples(st.integers(-1, 2), st.integers(-1, USERS)), max_size=LINKS)


def edges(built):
    """Checks that the graph is symmetric, with no loop or duplicate."""
    rows = np.asarray(built.friends).tolist()
    found = [(user, friend) for user, row in enumerate(rows) for friend in row if friend != -1]
    assert len(set(found)) == len(found)
    assert set(found) == {(b, a) for a, b in found if a != b}
    return set(found)


def padded(pairs):
    return np.array([*pairs, *[(-1, -1)] * (LINKS - len(pairs))], np.int32)


def likeness(taste, pairs):
    return np.mean([taste[a] @ taste[b] for a, b in pairs])


@given(some_pairs, some_pairs, st.integers(0, 19))
def test_linking_and_cutting_match_a_set_of_edges(added, removed, star):
    added = [*((0, other) for other in range(star)), *added][:LINKS]
    expected, refused = set(), 0
    for a, b in added:
        if a != b and min(a, b) >= 0 and b < USERS and (a, b) not in expected:
            fits = all(sum(user == end for user, _ in expected) < 16 for end in (a, b))
            expected |= {(a, b), (b, a)} if fits else set()
            refused += not fits
    built = link(graph.empty(USERS), padded(added))
    assert (edges(built), built.refused) == (expected, refused)
    assert edges(cut(built, padded(removed))) == expected - {*removed, *(p[::-1] for p in removed)}


def test_a_seventeenth_friend_is_refused():
    built = link(graph.empty(USERS), padded([(other, 0) for other in range(1, 19)]))
    assert (len(edges(built)), built.refused) == (32, 2)


def test_friends_are_alike_and_new_ones_unlike(key):
    taste = np.random.default_rng(0).normal(size=(2001, 16)).astype(np.float32) / 4
    alike, mixed = (edges(by_taste(key, taste, noise)) for noise in (0.5, 1e6))
    assert 7.9 * len(taste) < len(alike) <= 8 * len(taste)
    assert likeness(taste, alike) > 0.03 > 0.01 > abs(likeness(taste, mixed))
    pairs = np.asarray(jax.jit(graph.unlike_pairs)(key, taste))
    assert len(set(pairs.flat)) == 2000
    assert likeness(taste, pairs) < -0.2


def test_relabelling_keeps_the_shape(key):
    built = link(graph.empty(USERS), padded([(0, 1), (0, 2), (0, 3), (1, 2), (5, 6)]))
    dealt = jax.jit(graph.relabelled)(built, key)
    assert edges(dealt) != edges(built)
    assert sorted((dealt.friends >= 0).sum(1).tolist()) == [0] * 14 + [1, 1, 1, 2, 2, 3]
