"""One state, or a batch of them, as a picture for a notebook."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from PIL import Image

from jaxsim.core.drawing import Picture, tiled
from jaxsim.core.errors import InputError
from jaxsim.core.pytree import is_traced

_MOST_SHOWN, _ACROSS = 64, 4


def show(env: Any, states: Any) -> Picture:
    if is_traced(states):
        raise InputError("A traced state has no value to show. Call show outside jit and vmap.")
    one, given = jax.eval_shape(env.init, jax.random.key(0)), jax.tree.map(jnp.asarray, states)
    if jax.tree.structure(one) != jax.tree.structure(given):  # type: ignore[operator]
        raise InputError(
            f"show takes a state of {type(env).__name__}, such as env.init(key) returns, "
            f"but this is a {type(states).__name__}."
        )
    leaf, like = jax.tree.leaves(given)[0], jax.tree.leaves(one)[0]
    batch = np.shape(leaf)[: np.ndim(leaf) - like.ndim]
    if not 0 < np.prod(batch) <= _MOST_SHOWN:
        raise InputError(
            f"show takes 1 to {_MOST_SHOWN} states, but this batch has shape {batch}. Pick some, "
            "as in jax.tree.map(lambda leaf: leaf[:8], states)."
        )
    each = [_pick(given, index) for index in np.ndindex(batch)]
    images = [Image.fromarray(env.render(state, "rgb")) for state in each]
    return Picture(tiled(images, _ACROSS), "\n\n".join(env.render(state, "text") for state in each))


def _pick(states: Any, index: tuple[int, ...]) -> Any:
    return jax.tree.map(lambda leaf: leaf[index], states)
