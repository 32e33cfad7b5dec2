import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

import jaxsim
from jaxsim import InputError
from jaxsim.learn import MLP, PPO, DivergedError, ppo_loss
from jaxsim.search import Lookahead
from tests.learn.toys import WINNING_PILES, Darts, Lock, Nim, Treadmill, pile

GO_RIGHT = jaxsim.make("go_right")
SMALL = PPO(total_steps=20_000, num_envs=32, num_steps=16, minibatches=4, learning_rate=3e-3)


@pytest.fixture(scope="module")
def run():
    return SMALL.train(GO_RIGHT, jax.random.key(0))


def weights(run):
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(run.agent)])


def test_it_learns_and_says_how(run, key):
    assert jaxsim.evaluate(GO_RIGHT, run.agent, key).mean > 0.68
    history = run.history
    assert history["steps"].tolist() == list(range(512, 20_001, 512))
    assert history["return"][0] < 0.4 and history["return"][-1] > 0.65
    assert history["entropy"][0] > 0.6 and history["entropy"][-1] < 0.1
    assert history["explained_variance"][-1] > 0.8 and history["kl"].min() >= 0


def test_the_critic_guides_lookahead(run, key):
    assert float(run.value(GO_RIGHT, jnp.int32(3))) == pytest.approx(0.995, abs=0.03)
    assert jaxsim.evaluate(GO_RIGHT, Lookahead(value=run.value), key).mean == pytest.approx(0.7)


def test_probabilities_are_those_of_the_agents_draws(run, key):
    agent = jax.tree.map(lambda leaf: leaf * 0.5, run.agent)
    chance = float(agent.probabilities(GO_RIGHT, 0)[1])
    actions = jax.jit(jax.vmap(lambda key: agent(GO_RIGHT, 0, key)))(jax.random.split(key, 10_000))
    assert 0.5 < chance < 0.95 and float(actions.mean()) == pytest.approx(chance, abs=0.02)
    assert agent.replace(greedy=True).probabilities(GO_RIGHT, 0).tolist() == [0, 1]


def test_one_device_learns_what_two_do(run, key):
    alone = SMALL.train(GO_RIGHT, key, devices=1)
    for name in "return", "entropy", "value_loss":
        np.testing.assert_allclose(alone.history[name][:5], run.history[name][:5], rtol=1e-3)


def test_the_callback_gets_every_row_and_new_coefficients_compile_nothing(run, key, caplog):
    rows = []
    with jax.log_compiles():
        other = SMALL.replace(learning_rate=1e-3, clip=0.1).train(
            GO_RIGHT, key, callback=rows.append
        )
    assert "Compiling" not in caplog.text
    assert [row["kl"] for row in rows] == other.history["kl"].tolist()
    assert not np.array_equal(weights(other), weights(run))


@pytest.mark.parametrize("broken_at", [512, 5000])
def test_a_resumed_run_equals_an_unbroken_one(run, key, tmp_path, broken_at):
    def crash(row):
        if row["steps"] >= broken_at:
            raise KeyboardInterrupt

    path, rows = tmp_path / "checkpoint", []
    with pytest.raises(KeyboardInterrupt):
        SMALL.train(GO_RIGHT, key, checkpoint=path, checkpoint_seconds=0, callback=crash)
    resumed = SMALL.train(GO_RIGHT, key, checkpoint=path, callback=rows.append)
    finished = SMALL.train(GO_RIGHT, key, checkpoint=path, callback=pytest.fail)
    assert 0 < len(rows) < len(run.history["steps"])
    for again in resumed, finished:
        np.testing.assert_array_equal(weights(again), weights(run))
        np.testing.assert_equal(again.history, run.history)


def test_another_runs_checkpoint_is_refused_and_kept(run, key, tmp_path):
    path = tmp_path / "checkpoint"
    SMALL.train(GO_RIGHT, key, checkpoint=path)
    written = path.read_bytes()
    with pytest.raises(InputError, match=r"trainer.clip was 0.2, and is now 0.3"):
        SMALL.replace(clip=0.3).train(GO_RIGHT, key, checkpoint=path)
    with pytest.raises(InputError, match="another run: key was"):
        SMALL.train(GO_RIGHT, jax.random.key(1), checkpoint=path)
    assert path.read_bytes() == written
    jaxsim.save(path, run.agent)
    with pytest.raises(InputError, match="holds a Policy, not a checkpoint"):
        SMALL.train(GO_RIGHT, key, checkpoint=path)


@pytest.mark.parametrize("rate", [100.0, 1e30])
def test_a_diverged_run_raises(run, key, rate):
    with pytest.raises(DivergedError, match="diverged by iteration") as caught:
        SMALL.replace(learning_rate=rate).train(GO_RIGHT, key)
    assert 1 <= len(caught.value.history["steps"]) < len(run.history["steps"])


