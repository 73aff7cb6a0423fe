"""The argument keys that make episodes differ from the character's file. The recipe `robot.txt` sets them all."""

from dataclasses import dataclass, replace
from typing import Any

from deepmimic.util.options import Group, boolean, number, option, several

USUAL: dict[str, Any] = {
    "random_friction": (0.3, 1.3), "random_mass": 0.1, "random_center": 0.025, "random_gains": 0.1,
    "encoder_offset": 0.01, "sensor_noise": 1.0, "max_delay": 0.01, "shove_speed": 0.4, "start_noise": 1.0,
}  # fmt: skip


@dataclass(frozen=True)
class RandomSettings(Group):
    HEADING = "Randomization"

    randomize: bool | None = option(
        None,
        boolean,
        "true varies the physics between episodes by the usual values below, and false varies nothing.",
    )
    random_friction: tuple[float, ...] | None = option(
        None,
        several(number(0.01, 10)),
        "The least and the most friction at the ground (usual: 0.3 1.3).",
    )
    random_mass: float | None = option(
        None, number(0, 0.9), "The share by which each body's mass varies (usual: 0.1)."
    )
    random_center: float | None = option(
        None, number(0, 1), "Metres by which the torso's centre of mass moves (usual: 0.025)."
    )
    random_gains: float | None = option(
        None, number(0, 0.9), "The share by which each motor's gains vary (usual: 0.1)."
    )
    encoder_offset: float | None = option(
        None, number(0, 1), "Radians by which each joint's measured angle is off (usual: 0.01)."
    )
    sensor_noise: float | None = option(
        None, number(0, 100), "A factor on the noise of the sensors (usual: 1)."
    )
    max_delay: float | None = option(
        None,
        number(0, 1),
        "The most seconds before a motor gets its target, up to one action (usual: 0.01).",
    )
    shove_speed: float | None = option(
        None,
        number(0, 100),
        "The most m/s that a shove adds. One comes every 1 to 3 s (usual: 0.4).",
    )
    start_noise: float | None = option(
        None, number(0, 100), "A factor on how far from the clip an episode starts (usual: 1)."
    )
    weak_limb_share: float | None = option(
        None, number(0, 1), "The share of episodes in which one limb is weak (default: 0)."
    )

    def in_force(self) -> "RandomSettings":
        """With `randomize` worked into the other keys."""
        if self.randomize is False:
            return RandomSettings()
        unset = [key for key in USUAL if self.randomize and getattr(self, key) is None]
        return replace(self, **{key: USUAL[key] for key in unset})

    @property
    def changes_anything(self) -> bool:
        return any(getattr(self.in_force(), key) for key in [*USUAL, "weak_limb_share"])
