"""What trainers that learn from their own play share."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core.errors import InputError
from jaxsim.core.pytree import field
from jaxsim.learn.advantages import DISCOUNT
from jaxsim.learn.parallel import Team
from jaxsim.learn.trainer import Trainer

_MOST_ITERATIONS = 1_000_000  # the history keeps a row for each


class OnlineTrainer(Trainer):
    """Each iteration plays `num_steps` steps in each of `num_envs` lanes, and then learns.

    Attributes:
        total_steps: Over all lanes. It is rounded down to whole iterations, but to at least one.
        num_envs: Episodes in play at once.
        num_steps: In each lane, each iteration.
        minibatches: Gradient steps in each pass over that many samples.
        discount: What a reward one step later counts for.
    """

    total_steps: int = field(default=1_000_000, low=1)
    num_envs: int = field(default=128, low=1, high=2**24)
    num_steps: int = field(default=32, low=1, high=2**20)
    minibatches: int = field(default=8, low=1)
    discount: float = field(default=DISCOUNT, low=0, high=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._samples % self.minibatches:
            raise InputError(
                f"minibatches must divide num_envs x num_steps, which is {self._samples:,}, but "
                f"it is {self.minibatches:,}."
            )
        if self._iterations > _MOST_ITERATIONS:
            raise InputError(
                f"total_steps is {self.total_steps:,}, which takes {self._iterations:,} "
                f"iterations; the most is {_MOST_ITERATIONS:,}. Raise num_envs or num_steps."
            )

    @property
    def _samples(self) -> int:
        return self.num_envs * self.num_steps

    @property
    def _iterations(self) -> int:
        return max(1, self.total_steps // self._samples)

    def _counts(self) -> dict[str, np.ndarray]:
        return {"steps": self._samples * np.arange(1, self._iterations + 1)}

    def _divides_among(self, devices: int) -> bool:
        return self.num_envs % devices == 0 and self._samples // devices % self.minibatches == 0

    def _share_done(self, index: jax.Array) -> jax.Array:
        return index.astype(jnp.float32) / self._iterations


def variance(samples: jax.Array, team: Team) -> jax.Array:
    return team.mean(jnp.square(samples - team.mean(samples.mean())).mean())


def explained_variance(targets: jax.Array, values: jax.Array, team: Team) -> jax.Array:
    """1 if the values predict the targets, 0 if a constant does as well; NaN if nothing varies."""
    total = variance(targets, team)
    return jnp.where(total > 0, 1 - variance(targets - values, team) / total, jnp.nan)
