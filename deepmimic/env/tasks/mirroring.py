"""Which inputs and actions trade places in a mirror, found by encoding a random motion and its image."""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.editing import mirror
from deepmimic.anim.library import build_library
from deepmimic.anim.motion import Motion
from deepmimic.anim.pose_changes import moved
from deepmimic.anim.poses import zero_pose
from deepmimic.interfaces.environment import Mirror
from deepmimic.runtime.inputs.observations import ObservationCoding
from deepmimic.runtime.references.clip_reference import ClipReference
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

FRAMES, FRAME_SECONDS, ROWS = 200, 0.13, 256


def _tumbling(character: Character) -> Motion:
    """Near the ground, now slowly and now fast, so that no input is constant."""
    random, shape = np.random.default_rng(0), (FRAMES, character.velocity_size)
    walk = np.cumsum(random.normal(size=shape) * 0.4 * random.random((FRAMES, 1)) ** 4, axis=0)
    poses = moved(
        character, zero_pose(character)[None], np.sin(walk + random.normal(size=shape[1])) * 0.7
    )
    poses[:, 1] *= 0.3
    return Motion("tumbling", FRAME_SECONDS * np.arange(FRAMES), poses, False)


def _match(values: Array) -> Mirror | None:
    """`values` is ROWS rows, and then their images."""
    own, images = np.split(values / (np.linalg.norm(values, axis=0) + 1e-9), 2)
    cosines = images.T @ own
    order = np.abs(cosines / (np.linalg.norm(own, axis=0) + 1e-9)).argmax(axis=1)
    signs = np.sign(cosines[np.arange(len(order)), order]).astype(np.float32)
    fits = np.allclose(values[ROWS:], signs * values[:ROWS, order], atol=1e-3)
    return Mirror(order, signs) if fits and (order[order] == np.arange(len(order))).all() else None


def find_mirrors(character: Character, coding: ObservationCoding) -> tuple[Mirror, Mirror] | None:
    """Of observations, and of actions laid out like joint velocities. None for a lopsided character."""
    motion = _tumbling(character)
    try:
        library = build_library(character, [motion, mirror(character, motion)])
    except InputError:
        return None
    ids, times = np.arange(2 * ROWS), np.tile(np.linspace(0.01, motion.length - 1, ROWS), 2)
    own, reference = (ClipReference(character, library, 2 * ROWS) for _ in range(2))
    own.start(ids, ids // ROWS, times + 0.5)
    reference.start(ids, ids // ROWS, times)
    observations = np.zeros((2 * ROWS, coding.size), np.float32)
    coding.encode(own.state, reference, ids, observations)
    inputs, actions = _match(observations.astype(float)), _match(own.state.velocity[:, 6:])
    return (inputs, actions) if inputs and actions else None
