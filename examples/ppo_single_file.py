"""A whole PPO in one file, on `VectorEnv`, to copy and change. It needs Discrete actions.

python examples/ppo_single_file.py [--quick]
"""

import argparse

import jax
import jax.numpy as jnp
import optax
from flax import nnx

import jaxsim
from jaxsim.learn import MLP, Samples, advantages, ppo_loss

NUM_ENVS, NUM_STEPS, EPOCHS, MINIBATCHES = 128, 32, 4, 8
OPTIMISER = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(1e-3))


def log_policy(actor, observations, legal):
    """[envs, actions]. A finite mask keeps the entropy finite when one action is legal."""
    return jax.nn.log_softmax(jnp.where(legal, jax.vmap(actor)(observations), -1e30))


def value_of(critic, observations):
    return jax.vmap(critic)(observations)[:, 0]


def of_action(log_probabilities, actions):
    return jnp.take_along_axis(log_probabilities, actions[:, None], axis=1)[:, 0]


def collect(vector, networks, batch, observation, key):
    """Play, and return the new batch and observation, flat samples, and the mean return."""
    actor, critic = networks

    def play(carry, key):
        batch, observation = carry
        legal = vector.legal(batch)
        log_probabilities = log_policy(actor, observation, legal)
        action = jax.random.categorical(key, log_probabilities)
        batch, step = vector.step(batch, action)
        chosen = observation, legal, action, of_action(log_probabilities, action)
        values = value_of(critic, observation), value_of(critic, step.final_observation)
        return (batch, step.observation), (chosen, values, step)

    carry, recorded = jax.lax.scan(play, (batch, observation), jax.random.split(key, NUM_STEPS))
    (observation, legal, action, log_probability), (value, next_value), step = recorded
    advantage = advantages(step.reward, value, next_value, step.terminated, step.truncated)
    samples = Samples(
        observation=observation,
        legal=legal,
        action=action,
        log_probability=log_probability,
        advantage=(advantage - advantage.mean()) / (advantage.std() + 1e-8),
        target=advantage + value,
    )
    samples = jax.tree.map(lambda leaf: jax.lax.collapse(leaf, 0, 2), samples)
    return *carry, samples, step.episode_return.sum() / step.done.sum()


def loss(networks, samples):
    actor, critic = networks
    log_probabilities = log_policy(actor, samples.observation, samples.legal)
    entropy = -(jnp.exp(log_probabilities) * log_probabilities).sum(axis=-1)
    log_probability = of_action(log_probabilities, samples.action)
    return ppo_loss(log_probability, entropy, value_of(critic, samples.observation), samples)[0]


def update(networks, optimiser_state, samples, key):
    def descend(carry, rows):
        networks, optimiser_state = carry
        gradient = jax.grad(loss)(networks, jax.tree.map(lambda leaf: leaf[rows], samples))
        updates, optimiser_state = OPTIMISER.update(gradient, optimiser_state)
        return (optax.apply_updates(networks, updates), optimiser_state), None

    order = jnp.tile(jnp.arange(NUM_ENVS * NUM_STEPS), (EPOCHS, 1))
    order = jax.random.permutation(key, order, axis=1, independent=True)
    return jax.lax.scan(
        descend, (networks, optimiser_state), order.reshape(EPOCHS * MINIBATCHES, -1)
    )[0]


@jax.jit(static_argnames="iterations")
def train(env, key, iterations):
    """The actor, and each iteration's mean return."""
    network_key, reset_key, key = jax.random.split(key, 3)
    vector, rngs = jaxsim.VectorEnv(env, NUM_ENVS), nnx.Rngs(network_key)
    networks = tuple(MLP(env.observation_space, n, rngs=rngs) for n in (env.action_space.n, 1))

    def iterate(carry, key):
        networks, optimiser_state, batch, observation = carry
        play_key, update_key = jax.random.split(key)
        batch, observation, samples, score = collect(vector, networks, batch, observation, play_key)
        return (*update(networks, optimiser_state, samples, update_key), batch, observation), score

    carry = networks, OPTIMISER.init(networks), *vector.reset(reset_key)
    ((actor, _), *_), scores = jax.lax.scan(iterate, carry, jax.random.split(key, iterations))
    return actor, scores


def main(quick=False):
    env = jaxsim.make("go_right" if quick else "four_rooms")
    actor, scores = train(env, jax.random.key(0), 10 if quick else 100)

    def agent(env, state, key):
        logits = jnp.where(env.legal(state), actor(env.observe(state)), -jnp.inf)
        return jax.random.categorical(key, logits)

    result = jaxsim.evaluate(env, agent, jax.random.key(1), episodes=1000)
    print(f"Return {scores[-1]:.3f} at the end of training, and {result.mean:.3f} afterwards,")
    print(f"in {result.lengths.mean():.1f} steps an episode.")
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="go_right instead of four_rooms")
    main(parser.parse_args().quick)
