"""Ctrl-C that works at any moment, also while XLA compiles or runs a long program."""

import contextlib
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from typing import NoReturn

INTERRUPTED = 128 + signal.SIGINT
_SECONDS_TO_UNWIND = 1.5
_SHOW_CURSOR = "\x1b[?25h"
_leaving = threading.Lock()


@contextlib.contextmanager
def exit_on_interrupt() -> Iterator[None]:
    """On Ctrl-C, let the block unwind if it can do so quickly, and then end the process.

    Python runs a signal's handler only between bytecodes, which may be minutes away inside XLA.
    But it writes to the wakeup socket at once, so a second thread listens there.
    """
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield  # A shell has told this background job to ignore it.
        return
    pressed = threading.Event()

    def interrupt(*_: object) -> None:
        pressed.set()
        sys.unraisablehook = lambda _: None  # It may land in JAX's garbage collection callback.
        raise KeyboardInterrupt

    listener, speaker = socket.socketpair()
    speaker.setblocking(False)
    threading.Thread(target=_watch, args=(listener,), daemon=True).start()
    previous = signal.set_wakeup_fd(speaker.fileno())
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        if pressed.is_set():
            _leave()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.set_wakeup_fd(previous)
        speaker.close()


def _watch(listener: socket.socket) -> None:
    with listener:
        while numbers := listener.recv(64):
            if signal.SIGINT in numbers:
                time.sleep(_SECONDS_TO_UNWIND)
                _leave()


def _leave() -> NoReturn:
    """Python's own shutdown would wait for XLA's threads to finish their work."""
    try:
        if _leaving.acquire(blocking=False):
            # A progress bar hides the cursor, and may not have had the chance to show it again.
            opening = f"{_SHOW_CURSOR}\n" if os.isatty(2) else ""
            os.write(2, f"{opening}Interrupted.\n".encode())
    finally:
        os._exit(INTERRUPTED)
