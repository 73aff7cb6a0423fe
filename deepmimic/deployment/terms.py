"""The terms that runners join into `obs`. The metadata, the docs and our own runners all read this table."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Term(NamedTuple):
    numbers: int  # In all, or for each motor.
    per_motor: bool
    unit: str
    axes: str  # The link whose axes a vector is in: "root", "anchor" or none.
    meaning: str
    noise: float = 0.0  # The largest error that a disturbed trial adds.

    def size(self, motors: int) -> int:
        return self.numbers * (motors if self.per_motor else 1)


_CLIP = Term(2, True, "rad, rad/s", "", "The clip's joint angles, then their speeds")
_ANGLES = Term(1, True, "rad", "", "The joints' angles, less `default_joint_pos`", 0.005)
_SPEEDS = Term(1, True, "rad/s", "", "The joints' speeds", 0.25)
_ACTION = Term(1, True, "", "", "The last action, or zeros at the start")
_ROTATION = Term(
    6, False, "", "anchor", "The rotation of the clip's anchor, as R00 R01 R10 R11 R20 R21", 0.02
)
_SPIN = Term(3, False, "rad/s", "root", "The root's angular velocity", 0.1)

BEYONDMIMIC_TERMS = {
    "command": _CLIP,
    "motion_anchor_pos_b": Term(
        3, False, "m", "anchor", "The vector from the robot's anchor to the clip's", 0.02
    ),
    "motion_anchor_ori_b": _ROTATION,
    "base_lin_vel": Term(3, False, "m/s", "root", "The velocity of the root link's origin", 0.1),
    "base_ang_vel": _SPIN,
    "joint_pos": _ANGLES,
    "joint_vel": _SPEEDS,
    "actions": _ACTION,
}
UNITREE_TERMS = {
    "motion_command": _CLIP,
    "motion_anchor_ori_b": _ROTATION,
    "base_ang_vel": _SPIN,
    "projected_gravity": Term(3, False, "", "root", "The direction of gravity, of length 1", 0.02),
    "velocity_commands": Term(
        3, False, "m/s, m/s, rad/s", "", "The wanted speed forward and to the left, and the turn"
    ),
    "gait_phase": Term(2, False, "", "", "The sine and cosine of a clock of `period` seconds"),
    "joint_pos_rel": _ANGLES,
    "joint_vel_rel": _SPEEDS,
    "last_action": _ACTION,
}
TERMS = BEYONDMIMIC_TERMS | UNITREE_TERMS
# Unitree's names for the terms that BeyondMimic calls otherwise.
UNITREE_NAMES = {
    "command": "motion_command",
    "joint_pos": "joint_pos_rel",
    "joint_vel": "joint_vel_rel",
    "actions": "last_action",
}


def layout(histories: Mapping[str, int], motors: int) -> list[dict[str, Any]]:
    """Where each term is in `obs`. From `start` on come `history` values of `size` numbers, oldest first."""
    rows, start = [], 0
    for name, history in histories.items():
        term = TERMS[name]
        place = {"name": name, "start": start, "size": term.size(motors), "history": history}
        rows.append(place | {"unit": term.unit, "axes": term.axes, "meaning": term.meaning})
        start += term.size(motors) * history
    return rows
