import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

import jaxsim
from jaxsim.learn import PPO, AfterstateTD, Clone
from jaxsim.learn.parallel import Team
from tests.learn.toys import Darts, Nim


def step_taken(done=0.0, **settings):
    """Of plain gradient descent, where the gradient is (3, 4)."""
    trainer = PPO(optimiser=optax.sgd, learning_rate=1, **settings)
    model = {"weights": nnx.Param(jnp.zeros(2))}

    def loss(model, piece):
        return model["weights"][...] @ jnp.array([3.0, 4]), {}

    state = trainer._learning(model, None).optimiser
    (model, _), _ = trainer._descend(loss, jnp.zeros(1), (model, state), jnp.float32(done), Team())
    return -model["weights"][...]


@pytest.mark.parametrize(("most", "step"), [(1, [0.6, 0.8]), (9, [3, 4]), (None, [3, 4])])
def test_clipping_limits_the_norm_and_keeps_the_direction(most, step):
    np.testing.assert_allclose(step_taken(max_grad_norm=most), step, rtol=1e-6)


@pytest.mark.parametrize(
    ("schedule", "share"),
    [("constant", 1), ("linear", 2 / 3), ("cosine", 0.75), (lambda done: done**2, 1 / 9)],
)
def test_schedules_scale_the_learning_rate(schedule, share):
    step = step_taken(1 / 3, schedule=schedule, max_grad_norm=None)
    np.testing.assert_allclose(step, [3 * share, 4 * share], rtol=1e-5)


@pytest.mark.parametrize(
    ("trainer", "env"),
    [
        (PPO(), Darts()),
        (Clone(jaxsim.agents.Random(), rounds=2), Nim()),
        (AfterstateTD(), jaxsim.make("four_rooms")),
        (AfterstateTD(table=64), jaxsim.make("connect_four")),
    ],
)
def test_every_trainer_sweeps_in_float32_with_x64_on(trainer, env):
    def trial(rate):
        return trainer.replace(learning_rate=rate).train(env, jax.random.PRNGKey(0))

    with jax.enable_x64():
        runs = jax.eval_shape(jax.vmap(trial), jnp.array([1e-3, 1e-2]))
    learned = runs.value or runs.agent
    assert runs.diverged.shape == (2,)
    assert {leaf.dtype.itemsize for leaf in jax.tree.leaves((learned, runs.history))} == {4}
