"""Play an exact number of episodes, each to its end, on every device."""

import dataclasses
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import batch as batches
from jaxsim.core import cost, hosts, queue
from jaxsim.core import devices as hardware
from jaxsim.core.actor import Actor
from jaxsim.core.devices import check_fits, per_device
from jaxsim.core.env import Agent, Env
from jaxsim.core.errors import MAX_COUNT, InputError, check_count
from jaxsim.core.progress import progress_bar
from jaxsim.core.pytree import PyTree, under_transform
from jaxsim.core.queue import Outcomes, Queue
from jaxsim.core.statistics import mean_interval

ENDLESS_STEPS = 100_000

# A CPU wants a batch that stays in its cache; an accelerator wants all the lanes it can get.
_CPU_WORKING_BYTES, _CPU_FEWEST_LANES, _CPU_MOST_LANES = 16 * 2**20, 32, 2048
_ACCELERATOR_MOST_LANES = 2**19
# Lanes idle while the last episodes end. Where that is costly, each plays several in turn.
_COSTLY_LANE_BYTES, _EPISODES_A_COSTLY_LANE = 16 * 2**10, 8
_MEMORY_SHARE = 8  # lanes, and outcomes, each take at most one part in this many
_MOST_ROWS, _FEWEST_ROWS = 2**20, 1024
_SECONDS_A_CALL = 0.5  # between looks at the progress, and at Ctrl-C
_FASTEST_GROWTH = 64  # of the steps a call, from one call to the next


class Evaluation(PyTree):
    """One entry an episode, in the order of their numbers. NumPy arrays, unless traced."""

    returns: Any  # in a two-player game, from player 0's side
    lengths: Any
    truncated: Any  # cut off by the time limit
    metrics: dict[str, Any]  # of the final states
    states: Any  # the final states if asked for, else None
    seconds: Any  # spent playing, without compilation; None if traced

    @property
    def mean(self) -> Any:
        """The mean return."""
        return self.returns.mean()

    @property
    def interval(self) -> tuple[Any, Any]:
        """The 95% confidence interval of the mean."""
        return mean_interval(self.returns)


@dataclasses.dataclass(frozen=True)
class _Plan:
    devices: int
    lanes: int  # on each device
    rows: int  # the most episodes that a device plays in one chunk
    keep_states: bool


def evaluate(
    env: Env,
    agent: Agent,
    key: jax.Array,
    episodes: int = 100,
    *,
    max_steps: int | None = None,
    final_states: bool = False,
    lanes: int | None = None,
    devices: int | None = None,
    progress: bool | None = None,
    label: str | None = None,
) -> Evaluation:
    """Play episodes 0 to `episodes` - 1. Each one's luck depends on `key` and its number alone.

    Inside `jit` or `vmap` it runs on one device, and an episode that never ends returns NaN.

    Args:
        env: The environment.
        agent: Called as `agent(env, state, key)`.
        key: The source of all luck.
        episodes: How many to play.
        max_steps: Overrides the env's. With neither, an episode past 100,000 steps is an error.
        final_states: Whether to keep each episode's last state.
        lanes: Episodes in play at once on each device. By default, what suits the hardware.
        devices: How many local devices to use. By default, all the devices of all hosts.
        progress: Whether to show a bar. By default, on a terminal.
        label: The bar's label.
    """
    env = getattr(env, "unshaped", env)  # The score is the true one, whatever a learner is paid.
    actor = Actor.checked(env, agent, key)
    episodes = check_count("episodes", episodes)
    max_steps = env.max_steps if max_steps is None else check_count("max_steps", max_steps)
    seed = _seed_from(key)
    if under_transform():
        plan = _plan(actor, episodes, lanes, 1, final_states)
        return _evaluate_traced(actor, seed, episodes, max_steps, plan)

    used = hardware.job_devices(devices, lambda count: count <= episodes)
    hosts.check_same("evaluate", (actor, seed, episodes, max_steps), used)
    plan = hosts.from_leader(lambda: _plan(actor, episodes, lanes, used, final_states), used)
    chunks = -(-episodes // (plan.devices * plan.rows))
    bounds = np.linspace(0, episodes, chunks * plan.devices + 1).round().astype(np.int32)
    spans = np.stack([bounds[:-1], bounds[1:]], axis=1).reshape(chunks, plan.devices, 2)
    parts, seconds = [], 0.0
    with progress_bar(label or type(env).__name__, episodes, progress) as report:
        for chunk in spans:
            report(int(chunk[0, 0]), "compiling")
            outcomes, spent = _play_chunk(actor, seed, chunk, max_steps, plan, report)
            parts += outcomes
            seconds += spent
    whole = jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)
    return Evaluation(**vars(whole) | {"returns": whole.returns.astype(float)}, seconds=seconds)


_seed_from = jax.jit(batches.seed_from)


@jax.jit(static_argnames="keep_states")
def _footprint(actor: Actor, keep_states: bool) -> "_Footprint":
    """The sizes are static, so `jit` remembers them for each shape of actor."""

    def begin(lanes: int) -> batches.Batch:
        episode = jnp.arange(lanes, dtype=jnp.uint32)
        return batches.start(actor.env, jnp.zeros(2, jnp.uint32), episode)

    def play(lanes: int) -> Any:
        batch = begin(lanes)
        return queue.play_step(actor, batch, actor.start(batch))

    outcome = jax.eval_shape(lambda: queue.outcomes_of(actor, begin(1), keep_states))
    return _Footprint(lane=cost.bytes_per_lane(play), outcome=cost.size_in_bytes(outcome))


