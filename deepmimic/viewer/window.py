"""The interactive window: real-time playback and its keys."""

import contextlib
import time

import numpy as np

from deepmimic.util.errors import say
from deepmimic.viewer.keys import Keys
from deepmimic.viewer.players import Player, window_of

TOUCHES = ("b throws a box", "the mouse drags a body")
KEYS = (
    "space pauses", "s steps once", "r resets", "m is slow motion", "q quits", *TOUCHES,
    "Ctrl and the mouse turn the camera",
)  # fmt: skip
SLOW_MOTION = 4
# Drawing text waits for a frame of the window, so it is not done at every step.
CAPTION_PERIOD = 6


class Viewer:
    def __init__(self, player: Player) -> None:
        self._player, self._random = player, np.random.default_rng(0)
        self._paused = self._slow = False
        self._window, self._steps = window_of(player), 0

    def _advance(self) -> None:
        self._player.advance()
        self._steps += 1
        if self._paused or self._steps % CAPTION_PERIOD == 0:
            self._window.write(self._player.caption())

    def _obey(self, key: str) -> str:
        """Act on a key, and say what was done."""
        if key == "r":
            self._player.reset()
            self._steps = 0
            return "reset"
        if key == "m":
            self._slow = not self._slow
            return "slow motion" if self._slow else "real time"
        if key == "b":
            self._window.throw_box(self._random)
            return "box thrown"
        self._paused = key == "s" or not self._paused
        if key == "s":
            self._advance()
        return f"{'paused' if self._paused else 'playing'} at step {self._steps}: {self._player.caption()}"

    def run(self, seconds: float) -> None:
        """Until q is pressed or that much has been simulated."""
        due, keys = time.monotonic(), Keys()
        while self._steps < seconds * self._player.rate:
            pressed = keys.acting(*self._window.keys(), time.monotonic())
            if "q" in pressed:
                return
            for done in [*map(self._obey, pressed & set("rmbs ")), *self._player.obey(pressed)]:
                say(done)
            if not self._paused:
                self._advance()
            period = (SLOW_MOTION if self._slow else 1) / self._player.rate
            # A slow frame is made up for by the next ones, but a long stall is not.
            due = max(due + period, time.monotonic() - 0.1)
            time.sleep(max(due - time.monotonic(), 0))


def watch(player: Player, seconds: float, touchable: bool = True) -> None:
    """Play until the window closes or `seconds` have been played.

    Boxes and the mouse do not move a character that is not `touchable`, as it is simulated elsewhere.
    """
    keys = [*player.keys, *(key for key in KEYS if touchable or key not in TOUCHES)]
    with contextlib.closing(player.renderer), contextlib.suppress(window_of(player).closed_error):
        window_of(player).show_legend(keys)
        say(f"Keys: {', '.join(keys)}.")
        Viewer(player).run(seconds)
