import jax
import jax.numpy as jnp

import jaxsim


class GoRight(jaxsim.Env):
    """Five cells. Action 0 moves left, 1 moves right, and any other stays put."""

    action_space = jaxsim.Discrete(2)
    action_names = ("left", "right")
    observation_space = jaxsim.Box(0, 1, (5,))

    def init(self, key: jax.Array) -> jax.Array:
        return jnp.int32(0)

    def act(self, state: jax.Array, action: jax.Array) -> tuple[jax.Array, jax.Array]:
        cell = jnp.maximum(state + (action == 1) - (action == 0), 0)
        return cell, jnp.where(self.terminal(cell), 1.0, -0.1)

    def terminal(self, state: jax.Array) -> jax.Array:
        return state == 4

    def observe(self, state: jax.Array) -> jax.Array:
        return jax.nn.one_hot(state, 5, dtype=jnp.float32)

    def draw_text(self, state: jax.Array) -> str:
        return "".join("A" if cell == state else "." for cell in range(5))
