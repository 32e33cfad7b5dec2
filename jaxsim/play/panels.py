"""One game's place in an animation: its pictures, all of one size, under a caption."""

import bisect

import numpy as np
from PIL import Image, ImageOps

from jaxsim.core import drawing
from jaxsim.core.drawing import PAPER, figure
from jaxsim.core.env import Env, overrides
from jaxsim.core.errors import InputError
from jaxsim.play.candidates import candidates_picture
from jaxsim.play.game import Game, Moment

_LINE, _NARROWEST, _MEASURED_MOMENTS, _SMALLEST_TYPE = 18, 160, 12, 8


class Panel:
    def __init__(self, label: str, game: Game, candidates: bool) -> None:
        self.label, self.game, self.candidates = label, game, candidates
        self.steps = [moment.step for moment in game.moments]
        # An env's pictures may differ in size. One that is larger than all of these is shrunk.
        spread = np.unique(np.linspace(0, len(self.steps) - 1, _MEASURED_MOMENTS).round())
        sizes = [self._still(game.moments[int(index)]).size for index in spread]
        self.width, self.height = np.max(sizes, axis=0).tolist()
        self._last: tuple[Moment, list[Image.Image]] | None = None

    def moment(self, step: int) -> Moment:
        """The latest that was kept, up to this step."""
        return self.game.moments[max(bisect.bisect_right(self.steps, step) - 1, 0)]

    def pictures(self, step: int, moving: bool, scale: float) -> list[Image.Image]:
        """What to show from this step to the next. A game that has ended is drawn only once."""
        moment = self.moment(step)
        if self._last is None or self._last[0] is not moment:
            scenes = self.move(moment) if moving else [self._still(moment)]
            self._last = moment, [self._captioned(scene, moment, scale) for scene in scenes]
        return self._last[1]

    def move(self, moment: Moment) -> list[Image.Image]:
        if moment.action is None or self.candidates:
            return [self._still(moment)]
        return [_image(each) for each in self.game.env.draw_move(moment.state, moment.action)]

    def _still(self, moment: Moment) -> Image.Image:
        env = self.game.env
        if not self.candidates or moment.action is None:
            return _image(env.render(moment.state, "rgb"))
        board = _image(env.draw_move(moment.state, moment.action)[0])
        options = candidates_picture(self.game, moment)
        both = Image.new(
            "RGB", (board.width + 8 + options.width, max(board.height, options.height)), PAPER
        )
        both.paste(board)
        both.paste(options, (board.width + 8, 0))
        return both

    def _captioned(self, scene: Image.Image, moment: Moment, scale: float) -> Image.Image:
        if scene.width > self.width or scene.height > self.height:
            scene = ImageOps.contain(scene, (self.width, self.height))
        if scale != 1:
            size = max(round(scene.width * scale), 1), max(round(scene.height * scale), 1)
            scene = scene.resize(size, Image.Resampling.BOX)
        lines = [line for line in (self.label, progress(self.game.env, moment)) if line]
        width, top = round(self.width * scale), len(lines) * _LINE + 4
        size = max(width, _NARROWEST), top + max(round(self.height * scale), 1)
        picture = Image.new("RGB", size, PAPER)
        picture.paste(scene, ((picture.width - width) // 2, top))
        for row, line in enumerate(lines):
            place = picture.width / 2, (row + 0.6) * _LINE
            points = _fitting(line, 14 if row < len(lines) - 1 else 12, picture.width)
            drawing.write(picture, place, line, points, anchor="mm")
        return picture


def _fitting(line: str, size: int, width: int) -> int:
    """The largest size of type, up to this one, at which the line fits and can still be read."""
    while size > _SMALLEST_TYPE and drawing.font(size).getlength(line) > width:
        size -= 1
    return size


def progress(env: Env, moment: Moment) -> str:
    """Such as "drop 12, score 340". A game for two has no score until it is decided."""
    words = f"{env.step_name} {moment.step:,}"
    return words if overrides(env, "player") else f"{words}, score {figure(moment.score)}"


def _image(picture: np.ndarray) -> Image.Image:
    array = np.asarray(picture)
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] != 3 or not array.size:
        raise InputError(
            f"An env's picture must be uint8 [height, width, 3], but this one is {array.dtype} "
            f"{list(array.shape)}. Mend its draw_rgb."
        )
    return Image.fromarray(array)
