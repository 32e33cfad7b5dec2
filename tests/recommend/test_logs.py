import json
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import jaxsim
from jaxsim import recommend
from jaxsim.recommend import EpsilonGreedy, Random, UserPopularity, generate_logs
from tests.envs.recogym import reference
from tests.recommend.plain import ShowsLastView, ads_with_history


def by_user(logs):
    users = logs.groupby("u")
    return pd.DataFrame({"views": users.v.count(), "ads": users.a.count(), "clicks": users.c.sum()})


def test_columns_are_recogyms(logs):
    assert list(logs) == ["t", "u", "z", "v", "a", "c", "ps", "ps-a"]
    np.testing.assert_array_equal(logs.u.unique(), np.arange(5000))
    np.testing.assert_array_equal(logs.t, logs.groupby("u").cumcount())
    ads, views = logs[logs.z == "bandit"], logs[logs.z == "organic"]
    assert ads.v.isna().all() and views[["a", "c", "ps", "ps-a"]].isna().all(axis=None)
    assert set(ads.ps) == {0.1} and set(ads["ps-a"]) == {()} and set(ads.c) == {0, 1}
    assert (logs.z[logs.t == 0] == "organic").all()
    assert (logs.z.shift(-1)[logs.c == 1] == "organic").all()
    # No phantom ad: a user who leaves while browsing ends on a view.
    assert (by_user(logs).ads == 0).mean() == pytest.approx(0.01 / 0.26, abs=0.01)


def test_users_match_a_plain_simulation_in_an_unusual_world(key):
    chances = {"prob_organic_to_bandit": 0.3, "prob_bandit_to_organic": 0.2}
    leaving = {"prob_leave_organic": 0.02, "prob_leave_bandit": 0.15}
    tastes = {"sigma_omega_initial": 0.5, "sigma_omega": 0.4, "sigma_mu_organic": 1.0}
    env = jaxsim.make("recogym", **chances, **leaving, **tastes)
    logs = generate_logs(env, Random(), key, users=70_000)
    views = logs[logs.z == "organic"]
    repeats = ((views.v.diff() == 0) & (views.u.diff() == 0)).groupby(views.u).sum()
    counts = views.groupby(["u", "v"]).size().unstack(fill_value=0)
    ours = np.c_[by_user(logs)[["ads", "clicks"]], repeats, counts].astype(float)
    theirs = reference.users(env, 4000, np.random.default_rng(0))
    error = np.sqrt(ours.var(axis=0) / len(ours) + theirs.var(axis=0) / len(theirs))
    assert np.all(abs(ours.mean(axis=0) - theirs.mean(axis=0)) < 4 * error)
    assert logs.u.max() == 69_999


@pytest.mark.parametrize("name", "abc")
def test_the_originals_measurements(shared, name, key):
    world = json.loads((shared / "recogym" / f"world_{name}.json").read_text())
    with warnings.catch_warnings(action="ignore"):
        env = jaxsim.make("recogym", **world["config"])
    logs, measured = generate_logs(env, Random(), key, users=20_000), world["measured"]
    users, ctr = by_user(logs), logs.c.mean()
    samples = {
        "organic_per_user": users.views,
        "bandit_per_user": users.ads,
        "ctr": ctr + (users.clicks - ctr * users.ads) / users.ads.mean(),
    }
    for label, sample in samples.items():
        error = np.hypot(sample.sem(), measured[f"{label}_se"])
        assert abs(sample.mean() - measured[label]) < 4 * error, label
    shares = np.bincount(logs.v.dropna(), minlength=env.num_products) / users.views.sum()
    np.testing.assert_allclose(shares, measured["view_share"], atol=0.02)


def test_a_user_does_not_depend_on_how_many_there_are(env, few_logs, key):
    pd.testing.assert_frame_equal(generate_logs(env, Random(), key, users=40), few_logs)


class Cycler(jaxsim.PyTree):
    """Its choice hangs on everything that `update` is given."""

    total: jax.Array

    def reset(self, env, key):
        return self.replace(total=jaxsim.random.randint(key, 20))

    def update(self, env, state, action, reward, next_state, key):
        change = next_state.user.last_view + 2 * state.user.views + action + reward.astype(int)
        return self.replace(total=self.total + change + jaxsim.random.randint(key, 3))

    def __call__(self, env, state, key):
        return self.total % env.num_products


