import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

import jaxsim
from jaxsim import recommend
from jaxsim.recommend.histories import Histories
from jaxsim.recommend.linear import ClickModel, Features
from tests.recommend.plain import ads_with_history

EVENTS = st.tuples(st.integers(0, 3), st.booleans(), st.integers(0, 3), st.booleans())


def frame(events):
    """From (user, is an ad, product, click) tuples. Users may interleave, or open with an ad."""
    rows = [
        (t, u, "bandit" if is_ad else "organic", product, product, float(click), 0.25)
        for t, (u, is_ad, product, click) in enumerate(events)
    ]
    return pd.DataFrame(rows, columns=["t", "u", "z", "v", "a", "c", "ps"])


@given(st.lists(EVENTS, max_size=60))
def test_counting_agrees_with_loops(events):
    env, logs = jaxsim.make("recogym", num_products=4), frame(events)
    ordered = logs.sort_values(["u", "t"])
    seen, ads = Histories(env, logs), list(ads_with_history(ordered, 4))
    assert seen.counts.toarray()[seen.context].tolist() == [list(counts) for _, counts, _ in ads]
    assert seen.last_view[seen.context].tolist() == [last for _, _, last in ads]

    shows, clicks, together = np.zeros((5, 4)), np.zeros((5, 4)), np.zeros((5, 4))
    for row, _, last in ads:
        shows[last, row.a] += 1
        clicks[last, row.a] += row.c
    best = ((clicks + 1) / (shows + 2)).argmax(axis=1)
    np.testing.assert_array_equal(recommend.BanditCount().fit(env, logs).ads, best)

    for (_, kind), run in itertools.groupby(ordered.itertuples(), lambda row: (row.u, row.z)):
        counts = np.bincount([row.v for row in run], minlength=4) * (kind == "organic")
        together[:4] += np.outer(counts, counts)
    views = np.bincount(logs.v[logs.z == "organic"].to_numpy(int), minlength=4)
    best = np.where(together.any(axis=1), together.argmax(axis=1), views.argmax())
    np.testing.assert_array_equal(recommend.OrganicCount().fit(env, logs).ads, best)
    weights = np.diff(recommend.Popularity().fit(env, logs).bounds)
    np.testing.assert_array_equal(weights, views if views.any() else 1)


def test_the_click_model_is_the_likeliest_one(logs):
    env, logs = jaxsim.make("recogym", num_products=2), logs[logs.u < 200].copy()
    logs[["v", "a"]] %= 2
    rows, counts, _ = zip(*ads_with_history(logs, 2), strict=True)
    shares = counts / np.sum(counts, axis=1, keepdims=True)
    action, click = np.array([(row.a, row.c) for row in rows], int).T

    def scores(weights):
        return (shares * weights.reshape(2, 2)[action]).sum(axis=1)

    best = optimize.minimize(
        lambda w: (np.logaddexp(0, scores(w)) - click * scores(w)).sum(), np.zeros(4)
    )
    seen = Histories(env, logs)
    features = Features(seen, 2)
    table = ClickModel(seen, features, slice(None), penalty=1e-4).table
    ours = features.scores(table, np.arange(len(rows)))
    np.testing.assert_allclose(special.expit(ours), special.expit(scores(best.x)), rtol=1e-3)


@pytest.mark.parametrize(
    "learner", [recommend.LogisticRegression(), recommend.IPSPolicy(), recommend.BanditMF()]
)
def test_learners_find_the_best_ad_when_the_logger_prefers_another(learner, key):
    """After product v, v + 1 is clicked most, but v + 2, shown far more, has more clicks."""
    generator, env = np.random.default_rng(0), jaxsim.make("recogym", num_products=3)
    view, step = generator.integers(3, size=6000), generator.choice(3, 6000, p=[0.1, 0.1, 0.8])
    click = generator.random(6000) < np.array([0.05, 0.5, 0.2])[step]
    views = pd.DataFrame({"t": 0, "u": range(6000), "z": "organic", "v": view})
    ads = views.assign(
        t=1, z="bandit", a=(view + step) % 3, c=click, ps=np.where(step == 2, 0.8, 0.1)
    )
    agent = learner.fit(env, pd.concat([views, ads]))
    for product in range(3):
        assert agent(env, after_viewing(env, [product]), key) == (product + 1) % 3


def after_viewing(env, products):
    state = jax.tree.map(jnp.zeros_like, jax.eval_shape(env.arrive, jax.random.key(0)))
    counts = jnp.float32(np.bincount(products, minlength=env.num_products))
    return state.replace(
        view_counts=counts, user=state.user.replace(last_view=jnp.int32(products[-1]))
    )


@pytest.fixture(scope="module")
def agents(env, few_logs):
    popular = recommend.Popularity().fit(env, few_logs)
    return {
        "popularity": popular,
        "table": recommend.OrganicCount().fit(env, few_logs),
        "softmax": recommend.IPSPolicy(greedy=False).fit(env, few_logs),
        "greedy linear": recommend.LogisticRegression(max_products=4).fit(env, few_logs),
        "most viewed": recommend.UserPopularity(greedy=True),
        "others": recommend.EpsilonGreedy(agent=recommend.Popularity(), epsilon=0.5).fit(
            env, few_logs
        ),
        "all": recommend.EpsilonGreedy(agent=recommend.LastViewed(), epsilon=0.5, explore_all=True),
        "oracle": recommend.Oracle(),
    }


def test_each_agent_draws_from_its_probabilities(env, agents, key):
    state, keys = after_viewing(env, [3, 3, 8, 8, 1]), jaxsim.random.split(key, 20_000)

    @jax.jit
    def draw(agents):
        return {
            name: (
                jax.vmap(agent, (None, None, 0))(env, state, keys),
                agent.probabilities(env, state),
            )
            for name, agent in agents.items()
        }

    results = jax.device_get(draw(agents))
    for name, (actions, chances) in results.items():
        spread = np.sqrt(chances * (1 - chances) / 20_000)
        assert np.all(abs(np.bincount(actions, minlength=10) / 20_000 - chances) <= 4.5 * spread), (
            name
        )
    np.testing.assert_allclose(results["all"][1], 0.05 + 0.5 * np.eye(10)[1], rtol=1e-6)
    np.testing.assert_array_equal(results["most viewed"][1], np.eye(10)[[3, 8]].mean(axis=0))


def test_fitted_agents_survive_saving(agents, tmp_path):
    jaxsim.save(tmp_path / "agents.jaxsim", agents)
    loaded = jaxsim.load(tmp_path / "agents.jaxsim")
    jax.tree.map(np.testing.assert_array_equal, loaded, agents)


def test_misuse_is_named(env, agents, few_logs, key):
    small = env.replace(num_products=5)
    with pytest.raises(jaxsim.InputError, match="fitted to 10 products"):
        jaxsim.evaluate(small, agents["others"], key)
    with pytest.raises(jaxsim.InputError, match=r"row \d+: v is \d.*0 to 4"):
        recommend.Popularity().fit(small, few_logs)
    with pytest.raises(jaxsim.InputError, match="needs bandit rows"):
        recommend.BanditMF().fit(env, few_logs[few_logs.z == "organic"])
    with pytest.raises(jaxsim.InputError, match="read_logs"):
        recommend.Popularity().fit(env, "logs.csv")
