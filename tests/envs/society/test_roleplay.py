import chex
import jax
import numpy as np
import pytest

import jaxsim
from jaxsim.envs.society import View, interventions, prompts, roleplay
from jaxsim.envs.society.behaviour import BROWSE, CHAT, LEAVE, Page

PLAYERS = range(12)


def replies_of(state, user):
    """What a player would have typed to take the user's last turn."""
    turn = jax.tree.map(lambda leaf: np.asarray(leaf)[user], state.log)
    choices = [turn.mode, *turn.choices]
    if turn.mode == CHAT:
        choices.append(state.graph.friends[user].tolist().index(turn.audience))
    return [str(choice + 1) for choice in [*choices, turn.rating - 1] if choice >= 0]


def scripted(replies):
    return lambda prompt: replies.pop(0)


def test_replaying_the_default_choices_changes_no_bit(grown, advance):
    control, scripts = grown, {user: [] for user in PLAYERS}
    for _ in range(8):
        control = advance(control)[0]
        for user, script in scripts.items():
            script += replies_of(control.state, user)
    players = {user: scripted(script) for user, script in scripts.items()}
    played, transcript = roleplay.play(grown, players, rounds=8)
    chex.assert_trees_all_equal(played, control)
    assert not any(scripts.values())
    assert {exchange.kind for exchange in transcript} == {"mode", "friend", "page", "rating"}


def test_replies_are_obeyed_and_illegal_ones_counted(env, grown):
    run = grown.replace(state=interventions.set_activity(env, grown.state, 1))
    scripts = [["browse", "next", "3", "10/10"], ["what?"], ["1", "9"], ["1", "1", "0"], ["2", "x"]]
    players = dict.fromkeys(PLAYERS, lambda _: "3") | dict(enumerate(map(scripted, scripts)))
    run, transcript = roleplay.play(run, players)
    log, slate = run.state.log, run.state.slate
    assert log.mode[:5].tolist() == [BROWSE, -1, BROWSE, BROWSE, CHAT]
    assert log.item[:4].tolist() == [slate[0, 7], -1, -1, slate[3, 0]]
    assert (log.rating[0], log.choices[2, 0], log.rating[3], log.audience[4]) == (10, LEAVE, 0, -1)
    assert log.illegal.sum() == sum(not exchange.legal for exchange in transcript) == 4
    assert f"3. Watch Film {slate[0, 7]} (" in transcript[2].prompt
    assert "You remember that films like" in transcript[0].prompt


def view_of(kind, legal, items):
    unread = dict.fromkeys(["user", "profile", "recalled", "experience", "heard", "friends"])
    page = Page(item=np.array(items), vector=None, quality=None)
    return View(kind=kind, page=page, legal=legal, **unread)


@pytest.mark.parametrize(
    ("kind", "reply", "choice"),
    [
        *[("page", reply, 3) for reply in ("Film 3", "I pick Film 3", "4. Watch Film 3")],
        *[("page", reply, 0) for reply in (1, " 1. ", "Option 1, please", "watch film 7")],
        *[("page", reply, 5) for reply in ("6. Next page", "NEXT", "I want the next page.")],
        *[
            ("page", reply, -1)
            for reply in ("2", "9", "", None, "watch", "1 or 3", "1. Leave", "-1")
        ],
        *[("rating", reply, 8) for reply in ("8", "8/10", "I give it 8 out of 10.", "8.0")],
        *[("rating", reply, -1) for reply in ("0", "11", "7.5", "7,5", "4/5", "good")],
    ],
)
def test_replies_as_people_type_them(kind, reply, choice, env, young):
    legal = np.arange(8) != 1 if kind == "page" else np.arange(11) > 0
    view = view_of(kind, legal, [7, -1, 70, 3, 4])
    assert prompts.to_choice(env, young.state.items, view, reply) == choice


@pytest.mark.parametrize(
    ("reply", "choice"),
    [
        *[(reply, 4) for reply in ("Die Hard 2", "I pick Die Hard 2 (1990).", "5. Die Hard 2")],
        *[("Die Hard", 0), ("I'd like 2, it looks good", 1), ("3", 2), ("1. Die Hard 2", -1)],
    ],
)
def test_a_number_in_a_title_names_no_option(reply, choice, env, young, monkeypatch):
    titles = ["Die Hard (1988)", "Heat (1995)", "It (1990)", "3 (2010)", "Die Hard 2 (1990)"]
    monkeypatch.setattr(type(env), "title", lambda self, item: titles[item])
    view = view_of("page", np.ones(8, bool), range(5))
    assert prompts.to_choice(env, young.state.items, view, reply) == choice


@pytest.mark.parametrize("players", [{101: str}, {0: "1"}, [str]])
def test_bad_players_are_refused(players, young):
    with pytest.raises(jaxsim.InputError, match="players"):
        roleplay.play(young, players)
