"""The argument keys of the built-in goals. Most have the original DeepMimic's names."""

from dataclasses import dataclass
from typing import Any

from deepmimic.util.arguments import ClassName
from deepmimic.util.options import Group, Mark, Reader, boolean, number, option, several, text

_POSITIVE, _SHARE = number(0.001, 1e6), number(0, 1)


def _option(default: Any, reader: Reader, explanation: str, *marks: Mark) -> Any:
    """A policy needs its goal whatever the clip."""
    return option(default, reader, explanation, Mark.TASK, *marks)


@dataclass(frozen=True)
class GoalSettings(Group):
    goal: str | None = _option(
        None,
        text,
        "heading, target, forward, strike, throw, or module:Class for your own",
        Mark.TRUSTED,
    )
    goal_weight: float = _option(0.3, _SHARE, "the goal's share of the reward (0.3)")
    rand_target_time_min: float | None = _option(
        None, _POSITIVE, "least seconds between changes of goal (heading 1, target 3)"
    )
    rand_target_time_max: float | None = _option(None, _POSITIVE, "most (3, 6)")
    max_heading_turn_rate: float = _option(
        0.8, number(0, 10), "deviation of a change of heading, in radians (0.8)"
    )
    sharp_turn_prob: float = _option(
        0.15, _SHARE, "share of changes that go to any direction (0.15)"
    )
    speed_change_prob: float = _option(
        0.25, _SHARE, "share of changes that draw a new speed (0.25)"
    )
    tar_speed: float | None = _option(
        None, _POSITIVE, "wanted speed (0.7 to 1.2 times a clip's own)"
    )
    tar_speed_min: float | None = _option(None, _POSITIVE, "or a range of speeds")
    tar_speed_max: float | None = _option(None, _POSITIVE, "")
    enable_min_tar_vel: bool = _option(False, boolean, "going faster costs nothing (false)")
    vel_reward_scale: float = _option(2.0, _POSITIVE, "weight of the squared error in velocity (2)")
    pos_reward_scale: float = _option(
        0.5, _POSITIVE, "weight of the squared distance to a target (0.5)"
    )
    max_target_dist: float = _option(6.0, _POSITIVE, "how far away targets are put in training (6)")
    target_succ_dist: float = _option(0.5, _POSITIVE, "distance at which a target is reached (0.5)")
    strike_bodies: tuple[int, ...] = _option(
        (5,), several(number(whole=True)), "bodies that may strike (5)"
    )
    target_radius: float = _option(
        0.2, _POSITIVE, "distance at which a strike or a ball hits (0.2)"
    )
    release_time: float | None = _option(
        None, _POSITIVE, "seconds into the clip at which a ball is let go"
    )
    throw_body: str | None = _option(
        None, text, "the body that holds it, by name or id (right_wrist)"
    )

    @property
    def is_local(self) -> bool:
        """Whether the goal is a class that no other process can import."""
        if not isinstance(self.goal, ClassName):
            return False
        kind = self.goal.kind
        return kind.__module__ == "__main__" or kind.__qualname__ != kind.__name__
