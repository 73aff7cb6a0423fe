"""Motions given by formulas, so that the truth is exact, to be written by `support.rigs`."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from support.rigs import Kind, X, Y, Z, write_rig

PELVIS, CHEST, NECK, HIP, KNEE, ANKLE, SHOULDER, ELBOW = range(8)  # On the right.
LEFT = 6  # Added to a right link.
PARENTS = [-1, 0, 1, 0, 3, 4, 1, 6, 7, 0, 9, 10, 1, 12, 13]
THIGH, SHIN, ANKLE_HEIGHT = 0.42, 0.41, 0.05


@dataclass
class Take:
    """In metres, facing +X with Y up."""

    root: np.ndarray  # (frames, 3)
    turns: np.ndarray  # (frames, 15, 3): each stock link's rotation vector in its parent's axes.
    rate: float

    @property
    def times(self):
        return np.arange(len(self.root)) / self.rate

    def links(self):
        world = []
        for link, parent in enumerate(PARENTS):
            turn = Rotation.from_rotvec(self.turns[:, link])
            world.append(world[parent] * turn if link else turn)
        return world

    def write(self, kind=None, path="in.bvh"):
        return write_rig(path, kind or Kind(), self.root, self.links(), 1 / self.rate)

    def reversed(self):
        return replace(self, root=self.root[::-1], turns=self.turns[::-1])

    def turned(self, link, frames, degrees):
        """With a link turned by a rotation vector, in its own axes, in some frames."""
        turns = self.turns.copy()
        extra = Rotation.from_rotvec(degrees, degrees=True)
        turns[frames, link] = (Rotation.from_rotvec(turns[frames, link]) * extra).as_rotvec()
        return replace(self, turns=turns)


def eased(shares):
    shares = np.clip(shares, 0, 1)
    return shares**2 * (3 - 2 * shares)


def _on_feet(root, ankles, rate):
    """Legs that put flat feet at the right and left (frames, 3) `ankles`, and arms that hang."""
    turns = np.zeros((len(root), 15, 3))
    for side, ankle in zip((0, LEFT), ankles, strict=True):
        ahead, up, _ = (ankle - root).T
        span = np.hypot(ahead, up)
        knee = np.arccos((span**2 - THIGH**2 - SHIN**2) / (2 * THIGH * SHIN))
        hip = np.arctan2(ahead, -up) + np.arcsin(SHIN * np.sin(knee) / span)
        turns[:, side + HIP : side + ANKLE + 1, 2] = np.transpose([hip, -knee, knee - hip])
        turns[:, side + SHOULDER, 0] = 0.2 if side else -0.2
        turns[:, side + ELBOW, 2] = 0.6
    return Take(root, turns, rate)


def walk(seconds=2.0, rate=30, speed=1.0, slope=0.0):
    """A stride a second, on feet that do not slide. `slope` is the ground's rise per metre."""
    times, ankles = np.arange(round(seconds * rate)) / rate, []
    for shift in (0, 0.5):
        strides, phase = np.divmod(times + shift, 1)
        swing = (phase - 0.6).clip(0) / 0.4
        ahead = speed * (strides - shift + 0.3 + eased(swing))
        up = ANKLE_HEIGHT + 0.09 * np.sin(np.pi * swing) ** 2 + slope * ahead
        ankles.append(np.outer(ahead, X) + np.outer(up, Y))
    take = _on_feet(np.outer(speed * times, X + slope * Y) + (0.79 - 0.3 * slope) * Y, ankles, rate)
    for side, sign in ((0, -1), (LEFT, 1)):
        take.turns[:, side + SHOULDER, 2] = sign * 0.4 * np.cos(2 * np.pi * times)
        take.turns[:, side + ELBOW, 2] += sign * 0.2 * np.cos(2 * np.pi * times)
    take.turns[:, NECK, 1] = 0.1 * np.sin(2 * np.pi * times)
    return take


def stand(seconds=2.0, rate=30):
    times = np.arange(round(seconds * rate)) / rate
    root = np.outer(0.02 + 0.01 * np.sin(3 * times), X) + 0.87 * Y
    return _on_feet(root, [np.tile(ANKLE_HEIGHT * Y, (len(times), 1))] * 2, rate)


def jumps(heights, pause=1.0, rate=30, flight=0.5):
    """Standing at each height in turn, 40 cm further on, with free flight between."""
    times = np.arange(round(((pause + flight) * len(heights) - flight) * rate)) / rate
    leaps, within = np.divmod(times, pause + flight)
    aloft = (within - pause).clip(0)
    done = leaps + aloft / flight
    up = np.interp(done, range(len(heights)), heights) + 9.81 / 2 * aloft * (flight - aloft)
    feet = np.outer(0.4 * done, X) + np.outer(up + ANKLE_HEIGHT, Y)
    return _on_feet(feet + 0.8 * Y, [feet, feet], rate)


def lie(face_up, moving=True, rate=30):
    """Leg raises on the back, or knee bends on the front."""
    take = stand(rate=rate)
    take.root[:], take.turns[:, :, 2] = 0.11 * Y, 0
    take.turns[:, PELVIS] = np.pi / 2 * Z * (1 if face_up else -1)
    for side, sign in ((0, 1), (LEFT, -1)):
        lift = moving * (sign * np.sin(np.pi * take.times)).clip(0) ** 2
        take.turns[:, side + (HIP if face_up else KNEE), 2] = lift if face_up else -lift
        take.turns[:, side + ANKLE, 2] = 0 if face_up else -1
    return take


def after_pose(take, held, blended, arms=90, ease=False):
    """After frames of a pose with straight arms raised by `arms` degrees, and frames that blend from it."""
    pose = np.zeros((15, 3))
    pose[SHOULDER, 0], pose[LEFT + SHOULDER, 0] = np.radians([-arms, arms])
    shares = np.r_[np.zeros(held), np.arange(1, blended + 1) / (blended + 1)]
    shares = (eased(shares) if ease else shares)[:, None]
    turns = pose + shares[..., None] * (take.turns[0] - pose)
    root = take.root[0] + (1 - shares) * (0.88 - take.root[0, 1]) * Y
    return Take(np.vstack([root, take.root]), np.vstack([turns, take.turns]), take.rate)
