"""Compile for an H100 with no GPU present, and count the kernels that a step would launch.

It needs JAX's CUDA plugin, from the `cuda` extra. It counts launches; it measures no speed.
"""

import argparse
import dataclasses
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import jax
from jax.experimental import topologies

import jaxsim
from jaxsim.core.devices import one_device
from jaxsim.core.random_play import random_action

# The figures are those of XLA's own description of the H100 SXM.
H100 = """
platform_name: "CUDA"  device_description_str: "H100"  dnn_version_info { major: 9 minor: 10 }
gpu_device_info {
  cuda_compute_capability { major: 9 }
  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  device_memory_size: 84942979072  memory_bandwidth: 3352320000000  l2_cache_size: 52428800
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472
  registers_per_core_limit: 65536  registers_per_block_limit: 65536
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
}
"""
_LAUNCH = re.compile(r"[\]})] (?:fusion|custom-call|sort|copy)\(")


@dataclasses.dataclass
class Launches:
    kernels: int = 0
    loops: list[tuple[int | None, "Launches"]] = dataclasses.field(default_factory=list)

    def __str__(self) -> str:
        """As in "12 + n x (3)", where the data decides n, so the host waits on every trip."""
        loops = (f"{trips or 'n'} x ({body})" for trips, body in self.loops)
        return " + ".join([str(self.kernels), *loops])


def count(module: str) -> Launches:
    """Of an optimised HLO module. A branch counts as the longest of its arms."""
    bodies = dict(re.findall(r"^(?:ENTRY )?%(\S+) [^\n]*\{\n(.*?)^\}", module, re.M | re.S))

    def of(*names: str) -> Launches:
        total = Launches()
        for line in (line for name in names for line in bodies[name].splitlines()):
            total.kernels += bool(_LAUNCH.search(line))
            if loop := re.search(r" while\(.*condition=%([^\s,]+), body=%([^\s,]+)", line):
                trips = re.search(r'"known_trip_count":\{"n":"(\d+)"', line)
                # Where the count is known, the host does not run the condition.
                total.loops.append(
                    (int(trips[1]), of(loop[2])) if trips else (None, of(*loop.groups()))
                )
            elif re.search(r" (?:call|conditional|async-start)\(", line):
                called = re.findall(r"%([^\s,}]+)", line.partition("), ")[2])
                arms = (of(name) for name in called if name in bodies)
                longest = max(arms, key=lambda arm: (len(arm.loops), arm.kernels))
                total.kernels += longest.kernels
                total.loops += longest.loops
        return total

    return of(re.findall(r"^ENTRY %(\S+)", module, re.M)[0])


def _step(name: str, lanes: int, agent: str | None = None, **settings: Any) -> tuple[Any, ...]:
    """A step of `VectorEnv` with its resets; with an agent, the choice of actions too."""
    env, key = jaxsim.make(name, **settings), jax.random.key(0)
    vector = jaxsim.VectorEnv(env, lanes)
    batch, _ = jax.eval_shape(vector.reset, key)
    player = jaxsim.agents.make(agent, env) if agent else random_action

    def choose(batch: Any, key: jax.Array) -> Any:
        return jax.vmap(partial(player, env))(batch.state, jaxsim.random.split(key, lanes))

    def step(batch: Any, actions: Any) -> Any:
        batch, result = vector.step(batch, actions)
        return batch, result.observation, result.reward, result.done, result.legal

    if agent:
        return lambda batch, key: step(batch, choose(batch, key)), batch, key
    return step, batch, jax.eval_shape(choose, batch, key)


def _ppo() -> tuple[Any, ...]:
    trainer = jaxsim.learn.PPO(total_steps=2 * 32 * 4096, num_envs=4096)
    return partial(trainer.train, jaxsim.make("four_rooms")), jax.random.key(0)


WORK: dict[str, Callable[[], tuple[Any, ...]]] = {
    **{name: partial(_step, name, 65_536) for name in jaxsim.env_names()},
    "society": partial(_step, "society", 1, num_users=65_536),
    "mcts": partial(_step, "connect_four", 4096, "mcts"),
    "ppo": _ppo,
}


def compile_for_h100(name: str) -> str:
    topology = topologies.get_topology_desc(platform="cuda", target_config=H100, topology="1x1x1")
    place = jax.sharding.SingleDeviceSharding(topology.devices[0])
    # jaxsim sizes its lanes and chunks by the default back end.
    with mock.patch("jax.default_backend", return_value="gpu"), one_device():
        function, *arguments = WORK[name]()
        shapes = jax.tree.map(
            lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=place), arguments
        )
        return jax.jit(function).lower(*shapes).compile({"xla_gpu_autotune_level": 0}).as_text()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu_kernels", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: {' '.join(WORK)}")
    parser.add_argument("--hlo", type=Path, help="a folder to write the compiled programs to")
    options = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")
    for name in options.names or WORK:
        module = compile_for_h100(name)
        if options.hlo:
            (options.hlo / f"{name}.hlo").write_text(module)
        print(f"| {name} | {count(module)} |", flush=True)


if __name__ == "__main__":
    main()
