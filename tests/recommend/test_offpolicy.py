import jax
import numpy as np
import pytest
from scipy import stats

import jaxsim
from jaxsim import recommend
from jaxsim.recommend import EpsilonGreedy, LastViewed, UserPopularity, estimate_ctr
from tests.recommend.plain import ads_with_history


def test_weighted_estimates_agree_with_a_loop(env, few_logs):
    ads = list(ads_with_history(few_logs))
    weight = np.array([counts[row.a] / counts.sum() / row.ps for row, counts, _ in ads])
    click, user = np.array([(row.c, row.u) for row, _, _ in ads], int).T
    table = estimate_ctr(env, UserPopularity(), few_logs, clip=2)
    ones = np.ones_like(weight)
    for name, top, bottom in [
        ("ips", weight * click, ones),
        ("clipped_ips", np.minimum(weight, 2) * click, ones),
        ("snips", weight * click, weight),
    ]:
        value = top.sum() / bottom.sum()
        errors = [(top - value * bottom)[user == u].sum() for u in set(user)]
        margin = (
            stats.t.ppf(0.975, len(errors) - 1) * stats.sem(errors) * len(errors) / bottom.sum()
        )
        np.testing.assert_allclose(
            table.loc[name].iloc[:3], [value, value - margin, value + margin], 1e-5
        )
    assert table.effective_sample_size["ips"] == pytest.approx(
        weight.sum() ** 2 / (weight**2).sum()
    )


def test_intervals_cover_the_truth(env, key):
    """Sampling from the user's own views has a long-run CTR of 0.0170."""
    replications, users = 80, 200
    logs = recommend.generate_logs(env, recommend.Random(), key, replications * users)
    tables = [
        estimate_ctr(env, UserPopularity(), part) for _, part in logs.groupby(logs.u // users)
    ]
    estimate, low, high, _ = np.stack(tables).T
    assert np.all(((low <= 0.017) & (high >= 0.017)).mean(axis=1) >= [0.86, 0.86, 0.86, 0.7, 0.86])
    # Each interval is about as wide as its estimator's real spread.
    np.testing.assert_allclose((high - low).mean(axis=1) / 3.92, estimate.std(axis=1), rtol=0.25)
    np.testing.assert_allclose(estimate.mean(axis=1)[[0, 1, 2, 4]], 0.017, atol=0.0008)


def test_a_plain_function_is_valued_as_the_same_agent(env, few_logs):
    def last_view(env, state, key):
        return env.observe(state)["last_view"]

    assert estimate_ctr(env, last_view, few_logs).equals(estimate_ctr(env, LastViewed(), few_logs))


def test_logs_that_never_show_the_agents_choice_say_so(env, few_logs):
    logs = few_logs[few_logs.a.fillna(0) != 3]
    with pytest.warns(UserWarning, match="weights average 0"):
        table = estimate_ctr(env, jaxsim.agents.Constant(3), logs)
    assert set(table.low) == {0} and set(table.high) == {1}


class Peeker(jaxsim.PyTree):
    def __call__(self, env, state, key):
        return jax.random.categorical(key, env.view_scores(state.user.omega))

    def probabilities(self, env, state):
        return env.view_probability(state.user.omega)


@pytest.mark.parametrize(
    ("agent", "options", "message"),
    [
        (EpsilonGreedy(agent=recommend.Oracle()), {}, "hidden taste"),
        (jaxsim.search.Lookahead(), {}, "hidden taste"),
        (Peeker(), {}, "depend only on env.observe"),
        (lambda env, state, key: env.click_scores(state.user.omega).argmax(), {}, "depend only"),
        (lambda env, state, key: state.user.ads % 10, {}, "depend only"),
        (LastViewed(), {"clip": 0}, "clip must be above 0"),
    ],
)
def test_what_logs_cannot_value_is_refused(env, few_logs, agent, options, message):
    with pytest.raises(jaxsim.InputError, match=message):
        estimate_ctr(env, agent, few_logs, **options)
