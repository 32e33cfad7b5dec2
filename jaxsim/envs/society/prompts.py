"""A view as text for a person or a language model, and their reply as a choice."""

import re

import numpy as np

from jaxsim.envs.society.behaviour import LEAVE, NEXT_PAGE, SEARCH, TOP_RATING, View
from jaxsim.envs.society.env import Society
from jaxsim.envs.society.vectors import NONE
from jaxsim.envs.society.world import ROLES, Items

_TRAITS = {
    "watcher": "You watch a lot of films, and rate them.",
    "explorer": "You look up what your friends mention.",
    "critic": "You are hard to please.",
    "chatter": "You like to chat, and friends sway you.",
    "poster": "You like to post.",
}
_QUESTIONS = {
    "mode": "What do you do now?",
    "friend": "Who do you chat with?",
    "page": "You are looking at a page of films. What do you do?",
}
_MODES = ("Browse films", "Chat with a friend", "Post to all your friends")
_MOVES = {NEXT_PAGE: "Next page", LEAVE: "Leave", SEARCH: "Search"}
_NAMED_GENRES, _NAMED_MEMORIES = 3, 5
_NUMBER = r"[-+]?\d+(?:[.,]\d+)?"


def options(env: Society, items: Items, view: View) -> dict[int, tuple[int, str]]:
    """For the number that a player types, the choice and its label. `view` is concrete."""
    legal = np.flatnonzero(view.legal).tolist()
    if view.kind == "rating":
        return {rating: (rating, str(rating)) for rating in legal}

    def label(choice: int) -> str:
        if view.kind == "mode":
            return _MODES[choice]
        if view.kind == "friend":
            return f"User {view.friends[choice]}"
        return _MOVES.get(choice) or f"Watch {_describe(env, items, view.page.item[choice])}"

    return {choice + 1: (choice, label(choice)) for choice in legal}


def to_text(env: Society, items: Items, view: View) -> str:
    """Who the user is, what they recall, and the numbered options."""
    shares, vectors = np.asarray(items.genres), np.asarray(items.vector)
    liking = (vectors @ view.profile.taste) @ shares / np.maximum(shares.sum(axis=0), 1e-9)
    liked = ", ".join(env.genre_names[genre] for genre in np.argsort(-liking)[:_NAMED_GENRES])
    traits = [_TRAITS[role] for role in ROLES if getattr(view.profile, role)]
    lines = [" ".join([f"You are user {view.user} of a film site. You like {liked}.", *traits])]
    recalled = view.recalled
    for slot in np.argsort(-recalled.importance, kind="stable")[:_NAMED_MEMORIES]:
        if recalled.importance[slot] > 0:
            # A record is only a vector, so the nearest item stands for it.
            like = _describe(env, items, (vectors @ recalled.vector[slot]).argmax())
            verdict = "good" if recalled.valence[slot] > 0 else "bad"
            lines.append(f"You remember that films like {like} were {verdict}.")
    if view.heard != NONE:
        lines.append(f"You have heard praise for {_describe(env, items, view.heard)}.")
    if view.kind == "rating":
        lines.append(f"You have just watched {_describe(env, items, view.page.item[0])}.")
        return "\n".join([*lines, f"Rate it. Reply with one number from 1 to {TOP_RATING}."])
    listed = [f"{number}. {label}" for number, (_, label) in options(env, items, view).items()]
    return "\n".join([*lines, _QUESTIONS[view.kind], *listed, "Reply with one option's number."])


def to_choice(env: Society, items: Items, view: View, reply: object) -> int:
    """The choice that a reply names, or NONE if it names no legal one, or more than one.

    A reply may be an option's number, its label with or without the number, the label's first
    words, a film's title, or a sentence with one number in it. "8/10" and "8 out of 10" are
    ratings of 8.
    """
    listed, text = options(env, items, view), " ".join(str(reply).lower().split())
    named: set[float] = set()
    if view.kind == "rating":
        text = re.sub(rf" ?(/|out of) ?{TOP_RATING}\b", "", text)
    else:
        labels = {float(number): label.lower() for number, (_, label) in listed.items()}
        opening = text.strip(" .!'\"") + " "
        named = {number for number, label in labels.items() if f"{label} ".startswith(opening)}
        titles = _titles(env, view)
        named |= {number for number, title in titles if f"{title} " == opening}
        text = "" if named else text
        # Numbers within a label or title name no option, so those are taken out, longest first.
        # Titles with no digit are not sought within a sentence, where "it" or "up" is just a word.
        names = [*labels.items(), *(pair for pair in titles if re.search(r"\d", pair[1]))]
        for name in sorted({name for _, name in names}, key=lambda name: (-len(name), name)):
            text, quotes = re.subn(rf"(?<!\w){re.escape(name)}(?!\w)", "", text)
            named |= {number for number, own in names if quotes and own == name}
    named |= {float(number.replace(",", ".")) for number in re.findall(_NUMBER, text)}
    choices = {float(number): choice for number, (choice, _) in listed.items()}
    return choices.get(named.pop(), NONE) if len(named) == 1 else NONE


def _titles(env: Society, view: View) -> list[tuple[float, str]]:
    """Each listed film's number and title, with its year and without, unless it is a number."""
    shown = np.flatnonzero(view.legal).tolist() if view.kind == "page" else []
    films = [choice for choice in shown if choice not in _MOVES]
    titles = [(choice + 1.0, env.title(int(view.page.item[choice])).lower()) for choice in films]
    titles += [(number, re.sub(r" \(\d{4}\)$", "", title)) for number, title in titles]
    return [(number, title) for number, title in titles if title and not title.isdecimal()]


def _describe(env: Society, items: Items, item: object) -> str:
    index = np.asarray(item).item()
    genres = [env.genre_names[genre] for genre in np.flatnonzero(np.asarray(items.genres)[index])]
    return f"{env.title(index)} ({', '.join(genres)})"
