"""What AMP's discriminator looks at, and examples of it from the clips."""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.library import MotionLibrary, draw_clips
from deepmimic.interfaces.environment import Style
from deepmimic.physics.rates import Physics
from deepmimic.runtime.inputs.observations import ObservationCoding
from deepmimic.runtime.references.clip_reference import ClipReference
from deepmimic.util.arrays import Array

CHUNK = 256


class Demonstrations:
    def __init__(self, reference: ClipReference, coding: ObservationCoding, width: int) -> None:
        """`reference` has CHUNK rows. `width` is that of a whole observation, goal included."""
        self._reference, self._coding, self._width = reference, coding, width

    def __call__(self, count: int, random: np.random.Generator) -> tuple[Array, Array]:
        reference, library = self._reference, self._reference.library
        rows, step = np.zeros((2, count, self._width), np.float32), 1 / reference.rate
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
    character: Character,
    library: MotionLibrary,
    physics: Physics,
    coding: ObservationCoding,
    width: int,
) -> Style:
    """Of `bodies-v1`: the height, every body's place and rotation, and the root's velocities.

    Two such states imply the other velocities, and a clip's own are too jerky to be matched.
    """
    return Style(
        np.arange(1 + 7 * len(character.bodies) + 6),
        Demonstrations(ClipReference(character, library, CHUNK, physics=physics), coding, width),
    )
