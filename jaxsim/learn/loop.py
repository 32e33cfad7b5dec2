"""Run a trainer's iterations on every device, a few to a call, and watch over them."""

import dataclasses
import logging
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import cost, hosts, random
from jaxsim.core import devices as hardware
from jaxsim.core.batch import Batch, batch_spec
from jaxsim.core.devices import SHARED, SPLIT
from jaxsim.core.env import Env
from jaxsim.core.errors import InputError, InputTypeError
from jaxsim.core.files import Place
from jaxsim.core.progress import progress_bar
from jaxsim.core.pytree import PyTree, under_transform
from jaxsim.learn.checkpoints import Checkpoints
from jaxsim.learn.parallel import Team
from jaxsim.learn.weights import all_finite, spoil

Figures = dict[str, jax.Array]

_SECONDS_A_CALL = 0.5  # between looks at the progress, and at Ctrl-C
_MOST_FIGURES = 24
# Healthy runs stay far below these, as value losses are in units of the returns' spread.
_LIMITS = {"value_loss": 1e4, "kl": 1e3, "loss": 1e6, "gradient_norm": np.inf, "error": np.inf}
_ON_THE_BAR = {
    "return": "return {:.4g}",
    "entropy": "H {:.2f}",
    "kl": "KL {:.3f}",
    "explained_variance": "EV {:.2f}",
    "match": "match {:.1%}",
}


class Run(PyTree):
    """What `train` returns."""

    agent: Any
    history: dict[str, Any]  # columns of equal length, with a row an iteration
    diverged: Any  # True only under jit or vmap, where nothing can be raised
    value: Any = None  # for `Lookahead`; None from `Clone`
    demonstrations: Any = None  # what `Clone` learned from


class DivergedError(InputError):
    """Training blew up. `history` runs up to the iteration where it did."""

    history: dict[str, np.ndarray]


class Learning(PyTree):
    """All that changes in training."""

    model: Any  # the same on every device, as is the optimiser's state
    optimiser: Any
    batch: Batch | None  # split among devices by lane, as is the store
    store: Any


class Loop(PyTree):
    """What the loop asks of a trainer."""

    @property
    def _iterations(self) -> int:
        raise NotImplementedError

    def _counts(self) -> dict[str, np.ndarray]:
        """The history's columns that are known beforehand. The first measures progress."""
        raise NotImplementedError

    def _divides_among(self, devices: int) -> bool:
        raise NotImplementedError

    def _begin(self, env: Env, key: jax.Array) -> Learning:
        raise NotImplementedError

    def _iterate(
        self, env: Env, learning: Learning, index: jax.Array, key: jax.Array, team: Team
    ) -> tuple[Learning, Figures]:
        """One device's share of one iteration. The figures must be the same on all."""
        raise NotImplementedError

    def _results(self, learning: Learning) -> dict[str, Any]:
        """The agent and whatever else goes in the `Run`."""
        raise NotImplementedError

    def _version(self, env: Env) -> str:
        """Changes when a user's function that the trainer holds comes to compute something else."""
        return ""

    def _shown(self) -> np.ndarray:
        """bool [iterations]: which have a row in the history."""
        return np.ones(self._iterations, bool)

    def _limits(self) -> dict[str, float]:
        """The figures that mean divergence once they are this large."""
        return _LIMITS


@dataclasses.dataclass(frozen=True)
class Options:
    callback: Callable[[dict[str, float]], Any] | None
    checkpoint: Place | None
    checkpoint_seconds: float
    devices: int | None
    progress: bool | None


class _Log(PyTree):
    table: jax.Array  # [iterations, _MOST_FIGURES]; fixed, so the loop is traced only once
    finite: jax.Array  # whether the model still is
    names: tuple[str, ...]


@jax.jit
def _begin(trainer: Loop, env: Env, key: jax.Array) -> tuple[Learning, jax.Array]:
    learning = trainer._begin(env, random.fold_in(key, 0))
    table = jnp.full((trainer._iterations, _MOST_FIGURES), jnp.nan, jnp.float32)
    hardware.check_fits(
        f"{type(trainer).__name__} on {type(env).__name__}",
        2 * cost.size_in_bytes((learning, table)),
        hardware.memory_of(1),
        "Use fewer envs, a smaller network, or less stored play.",
    )
    return learning, table


def _layout(learning: Learning) -> Any:
    lanes = None if learning.batch is None else batch_spec()
    return Learning(model=SHARED, optimiser=SHARED, batch=lanes, store=SPLIT), SHARED


def _advance(
    trainer: Loop, env: Env, key: jax.Array, state: Any, span: Any, devices: int, version: str
) -> tuple[Learning, _Log]:
    """Run the iterations from `span[0]` up to `span[1]`."""
    names: list[str] = []

    def on_one_device(given: tuple[Loop, Env, jax.Array, Any], state: Any) -> Any:
        trainer, env, key, (first, stop) = given

        def iterate(index: jax.Array, state: tuple[Learning, jax.Array]) -> Any:
            luck = random.fold_in(random.fold_in(key, 1), index)
            learning, figures = trainer._iterate(env, state[0], index, luck, Team(devices))
            if len(figures) > _MOST_FIGURES:
                raise InputError(f"A history holds up to {_MOST_FIGURES} figures: {list(figures)}.")
            names[:] = figures
            row = jnp.array(list(figures.values()), jnp.float32)
            return learning, state[1].at[index, : len(row)].set(row)

        return jax.lax.fori_loop(first, stop, iterate, state)

    layout = _layout(state[0])
    on_all = hardware.sharded(on_one_device, devices, (SHARED, layout), layout)
    learning, table = on_all((trainer, env, key, span), state)
    return learning, _Log(table=table, finite=all_finite(learning.model), names=tuple(names))


