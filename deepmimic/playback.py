"""Replaying a policy, or a clip alone, in a window or into a video."""

import contextlib
import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import numpy as np

from deepmimic.env.batch_env import BatchEnv
from deepmimic.env.engines.bullet import BulletEngine
from deepmimic.env.engines.bullet_scene import pybullet
from deepmimic.env.stage import Stage, open_stage, require_display
from deepmimic.records import ACTIONS_PER_SECOND, End
from deepmimic.request import Request
from deepmimic.util.compiled import Array
from deepmimic.util.video import write_video
from deepmimic.world import build_task, fitted_policy

KEYS = "Keys: space pauses, s steps once, r resets, q quits."
_ONLY = np.arange(1)


class Player(Protocol):
    stage: Stage

    def reset(self) -> None: ...

    def advance(self) -> None:
        """Go on by one action and show it, starting again when there is nothing more to see."""


class ClipPlayer:
    def __init__(self, request: Request, window: bool) -> None:
        self._reference = build_task(request, 1).reference
        self._clips = itertools.cycle(range(len(request.motions)))
        self.stage = open_stage(request.character, window)

    def reset(self) -> None:
        self._reference.start(_ONLY, next(self._clips), 0.0)
        self.stage.show(self._reference.state.pose[0])

    def advance(self) -> None:
        reference, library = self._reference, self._reference.library
        clip = reference.playback.clip[0]
        endless = library.loops[clip] and len(library.loops) == 1
        if not endless and reference.playback.time[0] > library.length[clip]:
            self.reset()
        else:
            reference.start(_ONLY, clip, reference.playback.time[0] + 1 / ACTIONS_PER_SECOND)
            self.stage.show(reference.state.pose[0])


class PolicyPlayer:
    def __init__(self, request: Request, window: bool) -> None:
        task = build_task(request, 1, test_seconds=1e9)
        self._policy = fitted_policy(request, task.spec)
        if window:
            require_display()
        engine = BulletEngine(request.character, 1, window)
        self._env, self._window = BatchEnv(engine, task), window
        self._env.set_mode(True)
        self._random = np.random.default_rng(request.settings.rand_seed)
        self.stage = Stage(engine.bodies[0], request.character)

    def _show(self) -> None:
        task = self._env.task
        self.stage.show(
            task.state.pose[0],
            task.reference.state.pose[0] if self._window else None,
            simulated=True,
        )

    def reset(self) -> None:
        self._observations = self._env.reset(_ONLY, self._random, phases=np.zeros(1))
        self._steps_since_end = 0
        self._show()

    def advance(self) -> None:
        self._observations, _, ends = self._env.step(self._policy.act(self._observations), _ONLY)
        self._steps_since_end += bool(ends[0] != End.RUNNING or self._steps_since_end)
        # Linger, so that a fall or a final pose can be seen.
        if self._steps_since_end > ACTIONS_PER_SECOND // 2 or ends[0] == End.EXPLODED:
            self.reset()
        self._show()


def open_player(request: Request, window: bool) -> Player:
    player = PolicyPlayer(request, window) if request.model else ClipPlayer(request, window)
    player.reset()
    return player


def pictures(
    player: Player, seconds: float, width: int = 640, height: int = 400
) -> Iterator[Array]:
    for _ in range(max(round(seconds * ACTIONS_PER_SECOND), 1)):
        yield player.stage.picture(width, height)
        player.advance()


def record(request: Request, path: Path, seconds: float) -> None:
    player = open_player(request, window=False)
    with contextlib.closing(player.stage.scene):
        write_video(path, pictures(player, seconds), ACTIONS_PER_SECOND)


def watch(request: Request, seconds: float) -> None:
    """Play in real time until the window closes or `seconds` have been played."""
    player = open_player(request, window=True)
    scene, paused, steps, due = player.stage.scene, False, 0, time.monotonic()
    print(KEYS, flush=True)
    # PyBullet raises from whichever call comes after the user closes the window.
    with contextlib.closing(scene), contextlib.suppress(pybullet.error):
        while steps < seconds * ACTIONS_PER_SECOND:
            events = scene.call("getKeyboardEvents").items()
            pressed = {chr(key) for key, state in events if state & pybullet.KEY_WAS_TRIGGERED}
            if "q" in pressed:
                break
            if "r" in pressed:
                player.reset()
                steps = 0
                print("reset", flush=True)
            if "s" in pressed or not paused:
                player.advance()
                steps += 1
            if pressed & {" ", "s"}:
                paused = "s" in pressed or not paused
                print(f"{'paused' if paused else 'playing'} at step {steps}", flush=True)
            due = max(due + 1 / ACTIONS_PER_SECOND, time.monotonic())
            time.sleep(max(due - time.monotonic(), 0))
