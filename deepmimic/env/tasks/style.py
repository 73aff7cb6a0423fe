"""What AMP's discriminator looks at, and examples of it from the clips."""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.library import MotionLibrary, draw_clips
from deepmimic.env.tasks.observations import ObservationCoding
from deepmimic.env.tasks.reference import Reference
from deepmimic.interfaces.environment import ACTIONS_PER_SECOND, Style
from deepmimic.util.arrays import Array

CHUNK = 256


class Demonstrations:
    def __init__(
        self, character: Character, library: MotionLibrary, coding: ObservationCoding, width: int
    ) -> None:
        """`width` is that of a whole observation, goal included."""
        self._reference = Reference(character, library, CHUNK)
        self._coding = coding
        self._width = width

    def __call__(self, count: int, random: np.random.Generator) -> tuple[Array, Array]:
        reference, library = self._reference, self._reference.library
        rows, step = np.zeros((2, count, self._width), np.float32), 1 / ACTIONS_PER_SECOND
        for first in range(0, count, CHUNK):
            ids = np.arange(min(CHUNK, count - first))
            clips = draw_clips(library, len(ids), random)
            # Never across a seam, which is no part of the style.
            times = random.random(len(ids)) * np.maximum(library.length[clips] - step, 0)
            for later in range(2):
                reference.start(ids, clips, times + later * step)
                self._coding.encode(reference.state, reference, ids, rows[later, first:])
        return rows[0], rows[1]


def style_of(
    character: Character, library: MotionLibrary, coding: ObservationCoding, width: int
) -> Style:
    """Of `bodies-v1`: the height, every body's place and rotation, and the root's velocities.

    Two such states imply the other velocities, and a clip's own are too jerky to be matched.
    """
    return Style(
        np.arange(1 + 7 * len(character.bodies) + 6),
        Demonstrations(character, library, coding, width),
    )
