"""What the physics takes, keeps and returns.

Inside the physics, games lie along the last axis. Only a few fruits of a board are awake at a
time, each in a seat with a few contacts of its own. The others sleep, and cannot be pushed.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxsim.envs.suika.physics.rows import squared_length

SEATS = 6
CONTACTS = 6  # a seat's nearest things, the floor and the nearer wall among them

# A fruit is named by its slot. These names stand for other things.
FLOOR, WALL, NOBODY = 253, 254, 255
MOST_SLOTS = FLOOR

# Pymunk lets fruits sink into each other at an impact, and shake after it. These two stand in.
TOUCH = 0.6  # px: equal fruits this close merge
IMPACT_DEPTH = 5.0  # px: a falling fruit starts this far past its first touch

REST_SPEED = 5.0  # px/s: a slower fruit sleeps
OVERLAP_ALLOWED = 2.0  # px: a deeper overlap wakes both fruits


class Fruits(NamedTuple):
    x: jax.Array
    y: jax.Array
    radius: jax.Array

    def gap_to(self, other: "Fruits") -> jax.Array:
        distance = jnp.sqrt(squared_length(self.x - other.x, self.y - other.y))
        return distance - self.radius - other.radius

    def with_axis(self, axis: int) -> "Fruits":
        return Fruits(*(jnp.expand_dims(leaf, axis) for leaf in self))


class Velocity(NamedTuple):
    x: jax.Array
    y: jax.Array
    spin: jax.Array  # of the rim, anticlockwise, in px/s


class Load(NamedTuple):
    """A force or an impulse at each contact. Both sides of a contact hold the same values."""

    normal: jax.Array
    friction: jax.Array


class Drop(NamedTuple):
    """One board at the moment of impact. Gravity is standard: see `fall.relative_drag`."""

    fruits: Fruits  # [slots], the falling one included
    urge: jax.Array  # [slots]: as in `World`
    falling: jax.Array  # its slot
    speed: jax.Array
    friction: jax.Array
    drag: jax.Array
    wanted: jax.Array  # if False, the board comes back as it is, at no cost


class Settled(NamedTuple):
    fruits: Fruits  # [slots]
    merges: jax.Array  # int32 [levels]: pairs of each level


class World(NamedTuple):
    fruits: Fruits  # [slots, games]
    urge: jax.Array  # [slots, games], px/s: a fruit's claim to a seat; 0 if it is at rest
    names: jax.Array  # [seats, games]: the slot of each seat's fruit, or NOBODY
    awake: Fruits  # [seats, games]
    velocity: Velocity  # [seats, games]
    speed: jax.Array  # [seats, games]: how fast it moved in the last round
    pairs: jax.Array  # [contacts, seats, games]: the two names of each contact, packed
    forces: Load  # [contacts, seats, games]: where the solver starts from
    merges: jax.Array  # [levels, games]
    seconds: jax.Array  # [games]
    friction: jax.Array
    drag: jax.Array
    busy: jax.Array
