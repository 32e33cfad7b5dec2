"""Logs and online tests beside the original RecoGym, which uv installs on first use."""

import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path

import jax
import pyarrow.parquet as pq

import jaxsim
from benchmarks.original_recogym import last_view_agent, time_original
from benchmarks.timing import Comparison, Rate, time_compiled_calls
from jaxsim import recommend
from jaxsim.recommend import classic

PEER, SECONDS = "recogym 0.1.3.0", 1.5
# Products: our users, the original's users, and the target.
SIZES = {10: (20_000, 400, 200), 1000: (5000, 300, 50), 10_000: (1000, 100, 20)}


def _logs(env: jaxsim.Env, agent: object, users: int) -> int:
    return len(recommend.generate_logs(env, agent, jax.random.key(0), users, progress=False))


def _parquet(env: jaxsim.Env, users: int) -> int:
    with tempfile.TemporaryDirectory() as folder:
        agent, key, out = recommend.Random(), jax.random.key(0), Path(folder, "logs.parquet")
        recommend.generate_logs(env, agent, key, users, out=out, progress=False)
        return pq.read_metadata(out).num_rows


def _evaluate(env: jaxsim.Env, users: int) -> int:
    result = jaxsim.evaluate(env, recommend.Random(), jax.random.key(0), users, progress=False)
    return int((result.metrics["views"] + result.metrics["ads"]).sum())


def _test_agent(env: jaxsim.Env, agent: object, users: int) -> int:
    recommend.test_agent(env, agent, users, users, 0)
    return 2 * users


def _time(work: object, *arguments: object) -> Rate:
    return time_compiled_calls(functools.partial(work, *arguments), SECONDS)


def run() -> Iterator[Comparison]:
    uniform = recommend.Random()
    for products, (users, peer_users, target) in SIZES.items():
        env = jaxsim.make("recogym", num_products=products)
        peer = Rate(*time_original("logs", products, peer_users))
        rows = {f"DataFrame of {users:,} users": (_time(_logs, env, uniform, users), target)}
        if products == 10:
            rows["DataFrame of 1,000 users"] = _time(_logs, env, uniform, 1000), None
            rows["Parquet"] = _time(_parquet, env, users), None
        if products <= 1000:
            rows["per-user popularity"] = _time(_logs, env, recommend.UserPopularity(), users), None
            rows["evaluate"] = _time(_evaluate, env, users), None
        for name, (ours, least) in rows.items():
            work = f"recogym, {products:,} products: {name}"
            yield Comparison(work, "events", ours, PEER, peer, least)

    env, peer = jaxsim.make("recogym"), Rate(*time_original("test_agent", 10, 200))
    agents = {
        "an agent in plain Python": last_view_agent(classic.Agent, None),
        "organic count": recommend.OrganicCount(),
    }
    for name, agent in agents.items():
        ours = _time(_test_agent, env, agent, 1000)
        yield Comparison(f"recogym, test_agent: {name}", "users", ours, PEER, peer, 2)
