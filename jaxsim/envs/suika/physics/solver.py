"""Move the awake fruits for a few frames: contact impulses by Jacobi sweeps with momentum.

Each side of a contact computes the impulse for itself, so nothing is scattered. Many values are
`stored`: left alone, XLA rounds a division differently from one calling program to the next.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxsim.core.fusion import stored
from jaxsim.envs.suika.physics import rows
from jaxsim.envs.suika.physics.rows import larger, smaller, total
from jaxsim.envs.suika.physics.world import FLOOR, SEATS, TOUCH, WALL, Fruits, Load, Velocity, World
from jaxsim.envs.suika.rules import ELASTICITY, GRAVITY, RADII, WIDTH

FRAMES = 6  # in a round
SHORTEST_FRAME, LONGEST_FRAME = 1 / 60, 1 / 40  # s
FRAME_TRAVEL = 10.0  # px: frames shorten to keep the fastest fruit under this
BRAKING_TIME, BRAKING_DRAG = 2.5, 10.0  # s, 1/s: what still rolls by then is slowed to a stop

SWEEPS = 5
MOMENTUM = 0.5
MASS_SPLIT = 0.6  # a fruit shares its mass among its contacts, or their impulses overshoot
FORCE_GROWTH = 2.0  # weights a frame: an impact's force must not carry over to the next frame
CONTACT_MARGIN = 0.3  # px: a narrower gap is a contact that may close
BOUNCE_SPEED = 10.0  # px/s: slower impacts do not bounce

# Overlap is corrected in position only. Through velocity, a merge would launch its neighbours.
CORRECTION, SLOP = 0.7, 0.3  # share a frame, px left alone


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
    """Advance each game by `FRAMES` frames, or until two equal fruits touch."""
    radius = world.awake.radius
    # Mass grows as radius^1.5, not radius^2: sweeps converge slowly under a high mass ratio.
    size = larger(radius, 1) / RADII[0]
    mass = size * jnp.sqrt(size)
    lightness = jnp.where(radius > 0, 1 / mass, 0)
    growth = FORCE_GROWTH * GRAVITY * (mass + contacts.of_other(mass))
    other_radius = contacts.fruit.radius
    yields = jnp.where(contacts.seat < SEATS, other_radius / (other_radius + radius), 1)
    merging = other_radius == radius
    correction = jnp.where(merging, 0, CORRECTION * yields)
    lightness, growth, correction = stored((lightness, growth, correction))

    def frame(_: Any, now: _Motion) -> _Motion:
        geometry = _measure(now.awake, contacts)
        fastest = rows.fold(larger, jnp.square(now.velocity.x) + jnp.square(now.velocity.y))
        # Not a division by a root: XLA would use rsqrt, whose last bit depends on the vector width.
        step = jnp.sqrt(FRAME_TRAVEL**2 / (fastest + 1))
        step = stored(smaller(larger(step, SHORTEST_FRAME), LONGEST_FRAME))
        rate = stored(1 / step)
        kept = 1 - step * jnp.where(now.seconds > BRAKING_TIME, BRAKING_DRAG, world.drag)
        x, y, spin = (component * kept for component in now.velocity)
        free = Velocity(x, y - jnp.where(radius > 0, GRAVITY * step, 0), spin)

        active = (geometry.gap < CONTACT_MARGIN) & ~merging
        closing = _separation(now.velocity, contacts, geometry).normal
        target = jnp.where(
            closing < -BOUNCE_SPEED, -ELASTICITY * closing, -larger(geometry.gap, 0) * rate
        )
        guess = Load(*(jnp.where(active, force * step, 0) for force in now.forces))
        impulses, velocity = _solve(
            free, guess, target, active, lightness, world.friction, contacts, geometry
        )

        push = correction * larger(-geometry.gap - SLOP, 0)
        x = now.awake.x + velocity.x * step + total(push * geometry.normal_x)
        y = now.awake.y + velocity.y * step + total(push * geometry.normal_y)
        inside = Fruits(smaller(larger(x, radius), WIDTH - radius), larger(y, radius), radius)
        normal = smaller(impulses.normal * rate, now.forces.normal + growth)
        forces = Load(normal, _within(impulses.friction * rate, world.friction * normal))

        touching = merging & (geometry.gap < TOUCH)
        halted = stored(rows.fold(jnp.logical_or, rows.fold(jnp.logical_or, touching)))
        following = _Motion(inside, velocity, forces, now.seconds + step)
        return jax.tree.map(lambda old, new: jnp.where(halted, old, new), now, following)

    start = _Motion(world.awake, world.velocity, world.forces, world.seconds)
    return world._replace(**jax.lax.fori_loop(0, FRAMES, frame, start)._asdict())


def _within(value: jax.Array, bound: jax.Array) -> jax.Array:
    return smaller(larger(value, -bound), bound)


def _measure(awake: Fruits, contacts: Contacts) -> _Geometry:
    floor, wall = contacts.name == FLOOR, contacts.name == WALL
    wall_x = jnp.where(awake.x < WIDTH / 2, jnp.float32(0), WIDTH)
    other_x = jnp.where(wall, wall_x, contacts.of_other(awake.x, contacts.fruit.x))
    other_y = jnp.where(floor, 0, contacts.of_other(awake.y, contacts.fruit.y))
    dx, dy = stored((jnp.where(floor, 0, awake.x - other_x), jnp.where(wall, 0, awake.y - other_y)))
    distance = stored(jnp.sqrt(larger(dx * dx + dy * dy, 1e-6)))
    per_pixel = 1 / distance
    gap = distance - awake.radius - contacts.fruit.radius
    return stored(_Geometry(dx * per_pixel, dy * per_pixel, gap))


def _separation(velocity: Velocity, contacts: Contacts, geometry: _Geometry) -> Load:
    """How fast the two surfaces part, and how fast they slide."""
    x = velocity.x - contacts.of_other(velocity.x)
    y = velocity.y - contacts.of_other(velocity.y)
    spin = velocity.spin + contacts.of_other(velocity.spin)
    normal_x, normal_y, _ = geometry
    return Load(x * normal_x + y * normal_y, y * normal_x - x * normal_y - spin)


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
    split = stored(lightness * larger(MASS_SPLIT * total(active.astype(jnp.float32)), 1))
    mass = jnp.where(active, 1 / (split + contacts.of_other(split)), 0)
    normal_x, normal_y, _ = geometry

    def velocity_after(impulses: Load) -> Velocity:
        normal, sliding = impulses
        return stored(
            Velocity(
                free.x + lightness * total(normal * normal_x - sliding * normal_y),
                free.y + lightness * total(normal * normal_y + sliding * normal_x),
                free.spin - 2 * lightness * total(sliding),
            )
        )

    def sweep(_: Any, recent: tuple[Load, Load]) -> tuple[Load, Load]:
        last, _ = recent
        speed = _separation(velocity_after(last), contacts, geometry)
        normal, sliding = (new + MOMENTUM * (new - old) for new, old in zip(*recent, strict=True))
        # A disc gives way three times as easily along its rim as through its centre.
        return Load(
            larger(normal + mass * (target - speed.normal), 0),
            _within(sliding - mass * (1 / 3) * speed.friction, friction * last.normal),
        ), last

    impulses, _ = jax.lax.fori_loop(0, SWEEPS, sweep, (guess, guess))
    return impulses, velocity_after(impulses)
