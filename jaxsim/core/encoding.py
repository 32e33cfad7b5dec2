"""Turn agents and other pytrees into JSON and named arrays, and back.

A name in a file is only ever looked up in the tables below. What they lack is stored as its
leaves alone, and the caller's `like` supplies the code.
"""

import dataclasses
import functools
import gc
import warnings
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core.errors import InputError, InputTypeError

# Dataclasses, stored field by field.
RECORDS = {
    "Constant": "jaxsim.agents",
    "Random": "jaxsim.agents",
    "Lookahead": "jaxsim.search",
    "MCTS": "jaxsim.search",
    "Minimax": "jaxsim.search",
    "AfterstateValue": "jaxsim.learn.values",
    "Checkpoint": "jaxsim.learn.checkpoints",
    "Critic": "jaxsim.learn.values",
    "Demonstrations": "jaxsim.learn.demonstrations",
    "Moments": "jaxsim.learn.scaling",
    "Policy": "jaxsim.learn.policy",
    "Run": "jaxsim.learn.loop",
    "Scaler": "jaxsim.learn.scaling",
    "Signature": "jaxsim.learn.signatures",
    "Table": "jaxsim.learn.table",
    "ByLastView": "jaxsim.recommend",
    "EpsilonGreedy": "jaxsim.recommend",
    "LastViewed": "jaxsim.recommend",
    "LinearPolicy": "jaxsim.recommend",
    "Oracle": "jaxsim.recommend",
    "Proportional": "jaxsim.recommend",
    "UserPopularity": "jaxsim.recommend",
}
# Stored as their `recipe`, which `from_recipe` makes a template from, and their leaves.
NETWORKS = dict.fromkeys(("CNN", "MLP", "PerAction", "Transformer"), "jaxsim.learn.networks")

Arrays = dict[str, np.ndarray]
_KEY_KINDS = ("threefry2x32", "rbg", "unsafe_rbg")
_PLAIN = (type(None), bool, int, float, str)


def _listed(value: Any, table: dict[str, str]) -> bool:
    kind = type(value)
    module = table.get(kind.__name__)
    return module is not None and getattr(import_module(module), kind.__name__, None) is kind


def _look_up(name: str, table: dict[str, str]) -> Any:
    if name not in table:
        raise InputError(f"it holds a {name!r}, which this version of jaxsim does not know.")
    return getattr(import_module(table[name]), name)


def is_array(value: Any) -> bool:
    return isinstance(value, jax.Array | np.ndarray | np.generic)


def _is_key(array: Any) -> bool:
    return jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key)


def to_numpy(array: Any) -> np.ndarray:
    return np.asarray(jax.random.key_data(array) if _is_key(array) else array, order="C")


def named_leaves(tree: Any) -> dict[str, Any]:
    """By their paths. What is no pytree, such as a function, has none."""
    leaves = [] if jax.tree_util.all_leaves([tree]) else jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="/"): leaf for path, leaf in leaves}


def encode(value: Any, arrays: Arrays, name: str = "") -> Any:
    """A description that JSON can hold. The arrays that it refers to are added to `arrays`."""

    def each(parts: Mapping[Any, Any]) -> dict[Any, Any]:
        return {label: encode(part, arrays, f"{name}/{label}") for label, part in parts.items()}

    if is_array(value):
        return _encode_array(value, arrays, name)
    if isinstance(value, _PLAIN):
        return value
    if type(value) in (list, tuple):
        return {type(value).__name__: list(each(dict(enumerate(value))).values())}
    if type(value) is dict and all(isinstance(label, str) for label in value):
        return {"dict": each(value)}
    if _listed(value, RECORDS):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {"record": type(value).__name__, "fields": each(fields)}
    leaves = each(named_leaves(value))
    if _listed(value, NETWORKS):
        return {"network": type(value).__name__, "recipe": value.recipe, "leaves": leaves}
    own = getattr(value, "__qualname__", type(value).__qualname__)
    if name and not leaves and _hides_weights(value):
        warnings.warn(
            f"{name[1:]} is code ({own}), so the arrays that it holds are not saved. If they are "
            "weights, keep them in a jaxsim.PyTree, a Flax NNX module or a jax.tree_util.Partial.",
            stacklevel=1,
        )
    return {"own": own, "settings": _plain_settings(value, leaves), "leaves": leaves}


def _hides_weights(code: Any) -> bool:
    """Whether a closure, a method, a partial or a plain object refers to arrays of floats."""
    held = gc.get_referents(*(getattr(code, "__closure__", None) or ()))
    held += [getattr(code, "__self__", None), *getattr(code, "__dict__", {}).values()]
    if isinstance(code, functools.partial):
        held += [code.func, code.args, code.keywords]
    arrays = filter(is_array, jax.tree.leaves(held))
    return any(array.ndim and jax.dtypes.issubdtype(array.dtype, np.floating) for array in arrays)


