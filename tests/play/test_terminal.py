import io
import os
import termios

import numpy as np
import pytest

import jaxsim
from jaxsim import play
from jaxsim.agents import Constant
from tests.core.toys import Clock

UP, RIGHT, LEFT = "\x1b[A", "\x1b[C", "\x1b[D"


class Screen(io.StringIO):
    def isatty(self):
        return True


def typed(session, lines):
    screen = io.StringIO()
    game = play.in_terminal(session, moves=io.StringIO(lines), screen=screen)
    return game, screen.getvalue()


def pressed(session, keys):
    """Through a real terminal, once the game has switched off its line editing."""
    ours, theirs = os.openpty()
    waiting = [keys.encode()]

    class Prompting(Screen):
        def write(self, text):
            if waiting:
                os.write(ours, waiting.pop())
            return super().write(text)

    with open(ours, "rb"), open(theirs) as keyboard:
        before = termios.tcgetattr(theirs)
        game = play.in_terminal(session, moves=keyboard, screen=Prompting())
        assert termios.tcgetattr(theirs) == before
    return list(map(int, game.actions))


def test_lines_as_people_type_them(key):
    session = play.Session(jaxsim.make("go_right"), "human", key)
    game, screen = typed(session, "\ufeffr\r\n\n[bold]x\n RIGHT \nri\nr\nleft\n")
    assert game.summary == "score 0.7 after 4 steps"
    assert "'[bold]x' is no move. Type one of: left, right." in screen and "....A" in screen


@pytest.mark.parametrize("ending", ["", "q\nr\n"])
def test_stopping_early_keeps_the_moves(key, ending):
    game, _ = typed(play.Session(jaxsim.make("go_right"), "human", key), "r\nr\n" + ending)
    assert game.summary == "score -0.2 after 2 steps (unfinished)"


def test_connect_four_against_an_agent_that_moves_first(key):
    session = play.Session(jaxsim.make("connect_four"), Constant(3), key, opponent="human")
    game, screen = typed(session, "1\n8\n1\n2\n")
    assert list(map(int, game.actions)) == [3, 0, 3, 0, 3, 1, 3]
    assert game.summary == "the first player won after 7 steps"
    assert "Your opponent played 4." in screen and "'8' is no move" in screen


def test_a_full_column_is_asked_again_and_forfeits_nothing(key):
    game, screen = typed(play.Session(jaxsim.make("connect_four"), "human", key), "1\n" * 7 + "2")
    assert (game.length, game.terminated) == (7, False)
    assert "1 is not a legal move" in screen


def test_arrows_move_at_once_where_they_name_actions(key):
    session = play.Session(jaxsim.make("go_right"), "human", key)
    assert pressed(session, f"{RIGHT}\n{UP}{LEFT}x\x7fr\nq") == [1, 0, 1]


def test_arrows_aim_where_actions_are_in_a_row(key):
    session = play.Session(jaxsim.make("connect_four"), "human", key)
    assert pressed(session, f"\n{RIGHT}\n2\n{LEFT * 3}\n\x04") == [3, 4, 1, 0]


def test_a_name_that_starts_others_wins_and_a_tie_is_refused():
    controls = jaxsim.make("helicopter").controls()
    assert [controls.action(word) for word in ("u", "up-r", "H", "down-left")] == [1, 2, 4, 6]
    with pytest.raises(jaxsim.InputError, match="'up-' is no move"):
        controls.action("up-")


def test_any_small_space_is_typed_as_numbers():
    class Arm(Clock):
        @property
        def action_space(self):
            return {"grip": jaxsim.Discrete(2), "reach": jaxsim.Box(-1, 1, (2,))}

    controls = Arm().controls()
    action = controls.action("1, 0.5 -1")
    assert (action["grip"], action["reach"].tolist()) == (1, [0.5, -1])
    assert controls.name(action) == "1 0.5 -1"
    for text in "1 0", "1 0 0 0", "0.5 0 0", "1 nan 0", "1 2 0", "1e99 0 0", "":
        with pytest.raises(jaxsim.InputError, match="no move"):
            controls.action(text)


def test_suika_fits_the_terminal_and_shows_the_aim():
    env = jaxsim.make("suika")
    state, controls = env.from_fruits([(0, 180, 11)], current=4), env.controls()
    left, right = (controls.board(state, np.int32(aim), 21).plain.splitlines() for aim in (0, 31))
    assert len(left) <= 21
    assert left[1].index("4") == 1 and abs(len(right[1]) - len(right[2])) <= 1
    assert "0" in left[-3] and left[-1].split()[-1] == "31"
