"""Estimate the click-through rate that a policy would get, from logs that another one made."""

import functools
import math
import numbers
import warnings
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy import special

from jaxsim.core.actor import Actor
from jaxsim.core.errors import InputError, InputTypeError
from jaxsim.core.statistics import mean_interval
from jaxsim.envs.recogym import RecoGym
from jaxsim.envs.recogym.events import BANDIT
from jaxsim.recommend.histories import Histories
from jaxsim.recommend.linear import CLICK_PENALTY, MODELLED_PRODUCTS, ClickModel, Features
from jaxsim.recommend.policies import sees_state, with_probabilities
from jaxsim.recommend.stepping import is_classic, rules_of

_CHUNK_ENTRIES, _CHUNK_CONTEXTS = 2**22, 4096
_FOLDS = 2
_LEAST_MEAN_WEIGHT = 0.9


def estimate_ctr(
    env: RecoGym, agent: Any, logs: pd.DataFrame, *, clip: float | None = None
) -> pd.DataFrame:
    """Five estimates of the agent's CTR, each with a 95% interval that treats users as the samples.

    Args:
        env: Gives the number of products. Nothing is simulated.
        agent: The policy to value: one with `probabilities`, or one that draws nothing.
        logs: As from `generate_logs` or `read_logs`.
        clip: The largest weight in clipped IPS. By default, the square root of the number of ads.

    Returns:
        The rows `ips`, `clipped_ips`, `snips`, `direct` and `doubly_robust`, with the columns
        `estimate`, `low`, `high` and `effective_sample_size`, which is in ads.
    """
    env = rules_of(env)
    actor, seen = _checked_actor(env, agent), Histories(env, logs)
    seen.require_ads("estimate_ctr")
    if clip is None:
        clip = math.sqrt(len(seen.action))
    elif not (isinstance(clip, numbers.Real) and clip > 0):
        raise InputError(f"clip must be above 0, but it is {clip!r}.")

    chance, predicted, expected, model_error = _model_the_policy(actor, seen)
    weight, ones = chance / seen.ps, np.ones_like(chance)
    clipped = np.minimum(weight, clip)
    mean_weight, _, most = _ratio(seen, weight, ones)
    if most < _LEAST_MEAN_WEIGHT:
        warnings.warn(
            f"The importance weights average {mean_weight:.3g}, not 1: the logging policy seldom "
            "or never shows what this agent would, so these estimates are not to be trusted.",
            stacklevel=2,
        )
    robust = expected + weight * (seen.click - predicted)
    rows = {
        "ips": (*_ratio(seen, weight * seen.click, ones), _effective_size(weight)),
        "clipped_ips": (*_ratio(seen, clipped * seen.click, ones), _effective_size(clipped)),
        "snips": (*_ratio(seen, weight * seen.click, weight), _effective_size(weight)),
        "direct": (*_ratio(seen, expected, ones, model_error), _effective_size(ones)),
        "doubly_robust": (*_ratio(seen, robust, ones), _effective_size(weight)),
    }
    columns = ["estimate", "low", "high", "effective_sample_size"]
    table = pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("estimator")
    if not (weight * seen.click).any():  # No spread is not the same as no doubt.
        table[["low", "high"]] = 0.0, 1.0
    return table


def _checked_actor(env: RecoGym, agent: Any) -> Actor:
    name = type(agent).__name__
    if is_classic(agent):
        raise InputTypeError(f"{name} is written for RecoGym. Use test_agent to find its CTR.")
    actor = Actor.of(env, with_probabilities(env, agent))
    if sees_state(agent) or actor.remembers:
        raise InputError(
            f"{name} reads the hidden taste or a memory of its own, and logs hold neither. "
            "Use test_agent to find its CTR."
        )
    return actor


def _ratio(
    seen: Histories, top: np.ndarray, bottom: np.ndarray, noise: np.ndarray | float = 0.0
) -> tuple[float, float, float]:
    """A ratio of sums over ads, and its interval by the delta method, with a sample a user.

    `noise` is what each ad adds to the error of the top by some other way.
    """
    if not bottom.any():
        return math.nan, math.nan, math.nan
    estimate = top.sum() / bottom.sum()
    errors = np.bincount(seen.user, top - estimate * bottom + noise)[np.bincount(seen.user) > 0]
    low, high = mean_interval(estimate + (errors - errors.mean()) * len(errors) / bottom.sum())
    return estimate, low, high


