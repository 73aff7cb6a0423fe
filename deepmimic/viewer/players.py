"""Replaying a policy, or a clip alone, step by step."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol, cast

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.ground_contact import lifted
from deepmimic.assembly.grounds import one_course
from deepmimic.assembly.problems import ClipSetup, engine_for, joined
from deepmimic.control.switching import TOUR_SECONDS, Switcher
from deepmimic.env.batch_env import FIRST
from deepmimic.env.tasks.goals.travel import Heading
from deepmimic.interfaces.environment import End
from deepmimic.physics.engines.bullet.engine import BulletEngine
from deepmimic.physics.engines.registry import JUDGE
from deepmimic.physics.world import World
from deepmimic.render.bullet_renderer import BulletRenderer, open_renderer
from deepmimic.render.look import Look
from deepmimic.render.mesh_renderer import video_renderer
from deepmimic.render.renderer import Renderer, Window
from deepmimic.render.video import write_video
from deepmimic.runtime.references.clip_reference import ClipReference
from deepmimic.util.arrays import Array
from deepmimic.util.errors import note
from deepmimic.viewer import goal_input
from deepmimic.viewer.manual import Sliders

VIDEO_SECONDS = 5
END_WORDS = {
    "fall": "the character fell",
    "astray": "the character lost the clip",
    "ending": "one of the endings came true",
    "clip_end": "the clip ended",
    "exploded": "the simulation exploded",
}


class Player(Protocol):
    """Each is made with the `Look` of a video, or with None for a window."""

    renderer: Renderer
    rate: int  # Of `advance`, per second.
    endless: bool  # If not, a video shows it once by default.
    keys: list[str]  # What its own keys and clicks do, in words.

    def reset(self) -> None: ...

    def caption(self) -> str:
        """A few live figures."""

    def obey(self, keys: set[str]) -> list[str]:
        """Act on keys and clicks of its own, and say what was done."""

    def advance(self) -> str | None:
        """Go on by one action and show it. With nothing more to see, start again and say why."""


def window_of(player: Player) -> Window:
    """Of one that was made without a look."""
    return cast(Window, player.renderer)


def renderer_for(
    engine: BulletEngine, character: Character, rate: int, look: Look | None
) -> Renderer:
    return (
        video_renderer(character, rate, look)
        if look
        else BulletRenderer(engine.bodies[0], character)
    )


class ClipPlayer:
    def __init__(self, problem: ClipSetup, look: Look | None) -> None:
        character, library = problem.assets.character, problem.assets.library
        self._reference = ClipReference(
            character, library, 1, False, physics=problem.config.physics
        )
        self.keys: list[str] = []
        self._clip, self._count = -1, len(problem.assets.motions)
        self.rate, self.endless = (
            self._reference.rate,
            any(motion.loops for motion in problem.assets.motions),
        )
        self.renderer: Renderer = (
            video_renderer(character, self.rate, look) if look else open_renderer(character, True)
        )
        self.renderer.show_world(one_course(problem.config, problem.assets))

    def reset(self) -> None:
        self._clip = (self._clip + 1) % self._count
        self._reference.start(FIRST, self._clip, 0.0)
        self.renderer.show(self._reference.state.pose[0])

    def caption(self) -> str:
        return f"time {self._reference.time[0]:.2f} s"

    def obey(self, keys: set[str]) -> list[str]:
        return []

    def advance(self) -> str | None:
        reference = self._reference
        if reference.time[0] + 1e-9 >= reference.length[0] and not (
            reference.loops[0] and self._count == 1
        ):
            self.reset()
            return None if self._clip or self.endless else END_WORDS["clip_end"]
        reference.advance(FIRST, reference.state.pose)
        self.renderer.show(reference.state.pose[0])
        return None


class PolicyPlayer:
    """Without a model, sliders give the actions."""

    def __init__(self, problem: ClipSetup, look: Look | None) -> None:
        window = look is None
        task = problem.task(1, test_seconds=1e9)
        self._policy = problem.policy(task.spec) if problem.config.model else None
        self.rate = task.physics.actions_per_second
        self.endless = not task.rules.follows_clip or any(
            motion.loops for motion in problem.assets.motions
        )
        character, name = task.character, problem.config.run.engine
        self._in_scene = name == JUDGE  # Whether the renderer may draw the engine's own scene.
        if self._in_scene:
            engine = BulletEngine(task.world, len(task.steps), window)
            self._env = joined(engine, task)
            self.renderer = renderer_for(engine, character, self.rate, look)
        else:
            self._env = joined(engine_for(task, name), task)
            self.renderer = (
                video_renderer(character, self.rate, look)
                if look
                else open_renderer(character, True)
            )
        if look or not self._in_scene:
            self.renderer.show_world(task.courses, task.world.others)
        self._env.set_mode(True)
        if task.goal_term:
            # In a video, goals change by themselves.
            task.goal_term.mode = "live" if window else "train"
        self.keys = goal_input.keys_of(task.goal_term.goal) if task.goal_term else []
        self._window, self._random = window, np.random.default_rng(problem.config.run.rand_seed)
        self._driver = self._policy or Sliders(window_of(self), task.character, task.spec.action)

    def _show(self) -> None:
        task = self._env.task
        if task.goal_term and (points := task.goal_term.goal.marker()) is not None:
            self.renderer.mark(points[0])
        if self._window and task.goal_term and isinstance(goal := task.goal_term.goal, Heading):
            x, _, z = task.state.pose[0, :3]
            window_of(self).point(np.array([x, task.state.ground[0], z]), goal.direction[0])
        self.renderer.show(
            task.state.pose[0],
            task.reference.state.pose[0] if task.rules.follows_clip else None,
            simulated=self._in_scene,
        )

    def obey(self, keys: set[str]) -> list[str]:
        goal_term = self._env.task.goal_term
        return goal_input.obey(goal_term.goal, keys, window_of(self)) if goal_term else []

    def reset(self) -> None:
        self._observations = self._env.reset(FIRST, self._random, phases=np.zeros(1))
        self._steps_since_end, self._reward, self._reason = 0, 1.0, ""
        self._show()

    def caption(self) -> str:
        value = f"  value {self._policy.value(self._observations)[0]:.1f}" if self._policy else ""
        return f"reward {self._reward:.2f}{value}"

    def advance(self) -> str | None:
        self._observations, rewards, ends = self._env.step(
            self._driver.act(self._observations), FIRST
        )
        self._reward, self._reason = (
            float(rewards[0]),
            self._reason or self._env.task.end_reasons()[0],
        )
        self._steps_since_end += bool(self._reason)
        # Linger, so that a fall or a final pose can be seen.
        if self._steps_since_end > self.rate // 2 or ends[0] == End.EXPLODED:
            words = END_WORDS.get(self._reason)
            self.reset()
            return words
        self._show()
        return None


class SkillPlayer:
    """Number keys choose the skill. A video goes through them in turn."""

    def __init__(self, switcher: Switcher, look: Look | None) -> None:
        self._switcher, self._window = switcher, look is None
        self._engine = BulletEngine(
            World(switcher.character, switcher.physics), 1, window=self._window
        )
        self.rate, self.endless = switcher.physics.actions_per_second, True
        numbered = zip("1234567890", switcher.skills, strict=False)
        self.keys = [f"{key} is {name}" for key, name in numbered]
        self.renderer = renderer_for(self._engine, switcher.character, self.rate, look)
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

    def obey(self, keys: set[str]) -> list[str]:
        chosen = [
            name
            for key, name in zip("1234567890", self._switcher.skills, strict=False)
            if key in keys
        ]
        for name in chosen:
            self._switcher.switch(name)
        return [f"asked for {name}" for name in chosen]

    def advance(self) -> None:
        engine, switcher = self._engine, self._switcher
        self._steps = 0 if switcher.pending else self._steps + 1
        if not self._window and self._steps > TOUR_SECONDS * self.rate:
            switcher.switch(next(self._tour))
        engine.step(switcher.act(engine.pose[0], engine.velocity[0])[None], FIRST)
        if not np.isfinite(engine.pose).all():
            self.reset()
        self.renderer.show(engine.pose[0], simulated=True)


def open_player(problem: ClipSetup, look: Look | None, manual: bool = False) -> Player:
    player = (PolicyPlayer if problem.config.model or manual else ClipPlayer)(problem, look)
    player.reset()
    return player


def pictures(player: Player, seconds: float | None) -> Iterator[Array]:
    """A picture for each action. Without `seconds`: a motion that ends is shown once."""
    once = not seconds and not player.endless
    for step in (
        itertools.count()
        if once
        else range(max(round((seconds or VIDEO_SECONDS) * player.rate), 1))
    ):
        yield player.renderer.picture()
        if cause := player.advance():
            note(
                f"The video {'ends' if once else 'starts again'} at {(step + 1) / player.rate:.1f} s, as {cause}."
            )
            if once:
                return


def record(player: Player, path: Path, seconds: float | None) -> None:
    """Write `pictures` as a video, and close the player."""
    with contextlib.closing(player.renderer):
        write_video(path, pictures(player, seconds), player.rate)
