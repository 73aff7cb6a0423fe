"""Signals that stop a command. Ctrl-C must not wait for the compiler, and none may leave litter."""

import contextlib
import os
import select
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from deepmimic.util.errors import INTERRUPTED

PATIENCE = 0.3  # Seconds in which a KeyboardInterrupt may leave the compiler by itself.


class Terminated(KeyboardInterrupt):
    """SIGTERM or a hang-up, raised as Ctrl-C is. Its argument is the signal."""


@contextlib.contextmanager
def orderly_termination() -> Iterator[None]:
    """Let the block's clean-up run before SIGTERM or a hang-up ends the process."""

    def raise_it(number: int, _: object) -> None:
        raise Terminated(number)

    in_main = threading.current_thread() is threading.main_thread()
    taken = [
        number
        for number in (signal.SIGTERM, signal.SIGHUP)
        if in_main and signal.getsignal(number) == signal.SIG_DFL
    ]
    received = None
    try:
        for number in taken:
            signal.signal(number, raise_it)
        yield
    except Terminated as stop:
        received = stop.args[0]
        raise
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if received in taken:
            signal.raise_signal(received)


class _Held:
    """Stands in for Python's handler of Ctrl-C, and raises only when it is asked to."""

    pressed = False

    def __call__(self, *_: object) -> None:
        self.pressed = True

    def deliver(self) -> None:
        if self.pressed and threading.current_thread() is threading.main_thread():
            self.pressed = False
            raise KeyboardInterrupt


@contextlib.contextmanager
def held_interrupts() -> Iterator[Callable[[], None]]:
    """Put off a KeyboardInterrupt until the block calls the function that it is given, or ends.

    It is for code with callbacks from C and with finalizers, where Python drops an exception.
    """
    held = _Held()
    in_main = threading.current_thread() is threading.main_thread()
    taken = in_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if taken:
        signal.signal(signal.SIGINT, held)
    try:
        yield held.deliver
    finally:
        if taken:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        held.deliver()


def _compiling() -> bool:
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    return any(
        caller.f_globals.get("__name__", "").startswith(("numba.", "llvmlite."))
        for caller, _ in traceback.walk_stack(frame)
    )


def _watch(signals: int, pressed: threading.Event) -> None:
    """Read signal numbers from a pipe, until a zero. LLVM's long calls let other threads run."""
    while True:
        if select.select([signals], [], [], PATIENCE if pressed.is_set() else None)[0]:
            if 0 in (numbers := os.read(signals, 64)):
                return
            # Whoever installs another handler has something to save first.
            handler = signal.getsignal(signal.SIGINT)
            plain = handler is signal.default_int_handler or isinstance(handler, _Held)
            if plain and signal.SIGINT in numbers:
                pressed.set()
        elif _compiling():
            os._exit(INTERRUPTED)


@contextlib.contextmanager
def prompt_interrupts() -> Iterator[None]:
    """Make Ctrl-C end the block with a KeyboardInterrupt, or else end the process.

    Python's handler waits for LLVM to return, and what it raises in a callback is swallowed.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier_hook, pressed = sys.unraisablehook, threading.Event()

    def swallowed(unraisable: Any) -> None:
        if issubclass(unraisable.exc_type, KeyboardInterrupt):
            os._exit(INTERRUPTED)
        earlier_hook(unraisable)

    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    watcher = threading.Thread(target=_watch, args=(reading, pressed), daemon=True)
    watcher.start()
    earlier_pipe, sys.unraisablehook = signal.set_wakeup_fd(writing), swallowed
    try:
        yield
    except Exception:
        # Libraries turn an interrupt into errors of their own.
        if pressed.wait(0.02):
            raise KeyboardInterrupt from None
        raise
    finally:
        sys.unraisablehook = earlier_hook
        signal.set_wakeup_fd(earlier_pipe)
        os.write(writing, b"\0")
        watcher.join()
        os.close(writing)
        os.close(reading)
