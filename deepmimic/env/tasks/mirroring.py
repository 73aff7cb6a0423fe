"""Which inputs and actions trade places in a mirror, found by encoding a random motion and its image."""

from collections.abc import Callable, Sequence

import numpy as np

from deepmimic.anim.bodies.layout import stock_humanoid
from deepmimic.anim.character import Character
from deepmimic.anim.editing import mirror
from deepmimic.anim.library import MotionLibrary, build_library
from deepmimic.anim.motion import Motion
from deepmimic.anim.pose_changes import moved
from deepmimic.anim.poses import zero_pose
from deepmimic.env.tasks.terms import Observation
from deepmimic.interfaces.environment import Mirror
from deepmimic.runtime.inputs.any_body import AnyBodyCoding
from deepmimic.runtime.inputs.observations import GENERAL_CODING, ObservationCoding, Observer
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


def _mirrored_library(character: Character) -> MotionLibrary | None:
    motion = _tumbling(character)
    try:
        return build_library(character, [motion, mirror(character, motion)])
    except InputError:
        return None


def _playing(character: Character, library: MotionLibrary, lead: float) -> ClipReference:
    """ROWS rows on the motion, and then as many on its image."""
    ids, reference = np.arange(2 * ROWS), ClipReference(character, library, 2 * ROWS)
    times = np.tile(np.linspace(0.01, library.length[0] - 1, ROWS), 2)
    reference.start(ids, ids // ROWS, times + lead)
    return reference


def input_mirror(
    character: Character, make_coding: Callable[[MotionLibrary, int], Observer]
) -> Mirror | None:
    """None for a lopsided character. `make_coding` takes the clips and the number of rows."""
    if not (library := _mirrored_library(character)):
        return None
    coding, state = make_coding(library, 2 * ROWS), _playing(character, library, 0.5).state
    observations = np.zeros((2 * ROWS, len(coding.space.mean)), np.float32)
    coding.encode(state, _playing(character, library, 0), np.arange(2 * ROWS), observations)
    return _match(observations.astype(float))


def any_body_mirror(coding: AnyBodyCoding) -> Mirror | None:
    """Its constant inputs cannot be told apart by encoding a motion, so it states theirs."""
    stock = stock_humanoid()
    found = input_mirror(stock, lambda *_: ObservationCoding(GENERAL_CODING, stock))
    return found and coding.mirror(found)


def action_mirror(character: Character, axes: Array | slice) -> Mirror | None:
    """Of actions that are laid out like those `axes` of the joints' velocities."""
    library = _mirrored_library(character)
    return (
        _match(_playing(character, library, 0.5).state.velocity[:, 6:][:, axes])
        if library
        else None
    )


def joined_mirrors(
    terms: Sequence[Observation], of_actions: Callable[[], Mirror | None] | None
) -> tuple[Mirror, Mirror] | str:
    """Those of the observations and of the actions, or else the name of what has none."""
    orders, signs = list[Array](), []
    for term in terms:
        if not (found := term.mirror()):
            return term.name
        orders.append(found.order + sum(map(len, orders)))
        signs.append(found.signs)
    actions = of_actions() if of_actions else None
    return (
        (Mirror(np.hstack(orders), np.hstack(signs)), actions) if actions else "the action coding"
    )
