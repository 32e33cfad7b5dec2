"""Play users event by event, many at once, and record every event. A lane holds one user."""

from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import batch as batches
from jaxsim.core.actor import Actor, Memory
from jaxsim.core.batch import Batch
from jaxsim.core.devices import per_device
from jaxsim.core.pytree import PyTree, where
from jaxsim.envs.recogym import RecoGym, events
from jaxsim.envs.recogym.env import State
from jaxsim.envs.recogym.events import BANDIT, LEFT, ORGANIC
from jaxsim.recommend import luck

VIEW, AD, CLICKED_AD = range(3)
NOBODY = np.uint32(2**32 - 1)
# Bringing new users in costs half as much as an event, so it happens once in this many ticks.
TICKS_A_ROUND = 4


class Shape(NamedTuple):
    devices: int
    lanes: int  # on each device
    rounds: int  # the most in one call
    with_ps_all: bool


class Records(NamedTuple):
    """Every field has the leading axes [ticks, lanes]."""

    user: Any  # uint32; NOBODY where the lane was idle
    place: Any  # int32: how many of the user's events came before
    time: Any  # float32
    kind: Any  # int8: VIEW, AD or CLICKED_AD
    product: Any  # int32
    ps: Any  # float32
    ps_all: Any  # float32 [P], or None


class Lanes(PyTree):
    """One device's users. Of D devices, device d plays users d, d + D, and so on."""

    batch: Batch  # its `episode` is the user's number, and its `steps` counts ads
    upcoming: jax.Array  # uint32: the next user to arrive
    memory: Memory
    last_ad: Any  # if the agent remembers: the state, step, action and click of the latest ad


@jax.jit(static_argnames="shape")
def open_lanes(actor: Actor, seed: jax.Array, users: jax.Array, shape: Shape) -> Lanes:
    def open_one(shared: Any, device: jax.Array) -> Lanes:
        actor, seed, users = shared
        number = device + shape.devices * jnp.arange(shape.lanes, dtype=jnp.uint32)
        state = jax.vmap(lambda n: _arrive(actor.env, seed, users, n))(number)
        steps, returns = state.user.ads, jnp.zeros(shape.lanes, jnp.float32)
        era = jnp.zeros_like(number)
        batch = Batch(state=state, steps=steps, returns=returns, episode=number, era=era, seed=seed)
        last_ad = (state, steps, state.ad, returns) if actor.remembers else None
        upcoming = number[-1] + shape.devices
        return Lanes(batch=batch, upcoming=upcoming, memory=actor.start(batch), last_ad=last_ad)

    devices = jnp.arange(shape.devices, dtype=jnp.uint32)
    return per_device(open_one, shape.devices)((actor, seed, users), devices)


@jax.jit(static_argnames="shape", donate_argnames="lanes")
def play(
    actor: Actor, lanes: Lanes, users: jax.Array, shape: Shape
) -> tuple[Lanes, tuple[Records, jax.Array]]:
    """Also returns, for each device, the records and the lowest number of an unfinished user."""

    def play_one(shared: Any, lanes: Lanes) -> Any:
        actor, users = shared

        def tick(row: jax.Array, carry: tuple[Lanes, Records]) -> tuple[Lanes, Records]:
            lanes, records = _play_event(actor, carry[0], shape.with_ps_all)
            return lanes, jax.tree.map(lambda rows, new: rows.at[row].set(new), carry[1], records)

        def play_round(carry: tuple[jax.Array, Lanes, Records]) -> tuple[jax.Array, Lanes, Records]:
            row, stop = carry[0], carry[0] + TICKS_A_ROUND
            lanes, table = jax.lax.fori_loop(row, stop, tick, carry[1:])
            return stop, _replace_leavers(actor, lanes, users, shape.devices), table

        def busy(carry: tuple[jax.Array, Lanes, Records]) -> jax.Array:
            return (carry[0] < ticks) & (carry[1].batch.episode.min() < users)

        ticks = shape.rounds * TICKS_A_ROUND
        row = jax.eval_shape(lambda: _play_event(actor, lanes, shape.with_ps_all)[1])
        table = jax.tree.map(lambda leaf: jnp.zeros((ticks, *leaf.shape), leaf.dtype), row)
        table = table._replace(user=table.user + NOBODY)
        _, lanes, table = jax.lax.while_loop(busy, play_round, (jnp.int32(0), lanes, table))
        return lanes, (table, lanes.batch.episode.min())

    return per_device(play_one, shape.devices)((actor, users), lanes)


