"""Driving an environment by hand: sliders for a character, keys in the terminal for a Gymnasium id."""

import contextlib
import os
import select
import sys
import termios
import time
import tty
from collections.abc import Iterator

import numpy as np

from deepmimic.anim.character import SPHERICAL, Character
from deepmimic.env.batch_env import FIRST
from deepmimic.env.gym_batch import GymBatch, make
from deepmimic.interfaces.environment import End
from deepmimic.interfaces.spaces import ActionSpace
from deepmimic.render.display import has_display
from deepmimic.render.renderer import Window
from deepmimic.util.arrays import Array
from deepmimic.util.errors import say
from deepmimic.viewer.gym_player import rendered

MANUAL_KEYS = (
    "Keys, in this terminal: a and d choose an action, w and s change it, 0 centres it, "
    "n takes one step, space runs or pauses, r resets, q quits."
)
NOTCHES = 10  # Key presses from an action's middle to its bound.


class Sliders:
    """Stands in for a policy, in a window."""

    def __init__(self, window: Window, character: Character, space: ActionSpace) -> None:
        joints = [character.bodies[index] for index in character.driven]
        axes = (
            ["x", "y", "z"]
            if len(space.mean) == character.velocity_size - 6
            else ["angle", "x", "y", "z"]
        )
        names = [
            f"{body.name} {axis}"
            for body in joints
            for axis in (axes if body.joint == SPHERICAL else [""])
        ]
        self._read = window.add_sliders(zip(names, space.low, space.high, space.mean, strict=True))

    def act(self, observations: Array) -> Array:
        """(1, action size): the sliders' values."""
        return np.array([self._read()])


@contextlib.contextmanager
def _keys_unbuffered() -> Iterator[None]:
    before = termios.tcgetattr(0) if os.isatty(0) else None
    if before:
        tty.setcbreak(0)
    try:
        yield
    finally:
        if before:
            termios.tcsetattr(0, termios.TCSADRAIN, before)


class Keyboard:
    def __init__(self, env: GymBatch, seed: int) -> None:
        self._env, self._random, self._space = env, np.random.default_rng(seed), env.spec.action
        self._action, self._chosen, self.running = self._space.mean.copy(), 0, False
        self._reset()

    def _reset(self) -> None:
        self._env.reset(FIRST, self._random)
        self._steps, self._reward, self._return = 0, 0.0, 0.0

    def _line(self) -> str:
        values = " ".join(
            f"[{value:.3g}]" if index == self._chosen else f"{value:.3g}"
            for index, value in enumerate(self._action)
        )
        return f"step {self._steps}  action {values}  reward {self._reward:.4g}  return {self._return:.5g}"

    def _step(self) -> None:
        _, (self._reward,), (end,) = self._env.step(self._action[None], FIRST)
        self._steps, self._return = self._steps + 1, self._return + self._reward
        if end != End.RUNNING:
            print(f"\r{self._line()}  {'truncated' if end == End.TIMEOUT else 'terminated'}")
            self._reset()

    def obey(self, key: str) -> None:
        space, at = self._space, self._chosen
        if key in ("w", "s", "0"):
            change = (1 if key == "w" else -1) * (
                1 if space.choices else space.deviation[at] / NOTCHES
            )
            bounds = (0, space.choices - 1) if space.choices else (space.low[at], space.high[at])
            self._action[at] = (
                space.mean[at]
                if key == "0"
                else np.clip(self._action[at] + change, bounds[0], bounds[1])
            )
        elif key in ("a", "d"):
            self._chosen = (at + (1 if key == "d" else -1)) % len(self._action)
        elif key == " ":
            self.running = not self.running
        elif key == "r":
            self._reset()
        elif key == "n":
            self._step()
        print(
            *((f"\r{self._line()}\033[K",) if sys.stdout.isatty() else (self._line(), "\n")),
            sep="",
            end="",
            flush=True,
        )


def drive_gym(name: str, seed: int) -> None:
    """With the environment's own window where there can be one."""
    with contextlib.closing(make(name)) as plain:
        window = has_display() and "human" in plain.metadata.get("render_modes", ())
        period = 1 / (plain.metadata.get("render_fps") or 30)
    with rendered(name, "human" if window else None) as env, _keys_unbuffered():
        keyboard, due = Keyboard(env, seed), time.monotonic()
        say(MANUAL_KEYS)
        while True:
            wait = max(due - time.monotonic(), 0) if keyboard.running else None
            if select.select([0], [], [], wait)[0]:
                key = os.read(0, 1).decode(errors="replace").lower()
            else:
                key, due = "n", time.monotonic() + period
            if key in ("q", ""):
                print()
                return
            keyboard.obey(key)
