"""One unbroken motion from sources that take over from each other."""

from dataclasses import dataclass

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.live.sources import Source
from deepmimic.anim.pose_changes import changes, moved, turned, unwrap, yaw_from
from deepmimic.util.arrays import Array

# A fade takes the first number of seconds, and the others for each metre that the root must rise or
# sink, and each m/s that it must gain or lose.
FADE_SECONDS, PER_METRE, PER_SPEED = 0.3, 1.0, 0.2
MAX_FADE, MAX_LAYERS = 1.5, 8


def smoothstep(shares: Array) -> Array:
    """From 0 to 1 as `shares` does, with no slope at either end."""
    shares = shares.clip(0, 1)
    return shares * shares * (3 - 2 * shares)


@dataclass
class Layer:
    source: Source
    start: float  # On the timeline's clock, in seconds.
    yaw: float = 0.0  # From the source's world to the timeline's.
    fade: float = FADE_SECONDS
    gap: Array | None = None  # The latest change from the layers below to this one.


class Timeline:
    """It shows `frames` poses at `rate` a second, from now on.

    Sources are blended by their steps along the ground, not by their places, so each goes on from
    wherever the last one got to.
    """

    def __init__(self, character: Character, rate: int, frames: int, source: Source) -> None:
        self.character, self.rate, self._ahead = character, rate, np.arange(frames) / rate
        self.restart(source)

    def restart(self, source: Source) -> None:
        """Show `source` at once, in its own world."""
        self._layers, self.now = [Layer(source, 0.0)], 0.0
        self.position = source.poses(self._ahead)[0, [0, 2]]  # The root's X and Z.
        self._window: Array | None = None

    @property
    def newest(self) -> Layer:
        return self._layers[-1]

    def add(self, source: Source, delay: float = 0.0) -> None:
        """Fade to `source` after `delay` seconds, turned to face the way that the motion then does."""
        frame = min(round(delay * self.rate), len(self._ahead) - 2)
        old, new = self.window()[frame : frame + 2], source.poses(self._ahead)[:2]
        yaw = yaw_from(new[0], old[0])
        gaps = (turned(new, yaw) - old)[:, :3]
        speed = self.rate * np.hypot(*(gaps[1] - gaps[0])[::2])
        fade = min(FADE_SECONDS + PER_METRE * abs(gaps[0, 1]) + PER_SPEED * speed, MAX_FADE)
        # The layers that have begun last have the least weight so far.
        self._layers[MAX_LAYERS - 1 :] = [Layer(source, self.now + delay, yaw, fade)]
        self.refresh()

    def refresh(self) -> None:
        """Say that a source's future has changed."""
        self._window = None

    def move_to(self, pose: Array) -> None:
        """Turn and slide everything to where `pose` stands and faces."""
        yaw = yaw_from(self.window()[0], pose)
        for layer in self._layers:
            layer.yaw += yaw
        self.position = pose[[0, 2]]
        self.refresh()

    def advance(self) -> None:
        """Go on by one frame."""
        self.position, self.now = self.window()[1, [0, 2]], self.now + 1 / self.rate
        done = [
            index
            for index, layer in enumerate(self._layers)
            if self.now >= layer.start + layer.fade
        ]
        del self._layers[: max(done, default=0)]
        self.refresh()

    def _blend(self) -> Array:
        """The poses, with their X and Z taken from the first's."""
        for layer in self._layers:
            times = self._ahead + (self.now - layer.start)
            own = turned(layer.source.poses(times.clip(0)), layer.yaw)
            own_steps = own[1:, 0:3:2] - own[:-1, 0:3:2]
            if layer is self._layers[0]:
                poses, steps = own, own_steps
            else:
                shares = smoothstep(times / layer.fade)[:, None]
                gaps = changes(self.character, poses, own)
                # Or a joint would jump when its gap passes half a turn.
                unwrap(self.character.skeleton, gaps, gaps[0] if layer.gap is None else layer.gap)
                poses, layer.gap = moved(self.character, poses, shares * gaps), gaps[0]
                steps += shares[1:] * (own_steps - steps)
        poses[0, 0:3:2], poses[1:, 0:3:2] = 0, steps.cumsum(axis=0)
        return poses

    def window(self) -> Array:
        """(frames, pose size)."""
        if self._window is None:
            self._window = self._blend()
        poses = self._window.copy()
        poses[:, 0:3:2] += self.position
        return poses
