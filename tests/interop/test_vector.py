import pickle

import gymnasium
import jax
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import jaxsim
from jaxsim.interop import to_gymnasium_vector
from jaxsim.interop.vector import GymnasiumVectorEnv
from tests.interop.toys import Countdown, Mirror

LANES = 6


class PlainCountdown(gymnasium.Env):
    """The same rules in plain Python, from a list of starts."""

    action_space, observation_space = gymnasium.spaces.Discrete(3), gymnasium.spaces.Discrete(5)

    def __init__(self, starts):
        self.starts, self.metadata = iter(starts), {}

    def reset(self, *, seed=None, options=None):
        self.left, self.steps = next(self.starts), 0
        return np.int64(self.left), self.info()

    def step(self, action):
        reward = action + 0.5 if self.left else 0.0
        self.left, self.steps = max(self.left - action, 0), self.steps + 1
        ended = self.left == 0
        return np.int64(self.left), reward, ended, self.steps == 3 and not ended, self.info()

    def info(self):
        return {"action_mask": np.int8([a <= self.left or not self.left for a in range(3)])}


@pytest.mark.parametrize("mode", AutoresetMode)
def test_each_autoreset_mode_matches_gymnasiums_own_vector_env(mode):
    starts = jaxsim.VectorEnv(Countdown(), LANES * 50).reset(jax.random.key(5))[1]
    makers = [lambda s=s: PlainCountdown(s) for s in np.reshape(starts, (50, LANES)).T.tolist()]
    theirs = SyncVectorEnv(makers, autoreset_mode=mode)
    ours = to_gymnasium_vector(Countdown(), LANES, autoreset_mode=mode)
    assert ours.metadata["autoreset_mode"] is mode
    assert (ours.action_space, ours.observation_space) == (
        theirs.action_space,
        theirs.observation_space,
    )
    assert data_equivalence(ours.reset(seed=5), theirs.reset(), exact=True)
    rng, endings = np.random.default_rng(0), np.zeros(2)
    for _ in range(40):
        actions = (rng.random((LANES, 3)) * ours.action_masks()).argmax(axis=1)
        step = ours.step(actions)
        assert data_equivalence(step, theirs.step(actions), exact=True)
        endings += step[2].sum(), step[3].sum()
        if mode is AutoresetMode.DISABLED and (done := step[2] | step[3]).any():
            with pytest.raises(ResetNeeded, match="reset_mask"):
                ours.step(actions)
            seen = [env.reset(options={"reset_mask": done})[0] for env in (ours, theirs)]
            assert data_equivalence(*seen, exact=True)
    assert endings.min() > 3
    assert data_equivalence(ours.reset(), theirs.reset(), exact=True)


def test_make_vec_gives_the_native_one_and_its_wrappers_count_right():
    envs = gymnasium.make_vec("jaxsim/GoRight-v0", 4, max_episode_steps=3, render_mode="ansi")
    assert isinstance(envs, GymnasiumVectorEnv)
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    envs.reset(seed=0)
    for _ in range(7):
        envs.step([0, 0, 0, 0])
    assert list(envs.length_queue) == [3] * 8
    assert envs.unwrapped.rules.max_steps is None  # On a grid, it also sets the price of lava.
    assert [type(frame) for frame in envs.render()] == [str] * 4


def test_max_episode_steps_cannot_lengthen_an_episode_just_as_in_make():
    envs = gymnasium.make_vec("jaxsim/GoRight-v0", 4, max_steps=2, max_episode_steps=3)
    envs.reset(seed=0)
    assert [envs.step([0] * 4)[3].all() for _ in range(2)] == [False, True]


def test_results_can_be_written_to_and_share_memory_with_nothing():
    envs = to_gymnasium_vector(Mirror(), 2, autoreset_mode="SameStep")
    envs.action_space.seed(0)
    results, actions = [envs.reset(seed=0)], envs.action_space.sample()
    results += [envs.step(actions) for _ in range(3)]
    assert all(result[0] in envs.observation_space for result in results)
    assert data_equivalence(results[1][0], actions, exact=True)
    final = results[2][4].pop("final_obs")[1]
    assert final in envs.single_observation_space
    assert final["inner"]["pick"] == actions["inner"]["pick"][1]
    arrays = jax.tree.leaves([results, actions])
    assert all(array.flags.writeable for array in arrays)
    assert not any(np.shares_memory(a, b) for n, a in enumerate(arrays) for b in arrays[:n])


def test_an_illegal_action_names_its_env_and_changes_nothing():
    envs = to_gymnasium_vector("connect_four", 2)
    envs.reset()
    for column in range(6):
        info = envs.step([column, 4])[4]
    info["action_mask"][:] = 1
    before = envs.state
    with pytest.raises(jaxsim.InputError, match="Action 4 is illegal in env 1"):
        envs.step([4, 4])
    assert jax.tree.all(jax.tree.map(np.array_equal, envs.state, before))


def test_a_pickled_batch_goes_on_as_the_original_does():
    envs = to_gymnasium_vector(Countdown(), LANES)
    envs.reset(seed=1)
    envs.step([1] * LANES)
    other = pickle.loads(pickle.dumps(envs))
    for _ in range(8):
        assert data_equivalence(envs.step([1] * LANES), other.step([1] * LANES), exact=True)
    assert np.array_equal(other.metrics()["left"], envs.state)


def test_other_coefficients_and_dtypes_of_action_compile_nothing(caplog):
    def paid(bonus, dtype):
        envs = to_gymnasium_vector(Countdown(bonus=bonus), LANES)
        envs.reset(seed=0)
        return [envs.step(np.zeros(LANES, dtype))[1].max() for _ in range(2)]

    paid(1.0, np.int64)
    with jax.log_compiles():
        assert paid(3.0, np.uint8) == [3, 3]
    assert "Compiling" not in caplog.text


def test_it_runs_with_x64():
    with jax.enable_x64():
        envs = to_gymnasium_vector("go_right", 2)
        envs.reset(seed=0)
        assert envs.step([1, 0])[0] in envs.observation_space


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda envs: envs.step([0] * 5), r"shape \(6,\)"),
        (lambda envs: envs.step([0] * 5 + [3]), "holds 3"),
        (lambda envs: envs.reset(seed=list(range(6))), "One seed"),
        (lambda envs: envs.reset(options={"mask": 1}), "reset_mask"),
        (lambda envs: envs.reset(options={"reset_mask": [0, 1]}), r"bool\[6\]"),
        (lambda envs: envs.reset(seed=0, options={"reset_mask": np.arange(6) < 2}), "every"),
        (lambda envs: to_gymnasium_vector(envs.rules, 0), "at least 1"),
        (lambda envs: to_gymnasium_vector(envs.rules, 2, autoreset_mode="same"), "SameStep"),
    ],
)
def test_mistakes_are_named(mistake, words):
    envs = to_gymnasium_vector(Countdown(), LANES)
    envs.reset()
    with pytest.raises(jaxsim.InputError, match=words):
        mistake(envs)
