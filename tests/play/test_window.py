import numpy as np
import pytest
from matplotlib.backend_bases import KeyEvent, MouseEvent
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import jaxsim
from jaxsim import play
from jaxsim.agents import Constant

LEFT, RIGHT = 1, 3
HEIGHT, WIDTH = 6, 10


def window_on(session):
    window = play.Window(session, figure=FigureCanvasAgg(Figure()).figure)
    window.figure.canvas.draw()
    return window


def forest(key, trees):
    env = jaxsim.make(
        "forest_fire", height=HEIGHT, width=WIDTH, p=0.0, start_trees=trees, start_burning=0.0
    )
    return window_on(play.Session(env, "human", key))


def mouse(axes, across, up, button=LEFT, kind="button_press_event"):
    """At a place on the screen, as a share of the axes' box."""
    canvas = axes.figure.canvas
    event = MouseEvent(kind, canvas, *axes.transAxes.transform((across, up)), button)
    canvas.callbacks.process(kind, event)


def click(window, row, column, button, kind="button_press_event"):
    mouse(window.axes, (column + 0.5) / WIDTH, 1 - (row + 0.5) / HEIGHT, button, kind)


def cells(window, kind):
    return np.argwhere(window.session.env.grid(window.session.now.state) == kind).tolist()


def test_a_left_click_ignites_the_tree_under_it(key):
    window = forest(key, trees=1.0)
    click(window, 1, 7, LEFT)
    window.tick()
    assert cells(window, 0) == [[1, 7]]
    assert cells(window, 2) == [[0, 7], [1, 6], [1, 8], [2, 7]]
    shown = window.session.env.render(window.session.now.state, "rgb")
    np.testing.assert_array_equal(window.axes.images[0].get_array(), shown)


def test_a_right_drag_plants_each_cell_once(key):
    window = forest(key, trees=0.0)
    click(window, 5, 0, RIGHT)
    for column in 0, 1, 1, 9:
        click(window, 5, column, RIGHT, "motion_notify_event")
    click(window, 0, 0, None, "motion_notify_event")
    for _ in range(3):
        window.tick()
    assert cells(window, 1) == [[5, 0], [5, 1], [5, 9]]


def test_the_slider_sets_p(key):
    window = forest(key, trees=0.0)
    window.tick()
    assert cells(window, 1) == []
    mouse(window.sliders["p"].ax, 0.75, 0.5)
    window.tick()
    assert window.session.env.p == pytest.approx(0.15, abs=0.002)
    assert cells(window, 1) != []
    assert window.session.game().actions == [0, 0]


def test_a_paused_forest_moves_only_for_a_click(key):
    window = forest(key, trees=0.0)
    canvas = window.figure.canvas
    canvas.callbacks.process("key_press_event", KeyEvent("key_press_event", canvas, " "))
    click(window, 2, 2, RIGHT)
    for _ in range(3):
        window.tick()
    assert window.axes.get_title().startswith("step 1,") and cells(window, 1) == [[2, 2]]


def test_an_agent_can_be_watched_to_the_end(key):
    window = window_on(play.Session(jaxsim.make("go_right"), Constant(1), key))
    for _ in range(6):
        window.tick()
    assert window.axes.get_title() == "step 4, score 0.7 (over)"


def test_a_click_on_a_move_that_cannot_be_made_does_nothing(key, monkeypatch):
    monkeypatch.setattr(jaxsim.Controls, "click", lambda self, across, down, button: button)
    window = window_on(play.Session(jaxsim.make("go_right"), "human", key))
    for button in RIGHT, LEFT:
        mouse(window.axes, 0.5, 0.5, button)
        window.tick()
    assert window.session.game().actions == [LEFT]
