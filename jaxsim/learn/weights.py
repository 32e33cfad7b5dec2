"""Which leaves of a model are trained, and whether they are still numbers."""

from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from flax import nnx

from jaxsim.core.errors import InputError
from jaxsim.core.pytree import is_traced

Model = TypeVar("Model")
Weights = dict[str, jax.Array]


def _is_variable(node: Any) -> bool:
    return isinstance(node, nnx.Variable)


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="/")


def weights_of(model: Any) -> Weights:
    """Every `nnx.Param` in any pytree, by its path, such as "network/head/kernel"."""
    nodes = jax.tree.leaves_with_path(model, is_leaf=_is_variable)
    return {_name(path): node[...] for path, node in nodes if isinstance(node, nnx.Param)}


def with_weights(model: Model, weights: Weights) -> Model:
    def swap(path: Any, node: Any) -> Any:
        return jax.tree.map(lambda leaf: weights.get(_name(path), leaf), node)

    return jax.tree.map_with_path(swap, model, is_leaf=_is_variable)


def _floats(tree: Any) -> list[Any]:
    return [
        x for x in jax.tree.leaves(tree) if jax.dtypes.issubdtype(jnp.result_type(x), jnp.floating)
    ]


@jax.jit
def all_finite(tree: Any) -> jax.Array:
    return jnp.all(jnp.array([jnp.isfinite(leaf).all() for leaf in _floats(tree)], bool))


def spoil(model: Model, diverged: jax.Array) -> Model:
    """With NaN for weights if `diverged`, so that `check_finite` refuses it."""

    def mark(leaf: Any) -> Any:
        return jnp.where(diverged, jnp.nan, leaf) if _floats(leaf) else leaf

    return jax.tree.map(mark, model)


def check_finite(what: str, model: Any) -> None:
    finite = all_finite(model)
    if not is_traced(finite) and not finite:
        raise InputError(
            f"This {what} holds NaN or infinite numbers: the run that made it diverged. "
            "Under jit or vmap, look at `run.diverged` before using a run."
        )
