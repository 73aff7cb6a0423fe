"""The argument keys of the built-in goals. Most have the original DeepMimic's names."""

from dataclasses import dataclass
from typing import Any

from deepmimic.util.arguments import ClassName
from deepmimic.util.options import Group, Mark, Reader, boolean, number, option, several, text

VELOCITY = "velocity"  # The goal of a robot that walks by command.
_POSITIVE, _SHARE = number(0.001, 1e6), number(0, 1)


def _option(default: Any, reader: Reader, explanation: str, *marks: Mark) -> Any:
    """A policy needs its goal whatever the clip."""
    return option(default, reader, explanation, Mark.TASK, *marks)


@dataclass(frozen=True)
class GoalSettings(Group):
    HEADING = "Goals"

    goal: str | None = _option(
        None,
        text,
        "Something to achieve besides the motion: "
        "heading, target, forward, strike, throw, velocity for a robot, or MODULE:CLASS for your own.",
        Mark.TRUSTED,
    )
    goal_weight: float = _option(0.3, _SHARE, "The goal's share of the reward (default: 0.3).")
    rand_target_time_min: float | None = _option(
        None,
        _POSITIVE,
        "The least seconds between changes of goal (default: 1 for heading, 3 for target).",
    )
    rand_target_time_max: float | None = _option(
        None,
        _POSITIVE,
        "The most seconds between changes of goal (default: 3 for heading, 6 for target).",
    )
    max_heading_turn_rate: float = _option(
        0.8,
        number(0, 10),
        "The standard deviation of a change of heading, in radians (default: 0.8).",
    )
    sharp_turn_prob: float = _option(
        0.15, _SHARE, "The share of changes that go to any direction at all (default: 0.15)."
    )
    speed_change_prob: float = _option(
        0.25, _SHARE, "The share of changes that also draw a new speed (default: 0.25)."
    )
    tar_speed: float | None = _option(
        None, _POSITIVE, "One speed to ask for, in m/s (default: 0.7 to 1.2 times a clip's own)."
    )
    tar_speed_min: float | None = _option(
        None, _POSITIVE, "The lowest speed to ask for, in place of --tar_speed."
    )
    tar_speed_max: float | None = _option(
        None, _POSITIVE, "The highest speed to ask for, in place of --tar_speed."
    )
    enable_min_tar_vel: bool = _option(
        False, boolean, "Take no reward away for going faster than asked."
    )
    vel_reward_scale: float = _option(
        2.0, _POSITIVE, "The weight of the squared error in velocity (default: 2)."
    )
    pos_reward_scale: float = _option(
        0.5, _POSITIVE, "The weight of the squared distance to a target (default: 0.5)."
    )
    max_target_dist: float = _option(
        6.0, _POSITIVE, "The farthest that a target is put in training, in metres (default: 6)."
    )
    target_succ_dist: float = _option(
        0.5,
        _POSITIVE,
        "The distance at which a target counts as reached, in metres (default: 0.5).",
    )
    max_command: tuple[float, ...] = _option(
        (1.0, 0.6, 1.0),
        several(number(0.1, 10)),
        "For velocity, the most m/s forward or back, m/s sideways and rad/s of turning (default: 1 0.6 1).",
    )
    gait_period: float | None = _option(
        None,
        number(0.2, 3),
        "For velocity, the seconds in which each foot steps once (default: by the legs' length).",
    )
    strike_bodies: tuple[int, ...] = _option(
        (5,),
        several(number(whole=True)),
        "The ids of the bodies that may strike (default: 5, the right foot).",
    )
    target_radius: float = _option(
        0.2, _POSITIVE, "How near a strike or a ball must come to hit, in metres (default: 0.2)."
    )
    release_time: float | None = _option(
        None, _POSITIVE, "Seconds into the clip at which the ball is let go."
    )
    throw_body: str | None = _option(
        None, text, "The body that holds the ball, by name or id (default: right_wrist)."
    )

    @property
    def is_local(self) -> bool:
        """Whether the goal is a class that no other process can import."""
        if not isinstance(self.goal, ClassName):
            return False
        kind = self.goal.kind
        return kind.__module__ == "__main__" or kind.__qualname__ != kind.__name__
