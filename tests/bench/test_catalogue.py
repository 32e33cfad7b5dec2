import pickle

import pytest

import jaxsim
from jaxsim import bench
from jaxsim.bench import catalogue, interfaces, pipelines
from jaxsim.bench.timing import Rate, Timer


class Counter(Timer):
    """Gives the units of one call in place of a rate."""

    def calls(self, call):
        return Rate(call())


def test_every_env_has_one_headline_and_every_case_can_be_sent():
    assert set(jaxsim.env_names()) < set(bench.subjects())
    assert {len(bench.cases(subject)) for subject in bench.subjects()} == {1}
    cases = [case for name in bench.subjects() for case in bench.cases(name, everything=True)]
    headings = [
        (case.work, case.interface, case.batch) for case in pickle.loads(pickle.dumps(cases))
    ]
    assert len(set(headings)) == len(cases)


def test_an_accelerator_gets_the_batches_that_a_cpu_is_spared():
    def largest(**options):
        return max(case.batch for case in bench.cases("suika", **options))

    assert (largest(everything=True), largest(everything=True, accelerator=True)) == (4096, 65_536)
    assert largest() < largest(accelerator=True)


@pytest.mark.parametrize("env", ["go_right", "connect_four"])
@pytest.mark.parametrize("interface", [name for name in catalogue.EVERY if name != "command"])
def test_each_interface_counts_its_steps(env, interface):
    # Neither game can end in three steps.
    play = bench.Play(env, {"max_steps": 3}, units_a_step=10, steps_a_call=1, fewest_steps=3)
    (case,) = play.cases([interface], [4])
    assert case.measure(Counter()).per_second == 4 * 3 * 10


@pytest.mark.parametrize("interface", ["gymnasium-env", "pettingzoo"])
def test_a_single_instance_is_reset_between_games(interface):
    one, many = bench.Play("connect_four", steps_a_call=100).cases([interface], [1, 2])
    assert one.measure(Counter()).per_second == 100
    with pytest.raises(jaxsim.InputError, match="batch must be 1"):
        many.measure(Counter())


@pytest.mark.parametrize("envs", [16, 1504, 3008, 12_000])
def test_training_counts_what_it_plays_at_any_batch(envs, monkeypatch):
    monkeypatch.setattr(pipelines, "_training", lambda trainer, env, units, timer: (trainer, units))
    for work in pipelines.ppo, pipelines.afterstate_td, pipelines.clone:
        trainer, units = work(envs, Counter())
        counts = trainer._counts()
        assert units == counts.get("steps", counts.get("moves"))[-1]


def test_an_agent_is_not_timed_without_its_learning():
    env = jaxsim.make("society", num_users=16)
    with pytest.raises(jaxsim.InputError, match="Use rollout or evaluate"):
        interfaces._choose(env, jaxsim.agents.make("popularity", env), None, None, 1)


def test_what_cannot_be_timed_is_refused():
    with pytest.raises(jaxsim.InputError, match="Did you mean 'suika'"):
        bench.cases("suica")
    with pytest.raises(jaxsim.InputError, match=r"not timed through loop\. Choose from: train"):
        bench.cases("learning", interfaces=["loop"])
    with pytest.raises(jaxsim.InputError, match="batch must be at least 1"):
        bench.cases("maze", batches=[0])
    with pytest.raises(jaxsim.InputError, match="cores must be at most"):
        bench.machine(cores=100_000)


@pytest.mark.stress
@pytest.mark.parametrize("subject", bench.subjects())
def test_all_the_work_runs_at_a_small_batch(subject):
    for case in bench.cases(subject, everything=True, batches=[16]):
        assert case.measure(Counter()).per_second > 0, case
