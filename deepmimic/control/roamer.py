"""A humanoid for games: it goes where it is told, performs clips, and gets up by itself."""

import math
from typing import Any

from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.live.roaming import Roaming, stock_repertoire
from deepmimic.anim.live.steering import MAX_SPEED, Command
from deepmimic.anim.motion import Motion
from deepmimic.assembly.players import Sources
from deepmimic.assembly.problems import ClipSetup
from deepmimic.control.controller import Controller
from deepmimic.control.felt_ground import EstimatedGround
from deepmimic.control.lying import Lying
from deepmimic.control.named_clips import gait_takes, one_clip
from deepmimic.control.uneven_ground import Outlook, look_ahead
from deepmimic.physics.terrain.ground import Ground
from deepmimic.runtime.falls import FALLEN, has_fallen
from deepmimic.runtime.given_values import finite
from deepmimic.runtime.references.clip_reference import MAX_DRIFT
from deepmimic.runtime.references.live_reference import TOLERATED_GAP, LiveReference, frames_needed
from deepmimic.runtime.references.support_level import level_over
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import File

# It stops within the first distance of a target, in metres, and sets off again beyond the second.
STOP_WITHIN, LEAVE_BEYOND = 0.2, 0.4
RESTING_SPEED = 0.1  # m/s, of the gait.
STUMBLE_SECONDS = 0.2  # One who is down for no longer has only stumbled.
FORGIVING = 1.0  # See `LiveReference`. After a shove, it does not walk back.
# For so long after a stop, any gap is forgiven, or it would shuffle back from where it has come to rest.
SETTLING_SECONDS = 1.5


