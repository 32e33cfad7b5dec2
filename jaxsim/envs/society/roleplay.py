"""Let a person, a language model or any callable play chosen users, through text."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core.batch import Stream
from jaxsim.core.errors import InputTypeError, check_count
from jaxsim.envs.society import checks, prompts, rounds, turns
from jaxsim.envs.society.runs import Run
from jaxsim.envs.society.state import PAGES, State
from jaxsim.envs.society.turns import QUESTIONS, UNANSWERED, Question
from jaxsim.envs.society.vectors import NONE, own_key

Player = Callable[[str], object]


@dataclasses.dataclass(frozen=True)
class Exchange:
    """One question to a player, and what came of it."""

    round: int
    user: int
    kind: str  # as in `View`
    prompt: str
    reply: object
    choice: int  # NONE if the reply was illegal

    @property
    def legal(self) -> bool:
        return self.choice != NONE


def terminal(prompt: str) -> str:
    """The player who is a person at the keyboard."""
    return input(f"\n{prompt}\n> ")


def play(run: Run, players: Mapping[int, Player], rounds: int = 1) -> tuple[Run, list[Exchange]]:
    """Play on, with `players[user](text) -> text` making each choice of those users.

    A player is asked only in the rounds in which their user is active. An illegal reply means
    leaving the site, or doing nothing, and is counted in the metric `illegal`.
    """
    if not isinstance(players, Mapping) or not all(map(callable, players.values())):
        raise InputTypeError(
            f"players must map users to callables, as in {{0: roleplay.terminal}}, not {players!r}."
        )
    users = checks.ids("players", list(players), run.env.num_users)
    transcript: list[Exchange] = []
    for _ in range(check_count("rounds", rounds, 0)):
        slate, shown = _show(run)
        waiting = run.replace(state=run.state.replace(slate=shown))
        answers = np.full((len(players), QUESTIONS), UNANSWERED, np.int32)
        for own, (user, player) in zip(answers, players.items(), strict=True):
            transcript += _interview(waiting, int(user), player, own)
        run = _finish(run, slate, users, answers)
    return run, transcript


def _interview(run: Run, user: int, player: Player, answers: np.ndarray) -> list[Exchange]:
    """Fill in `answers`. A turn reads only the old state, so it can be replayed after each one."""
    exchanges, items = [], jax.device_get(run.state.items)
    questions = jax.device_get(_questions(run, user, answers.copy()))
    for number in range(QUESTIONS):
        if questions[number].asked:
            view = questions[number].view
            prompt = prompts.to_text(run.env, items, view)
            reply = player(prompt)
            answers[number] = choice = prompts.to_choice(run.env, items, view, reply)
            exchanges.append(Exchange(int(run.state.round), user, view.kind, prompt, reply, choice))
            questions = jax.device_get(_questions(run, user, answers.copy()))
    return exchanges


def _afterstate(run: Run, slate: jax.Array) -> State:
    return run.env.act(run.state, slate)[0]


@jax.jit
def _show(run: Run) -> tuple[jax.Array, jax.Array]:
    """The slate as given, and as masked. To return the whole afterstate would copy it."""
    slate = run.slate()
    return slate, _afterstate(run, slate).slate


@jax.jit
def _questions(run: Run, user: jax.Array, answers: jax.Array) -> list[Question]:
    state, key = run.state, own_key(run.key(Stream.CHANCE), rounds.TURNS)
    person = jax.tree.map(lambda leaf: leaf[user], turns.people(state))
    played = turns.play(run.env, state.items, key, jnp.int32(user), person, answers)
    mode, friend, pages, rating = played.questions

    def page(number: int) -> Any:
        return jax.tree.map(lambda leaf: leaf[number], pages)

    return [mode, friend, *map(page, range(PAGES)), rating]


@jax.jit
def _finish(run: Run, slate: jax.Array, users: jax.Array, answers: jax.Array) -> Run:
    table = jnp.full((run.env.num_users, QUESTIONS), UNANSWERED, jnp.int32).at[users].set(answers)
    state = rounds.play(run.env, _afterstate(run, slate), run.key(Stream.CHANCE), table)
    return run.after(slate, state)
