"""The ladder's chart, its value-weight curve and its animation."""

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont
from rungs import TABLE

_STUDYS, _OURS, _INK = "#8fa9c4", "#e07b39", "#333333"
_ACROSS, _PANEL, _CAPTION = 5, (168, 217), 20  # panels in a row, and sizes in pixels
_MOST_FRAMES, _FRAME_MS, _LAST_FRAME_MS = 110, 160, 4000


def _errors(table):
    return [table["mean"] - table["low"], table["high"] - table["mean"]]


def _axes(size, **settings):
    axes = Figure(figsize=size, layout="constrained").add_subplot(**settings)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def draw_ladder(table, games, path):
    axes = _axes((8, 4.4), xlabel=f"Mean score in {games} games, with its 95% interval")
    colours = np.where(table["study"].isna(), _OURS, _STUDYS)
    axes.barh(table["agent"], table["mean"], xerr=_errors(table), color=colours, ecolor=_INK)
    axes.plot(
        table["study"], table["agent"], "D", color=_INK, mfc="white", label="The study's score"
    )
    for row in table.itertuples():
        text = f"{row.mean:,.0f}   {row.ratio:.2f}x"
        axes.text(1, row.agent, text, transform=axes.get_yaxis_transform(), ha="right", va="center")
    axes.set_title("Mean, and over greedy's", loc="right", fontsize=9)
    axes.set_xlim(0, 1.3 * max(table["high"].max(), table["study"].max()))
    axes.invert_yaxis()
    axes.legend(frameon=False, loc="upper center")
    axes.figure.savefig(path, dpi=100)


def draw_curve(table, games, path):
    axes = _axes((6, 3.4), xlabel="Weight of the value", ylabel=f"Mean score in {games} games")
    curves = table.groupby("value", sort=False)
    for (label, curve), colour in zip(curves, (_STUDYS, _OURS), strict=True):
        style = {"color": colour, "marker": "o", "capsize": 3, "label": label}
        axes.errorbar(curve["weight"], curve["mean"], _errors(curve), **style)
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False, loc="lower left")
    axes.figure.savefig(path, dpi=100)


def _frame(games, drop):
    width, height = _PANEL[0], _PANEL[1] + _CAPTION
    frame = Image.new("RGB", (_ACROSS * width, -(-len(games) // _ACROSS) * height), "white")
    pen, font = ImageDraw.Draw(frame), ImageFont.load_default(12)
    for place, (label, boards) in enumerate(games.items()):
        left, top = place % _ACROSS * width, place // _ACROSS * height
        board = Image.fromarray(TABLE.render(boards[min(drop, len(boards) - 1)], "rgb"))
        frame.paste(board.resize(_PANEL, Image.Resampling.BOX), (left, top + _CAPTION))
        pen.text((left + width / 2, top + _CAPTION / 2), label, _INK, font, anchor="mm")
    return frame


def animate(games, path):
    """`games` maps each label to its boards. All panels show the same drop of the same fruits."""
    longest = max(len(boards) for boards in games.values())
    # Slow at first, while every game is still on.
    drops = np.unique((np.linspace(0, 1, _MOST_FRAMES) ** 1.5 * (longest - 1)).round().astype(int))
    frames = [_frame(games, drop) for drop in drops]
    # One palette and no dithering, so that the file holds only the pixels that change.
    palette = frames[-1].quantize(64, Image.Quantize.FASTOCTREE)
    frames = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
    durations = [_FRAME_MS] * (len(frames) - 1) + [_LAST_FRAME_MS]
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=durations, loop=0)
