"""The form of a space without its bounds: what a network depends on, and what a file records."""

import json
from collections.abc import Mapping
from typing import Any, Self

import jax
import numpy as np

from jaxsim.core.env import Env, overrides
from jaxsim.core.errors import InputError
from jaxsim.core.pytree import PyTree
from jaxsim.core.spaces import Box, Discrete, MultiDiscrete, Space


def outline(space: Space) -> dict[str, Any]:
    """The space as JSON can hold it."""
    if isinstance(space, Mapping):
        return {"Dict": {name: outline(space[name]) for name in sorted(space)}}
    if isinstance(space, Discrete):
        return {"Discrete": int(space.n)}
    if isinstance(space, MultiDiscrete):
        return {"MultiDiscrete": space.nvec.tolist()}
    return {"Box": [int(size) for size in space.shape], "dtype": space.dtype.name}


def from_outline(form: dict[str, Any]) -> Space:
    """A space with that outline. A `Box` comes back unbounded."""
    if "Dict" in form:
        return {name: from_outline(part) for name, part in form["Dict"].items()}
    if "Discrete" in form:
        return Discrete(form["Discrete"])
    if "MultiDiscrete" in form:
        return MultiDiscrete(form["MultiDiscrete"])
    return Box(-np.inf, np.inf, form["Box"], form["dtype"])


def space_of(shapes: Any) -> Space:
    """Unbounded boxes that hold an array, or a dict of arrays, of these shapes."""
    if isinstance(shapes, Mapping):
        return {name: space_of(part) for name, part in shapes.items()}
    if not hasattr(shapes, "shape"):
        raise InputError(f"Features must be an array or a dict, not a {type(shapes).__name__}.")
    return Box(-np.inf, np.inf, shapes.shape, shapes.dtype)


def parts(tree: Any, name: str = "") -> dict[str, Any]:
    """The leaves of a space or an observation by their paths, in one fixed order."""
    if not isinstance(tree, Mapping):
        return {name: tree}
    named = (parts(tree[label], f"{name}/{label}") for label in sorted(tree))
    return {path: leaf for leaves in named for path, leaf in leaves.items()}


def _in_words(form: dict[str, Any]) -> str:
    (kind, detail), *_ = form.items()
    if kind == "Dict":
        return "{" + ", ".join(f"{name}: {_in_words(part)}" for name, part in detail.items()) + "}"
    return f"{form['dtype']}{detail}" if kind == "Box" else f"{kind}({detail})"


class Signature(PyTree):
    """What something was trained on, and so which environments it fits."""

    env: str
    observations: str  # outlines, as JSON
    actions: str
    players: int

    @classmethod
    def of(cls, env: Env, observations: Space | None = None) -> Self:
        """`observations` stands in for the env's own where something else is read."""
        seen = env.observation_space if observations is None else observations
        return cls(
            env=type(getattr(env, "unshaped", env)).__name__,
            observations=json.dumps(outline(seen)),
            actions=json.dumps(outline(env.action_space)),
            players=2 if overrides(env, "player") else 1,
        )

    def check(self, what: str, env: Env, observations: Space | None = None) -> None:
        given = self.of(env, observations)
        for name in ("observations", "actions", "players"):
            ours, theirs = getattr(self, name), getattr(given, name)
            if ours != theirs:
                if name != "players":
                    ours, theirs = (_in_words(json.loads(text)) for text in (ours, theirs))
                raise InputError(
                    f"This {what} comes from {self.env} with {name} {ours}, but this {given.env} "
                    f"has {name} {theirs}. Use the environment and settings that it came from."
                )


def state_space(env: Env) -> Space:
    """Boxes for the leaves of the env's state, for what reads states rather than observations."""
    leaves = jax.tree.leaves(jax.eval_shape(env.init, jax.random.key(0)))
    return space_of({str(index): leaf for index, leaf in enumerate(leaves)})
