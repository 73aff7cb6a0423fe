"""Ending a rank that waits too long. MPI itself waits for ever on a cut link."""

import contextlib
import math
import os
import threading
import time

from deepmimic.util.errors import note

SILENCE = "error: no word from the other ranks"
DEFAULT_TIMEOUT = 900.0  # Seconds. It must cover compiling and the longest test.


class Watchdog:
    """Ends the process if a `with` block lasts longer than `seconds`."""

    def __init__(self) -> None:
        self.seconds, self._since = DEFAULT_TIMEOUT, math.inf
        threading.Thread(target=self._watch, daemon=True).start()

    def __enter__(self) -> None:
        self._since = time.monotonic()

    def __exit__(self, *_: object) -> None:
        self._since = math.inf

    def _watch(self) -> None:
        waited, last = 0, math.inf
        # Ticks are counted, not read off a clock, so that a job that was suspended is not blamed.
        while waited < self.seconds:
            time.sleep(1)
            waited, last = waited + 1 if self._since == last < math.inf else 0, self._since
        with contextlib.suppress(OSError):
            note(f"{SILENCE} for {self.seconds:g} s (--rank_timeout)")
        os._exit(1)