def _dismiss(state: State, leaves: jax.Array) -> State:
    return state.replace(user=state.user.replace(phase=jnp.where(leaves, LEFT, state.user.phase)))


def _arrive(env: Any, seed: jax.Array, users: jax.Array, number: jax.Array) -> State:
    return _dismiss(env.arrive(luck.arrival_key(seed, number)), number >= users)


def _cut_off(env: RecoGym, state: State) -> State:
    if env.max_steps is None:
        return state
    return _dismiss(state, (state.user.phase == BANDIT) & (state.user.ads >= env.max_steps))


def _play_event(actor: Actor, lanes: Lanes, with_ps_all: bool) -> tuple[Lanes, Records]:
    env, batch, before = cast(RecoGym, actor.env), lanes.batch, lanes.batch.state.user
    ads = actor.act(lanes.memory, batch).astype(jnp.int32)
    chances = actor.probabilities(lanes.memory, batch).astype(jnp.float32)

    def play_one(state: Any, ad: jax.Array, number: jax.Array) -> tuple[Any, jax.Array]:
        key = luck.event_key(batch.seed, number, state.user)
        user, outcome = events.event(env, state.user, ad, key)
        return state.after_event(user), outcome.click

    state, click = jax.vmap(play_one)(batch.state, ads, batch.episode)
    shown = before.phase == BANDIT
    records = Records(
        user=jnp.where(before.phase == LEFT, NOBODY, batch.episode),
        place=before.views + before.ads,
        time=before.time,
        kind=shown.astype(jnp.int8) + click,
        product=jnp.where(shown, ads, state.user.last_view),
        ps=jax.vmap(lambda row, ad: row[ad])(chances, ads),
        ps_all=chances if with_ps_all else None,
    )
    lanes = lanes.replace(batch=batch.replace(state=_cut_off(env, state), steps=state.user.ads))
    if actor.remembers:
        # As in the driver, the agent learns of an ad once the views that follow it are over.
        this_ad = batch.state, batch.steps, ads, click.astype(jnp.float32)
        state_then, steps_then, ads, reward = last_ad = where(shown, this_ad, lanes.last_ad)
        then = batch.replace(state=state_then, steps=steps_then)
        updated = actor.update(lanes.memory, then, ads, reward, state)
        due = (state.user.phase != ORGANIC) & (state.user.ads > 0)
        lanes = lanes.replace(memory=where(due, updated, lanes.memory), last_ad=last_ad)
    return lanes, records


def _replace_leavers(actor: Actor, lanes: Lanes, users: jax.Array, devices: int) -> Lanes:
    batch = lanes.batch
    gone = (batch.state.user.phase == LEFT) & (batch.episode < users)
    arrivals = jnp.cumsum(gone, dtype=jnp.uint32)
    number = jnp.where(gone, lanes.upcoming + devices * (arrivals - 1), batch.episode)
    state = batches.refresh(
        batch.state, gone, lambda n: _arrive(actor.env, batch.seed, users, n), number
    )
    batch = batch.replace(state=state, steps=state.user.ads, episode=number)
    return lanes.replace(
        batch=batch,
        upcoming=lanes.upcoming + devices * arrivals[-1],
        memory=actor.restart(lanes.memory, batch, gone),
    )
