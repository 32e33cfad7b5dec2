"""Simulate a log under any policy, into memory or into a Parquet file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, overload

import jax
import pandas as pd
import pyarrow.parquet as pq

from jaxsim.core import random
from jaxsim.core.atomic import atomic_path
from jaxsim.core.devices import check_fits, host_memory
from jaxsim.core.errors import InputError, check_count
from jaxsim.core.files import Place, check_writable
from jaxsim.core.progress import progress_bar
from jaxsim.envs.recogym import RecoGym
from jaxsim.recommend.events import SCHEMA, Events, concatenate, to_arrow, to_frame
from jaxsim.recommend.policies import with_probabilities
from jaxsim.recommend.replay import log_classic
from jaxsim.recommend.simulation import mean_session, simulate
from jaxsim.recommend.stepping import Stepper, is_classic, rules_of

_BYTES_AN_EVENT, _BYTES_A_PROBABILITY = 80, 24  # at the peak of building a DataFrame


@overload
def generate_logs(
    env: RecoGym | Stepper,
    agent: Any,
    key: jax.Array,
    users: int = 1000,
    *,
    with_ps_all: bool | None = None,
    out: None = None,
    progress: bool | None = None,
) -> pd.DataFrame: ...
@overload
def generate_logs(
    env: RecoGym | Stepper,
    agent: Any,
    key: jax.Array,
    users: int = 1000,
    *,
    with_ps_all: bool | None = None,
    out: Place,
    progress: bool | None = None,
) -> Path: ...
def generate_logs(
    env: RecoGym | Stepper,
    agent: Any,
    key: jax.Array,
    users: int = 1000,
    *,
    with_ps_all: bool | None = None,
    out: Place | None = None,
    progress: bool | None = None,
) -> pd.DataFrame | Path:
    """A row for each view and ad of `users` users, by user and time, with RecoGym's columns.

    User i meets the luck of episode i in `evaluate` under the same key.

    Args:
        env: The environment.
        agent: The logging policy: an agent with `probabilities`, one that draws nothing, or one
            written for RecoGym.
        key: The source of all luck.
        users: How many to play, each until they leave.
        with_ps_all: Whether `ps-a` holds every product's probability. By default, as the env says.
        out: A Parquet file to stream to, in bounded memory. Its path is returned.
        progress: Whether to show a bar. By default, on a terminal.
    """
    env, users = rules_of(env), check_count("users", users)
    with_ps_all = env.with_ps_all if with_ps_all is None else with_ps_all
    if out is not None:
        return _write_parquet(_stream(env, agent, key, users, with_ps_all, progress), out)
    return to_frame(generate_events(env, agent, key, users, with_ps_all, progress))


def generate_events(
    env: RecoGym,
    agent: Any,
    key: jax.Array,
    users: int,
    with_ps_all: bool,
    progress: bool | None = None,
) -> Events:
    size = _BYTES_AN_EVENT + with_ps_all * env.num_products * _BYTES_A_PROBABILITY
    fix = "Use fewer users, or stream them to a file with generate_logs(..., out='logs.parquet')."
    check_fits(f"A log of {users:,} users", users * mean_session(env) * size, host_memory(), fix)
    return concatenate(list(_stream(env, agent, key, users, with_ps_all, progress)))


def _stream(
    env: RecoGym, agent: Any, key: jax.Array, users: int, with_ps_all: bool, progress: bool | None
) -> Iterator[Events]:
    random.check_key(key)
    mean_session(env)
    if is_classic(agent):
        chunks = log_classic(Stepper(env, key), agent, users, with_ps_all)
    else:
        chunks = simulate(env, with_probabilities(env, agent), key, users, with_ps_all)
    with progress_bar("Users", users, progress) as report:
        for chunk in chunks:
            report(int(chunk.user[-1]) + 1)
            yield chunk


def _write_parquet(chunks: Iterator[Events], out: Place) -> Path:
    path = check_writable(out)
    if path.suffix.lower() not in (".parquet", ".pq"):
        raise InputError(
            f"out must be a .parquet file, but it is {out}. For CSV, leave out unset and call "
            "to_csv on the result."
        )
    with (
        atomic_path(path) as temporary,
        pq.ParquetWriter(temporary, SCHEMA, write_statistics=["u"]) as writer,
    ):
        for chunk in chunks:
            writer.write_table(to_arrow(chunk))
    return path
