"""Keep the state of training in a file, and go on from it only in the run that wrote it."""

import dataclasses
import functools
import hashlib
import time
from collections.abc import Iterator
from typing import Any

import jax

from jaxsim.core import encoding, files, hosts, settings
from jaxsim.core.errors import InputError
from jaxsim.core.structure import drift


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    """A run after `iterations`. Pass its file to `train` to finish the run and get its agent."""

    iterations: int
    identity: dict[str, str] = dataclasses.field(repr=False)
    leaves: list[Any] = dataclasses.field(repr=False)


def _identity(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """Each setting in words that are the same in another process. Code is known by name."""
    if encoding.is_array(value):
        array = encoding.to_numpy(value)
        digest = hashlib.sha256(array.reshape(-1).view("uint8").data).hexdigest()[:12]
        yield name, str(array.tolist()) if array.size <= 4 else f"an array with hash {digest}"
    elif value is None or isinstance(value, int | float | str):
        yield name, repr(value)
    else:
        yield name, getattr(value, "__qualname__", type(value).__qualname__)
        for label, part in _parts(value).items():
            yield from _identity(f"{name}.{label}", part)


def _parts(value: Any) -> dict[str, Any]:
    if isinstance(value, type):
        return {}
    if isinstance(value, functools.partial):
        return {"function": value.func, "arguments": value.args, **value.keywords}
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return encoding.named_leaves(value)


class Checkpoints:
    """With no path, it does nothing. Of many hosts, only the first touches the file."""

    def __init__(
        self,
        path: files.Place | None,
        seconds: float,
        trainer: Any,
        env: Any,
        key: jax.Array,
        devices: int,
    ) -> None:
        settings.check_range("checkpoint_seconds", seconds, 0, None)
        self.seconds, self.devices = float(seconds), devices
        self.path = hosts.from_leader(
            lambda: None if path is None else files.check_writable(path), devices
        )
        self.written = time.monotonic()
        given = {"trainer": trainer, "env": env, "key": key} if self.path else {}
        self.identity = dict(pair for item in given.items() for pair in _identity(*item))

    def resume(self, fresh: Any) -> tuple[Any, int]:
        """The state to go on from, and how many iterations it has had."""
        leaves, structure = jax.tree.flatten(fresh)
        stored = hosts.from_leader(lambda: self._read(leaves), self.devices)
        if stored is None:
            return fresh, 0
        return jax.tree.unflatten(structure, stored.leaves), stored.iterations

    def _read(self, leaves: list[Any]) -> Checkpoint | None:
        if self.path is None or not self.path.exists():
            return None
        stored, fix = files.load(self.path), "Name another checkpoint, or delete it to start again."
        if not isinstance(stored, Checkpoint):
            raise InputError(
                f"{self.path} holds a {type(stored).__name__}, not a checkpoint. {fix}"
            )
        for name in self.identity | stored.identity:
            then, now = stored.identity.get(name), self.identity.get(name)
            if then != now:
                raise InputError(
                    f"{self.path} is from another run: {name} was {then}, and is now {now}. {fix}"
                )
        if drift(leaves, stored.leaves, "state", weak_types=False):
            raise InputError(
                f"{self.path} is from a run with another network, optimiser or state. {fix}"
            )
        return stored

    def keep(self, state: Any, iterations: int, final: bool) -> None:
        path, due = self.path, final or time.monotonic() - self.written >= self.seconds
        if path is not None and hosts.agreed(due, self.devices):
            checkpoint = Checkpoint(iterations, self.identity, hosts.fetch(jax.tree.leaves(state)))
            hosts.from_leader(lambda: files.save(path, checkpoint), self.devices)
            self.written = time.monotonic()