def _plain_settings(value: Any, leaves: Mapping[str, Any]) -> dict[str, str]:
    """Attributes that are not leaves, and so come from the template, but can be compared."""
    attributes = getattr(value, "__dict__", {}).items()
    return {
        name: repr(setting)
        for name, setting in attributes
        if isinstance(setting, bool | int | float | str) and name not in leaves and name[0] != "_"
    }


def _encode_array(array: Any, arrays: Arrays, name: str) -> dict[str, str]:
    if isinstance(array, jax.core.Tracer):
        raise InputTypeError(f"{name or 'The value'} is being traced. Save outside jit and vmap.")
    if not _is_key(array) and not jnp.issubdtype(array.dtype, np.number) and array.dtype != bool:
        raise InputTypeError(f"Only numbers can be saved, but {name} has dtype {array.dtype}.")
    stored = to_numpy(array)
    if stored.dtype.itemsize > 8:
        raise InputTypeError(f"Files hold numbers of up to 64 bits, but {name} is {array.dtype}.")
    label = f"{len(arrays)}{name}"
    # The checksum must be of the bytes that are read back.
    arrays[label] = stored if stored.dtype.isnative else stored.astype(stored.dtype.newbyteorder())
    if _is_key(array):
        return {"array": label, "key": str(jax.random.key_impl(array))}
    return {"array": label} if isinstance(array, jax.Array) else {"numpy": label}


def decode(node: Any, arrays: Arrays, like: Any = None) -> Any:
    """The inverse of `encode`. `like` is the caller's object at the same place, or None."""

    def each(nodes: dict[str, Any]) -> dict[str, Any]:
        return {label: decode(part, arrays, _part(like, label)) for label, part in nodes.items()}

    match node:
        case {"array": label, "key": kind} if kind in _KEY_KINDS:
            return jax.random.wrap_key_data(jnp.asarray(arrays[label]), impl=kind)
        case {"array": label}:
            return jnp.asarray(arrays[label])
        case {"numpy": label}:
            return arrays[label]
        case {"list": items} | {"tuple": items}:
            parts = [decode(item, arrays, _part(like, index)) for index, item in enumerate(items)]
            return parts if "list" in node else tuple(parts)
        case {"dict": items}:
            return each(items)
        case {"record": name, "fields": fields}:
            return _look_up(name, RECORDS)(**each(fields))
        case {"network": name, "recipe": recipe, "leaves": leaves}:
            return _fill(_look_up(name, NETWORKS).from_recipe(recipe), leaves, arrays, name)
        case {"own": name, "settings": settings, "leaves": leaves} if like is not None:
            for label, setting in _plain_settings(like, leaves).items():
                if settings.get(label, setting) != setting:
                    raise InputError(
                        f"its {name!r} had {label}={settings[label]}, but the one to fill has "
                        f"{label}={setting}."
                    )
            return _fill(like, leaves, arrays, name)
        case {"own": name}:
            raise InputError(
                f"it holds a {name!r}, but not its code, as that is not among "
                "jaxsim's own. In Python, pass an object of the same form as like=."
            )
    if not isinstance(node, _PLAIN):
        raise TypeError(f"no value is stored as {node!r}")
    return node


def _part(like: Any, label: str | int) -> Any:
    if isinstance(like, Mapping):
        return like.get(label)
    if isinstance(label, int):
        return like[label] if isinstance(like, list | tuple) and label < len(like) else None
    return vars(like).get(label) if dataclasses.is_dataclass(like) else None


def _fill(template: Any, nodes: dict[str, Any], arrays: Arrays, name: str) -> Any:
    """`template`, with the stored leaves in place of its own."""
    places = named_leaves(template)
    if differing := sorted(places.keys() ^ nodes.keys()):
        raise InputError(
            f"its {name!r} and the {type(template).__name__!r} to fill differ: only one of them "
            f"has {differing[0]!r}."
        )
    leaves = [decode(nodes[label], arrays, old) for label, old in places.items()]
    for (label, old), new in zip(places.items(), leaves, strict=True):
        shapes = [getattr(leaf, "shape", ()) for leaf in (new, old)]
        if shapes[0] != shapes[1]:
            raise InputError(
                f"{label} of its {name!r} has shape {shapes[0]}, but the one to fill has shape "
                f"{shapes[1]}."
            )
    return jax.tree.unflatten(jax.tree.structure(template), leaves) if leaves else template
