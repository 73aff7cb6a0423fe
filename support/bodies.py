"""Measures for tests."""

from deepmimic.anim.bodies.measures import Measures

# Two and a half heads tall, with its shoulders inside its trunk.
CARTOON = Measures(
    thigh=0.17, shin=0.14, ankle_height=0.1, foot_length=0.28, heel=0.08, foot_width=0.16,
    hip_width=0.25, shoulder_width=0.36, shoulder_height=0.45, neck_height=0.52, head=0.38,
    upper_arm=0.19, forearm=0.18, hand=0.08, pelvis_radius=0.25, chest_radius=0.24, head_radius=0.37,
    thigh_radius=0.085, shin_radius=0.08, upper_arm_radius=0.07, forearm_radius=0.07, hand_radius=0.08,
)  # fmt: skip
