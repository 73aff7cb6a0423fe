"""Turning and pacing the reference towards a goal, so that imitation and goal pull the same way."""

import numpy as np

from deepmimic.anim.library import MotionLibrary
from deepmimic.env.tasks.character_view import angle_of, wrapped
from deepmimic.env.tasks.goals.goal import Characters
from deepmimic.runtime.references.clip_reference import ClipReference
from deepmimic.util.arrays import Array

TURN_RATE = 1.8  # rad/s
LEASH = 0.6  # Radians that the reference may be turned from the character.
ACCELERATION = 2.0  # m/s²


def clip_speeds(library: MotionLibrary) -> Array:
    """(clips,): mean speeds over the ground, in m/s."""
    return np.linalg.norm(library.stride, axis=1) / library.length


def travel_direction(characters: Characters) -> Array:
    """(count,) radians about +Y from +X: where each character will go if it follows its clip from here."""
    reference = characters.reference
    return characters.clip_yaw + angle_of(reference.library.stride)[reference.playback.clip]


def _change_clip(reference: ClipReference, env: int, clip: int) -> None:
    """Go on from that frame of another clip whose joints are most like the present ones."""
    library, now = reference.library, reference.state
    frames = slice(library.first_frame[clip], library.first_frame[clip + 1] - 1)
    gaps = np.hstack(
        [
            library.poses[frames, 7:] - now.pose[env, 7:],
            0.03 * (library.velocities[frames, 6:] - now.velocity[env, 6:]),
        ]
    )
    reference.playback.clip[env] = clip
    reference.playback.time[env] = library.times[frames][np.square(gaps).sum(axis=1).argmin()]


def steer(characters: Characters, ids: Array, directions: Array, speeds: Array | None) -> None:
    """With speeds, the reference also takes the clip nearest in speed, and stays under the character."""
    reference, own = characters.reference, characters.clip_yaw[ids]
    library, playback = reference.library, reference.playback
    if speeds is not None:
        natural, most = np.maximum(clip_speeds(library), 0.1), ACCELERATION / reference.rate
        speed = playback.pace[ids] * natural[playback.clip[ids]]
        speed += (speeds[ids] - speed).clip(-most, most)
        nearest = np.abs(np.log(speed[:, None] / natural)).argmin(axis=1)
        for row in np.flatnonzero(nearest != playback.clip[ids]):
            _change_clip(reference, ids[row], nearest[row])
        playback.pace[ids] = speed / natural[nearest]
    yaw, most = playback.yaw[ids], TURN_RATE / reference.rate
    wanted = directions[ids] - angle_of(library.stride)[playback.clip[ids]]
    playback.yaw[ids] = (yaw + wrapped(wanted - yaw).clip(-most, most)).clip(
        own - LEASH, own + LEASH
    )
    reference.slide(ids, reference.state.pose.copy() if speeds is None else characters.position)
