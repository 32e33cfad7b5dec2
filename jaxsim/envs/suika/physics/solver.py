"""Move the awake fruits for a few frames: contact impulses by Jacobi sweeps with momentum.

Each side of a contact computes the impulse for itself, so nothing is scattered.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxsim.core.devices import on_cpu
from jaxsim.core.fusion import stored
from jaxsim.core.pytree import Tree
from jaxsim.envs.suika.physics import rows
from jaxsim.envs.suika.physics.rows import larger, rounded, smaller, squared_length, times, total
from jaxsim.envs.suika.physics.world import FLOOR, SEATS, TOUCH, WALL, Fruits, Load, Velocity, World
from jaxsim.envs.suika.rules import ELASTICITY, GRAVITY, WIDTH

FRAMES = 6  # in a round
SHORTEST_FRAME, LONGEST_FRAME = 1 / 60, 1 / 40  # s
FRAME_TRAVEL = 10.0  # px: frames shorten to keep the fastest fruit under this
BRAKING_TIME, BRAKING_DRAG = 2.5, 10.0  # s, 1/s: what still rolls by then is slowed to a stop

SWEEPS = 6
MOMENTUM = 0.3
MASS_SPLIT = 0.5  # a fruit shares its mass among its contacts, or their impulses overshoot
CONTACT_MARGIN = 0.3  # px: a narrower gap is a contact that may close
BOUNCE_SPEED = 10.0  # px/s: slower impacts do not bounce

# Overlap is corrected in position only. Through velocity, a merge would launch its neighbours.
CORRECTION, SLOP = 0.7, 0.2  # share a frame, px left alone


class Contacts(NamedTuple):
    """[contacts, seats, games]: what each seat may touch in this round."""

    name: jax.Array
    seat: jax.Array  # SEATS if it is not awake
    fruit: Fruits  # as the round began; the floor and the walls have radius 0

    def of_other(self, values: jax.Array, asleep: Any = 0.0) -> jax.Array:
        """From a value for each seat, that of the other side of each contact."""
        return rows.look_up(range(SEATS), values, self.seat, asleep)


class _Motion(NamedTuple):
    awake: Fruits
    velocity: Velocity
    forces: Load
    seconds: jax.Array


class _Geometry(NamedTuple):
    normal_x: jax.Array  # from the other side toward this seat's fruit
    normal_y: jax.Array
    gap: jax.Array


def play_frames(world: World, contacts: Contacts) -> World:
    """Advance each game by `FRAMES` frames, or until two equal fruits have met."""
    radius, other_radius = world.awake.radius, contacts.fruit.radius
    lightness = jnp.where(radius > 0, 1 / (radius * radius), 0)
    yields = jnp.where(contacts.seat < SEATS, other_radius / (other_radius + radius), 1)
    merging = other_radius == radius
    correction = jnp.where(merging, 0, CORRECTION * yields)
    lightness, correction = stored((lightness, correction))

    def frame(_: Any, carry: tuple[_Motion, jax.Array]) -> tuple[_Motion, jax.Array]:
        now, halted = carry
        geometry = _measure(now.awake, contacts)
        fastest = rows.fold(larger, squared_length(now.velocity.x, now.velocity.y))
        step = jnp.sqrt(FRAME_TRAVEL**2 / (fastest + 1))
        step = stored(smaller(larger(step, SHORTEST_FRAME), LONGEST_FRAME))
        rate = stored(1 / step)
        kept = 1 - times(step, jnp.where(now.seconds > BRAKING_TIME, BRAKING_DRAG, world.drag))
        x, y, spin = (times(component, kept) for component in now.velocity)
        free = Velocity(x, y - jnp.where(radius > 0, times(GRAVITY, step), 0), spin)

        active = geometry.gap < CONTACT_MARGIN
        closing = _separation(now.velocity, contacts, geometry).normal
        bounce, approach = times(-ELASTICITY, closing), times(larger(geometry.gap, 0), rate)
        target = jnp.where(closing < -BOUNCE_SPEED, bounce, -approach)
        guess = Load(*(jnp.where(active, times(force, step), 0) for force in now.forces))
        impulses, velocity = _solve(
            free, guess, target, active, lightness, world.friction, contacts, geometry
        )

        push = correction * larger(-geometry.gap - SLOP, 0)
        x = now.awake.x + times(velocity.x, step) + total(times(push, geometry.normal_x))
        y = now.awake.y + times(velocity.y, step) + total(times(push, geometry.normal_y))
        inside = Fruits(smaller(larger(x, radius), WIDTH - radius), larger(y, radius), radius)
        forces = Load(*(impulse * rate for impulse in impulses))

        # Equal fruits collide before they merge, so what lies behind them feels the blow.
        touching = merging & (geometry.gap < TOUCH)
        met = stored(rows.fold(jnp.logical_or, rows.fold(jnp.logical_or, touching)))
        following = _Motion(_choose(met, now.awake, inside), velocity, forces, now.seconds + step)
        return _choose(halted, now, following), met

    start = _Motion(world.awake, world.velocity, world.forces, world.seconds)
    end, _ = jax.lax.fori_loop(0, FRAMES, frame, (start, jnp.zeros_like(world.busy)))
    return world._replace(**end._asdict())


def _choose(games: jax.Array, these: Tree, others: Tree) -> Tree:
    return jax.tree.map(lambda one, other: jnp.where(games, one, other), these, others)


def _within(value: jax.Array, bound: jax.Array) -> jax.Array:
    return smaller(larger(value, -bound), bound)


def _measure(awake: Fruits, contacts: Contacts) -> _Geometry:
    floor, wall = contacts.name == FLOOR, contacts.name == WALL
    wall_x = jnp.where(awake.x < WIDTH / 2, jnp.float32(0), WIDTH)
    other_x = jnp.where(wall, wall_x, contacts.of_other(awake.x, contacts.fruit.x))
    other_y = jnp.where(floor, 0, contacts.of_other(awake.y, contacts.fruit.y))
    dx, dy = stored((jnp.where(floor, 0, awake.x - other_x), jnp.where(wall, 0, awake.y - other_y)))
    distance = stored(jnp.sqrt(larger(squared_length(dx, dy), 1e-6)))
    per_pixel = 1 / rounded(distance)
    gap = distance - awake.radius - contacts.fruit.radius
    return stored(_Geometry(dx * per_pixel, dy * per_pixel, gap))


def _separation(velocity: Velocity, contacts: Contacts, geometry: _Geometry) -> Load:
    """How fast the two surfaces part, and how fast they slide."""
    x = velocity.x - contacts.of_other(velocity.x)
    y = velocity.y - contacts.of_other(velocity.y)
    spin = velocity.spin + contacts.of_other(velocity.spin)
    normal_x, normal_y, _ = geometry
    return Load(
        times(x, normal_x) + times(y, normal_y), times(y, normal_x) - times(x, normal_y) - spin
    )


def _solve(
    free: Velocity,
    guess: Load,
    target: jax.Array,
    active: jax.Array,
    lightness: jax.Array,
    friction: jax.Array,
    contacts: Contacts,
    geometry: _Geometry,
) -> tuple[Load, Velocity]:
    """Impulses that bring each active contact to its `target` speed, and the velocities then."""
    split = stored(times(lightness, larger(MASS_SPLIT * total(active.astype(jnp.float32)), 1)))
    mass = stored(jnp.where(active, 1 / (split + contacts.of_other(split)), 0))
    rim_mass = mass / 3  # A disc gives way more easily along its rim than head on.
    normal_x, normal_y, _ = geometry

    def velocity_after(impulses: Load) -> Velocity:
        normal, sliding = impulses
        x = total(times(normal, normal_x) - times(sliding, normal_y))
        y = total(times(normal, normal_y) + times(sliding, normal_x))
        gains = zip(free, (x, y, -2 * total(sliding)), strict=True)
        return stored(Velocity(*(start + times(lightness, gain) for start, gain in gains)))

    def sweep(_: Any, recent: tuple[Load, Load]) -> tuple[Load, Load]:
        last, _ = recent
        speed = _separation(velocity_after(last), contacts, geometry)
        ahead = Load(*(new + times(MOMENTUM, new - old) for new, old in zip(*recent, strict=True)))
        normal = stored(larger(ahead.normal + times(mass, target - speed.normal), 0))
        sliding = _within(ahead.friction - times(rim_mass, speed.friction), times(friction, normal))
        return Load(normal, sliding), last

    # In a pair of sweeps each result overwrites the one before last, with no copying.
    # An accelerator would launch a kernel just to count the trips.
    unroll = 2 if on_cpu() else SWEEPS
    impulses, _ = jax.lax.fori_loop(0, SWEEPS, sweep, (guess, guess), unroll=unroll)
    return impulses, velocity_after(impulses)
