"""Trials that other processes can import too."""

import jax
import jax.numpy as jnp

GRID = {"drift": [0.0, 0.5, -1.0], "steps": [3, 5]}


def walk(key, drift, steps):
    path = jnp.cumsum(jax.random.normal(key, (steps,), jnp.float32) + drift, dtype=jnp.float32)
    return {"end": path[-1], "path": path, "ahead": path[-1] > 0}


def draw(key, scale):
    return {
        "bits": jax.random.bits(key, dtype=jnp.uint32),
        "scaled": scale * jax.random.uniform(key),
    }
