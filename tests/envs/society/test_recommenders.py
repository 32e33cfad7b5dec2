import jax
import numpy as np
import pytest
from scipy import special, stats

from jaxsim.envs import society
from jaxsim.envs.society import ranking, recommenders


@jax.jit
def slates(scores, history, temperature, key):
    env = society.Society(num_users=len(history), num_items=len(scores), chunk_size=len(history))
    return ranking.slates(env, lambda _, items: scores[items], history, temperature, key)


def test_the_first_item_is_a_softmax_draw_from_the_unwatched(key):
    scores, history = np.linspace(0, 1, 12, dtype=np.float32), np.tile([-1, 10, 0], (5000, 1))
    drawn = np.asarray(slates(scores, history, 0.25, key))
    unwatched = [*range(1, 10), 11]
    np.testing.assert_array_equal(np.sort(drawn[:, :10]), np.tile(unwatched, (5000, 1)))
    assert np.all(drawn[:, 10:] == -1)
    expected = 5000 * special.softmax(scores[unwatched].astype(float) / 0.25)
    assert stats.chisquare(np.bincount(drawn[:, 0])[unwatched], expected).pvalue > 1e-3


def test_slates_are_the_best_of_256_candidates(key):
    history = np.random.default_rng(0).integers(0, 1000, (2000, 64))
    drawn = np.asarray(slates(-np.arange(1000, dtype=np.float32), history, 0.0, key))
    assert np.all(np.diff(drawn) > 0)
    assert not np.any(drawn[:, :, None] == history[:, None])
    assert np.mean(drawn[:, 0] == 0) == pytest.approx(0.256 * 0.999**64, abs=0.03)


def test_popularity_counts_watches(env, grown, key):
    seen = env.observe(grown.state)
    agent = recommenders.Popularity().reset(env, key).update(env, None, None, 0, grown.state, key)
    counts = np.bincount(seen["item"][seen["item"] >= 0], minlength=env.num_items)
    np.testing.assert_allclose(agent.score(seen, 0, np.arange(300)), np.log1p(counts), atol=1e-6)


@pytest.mark.parametrize("features", [True, False])
def test_factorisation_matches_plain_gradient_steps(features, env, grown):
    seen, start = jax.device_get((env.observe(grown.state), grown.agent.weights))
    start = start.replace(genres=start.genres * features)
    users, items, genres = (np.array(x, float) for x in (start.users, start.items, start.genres))
    shares = seen["genres"]
    for _ in range(5):
        vectors, by_item, by_genre = items + shares @ genres, {}, {}
        for user in np.flatnonzero(seen["item"] >= 0):
            page = seen["pages"][user][seen["choices"][user] >= 0][-1]
            errors = special.softmax(vectors[page] @ users[user]) - (page == seen["item"][user])
            for item, error in zip(page, errors, strict=True):
                by_item.setdefault(item, []).append(error * users[user])
                for genre in np.flatnonzero(shares[item] * features):
                    by_genre.setdefault(genre, []).append(shares[item, genre] * by_item[item][-1])
            users[user] -= 0.1 * errors @ vectors[page]
        for table, slopes in (items, by_item), (genres, by_genre):
            for row, slope in slopes.items():
                table[row] -= 0.1 * np.mean(slope, axis=0)
    agent = recommenders.Factorisation(features=features, weights=start)
    learned = jax.jit(recommenders.Factorisation.learn)(agent, env, seen)
    assert np.abs(learned.users - start.users).max() > 0.01
    for found, expected in (learned.users, users), (learned.combined, items + shares @ genres):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_feature_mf_learns_tastes_and_the_oracle_knows_them(env, young, advance, key):
    first, *_, last = advance(young, 60)[1]
    assert abs(first["alignment"]) < 0.04 < 0.15 < last["alignment"]
    state, _ = env.act(
        young.state,
        jax.jit(recommenders.Oracle.__call__)(recommenders.Oracle(), env, young.state, key),
    )
    assert society.metrics.alignment(env, state).mean() > last["alignment"]
