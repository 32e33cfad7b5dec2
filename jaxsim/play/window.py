"""A game that runs live in a Matplotlib window, with clicks and sliders."""

import collections
import contextlib
import time
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxsim.core import extras
from jaxsim.core.controls import Controls
from jaxsim.core.errors import InputError
from jaxsim.play.animation import check_options
from jaxsim.play.game import Game
from jaxsim.play.panels import progress
from jaxsim.play.session import Session

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SIZE, _SLIDER_HEIGHT = (6.0, 7.0), 0.045  # inches, and a share of the height
_MOST_WAITING_CLICKS, _POLL_SECONDS, _USUAL_FPS = 32, 0.01, 10


class Window:
    """Shows a session as it is played. A person clicks, and agents move by themselves.

    Each step takes one click, or else the idle action, so a stroke of the mouse is worked off over
    the next steps. Space pauses; while paused, each click plays one step.

    Args:
        session: The game.
        fps: Steps in a second; 10 by default.
        figure: A Matplotlib figure to draw on. By default, a new window.

    Attributes:
        axes: Where the picture is, with x and y from 0 to 1, and y pointing down.
        sliders: By the name of the setting that each changes.
    """

    def __init__(
        self, session: Session, fps: float | None = None, figure: "Figure | None" = None
    ) -> None:
        check_options(fps=fps)
        self.session, self.fps, self.paused = session, fps or _USUAL_FPS, False
        self._controls = session.env.controls() if any(session.humans) else Controls(session.env)
        self._clicks: collections.deque[Any] = collections.deque()
        self._dragged: Any = None
        self.figure = figure = _open_window() if figure is None else figure

        bottom = (len(self._controls.sliders) + 1.5) * _SLIDER_HEIGHT
        self.axes = figure.add_axes((0.03, bottom, 0.94, 0.94 - bottom))
        self.axes.set_axis_off()
        picture = session.env.render(session.now.state, "rgb")
        self._image = self.axes.imshow(picture, extent=(0, 1, 1, 0), interpolation="nearest")
        hint = f"{self._controls.hint} " * any(session.humans) + "Space pauses."
        figure.text(0.5, bottom - 0.7 * _SLIDER_HEIGHT, hint, ha="center", fontsize=9)
        self.sliders = {
            name: self._slider(row, name, *bounds)
            for row, (name, bounds) in enumerate(reversed(list(self._controls.sliders.items())))
        }
        figure.canvas.mpl_connect("button_press_event", self._on_mouse)
        figure.canvas.mpl_connect("motion_notify_event", self._on_mouse)
        figure.canvas.mpl_connect("key_press_event", self._on_key)
        self._show()

    def tick(self) -> None:
        """Play one step, if there is one to play, and update the picture."""
        session = self.session
        if session.over:
            return
        if session.waiting and self._clicks:
            with contextlib.suppress(InputError):  # A click on an illegal move does nothing.
                session.step(self._clicks.popleft())
        elif self.paused or (session.waiting and self._controls.idle is None):
            return
        else:
            session.step(self._controls.idle if session.waiting else None)
        self._show()

    def run(self) -> Game:
        """Play until the window is closed."""
        from matplotlib import pyplot

        self.figure.show()
        due = time.monotonic()
        try:
            # Not a timer in the toolkit's own loop, which would swallow errors and Ctrl-C.
            while pyplot.fignum_exists(self.figure.number):
                if time.monotonic() >= due:
                    due = time.monotonic() + 1 / self.fps
                    self.tick()
                if self.figure.stale:
                    self.figure.canvas.draw()
                self.figure.canvas.flush_events()
                time.sleep(_POLL_SECONDS)
        finally:
            pyplot.close(self.figure)
        return self.session.game()

    def _show(self) -> None:
        session = self.session
        picture = session.env.render(session.now.state, "rgb")
        self._image.set_data(picture)
        self.axes.set_aspect(picture.shape[0] / picture.shape[1])
        status = " (over)" if session.over else " (paused)" * self.paused
        self.axes.set_title(progress(session.env, session.now) + status, fontsize=11)

    def _slider(self, row: int, name: str, low: float, high: float) -> Any:
        from matplotlib.widgets import Slider

        value = float(getattr(self.session.env, name))
        axes = self.figure.add_axes((0.12, (row + 0.4) * _SLIDER_HEIGHT, 0.7, 0.8 * _SLIDER_HEIGHT))
        slider = Slider(axes, name, min(low, value), max(high, value), valinit=value, valfmt="%.3g")
        slider.on_changed(lambda value: self.session.adjust(**{name: float(value)}))
        return slider

    def _on_mouse(self, event: Any) -> None:
        zooming = self.figure.canvas.widgetlock.locked()
        if event.inaxes is not self.axes or event.button is None or zooming:
            return
        if not (0 <= event.xdata < 1 and 0 <= event.ydata < 1 and self.session.waiting):
            return
        action = self._controls.click(event.xdata, event.ydata, int(event.button))
        repeated = event.name == "motion_notify_event" and np.array_equal(action, self._dragged)
        if action is not None and not repeated and len(self._clicks) < _MOST_WAITING_CLICKS:
            self._clicks.append(action)
        self._dragged = action

    def _on_key(self, event: Any) -> None:
        if event.key == " ":
            self.paused = not self.paused
            self._show()


def _open_window() -> "Figure":
    extras.require("plot", "A live window")
    from matplotlib import pyplot

    problem = InputError(
        "A live window needs a display and a toolkit such as Tk or Qt, and Matplotlib found no "
        "such pair. Run this on a desktop or under `ssh -X`, or record an agent's game instead."
    )
    try:
        figure = pyplot.figure(figsize=_SIZE)
    except ImportError as error:  # A toolkit was asked for by name, and cannot start.
        raise problem from error
    if figure.canvas.required_interactive_framework is None:
        pyplot.close(figure)
        raise problem
    return figure
