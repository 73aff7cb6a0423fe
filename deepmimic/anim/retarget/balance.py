"""Bringing a standing figure's weight back over its feet.

A performer of another build, or a skeleton that was fitted badly, leaves the character standing for seconds
with its weight beyond its toes. No body can hold that pose.
"""

import numpy as np
import scipy

from deepmimic.anim.kinematics import CENTER, JOINT
from deepmimic.anim.retarget.pose_fitting import PoseFitter
from deepmimic.util.arrays import Array
from deepmimic.util.smoothing import smoothed

# In leg lengths. Weight within the first of the line between the feet's centres can be held, with some to
# spare. From the second to the third, the figure comes to be taken as sitting or leaning on something.
HELD, PROPPED = 0.07, (0.2, 0.25)
STILL_SPEED = 0.35  # Leg lengths a second, of the weight.
LASTING_SECONDS, BLUR_SECONDS = 1.0, 0.3
CARRIED = 0.8  # The share of the weight that goes with the hips while the feet stay.


def balancing_shifts(
    fitter: PoseFitter, times: Array, hips: Array, bodies: Array, feet: list[int], standing: Array
) -> Array:
    """(frames, 3): the metres by which to move the hips.

    `bodies` is as `State` has it, and `standing` is where only the `feet` bear weight.
    """
    character, leg = fitter.character, fitter.leg_length
    centres, ankles = bodies[:, :, CENTER : CENTER + 3], bodies[:, feet, JOINT : JOINT + 3]
    blur = BLUR_SECONDS / times[1]
    weight = smoothed(character.skeleton.mass_share @ centres[:, :, ::2], blur)
    still = standing & (
        np.linalg.norm(np.gradient(weight, times, axis=0), axis=1) < STILL_SPEED * leg
    )
    still = scipy.ndimage.binary_opening(still, np.ones(round(LASTING_SECONDS / times[1]) | 1))
    first, line = centres[:, feet[0], ::2], (centres[:, feet[1]] - centres[:, feet[0]])[:, ::2]
    along = np.sum((weight - first) * line, axis=1) / np.maximum(np.sum(line**2, axis=1), 1e-9)
    beyond = weight - first - along.clip(0, 1)[:, None] * line
    distances = np.maximum(np.linalg.norm(beyond, axis=1) / leg, HELD)
    shares = still * (1 - HELD / distances) * np.interp(distances, PROPPED, (1, 0))
    x, z = smoothed(-beyond * shares[:, None] / CARRIED, blur).T
    # The hips swing about the ankles, so that straight knees stay straight.
    ahead, above, aside = (hips - ankles.mean(axis=1)).T
    rise = -(x * (ahead + x / 2) + z * (aside + z / 2)) / np.maximum(above, leg / 2)
    return np.stack([x, rise, z], axis=1)