def _effective_size(weights: np.ndarray) -> float:
    return weights.sum() ** 2 / (weights @ weights) if weights.any() else 0.0


def _model_the_policy(actor: Actor, seen: Histories) -> tuple[np.ndarray, ...]:
    """For each ad: the agent's chance of showing it, the model's chance of its click, the same for
    the agent's own choice, and the ad's part in the error that fitting puts in the latter's sum.

    Each half of the users is predicted by a model of the other half, so no click predicts itself.
    """
    features, fold_of_ad = Features(seen, MODELLED_PRODUCTS), seen.user % _FOLDS
    shows = np.bincount(seen.context, minlength=seen.contexts)
    chance, predicted, model_error = np.zeros((3, len(seen.action)))
    expected = np.zeros(seen.contexts)
    for fold in range(_FOLDS):
        held_out, fitted = np.flatnonzero(fold_of_ad == fold), np.flatnonzero(fold_of_ad != fold)
        model = ClickModel(seen, features, fitted, CLICK_PENALTY)
        gradient, held_context = np.zeros_like(model.table), seen.context[held_out]
        for contexts, chances in _probabilities(actor, seen, np.unique(held_context)):
            first, stop = np.searchsorted(held_context, [contexts[0], contexts[-1] + 1])
            ads = held_out[first:stop]
            chance[ads] = chances[np.searchsorted(contexts, seen.context[ads]), seen.action[ads]]
            by_slot = chances[:, features.products].astype(float)
            by_slot = np.c_[by_slot, chances.sum(axis=1, dtype=float) - by_slot.sum(axis=1)]
            shares = features.shares[contexts]
            clicks = special.expit(shares @ model.table)
            expected[contexts] = (by_slot * clicks).sum(axis=1)
            gradient += shares.T @ (shows[contexts, None] * by_slot * clicks * (1 - clicks))
        predicted[held_out] = special.expit(features.scores(model.table, held_out))
        surprise = seen.click[fitted] - special.expit(features.scores(model.table, fitted))
        model_error[fitted] = surprise * features.scores(model.sensitivity(gradient), fitted)
    return chance, predicted, expected[seen.context], model_error


def _probabilities(
    actor: Actor, seen: Histories, contexts: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Chunks of `contexts`, each with the agent's probabilities there, float32 [chunk, P]."""
    size = min(max(1, _CHUNK_ENTRIES // seen.products), _CHUNK_CONTEXTS)
    for start in range(0, len(contexts), size):
        chunk = contexts[start : start + size]
        padded = np.resize(chunk, size)  # One shape, so that one compiled program serves any log.
        counts = seen.counts[padded].astype(np.float32).toarray()
        ask = functools.partial(_ask, actor, counts, seen.last_view[padded])
        chances = np.asarray(ask(np.zeros(size, np.int32)))
        # An agent that reads more than the observation answers otherwise when the rest changes.
        peeks = start == 0 and not np.allclose(ask(np.arange(1, size + 1, dtype=np.int32)), chances)
        if peeks or not (np.allclose(chances.sum(axis=1), 1, atol=1e-3) and chances.min() >= 0):
            raise InputError(
                "The agent's probabilities must sum to 1, and depend only on env.observe(state), "
                "which is all that logs hold."
            )
        yield chunk, chances[: len(chunk)]


@jax.jit
def _ask(actor: Any, counts: jax.Array, last_view: jax.Array, filler: jax.Array) -> jax.Array:
    """`filler`, an int32 for each context, stands in for all that is not observed."""

    def ask_once(counts: jax.Array, last_view: jax.Array, filler: jax.Array) -> jax.Array:
        state, number = actor.env.arrive(jax.random.key(0)), filler.astype(jnp.float32)
        user = state.user.replace(
            omega=jnp.roll(state.user.omega, filler) * (number % 7 - 3),
            time=number,
            ads=filler,
            clicks=filler // 2,
            phase=jnp.int32(BANDIT),
            last_view=last_view,
            views=counts.sum().astype(jnp.int32),
        )
        return actor.agent.probabilities(actor.env, state.replace(user=user, view_counts=counts))

    return jax.vmap(ask_once)(counts, last_view, filler)
