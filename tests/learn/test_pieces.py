import chex
import jax
import jax.numpy as jnp
import pytest

import jaxsim
from jaxsim.learn import PPO
from jaxsim.learn.losses import ppo_loss
from jaxsim.learn.parallel import pieces


@pytest.mark.parametrize("samples", [1, 600, 2048, 4099, 6000, 65_536])
def test_pieces_hold_every_sample_once(samples):
    assert pieces(jnp.arange(samples)).ravel().tolist() == list(range(samples))


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="only a CPU takes pieces")
def test_a_minibatch_in_pieces_gives_the_step_that_it_gives_whole(key):
    def whole(log_probability, *rest, **settings):
        assert log_probability.shape == (4096,)
        return ppo_loss(log_probability, *rest, **settings)

    assert len(pieces(jnp.arange(4096))) > 1
    trainer, env = PPO(total_steps=4096, minibatches=1, epochs=2), jaxsim.make("four_rooms")
    histories = [
        t.train(env, key, devices=1).history for t in (trainer, trainer.replace(loss=whole))
    ]
    chex.assert_trees_all_close(*histories, rtol=1e-3, atol=1e-6)
