"""Train agents offline, test them on fresh users, and compare their click-through rates."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from scipy import special

from jaxsim.agents import Random
from jaxsim.core import random
from jaxsim.core.errors import MAX_COUNT, InputTypeError, check_count
from jaxsim.core.evaluation import evaluate
from jaxsim.core.statistics import CONFIDENCE
from jaxsim.envs.recogym import RecoGym
from jaxsim.recommend.checks import to_events
from jaxsim.recommend.events import to_frame
from jaxsim.recommend.logs import generate_events
from jaxsim.recommend.policies import learns, sees_state
from jaxsim.recommend.replay import train_classic
from jaxsim.recommend.simulation import mean_session
from jaxsim.recommend.stepping import Stepper, is_classic, play_user, rules_of


class ClickRate(NamedTuple):
    """A CTR's median and 95% interval, in RecoGym's order."""

    median: float
    low: float
    high: float


def click_rate(clicks: np.ndarray, ads: np.ndarray) -> ClickRate:
    """From each user's clicks and ads: the quantiles of Beta(clicks + 1, misses + 1).

    One user's ads are not independent, so the counts are first divided by the design effect: the
    variance by user over the binomial one, widened for few users (Korn and Graubard, 1998).
    """
    clicks, ads = clicks[ads > 0].astype(float), ads[ads > 0].astype(float)
    users, hits, misses, tail = (
        len(ads),
        clicks.sum(),
        ads.sum() - clicks.sum(),
        (1 - CONFIDENCE) / 2,
    )
    effect = 1.0
    if users > 1 and hits and misses:
        rate = hits / ads.sum()
        by_user = ((clicks - rate * ads) ** 2).sum() * users / (users - 1)
        widening = (special.stdtrit(users - 1, tail) / special.ndtri(tail)) ** 2
        effect = max(1, widening * by_user / (rate * misses))
    quantiles = special.betaincinv(hits / effect + 1, misses / effect + 1, [0.5, tail, 1 - tail])
    return ClickRate(*quantiles.tolist())


def offline_logs(
    env: RecoGym, policy: Any, key: jax.Array, users: int, organic_users: int
) -> pd.DataFrame:
    """The first run of views of `organic_users` users, and then `users` whole ones."""
    users = check_count("num_offline_users", users, low=0)
    organic_users = check_count("num_organic_offline_users", organic_users, low=0)
    check_count("The number of offline users", users + organic_users)
    events = generate_events(env, policy, key, organic_users + users, env.with_ps_all)
    ads_so_far = np.cumsum(events.is_ad)
    browsing_yet = ads_so_far == ads_so_far[events.opens_user][events.user]
    return to_frame(events.select(browsing_yet | (events.user >= organic_users)))


def test_agent(
    env: RecoGym | Stepper,
    agent: Any,
    num_offline_users: int = 1000,
    num_online_users: int = 100,
    num_organic_offline_users: int = 100,
    num_epochs: int = 1,
    *,
    key: jax.Array | None = None,
    logging_policy: Any = None,
) -> ClickRate:
    """Train a copy of the agent on logs, then measure its CTR on fresh users, with no training.

    Args:
        env: The environment.
        agent: Something with `fit(env, logs)`, an agent written for RecoGym, or any other agent,
            which is tested as it is.
        num_offline_users: Users to train on.
        num_online_users: Users to test on.
        num_organic_offline_users: Further users to train on, of whom only the first views are seen.
        num_epochs: How many times to do it all, with new users. The counts are pooled.
        key: The source of all luck. By default, it comes from the env's `random_seed`.
        logging_policy: What chose the offline ads. By default, the env's `agent`, or `Random`.
    """
    counts = num_offline_users, num_online_users, num_organic_offline_users, num_epochs
    table = compare_agents(env, {"": agent}, *counts, key=key, logging_policy=logging_policy)
    return ClickRate(*(float(table[name].iloc[0]) for name in ClickRate._fields))


# Or pytest would run it wherever it is imported.
test_agent.__test__ = False  # type: ignore[attr-defined]


def compare_agents(
    env: RecoGym | Stepper,
    agents: Mapping[str, Any],
    num_offline_users: int = 1000,
    num_online_users: int = 100,
    num_organic_offline_users: int = 100,
    num_epochs: int = 1,
    *,
    key: jax.Array | None = None,
    logging_policy: Any = None,
) -> pd.DataFrame:
    """`test_agent` for each named agent, on the same logs and the same online users.

    Returns:
        A row an agent: `median`, `low`, `high`, `clicks`, `ads`, and whether it is an `oracle`.
    """
    rules = rules_of(env)
    if not isinstance(agents, Mapping) or not agents:
        raise InputTypeError(f"agents must be a dict from names to agents, but it is {agents!r}.")
    if isinstance(num_offline_users, jax.Array):
        raise InputTypeError("num_offline_users must be a whole number. Pass a key as key=key.")
    check_count("num_offline_users", num_offline_users, low=0)
    check_count("num_organic_offline_users", num_organic_offline_users, low=0)
    users = check_count("num_online_users", num_online_users)
    key = jax.random.key(rules.random_seed) if key is None else key
    random.check_key(key)
    mean_session(rules)
    policies = logging_policy, getattr(env, "agent", None), Random()
    policy = next(policy for policy in policies if policy is not None)
    offline = num_offline_users, num_organic_offline_users
    needs_logs = any(map(learns, agents.values())) or (
        any(offline) and any(map(_trains, agents.values()))
    )

    totals: dict[str, list[np.ndarray]] = {name: [] for name in agents}
    for epoch in range(check_count("num_epochs", num_epochs)):
        offline_key, online_key = random.split(random.fold_in(key, epoch))
        logs = offline_logs(rules, policy, offline_key, *offline) if needs_logs else None
        for name, agent in agents.items():
            totals[name].append(_play(rules, _trained(rules, agent, logs), online_key, users))
    rows = {name: _summary(agents[name], *np.hstack(parts)) for name, parts in totals.items()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("agent")


def _trains(agent: Any) -> bool:
    return is_classic(agent) and hasattr(agent, "train")


def _trained(env: RecoGym, agent: Any, logs: pd.DataFrame | None) -> Any:
    if not is_classic(agent):
        return agent.fit(env, logs) if learns(agent) else agent
    agent = copy.deepcopy(agent)
    if logs is not None and _trains(agent):
        train_classic(agent, to_events(logs, with_ps_all=env.with_ps_all))
    return agent


def _play(env: RecoGym, agent: Any, key: jax.Array, users: int) -> np.ndarray:
    """[2, users]: each one's clicks and ads."""
    if not is_classic(agent):
        result = evaluate(env, agent, key, users, max_steps=env.max_steps or MAX_COUNT)
        return np.stack([result.metrics["clicks"], result.metrics["ads"]])
    stepper, totals = Stepper(env, key), np.zeros((2, users), int)
    for user in range(users):
        clicks = [click for _, click, _ in play_user(stepper, agent, user) if click is not None]
        totals[:, user] = sum(clicks), len(clicks)
    return totals


def _summary(agent: Any, clicks: np.ndarray, ads: np.ndarray) -> dict[str, Any]:
    counts = {"clicks": clicks.sum(dtype=int), "ads": ads.sum(dtype=int)}
    return click_rate(clicks, ads)._asdict() | counts | {"oracle": sees_state(agent)}