_advance_within = jax.jit(_advance, static_argnames=("devices", "version"))
_advance_outermost = jax.jit(
    _advance, static_argnames=("devices", "version"), donate_argnames="state"
)


def _history(trainer: Loop, log: _Log, first: int, stop: int) -> dict[str, Any]:
    shown = first + np.flatnonzero(trainer._shown()[first:stop])
    table = log.table[shown]
    counts = {name: column[shown] for name, column in trainer._counts().items()}
    return counts | {name: table[:, place] for place, name in enumerate(log.names)}


def _blown(trainer: Loop, history: dict[str, Any]) -> dict[str, Any]:
    """For each figure that has a limit, the rows that are past it or NaN."""
    limits = trainer._limits()
    return {name: ~(abs(history[name]) < limits[name]) for name in limits if name in history}


def run(trainer: Loop, env: Env, key: jax.Array, options: Options) -> Run:
    if options.callback is not None and not callable(options.callback):
        raise InputTypeError(f"callback must be a function, but it is {options.callback!r}.")
    devices = hardware.job_devices(options.devices, trainer._divides_among)
    state = _begin(trainer, env, key)
    if under_transform():
        return _run_traced(trainer, env, key, state, options)

    _check_hosts(trainer, env, key, options, devices)
    checkpoints = Checkpoints(
        options.checkpoint, options.checkpoint_seconds, trainer, env, key, devices
    )
    state, done = checkpoints.resume(state)
    total, budget = trainer._iterations, 0  # The first call only compiles.
    # A copy, laid out as `_advance` returns it, so that it compiles once and may overwrite it.
    state = hosts.place(state, _layout(state[0]), devices)
    measure = next(iter(trainer._counts().values()))
    version = trainer._version(env)
    with progress_bar(type(trainer).__name__, int(measure[-1]), options.progress) as report:
        while done < total or not budget:
            began, stop = time.perf_counter(), min(done + budget, total)
            span = np.int32(done), np.int32(stop)
            learning, log = _advance_outermost(trainer, env, key, state, span, devices, version)
            state, log = (learning, log.table), hosts.fetch(log)
            growth = min(4, _SECONDS_A_CALL / (time.perf_counter() - began))
            rows = _rows(_history(trainer, log, done, stop))
            _check_health(trainer, log, done, stop)
            checkpoints.keep(state, stop, final=done < stop == total)
            for row in rows if options.callback else ():
                options.callback(row)  # type: ignore[misc]
            if stop > done:
                report(int(measure[stop - 1]), _note(rows[-1]) if rows else "")
            done, budget = stop, hosts.agreed(max(1, int(budget * growth)), devices)
    results = jax.tree.map(_untied, trainer._results(learning))
    return Run(**results, history=_history(trainer, log, 0, total), diverged=False)


def _run_traced(trainer: Loop, env: Env, key: jax.Array, state: Any, options: Options) -> Run:
    if options.callback is not None or options.checkpoint is not None:
        raise InputError(
            "callback and checkpoint run on the host, so they cannot be used inside jit or vmap. "
            "Read run.history afterwards, or call train outside."
        )
    span = np.int32(0), np.int32(trainer._iterations)
    learning, log = _advance_within(trainer, env, key, state, span, 1, trainer._version(env))
    history = _history(trainer, log, 0, trainer._iterations)
    blown = [rows.any() for rows in _blown(trainer, history).values()]
    diverged = ~log.finite | jnp.array(blown).any()
    history = {name: jnp.asarray(column, jnp.float32) for name, column in history.items()}
    results = trainer._results(learning.replace(model=spoil(learning.model, diverged)))
    return Run(**results, history=history, diverged=diverged)


def _check_hosts(trainer: Loop, env: Env, key: jax.Array, options: Options, devices: int) -> None:
    hosts.check_same("train", (trainer, env, key, trainer._iterations), devices)
    if options.devices is None and jax.process_count() > 1 and not hardware.spans_hosts(devices):
        logging.getLogger("jaxsim").warning(
            "The lanes and minibatches do not divide among all %d devices, so each host trains "
            "alone. Make num_envs a multiple of the devices, and num_steps of the minibatches.",
            jax.device_count(),
        )


def _untied(leaf: Any) -> Any:
    """Through the host, so that the array can be used on any number of devices."""
    return jax.device_put(hosts.fetch(leaf)) if isinstance(leaf, jax.Array) else leaf


def _rows(history: dict[str, np.ndarray]) -> list[dict[str, float]]:
    columns = [column.tolist() for column in history.values()]
    return [dict(zip(history, row, strict=True)) for row in zip(*columns, strict=True)]


def _note(row: dict[str, float]) -> str:
    known = [name for name in _ON_THE_BAR if np.isfinite(row.get(name, np.nan))]
    return " ".join(_ON_THE_BAR[name].format(row[name]) for name in known)


def _check_health(trainer: Loop, log: _Log, first: int, stop: int) -> None:
    recent = _history(trainer, log, first, stop)
    past = _blown(trainer, recent)
    blown = [(int(rows.argmax()), name) for name, rows in past.items() if rows.any()]
    if log.finite and not blown:
        return
    cause = "its weights are no longer finite"
    if blown:
        row, name = min(blown)
        cause = f"its {name} reached {recent[name][row]:.3g}"
        stop = first + int(np.flatnonzero(trainer._shown()[first:stop])[row]) + 1
    error = DivergedError(
        f"{type(trainer).__name__} diverged by iteration {stop:,} of {trainer._iterations:,}: "
        f"{cause}. Lower learning_rate, and see that the env gives no NaN or infinity "
        "(jaxsim.check_env)."
    )
    error.history = _history(trainer, log, 0, stop)
    raise error
