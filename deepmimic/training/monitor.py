"""The user's side of a run: its display, its callback and the signals that stop it."""

import signal
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.models.run_folder import CURVE, PROGRESS
from deepmimic.training.logs import Row
from deepmimic.training.progress import ProgressDisplay
from deepmimic.util.errors import note

Callback = Callable[[Mapping[str, float]], object]


class Monitor:
    """Until `begin` and after `close`, signals act as they did before: there is nothing to save."""

    def __init__(self, callback: Callback | None = None) -> None:
        self.callback, self.stop = callback, threading.Event()
        self.signal: int | None = None  # The one that stopped the run.
        self._display = ProgressDisplay()
        self._handlers: dict[int, Any] = {}

    def begin(self, alone: bool = True) -> None:
        """If `alone`, a second Ctrl-C does not wait. Ranks may get one twice: from the terminal and mpiexec."""

        def handle(number: int, _: object) -> None:
            if alone and number == self.signal == signal.SIGINT:
                raise KeyboardInterrupt
            self.signal = number
            self.stop.set()

        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if (
                    number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN
                ):  # As under nohup.
                    self._handlers[number] = signal.signal(number, handle)

    def report(self, row: Row, progress: float, seconds_left: float, last: bool) -> None:
        """Rank 0 calls this and `say`."""
        self._display.show(row, progress, seconds_left, last)
        answer = self.callback and self.callback(dict(row))
        if isinstance(answer, bool | np.bool_) and answer:
            self.stop.set()

    def draw(self, folder: str) -> None:
        """The run's learning curve. It is drawn here, so that no worker loads the plotting library."""
        from deepmimic.training.curves import plot

        if Path(folder, PROGRESS).exists():
            plot(Path(folder), output=Path(folder, CURVE))

    def warn(self, message: str) -> None:
        """Of something in the run's inputs."""
        note(message)

    def say(self, message: str, last: bool = False) -> None:
        if last:
            self._display.close()
        self._display.say(message)

    def close(self) -> None:
        self._display.close()
        while self._handlers:
            number, handler = self._handlers.popitem()
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
