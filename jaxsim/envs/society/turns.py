"""One user's turn: a mode, a friend, up to five pages and a rating, each chosen by `decide`."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxsim.core import random
from jaxsim.core.errors import InputError
from jaxsim.core.fusion import stored
from jaxsim.core.pytree import PyTree
from jaxsim.envs.society import memory
from jaxsim.envs.society.behaviour import (
    BROWSE,
    CHAT,
    LEAVE,
    NEXT_PAGE,
    POST,
    SEARCH,
    TOP_RATING,
    Page,
    View,
)
from jaxsim.envs.society.memory import Memory
from jaxsim.envs.society.state import EVERYONE, PAGES, State, Turn
from jaxsim.envs.society.vectors import NONE, own_key
from jaxsim.envs.society.world import PAGE, Items, Profile

MODE, FRIEND, FIRST_PAGE = range(3)
RATING = FIRST_PAGE + PAGES
QUESTIONS = RATING + 1
UNANSWERED = -2


class Person(NamedTuple):
    """The parts of the state that a turn reads."""

    profile: Profile
    memory: Memory
    friends: jax.Array
    heard: jax.Array
    slate: jax.Array


class Question(PyTree):
    view: View
    asked: jax.Array  # bool: whether the turn came to it
    choice: jax.Array  # int32; NONE if it was not asked, or if the answer was illegal


class Played(NamedTuple):
    turn: Turn
    recalled: jax.Array  # int32 [5]: the long-term slots to refresh, or NONE
    questions: list[Question]  # the mode, the friend, the pages on one leading axis, the rating


def people(state: State) -> Person:
    return Person(state.profile, state.memory, state.graph.friends, state.heard, state.slate)


def play(
    env: Any, items: Items, key: jax.Array, user: jax.Array, person: Person, answers: jax.Array
) -> Played:
    """`answers`, int32 [QUESTIONS], stand in for `env.decide` where they are not UNANSWERED."""
    profile, heard, key = person.profile, person.heard, own_key(key, user)
    to_act, to_report = stored(random.uniform(key, (2,)))
    query = stored(jnp.where(heard == NONE, profile.taste, items.vector[heard]))
    recalled, slots = memory.recall(person.memory, query)
    experience = stored(memory.experience(recalled))

    def ask(kind: Any, number: Any, asked: jax.Array, shown: jax.Array, legal: Any) -> Question:
        view = View(
            kind=kind,
            user=user,
            profile=profile,
            recalled=recalled,
            experience=experience,
            heard=heard,
            friends=person.friends,
            page=stored(Page(item=shown, vector=items.vector[shown], quality=items.quality[shown])),
            legal=legal,
        )
        decided = _checked(env.decide(view, own_key(key, number)), kind)
        choice = stored(jnp.where(answers[number] == UNANSWERED, decided, answers[number]))
        allowed = (choice >= 0) & (choice < len(legal)) & legal.at[choice].get(mode="clip")
        return Question(
            view=view, asked=asked, choice=stored(jnp.where(asked & allowed, choice, NONE))
        )

    found = stored(jnp.where(heard == NONE, profile.favourites, items.similar[heard]))
    slate = person.slate.reshape(PAGES, PAGE)

    def look(visit: Any, number: jax.Array) -> tuple[Any, Question]:
        browsing, place, searched = visit
        shown = stored(jnp.where(browsing, jnp.where(searched, found, slate[place]), NONE))
        page = ask("page", number, browsing, shown, jnp.append(shown != NONE, jnp.ones(3, bool)))
        turned, searched = page.choice == NEXT_PAGE, page.choice == SEARCH
        return (turned | searched, place + turned, searched), page

    nothing, has_friend = jnp.zeros(0, jnp.int32), person.friends != NONE
    mode = ask("mode", MODE, to_act < profile.activity, nothing, jnp.ones(3, bool))
    friend = ask("friend", FRIEND, (mode.choice == CHAT) & has_friend.any(), nothing, has_friend)
    arrival = mode.choice == BROWSE, jnp.int32(0), jnp.bool_(False)
    pages = jax.lax.scan(look, arrival, jnp.arange(FIRST_PAGE, RATING, dtype=jnp.int32))[1]
    watched = pages.choice[:, None] == jnp.arange(PAGE, dtype=jnp.int32)
    item = stored(jnp.where(watched, pages.view.page.item, NONE).max())
    rating = ask("rating", RATING, item != NONE, item[None], jnp.arange(TOP_RATING + 1) > 0)

    questions = [mode, friend, pages, rating]
    partner = jnp.where(friend.choice == NONE, NONE, person.friends[friend.choice])
    turn = Turn(
        mode=mode.choice,
        audience=jnp.where(mode.choice == POST, EVERYONE, partner),
        pages=pages.view.page.item,
        choices=jnp.where(pages.asked & (pages.choice == NONE), LEAVE, pages.choice),
        item=item,
        rating=jnp.maximum(rating.choice, 0),
        reported=(rating.choice > 0) & (to_report < 0.3 + 0.6 * jnp.float32(profile.watcher)),
        illegal=jnp.hstack([q.asked & (q.choice == NONE) for q in questions]).sum(dtype=jnp.int32),
    )
    return Played(turn, jnp.where(mode.asked, slots, NONE), questions)


def _checked(choice: Any, kind: str) -> jax.Array:
    choice = jnp.asarray(choice)
    if choice.shape != () or choice.dtype.kind not in "iu":
        raise InputError(
            f"decide must return one integer, an index into view.legal, but for a {kind} it "
            f"returned {choice.dtype}{list(choice.shape)}."
        )
    return choice.astype(jnp.int32)