def test_logs_play_the_episodes_of_evaluate_with_memory_and_a_time_limit(key):
    env = jaxsim.make("recogym", num_products=20, max_steps=30)
    agent = EpsilonGreedy(agent=Cycler(total=jnp.int32(0)), epsilon=0.3)
    logs = generate_logs(env, agent, key, users=1500)
    result = jaxsim.evaluate(env, agent, key, 1500, final_states=True, lanes=64)
    users = by_user(logs)
    for name in users:
        np.testing.assert_array_equal(users[name], result.metrics[name])
    counts = pd.crosstab(logs.u, logs.v).reindex(columns=range(20), fill_value=0)
    np.testing.assert_array_equal(counts, result.states.view_counts)
    assert users.ads.max() == 30 and users.clicks.sum() == result.returns.sum() > 100
    np.testing.assert_allclose(np.unique(logs.ps.dropna()), [0.3 / 19, 0.7], rtol=1e-6)


def test_propensities_are_true_and_survive_parquet(env, key, tmp_path):
    agent = EpsilonGreedy(agent=UserPopularity(), epsilon=0.2)
    logs = generate_logs(env, agent, key, users=300, with_ps_all=True)
    rows, counts, _ = zip(*ads_with_history(logs), strict=True)
    own = counts / np.sum(counts, axis=1, keepdims=True)
    expected, shown = 0.8 * own + 0.2 * (1 - own) / 9, np.eye(10)[[row.a for row in rows]]
    np.testing.assert_allclose(np.stack(logs["ps-a"].dropna()), expected, rtol=1e-5)
    np.testing.assert_allclose(logs.ps.dropna(), (expected * shown).sum(axis=1), rtol=1e-5)
    spread = np.sqrt((expected * (1 - expected)).sum(axis=0))
    assert np.all(abs((shown - expected).sum(axis=0)) < 4 * spread)

    path = generate_logs(env, agent, key, 300, with_ps_all=True, out=tmp_path / "a" / "b.parquet")
    pd.testing.assert_frame_equal(recommend.read_logs(path), logs)


def test_a_catalogue_of_100_000(key):
    env = jaxsim.make("recogym", num_products=100_000, sigma_omega_initial=0, sigma_omega=0)
    logs = generate_logs(env, Random(), key, users=60)
    assert logs.a.max() > 99_000 and set(logs.ps.dropna()) == {1e-5}
    mu = env.mu_organic
    chances, seen = np.exp(mu) / np.exp(mu).sum(), mu[logs.v.dropna().to_numpy(int)]
    assert abs(seen.mean() - chances @ mu) < 4 * seen.std() / np.sqrt(len(seen))
    for learner in recommend.OrganicCount(), recommend.BanditCount(), recommend.BanditMF():
        assert learner.fit(env, logs).ads.shape == (100_001,)
    agent = recommend.LogisticRegression(max_products=50).fit(env, logs)
    assert agent.weights.shape == (51, 50) and logs.v.mode()[0] in agent.products


def test_streaming_writes_whole_users_in_several_groups(env, logs, key, tmp_path):
    path = generate_logs(env, Random(), key, users=5000, out=tmp_path / "logs.parquet")
    assert pq.ParquetFile(path).num_row_groups > 1
    assert recommend.read_logs(path).equals(logs)


class Liar(jaxsim.PyTree):
    def __call__(self, env, state, key):
        return 3

    def probabilities(self, env, state):
        return jax.nn.one_hot(4, 10)


def test_a_false_propensity_is_refused_and_leaves_no_file(env, key, tmp_path):
    with pytest.raises(jaxsim.InputError, match=r"showed product 3.*probability 0"):
        generate_logs(env, Liar(), key, users=5, out=tmp_path / "logs.parquet")
    assert not list(tmp_path.iterdir())


def test_what_cannot_be_logged_is_refused(env, key, tmp_path):
    def coin(env, state, key):
        return jaxsim.random.randint(key, 2)

    immortal = env.replace(prob_leave_organic=0, prob_leave_bandit=0)
    for arguments, options, message in [
        ((env, coin, key), {}, "coin uses its key"),
        ((env, recommend.Popularity(), key), {}, r"not an agent yet.*fit"),
        ((immortal, Random(), key), {}, "max_steps"),
        ((env, Random(), key), {"users": 2 * 10**9}, "stream them"),
        ((env, Random(), key), {"users": 0}, "users must be at least 1"),
        ((env, Random(), key), {"out": tmp_path / "logs.csv"}, "to_csv"),
        ((env, Random(), 0), {}, "key must be"),
        ((jaxsim.make("go_right"), Random(), key), {}, "recogym"),
    ]:
        with pytest.raises(jaxsim.InputError, match=message):
            generate_logs(*arguments, **options)


def test_x64_changes_nothing(env, few_logs, key):
    with jax.enable_x64():
        logs = generate_logs(env, Random(), key, users=40)
        classic = generate_logs(env, ShowsLastView(None), key, users=3)
        table = recommend.estimate_ctr(env, recommend.IPSPolicy().fit(env, logs), logs)
    pd.testing.assert_frame_equal(logs, few_logs)
    assert classic.v[0] == logs.v[0] and table.notna().all(axis=None)