class _Footprint(PyTree):
    lane: int  # bytes
    outcome: int


def _plan(actor: Actor, episodes: int, lanes: int | None, devices: int, keep_states: bool) -> _Plan:
    size = _footprint.eval_shape(actor, keep_states)
    # The outcomes are held twice while their chunks are joined.
    needed, fix = 2 * episodes * size.outcome, "Play fewer, in several calls with different keys."
    check_fits(f"Keeping {episodes:,} episodes", needed, hardware.host_memory(), fix)

    share, memory = -(-episodes // devices), hardware.device_memory()
    if lanes is None:
        lanes = _ACCELERATOR_MOST_LANES
        if hardware.on_cpu():
            lanes = min(max(_CPU_WORKING_BYTES // size.lane, _CPU_FEWEST_LANES), _CPU_MOST_LANES)
            if size.lane > _COSTLY_LANE_BYTES:
                lanes = min(lanes, max(share // _EPISODES_A_COSTLY_LANE, _CPU_FEWEST_LANES))
        lanes = max(1, min(lanes, memory // _MEMORY_SHARE // size.lane))
    lanes = min(check_count("lanes", lanes), share)
    fix = "Use fewer lanes, or a smaller env or search."
    check_fits(f"Playing {lanes:,} episodes at once", lanes * size.lane, memory, fix)

    # Rounding up lets nearby episode counts share a compiled program.
    rows = min(max(1 << (share - 1).bit_length(), _FEWEST_ROWS), _MOST_ROWS)
    rows = max(lanes, min(rows, memory // _MEMORY_SHARE // size.outcome))
    return _Plan(devices, lanes, rows, keep_states)


@jax.jit(static_argnames=("episodes", "max_steps", "plan"))
def _evaluate_traced(
    actor: Actor, seed: jax.Array, episodes: int, max_steps: int | None, plan: _Plan
) -> Evaluation:
    span = jnp.array([0, episodes], jnp.int32)
    opened = queue.open_queue(actor, seed, span, plan.lanes, episodes, plan.keep_states)
    limit = jnp.int32(max_steps or ENDLESS_STEPS)
    whole = queue.work(actor, opened, limit, jnp.int32(MAX_COUNT)).outcomes
    if max_steps is None:
        whole = whole.replace(returns=jnp.where(whole.truncated, jnp.nan, whole.returns))
    return Evaluation(**vars(whole), seconds=None)


@jax.jit(static_argnames="plan")
def _open(actor: Actor, seed: jax.Array, spans: jax.Array, plan: _Plan) -> Queue:
    def open_one(shared: tuple[Actor, jax.Array], span: jax.Array) -> Queue:
        return queue.open_queue(*shared, span, plan.lanes, plan.rows, plan.keep_states)

    return per_device(open_one, plan.devices)((actor, seed), spans)


@jax.jit(static_argnames="devices", donate_argnames="queues")
def _work(
    actor: Actor, queues: Queue, limit: jax.Array, budget: jax.Array, devices: int
) -> tuple[Queue, tuple[jax.Array, ...]]:
    """Also returns each device's episodes ended, its steps taken, and if any was cut off."""

    def work_one(shared: tuple[Actor, jax.Array, jax.Array], own: Queue) -> Any:
        actor, limit, budget = shared
        own = queue.work(actor, own, limit, budget)
        ended = own.upcoming - own.first - own.occupied.sum(dtype=jnp.int32)
        playing = jnp.where(own.occupied, own.batch.steps, 0)
        steps = own.outcomes.lengths.sum(dtype=jnp.float32) + playing.sum(dtype=jnp.float32)
        return own, (ended, steps, own.outcomes.truncated.any())

    return per_device(work_one, devices)((actor, limit, budget), queues)


def _play_chunk(
    actor: Actor,
    seed: jax.Array,
    spans: np.ndarray,
    max_steps: int | None,
    plan: _Plan,
    report: Callable[..., None],
) -> tuple[list[Outcomes], float]:
    """Each device's outcomes for its row of `spans`, and the seconds that they took."""
    limit, counts = np.int32(max_steps or ENDLESS_STEPS), spans[:, 1] - spans[:, 0]
    # A call with no budget compiles the program and plays nothing, which keeps the clock honest.
    queues, status = _work(actor, _open(actor, seed, spans, plan), limit, np.int32(0), plan.devices)
    ended = hosts.fetch(status[0])
    began, budget = time.perf_counter(), 1
    while ended.sum() < counts.sum():
        call_began = time.perf_counter()
        queues, status = _work(actor, queues, limit, np.int32(budget), plan.devices)
        ended, steps, cut_off = hosts.fetch(status)
        if max_steps is None and cut_off.any():
            raise InputError(
                f"An episode of {type(actor.env).__name__} has not ended after "
                f"{ENDLESS_STEPS:,} steps. Set max_steps to cut episodes off."
            )
        note = f"{np.sum(steps, dtype=np.int64):,} {actor.env.step_name}s"
        report(int(spans[0, 0] + ended.sum()), note)
        growth = min(_FASTEST_GROWTH, _SECONDS_A_CALL / (time.perf_counter() - call_began))
        budget = min(max(1, int(budget * growth)), MAX_COUNT)
    tables = hosts.fetch(queues.outcomes)
    return [_rows(tables, *own) for own in enumerate(counts)], time.perf_counter() - began


def _rows(tables: Outcomes, device: int, count: int) -> Outcomes:
    return jax.tree.map(lambda table: table[device, :count], tables)
