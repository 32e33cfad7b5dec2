"""RecoGym's `reco-gym-v1` as an Env: an episode is a user, and a step is an ad."""

import warnings
from typing import Any, ClassVar, Literal

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import spaces
from jaxsim.core.drawing import Bars
from jaxsim.core.env import Agent, Env
from jaxsim.core.errors import InputError
from jaxsim.core.pytree import PyTree, field, is_traced
from jaxsim.envs.recogym import events
from jaxsim.envs.recogym.compaction import only_if
from jaxsim.envs.recogym.events import LEFT, NO_PRODUCT, ORGANIC, User
from jaxsim.envs.recogym.strategies import LastViewed, Oracle, UserPopularity
from jaxsim.envs.recogym.world import World, draw_world

MAX_PRODUCTS = 10_000_000
_MAX_WORLD_ENTRIES = 10**8
_MAX_FLIP_WORK = 10**11  # flips times products times K
_INERT_SETTINGS = ("num_users", "num_clusters", "phi_var")
_EXITS = (
    ("prob_organic_to_bandit", "prob_leave_organic"),
    ("prob_bandit_to_organic", "prob_leave_bandit"),
)
_DRAWN_PRODUCTS = 10


class State(PyTree):
    user: User
    view_counts: jax.Array  # float32 [P]
    ad: jax.Array  # int32: the product on show in an afterstate, else NO_PRODUCT

    def after_event(self, user: User) -> "State":
        """The state once one event has turned `self.user` into `user`."""
        viewed = (user.views - self.user.views).astype(jnp.float32)
        return self.replace(user=user, view_counts=self.view_counts.at[user.last_view].add(viewed))


