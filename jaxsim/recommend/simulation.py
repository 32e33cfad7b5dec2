"""Drive the lanes, and turn their interleaved records into whole users, in order."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from jaxsim.core import devices as hardware
from jaxsim.core.actor import Actor
from jaxsim.core.batch import seed_from
from jaxsim.core.errors import InputError
from jaxsim.envs.recogym import RecoGym
from jaxsim.recommend import lanes as engine
from jaxsim.recommend.events import Events
from jaxsim.recommend.lanes import CLICKED_AD, NOBODY, VIEW, Records, Shape

# A CPU wants few lanes, so that little idles while the last users finish. A GPU wants many.
_CPU_LANES, _CPU_FEWEST_LANES, _CPU_WORKING_BYTES = 256, 16, 16 * 2**20
_ACCELERATOR_LANES, _MEMORY_SHARE = 2**15, 32
_ROUNDS, _PS_ALL_ENTRIES_A_CALL = 64, 2**21
# Users that have finished wait for earlier ones. Gathering this many times as many rows as were
# held back before sorting again keeps the cost of the waiting rows small.
_GATHER_FACTOR = 4
# So each lane keeps about this many sessions waiting, and long or wide ones call for fewer lanes.
_SESSIONS_WAITING, _CPU_WAITING_BYTES = 20, 2**27
_ROW_BYTES, _PROBABILITY_BYTES = 32, 16
_LONGEST_MEAN_SESSION = 10**7  # events

_seed_from = jax.jit(seed_from)


def simulate(
    env: RecoGym, agent: Any, key: jax.Array, users: int, with_ps_all: bool
) -> Iterator[Events]:
    """The events of users 0 to `users` - 1, in chunks of whole users."""
    actor, count = Actor.of(env, agent), np.uint32(users)
    shape = _plan(env, users, with_ps_all)
    lanes = engine.open_lanes(actor, _seed_from(key), count, shape)
    running = engine.play(actor, lanes, count, shape)
    waiting: list[Records] = []
    first, rows, enough = 0, 0, 0
    while first < users:
        lanes, (table, lowest) = running
        unfinished = min(int(np.asarray(lowest).min()), users)
        if unfinished < users:  # The device plays on while the host sorts.
            running = engine.play(actor, lanes, count, shape)
        block = _each(lambda column: np.asarray(column).reshape(-1, *column.shape[3:]), table)
        waiting.append(block)
        rows += len(block.user)
        if unfinished == users or (unfinished > first and rows >= enough):
            merged = _each(lambda *columns: np.concatenate(columns), *waiting)
            yield _to_events(_sorted(merged, first, unfinished), env.num_products)
            held = np.flatnonzero((merged.user >= unfinished) & (merged.user != NOBODY))
            waiting, first, rows = [_rows(merged, held)], unfinished, len(held)
            enough = _GATHER_FACTOR * rows


def mean_session(env: RecoGym) -> float:
    """The mean number of events of a user who never clicks. Refuses users who never leave."""
    to_ads, to_shop = float(env.prob_organic_to_bandit), float(env.prob_bandit_to_organic)
    shop_exit = to_ads + float(env.prob_leave_organic)
    ads_exit = to_shop + float(env.prob_leave_bandit)
    length = 1 / shop_exit
    if to_ads > 0:
        leaving = shop_exit * ads_exit - to_ads * to_shop
        length = (ads_exit + to_ads) / leaving if leaving > 0 else float("inf")
    if env.max_steps is not None:
        length = min(length, 1 / shop_exit + env.max_steps * (1 + to_shop / shop_exit))
    if length > _LONGEST_MEAN_SESSION:
        raise InputError(
            f"Users would stay for {length:,.0f} events on average, and the limit is "
            f"{_LONGEST_MEAN_SESSION:,}. Raise prob_leave_organic or prob_leave_bandit, or set "
            "max_steps."
        )
    return length


def _plan(env: RecoGym, users: int, with_ps_all: bool) -> Shape:
    lane_bytes = 4 * (env.num_products + env.K)
    if hardware.on_cpu():
        lanes = min(max(_CPU_WORKING_BYTES // lane_bytes, _CPU_FEWEST_LANES), _CPU_LANES)
        room = _CPU_WAITING_BYTES
    else:
        fitting = max(1, hardware.device_memory() // _MEMORY_SHARE // lane_bytes)
        lanes = min(_ACCELERATOR_LANES, fitting, 1 << (users - 1).bit_length())
        room = hardware.host_memory() // _MEMORY_SHARE
    row_bytes = _ROW_BYTES + with_ps_all * _PROBABILITY_BYTES * env.num_products
    affordable = max(1, int(room / (_SESSIONS_WAITING * mean_session(env) * row_bytes)))
    # A power of two, so that nearby coefficients share a compiled program.
    lanes = min(lanes, 1 << (affordable.bit_length() - 1))
    devices, rounds = hardware.device_count(None), _ROUNDS
    if with_ps_all:
        entries_a_round = devices * lanes * engine.TICKS_A_ROUND * env.num_products
        rounds = min(max(1, _PS_ALL_ENTRIES_A_CALL // entries_a_round), rounds)
    return Shape(devices, lanes, rounds, with_ps_all)


def _each(function: Any, *tables: Records) -> Records:
    return jax.tree.map(function, *tables)


def _rows(table: Records, rows: np.ndarray) -> Records:
    return _each(lambda column: column.take(rows, axis=0), table)


def _sorted(table: Records, first: int, stop: int) -> Records:
    """The rows of users `first` to `stop` - 1, each put straight in its place."""
    rows = np.flatnonzero(table.user < stop)
    user = table.user[rows].astype(np.intp) - first
    lengths = np.bincount(user)
    order = np.empty_like(rows)
    order[(lengths.cumsum() - lengths)[user] + table.place[rows]] = rows
    return _rows(table._replace(place=None), order)


def _to_events(table: Records, products: int) -> Events:
    is_ad = table.kind != VIEW
    possible = (table.ps > 0) & (table.ps <= 1) & (table.product >= 0) & (table.product < products)
    if (wrong := is_ad & ~possible).any():
        row = wrong.argmax()
        raise InputError(
            f"The policy showed product {table.product[row]} to user {table.user[row]} "
            f"with probability {table.ps[row]}. It must draw one of products 0 to {products - 1} "
            "from the distribution that its `probabilities` returns."
        )

    def widen(chances: np.ndarray) -> np.ndarray:
        """To float64, in which the uniform policy's 0.1 is not to read 0.10000000149."""
        return np.where(chances == np.float32(1 / products), np.float64(1 / products), chances)

    return Events(
        time=table.time,
        user=table.user.astype(np.int64),
        is_ad=is_ad,
        product=table.product,
        click=table.kind == CLICKED_AD,
        ps=np.where(is_ad, widen(table.ps), np.nan),
        ps_all=None if table.ps_all is None else widen(table.ps_all),
    )
