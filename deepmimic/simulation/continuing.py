"""What the character follows where its take does not say: past the end, and up from a fall."""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.editing import poses_at
from deepmimic.anim.footfalls import feet_of
from deepmimic.anim.ground_contact import body_heights, lifted
from deepmimic.anim.live.gait import Gait
from deepmimic.anim.live.roaming import stock_repertoire
from deepmimic.anim.live.sources import COASTING, ClipSource
from deepmimic.anim.live.steering import Command
from deepmimic.anim.live.timeline import Timeline
from deepmimic.anim.motion import Motion
from deepmimic.anim.pose_changes import axis_heights, changes, moved
from deepmimic.simulation.plan import RATE
from deepmimic.util.arrays import Array

ROLLING_SECONDS = 0.7
WALKING_SPEED, UPRIGHT, LOW_FOOT = 0.3, 0.8, 0.25  # m/s, a cosine, and metres.


def _played(timeline: Timeline, count: int) -> Array:
    poses = np.empty((count, timeline.character.pose_size))
    for row in poses:
        row[:] = timeline.window()[0]
        timeline.advance()
    return lifted(timeline.character, poses)


def _clip(character: Character, poses: Array) -> ClipSource:
    return ClipSource(character, Motion("", np.arange(len(poses)) / RATE, poses, False))


def continued(character: Character, poses: Array, count: int, stops: bool) -> Array:
    """Lengthened to `count` rows. Their last motion dies away; or, if it `stops`, a walk comes to a stand."""
    times = np.arange(count - len(poses) + 1) / RATE
    rates = changes(character, poses[-2:-1], poses[-1:])[0] * RATE
    speed, spans = float(np.hypot(rates[0], rates[2])), np.full(len(rates), COASTING[1])
    walks = (
        speed > WALKING_SPEED
        and axis_heights(poses[-1])[1] > UPRIGHT
        and body_heights(character, poses[-1:])[0, feet_of(character)].min() < LOW_FOOT
    )
    spans[[0, 2]] = COASTING[0] if walks else COASTING[1]
    later = moved(character, poses[-1:], -spans * np.expm1(-times[:, None] / spans) * rates)
    if stops and walks:
        timeline = Timeline(character, RATE, 3, _clip(character, later))
        gait = Gait(character, stock_repertoire(character).cycles, RATE, speed)
        gait.command = Command()
        timeline.add(gait)
        later = _played(timeline, len(later))
    return np.vstack([poses, lifted(character, later[1:])])


def getting_up(character: Character, lying: Array, rest: Array) -> tuple[Array, int]:
    """Poses that get up from `lying` and then go on with those of `rest`, and the row at which that begins."""
    getup = stock_repertoire(character).getup_for(lying)
    # It first rolls from however it lies into the get-up's first pose.
    timeline = Timeline(character, RATE, 3, _clip(character, np.array([lying, lying])))
    times = np.arange(-round(ROLLING_SECONDS * RATE), getup.length * RATE) / RATE
    timeline.add(_clip(character, poses_at(character, getup, times.clip(0))))
    timeline.newest.fade = ROLLING_SECONDS
    rising = _played(timeline, len(times))
    timeline.add(_clip(character, rest))
    return np.vstack([rising, _played(timeline, len(rest))]), len(rising)
