"""A round: pass on disturbances, merge, seat the most restless fruits, and move them."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core.fusion import stored
from jaxsim.envs.suika.physics import rows, solver
from jaxsim.envs.suika.physics.merging import merge_pair
from jaxsim.envs.suika.physics.rows import (
    NAME_BITS,
    NAME_MASK,
    larger,
    look_up,
    take,
    ticket,
    times,
)
from jaxsim.envs.suika.physics.solver import Contacts
from jaxsim.envs.suika.physics.world import (
    CONTACTS,
    FLOOR,
    NOBODY,
    OVERLAP_ALLOWED,
    REST_SPEED,
    SEATS,
    WALL,
    Drop,
    Fruits,
    Load,
    Velocity,
    World,
)
from jaxsim.envs.suika.rules import LEVELS, NO_RADIUS, WIDTH

LONGEST_DROP = 3.5  # s; only merging goes on past it

# A mover passes this share of its speed, as urge, to what is near it or soon will be.
_PASSED_ON, _NEAR, _FORESIGHT = 0.9, 3.0, 0.05  # share, px, s
_PRESSED_URGE = 16.0  # px/s
_ROUND_SECONDS = solver.FRAMES * solver.LONGEST_FRAME
_LEAST_IMPACT = 50.0  # px/s
_FAR = 1e4  # px
_AT_REST = np.float32(1).view(np.int32)  # the ticket of a fruit with no urge


def begin(drop: Drop) -> World:
    """From drops with games along the last axis. The falling fruit has the first seat."""
    games = len(drop.speed)
    still = jnp.zeros((SEATS, games), jnp.float32)
    no_force = jnp.zeros((CONTACTS, SEATS, games), jnp.float32)

    def first(value: jax.Array, otherwise: float = 0) -> jax.Array:
        return jnp.where(rows.numbers(still) == 0, value, otherwise)

    x, y, radius = (take(table, drop.falling) for table in drop.fruits)
    return World(
        fruits=drop.fruits,
        urge=drop.urge,
        names=first(drop.falling, NOBODY),
        awake=Fruits(first(x), first(y), first(radius, NO_RADIUS)),
        velocity=Velocity(still, first(-drop.speed), still),
        speed=first(drop.speed + _LEAST_IMPACT),
        pairs=jnp.full(no_force.shape, -1, jnp.int32),
        forces=Load(no_force, no_force),
        merges=jnp.zeros((LEVELS, games), jnp.int32),
        seconds=still[0],
        friction=drop.friction,
        drag=drop.drag,
        busy=drop.wanted,
    )


@jax.jit
def play_round(world: World) -> World:
    """A game that is no longer busy stays as it is."""
    slot = rows.numbers(world.urge)
    gaps = world.fruits.gap_to(world.awake.with_axis(1))
    gaps = jnp.where(slot == world.names[:, None], _FAR, gaps)
    world, merged = merge_pair(world._replace(urge=_urges(world, gaps)), gaps)
    before, contacts = _find_contacts(_seat(world, merged | (world.seconds < LONGEST_DROP)))
    after = solver.play_frames(before, contacts)
    x = look_up(after.names, after.awake.x, slot, after.fruits.x)
    y = look_up(after.names, after.awake.y, slot, after.fruits.y)
    return after._replace(fruits=after.fruits._replace(x=x, y=y), speed=_speed(before, after))


def _speed(before: World, after: World) -> jax.Array:
    """The final speed or the mean one, whichever is more: a fruit at its apex is not at rest."""
    elapsed = after.seconds - before.seconds
    moved = rows.squared_length(after.awake.x - before.awake.x, after.awake.y - before.awake.y)
    final = rows.squared_length(after.velocity.x, after.velocity.y)
    speed = jnp.sqrt(larger(final, moved / larger(elapsed * elapsed, 1e-6)))
    # A round that a merge cut short has not shown that a fruit is at rest.
    brief = elapsed < (solver.FRAMES - 0.5) * solver.SHORTEST_FRAME
    speed = jnp.where(brief, larger(speed, before.speed), speed)
    return jnp.where(after.names == NOBODY, 0, speed)


def _urges(world: World, gaps: jax.Array) -> jax.Array:
    """A fruit that found no seat keeps its urge, and so waits its turn."""
    speed, above = world.speed[:, None], world.fruits.y >= world.awake.y[:, None]
    passed = times(_PASSED_ON, speed) - times(larger(gaps - _NEAR, 0), 1 / _FORESIGHT)
    left_behind = (gaps > 1) & (gaps < _NEAR + times(speed, _ROUND_SECONDS))
    may_fall = (speed > REST_SPEED / 2) & above & left_behind
    passed = larger(passed, jnp.where(may_fall, jnp.float32(1.1 * REST_SPEED), 0))
    passed = jnp.where(gaps < -OVERLAP_ALLOWED, _PRESSED_URGE - gaps, passed)
    own = look_up(world.names, world.speed, rows.numbers(world.urge), world.urge)
    return stored(larger(own, rows.fold(larger, passed)))


def _seat(world: World, in_time: jax.Array) -> World:
    """Give the seats to the most restless fruits. One that loses its seat loses its velocity."""
    urge = jnp.where((world.fruits.radius > 0) & (world.urge > REST_SPEED), world.urge, 0)
    chosen = rows.lowest(ticket(1 / (urge + 1), rows.numbers(urge)), SEATS)
    taken = (chosen < _AT_REST) & world.busy & in_time
    names = stored(jnp.where(taken, chosen & NAME_MASK, NOBODY))
    x, y, radius, speed = stored([take(t, chosen & NAME_MASK) for t in (*world.fruits, urge)])
    velocity = (jnp.where(taken, look_up(world.names, v, names, 0.0), 0) for v in world.velocity)
    return world._replace(
        urge=urge,
        names=names,
        awake=Fruits(x, y, jnp.where(taken, radius, NO_RADIUS)),
        velocity=Velocity(*velocity),
        speed=speed,
        busy=taken[0],
    )


def _find_contacts(world: World) -> tuple[World, Contacts]:
    """Each seat's nearest things, with the forces that those same pairs had in the last round."""
    awake, table = world.awake, world.fruits.with_axis(1)
    slot = rows.numbers(table.x)
    squared = rows.squared_length(table.x - awake.x, table.y - awake.y)
    distance = jnp.sqrt(jnp.where(slot == world.names, _FAR**2, squared))
    headroom = 128  # more than any radius, which keeps the ranks positive
    walls = (
        ticket(awake.y + headroom, FLOOR),
        ticket(rows.smaller(awake.x, WIDTH - awake.x) + headroom, WALL),
    )
    tickets = ticket(distance - (table.radius - headroom), slot)
    name = stored(rows.lowest(tickets, CONTACTS, walls) & NAME_MASK)
    is_fruit = name < FLOOR
    x, y, radius = stored([take(t, jnp.where(is_fruit, name, 0)) for t in world.fruits])
    seat = look_up(world.names, jnp.arange(SEATS, dtype=jnp.int32), name, SEATS)

    pairs = (jnp.minimum(name, world.names) << NAME_BITS) | jnp.maximum(name, world.names)
    pairs = stored(jnp.where(world.names == NOBODY, -1, pairs))
    known, *forces = (t.reshape(CONTACTS * SEATS, -1) for t in (world.pairs, *world.forces))
    row = stored(look_up(known, np.arange(len(known), dtype=np.int32), pairs, -1))
    carried = Load(*(jnp.where(row < 0, 0, take(force, larger(row, 0))) for force in forces))
    contacts = Contacts(name, seat, Fruits(x, y, jnp.where(is_fruit, radius, 0)))
    return world._replace(pairs=pairs, forces=carried), contacts
