"""Write pictures as a GIF or an MP4 while they are drawn, so that memory does not grow."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import GifImagePlugin, Image, ImageChops

from jaxsim.core import extras
from jaxsim.core.errors import InputError
from jaxsim.core.files import Place, check_writable

SUFFIXES = (".gif", ".mp4", ".png")
_GIF_TICKS, _MP4_TICKS = 100, 1000  # in a second
_GIF_END, _KEEP_PREVIOUS = b";", 1
_MOST_COLOURS = 255  # the last index of a GIF's 256 stands for "as it was"
_EXACT_COLOURS = 32


class Frame(NamedTuple):
    picture: Image.Image  # RGB, and all of one size
    seconds: float


def check_destination(path: Place) -> Path:
    """Refuse a file that could not be written, before any game is played."""
    target = check_writable(path)
    if target.suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot tell what to write to {path}. End it in {', '.join(SUFFIXES)}.")
    if target.suffix.lower() == ".mp4":
        extras.require("video", "Writing an MP4")
    return target


def _timed(frames: Iterable[Frame], rate: int) -> Iterator[tuple[Image.Image, int, int]]:
    """Each picture, with its start and length in ticks. Rounding errors do not add up."""
    clock = 0.0
    for picture, seconds in frames:
        start, clock = round(clock * rate), clock + seconds
        yield picture, start, round(clock * rate) - start


def write_gif(frames: Iterable[Frame], file: BinaryIO) -> None:
    """`Image.save` would hold every frame at once, so this calls Pillow's encoder for each."""
    previous = None
    for picture, _, ticks in _timed(frames, _GIF_TICKS):
        if previous is None:
            file.writelines(
                GifImagePlugin.getheader(Image.new("P", picture.size), info={"loop": 0})[0]
            )
        corner, patch, unchanged = _patch(previous, picture)
        options = {"duration": ticks * 1000 // _GIF_TICKS, "disposal": _KEEP_PREVIOUS}
        if previous is not None:
            options["transparency"] = unchanged
        file.writelines(GifImagePlugin.getdata(patch, corner, include_color_table=True, **options))
        previous = picture
    file.write(_GIF_END)


def _patch(
    previous: Image.Image | None, picture: Image.Image
) -> tuple[tuple[int, int], Image.Image, int]:
    """The box that has changed: its corner, its picture, and the index of its unchanged pixels.

    Only the changed pixels share the palette, so a long game does not run out of colours.
    """
    if previous is None:
        box, changed = (0, 0, *picture.size), np.ones(picture.size[::-1], bool)
    else:
        difference = ImageChops.difference(previous, picture)
        box = difference.getbbox() or (0, 0, 1, 1)
        changed = _words(difference.crop(box)) != _words(Image.new("RGB", (1, 1)))
        changed[0, 0] = True
    palette, used = _palette(_words(picture.crop(box))[changed])
    indices = np.full(changed.shape, len(palette), np.uint8)
    indices[changed] = used
    patch = Image.fromarray(indices)
    patch.putpalette(palette.tobytes() + bytes(3))
    return box[:2], patch, len(palette)


def _palette(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """uint8 [colours, 3], and each pixel's index in it.

    The commonest colours are kept exactly: an octree would tint a background, patch by patch.
    """
    colours, counts = np.unique(pixels, return_counts=True)
    if len(colours) > _MOST_COLOURS:
        colours = np.sort(colours[np.argsort(counts)[-_EXACT_COLOURS:]])
    palette = colours.view(np.uint8).reshape(-1, 4)[:, :3]
    indices = np.searchsorted(colours[:-1], pixels)
    if (rare := colours[indices] != pixels).any():
        row = Image.frombytes("RGB", (int(rare.sum()), 1), pixels[rare].tobytes(), "raw", "RGBX")
        row = row.quantize(_MOST_COLOURS - _EXACT_COLOURS, Image.Quantize.FASTOCTREE)
        used = np.asarray(row)[0]
        indices[rare] = used + _EXACT_COLOURS
        others = np.array(row.getpalette(), np.uint8).reshape(-1, 3)
        palette = np.concatenate([palette, others[: used.max() + 1]])
    return palette, indices


def _words(picture: Image.Image) -> np.ndarray:
    """uint32 [H, W]: a whole pixel in each."""
    return np.frombuffer(picture.tobytes("raw", "RGBX"), np.uint32).reshape(picture.size[::-1])


def write_mp4(frames: Iterable[Frame], file: BinaryIO) -> None:
    """H.264 in 4:2:0 colour, which every player shows. Both sides must be even."""
    import av

    tick = Fraction(1, _MP4_TICKS)
    with av.open(file, "w", format="mp4") as container:
        # With B-frames, the file's stated length would leave out the pause at its end.
        options = {"preset": "veryfast", "crf": "20", "bf": "0"}
        stream = container.add_stream("libx264", options=options)
        codec = stream.codec_context
        codec.pix_fmt, codec.time_base = "yuv420p", tick

        def show(picture: Image.Image, start: int) -> None:
            frame = av.VideoFrame.from_image(picture)
            frame.pts, frame.time_base = start, tick
            container.mux(stream.encode(frame))

        for picture, start, ticks in _timed(frames, _MP4_TICKS):
            if start == 0:
                codec.width, codec.height = picture.size
            show(picture, start)
            end = start + ticks
        show(picture, end)  # A frame lasts until the next, so the last one needs another.
        container.mux(stream.encode())