class Roamer(Controller):
    """What `load_controller` gives for `--scene roam`. It stands until it has a goal."""

    _STEP_FACTORS = 0.45, 2.1

    def __init__(
        self,
        problem: ClipSetup,
        up_axis: str = "y",
        ground_height: float = 0.0,
        ground: Ground | None = None,
        sources: Sources = (),
    ) -> None:
        self._character, self._rate = (
            problem.assets.character,
            problem.config.physics.actions_per_second,
        )
        takes = gait_takes(problem.config, self._character)
        self._repertoire, self._felt = stock_repertoire(self._character, **takes), EstimatedGround()
        level = self._felt if ground is None else level_over(ground)
        ground, self._sees_ground = ground or self._felt, ground is not None
        self._roaming = Roaming(
            self._character, self._repertoire, self._rate, frames_needed(self._rate)
        )
        self._fall_rule = FALLEN.scaled_for(self._character)
        self._heading: float | None = None  # None goes on as it faces.
        self._facing: float | None = None  # None faces the way that it goes.
        self._speed: float | None = None
        self._target: Array | None = None
        self._reference = LiveReference(
            self._roaming.timeline,
            level,
            problem.config.task.max_drift or MAX_DRIFT,
            FORGIVING,
            self._plan,
        )
        super().__init__(problem, up_axis, ground_height, ground, sources, level, self._reference)

    def _restart(self, time: float) -> None:
        self._roaming.restart()
        self._felt.level, self._at_target = 0.0, False
        self._lying: Lying | None = None
        self._steps_down, self._seconds_at_rest = 0, math.inf
        self._reference.tolerated_gap = TOLERATED_GAP
        self._reference.show()

    def _shared(self) -> list[object]:
        ground = self._player.ground
        # Ground that it feels is its own.
        parts = [part for part in super()._shared() if self._sees_ground or part is not ground]
        return [*parts, self._repertoire, *self._repertoire]

    @property
    def fallen(self) -> bool:
        """From a fall until it stands again."""
        with self._turns:
            return bool(self._lying) or self._roaming.getting_up

    @property
    def top_speed(self) -> float:
        """Forwards, in m/s. It goes with the length of the legs, or is that of a slower `run`."""
        return self._repertoire.cycles.top_speed

    @property
    def arrived(self) -> bool:
        """Whether it stands at its target."""
        with self._turns:
            busy = self.fallen or self.performing
            return self._at_target and not busy and self._roaming.gait.speed < RESTING_SPEED

    @property
    def performing(self) -> bool:
        """From `perform` until the last clip is over, or cut short by a fall."""
        roaming = self._roaming
        with self._turns:
            return bool(roaming.pending or (roaming.clip and not self.fallen))

    def set_goal(self, **values: Any) -> None:
        """`heading`, in radians about the up axis from +X, or a `target` to stop at; and `speed`, in m/s.

        `facing` is an angle like `heading`, or "travel" to face the way that it goes, as at first.
        What is not given stays as it was.
        """
        given = {key: value for key, value in values.items() if value is not None}
        if unknown := given.keys() - {"heading", "speed", "target", "facing"}:
            raise InputError(
                f"set_goal takes heading, speed, target and facing, not {min(unknown)}"
            )
        if {"heading", "target"} <= given.keys():
            raise InputError("set_goal takes a heading or a target, not both")
        with self._turns:
            self._take_goal(given)

    def _take_goal(self, given: dict[str, Any]) -> None:
        speed = float(finite("speed", given["speed"])) if "speed" in given else self._speed
        if speed and not 0 < speed <= (most := max(self.top_speed, MAX_SPEED)):
            raise InputError(f"speed must be from 0 to {most:.3g} m/s, not {speed:g}")
        facing = given.get("facing", self._facing)
        if isinstance(facing, str) and facing != "travel":
            raise InputError(f'facing must be an angle or "travel", not {brief(facing)}')
        facing = None if isinstance(facing, str | None) else float(finite("facing", facing))
        if "heading" in given:
            self._heading, self._target, self._at_target = (
                float(finite("heading", given["heading"])),
                None,
                False,
            )
        if "target" in given:
            self._target, self._at_target = self._axes.point(given["target"]), False
            speed = speed if "speed" in given else speed or None
        self._speed, self._facing = speed, facing

    def load_clip(
        self, file: File, *, take: str | int | None = None, mapping: File | None = None
    ) -> Motion:
        """Read a clip or a capture now, so that `perform` need not. Its `length` is in seconds."""
        return one_clip(file, self._character, "load_clip", take, mapping)

    def perform(
        self, clip: File | Motion, *, take: str | int | None = None, mapping: File | None = None
    ) -> None:
        """Play a clip once, after any that wait and as soon as the character has its speed.

        Then the goal holds again.
        """
        motion = one_clip(clip, self._character, "perform", take, mapping)
        with self._turns:
            self._roaming.perform(motion)

    def _plan(self) -> None:
        roaming, cycles = self._roaming, self._repertoire.cycles
        if self._target is None:
            self._heading = roaming.heading if self._heading is None else self._heading
            roaming.command = Command(self._heading, self._speed or 0.0)
        else:
            x, _, z = (self._target - self._player.state.pose[0, :3]).tolist()
            distance = math.hypot(x, z)
            near = LEAVE_BEYOND if self._at_target else STOP_WITHIN
            self._at_target = distance < near * max(cycles.size, 1)
            speed = cycles.pace.walking * cycles.size if self._speed is None else self._speed
            going = Command(math.atan2(-z, x), speed, distance)
            roaming.command = Command(roaming.heading) if self._at_target else going
        outlook, command = Outlook(), roaming.command
        if self._sees_ground and not roaming.clip:
            place, size = self._player.state.pose[0], cycles.size
            outlook = look_ahead(
                self._player.ground, place, roaming.course, roaming.gait.speed, size
            )
        roaming.gait.roughness = outlook.roughness
        roaming.command = command._replace(
            speed=min(command.speed, outlook.top_speed),
            facing=None if outlook.on_stairs and command.speed else self._facing,
        )
        roaming.plan()
        moves = roaming.gait.speed > RESTING_SPEED
        self._seconds_at_rest = 0.0 if moves else self._seconds_at_rest + 1 / self._rate
        settles = not command.speed and self._seconds_at_rest < SETTLING_SECONDS
        self._reference.tolerated_gap = 0.0 if settles else TOLERATED_GAP

    def _without_policy(self, pose: Array, velocity: Array) -> Array | None:
        state, wanted = self._player.state, self._reference.state
        is_down = not self._lying and has_fallen(pose, wanted.pose[0], self._fall_rule)
        self._steps_down = self._steps_down + 1 if is_down else 0
        if self._steps_down > STUMBLE_SECONDS * self._rate:
            self._lying = Lying(self._repertoire.face_down.poses[0, 7:], self._rate)
        if self._lying:
            if (targets := self._lying.targets(pose, velocity)) is not None:
                return targets
            self._lying = None
            self._roaming.get_up(pose)
            self._felt.level = body_heights(self._character, pose[None]).min()
            self._player.anchored = False
        elif self._player.anchored and not self._sees_ground:
            self._felt.feel(self._character.skeleton, state, wanted)
        return None
