import collections

import jax
import numpy as np
import pytest
from scipy import stats

from jaxsim.envs.society import metrics


def test_the_figures_match_plain_loops(env, grown, advance):
    run, pages, watched = grown, [], collections.defaultdict(list)
    for user, ring in enumerate(np.asarray(grown.state.history.items)):
        watched[user] = [item for item in ring if item >= 0]
    for _ in range(5):
        run, (figures,) = advance(run)
        state = jax.device_get(run.state)
        pages.append(state.slate[:, :5])
        for user in np.flatnonzero(state.log.item >= 0):
            watched[user].append(state.log.item[user])

    def bits(items):
        return stats.entropy(state.items.genres[items].sum(axis=0), base=2)

    liking, log = state.profile.taste @ state.items.vector.T, state.log
    expected = {
        "entropy": np.mean([bits(items) for items in np.hstack(pages)]),
        "watched_entropy": np.mean([bits(items[-10:]) for items in watched.values() if items]),
        "alignment": np.take_along_axis(liking, pages[-1], 1).mean() - liking.mean(),
        "watches": np.mean(log.item >= 0),
        "watch_rate": np.sum(log.item >= 0) / np.sum(log.mode == 0),
        "rating": log.rating[log.item >= 0].mean(),
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_empty_places_count_for_nothing(env, young):
    state = young.state
    assert not any(jax.jit(metrics.summary)(env, state).values())
    single = int(np.argmax(state.items.genres.max(axis=1)))
    state = state.replace(first_pages=state.first_pages.at[:, 0, 2].set(single))
    figures, taste = jax.jit(metrics.summary)(env, state), state.profile.taste
    assert figures["entropy"] == 0
    excess = taste @ (state.items.vector[single] - state.items.vector.mean(axis=0))
    assert figures["alignment"] == pytest.approx(float(excess.mean()), abs=1e-6)
