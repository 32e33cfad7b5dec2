"""What all trainers share: their common settings, the optimiser, and `train`."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Self, TypeAlias, get_args

import jax
import jax.numpy as jnp
import optax

from jaxsim.core import random
from jaxsim.core.env import Env, check_is_env
from jaxsim.core.errors import InputTypeError, unknown_name
from jaxsim.core.files import Place
from jaxsim.core.pytree import field
from jaxsim.learn import loop
from jaxsim.learn.loop import Figures, Learning, Loop, Run
from jaxsim.learn.networks import check_network
from jaxsim.learn.parallel import Team
from jaxsim.learn.weights import weights_of, with_weights

ScheduleName: TypeAlias = Literal["constant", "cosine", "linear"]
Schedule: TypeAlias = ScheduleName | Callable[[jax.Array], Any]
"""A name, or a function from the share of training that is done to a factor."""


def check_schedule(name: str, schedule: Any) -> None:
    if not callable(schedule) and schedule not in get_args(ScheduleName):
        raise unknown_name(name, schedule, get_args(ScheduleName))


def factor(schedule: Schedule, done: jax.Array) -> jax.Array:
    if callable(schedule):
        return jnp.asarray(schedule(done), jnp.float32)
    factors = {"constant": 1, "cosine": (1 + jnp.cos(jnp.pi * done)) / 2, "linear": 1 - done}
    return jnp.asarray(factors[schedule], jnp.float32)


def _mean_over(pieces: jax.Array, function: Callable[[jax.Array], Any]) -> Any:
    if len(pieces) == 1:
        return function(pieces[0])
    function = jax.jit(function)  # so that it is traced once
    zeros = optax.tree.zeros_like(jax.eval_shape(function, pieces[0]))
    total, _ = jax.lax.scan(
        lambda total, piece: (optax.tree.add(total, function(piece)), None), zeros, pieces
    )
    return jax.tree.map(lambda leaf: leaf / len(pieces), total)


class Trainer(Loop):
    """A frozen pytree of settings. Sizes are static; coefficients can be swept with `vmap`.

    Attributes:
        network: A Flax NNX module to go on from, or a class or function that makes one from
            `(space, outputs, rngs=)`. By default, one that suits the observation space.
        learning_rate: Its value at the start.
        schedule: "linear" or "cosine" down to 0, "constant", or a function from the share of
            training done to a factor.
        optimiser: A function from the learning rate to an Optax optimiser, or a finished
            optimiser, which then has its own rate and schedule.
        max_grad_norm: The gradient is scaled down to this norm. None leaves it alone.
        scale_observations: Whether to standardise what the network reads.
    """

    network: Any = None
    learning_rate: float = field(default=1e-3, low=0)
    schedule: Schedule = field(default="linear", static=True)
    optimiser: Any = field(default=optax.adam, static=True)
    max_grad_norm: float | None = field(default=0.5, low=0)
    scale_observations: bool = True

    def __post_init__(self) -> None:
        check_network("network", self.network)
        check_schedule("schedule", self.schedule)
        if not (callable(self.optimiser) or hasattr(self.optimiser, "update")):
            raise InputTypeError(
                f"optimiser must be like optax.adam or optax.adam(1e-3), not {self.optimiser!r}."
            )

    def train(
        self,
        env: Env,
        key: jax.Array,
        *,
        callback: Callable[[dict[str, float]], Any] | None = None,
        checkpoint: Place | None = None,
        checkpoint_seconds: float = 60.0,
        devices: int | None = None,
        progress: bool | None = None,
    ) -> Run:
        """Learn. A run that diverges raises `DivergedError`.

        Inside `jit` or `vmap` it is one program on one device, with no bar, callback or
        checkpoint, and `run.diverged` takes the place of the error.

        Args:
            env: The environment.
            key: The source of all luck.
            callback: Called with each row of the history, as a dict, while training goes on.
            checkpoint: A file to keep the state of training in. If it exists, training goes on
                from it, to the same result as an unbroken run.
            checkpoint_seconds: How often to write it. It is also written at the end.
            devices: The most local devices to use. By default, those of all hosts if the lanes
                divide among them, or else the most local ones that they do.
            progress: Whether to show a bar. By default, on a terminal.
        """
        check_is_env(env)
        random.check_key(key)
        self._check(env)
        options = loop.Options(callback, checkpoint, checkpoint_seconds, devices, progress)
        return loop.run(self._in_float32(), env, key, options)

    def untrained(self, env: Env) -> Any:
        """The form of `run.agent`, with shapes for arrays: a template for `load(path, like=)`."""
        check_is_env(env)
        return jax.eval_shape(lambda: self._results(self._begin(env, jax.random.key(0)))["agent"])

    def _check(self, env: Env) -> None:
        """Refuse an env that the settings do not fit."""

    def _in_float32(self) -> Self:
        """With x64 on, a swept coefficient would turn everything that it touches to float64."""
        swept = {
            name: value.astype("float32")
            for name, value in vars(self).items()
            if getattr(value, "dtype", None) == jnp.float64
        }
        return self.replace(**swept) if swept else self

    def _optimiser(self, done: Any) -> optax.GradientTransformation:
        optimiser = self.optimiser
        if callable(optimiser):
            optimiser = optimiser(self.learning_rate * factor(self.schedule, done))
        return optimiser

    def _learning(self, model: Any, batch: Any, store: Any = None) -> Learning:
        state = self._optimiser(jnp.float32(0)).init(weights_of(model))
        return Learning(model=model, optimiser=state, batch=batch, store=store)

    def _descend(
        self,
        loss: Callable[[Any, Any], tuple[jax.Array, Figures]],
        pieces: jax.Array,
        carry: tuple[Any, Any],
        done: jax.Array,
        team: Team,
        moves: Callable[[str], Any] = lambda name: True,
    ) -> tuple[tuple[Any, Any], Figures]:
        """One step down the mean of `loss(model, piece)`, for the weights that `moves` accepts."""
        model, optimiser = carry
        weights = weights_of(model)
        gradient_of = jax.grad(lambda at, piece: loss(with_weights(model, at), piece), has_aux=True)
        gradient, figures = team.mean(_mean_over(pieces, partial(gradient_of, weights)))
        norm = optax.tree.norm(gradient)
        if self.max_grad_norm is not None:
            shrink = jnp.where(norm > self.max_grad_norm, self.max_grad_norm / norm, 1)
            gradient = jax.tree.map(lambda leaf: (shrink * leaf).astype(leaf.dtype), gradient)
        updates, optimiser = self._optimiser(done).update(gradient, optimiser, weights)
        updates = {name: jnp.where(moves(name), update, 0) for name, update in updates.items()}
        model = with_weights(model, optax.apply_updates(weights, updates))
        return (model, optimiser), figures | {"gradient_norm": norm}
