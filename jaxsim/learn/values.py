"""Learned values, each callable as `value(env, afterstate)` for `Lookahead`."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core import random
from jaxsim.core.env import Env, overrides
from jaxsim.core.pytree import PyTree
from jaxsim.core.spaces import Space
from jaxsim.learn import networks
from jaxsim.learn.scaling import Moments, Scaler
from jaxsim.learn.signatures import Signature, space_of
from jaxsim.learn.weights import check_finite

_DRAWS = 8  # of `chance`, to get from an afterstate to the states that a critic knows


class _Estimator(PyTree):
    network: Any
    scaler: Scaler
    returns: Moments  # the network predicts returns in units of these
    signature: Signature

    def scaled(self, inputs: Any) -> jax.Array:
        """The network's own output, for one observation."""
        return networks.apply(self.network, self.scaler(inputs), 1)[0]

    def predict(self, inputs: Any) -> jax.Array:
        """In the env's units of reward."""
        return self.returns.unscale(self.scaled(inputs))


class Critic(_Estimator):
    """PPO's estimate of the discounted return. It takes two players to move in turn."""

    discount: float

    def of_state(self, env: Env, state: Any) -> jax.Array:
        """For the player to move; 0 once the episode has ended."""
        self.signature.check("critic", env)
        return jnp.where(env.terminal(state), 0, self.predict(env.observe(state)))

    def __call__(self, env: Env, afterstate: Any) -> jax.Array:
        worth = self.of_state(env, afterstate)
        if overrides(env, "chance"):
            # The same draws for every afterstate, so that luck cancels in a comparison.
            keys = random.split(jax.random.key(0), _DRAWS)
            worth = jax.vmap(lambda key: self.of_state(env, env.chance(afterstate, key)[0]))(keys)
        side = -1 if overrides(env, "player") else 1
        return jnp.where(env.terminal(afterstate), 0, side * self.discount * worth.mean())

    def check(self, env: Env) -> None:
        self.signature.check("critic", env)
        check_finite("critic", self)


class AfterstateValue(_Estimator):
    """A network over the afterstate's observation, or over `features(env, afterstate)`."""

    features: Callable[[Any, Any], Any] | None = None

    def inputs(self, env: Env, afterstate: Any) -> Any:
        """What the network reads: the `features`, or else the observation."""
        return env.observe(afterstate) if self.features is None else self.features(env, afterstate)

    def __call__(self, env: Env, afterstate: Any) -> jax.Array:
        self.signature.check("value", env, input_space(env, self.features))
        return jnp.where(env.terminal(afterstate), 0, self.predict(self.inputs(env, afterstate)))

    def check(self, env: Env) -> None:
        self.signature.check("value", env, input_space(env, self.features))
        check_finite("value", self)


def input_space(env: Env, features: Callable[[Any, Any], Any] | None) -> Space:
    if features is None:
        return env.observation_space
    return space_of(jax.eval_shape(lambda: features(env, env.init(jax.random.key(0)))))
