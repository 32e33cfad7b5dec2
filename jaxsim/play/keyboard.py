"""Keys as they are pressed, so that an arrow needs no Enter."""

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from typing import TextIO

ENTER, BACKSPACE = "enter", "backspace"
_ARROWS = {"A": "up", "B": "down", "C": "right", "D": "left"}
_NAMES = {"\n": ENTER, "\r": ENTER, "\x7f": BACKSPACE, "\b": BACKSPACE} | {
    f"\x1b{lead}{letter}": name for lead in "[O" for letter, name in _ARROWS.items()
}
_KEY = re.compile(r"\x1b[\[O][\d;]*.|.", re.DOTALL)
_END_OF_INPUT = "\x04"


def available(stream: TextIO) -> bool:
    return sys.platform != "win32" and stream.isatty()


@contextlib.contextmanager
def keys_from(stream: TextIO) -> Iterator[Iterator[str]]:
    """Yields the keys, each a character or a name, until Ctrl-D. Ctrl-C interrupts as usual."""
    import termios
    import tty

    descriptor = stream.fileno()
    usual = termios.tcgetattr(descriptor)
    try:
        tty.setcbreak(descriptor, termios.TCSANOW)
        yield _keys(descriptor)
    finally:
        termios.tcsetattr(descriptor, termios.TCSANOW, usual)


def _keys(descriptor: int) -> Iterator[str]:
    while pressed := os.read(descriptor, 1024):
        for key in _KEY.findall(pressed.decode(errors="ignore")):
            if key == _END_OF_INPUT:
                return
            if key in _NAMES or key.isprintable():
                yield _NAMES.get(key, key)
