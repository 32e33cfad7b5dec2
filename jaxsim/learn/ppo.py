"""Proximal policy optimisation, for one player or, by self-play, for two."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx

from jaxsim.core import cost, devices, random
from jaxsim.core.batch import Batch, Stream
from jaxsim.core.env import Env, overrides
from jaxsim.core.errors import InputTypeError
from jaxsim.core.pytree import PyTree, field
from jaxsim.learn import distributions, networks, playing
from jaxsim.learn.advantages import advantages
from jaxsim.learn.loop import Figures, Learning
from jaxsim.learn.losses import Samples, ppo_loss
from jaxsim.learn.online import OnlineTrainer, explained_variance, variance
from jaxsim.learn.parallel import Team, deal, pieces, rows
from jaxsim.learn.policy import Policy, check_start, legal_actions
from jaxsim.learn.scaling import Moments
from jaxsim.learn.trainer import Schedule, check_schedule, factor
from jaxsim.learn.values import Critic

# Before any reward is found, advantages are only the critic's noise. Scaled up to unit size, that
# would collapse the policy and end exploration, so their scale has a floor: at first, this share
# of the returns' spread.
_LEAST_ADVANTAGE = 0.3


class _Record(PyTree):
    """Every field has the leading axes [steps, lanes]."""

    observation: Any
    legal: Any
    draw: jax.Array
    log_probability: jax.Array
    value: jax.Array
    final_value: jax.Array  # of the state reached; only where a time limit cut the episode off
    reward: jax.Array
    terminated: jax.Array
    truncated: jax.Array
    side: jax.Array | None


class PPO(OnlineTrainer):
    """Learns a policy and a separate critic. In a two-player game, one policy takes both seats.

    Attributes:
        epochs: Passes over each iteration's samples.
        gae_lambda: See `advantages`.
        clip: See `ppo_loss`, as for `value_weight` and `entropy_weight`.
        entropy_schedule: As `schedule`, for `entropy_weight`.
        scale_rewards: Whether the critic learns standardised returns, so units do not matter.
        critic: As `network`, with one output. By default, `network` if that makes modules.
        start: A learned agent to go on from, with its scaling, and its critic if it has one.
        warmup: The share of training in which only the critic learns, if `start` brings none.
        loss: Takes the place of `ppo_loss`, with the same arguments and results.
    """

    epochs: int = field(default=4, low=1)
    gae_lambda: float = field(default=0.95, low=0, high=1)
    clip: float = field(default=0.2, low=0)
    value_weight: float = field(default=0.5, low=0)
    entropy_weight: float = field(default=0.03, low=0)
    entropy_schedule: Schedule = field(default="linear", static=True)
    scale_rewards: bool = True
    critic: Any = None
    start: Policy | None = None
    warmup: float = field(default=0.1, low=0, high=1)
    loss: Callable[..., tuple[jax.Array, Figures]] = ppo_loss

    def __post_init__(self) -> None:
        super().__post_init__()
        check_schedule("entropy_schedule", self.entropy_schedule)
        networks.check_network("critic", self.critic)
        check_start(self.start, self.network)
        if not callable(self.loss):
            raise InputTypeError(f"loss must be a function like ppo_loss, not {self.loss!r}.")

    def _check(self, env: Env) -> None:
        if self.start is not None:
            self.start.check(env)

    def _limits(self) -> dict[str, float]:
        """An unscaled value loss is in the env's units, so no finite size shows divergence."""
        return super()._limits() | ({} if self.scale_rewards else {"value_loss": jnp.inf})

    @property
    def _keeps_critic(self) -> bool:
        return self.start is not None and self.start.critic is not None and self.critic is None

    def _begin(self, env: Env, key: jax.Array) -> Learning:
        actor_key, critic_key, play_key = random.split(key, 3)
        policy = self.start or Policy.untrained(
            env, actor_key, self.network, self.scale_observations
        )
        if self.start is None:
            # Raw inputs could drive a user's network far from what it gives once they are scaled.
            policy = policy.replace(scaler=policy.scaler.blind())
        critic: Any = policy.critic
        if not self._keeps_critic:
            maker = self.critic
            if maker is None and not isinstance(self.network, nnx.Module):
                maker = self.network
            critic = Critic(
                network=networks.build(
                    maker, env.observation_space, env.action_space, 1, critic_key
                ),
                scaler=policy.scaler,
                returns=Moments.empty(),
                signature=policy.signature,
                discount=self.discount,
            )
        critic = critic.replace(discount=jnp.asarray(self.discount, jnp.float32))
        batch = playing.first_batch(env, play_key, self.num_envs)
        seen = cost.size_in_bytes(jax.eval_shape(jax.vmap(env.observe), batch.state))
        devices.check_fits(
            f"Recording {self._samples:,} observations",
            2 * self.num_steps * seen,
            devices.memory_of(1),
            "Lower num_envs or num_steps.",
        )
        return self._learning(policy.replace(critic=critic, greedy=False), batch)

    def _iterate(
        self, env: Env, learning: Learning, index: jax.Array, key: jax.Array, team: Team
    ) -> tuple[Learning, Figures]:
        policy = learning.model
        batch, record, ended = self._collect(env, policy, learning.batch)  # type: ignore[arg-type]
        advantage = self._advantages(env, policy.critic, batch, record)
        target = advantage + record.value
        policy = self._rescaled(policy, record.observation, target, team)
        done = self._share_done(index)
        advantage -= team.mean(advantage.mean())
        floor = _LEAST_ADVANTAGE * (1 - done) * policy.critic.returns.spread
        samples = Samples(
            observation=record.observation,
            legal=record.legal,
            action=record.draw,
            log_probability=record.log_probability,
            advantage=advantage * jax.lax.rsqrt(variance(advantage, team) + floor**2),
            target=policy.critic.returns.scale(target),
        )
        (policy, optimiser), figures = self._update(
            env, policy, learning.optimiser, samples, done, key, team
        )
        figures["explained_variance"] = explained_variance(target, record.value, team)
        learning = learning.replace(model=policy, optimiser=optimiser, batch=batch)
        return learning, playing.episode_figures(ended, team) | figures

    def _collect(self, env: Env, policy: Any, batch: Batch) -> tuple[Batch, _Record, jax.Array]:
        values = jax.vmap(lambda state: policy.critic.predict(env.observe(state)))

        def choose(state: Any, key: jax.Array) -> tuple[Any, ...]:
            observation, legal = env.observe(state), legal_actions(env, state)
            choices = policy.distribution(env, observation, legal)
            draw = choices.sample(key)
            return observation, legal, draw, choices.log_probability(draw)

        def step(batch: Batch, _: None) -> tuple[Batch, tuple[_Record, jax.Array]]:
            seen, legal, draw, chance = jax.vmap(choose)(batch.state, batch.keys(Stream.AGENT))
            actions = distributions.to_action(env.action_space, draw)
            after, result = playing.play(env, batch, actions, self.num_envs)
            final_value, side = jnp.zeros_like(result.reward), None
            if env.max_steps is not None:
                final_value = jax.lax.cond(
                    result.truncated.any(), values, lambda _: final_value, result.final_state
                )
            if overrides(env, "player"):
                side = playing.sides(env, batch.state, result.final_state)
            record = _Record(
                observation=seen,
                legal=legal,
                draw=draw,
                log_probability=chance,
                value=jax.vmap(policy.critic.predict)(seen),
                final_value=final_value,
                reward=result.reward,
                terminated=result.terminated,
                truncated=result.truncated,
                side=side,
            )
            return after, (record, playing.endings(result))

        batch, (record, ended) = jax.lax.scan(step, batch, length=self.num_steps)
        return batch, record, ended.sum(axis=0)

    def _advantages(self, env: Env, critic: Critic, batch: Batch, record: _Record) -> jax.Array:
        last = jax.vmap(lambda state: critic.predict(env.observe(state)))(batch.state)
        following = jnp.concatenate([record.value[1:], last[None]])
        return advantages(
            record.reward,
            record.value,
            jnp.where(record.truncated, record.final_value, following),
            record.terminated,
            record.truncated,
            discount=self.discount,
            gae_lambda=self.gae_lambda,
            sides=record.side,
        )

    def _rescaled(self, policy: Any, observations: Any, targets: jax.Array, team: Team) -> Any:
        """A policy that was given keeps its scaling, as a change would undo what it knows."""
        scaler, returns = policy.scaler, policy.critic.returns
        if self.start is None:
            scaler = scaler.including(observations, team)
        if self.scale_rewards:
            returns = returns.including(targets, team)
        critic = policy.critic.replace(scaler=scaler, returns=returns)
        return policy.replace(scaler=scaler, critic=critic)

    def _update(
        self,
        env: Env,
        policy: Policy,
        optimiser: Any,
        samples: Samples,
        done: jax.Array,
        key: jax.Array,
        team: Team,
    ) -> tuple[tuple[Any, Any], Figures]:
        settings = {
            "clip": self.clip,
            "value_weight": self.value_weight,
            "entropy_weight": self.entropy_weight * factor(self.entropy_schedule, done),
        }
        warm = self.start is None or self._keeps_critic or done >= self.warmup

        def loss(policy: Any, index: jax.Array) -> tuple[jax.Array, Figures]:
            some = rows(samples, index)
            choices = jax.vmap(lambda *seen: policy.distribution(env, *seen))(
                some.observation, some.legal
            )
            value = jax.vmap(policy.critic.scaled)(some.observation)
            return self.loss(
                choices.log_probability(some.action), choices.entropy(), value, some, **settings
            )

        def descend(carry: tuple[Any, Any], index: jax.Array) -> tuple[tuple[Any, Any], Figures]:
            # A user's loss may be no mean over samples, so it sees the whole minibatch.
            parts = pieces(index) if self.loss is ppo_loss else index[None]
            return self._descend(
                loss, parts, carry, done, team, lambda name: name.startswith("critic/") or warm
            )

        def one_epoch(key: jax.Array) -> jax.Array:
            return deal(key, self.num_steps, self.num_envs // team.size, self.minibatches, team)

        order = jax.lax.collapse(jax.vmap(one_epoch)(random.split(key, self.epochs)), 0, 2)
        carry, figures = jax.lax.scan(descend, (policy, optimiser), order)
        return carry, jax.tree.map(jnp.mean, figures)

    def _results(self, learning: Learning) -> dict[str, Any]:
        return {"agent": learning.model, "value": learning.model.critic}
