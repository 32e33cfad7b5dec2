"""What one step of search sees: where each action leads, and what it pays."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from PIL import Image, ImageDraw

from jaxsim.core import batch as batches
from jaxsim.core import drawing
from jaxsim.core.controls import Controls
from jaxsim.core.drawing import INK, PAPER, Colour, figure
from jaxsim.core.env import Env
from jaxsim.core.errors import InputError
from jaxsim.play import foresight, lane
from jaxsim.play.game import Game, Moment
from jaxsim.search import Lookahead, Searcher

MOST_CANDIDATES = 64
_ROWS, _LABEL, _BORDER, _THUMBNAIL_SIDE = 4, 18, 3, 136
_CHOSEN: Colour = (225, 30, 140)
_PAYS: Colour = (20, 130, 50)
_LOSES: Colour = (205, 45, 45)


def searcher_for(env: Env, agent: Any) -> Searcher:
    """The agent itself if it searches, so that its own value and its own candidates are shown."""
    searcher = agent if isinstance(agent, Searcher) else Lookahead()
    count = searcher.action_count(env)
    if count > MOST_CANDIDATES or getattr(env.action_space, "shape", None) != ():
        raise InputError(
            f"Candidates can be drawn where an action is one number, with at most "
            f"{MOST_CANDIDATES} to try, but {type(env).__name__} has {env.action_space}."
        )
    return searcher


def candidates_picture(game: Game, moment: Moment) -> Image.Image:
    """A small afterstate for each legal action, with its points. The one taken is framed."""
    env, searcher = game.env, searcher_for(game.env, game.agent)
    if foresight.suits(env, searcher, moment.state):
        lanes = jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], moment.state)
        searcher = foresight.Informed.of(searcher, foresight.try_all(env, lanes))
    key = jax.random.key(0) if game.key is None else game.key
    place = np.uint32(game.episode), np.uint32(moment.step)
    afterstates, figures = _outcomes(searcher, env, moment.state, key, *place)
    actions, allowed, rewards, worths, lost = jax.device_get(figures)
    cards = []
    for index in np.argsort(actions)[allowed[np.argsort(actions)]]:
        reward = float(rewards[index])
        words, colour = "+" * (reward > 0) + figure(reward), _PAYS if reward > 0 else INK
        if lost[index]:
            words, colour = f"{words} loses", _LOSES
        elif searcher.value is not None:
            words = f"{words} ({figure(reward + float(worths[index]))})"
        picture = Image.fromarray(env.render(lane.pick(afterstates, index), "rgb"))
        name, chosen = Controls(env).name(actions[index]), actions[index] == moment.action
        cards.append(_card(picture, name, words, colour, chosen))
    across = max(math.ceil(len(actions) / _ROWS), min(len(actions), _ROWS))
    return drawing.tiled(cards, across, gap=2)


@jax.jit
def _outcomes(
    searcher: Searcher, env: Env, state: Any, key: jax.Array, episode: jax.Array, step: jax.Array
) -> tuple[Any, ...]:
    seed = batches.seed_from(key)
    key = batches.episode_keys(seed, batches.Stream.AGENT, episode, jnp.uint32(0), step)
    actions = searcher.actions(env, key)
    attempt = jax.vmap(lambda action: searcher.try_action(env, state, action, key))
    afterstates, *figures = attempt(actions)
    return afterstates, (actions, searcher.allowed(env, state), *figures)


def _card(picture: Image.Image, name: str, words: str, colour: Colour, chosen: bool) -> Image.Image:
    small = picture.reduce(math.ceil(max(picture.size) / _THUMBNAIL_SIDE))
    card = Image.new("RGB", (small.width + 2 * _BORDER, small.height + _LABEL + 2 * _BORDER), PAPER)
    card.paste(small, (_BORDER, _BORDER))
    y = _BORDER + small.height + _LABEL / 2
    drawing.write(card, (_BORDER + 2, y), name, 11, (130, 130, 130))
    drawing.write(card, (card.width - _BORDER - 2, y), words, 12, colour, "rm")
    if chosen:
        ImageDraw.Draw(card).rectangle(
            (0, 0, card.width - 1, card.height - 1), None, _CHOSEN, _BORDER
        )
    return card
