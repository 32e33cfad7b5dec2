"""Run a program over many trials: a chunk to a call, on every device.

Each device takes `lanes` trials at once, for up to `rounds` rounds a call. The lanes never change
within a sweep, so neither does its arithmetic; the rounds follow the clock.
"""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import cost, hosts
from jaxsim.core import devices as hardware
from jaxsim.experiments.axes import Rows
from jaxsim.experiments.programs import Program
from jaxsim.experiments.trials import SEED, Trials

# A CPU wants a batch that stays in its cache; an accelerator wants all the lanes it can get.
_CPU_WORKING_BYTES, _CPU_MOST_LANES, _ACCELERATOR_MOST_LANES = 16 * 2**20, 2048, 2**20
_MEMORY_SHARE = 8  # the widest operation takes at most one part in this many
_VECTOR = 16
_MOST_TRIALS_A_CALL, _MOST_BYTES_A_CALL = 2**17, 16 * 2**20  # on a device, past the first round
_PROGRAMS_KEPT = 32


@dataclasses.dataclass(frozen=True)
class Layout:
    devices: int
    lanes: int
    rounds: int

    @property
    def round_size(self) -> int:
        return self.devices * self.lanes


def plan(program: Program, trials: int, devices: int, memory: int, chunk: int | None) -> Layout:
    """The layout for this many trials on devices of this many bytes each. It compiles."""
    layout = _estimate(program, trials, devices, memory, chunk)
    while chunk is None and layout.lanes > 1:
        needed = _bytes_needed(program, layout)
        if needed <= memory // 2:
            break
        layout = Layout(devices, max(1, layout.lanes * (memory // 2) // needed), 1)
    return layout


def _estimate(
    program: Program, trials: int, devices: int, memory: int, chunk: int | None
) -> Layout:
    size = _bytes_per_trial(program)
    if chunk is not None:
        lanes = -(-min(chunk, trials) // devices)
        fix = "Pass a smaller chunk, or none."
        hardware.check_fits(f"A chunk of {chunk:,} trials", lanes * size, memory, fix)
        return Layout(devices, lanes, 1)

    hardware.check_fits("One trial", size, memory, "Use a smaller env, or fewer steps or episodes.")
    most = _ACCELERATOR_MOST_LANES
    if hardware.on_cpu():
        most = min(_CPU_WORKING_BYTES // size, _CPU_MOST_LANES)
    most, share = max(1, min(most, memory // _MEMORY_SHARE // size)), -(-trials // devices)
    lanes = -(-share // -(-share // most))  # Equal rounds leave the fewest lanes idle in the last.
    if lanes > _VECTOR**2:
        lanes += -lanes % _VECTOR
    room = _MOST_BYTES_A_CALL // max(1, cost.size_in_bytes((program.inputs, program.results)))
    rounds = min(-(-share // lanes), min(room, _MOST_TRIALS_A_CALL) // lanes)
    return Layout(devices, lanes, max(1, rounds))


def run(
    program: Program, layout: Layout, key: np.ndarray, trials: Trials, rows: Rows
) -> dict[str, np.ndarray]:
    """The results of these trials, of which there are no more than the layout holds."""
    values = {name: trials.axes[name].array(rows) for name in program.inputs}
    values[SEED] = trials.seeds[rows]
    count = len(values[SEED])
    rounds = -(-count // layout.round_size)
    used = rounds * layout.lanes

    def dealt(column: np.ndarray, like: jax.ShapeDtypeStruct) -> np.ndarray:
        if spare := used * layout.devices - count:  # Spare lanes repeat a trial, which is safe.
            column = np.concatenate([column, np.repeat(column[-1:], spare, axis=0)])
        hands = np.empty(like.shape, like.dtype)
        hands[:, :used] = column.reshape(layout.devices, used, *column.shape[1:])
        return hands

    hands = jax.tree.map(dealt, values, _hand_shapes(program, layout))
    if hardware.spans_hosts(layout.devices):
        hands = hosts.place(hands, hardware.SPLIT, layout.devices)
    results = hosts.fetch(_compiled(program, layout)((key, np.int32(rounds)), hands))
    return {
        name: results[name][:, :used].reshape(used * layout.devices, *like.shape)[:count]
        for name, like in program.results.items()
    }


def _round(program: Program, key: jax.Array, values: dict[str, jax.Array]) -> dict[str, jax.Array]:
    key = jax.random.wrap_key_data(key, impl="threefry2x32")

    def one(values: dict[str, jax.Array]) -> dict[str, jax.Array]:
        axes = {name: values[name] for name in program.inputs}
        return program(jax.random.fold_in(key, values[SEED]), axes)

    return jax.vmap(one)(values)


def _value_shapes(program: Program, *leading: int) -> dict[str, jax.ShapeDtypeStruct]:
    shapes = program.inputs | {SEED: jax.ShapeDtypeStruct((), np.uint32)}
    return {n: jax.ShapeDtypeStruct((*leading, *s.shape), s.dtype) for n, s in shapes.items()}


def _hand_shapes(program: Program, layout: Layout) -> dict[str, jax.ShapeDtypeStruct]:
    return _value_shapes(program, layout.devices, layout.rounds * layout.lanes)


@functools.lru_cache(_PROGRAMS_KEPT)
def _bytes_per_trial(program: Program) -> int:
    def batched(lanes: int) -> Any:
        values = jax.tree.map(jnp.zeros_like, _value_shapes(program, lanes))
        return _round(program, jnp.zeros(2, jnp.uint32), values)

    return cost.bytes_per_lane(batched)


@functools.lru_cache(_PROGRAMS_KEPT)
def _bytes_needed(program: Program, layout: Layout) -> int:
    """On one device, by the compiler's own count, if it gives one."""
    needs = _compiled(program, layout).memory_analysis()
    return needs.temp_size_in_bytes + needs.output_size_in_bytes if needs else 0


@functools.lru_cache(_PROGRAMS_KEPT)
def _compiled(program: Program, layout: Layout) -> Any:
    def work(shared: tuple[jax.Array, jax.Array], hand: dict[str, jax.Array]) -> Any:
        key, rounds = shared
        if layout.rounds == 1:
            return _round(program, key, hand)

        def play(index: jax.Array, results: dict[str, jax.Array]) -> dict[str, jax.Array]:
            first = index * layout.lanes
            values = {
                n: jax.lax.dynamic_slice_in_dim(v, first, layout.lanes) for n, v in hand.items()
            }
            return {
                name: jax.lax.dynamic_update_slice_in_dim(results[name], new, first, 0)
                for name, new in _round(program, key, values).items()
            }

        rows = layout.rounds * layout.lanes
        blank = {n: jnp.zeros((rows, *r.shape), r.dtype) for n, r in program.results.items()}
        return jax.lax.fori_loop(0, rounds, play, blank)

    call = jax.jit(hardware.per_device(work, layout.devices))
    shared = jax.ShapeDtypeStruct((2,), np.uint32), jax.ShapeDtypeStruct((), np.int32)
    return call.lower(shared, _hand_shapes(program, layout)).compile()
