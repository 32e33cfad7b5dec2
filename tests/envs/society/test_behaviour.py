import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats

from jaxsim.envs.society import Society, View, world
from jaxsim.envs.society.behaviour import Page
from jaxsim.envs.society.world import ROLES, Profile

DRAWS = 40_000
RNG = np.random.default_rng(0)
TASTE, EXPERIENCE, *VECTORS = RNG.normal(size=(7, 16)).astype(np.float32) / 4
QUALITY = np.float32([0.5, -0.5, 1, 0, 0.8])


@jax.jit
def choices(view, key):
    return jax.vmap(Society().decide, (None, 0))(view, jax.random.split(key, DRAWS))


def view(kind, legal, heard=-1, roles=()):
    profile = Profile(taste=TASTE, favourites=None, activity=1.0, **{r: r in roles for r in ROLES})
    page = Page(item=np.arange(5), vector=np.array(VECTORS), quality=QUALITY)
    unread = dict.fromkeys(["user", "recalled", "friends"])
    legal = np.array(legal, bool)
    return View(
        kind=kind,
        profile=profile,
        experience=EXPERIENCE,
        heard=heard,
        page=page,
        legal=legal,
        **unread,
    )


def assert_frequencies(drawn, weights):
    counts, weights = np.bincount(drawn, minlength=len(weights)), np.array(weights, float)
    assert not counts[weights == 0].any()
    expected = weights[weights > 0] / weights.sum() * DRAWS
    assert stats.chisquare(counts[weights > 0], expected).pvalue > 1e-3


@pytest.mark.parametrize(
    ("roles", "weights"),
    [((), [2, 0.5, 0.5]), (["watcher", "poster"], [4, 0.5, 2]), (["chatter"], [2, 2, 0.5])],
)
def test_modes_follow_their_weights(roles, weights, key):
    assert_frequencies(choices(view("mode", [1, 1, 1], roles=roles), key), weights)


@pytest.mark.parametrize(
    ("roles", "heard", "search"),
    [((), -1, -2), (["explorer"], -1, -2), (["critic"], 2, -1), (["explorer"], 4, 0.5)],
)
def test_page_choices_match_the_softmax(roles, heard, search, key):
    critic, legal = "critic" in roles, [1, 0, 1, 1, 1, 1, 1, 1]
    watch = VECTORS @ (4 * TASTE + 2 * EXPERIENCE) + (1 + critic) * QUALITY - 3 - critic
    weights = special.softmax([*(watch + (np.arange(5) == heard)), 0, -1, search]) * legal
    assert_frequencies(choices(view("page", legal, heard, roles), key), weights)


def test_ratings_are_a_rounded_normal(key):
    mean = 5.5 + 4 * TASTE @ VECTORS[0] + QUALITY[0] - 1
    drawn = choices(view("rating", np.arange(11) > 0, roles=["critic"]), key)
    expected = np.diff(stats.norm(mean, 0.5).cdf(np.arange(12) - 0.5))
    np.testing.assert_allclose(np.bincount(drawn, minlength=11) / DRAWS, expected, atol=0.01)


def test_a_chat_is_with_any_friend_alike(key):
    assert_frequencies(choices(view("friend", [0, 1, 1, 0, 1]), key), [0, 1, 1, 0, 1])


def test_activity_is_pareto_and_roles_are_independent(young, key):
    draw = jax.jit(world.make_profiles)
    profile = draw(Society(chunk_size=DRAWS), key, young.state.items, jnp.ones((5000, 16)))
    assert stats.kstest(profile.activity, stats.pareto(1.5, scale=0.2).cdf).pvalue > 1e-3
    assert np.minimum(profile.activity, 1).mean() == pytest.approx(0.421, abs=0.012)
    roles = np.array([getattr(profile, role) for role in ROLES])
    np.testing.assert_allclose(roles.mean(axis=1), 0.4, atol=0.025)
    np.testing.assert_allclose(np.corrcoef(roles), np.eye(5), atol=0.05)


def test_the_catalogue_and_searches(young):
    items, profile = jax.device_get((young.state.items, young.state.profile))
    assert set(items.genres.flat) == {0, 0.5, 1}
    np.testing.assert_array_equal(items.genres.sum(axis=1), 1)
    assert stats.kstest(items.quality, stats.norm(0, 0.5).cdf).pvalue > 1e-3
    for queries, found in (items.vector, items.similar), (profile.taste, profile.favourites):
        np.testing.assert_allclose(np.linalg.norm(queries, axis=1), 1, atol=1e-5)
        np.testing.assert_array_equal(found, np.argsort(-queries @ items.vector.T)[:, :5])
