"""What a roaming character does between a fall and its get-up: it comes to rest, and rolls onto its front."""

import functools

from deepmimic.anim.bodies.layout import stock_humanoid
from deepmimic.anim.editing import mirror, resample
from deepmimic.anim.motion import read_clip
from deepmimic.anim.pose_changes import axis_heights
from deepmimic.runtime.falls import MAX_LYING_SECONDS, has_settled
from deepmimic.util.arrays import Array
from deepmimic.util.resources import DATA

ROLL_TARGETS = DATA / "motions/humanoid3d_roll_over_targets.txt"
RESTING_SECONDS = 0.4  # For the limbs to reach the first pose of what comes next.
FACE_DOWN = 0.3  # The least that the root's forward axis points down. A large head props a body up.
MAX_SIDE_TILT = 3**-0.5  # The tangent of 30 degrees. Tilted further to a side, it rolls again.
MAX_ROLLS = 2  # After which it tries to get up from however it lies.


@functools.cache
def _rolls(rate: int) -> tuple[Array, Array]:
    """PD targets for each action, to the left and to the right. They turn a body of any build over."""
    stock = stock_humanoid()
    roll = resample(stock, read_clip(ROLL_TARGETS, stock), rate)
    return roll.poses[:, 7:], mirror(stock, roll).poses[:, 7:]


class Lying:
    """One fall. `ready` are the targets with which the get-up from the front begins."""

    def __init__(self, ready: Array, rate: int) -> None:
        self._ready, self._rate = ready, rate
        self._waited = self._rested = self._rolled = 0
        self._roll = _rolls(rate)[0][:0]  # What is left of it.

    def targets(self, pose: Array, velocity: Array) -> Array | None:
        """None once it can get up."""
        if not len(self._roll):
            front, _, right = axis_heights(pose)
            roll, rate = _rolls(self._rate)[int(right < 0)], self._rate
            stays = -front > max(FACE_DOWN, abs(right) / MAX_SIDE_TILT) or self._rolled == MAX_ROLLS
            self._waited += 1
            self._rested = self._rested + 1 if has_settled(velocity) else 0
            if self._rested < RESTING_SECONDS * rate and self._waited < MAX_LYING_SECONDS * rate:
                return (self._ready if stays or front < 0 else roll[0]).copy()
            if stays:
                return None
            self._roll, self._rolled, self._waited, self._rested = roll, self._rolled + 1, 0, 0
        targets, self._roll = self._roll[0], self._roll[1:]
        return targets.copy()  # type: ignore[no-any-return]
