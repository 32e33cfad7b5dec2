"""What is timed, by subject."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import jax.numpy as jnp

import jaxsim
from jaxsim.bench import pipelines
from jaxsim.bench.plays import Play
from jaxsim.bench.records import BATCHES, Case
from jaxsim.bench.timing import Rate
from jaxsim.core.env import Agent, Env
from jaxsim.core.errors import InputError, check_count, unknown_name


def _installed(*adapters: str) -> tuple[str, ...]:
    return tuple(name for name in adapters if find_spec(name.partition("-")[0]))


WITH_AGENT = ("vmap", "loop", "rollout", "evaluate", "command")
EVERY = (*WITH_AGENT, "python", *_installed("gymnasium"))
COMPILED = ("vmap", "loop", "evaluate")
FIRE = {"p": 0.01, "f": 1e-4, "edges": "open", "max_steps": 128}
_USUAL_BATCH = {False: 4096, True: 65_536}  # by whether there is an accelerator


@dataclasses.dataclass(frozen=True)
class Entry:
    """Work, and the interfaces and batches that it is timed at."""

    work: str
    make: Callable[[Sequence[str], Sequence[int]], Iterable[Case]]
    interfaces: Sequence[str]
    batches: Sequence[int] = BATCHES
    most_on_cpu: int = BATCHES[-1]  # past this, one call takes a core minutes
    usual_on_cpu: int = _USUAL_BATCH[False]


def _play(play: Play, names: Sequence[str] = EVERY, *batches: int, **limits: int) -> Entry:
    return Entry(play.work, play.cases, names, batches or BATCHES, **limits)


def _other(
    work: str, unit: str, ways: dict[str, Callable[..., Rate]], *batches: int, **limits: int
) -> Entry:
    """Each of `ways` is called with the batch and a timer."""

    def make(names: Sequence[str], sizes: Sequence[int]) -> Iterator[Case]:
        for size in sizes:
            yield from (Case(work, name, size, unit, partial(ways[name], size)) for name in names)

    return Entry(work, make, tuple(ways), batches or BATCHES, **limits)


def _observing(env: str, kind: str, **more: Any) -> Play:
    return Play(env, {"observation": kind}, label=f"{env}, {kind}", **more)


def _fire(height: int, width: int, observed: bool = False, **changes: float) -> Play:
    notes = ["observed"] * observed + [f"{name}={value}" for name, value in changes.items()]
    return Play(
        "forest_fire",
        FIRE | {"height": height, "width": width} | changes,
        agent="watch",
        label=", ".join([f"forest_fire, {height}x{width}", *notes]),
        observed=observed,
        unit="cells",
        units_a_step=height * width,
        steps_a_call=2 ** (25 if observed else 28) // (height * width),
        fewest_steps=4,
    )


def _flat_prior(env: Env, state: Any) -> Any:
    return jnp.zeros(7)


def _zero_value(env: Env, afterstate: Any) -> Any:
    return 0.0


def _bare_mcts(simulations: str, env: Env) -> Agent:
    return jaxsim.search.MCTS(simulations=int(simulations), prior=_flat_prior, value=_zero_value)


def _search(agent: str, **more: Any) -> Play:
    sizes: dict[str, Any] = {"unit": "moves", "steps_a_call": 2**12, "fewest_steps": 4}
    return Play("connect_four", agent=agent, observed=False, **sizes | more)


def _mcts(simulations: int) -> Play:
    label, unit = f"MCTS({simulations}), no playouts", "simulations"
    return _search(
        str(simulations), label=label, unit=unit, units_a_step=simulations, make_agent=_bare_mcts
    )


def _sweeps(name: str, trial: Callable[..., Any], *batches: int, **limits: int) -> Entry:
    ways: dict[str, Callable[..., Rate]] = {
        "sweep": partial(pipelines.sweep, trial, False),
        "to a folder": partial(pipelines.sweep, trial, True),
        "vmap": partial(pipelines.sweep_by_hand, trial),
    }
    return _other(f"sweep of {name}", "trials", ways, *batches, **limits)


def _logs(products: int, *batches: int) -> Entry:
    ways: dict[str, Callable[..., Rate]] = {
        "DataFrame": partial(pipelines.logs, products, False),
        "Parquet": partial(pipelines.logs, products, True),
    }
    return _other(f"logs, {products:,} products", "events", ways, *batches)


# A call outlasts the mean game, so that it meets piles of every height.
_SUIKA: dict[str, Any] = {"unit": "drops", "fewest_steps": 160, "steps_a_call": 2**13}
_SUIKA_BEST = Play("suika", {"max_steps": 300}, "best", unit="moves")  # It can last for thousands.
_SOCIETY = Play(
    "society",
    {"max_steps": 16},
    unit="user-rounds",
    steps_a_call=2**15,
    fewest_steps=4,
    size_setting="num_users",
)

# Each subject's first entry is its headline.
_SUBJECTS: dict[str, list[Entry]] = {
    "suika": [
        _play(Play("suika", **_SUIKA), most_on_cpu=4096, usual_on_cpu=512),
        _play(Play("suika", **_SUIKA), _installed("gymnasium-env"), 1),
        *(
            _play(_observing("suika", kind, **_SUIKA), ["loop"], 200)
            for kind in ("columns", "channels", "levels", "rgb")
        ),
        _play(Play("suika", agent="greedy", unit="moves"), ["evaluate"], most_on_cpu=64),
        _play(_SUIKA_BEST, ["evaluate"], 1, 6, 4096, most_on_cpu=6),
        _other("suika, a GIF of best", "drops", {"command": pipelines.animation}, 300),
    ],
    "connect_four": [
        _play(Play("connect_four"), EVERY, *sorted([*BATCHES, 1024])),
        _play(Play("connect_four"), _installed("gymnasium-env", "pettingzoo"), 1),
    ],
    "go_right": [_play(Play("go_right"))],
    "grid": [_play(Play("grid"), ["loop", "evaluate"])],
    "four_rooms": [
        _play(Play("four_rooms"), EVERY, *sorted([*BATCHES, 1024])),
        _play(Play("four_rooms"), _installed("gymnasium-env"), 1),
        _play(_observing("four_rooms", "map"), ["loop"]),
        _play(_observing("four_rooms", "window"), ["loop"]),
    ],
    "maze": [_play(Play("maze"))],
    "forest_fire": [
        _play(_fire(64, 64), COMPILED, *sorted([*BATCHES, 1024])),
        _play(_fire(64, 64, observed=True), ["loop", "rollout"]),
        _play(_fire(64, 64, p=0.05), COMPILED, 1024),
        _play(_fire(50, 50), COMPILED, 128),
        _play(_fire(300, 700), COMPILED, 1),
        _play(_fire(1024, 1024), COMPILED, 4),
        _play(Play("forest_fire", {"max_steps": 128}, fewest_steps=4, steps_a_call=2**14)),
    ],
    "helicopter": [_play(Play("helicopter", {"max_steps": 128}, fewest_steps=4))],
    "recogym": [_play(Play("recogym"))],
    "society": [
        _play(_SOCIETY, ["loop", "rollout", "evaluate", "python"], *BATCHES[1:]),
        _other(
            "society, feature_mf",
            "user-rounds",
            {"Run": partial(pipelines.society_rounds, "feature_mf")},
            *BATCHES[1:],
        ),
    ],
    "search": [
        _play(_mcts(64), ["evaluate", "loop"], 1, 16, 64, 4096, 65_536, most_on_cpu=4096),
        _play(_mcts(256), ["loop"], 100),
        _play(_search("mcts:64"), ["evaluate"], most_on_cpu=4096),
        _play(_search("minimax:4"), ["evaluate", "loop"], most_on_cpu=4096),
        _play(_search("lookahead:2"), ["evaluate", "loop"]),
    ],
    "learning": [
        _other("PPO", "steps", {"train": pipelines.ppo}),
        _other("AfterstateTD", "steps", {"train": pipelines.afterstate_td}),
        _other("Clone", "moves", {"train": pipelines.clone}, *BATCHES[1:]),
    ],
    "logs": [
        _logs(10),
        _logs(1000, 4096),
        _logs(10_000, 1000),
        _other(
            "test_agent, organic count",
            "users",
            {"test_agent": partial(pipelines.online_test, pipelines.organic_count)},
            1000,
        ),
    ],
    "sweeps": [
        _sweeps("100-step walks", pipelines.walk, *BATCHES, 2**20, most_on_cpu=2**20),
        _sweeps("forest fires", pipelines.fire, most_on_cpu=4096),
        _sweeps("PPO runs", pipelines.ppo_run, most_on_cpu=64),
    ],
}


def subjects() -> list[str]:
    """What `cases` can be asked for: each env's name, and the features that are built on envs."""
    return list(_SUBJECTS)


