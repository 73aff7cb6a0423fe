"""How near a result is to its source on the rig itself, whose build may magnify the character's errors."""

import numpy as np

from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.retarget.back_to_rig import Footing

# Shares of the figure's height: the joints' mean distance about their centre, and that centre's in height.
POSE, LEVEL = 0.016, 0.034
# The quickest joint may lose that share of its top speed, if it reaches that many heights a second.
SPEED_LOSS, QUICK = 0.11, 0.9


def unlikeness(footing: Footing, result: Rig, source: Rig) -> float:
    """Over 1 where an animator would see that the take has changed."""
    joints = sorted(source.skinned) or range(len(source.names))
    own, wanted = (
        footing.alignment.place(rig).positions(joints) / footing.soles.height
        for rig in (result, source)
    )
    level = np.abs((own - wanted)[:, :, 1].mean(axis=1)).max()
    own, wanted = (places - places.mean(axis=1, keepdims=True) for places in (own, wanted))
    own_peaks, peaks = (
        np.linalg.norm(np.diff(places, axis=0), axis=2).max(axis=0) / source.frame_time
        for places in (own, wanted)
    )
    loss = 1 - own_peaks[peaks.argmax()] / peaks.max() if peaks.max() > QUICK else 0
    pose = np.linalg.norm(own - wanted, axis=2).mean()
    return float(max(pose / POSE, level / LEVEL, loss / SPEED_LOSS))
