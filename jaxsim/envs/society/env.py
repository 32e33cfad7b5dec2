"""A society of users as an Env: a step is a round, and the agent is their recommender."""

from typing import Any, ClassVar, Literal, NoReturn

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import random, spaces
from jaxsim.core.devices import on_cpu
from jaxsim.core.drawing import Bars
from jaxsim.core.env import Agent, Env
from jaxsim.core.errors import MAX_COUNT, InputError
from jaxsim.core.pytree import field
from jaxsim.envs.society import behaviour, checks, graph, metrics, recommenders, rounds, world
from jaxsim.envs.society.behaviour import BROWSE, SEARCH, TOP_RATING, View
from jaxsim.envs.society.state import HISTORY, PAGES, SLATE, State, first_state
from jaxsim.envs.society.vectors import NONE, normal
from jaxsim.envs.society.world import PAGE, Items

MAX_USERS, MAX_ITEMS = 50_000_000, 200_000
_CPU_CHUNK, _ACCELERATOR_CHUNK = 256, 2**16


class Society(Env):
    """Users who browse, watch, chat, post and remember, after RecAgent (arXiv 2306.02552).

    The action is a slate, int32 [N, 25]: five pages for each user. Padding (-1), unknown ids and
    repeats within a row leave their places empty, and are counted in the metric `masked`.
    """

    step_name: ClassVar[str] = "round"
    hidden_state: ClassVar[bool] = True

    max_steps: int | None = field(default=100, low=1, high=MAX_COUNT)
    num_users: int = field(default=200, low=1, high=MAX_USERS)
    num_items: int = field(default=2000, low=PAGE, high=MAX_ITEMS)
    graph: Literal["taste", "random", "empty"] | None = None  # "taste", unless there are `links`
    links: Any = None  # pairs of users, added to `graph`
    reward: Literal["watches", "valence"] = "watches"
    role_probability: float = field(default=0.4, low=0, high=1)
    activity_scale: float = field(default=0.2, low=0)
    activity_exponent: float = field(default=1.5, low=0.25)
    quality_spread: float = field(default=0.5, low=0)
    item_noise: float = field(default=0.35, low=0)
    graph_noise: float = field(default=0.5, low=0)
    taste_weight: float = field(default=4.0, low=0)
    memory_weight: float = field(default=2.0, low=0)
    watch_cost: float = field(default=3.0, low=-100, high=100)
    rating_noise: float = field(default=0.5, low=0)
    chunk_size: int | None = field(default=None, low=1)

    def __post_init__(self) -> None:
        if self.links is not None:
            vars(self)["links"] = checks.pairs("links", self.links, self.num_users)

    @property
    def users_a_chunk(self) -> int:
        return self.chunk_size or (_CPU_CHUNK if on_cpu() else _ACCELERATOR_CHUNK)

    @property
    def genre_names(self) -> tuple[str, ...]:
        return world.GENRES

    def title(self, item: int) -> str:
        return f"Film {item}"

    @property
    def action_space(self) -> spaces.Box:
        return self._item_ids(SLATE)

    @property
    def observation_space(self) -> spaces.Dict:
        count = self.num_users
        return spaces.Dict(
            visited=spaces.Box(0, 1, (count,), bool),
            pages=self._item_ids(PAGES, PAGE),
            choices=spaces.Box(NONE, SEARCH, (count, PAGES), np.int32),
            item=self._item_ids(),
            rating=spaces.Box(0, TOP_RATING, (count,), np.int32),
            history=self._item_ids(HISTORY),
            genres=spaces.Box(0, 1, (self.num_items, len(self.genre_names))),
        )

    def _item_ids(self, *shape: int) -> spaces.Box:
        return spaces.Box(NONE, self.num_items - 1, (self.num_users, *shape), np.int32)

    def draw_world(self, key: jax.Array) -> tuple[Items, jax.Array]:
        """The catalogue, and the users' tastes, float32 [N, 16]."""
        centre_key, genre_key, quality_key, item_key, taste_key = random.split(key, 5)
        centres = world.draw_centres(centre_key, len(world.GENRES))
        genres = world.draw_genres(genre_key, self.num_items)
        quality = jnp.float32(self.quality_spread) * normal(quality_key, (self.num_items,))
        items = world.make_items(self, item_key, centres, genres, quality)
        return items, world.draw_tastes(self, taste_key, centres)

    @jax.jit
    def init(self, key: jax.Array) -> State:
        world_key, profile_key, graph_key = random.split(key, 3)
        items, taste = self.draw_world(world_key)
        profile = world.make_profiles(self, profile_key, items, taste)
        return first_state(items, profile, self._draw_graph(graph_key, taste))

    def _draw_graph(self, key: jax.Array, taste: jax.Array) -> Any:
        kind = self.graph or ("taste" if self.links is None else "empty")
        if kind == "taste":
            drawn = graph.by_taste(key, taste, jnp.float32(self.graph_noise))
        elif kind == "random":
            drawn = graph.by_taste(key, jnp.zeros_like(taste), jnp.float32(1))
        else:
            drawn = graph.empty(self.num_users)
        return drawn if self.links is None else graph.link(drawn, self.links)

    @jax.jit
    def act(self, state: State, action: jax.Array) -> tuple[State, jax.Array]:
        if reason := spaces.misfit(self.action_space, action, "The slate"):
            raise InputError(f"{reason}.")
        signed = action.astype(jnp.promote_types(action.dtype, jnp.int32))
        return rounds.show(self, state, signed), jnp.float32(0)

    @jax.jit
    def chance(self, afterstate: State, key: jax.Array) -> tuple[State, jax.Array]:
        state = rounds.play(self, afterstate, key)
        return state, self.user_rewards(state).mean()

    def user_rewards(self, state: State) -> jax.Array:
        """float32 [N]: what each user paid in the last round. The reward is their mean."""
        return metrics.watches(state) if self.reward == "watches" else metrics.valence(state)

    def decide(self, view: View, key: jax.Array) -> jax.Array:
        """One user's choice, as an index into `view.legal`. Override it to change how users act.

        An illegal choice means leaving, or doing nothing, and is counted in the metric `illegal`.
        """
        return behaviour.decide(self, view, key)

    def terminal(self, state: State) -> jax.Array:
        return jnp.bool_(False)

    def observe(self, state: State) -> dict[str, jax.Array]:
        log = state.log
        return {
            "visited": log.mode == BROWSE,
            "pages": log.pages,
            "choices": log.choices,
            "item": log.item,
            "rating": jnp.where(log.reported, log.rating, 0),
            "history": state.history.items,
            "genres": state.items.genres,
        }

    @jax.jit
    def metrics(self, state: State) -> dict[str, jax.Array]:
        return metrics.summary(self, state)

    def strategies(self) -> dict[str, Agent]:
        return {
            "random": recommenders.Random(),
            "popularity": recommenders.Popularity(),
            "id_mf": recommenders.Factorisation(features=False),
            "feature_mf": recommenders.Factorisation(),
            "best": recommenders.Factorisation(),
            "greedy": recommenders.Oracle(),
            "oracle": recommenders.Oracle(),
        }

    def controls(self) -> NoReturn:
        raise InputError(
            "A society's agent is its recommender, which no person can play. To be one of its "
            "users, run examples/society_play.py, or call jaxsim.envs.society.roleplay.play."
        )

    def draw_text(self, state: State) -> str:
        return self._chart(state).text()

    def draw_rgb(self, state: State) -> np.ndarray:
        return self._chart(state).picture(len(self.genre_names))

    def _chart(self, state: State) -> Bars:
        mode, item = np.asarray(state.log.mode), np.asarray(state.log.item)
        browsed, chatted, posted = np.bincount(mode[mode != NONE], minlength=3)
        watched = np.asarray(state.items.genres)[item[item != NONE]].sum(axis=0)
        lines = [
            f"Round {int(state.round)}, {self.num_users:,} users",
            f"{browsed:,} browsed, {chatted:,} chatted, {posted:,} posted",
        ]
        return Bars(lines, dict(zip(self.genre_names, watched.round(1), strict=True)))
