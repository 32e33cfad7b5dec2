"""Merge one pair of equal fruits that touch, and wake what lay against them."""

import jax
import jax.numpy as jnp

from jaxsim.core.fusion import stored
from jaxsim.core.pytree import where
from jaxsim.envs.suika.physics import rows
from jaxsim.envs.suika.physics.rows import NAME_BITS, NAME_MASK, larger, smaller, times
from jaxsim.envs.suika.physics.world import NOBODY, SEATS, TOUCH, Fruits, Velocity, World
from jaxsim.envs.suika.rules import NO_RADIUS, WIDTH, level_of, radius_of

_NO_PAIR = SEATS << NAME_BITS
_NEAR = 3.0  # px
_NEIGHBOUR_URGE, _NEWBORN_URGE = 100.0, 1e4  # px/s
_URGE_A_PIXEL = 0.05  # of height: what lay on top has the most to lose


def merge_pair(world: World, gaps: jax.Array) -> tuple[World, jax.Array]:
    """`gaps` is [seats, slots, games]. Also returns which games had a pair to merge."""
    fruits, slot = world.fruits, rows.numbers(world.urge)
    touching = (fruits.radius == world.awake.radius[:, None]) & (gaps < TOUCH)
    pairs = jnp.where(touching, (rows.numbers(gaps) << NAME_BITS) | slot, _NO_PAIR)
    pair = stored(rows.fold(jnp.minimum, stored(rows.fold(jnp.minimum, pairs))))
    # A falling fruit first has a frame in which to pass its blow on.
    pair = jnp.where(world.busy & (world.seconds > 0), pair, _NO_PAIR)
    merged, seat, partner = pair != _NO_PAIR, pair >> NAME_BITS, pair & NAME_MASK

    def of_seat(values: jax.Array, otherwise: float = 0.0) -> jax.Array:
        return stored(rows.look_up(range(SEATS), values, seat, otherwise))

    name, radius = of_seat(world.names, NOBODY), of_seat(world.awake.radius, NO_RADIUS)
    one = Fruits(of_seat(world.awake.x), of_seat(world.awake.y), radius)
    two = Fruits(*stored((rows.take(fruits.x, partner), rows.take(fruits.y, partner))), radius)
    level = level_of(radius)
    grown = radius_of(level + 1)  # Past the top level there is no fruit: the pair vanishes.
    x = smaller(larger((one.x + two.x) / 2, grown), WIDTH - grown)
    new = stored(Fruits(x, larger((one.y + two.y) / 2, grown), grown))

    near = merged & (rows.fold(smaller, map(fruits.gap_to, (one, two, new))) < _NEAR)
    stirred = larger(world.urge, _NEIGHBOUR_URGE + times(_URGE_A_PIXEL, fruits.y))
    keeps, empties = slot == name, merged & (slot == partner)
    fruits = Fruits(*(jnp.where(keeps, *pair) for pair in zip(new, fruits, strict=True)))

    def mean_with_partner(values: jax.Array) -> jax.Array:
        return (values + rows.look_up(world.names, values, partner, 0.0)) / 2

    velocity, seated = world.velocity, rows.numbers(world.names) == seat
    blended = Velocity(mean_with_partner(velocity.x), mean_with_partner(velocity.y), jnp.float32(0))
    stale = (world.pairs >> NAME_BITS == name) | (world.pairs & NAME_MASK == name)
    return world._replace(
        fruits=fruits._replace(radius=jnp.where(empties, NO_RADIUS, fruits.radius)),
        urge=jnp.where(keeps, _NEWBORN_URGE, jnp.where(near, stirred, world.urge)),
        velocity=where(seated, blended, velocity),
        pairs=jnp.where(stale, -1, world.pairs),
        merges=world.merges + (rows.numbers(world.merges) == level),
    ), merged
