"""One tick of one user: a view or an ad, then where the user goes next."""

from typing import TYPE_CHECKING, NamedTuple

import jax
import jax.numpy as jnp
from scipy.special import expit

from jaxsim.core.fusion import stored
from jaxsim.core.pytree import PyTree
from jaxsim.envs.recogym import sampling
from jaxsim.envs.recogym.compaction import only_if

if TYPE_CHECKING:
    from jaxsim.envs.recogym.env import RecoGym

ORGANIC, BANDIT, LEFT = range(3)
NO_PRODUCT = -1

# With up to this many products, a view in every lane is cheaper than picking out those that browse.
_SMALL_CATALOGUE = 16
# Just over the limit of `click_curve`, so that rounding cannot carry a chance past it.
_CLICK_CEILING = 1.001 * expit(5 * expit(0) - 6)


class User(PyTree):
    """Scalars, but for `omega`."""

    omega: jax.Array  # float32 [K]: the hidden taste
    phase: jax.Array  # int32: what the next event is, as ORGANIC, BANDIT or LEFT
    time: jax.Array  # float32, of the next event
    last_view: jax.Array  # int32; NO_PRODUCT before the first
    views: jax.Array  # int32 totals so far
    ads: jax.Array
    clicks: jax.Array


class Outcome(NamedTuple):
    click: jax.Array  # bool
    clickable: jax.Array  # bool: if False, the event goes the same way whichever ad is shown


def click_curve(score: jax.Array) -> jax.Array:
    """The chance of a click, from 0.45% to 2.9%, given how well the ad suits the user."""
    return jax.nn.sigmoid(5 * jax.nn.sigmoid(2 * jax.nn.sigmoid(0.3 * score) - 2) - 6)


def arrive(env: "RecoGym", key: jax.Array) -> User:
    """A new user, about to browse. `key` may go on to serve the first run of views."""
    zero = jnp.int32(0)
    _, taste = sampling.draws(key, zero, uniforms=0, normals=env.K)
    return User(
        omega=jnp.float32(env.sigma_omega_initial) * taste,
        phase=jnp.int32(ORGANIC),
        time=jnp.float32(0),
        last_view=jnp.int32(NO_PRODUCT),
        views=zero,
        ads=zero,
        clicks=zero,
    )


def event(env: "RecoGym", user: User, ad: jax.Array, key: jax.Array) -> tuple[User, Outcome]:
    """Play the next event: a view, which lands in `last_view`, or else the showing of `ad`.

    One key serves any run of a user's events, as each has a number of its own.
    """
    timed, uniforms = env.time_generator == "normal", 2 + sampling.levels(env.num_products)
    units, normals = sampling.draws(key, 1 + user.views + user.ads, uniforms, env.K + timed)
    click_luck, move_luck, view_luck = units[0], units[1], units[2:]
    browsing, shown = user.phase == ORGANIC, user.phase == BANDIT

    if env.num_products <= _SMALL_CATALOGUE:
        view = jnp.where(browsing, _draw_view(env, user.omega, view_luck), user.last_view)
    else:
        view = only_if(browsing, _draw_view, env, (user.omega, view_luck), user.last_view)
    click = stored(shown & (click_luck < _click_chance(env, user.omega, ad)))

    drawn = _next_phase(env, user.phase, move_luck)
    tick = jnp.abs(normals[-1]) if timed else jnp.float32(1)
    drifts = (drawn == ORGANIC) | env.change_omega_for_bandits
    drift = jnp.float32(env.sigma_omega) * tick * normals[: env.K]
    following = User(
        omega=jnp.where(drifts, user.omega + drift, user.omega),
        phase=jnp.where(click, ORGANIC, drawn),
        time=user.time + tick,
        last_view=view,
        views=user.views + browsing,
        ads=user.ads + shown,
        clicks=user.clicks + click,
    )
    return following, Outcome(click, shown & (click_luck < _CLICK_CEILING))


def _draw_view(env: "RecoGym", omega: jax.Array, luck: jax.Array) -> jax.Array:
    scores = env.view_scores(omega)
    return sampling.invert_cdf(jnp.exp(scores - scores.max()), luck)


def _click_chance(env: "RecoGym", omega: jax.Array, ad: jax.Array) -> jax.Array:
    beta, popularity = jnp.float32(env.beta)[ad], jnp.float32(env.world.bandit_popularity)[ad]
    score = (beta * omega).sum() + jnp.float32(env.sigma_mu_organic) * popularity
    return jnp.where((ad >= 0) & (ad < env.num_products), click_curve(score), 0)


def _next_phase(env: "RecoGym", phase: jax.Array, luck: jax.Array) -> jax.Array:
    browsing = phase == ORGANIC
    leave = jnp.float32(jnp.where(browsing, env.prob_leave_organic, env.prob_leave_bandit))
    switch = jnp.where(browsing, env.prob_organic_to_bandit, env.prob_bandit_to_organic)
    move = leave + jnp.float32(switch)
    # Traced settings cannot be refused, and a run of views with no way out would hang the program.
    leaves = (phase == LEFT) | (luck < leave) | (browsing & ~(move > 0))
    return jnp.where(leaves, LEFT, jnp.where(luck < move, BANDIT - phase, phase))
