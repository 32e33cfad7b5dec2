import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy import stats

from jaxsim import InputError, sweep
from jaxsim.experiments import LogUniform, Uniform, sample

RANGES = {"x": Uniform(-1, 3), "rate": LogUniform(1e-4, 1), "shape": [(2,), (2, 3)]}


@given(st.integers(1, 70), st.sampled_from(["sobol", "random"]), st.integers(0, 9))
def test_a_larger_sample_begins_with_the_smaller(count, method, seed):
    few, many = (sample(RANGES, n, method=method, seed=seed) for n in (count, 100))
    assert_frame_equal(few, many[:count])


def test_sobol_puts_one_point_in_each_cell():
    points = sample({"x": Uniform(-1, 3), "y": LogUniform(1, 1e4)}, 16)
    cells = np.histogram2d(points["x"], np.log10(points["y"]), 4, [(-1, 3), (0, 4)])[0]
    assert (cells == 1).all()


def test_random_points_follow_their_ranges():
    points = sample(RANGES, 2000, method="random")
    assert stats.kstest(points["x"], stats.uniform(-1, 4).cdf).pvalue > 0.01
    assert stats.kstest(points["rate"], stats.loguniform(1e-4, 1).cdf).pvalue > 0.01
    assert not points.equals(sample(RANGES, 2000, method="random", seed=1))


def test_more_samples_reuse_a_folder(key, tmp_path, chunk_sizes):
    def trial(key, x, rate, shape):
        return {"y": x * rate + len(shape)}

    for count in 8, 20:
        table = sweep(trial, sample(RANGES, count), key, static=["shape"], out=tmp_path)
    assert sum(chunk_sizes) == 20
    dimensions = np.where(table["shape"] == "(2,)", 1, 2)
    np.testing.assert_allclose(table["y"], table["x"] * table["rate"] + dimensions, 1e-6)


def test_repeats_are_dropped():
    assert sorted(sample({"n": [1, 2, 3]}, 50)["n"]) == [1, 2, 3]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Uniform(1, 1), "low below high"),
        (lambda: LogUniform(0, 1), "above 0"),
        (lambda: sample(RANGES, 4, method="sobel"), "Did you mean 'sobol'"),
        (lambda: sample(RANGES, 10**9), "at most"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
