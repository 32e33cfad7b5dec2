"""RecoGym's protocol of `reset` and `step`, one user at a time, for agents in plain Python."""

from collections.abc import Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core.batch import seed_from
from jaxsim.core.errors import InputError, InputTypeError, check_count
from jaxsim.core.pytree import PyTree, where
from jaxsim.envs.recogym import RecoGym, events
from jaxsim.envs.recogym.events import BANDIT, LEFT, NO_PRODUCT, ORGANIC, User
from jaxsim.recommend import luck
from jaxsim.recommend.observations import DefaultContext, Observation, OrganicSessions

_EVENTS_AHEAD = 64

Step = tuple[Observation, int | None, bool, dict[str, Any]]


@jax.jit
def _play_ahead(
    env: RecoGym, seed: jax.Array, user: User, request: jax.Array
) -> tuple[User, jax.Array]:
    """Play an event, and go on up to the next ad whose outcome hangs on the product.

    97% of ads are unlucky enough that no product would be clicked, so one call serves many steps.

    Args:
        request: int32 [3]: the user's number, whether they arrive only now, and the ad.

    Returns:
        The user, and float32 [events, 4]: each event's last view and click, then the phase and
        time that follow it. Unused rows are NaN.
    """
    number, arrives, ad = request[0].astype(jnp.uint32), request[1] == 1, request[2]

    def play(carry: tuple[Any, ...]) -> tuple[Any, ...]:
        row, user, table, _ = carry
        after, outcome = events.event(env, user, ad, luck.event_key(seed, number, user))
        settled = (row == 0) | ~outcome.clickable
        record = jnp.float32([after.last_view, outcome.click, after.phase, after.time])
        table = table.at[row].set(jnp.where(settled, record, jnp.nan))
        more = settled & (after.phase != LEFT) & (row + 1 < _EVENTS_AHEAD)
        return row + 1, where(settled, after, user), table, more

    user = where(arrives, events.arrive(env, luck.arrival_key(seed, number)), user)
    start = jnp.int32(0), user, jnp.full((_EVENTS_AHEAD, 4), jnp.nan, jnp.float32), True
    return jax.lax.while_loop(lambda carry: carry[3], play, start)[1:3]


class Stepper:
    """Plays the events of `env` for a caller on the host. The nth `reset` gives episode n."""

    def __init__(self, env: RecoGym, key: jax.Array) -> None:
        self.rules, self._on_device, self._seed = env, jax.device_put(env), seed_from(key)
        blank = jax.eval_shape(events.arrive, env, key)
        self._user = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), blank)
        self._number, self._user_id, self._phase, self._ads = -1, 0, LEFT, 0
        self._time: float = 0
        self._ahead: list[list[float]] = []

    @property
    def awaits_ad(self) -> bool:
        """Whether the user is now somewhere that an ad can be shown."""
        return self._phase == BANDIT

    def reset(self, user_id: int = 0) -> None:
        """Bring in a new user. `user_id` is only their label."""
        self._number, self._user_id = self._number + 1, user_id
        self._phase, self._time, self._ads = ORGANIC, 0, 0
        self._refill(arrives=True, ad=NO_PRODUCT)

    def step(self, action: int | None) -> Step:
        """Show an ad, or None at first. Returns the views that follow, the click, done and {}."""
        if self._phase == LEFT:
            raise InputError(
                "There is no user to step: call reset() first, and after each is done."
            )
        reward = None
        if self.awaits_ad:
            reward = self._next_event(self._product(action))[1]
            self._ads += 1
        elif action is not None:
            raise InputError(f"A user browses first, so begin with step(None), not step({action}).")
        views = OrganicSessions()
        while self._phase == ORGANIC:
            views.next(DefaultContext(self._time, self._user_id), self._next_event(NO_PRODUCT)[0])
        if self._ads == self.rules.max_steps:
            self._phase = LEFT
        observation = Observation(DefaultContext(self._time, self._user_id), views)
        return observation, reward, self._phase == LEFT, {}

    def _product(self, action: Any) -> int:
        if type(action) is not int and np.size(action) == 1:
            action = np.asarray(action).item()
        return check_count("The action", action, low=0, high=self.rules.num_products - 1)

    def _refill(self, arrives: bool, ad: int) -> None:
        request = np.array([self._number, arrives, ad], np.int32)
        self._user, table = _play_ahead(self._on_device, self._seed, self._user, request)
        rows = np.asarray(table)
        self._ahead = rows[~np.isnan(rows[:, 0])][::-1].tolist()

    def _next_event(self, ad: int) -> tuple[int, int]:
        if not self._ahead:
            self._refill(arrives=False, ad=ad)
        view, click, phase, time = self._ahead.pop()
        self._phase = int(phase)
        self._time = int(time) if self.rules.time_generator == "default" else time
        return int(view), int(click)


def rules_of(env: Any) -> RecoGym:
    """The `RecoGym` itself, or the one that a classic environment plays."""
    if isinstance(env, Stepper):
        return env.rules
    if not isinstance(env, RecoGym):
        raise InputTypeError(f"env must come from jaxsim.make('recogym'), but it is {env!r}.")
    return env


def is_classic(agent: Any) -> bool:
    """Whether the agent was written for RecoGym, rather than as `agent(env, state, key)`."""
    return hasattr(agent, "act") and not isinstance(agent, type | PyTree)


def ask(agent: Any, observation: Observation, reward: int | None) -> Mapping[str, Any]:
    record = agent.act(observation, reward, False)
    if not isinstance(record, Mapping) or "a" not in record:
        raise InputError(
            f"{type(agent).__name__}.act must return a dict with the product as 'a', "
            f"but it returned {record!r}."
        )
    return record


def forget_user(agent: Any) -> None:
    if hasattr(agent, "reset"):
        agent.reset()


def play_user(
    stepper: Stepper, agent: Any, user: int
) -> Iterator[tuple[Mapping[str, Any] | None, int | None, Observation]]:
    """Each step of a new user: the ad's record and its click, None at first, and what followed."""
    stepper.reset(user)
    forget_user(agent)
    observation, reward, done, _ = stepper.step(None)
    yield None, None, observation
    while not done:
        record = ask(agent, observation, reward)
        observation, reward, done, _ = stepper.step(record["a"])
        yield record, reward, observation
