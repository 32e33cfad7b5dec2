"""Games as moving pictures, alone or side by side."""

import base64
import io
import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from PIL import Image

from jaxsim.core import drawing, settings
from jaxsim.core.atomic import atomic_path
from jaxsim.core.errors import InputError, InputTypeError, check_count
from jaxsim.core.files import Place
from jaxsim.core.progress import progress_bar
from jaxsim.play import encoding
from jaxsim.play.encoding import Frame
from jaxsim.play.game import Game
from jaxsim.play.panels import Panel

_FRAMES, _FRAMES_WITH_CANDIDATES = 1000, 100
_MOST_ACROSS, _WIDEST, _LONGEST_SIDE = 5, 1600, 8192
_SLOWEST_FPS, _FASTEST_FPS = 0.01, 50  # Browsers slow down a GIF that asks for more.
_USUAL_SECONDS, _USUAL_FPS, _LAST_SECONDS = 20, (2, 15), 2.5


class Animation:
    """Games that play in step with each other. A notebook shows it, and `save` writes it.

    Args:
        games: One game, or several by the labels to write above them.
        fps: Steps shown in a second. By default, what suits the game's length.
        frames: The most pictures to draw, besides the last: 1,000 by default, or 100 with
            candidates. Of a longer game, evenly spaced steps are shown.
        scale: The size, against the env's own pictures. By default, 1 or what fits 1,600 pixels.
        across: How many games stand in a row.
        candidates: Whether to show where each action would lead, and the points it would earn.
    """

    def __init__(
        self,
        games: Game | Mapping[str, Game],
        *,
        fps: float | None = None,
        frames: int | None = None,
        scale: float | None = None,
        across: int | None = None,
        candidates: bool = False,
    ) -> None:
        check_options(fps=fps, frames=frames, scale=scale, across=across)
        labelled = games if isinstance(games, Mapping) else {"": games}
        if not labelled or not all(isinstance(game, Game) for game in labelled.values()):
            raise InputTypeError(
                "games must be what jaxsim.play.record returns, or a dict of those by label, "
                f"not {games!r}."
            )
        panels = [Panel(str(label), game, candidates) for label, game in labelled.items()]
        rows = len(panels) if candidates else math.ceil(len(panels) / _MOST_ACROSS)
        self._panels, self._across = (
            panels,
            min(across or math.ceil(len(panels) / rows), len(panels)),
        )
        width = self._across * max(panel.width for panel in panels)
        height = math.ceil(len(panels) / self._across) * max(panel.height for panel in panels)
        self._scale = scale or min(1, _WIDEST / max(width, height))
        if self._scale * max(width, height) > _LONGEST_SIDE:
            raise InputError(
                f"At scale {scale:g}, a side would be {self._scale * max(width, height):,.0f} "
                f"pixels, and the most is {_LONGEST_SIDE:,}. Lower the scale."
            )

        # Strides are powers of two, so each game has kept all the steps that the longest has.
        longest = max(panels, key=lambda panel: panel.game.length)
        *kept, last = longest.steps
        frames = frames or (_FRAMES_WITH_CANDIDATES if candidates else _FRAMES)
        self._steps = [*kept[:: max(math.ceil(len(kept) / frames), 1)], last]
        parts = len(longest.move(longest.game.moments[0]))
        self._moving = len(self._steps) > last and parts * last <= frames
        self._moving &= parts * (fps or 0) <= _FASTEST_FPS
        slowest, fastest = _USUAL_FPS[0], _USUAL_FPS[1] / (parts if self._moving else 1)
        usual = 1 if candidates else min(max(len(self._steps) / _USUAL_SECONDS, slowest), fastest)
        self.fps = fps or usual

    def __iter__(self) -> Iterator[Frame]:
        """Each picture, as a Pillow image, with the seconds that it lasts."""
        return self._frames(lambda done: None)

    def save(self, path: Place, *, progress: bool | None = None) -> Path:
        """Write a .gif, an .mp4, or the last picture as a .png. The write is atomic."""
        target = encoding.check_destination(path)
        with (
            progress_bar("Drawing", len(self._steps), progress) as report,
            atomic_path(target) as temporary,
            temporary.open("wb") as file,
        ):
            match target.suffix.lower():
                case ".gif":
                    encoding.write_gif(self._frames(report), file)
                case ".mp4":
                    encoding.write_mp4(self._frames(report), file)
                case _:
                    self._pictures(self._steps[-1])[-1].save(file, "png")
        return target

    def _repr_html_(self) -> str:
        file = io.BytesIO()
        encoding.write_gif(self, file)
        return f'<img src="data:image/gif;base64,{base64.b64encode(file.getvalue()).decode()}">'

    def _frames(self, report: Callable[[int], None]) -> Iterator[Frame]:
        for done, step in enumerate(self._steps, start=1):
            pictures = self._pictures(step)
            seconds = max(1 / self.fps, _LAST_SECONDS * (done == len(self._steps)))
            yield from (Frame(picture, seconds / len(pictures)) for picture in pictures)
            report(done)

    def _pictures(self, step: int) -> list[Image.Image]:
        moves = [panel.pictures(step, self._moving, self._scale) for panel in self._panels]
        return [
            _even(drawing.tiled([move[min(part, len(move) - 1)] for move in moves], self._across))
            for part in range(max(map(len, moves)))
        ]


def check_options(
    *,
    fps: float | None = None,
    frames: int | None = None,
    scale: float | None = None,
    across: int | None = None,
) -> None:
    """Refuse what `Animation` would, before any game is played."""
    for name, count in ("frames", frames), ("across", across):
        if count is not None:
            check_count(name, count)
    for name, value, low, high in (
        ("fps", fps, _SLOWEST_FPS, _FASTEST_FPS),
        ("scale", scale, 0.01, 16),
    ):
        if value is not None:
            settings.check_range(name, value, low, high)


def _even(picture: Image.Image) -> Image.Image:
    """With even sides, which video needs."""
    size = picture.width + picture.width % 2, picture.height + picture.height % 2
    if size == picture.size:
        return picture
    padded = Image.new("RGB", size, drawing.PAPER)
    padded.paste(picture)
    return padded
