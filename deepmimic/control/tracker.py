"""A general policy that follows clips and fed poses, and may be given another at any moment."""

import numpy as np
from numpy.typing import ArrayLike

from deepmimic.anim.live.sources import ClipSource, PoseStream
from deepmimic.anim.live.timeline import Timeline
from deepmimic.anim.motion import Motion
from deepmimic.assembly.players import Sources
from deepmimic.assembly.problems import ClipSetup
from deepmimic.control.controller import Controller
from deepmimic.control.named_clips import one_clip
from deepmimic.physics.terrain.ground import Ground
from deepmimic.runtime.falls import FALLEN, has_fallen
from deepmimic.runtime.given_values import finite
from deepmimic.runtime.references.clip_reference import MAX_DRIFT
from deepmimic.runtime.references.live_reference import LiveReference, frames_needed
from deepmimic.runtime.references.reference import LOOK_AHEAD
from deepmimic.runtime.references.support_level import level_over
from deepmimic.util.errors import InputError
from deepmimic.util.files import File

MAX_AHEAD = 10.0  # Seconds.


def _seconds(name: str, value: float, most: float) -> float:
    if not 0 <= finite(name, value) <= most:
        raise InputError(f"{name} must be from 0 to {most:g} seconds, not {value}")
    return float(value)


class Tracker(Controller):
    """What `load_controller` gives for the general policy, and for those fine-tuned from it."""

    _STEP_FACTORS = 0.45, 2.1

    def __init__(
        self,
        problem: ClipSetup,
        up_axis: str = "y",
        ground_height: float = 0.0,
        ground: Ground | None = None,
        sources: Sources = (),
    ) -> None:
        self._character, self._first_clip = problem.assets.character, problem.assets.motions[0]
        rate, source = (
            problem.config.physics.actions_per_second,
            ClipSource(self._character, self._first_clip),
        )
        self._fall_rule = FALLEN.scaled_for(self._character)
        self._timeline = Timeline(self._character, rate, frames_needed(rate), source)
        level, drift = level_over(ground), problem.config.task.max_drift or MAX_DRIFT
        self._reference = LiveReference(self._timeline, level, drift)
        super().__init__(problem, up_axis, ground_height, ground, sources, level, self._reference)

    def _restart(self, time: float) -> None:
        self._timeline.restart(ClipSource(self._character, self._first_clip, time))
        self._reference.show()

    @property
    def fallen(self) -> bool:
        """Whether the last `act` found the character far below the reference, or tipped over against it."""
        with self._turns:
            return self._player.anchored and has_fallen(
                self._player.state.pose[0], self._reference.state.pose[0], self._fall_rule
            )

    def load_clip(
        self, file: File, *, take: str | int | None = None, mapping: File | None = None
    ) -> Motion:
        """Read a clip or a capture now, so that `play` need not. Its `length` is in seconds."""
        return one_clip(file, self._character, "load_clip", take, mapping)

    def play(
        self,
        clip: File | Motion,
        start: float = 0.0,
        *,
        take: str | int | None = None,
        mapping: File | None = None,
    ) -> None:
        """Fade to a clip, `start` seconds into it. It goes on from where the character is, and as it faces."""
        motion = one_clip(clip, self._character, "play", take, mapping)
        source = ClipSource(self._character, motion, _seconds("start", start, 1e6))
        with self._turns:
            self._timeline.add(source)

    def feed(self, pose: ArrayLike, ahead: float = max(LOOK_AHEAD)) -> None:
        """Give the pose that is wanted `ahead` seconds after the next `act`, in the scene's axes.

        The first one begins a fade from whatever was playing. Only the poses' moves count, not where
        they began, nor at what height.
        """
        character, timeline = self._character, self._timeline
        pose, _ = self._axes.inward(character, pose, np.zeros(character.velocity_size))
        ahead = _seconds("ahead", ahead, MAX_AHEAD)
        with self._turns:
            delay = ahead + 1 / timeline.rate if self._player.anchored else ahead
            if isinstance(stream := timeline.newest.source, PoseStream):
                stream.add(timeline.now + delay - timeline.newest.start, pose)
            else:
                timeline.add(PoseStream(character, pose), delay)