def test_time_limits_bootstrap_in_a_sweep_with_one_legal_action(key):
    """Over seeds, discounts and wages. One wage is NaN, and only that run is spoilt."""

    def trial(key, discount, wage):
        env = Treadmill(wage=wage)
        run = SMALL.replace(discount=discount).train(env, key)
        return run, run.value.of_state(env, env.init(key))

    discounts, wages = jnp.array([0.9, 0.8, 0.9]), jnp.array([1, 1e4, np.nan])
    runs, values = jax.jit(jax.vmap(trial))(jax.random.split(key, 3), discounts, wages)
    np.testing.assert_allclose(values[:2], [10, 5e4], rtol=0.02)
    assert runs.diverged.tolist() == [False, False, True]
    assert (runs.history["entropy"][:2] == 0).all() and (runs.history["return"][0] == 5).all()
    with pytest.raises(InputError, match="the run that made it diverged"):
        jaxsim.evaluate(Treadmill(), jax.tree.map(lambda leaf: leaf[2], runs.agent), key)


def test_self_play_solves_nim(key):
    env, run = Nim(), SMALL.replace(total_steps=40_000).train(Nim(), key, devices=1)
    move, worth = jax.jit(run.agent.replace(greedy=True).__call__), jax.jit(run.value.__call__)
    for player in 0, 1:
        assert all(move(env, pile(n, player), key) + 1 == n % 4 for n in WINNING_PILES)
    assert worth(env, pile(4)) > 0.8 and worth(env, pile(5)) < -0.8


def test_continuous_actions_are_learned_and_the_scaling_is_saved(key, tmp_path):
    jaxsim.save(tmp_path / "agent", SMALL.train(Darts(), key, devices=1).agent)
    assert jaxsim.evaluate(Darts(), jaxsim.load(tmp_path / "agent"), key).mean > -0.5


class Linear(nnx.Module):
    def __init__(self, space, outputs, rngs):
        self.table = nnx.Param(jnp.zeros((8, outputs)))
        self.gain = nnx.Variable(jnp.float32(2))

    def __call__(self, observation):
        return self.gain[...] * self.table[...][observation["code"] @ jnp.array([4, 1])]


def test_multi_discrete_actions_with_a_users_network_optimiser_and_loss(key, tmp_path):
    def loss(*arrays, **settings):
        total, figures = ppo_loss(*arrays, **settings)
        return total, figures | {"clip_setting": settings["clip"]}

    trainer = SMALL.replace(network=Linear, optimiser=optax.rmsprop(0.02), loss=loss)
    run = trainer.train(Lock(), key, devices=1)
    assert run.history["return"][-1] > 0.95
    assert run.history["clip_setting"] == pytest.approx(0.2)
    assert run.agent.network.gain[...] == 2, "only nnx.Param is trained"
    jaxsim.save(tmp_path / "agent", run.agent)
    loaded = jaxsim.load(tmp_path / "agent", like=trainer.untrained(Lock()))
    jax.tree.map(np.testing.assert_array_equal, loaded, run.agent)


def test_a_given_agent_waits_for_its_new_critic(run, key):
    start = run.agent.replace(critic=None)
    critic = functools.partial(MLP, hidden=(8,))
    warmed = SMALL.replace(start=start, warmup=1, critic=critic).train(GO_RIGHT, key, devices=1)
    jax.tree.map(np.testing.assert_array_equal, warmed.agent.replace(critic=None), start)
    assert warmed.history["return"][0] > 0.65 and warmed.history["explained_variance"][-1] > 0.8


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"minibatches": 7}, "minibatches must divide"),
        ({"learning_rate": -1}, "learning_rate must be at least 0"),
        ({"total_steps": 1e6}, "whole number"),
        ({"total_steps": 10**15}, "Raise num_envs"),
        ({"schedule": "cosin"}, "Did you mean 'cosine'"),
        ({"optimiser": "adam"}, "like optax.adam"),
        ({"start": jaxsim.agents.Random()}, "start must be a learned agent"),
        ({"network": "mlp"}, "must be a Flax NNX module"),
        ({"network": lambda space, outputs, rngs: MLP(space, 9, rngs=rngs)}, r"returns \(9,\)"),
        ({"num_envs": 2**24, "num_steps": 2**20}, "GB of memory"),
    ],
)
def test_bad_settings_are_refused(key, settings, message):
    with pytest.raises(InputError, match=message):
        jax.eval_shape(lambda key: PPO(**settings).train(GO_RIGHT, key), key)


def test_host_options_are_refused_when_traced(run, key):
    with pytest.raises(InputError, match="cannot be used inside jit or vmap"):
        jax.jit(lambda: SMALL.train(GO_RIGHT, key, callback=print))()


def test_an_env_that_does_not_fit_is_refused(run, key):
    for agent in run.agent, Lookahead(value=run.value):
        with pytest.raises(
            InputError, match=r"GoRight with observations float32\[5\], but this Nim"
        ):
            jaxsim.evaluate(Nim(), agent, key)


def test_scaling_does_not_jolt_a_users_network_into_a_false_divergence(key):
    def steep(space, outputs, rngs):
        return nnx.Linear(2, outputs, kernel_init=nnx.initializers.constant(-0.5), rngs=rngs)

    trainer = PPO(total_steps=128, num_envs=16, num_steps=8, minibatches=1, epochs=1, network=steep)
    assert trainer.train(Darts(), key, devices=1).history["kl"][0] < 50


def test_large_unscaled_rewards_are_no_divergence(key):
    trainer = PPO(total_steps=128, num_envs=16, num_steps=8, minibatches=1, scale_rewards=False)
    assert trainer.train(Treadmill(wage=100), key, devices=1).history["value_loss"][0] > 1e4
