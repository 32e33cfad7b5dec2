"""The peers' cases. Each shares its `work` with one of ours, and is named by its `interface`."""

from functools import partial
from importlib.util import find_spec

from benchmarks import solving
from benchmarks.peers import jax_libraries, on_the_host, original_recogym
from jaxsim import interop
from jaxsim.bench import Case, Play, pipelines
from jaxsim.bench.records import BATCHES

ANY_BATCH = 0  # of a peer that does one instance at a time
NAMES = {"Gymnasium", "gymnax", "mctx", "NumPy", "pgx", "PufferLib", "Pymunk", "RecoGym", "rejax"}

_LOOP_BATCHES = sorted([*BATCHES, 1024])


def _at(work, name, unit, measure, batches):
    return [Case(work, name, batch, unit, partial(measure, batch)) for batch in batches]


def _serial(work, name, unit, measure):
    return [Case(work, name, ANY_BATCH, unit, measure)]


def _fire(height, width, *batches, note=""):
    """NumPy does the same work whatever the probabilities, and its grid is its observation."""
    measure = partial(on_the_host.numpy_fire, height, width)
    return _at(f"forest_fire, {height}x{width}{note}", "NumPy", "cells", measure, batches)


def _mctx(simulations, *batches):
    measure = partial(jax_libraries.mctx_search, simulations)
    return _at(f"MCTS({simulations}), no playouts", "mctx", "simulations", measure, batches)


def _logs(products, users):
    measure = partial(original_recogym.time_original, "logs", products, users)
    return _serial(f"logs, {products:,} products", "RecoGym", "events", measure)


def _pufferlib(work, env):
    """Its build fetches from GitHub and needs PyTorch, so it is timed only where installed."""
    batches = BATCHES if find_spec("pufferlib") else ()
    return _at(work, "PufferLib", "steps", partial(on_the_host.pufferlib, env), batches)


def _wrapped(ours, theirs, wrap):
    """The peer's own env, under our driver."""
    play = Play(theirs, label=f"{ours}, {wrap.__name__}", make_env=wrap)
    return play.cases(["loop", "evaluate"], [4096])


def _last_view():
    from jaxsim.recommend import classic

    return original_recogym.last_view_agent(classic.Agent, None)


def cases(subject: str, accelerator: bool) -> list[Case]:
    """The peers of a subject, and those of our cases that exist only to be compared with one."""
    largest = (65_536,) * accelerator
    test_agent = partial(original_recogym.time_original, "test_agent", 10, 200)
    in_python = partial(pipelines.online_test, _last_view)
    by_subject = {
        "suika": [
            *_serial("suika", "Pymunk", "drops", partial(on_the_host.pymunk, "random", 24)),
            *_serial("suika, greedy", "Pymunk", "moves", partial(on_the_host.pymunk, "greedy", 4)),
        ],
        "connect_four": [
            *_at("connect_four", "pgx", "steps", jax_libraries.pgx_loop, _LOOP_BATCHES),
            *_wrapped("connect_four", "connect_four", interop.from_pgx),
        ],
        "go_right": _at("go_right", "Gymnasium", "steps", on_the_host.corridor, BATCHES[:-1]),
        "four_rooms": [
            *_at("four_rooms", "gymnax", "steps", jax_libraries.gymnax_loop, _LOOP_BATCHES),
            *_wrapped("four_rooms", "FourRooms-misc", interop.from_gymnax),
            *_pufferlib("PufferLib's Squared", "squared"),
        ],
        "maze": _pufferlib("PufferLib's Grid", "grid"),
        "forest_fire": [
            *_fire(64, 64, *_LOOP_BATCHES),
            *_fire(64, 64, *BATCHES, note=", observed"),
            *_fire(64, 64, 1024, note=", p=0.05"),
            *_fire(50, 50, 128),
            *_fire(300, 700, 1),
            *_fire(1024, 1024, 4),
        ],
        "search": [*_mctx(64, 1, 16, 64, 4096, *largest), *_mctx(256, 100)],
        "learning": [
            *_at("PPO", "rejax", "steps", solving.rejax_steps, BATCHES),
            *_serial(solving.WORK, "train", "runs", partial(solving.runs_a_second, "jaxsim")),
            *_serial(solving.WORK, "rejax", "runs", partial(solving.runs_a_second, "rejax")),
        ],
        "logs": [
            *_logs(10, 400),
            *_logs(1000, 300),
            *_logs(10_000, 100),
            *_at("test_agent, in plain Python", "test_agent", "users", in_python, [1000]),
            *_serial("test_agent, in plain Python", "RecoGym", "users", test_agent),
        ],
    }
    return by_subject.get(subject, [])
