import copy
import pickle

import gymnasium
import jax
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence

import jaxsim
from jaxsim._registration import IDS
from jaxsim.interop import to_gymnasium
from tests.envs.catalogue import all_cases
from tests.interop.toys import Countdown, Mirror


def play(env, action, seed=None):
    env.reset(seed=seed)
    steps = [env.step(action)]
    while not any(steps[-1][2:4]):
        steps.append(env.step(action))
    return steps


def case(name):
    """Most of these two's time goes on compiling and drawing."""
    return pytest.param(name, marks=pytest.mark.manual if name in ("society", "suika") else ())


# RecoGym's view counts have no upper bound, which the checker remarks on.
@pytest.mark.filterwarnings("ignore:.*maximum value is infinity")
@pytest.mark.parametrize("name", [*map(case, jaxsim.env_names())])
def test_gymnasiums_checker_passes(name):
    env = gymnasium.make(IDS[name], **all_cases()[name].settings).unwrapped
    check_env(env)
    assert type(env.rules) is jaxsim.envs.env_class(name)


@pytest.mark.filterwarnings("ignore:.*not having a spec", "ignore:.*symmetric and normalized")
def test_every_kind_of_space_comes_back_as_gymnasium_declares_it():
    env = to_gymnasium(Mirror())
    check_env(env)
    env.reset()
    action = env.action_space.sample() | {"tally": np.int16([7])}
    assert data_equivalence(env.step(action)[0], action, exact=True)
    assert env.action_space["inner"]["pair"] == gymnasium.spaces.MultiDiscrete([2, 3])
    assert env.action_space["tally"].high == 2**15 - 1


def test_a_seed_gives_the_episodes_that_evaluate_plays():
    env = to_gymnasium(Countdown())
    returns = [sum(step[1] for step in play(env, 1, None if n else 7)) for n in range(12)]
    result = jaxsim.evaluate(Countdown(), jaxsim.agents.Constant(1), jax.random.key(7), episodes=12)
    assert returns == list(result.returns)
    assert len(set(returns)) > 2


def test_unseeded_envs_and_seeds_that_differ_past_32_bits_get_other_luck():
    def starts(seed):
        env = to_gymnasium(Countdown())
        return (env.reset(seed=seed)[0], *(env.reset()[0] for _ in range(30)))

    assert len({starts(seed) for seed in (None, None, 1, 2**32 + 1, 2**80 + 1)}) == 5
    assert starts(2**80) == starts(2**80)


def test_the_time_limit_truncates_once_and_the_rules_terminate():
    env = gymnasium.make("jaxsim/GoRight-v0", max_steps=6)
    assert [step[2:4] for step in play(env, 0)] == [(False, False)] * 5 + [(False, True)]
    assert play(env, 1)[-1][2:4] == (True, False)
    with pytest.raises(ResetNeeded, match="has ended"):
        env.step(0)
    assert len(play(gymnasium.make("jaxsim/GoRight-v0", max_episode_steps=2), 0)) == 2


def test_wrappers_find_the_time_limit_in_the_spec():
    env = gymnasium.make("jaxsim/GoRight-v0", max_steps=6)
    assert gymnasium.wrappers.TimeAwareObservation(env).max_timesteps == 6
    assert gymnasium.make("jaxsim/FourRooms-v0").spec.max_episode_steps == 500


def test_the_last_step_reports_the_metrics():
    env = to_gymnasium(Countdown())
    steps = next(s for seed in range(20) if len(s := play(env, 0, seed)) == 3)
    assert ["left" in step[4] for step in steps] == [False, False, True]
    assert steps[-1][4]["left"] == steps[-1][0]


def test_a_full_column_is_masked_and_refused_unless_allowed():
    strict, lenient = to_gymnasium("connect_four"), to_gymnasium("connect_four", allow_illegal=True)
    for env in strict, lenient:
        env.reset()
        infos = [env.step(2)[4] for _ in range(6)]
    assert [info["player"] for info in infos] == [1, 0] * 3
    assert strict.action_masks().tolist() == [column != 2 for column in range(7)]
    assert 2 not in {strict.action_space.sample(infos[-1]["action_mask"]) for _ in range(50)}
    with pytest.raises(jaxsim.InputError, match=r"Action 2 is illegal.*allow_illegal"):
        strict.step(2)
    assert strict.state == strict.rules.from_moves("333333")
    assert lenient.step(2)[1:3] == (-1, True)


@pytest.mark.parametrize("action", [7, -1, 2**32, 1.0, [1], "1", None])
def test_an_action_outside_the_space_is_refused(action):
    env = to_gymnasium("connect_four")
    env.reset()
    with pytest.raises(jaxsim.InputError, match="action"):
        env.step(action)


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: to_gymnasium("go_right").step(0), ResetNeeded, "reset"),
        (lambda: to_gymnasium("go_right", "rgb"), jaxsim.InputError, "rgb_array"),
        (lambda: to_gymnasium("go_right", max_step=3), jaxsim.InputError, "max_steps"),
        (lambda: to_gymnasium("go_right").reset(seed=-1), jaxsim.InputError, "at least 0"),
        (lambda: to_gymnasium("go_right").reset(options={"a": 1}), jaxsim.InputError, "options"),
        (lambda: to_gymnasium(gymnasium.make("CartPole-v1")), jaxsim.InputError, "jaxsim.Env"),
    ],
)
def test_mistakes_are_named(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()


def test_rendering_draws_the_current_state():
    for mode, own in ("ansi", "text"), ("rgb_array", "rgb"):
        env = to_gymnasium("connect_four", mode)
        env.reset()
        env.step(3)
        assert np.array_equal(env.render(), env.rules.render(env.rules.from_moves("4"), own))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_alone_with_the_same_luck(clone):
    env = clone(to_gymnasium(Countdown(bonus=2.0)))
    env.reset(seed=3)
    other = clone(env)
    ours, theirs = ([play(each, 1) for _ in range(8)] for each in (env, other))
    assert data_equivalence(ours, theirs, exact=True)
