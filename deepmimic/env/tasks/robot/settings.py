"""The argument keys for training a robot. The recipe `robot.txt` sets them all."""

from dataclasses import dataclass

from deepmimic.util.options import Group, boolean, number, option, several

ROBOT_TERMS = (
    "anchor_position", "anchor_rotation", "link_position", "link_rotation", "link_velocity",
    "link_spin", "smoothness", "joint_limits",
)  # fmt: skip


@dataclass(frozen=True)
class RobotSettings(Group):
    robot_weights: tuple[float, ...] | None = option(
        None, several(number(0, 1e6)), "of a robot's reward terms: " + ", ".join(ROBOT_TERMS)
    )
    randomize: bool | None = option(None, boolean, "false turns off the next nine, for a robot")
    random_friction: tuple[float, ...] | None = option(
        None, several(number(0.01, 10)), "least and most friction at the ground (0.3 1.3)"
    )
    random_mass: float | None = option(
        None, number(0, 0.9), "share by which each link's mass varies (0.1)"
    )
    random_center: float | None = option(
        None, number(0, 1), "metres by which the torso's centre of mass moves (0.025)"
    )
    random_gains: float | None = option(
        None, number(0, 0.9), "share by which each motor's gains vary (0.1)"
    )
    encoder_offset: float | None = option(
        None, number(0, 1), "radians by which each joint's zero is off (0.01)"
    )
    sensor_noise: float | None = option(None, number(0, 100), "factor on the sensors' noise (1)")
    max_delay: float | None = option(
        None, number(0, 1), "seconds before a motor gets its target, up to one action (0.01)"
    )
    shove_speed: float | None = option(
        None, number(0, 100), "m/s that a shove adds, every 1 to 3 s (0.4)"
    )
    start_noise: float | None = option(
        None, number(0, 100), "factor on how far from the clip an episode starts (1)"
    )
