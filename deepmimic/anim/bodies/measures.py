"""The measures from which a body is built."""

from typing import NamedTuple


class Measures(NamedTuple):
    """In metres, for a figure that stands straight. The defaults are the stock humanoid's."""

    thigh: float = 0.421546
    shin: float = 0.40987
    ankle_height: float = 0.05  # Above the sole.
    foot_length: float = 0.177
    heel: float = 0.0435  # The part of the foot's length that is behind the ankle.
    foot_width: float = 0.09
    hip_width: float = 0.169774  # Between the joints, as is the next.
    shoulder_width: float = 0.36622
    shoulder_height: float = 0.479651  # Above the hips, as is the next.
    neck_height: float = 0.460045  # Of the point about which the head turns.
    head: float = 0.175  # From that point to the head's middle.
    upper_arm: float = 0.274788
    forearm: float = 0.258947
    hand: float = 0.0  # From the wrist to the hand's middle.
    pelvis_radius: float = 0.09
    chest_radius: float = 0.11
    head_radius: float = 0.1025
    thigh_radius: float = 0.055
    shin_radius: float = 0.05
    upper_arm_radius: float = 0.045
    forearm_radius: float = 0.04
    hand_radius: float = 0.04

    @property
    def leg(self) -> float:
        return self.thigh + self.shin

    @property
    def height(self) -> float:
        return self.ankle_height + self.leg + self.neck_height + self.head + self.head_radius

    def scaled(self, factor: float) -> "Measures":
        return Measures(*(float(factor * value) for value in self))


def _within(value: float, low: float, high: float) -> float:
    return float(min(max(value, low), high))


def workable(given: Measures) -> Measures:
    """The nearest measures that can walk: the legs pass each other, and only the feet reach the floor."""
    leg, trunk = given.leg, max(given.shoulder_height, 0.25 * given.leg)
    hips, ankle = max(given.hip_width, 0.14 * leg), _within(given.ankle_height, 0.04 * leg, leg)
    thinnest = 0.035 * leg  # A thinner limb spins about its own axis when it is struck.
    foot = max(given.foot_length, 0.18 * leg)
    return given._replace(
        ankle_height=ankle,
        foot_length=foot,
        heel=_within(given.heel, 0.18 * foot, 0.4 * foot),
        foot_width=_within(given.foot_width, 0.07 * leg, 0.75 * hips),
        hip_width=hips,
        shoulder_width=max(given.shoulder_width, hips),
        shoulder_height=trunk,
        neck_height=_within(given.neck_height, 0.9 * trunk, 1.35 * trunk),
        head=max(given.head, 0.8 * given.head_radius),
        hand=_within(given.hand, 0.0, 1.5 * given.hand_radius),
        thigh_radius=_within(given.thigh_radius, thinnest, 0.42 * hips),
        shin_radius=_within(
            given.shin_radius, thinnest, min(0.38 * hips, (given.shin + ankle) / 2)
        ),
        upper_arm_radius=max(given.upper_arm_radius, thinnest),
        forearm_radius=max(given.forearm_radius, thinnest),
    )
