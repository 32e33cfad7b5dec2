import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import stats

import jaxsim
from jaxsim import recommend
from jaxsim.recommend.online import click_rate, offline_logs

# Long-run values of the model at seed 42, good to 0.00005.
LONG_RUN = {"random": 0.01133, "popularity": 0.01368, "oracle": 0.01825}


def test_known_click_rates_in_a_table_and_a_plot(env):
    agents = {
        "random": recommend.Random(),
        "popularity": recommend.Popularity(),
        "oracle": recommend.Oracle(),
    }
    table = recommend.compare_agents(env, agents, 5000, 30_000)
    np.testing.assert_allclose(table["median"], list(LONG_RUN.values()), atol=3e-4)
    np.testing.assert_allclose(table["median"], table.clicks / table.ads, rtol=1e-3)
    assert table.oracle.tolist() == [False, False, True]
    assert recommend.test_agent(env, agents["popularity"], 5000, 30_000) == tuple(table.iloc[1, :3])

    pooled = recommend.compare_agents(env, {"random": agents["random"]}, 0, 30_000, num_epochs=2)
    assert pooled.ads.item() == pytest.approx(2 * table.ads["random"], rel=0.03)
    assert pooled.ads.item() != 2 * table.ads["random"]

    figure = recommend.plot_intervals(table.rename({"random": "$^$"}))
    figure.canvas.draw()
    labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    plt.close(figure)
    assert labels == ["$^$", "popularity", "oracle (sees the hidden taste)"]


def test_users_who_all_click_alike_give_the_originals_beta_quantiles():
    expected = stats.beta.ppf([0.5, 0.025, 0.975], 101, 9901)
    np.testing.assert_allclose(click_rate(np.full(100, 1), np.full(100, 100)), expected)


def test_the_interval_covers_when_users_differ_widely():
    generator, covered = np.random.default_rng(0), 0
    for _ in range(400):
        ads = generator.geometric(1 / 80, 300)
        _, low, high = click_rate(generator.binomial(ads, generator.beta(1, 9, 300)), ads)
        covered += low <= 0.1 <= high
    assert 0.91 < covered / 400 < 0.98


def test_organic_users_give_only_their_first_views(env, few_logs, key):
    logs = offline_logs(env, recommend.Random(), key, users=30, organic_users=10)
    before_any_ad = few_logs.a.notna().groupby(few_logs.u).cumsum() == 0
    assert logs.equals(few_logs[before_any_ad | (few_logs.u >= 10)].reset_index(drop=True))


def test_a_key_in_the_wrong_place_is_named(env, key):
    with pytest.raises(jaxsim.InputError, match="key=key"):
        recommend.test_agent(env, recommend.Random(), key)


def test_ppo_runs_unchanged_and_can_be_valued_from_logs(env, few_logs, key):
    agent = jaxsim.learn.PPO(total_steps=512, num_envs=8, num_steps=32).train(env, key).agent
    weights = recommend.estimate_ctr(env, agent, few_logs).effective_sample_size
    assert 0 < weights["ips"] <= weights["direct"]


def test_a_class_in_place_of_a_recommender_is_refused(env):
    with pytest.raises(jaxsim.InputError, match=r"agent must be .*Popularity"):
        recommend.test_agent(env, recommend.Popularity)
