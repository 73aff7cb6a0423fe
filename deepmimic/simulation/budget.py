"""The time that a take may use, and the bar that shows how far it is."""

import time

from tqdm import tqdm

from deepmimic.util.errors import note

QUIET_SECONDS = 2.0  # Work that is over sooner shows no bar.
LOG_SECONDS = 15.0  # Between lines of progress, where there is no terminal to draw a bar on.


class Budget:
    """`deadline` is by `time.time`. `stop` is the signal that cut the work short, if one has."""

    def __init__(self, deadline: float, shown: bool = False) -> None:
        self._deadline, self._shown, self._told = deadline, shown, time.time()
        self.stop: KeyboardInterrupt | None = None
        shape = "simulating {bar} {percentage:3.0f} %, {remaining} to go"
        self._bar = tqdm(
            total=1.0,
            bar_format=shape,
            disable=None if shown else True,
            leave=False,
            delay=QUIET_SECONDS,
        )

    @property
    def is_spent(self) -> bool:
        return bool(self.stop) or time.time() > self._deadline

    def interrupt(self, stop: KeyboardInterrupt) -> None:
        """The first one lets the take be finished in a hurry, so that the work so far is kept."""
        if self.stop:
            raise stop
        note("Stopped. Finishing the take with no more search; stop again to give it up.")
        self.stop = stop

    def tell(self, share: float) -> None:
        self._bar.update(max(share - self._bar.n, 0))
        if self._shown and self._bar.disable and time.time() - self._told > LOG_SECONDS:
            note(f"simulating: {share:.0%}")
            self._told = time.time()

    def close(self) -> None:
        self._bar.close()
