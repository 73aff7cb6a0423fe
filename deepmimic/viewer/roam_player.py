"""The roaming character in the viewer."""

import itertools
import math

import numpy as np

from deepmimic.anim.live.steering import MAX_SPEED
from deepmimic.assembly.problems import ClipSetup
from deepmimic.control.roaming_scene import RoamingScene
from deepmimic.env.batch_env import FIRST
from deepmimic.render.look import Look
from deepmimic.util.arrays import Array
from deepmimic.viewer.goal_input import CLICK, SPEED_KEYS, TURN_KEYS, TURNS
from deepmimic.viewer.players import renderer_for, window_of

# Speeds here are for a top speed of MAX_SPEED, and go with the character's own.
SPEED_STEPS = {"up": 0.5, "down": -0.5}
# A video's commands, each for TOUR_SECONDS: a heading in radians, and a speed.
TOUR, TOUR_SECONDS = ((0.0, 1.0), (0.0, 3.0), (2.0, 1.5), (2.0, 0.0), (-1.0, 1.0)), 2.5


class RoamPlayer:
    """Implements `Player`. The arrow keys steer, and a click sets a target."""

    def __init__(self, problem: ClipSetup, look: Look | None) -> None:
        character, physics = problem.assets.character, problem.config.physics
        self._scene, self._window = RoamingScene(problem, look is None), look is None
        self._roamer, self._engine = self._scene.roamer, self._scene.engine
        self.rate, self.endless = physics.actions_per_second, True
        self.keys = [TURN_KEYS, SPEED_KEYS, "f holds or frees the facing", CLICK]
        self.renderer = renderer_for(self._engine, character, self.rate, look)
        if look:
            self.renderer.show_world(self._scene.courses)
        self.reset()

    def _command(self, heading: float, speed: float) -> None:
        self._heading, self._speed = (
            math.remainder(heading, math.tau),
            min(max(speed, 0), MAX_SPEED),
        )
        self._target: Array | None = None
        self._roamer.set_goal(heading=self._heading, speed=self._own_speed)

    @property
    def _own_speed(self) -> float:
        return self._speed / MAX_SPEED * self._roamer.top_speed

    def _hold_facing(self, held: bool) -> None:
        self._held = held
        self._roamer.set_goal(facing=self._heading if held else "travel")

    def _show(self) -> None:
        pose, courses = self._engine.pose[0], self._scene.courses
        if self._target is not None and not self._roamer.arrived:
            self._heading = math.atan2(pose[2] - self._target[2], self._target[0] - pose[0])
        if self._window:
            height = courses.height(pose[:1], pose[2:3], FIRST)[0] if courses else 0.0
            window_of(self).point(np.array([pose[0], height, pose[2]]), self._heading)
        self.renderer.show(pose, simulated=True)

    def reset(self) -> None:
        self._scene.reset()
        self._command(self._scene.heading, 0.0)
        # Terrain lies ahead, so there a video walks straight on.
        self._steps, self._tour = (
            0,
            itertools.cycle([(self._scene.heading, 1.0)] if self._scene.courses else TOUR),
        )
        self._hold_facing(False)
        self._show()

    def caption(self) -> str:
        state = "fallen  " * self._roamer.fallen + "arrived  " * self._roamer.arrived
        speed = math.hypot(*self._engine.velocity[0, 0:3:2])
        asked = self._asked() if self._target is None else "a target"
        return f"{state}{speed:.1f} m/s, asked for {asked}"

    def _asked(self) -> str:
        return f"heading {math.degrees(self._heading):.0f} degrees, speed {self._own_speed:.1f} m/s"

    def obey(self, keys: set[str]) -> list[str]:
        said = []
        for key in keys & (TURNS.keys() | SPEED_STEPS.keys()):
            self._command(self._heading + TURNS.get(key, 0), self._speed + SPEED_STEPS.get(key, 0))
            said.append(self._asked())
        if "f" in keys:
            self._hold_facing(not self._held)
            said.append("facing held" if self._held else "facing the way that it goes")
        if (point := window_of(self).clicked_ground()) is not None:
            self._target = point
            self._roamer.set_goal(target=point)
            self.renderer.mark(point)
            said.append(f"target {point[0]:.1f}, {point[2]:.1f}")
        return said

    def advance(self) -> None:
        engine = self._engine
        if not self._window and self._steps % round(TOUR_SECONDS * self.rate) == 0:
            self._command(*next(self._tour))
        self._steps += 1
        self._scene.step()
        if not np.isfinite(engine.pose).all():
            self.reset()
        self._show()
