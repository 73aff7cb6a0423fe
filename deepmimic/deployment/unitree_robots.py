"""What Unitree's runner takes for granted of a robot: its motors' numbers, its waist and how it stands."""

import itertools

from deepmimic.util.arrays import Array

_SIDES = ("left", "right")
_LEG = ("hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll")
_ARM = (
    "shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow", "wrist_roll", "wrist_pitch", "wrist_yaw",
)  # fmt: skip


def _names(*words: tuple[str, ...]) -> list[str]:
    return ["_".join([*parts, "joint"]) for parts in itertools.product(*words)]


G1_MOTORS = [
    *_names(_SIDES, _LEG),
    *_names(("waist",), ("yaw", "roll", "pitch")),
    *_names(_SIDES, _ARM),
]
# The G1 with 23 joints keeps the other's numbers, and leaves gaps.
_SMALL_G1_LACKS = {*G1_MOTORS[13:15], *_names(_SIDES, _ARM[5:])}
GO2_MOTORS = _names(("FR", "FL", "RR", "RL"), ("hip", "thigh", "calf"))
# The angles in which the G1's walking policy hands it over. Rolls are the left side's.
_G1_STAND = {
    "hip_pitch": -0.1, "knee": 0.3, "ankle_pitch": -0.2, "shoulder_pitch": 0.35, "shoulder_roll": 0.18,
    "elbow": 0.87,
}  # fmt: skip


def _is_g1(names: list[str]) -> bool:
    return set(names) in (set(G1_MOTORS), set(G1_MOTORS) - _SMALL_G1_LACKS)


def known_motors(names: list[str]) -> list[str] | None:
    """For a robot with these joints: the joint at each motor's number, if we know them."""
    return G1_MOTORS if _is_g1(names) else GO2_MOTORS if set(names) == set(GO2_MOTORS) else None


def has_g1_waist(names: list[str], anchor: str) -> bool:
    """Whether the runner's way to the torso's rotation, through joints 12 to 14, gives the anchor's."""
    return names[12:15] == G1_MOTORS[12:15] and anchor == "torso_link"


def handover_angles(names: list[str], default: Array) -> Array:
    angles = default.copy()
    for index, name in enumerate(names if _is_g1(names) else ()):
        side, _, part = name.removesuffix("_joint").partition("_")
        sign = -1 if (side, part) == ("right", "shoulder_roll") else 1
        angles[index] = sign * _G1_STAND.get(part, 0.0)
    return angles
