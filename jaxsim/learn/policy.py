"""The agent that PPO and cloning return."""

from typing import Any, Self

import jax
import jax.numpy as jnp

from jaxsim.core.env import Env, overrides
from jaxsim.core.errors import InputError, InputTypeError
from jaxsim.core.pytree import PyTree
from jaxsim.core.spaces import Discrete
from jaxsim.learn import distributions, networks
from jaxsim.learn.distributions import Distribution
from jaxsim.learn.scaling import Scaler
from jaxsim.learn.signatures import Signature
from jaxsim.learn.values import Critic
from jaxsim.learn.weights import check_finite


class Policy(PyTree):
    """Chooses from the observation and the legal actions alone.

    Attributes:
        network: Maps one scaled observation to logits, or to means and log standard deviations.
        scaler: How observations are scaled.
        signature: Which environments it fits.
        greedy: Whether it takes its likeliest action rather than drawing one.
        critic: PPO's, kept so that training can go on from here.
    """

    network: Any
    scaler: Scaler
    signature: Signature
    greedy: bool = False
    critic: Critic | None = None

    @classmethod
    def untrained(
        cls, env: Env, key: jax.Array, network: Any = None, scale_observations: bool = True
    ) -> Self:
        """A policy for this env with new weights. `network` is as in `PPO`."""
        seen, actions = env.observation_space, env.action_space
        return cls(
            network=networks.build(
                network, seen, actions, distributions.output_count(actions), key
            ),
            scaler=Scaler.for_space(seen, scale_observations),
            signature=Signature.of(env),
        )

    def __call__(self, env: Env, state: Any, key: jax.Array) -> jax.Array:
        choices = self.distribution(env, env.observe(state), legal_actions(env, state))
        draw = choices.mode() if self.greedy else choices.sample(key)
        return distributions.to_action(env.action_space, draw)

    def probabilities(self, env: Env, state: Any) -> jax.Array:
        """float32 [actions]: the chance of taking each."""
        if not isinstance(env.action_space, Discrete):
            raise InputError(f"Probabilities need Discrete actions, not {env.action_space}.")
        choices: Any = self.distribution(env, env.observe(state), legal_actions(env, state))
        if self.greedy:
            return jax.nn.one_hot(choices.mode(), env.action_space.n, dtype=jnp.float32)
        return jnp.exp(choices.log_probabilities)

    def distribution(self, env: Env, observation: Any, legal: jax.Array | None) -> Distribution:
        """For one observation as the env gives it."""
        self.signature.check("agent", env)
        count = distributions.output_count(env.action_space)
        outputs = networks.apply(self.network, self.scaler(observation), count)
        return distributions.from_outputs(env.action_space, outputs, legal)

    def check(self, env: Env) -> None:
        self.signature.check("agent", env)
        check_finite("agent", self)


def legal_actions(env: Env, state: Any) -> jax.Array | None:
    """None where every action is always legal, which saves storing and applying a mask."""
    return jnp.asarray(env.legal(state), bool) if overrides(env, "legal") else None


def check_start(start: Any, network: Any) -> None:
    """Refuse a `start` that a trainer cannot go on from."""
    if start is not None and not isinstance(start, Policy):
        raise InputTypeError(
            "start must be a learned agent, such as run.agent or jaxsim.load(path), but it is a "
            f"{type(start).__name__}. To start from a bare module, pass it as network."
        )
    if start is not None and network is not None:
        raise InputError("start brings its own network. Pass start or network, not both.")
