"""Keep the processes of a `jax.distributed` job in step. With one host, none of this costs.

Each function takes the number of devices at work, which tells whether other hosts take part.
"""

import hashlib
import pickle
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import NamedSharding

from jaxsim.core import encoding
from jaxsim.core.devices import SHARED, mesh, spans_hosts
from jaxsim.core.errors import InputError

Value = TypeVar("Value")

_SHORTEST_MESSAGE = 256  # bytes. Lengths are rounded up, as each new one compiles a program.


def leads(devices: int) -> bool:
    """Whether this is the one process that should write files."""
    return not spans_hosts(devices) or jax.process_index() == 0


def from_leader(function: Callable[[], Value], devices: int) -> Value:
    """Call `function` on the first host only. All return its result, or raise its error."""
    if not spans_hosts(devices):
        return function()
    message = b""
    if leads(devices):
        try:
            message = pickle.dumps((function(), None))
        except Exception as failure:  # Unless they are told, the others wait for ever.
            message = pickle.dumps((None, failure))
    power = np.int32(max(len(message), _SHORTEST_MESSAGE).bit_length())
    size = 1 << int(multihost_utils.broadcast_one_to_all(power))
    words = multihost_utils.broadcast_one_to_all(np.frombuffer(message.ljust(size), np.uint32))
    result, error = pickle.loads(np.asarray(words, np.uint32).tobytes())
    if error is not None:
        raise error
    return result


def agreed(value: Value, devices: int) -> Value:
    """The first host's `value`: for a choice that depends on a host's own clock or memory."""
    return from_leader(lambda: value, devices)


def check_same(call: str, arguments: Any, devices: int) -> None:
    """Refuse a pytree of arrays, numbers and text that is not the same on every host."""
    if not spans_hosts(devices):
        return
    digest = hashlib.sha256()
    for leaf in jax.tree.leaves(arguments):
        digest.update(
            encoding.to_numpy(leaf).tobytes() if encoding.is_array(leaf) else repr(leaf).encode()
        )
    digests = multihost_utils.process_allgather(np.frombuffer(digest.digest(), np.uint32))
    if len(others := np.flatnonzero((digests != digests[0]).any(axis=1))):
        raise InputError(
            f"Hosts 0 and {others[0]} gave {call} different arguments. They share the work of one "
            "call, so pass the same key and settings on all. To work alone, pass devices=."
        )


def place(tree: Any, specs: Any, devices: int) -> Any:
    """A copy of a tree that every host holds whole, laid out over the devices by `specs`."""
    if devices == 1:
        return jax.device_put(tree, may_alias=False)

    def put(spec: Any, part: Any) -> Any:
        sharding = NamedSharding(mesh(devices), spec)
        if not spans_hosts(devices):
            return jax.device_put(part, sharding, may_alias=False)
        return jax.tree.map(
            lambda leaf: jax.make_array_from_callback(leaf.shape, sharding, leaf.__getitem__), part
        )

    return jax.tree.map(put, specs, tree)


def fetch(tree: Any) -> Any:
    """`jax.device_get`, also of arrays that lie on many hosts. Every host must call it."""

    def whole(leaf: Any) -> Any:
        if not isinstance(leaf, jax.Array) or leaf.is_fully_addressable:
            return leaf
        everywhere = NamedSharding(mesh(jax.device_count()), SHARED)
        return jax.jit(_identity, out_shardings=everywhere)(leaf).addressable_data(0)

    return jax.device_get(jax.tree.map(whole, tree))


def _identity(array: jax.Array) -> jax.Array:
    return array