class RecoGym(Env):
    """A user moves between browsing a shop (organic) and seeing ads (bandit), until they leave.

    The action is the product to advertise, and the reward is 1 for a click. An action that names
    no product shows a blank ad, which is never clicked. Each step runs on through any browsing
    that follows, to the next ad. The settings are RecoGym's.
    """

    hidden_state: ClassVar[bool] = True

    num_products: int = field(default=10, low=1, high=MAX_PRODUCTS)
    K: int = field(default=5, low=1)
    random_seed: int = field(default=42, low=0, high=2**32 - 1)
    prob_organic_to_bandit: float = field(default=0.25, low=0, high=1)
    prob_bandit_to_organic: float = field(default=0.05, low=0, high=1)
    prob_leave_organic: float = field(default=0.01, low=0, high=1)
    prob_leave_bandit: float = field(default=0.01, low=0, high=1)
    sigma_omega_initial: float = field(default=1.0, low=0)
    sigma_omega: float = field(default=0.1, low=0)
    sigma_mu_organic: float = field(default=3.0, low=0)
    change_omega_for_bandits: bool = False
    number_of_flips: int = field(default=0, low=0)
    normalize_beta: bool = False
    time_generator: Literal["default", "normal"] = "default"
    with_ps_all: bool = False
    num_users: int | None = None
    num_clusters: int | None = None
    phi_var: float | None = None

    def __post_init__(self) -> None:
        if given := [name for name in _INERT_SETTINGS if getattr(self, name) is not None]:
            warnings.warn(
                f"Setting {', '.join(given)} has no effect, here or in RecoGym's reco-gym-v1.",
                stacklevel=5,  # Past `__init__`, its checks and `make`.
            )
            # Forgetting them keeps `replace` from warning again, and `jit` from recompiling.
            vars(self).update(dict.fromkeys(given))
        self._check_size()
        for switch, leave in _EXITS:
            chances = getattr(self, switch), getattr(self, leave)
            if is_traced(chances):
                continue
            total = np.add(*map(np.asarray, chances))
            if np.any(total > 1 + 1e-6):
                raise InputError(f"{switch} + {leave} must be at most 1, but it is {total}.")
            if leave == "prob_leave_organic" and np.any(total == 0):
                raise InputError(
                    f"{switch} and {leave} are both 0, so a user would browse for ever. Raise one."
                )

    def _check_size(self) -> None:
        entries = self.num_products * self.K
        if entries > _MAX_WORLD_ENTRIES:
            raise InputError(
                f"num_products times K must be at most {_MAX_WORLD_ENTRIES:,}, "
                f"but it is {entries:,}."
            )
        if min(self.number_of_flips, self.num_products // 2) * entries > _MAX_FLIP_WORK:
            raise InputError(
                f"number_of_flips must be at most {_MAX_FLIP_WORK // entries:,} with "
                f"{self.num_products:,} products, but it is {self.number_of_flips:,}."
            )

    @property
    def world(self) -> World:
        return draw_world(
            self.random_seed, self.num_products, self.K, self.number_of_flips, self.normalize_beta
        )

    @property
    def Gamma(self) -> np.ndarray:
        """[P, K]: how taste sways the views of each product."""
        return self.world.gamma

    @property
    def beta(self) -> np.ndarray:
        """[P, K]: how taste sways the clicks on each product."""
        return self.world.beta

    @property
    def mu_organic(self) -> Any:
        """[P]: each product's popularity in the shop."""
        return self.sigma_mu_organic * self.world.organic_popularity

    @property
    def mu_bandit(self) -> Any:
        """[P]: each product's popularity as an ad."""
        return self.sigma_mu_organic * self.world.bandit_popularity

    def view_scores(self, omega: Any) -> jax.Array:
        """[..., P]: the logits of `view_probability`."""
        return self._scores(omega, self.Gamma, self.world.organic_popularity)

    def click_scores(self, omega: Any) -> jax.Array:
        """[..., P]: what `click_probability` rises with."""
        return self._scores(omega, self.beta, self.world.bandit_popularity)

    def view_probability(self, omega: Any) -> jax.Array:
        """[..., P]: the chance that a user of taste `omega`, [..., K], views each product next."""
        return jax.nn.softmax(self.view_scores(omega))

    def click_probability(self, omega: Any) -> jax.Array:
        """[..., P]: the chance that a user of taste `omega`, [..., K], clicks each product's ad."""
        return events.click_curve(self.click_scores(omega))

    def _scores(self, omega: Any, loadings: np.ndarray, popularity: np.ndarray) -> jax.Array:
        omega = jnp.asarray(omega)
        if omega.shape[-1:] != (self.K,):
            raise InputError(f"omega has shape {omega.shape}, but a taste is K = {self.K} numbers.")
        dtype = jnp.promote_types(omega.dtype, jnp.float32)
        taste = jnp.matmul(omega.astype(dtype), loadings.T.astype(dtype), precision="highest")
        return taste + jnp.asarray(self.sigma_mu_organic, dtype) * popularity.astype(dtype)

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self.num_products)

    @property
    def observation_space(self) -> spaces.Dict:
        counts = spaces.Box(0, np.inf, (self.num_products,))
        return spaces.Dict(view_counts=counts, last_view=self.action_space)

    def arrive(self, key: jax.Array) -> State:
        """A new user, before the first run of views that `init` goes on to play."""
        counts = jnp.zeros(self.num_products, jnp.float32)
        return State(user=events.arrive(self, key), view_counts=counts, ad=jnp.int32(NO_PRODUCT))

    @jax.jit
    def init(self, key: jax.Array) -> State:
        return self._browse(self.arrive(key), key)

    def act(self, state: State, action: jax.Array) -> tuple[State, jax.Array]:
        return state.replace(ad=jnp.asarray(action, jnp.int32)), jnp.float32(0)

    @jax.jit
    def chance(self, afterstate: State, key: jax.Array) -> tuple[State, jax.Array]:
        user, outcome = events.event(self, afterstate.user, afterstate.ad, key)
        # An ad is no view. Saying so lets the compiler drop that draw.
        user = user.replace(last_view=afterstate.user.last_view)
        state = afterstate.replace(user=user, ad=jnp.int32(NO_PRODUCT))
        state = only_if(user.phase == ORGANIC, RecoGym._browse, self, (state, key), state)
        return state, outcome.click.astype(jnp.float32)

    def _browse(self, state: State, key: jax.Array) -> State:
        def view(state: State) -> State:
            return state.after_event(events.event(self, state.user, state.ad, key)[0])

        return jax.lax.while_loop(lambda state: state.user.phase == ORGANIC, view, state)

    def terminal(self, state: State) -> jax.Array:
        return state.user.phase == LEFT

    def observe(self, state: State) -> dict[str, jax.Array]:
        return {"view_counts": state.view_counts, "last_view": state.user.last_view}

    def metrics(self, state: State) -> dict[str, jax.Array]:
        return {"views": state.user.views, "ads": state.user.ads, "clicks": state.user.clicks}

    def strategies(self) -> dict[str, Agent]:
        # The oracle is one step of lookahead, with exact chances in place of a few rare clicks.
        return {
            "greedy": Oracle(),
            "oracle": Oracle(),
            "best": UserPopularity(greedy=True),
            "last_viewed": LastViewed(),
            "user_popularity": UserPopularity(),
        }

    def draw_text(self, state: State) -> str:
        return self._chart(state).text()

    def draw_rgb(self, state: State) -> np.ndarray:
        return self._chart(state).picture(_DRAWN_PRODUCTS)

    def _chart(self, state: State) -> Bars:
        user, counts = state.user, np.asarray(state.view_counts)
        status = ", left" if self.terminal(state) else ""
        most_viewed = np.argsort(-counts, kind="stable")[:_DRAWN_PRODUCTS]
        bars = {
            "(last) " * bool(product == user.last_view) + f"product {product}": counts[product]
            for product in most_viewed[counts[most_viewed] > 0]
        }
        return Bars([f"{user.views} views, {user.ads} ads, {user.clicks} clicks{status}"], bars)
