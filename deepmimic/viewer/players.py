"""Replaying a policy, or a clip alone, step by step."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import numpy as np

from deepmimic.anim.ground_contact import lifted
from deepmimic.assembly.assets import Request
from deepmimic.assembly.environments import build_task, fitted_policy
from deepmimic.control.switching import Switcher
from deepmimic.env.batch_env import FIRST, BatchEnv
from deepmimic.env.engines.bullet import BulletEngine
from deepmimic.interfaces.environment import ACTIONS_PER_SECOND, End
from deepmimic.render.bullet_renderer import BulletRenderer, open_renderer, require_display
from deepmimic.render.video import write_video
from deepmimic.util.arrays import Array
from deepmimic.viewer import goal_input
from deepmimic.viewer.manual import Sliders

TOUR_SECONDS = 3


class Player(Protocol):
    renderer: BulletRenderer

    def reset(self) -> None: ...

    def caption(self) -> str:
        """A few live figures."""

    def obey(self, keys: set[int]) -> list[str]:
        """Act on keys and clicks of its own, and say what was done."""

    def advance(self) -> None:
        """Go on by one action and show it, starting again when there is nothing more to see."""


class ClipPlayer:
    def __init__(self, request: Request, window: bool) -> None:
        self._reference = build_task(request, 1).reference
        self._clips = itertools.cycle(range(len(request.motions)))
        self.renderer = open_renderer(request.character, window)

    def reset(self) -> None:
        self._reference.start(FIRST, next(self._clips), 0.0)
        self.renderer.show(self._reference.state.pose[0])

    def caption(self) -> str:
        return f"time {self._reference.playback.time[0]:.2f} s"

    def obey(self, keys: set[int]) -> list[str]:
        return []

    def advance(self) -> None:
        reference, library = self._reference, self._reference.library
        clip = reference.playback.clip[0]
        endless = library.loops[clip] and len(library.loops) == 1
        if not endless and reference.playback.time[0] > library.length[clip]:
            self.reset()
        else:
            reference.start(FIRST, clip, reference.playback.time[0] + 1 / ACTIONS_PER_SECOND)
            self.renderer.show(reference.state.pose[0])


class PolicyPlayer:
    """Without a model, sliders give the actions."""

    def __init__(self, request: Request, window: bool) -> None:
        task = build_task(request, 1, test_seconds=1e9)
        self._policy = fitted_policy(request, task.spec) if request.model else None
        if window:
            require_display()
        engine = BulletEngine(request.character, 1, window)
        self._env, self._window = BatchEnv(engine, task), window
        self._env.set_mode(True)
        if task.goal_term:
            # In a video, goals change by themselves.
            task.goal_term.mode = "live" if window else "train"
        self._random = np.random.default_rng(request.settings.rand_seed)
        self.renderer = BulletRenderer(engine.bodies[0], request.character)
        self._driver = self._policy or Sliders(
            self.renderer.scene, request.character, task.spec.action
        )

    def _show(self) -> None:
        task = self._env.task
        self.renderer.show(
            task.state.pose[0],
            task.reference.state.pose[0] if self._window and task.rules.follows_clip else None,
            simulated=True,
        )
        if task.goal_term and (points := task.goal_term.goal.marker()) is not None:
            self.renderer.mark(points[0])

    def obey(self, keys: set[int]) -> list[str]:
        goal_term = self._env.task.goal_term
        return goal_input.obey(goal_term.goal, keys, self.renderer) if goal_term else []

    def reset(self) -> None:
        self._observations = self._env.reset(FIRST, self._random, phases=np.zeros(1))
        self._steps_since_end, self._reward = 0, 1.0
        self._show()

    def caption(self) -> str:
        value = f"  value {self._policy.value(self._observations)[0]:.1f}" if self._policy else ""
        return f"reward {self._reward:.2f}{value}"

    def advance(self) -> None:
        self._observations, rewards, ends = self._env.step(
            self._driver.act(self._observations), FIRST
        )
        self._reward = float(rewards[0])
        self._steps_since_end += bool(ends[0] != End.RUNNING or self._steps_since_end)
        # Linger, so that a fall or a final pose can be seen.
        if self._steps_since_end > ACTIONS_PER_SECOND // 2 or ends[0] == End.EXPLODED:
            self.reset()
        self._show()


class SkillPlayer:
    """Number keys choose the skill. A video goes through them in turn."""

    def __init__(self, switcher: Switcher, window: bool) -> None:
        if window:
            require_display()
        self._switcher, self._window = switcher, window
        self._engine = BulletEngine(switcher.character, 1, window)
        self.renderer = BulletRenderer(self._engine.bodies[0], switcher.character)
        self.reset()

    def reset(self) -> None:
        self._switcher.reset()
        self._steps = 0
        self._tour = itertools.cycle([*self._switcher.skills[1:], self._switcher.skills[0]])
        pose, velocity = self._switcher.reference_state()
        self._engine.set_state(FIRST, lifted(self._switcher.character, pose[None]), velocity[None])
        self.renderer.show(self._engine.pose[0], simulated=True)

    def caption(self) -> str:
        return " then ".join(filter(None, [self._switcher.current, self._switcher.pending]))

    def obey(self, keys: set[int]) -> list[str]:
        chosen = [
            name
            for key, name in zip(b"1234567890", self._switcher.skills, strict=False)
            if key in keys
        ]
        for name in chosen:
            self._switcher.switch(name)
        return [f"asked for {name}" for name in chosen]

    def advance(self) -> None:
        engine, switcher = self._engine, self._switcher
        self._steps = 0 if switcher.pending else self._steps + 1
        if not self._window and self._steps > TOUR_SECONDS * ACTIONS_PER_SECOND:
            switcher.switch(next(self._tour))
        engine.step(switcher.act(engine.pose[0], engine.velocity[0])[None], FIRST)
        if not np.isfinite(engine.pose).all():
            self.reset()
        self.renderer.show(engine.pose[0], simulated=True)


def open_player(request: Request, window: bool, manual: bool = False) -> Player:
    player = (
        PolicyPlayer(request, window) if request.model or manual else ClipPlayer(request, window)
    )
    player.reset()
    return player


def pictures(
    player: Player, seconds: float, width: int = 640, height: int = 400
) -> Iterator[Array]:
    for _ in range(max(round(seconds * ACTIONS_PER_SECOND), 1)):
        yield player.renderer.picture(width, height)
        player.advance()


def record(player: Player, path: Path, seconds: float) -> None:
    with contextlib.closing(player.renderer.scene):
        write_video(path, pictures(player, seconds), ACTIONS_PER_SECOND)
