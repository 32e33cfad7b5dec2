import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from jaxsim import InputError
from jaxsim.experiments import plot_curves, plot_heatmap, plot_lines, summarise


@pytest.fixture
def table():
    index = pd.MultiIndex.from_product([[0.001, 0.01, 0.1], ["$a$", r"$\b$"], range(8)])
    table = index.to_frame(index=False, name=["rate", "name", "seed"])
    score = np.random.default_rng(0).normal(size=len(table)) + 10 * table["rate"]
    return table.assign(score=score, won=score > 0, curve=[np.array([s, 2 * s]) for s in score])


def student(samples):
    return np.mean(samples), *stats.ttest_1samp(samples, 0).confidence_interval()


def test_intervals_are_scipys_and_nan_is_counted(table):
    table.loc[[0, 1, 20], "score"] = np.nan
    summary = summarise(table.sample(frac=1, random_state=0), "score")
    for point, rows in table.groupby(["rate", "name"]):
        known = rows["score"].dropna()
        wanted = *student(known), len(known), 8 - len(known)
        np.testing.assert_allclose(summary.loc[point], wanted)


def test_a_share_gets_wilsons_interval(table):
    table.loc[:7, "won"] = True
    for point, rows in table.groupby(["rate", "name"]):
        interval = stats.binomtest(rows["won"].sum(), 8).proportion_ci(method="wilson")
        np.testing.assert_allclose(summarise(table, "won").loc[point, ["low", "high"]], interval)


def test_other_axes_are_averaged_within_a_seed(table):
    by_seed = table["score"].to_numpy().reshape(3, 2, 8)
    np.testing.assert_allclose(
        summarise(table, "score", "rate").iloc[1, :3], student(by_seed[1].mean(0))
    )
    np.testing.assert_allclose(
        summarise(table, "score", []).iloc[0, :3], student(by_seed.mean((0, 1)))
    )
    table.loc[0, "score"] = np.nan
    assert summarise(table, "score", "rate")["nan"].tolist() == [1, 0, 0]


def test_a_curve_is_summarised_at_each_position(table):
    second = summarise(table, "curve").xs(1, level="position")
    np.testing.assert_allclose(second.iloc[:, :3], 2 * summarise(table, "score").iloc[:, :3])


def test_one_seed_or_none_bounds_nothing(table):
    table.loc[0, "score"] = np.nan
    summary = summarise(table[table["seed"] == 0], "score")
    assert summary.loc[(0.001, "$a$")][:3].isna().all()
    assert summary.loc[(0.01, "$a$")][1:3].tolist() == [-np.inf, np.inf]


def drawn(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=20)  # A label read as TeX would raise here.
    return figure.axes[0]


def test_lines_show_the_means_and_mark_nan(table):
    table.loc[8, "score"] = np.nan
    axes = drawn(plot_lines(table, "rate", "score"))
    means = table[table["name"] == r"$\b$"].groupby("rate")["score"].mean()
    np.testing.assert_allclose(axes.lines[0].get_xydata(), means.reset_index())
    assert (axes.get_xscale(), axes.lines[1].get_xdata().tolist()) == ("log", [0.001])
    assert len(drawn(plot_lines(table, "name", "won")).get_legend().texts) == 3


def test_curves_are_drawn_against_another(table):
    table["steps"] = [np.array([10, 20])] * len(table)
    line = drawn(plot_curves(table, "curve", "steps", by=[])).lines[0]
    np.testing.assert_allclose(line.get_xydata(), np.outer([1, 2], [10, table["score"].mean()]))


def test_a_heat_map_shows_the_means_or_dots_for_a_sample(table):
    picture = drawn(plot_heatmap(table, "rate", "name", "score")).images[0].get_array()
    np.testing.assert_allclose(picture, table.pivot_table("score", "name", "rate"))
    scattered = table.assign(rate=table["score"] ** 2, name=table["score"])
    assert (
        len(drawn(plot_heatmap(scattered, "rate", "name", "won")).collections[0].get_array()) == 48
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: summarise(table, "scores"), "Did you mean 'score'"),
        (lambda table: summarise(table[:0], "score"), "no trials"),
        (lambda table: summarise({}, "score"), "sweep's DataFrame"),
        (lambda table: plot_lines(table, "rates", "score"), "Did you mean 'rate'"),
        (lambda table: plot_lines(table, "rate", "curve"), "Use plot_curves"),
        (lambda table: plot_lines(table, "rate", "won", "score"), "48 lines"),
        (lambda table: plot_curves(table, "score"), "no curve"),
        (lambda table: plot_heatmap(table, "rate", "rate", "score"), "only once"),
    ],
)
def test_mistakes_are_named(table, call, message):
    with pytest.raises(InputError, match=message):
        call(table)
