"""One process of a two-process job on loopback, with two CPU devices. See test_hosts.py."""

import functools
import os
import pickle
import signal
import sys
from pathlib import Path

import jax
import jax.numpy as jnp

import jaxsim
from jaxsim.agents import Random
from jaxsim.experiments import chunks


def trial(key, scale):
    return {"draws": scale * jax.random.uniform(key, (2,), jnp.float32)}


def sweep(out, key=0, **options):
    points = {"scale": [1.0, 2.0, 3.0]}
    return jaxsim.sweep(trial, points, jax.random.key(key), seeds=7, chunk=5, out=out, **options)


def play(**options):
    """No count here divides by four."""
    env, key = jaxsim.make("go_right"), jax.random.key(0)
    result = jaxsim.evaluate(env, Random(), key, 11, final_states=True, **options)
    steps = jaxsim.rollout(env, Random(), key, envs=7, steps=30, **options)
    return jax.device_get((result.returns, result.lengths, result.states, steps))


def train(**options):
    trainer = jaxsim.learn.PPO(total_steps=1024, num_envs=8, epochs=1, minibatches=2)
    run = trainer.train(jaxsim.make("go_right"), jax.random.key(0), **options)
    return jax.device_get((jax.tree.leaves(run.agent), run.history["return"]))


def refusal(call):
    try:
        call()
    except jaxsim.InputError as error:
        return str(error)


def join(port, rank):
    from jax._src.lib import _jax

    # Left to itself, Gloo listens on the address of the machine's name.
    loopback = functools.partial(_jax.make_gloo_tcp_collectives, hostname="127.0.0.1")
    _jax.make_gloo_tcp_collectives = loopback
    jax.config.update("jax_num_cpu_devices", 2)
    jax.distributed.initialize(
        f"127.0.0.1:{port}",
        num_processes=2,
        process_id=rank,
        coordinator_bind_address=f"127.0.0.1:{port}",
        cluster_detection_method="deactivate",
        initialization_timeout=60,
        heartbeat_timeout_seconds=30,
        shutdown_timeout_seconds=30,
    )


def main(port, rank, folder, doomed):
    join(port, rank)
    run, done = chunks.run, []

    def watched(*arguments):
        if doomed and rank == 1 and len(done) == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        done.append(run(*arguments))
        return done[-1]

    chunks.run = watched
    own = folder / f"host{rank}"  # The hosts share no disk.
    seen = {"table": sweep(own / "sweep"), "chunks": len(done), "play": play()}
    seen["train"] = train(checkpoint=own / "run.jaxsim", checkpoint_seconds=0)
    seen["resumed"] = train(checkpoint=own / "run.jaxsim")
    seen["other sweep"] = refusal(lambda: sweep(own / "sweep", key=1))
    seen["other keys"] = refusal(lambda: sweep(None, key=rank))
    (folder / f"seen{rank}").write_bytes(pickle.dumps(seen))


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]), sys.argv[4] == "True")