def cases(
    subject: str,
    *,
    everything: bool = False,
    interfaces: Sequence[str] = (),
    batches: Sequence[int] = (),
    accelerator: bool = False,
) -> list[Case]:
    """A subject's headline case, or all of them.

    Args:
        subject: One of `subjects()`.
        everything: Whether to give all its work, through every interface and at every batch.
        interfaces: Only these.
        batches: These, in place of the usual ones.
        accelerator: Whether to size the work for a GPU or TPU.
    """
    if subject not in _SUBJECTS:
        raise unknown_name("subject", subject, _SUBJECTS)
    batches = [check_count("batch", batch) for batch in batches]
    entries = _SUBJECTS[subject]
    if not everything:
        entries = [entry for entry in entries if entry.work == entries[0].work]
    chosen: list[Case] = []
    for entry in entries:
        names = [name for name in entry.interfaces if name in interfaces]
        if everything and not interfaces:
            names = [*entry.interfaces]
        elif not interfaces and not chosen:
            names = [_usual_interface(entry)]
        sizes = [size for size in entry.batches if accelerator or size <= entry.most_on_cpu]
        if not everything:
            sizes = [_USUAL_BATCH[True] if accelerator else entry.usual_on_cpu]
        chosen += entry.make(names, [1] if entry.batches == (1,) else batches or sizes)
    if not chosen:
        known = ", ".join(dict.fromkeys(name for entry in entries for name in entry.interfaces))
        raise InputError(
            f"{subject} is not timed through {', '.join(interfaces)}. Choose from: {known}."
        )
    return chosen


def _usual_interface(entry: Entry) -> str:
    return "evaluate" if "evaluate" in entry.interfaces else entry.interfaces[0]
