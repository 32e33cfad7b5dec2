"""Compare two pytrees' shapes and types, and say in words where they differ."""

from typing import Any

import jax


def drift(
    before: Any, after: Any, name: str, weak_types: bool = True, dtypes: bool = True
) -> str | None:
    """The first difference in structure, shape or dtype, naming the field; None if none."""
    old_structure, new_structure = jax.tree.structure(before), jax.tree.structure(after)
    if old_structure != new_structure:  # type: ignore[operator]
        return f"{name} changes structure from {old_structure} to {new_structure}"
    leaves = zip(jax.tree.leaves_with_path(before), jax.tree.leaves(after), strict=True)
    for (path, old_leaf), new_leaf in leaves:
        field = name + jax.tree_util.keystr(path)
        old, new = jax.typeof(old_leaf), jax.typeof(new_leaf)
        if old.shape != new.shape:
            return f"{field} changes shape from {old.shape} to {new.shape}"
        if dtypes and old.dtype != new.dtype:
            return f"{field} changes dtype from {old.dtype} to {new.dtype}"
        if weak_types and (old.weak_type or new.weak_type):
            return (
                f"{field} has a weak type, as a Python number does; "
                f"give it a dtype, as in jnp.{old.dtype}(0)"
            )
    return None
