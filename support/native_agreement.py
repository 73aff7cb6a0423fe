"""The C runtime beside Python's player and vector engine, on the same bundle."""

from typing import NamedTuple

import numpy as np

from deepmimic.anim.bodies.layout import body_size
from deepmimic.anim.character import Shape
from deepmimic.anim.kinematics import CENTER, posed
from deepmimic.anim.live.sources import ClipSource
from deepmimic.anim.live.timeline import Timeline
from deepmimic.physics.engines.vector.engine import VectorEngine
from deepmimic.physics.objects import loose_object
from deepmimic.physics.terrain.course import Course, HeightField, Terrain
from deepmimic.physics.terrain.courses import Courses
from deepmimic.physics.terrain.ground import FLOOR
from deepmimic.physics.world import Tree, World
from deepmimic.runtime.falls import FALLEN, has_fallen
from deepmimic.runtime.player import Player
from deepmimic.runtime.references.live_reference import LiveReference, frames_needed
from deepmimic.runtime.references.support_level import level_over

SCENES = ("plane", "steps", "field", "box")
CRATE, CRATE_MASS = (0.25, 0.5, 0.6), 4.0
PATIENCE = 5  # Actions on end that make a fall, as in the C code.
JOINED_AT = 0.1  # Seconds into a take at which both begin, at its speed.
_HEIGHTS = 0.04 * np.random.default_rng(0).random((41, 21), np.float32) - 0.04
_STEPS = [[0.9 + 0.45 * at, 0.04 * (at + 1) - 0.5, 0, 1, 0, 0, 0, 0.225, 0.5, 2] for at in range(8)]
_STEPS += [[0.3, -0.05, 0, np.cos(0.03), 0, 0, np.sin(0.03), 0.5, 0.05, 2]]  # A ramp leads to them.


class Follower:
    """Python's player on a clip, in the first row of an engine."""

    def __init__(self, bundle, motion, scene="plane", rows=1, start=0.0):
        character, ground = bundle.character, None
        if scene in ("steps", "field"):
            field = HeightField(_HEIGHTS, 0.3) if scene == "field" else None
            ground = Courses(Terrain(floor=-1.0 if field else 0.0, field=field), rows)
            ground.lay(np.arange(rows), [Course() if field else Course(np.array(_STEPS))] * rows)
        self.crates = ()
        if scene == "box":
            self.crates = (Tree(loose_object("box", Shape("box", 0, CRATE), CRATE_MASS), rows),)
            self.crates[0].pose[:, :3] = 0.7, CRATE[1], 0.1
        source, level = ClipSource(character, motion, start), level_over(ground)
        self.timeline = Timeline(character, 30, frames_needed(30), source)
        drift = body_size(character) * bundle.conventions.max_drift
        reference = LiveReference(self.timeline, level, drift)
        self.player = Player(bundle, ground, level=level, reference=reference)
        self.engine = VectorEngine(
            World(character, ground=ground or FLOOR, others=self.crates), rows
        )
        self.rows = np.arange(rows)
        start = (np.tile(part, (rows, 1)) for part in self.player.reference_state())
        self.engine.set_state(self.rows, *start)

    def act(self):
        targets = self.player.act(self.engine.pose[0], self.engine.velocity[0])
        self.engine.step(np.tile(targets, (len(self.rows), 1)), self.rows)


class Gaps(NamedTuple):
    """The largest in each action."""

    inputs: np.ndarray  # In deviations of the normalizer.
    places: np.ndarray  # Of a body's centre or the box, in metres.
    speeds: np.ndarray  # Of the root, in m/s.
    spreads: np.ndarray  # Of Python's own places, when its start is changed by as much as rounding.
    crate_travel: float


def _lay(game, scene):
    library, world = game.library, game.world
    for slot, (x, y, z, w, *rest) in enumerate(_STEPS if scene == "steps" else []):
        library.world_set_box(world, slot, [x, y, z, *rest[:3], w], rest[3:])
    if scene == "field":
        library.world_set_floor(world, -1.0)
        origin = HeightField(_HEIGHTS, 0.3).origin
        library.world_set_heights(world, _HEIGHTS.T.copy(), *_HEIGHTS.shape, *origin, 0.3)


def action_gaps(game, bundle, motion, scene, actions):
    """From each state of a run in Python, both take one whole action: inputs, network and physics."""
    library, python, gaps = game.library, Follower(bundle, motion, scene, 16), []
    engine, inputs = python.engine, np.zeros_like(python.player.inputs[0])
    random = np.random.default_rng(0)
    _lay(game, scene)
    for _ in range(actions):
        # The second row starts with no cached contacts, as the C code does. The rest are nudged as well.
        engine.copy_rows(0 * python.rows[1:], python.rows[1:])
        engine.pose[2:, :3] += random.normal(0, 1e-6, (14, 3))
        engine.velocity[2:] += random.normal(0, 1e-5, engine.velocity[2:].shape)
        engine.set_state(python.rows[1:], engine.pose, engine.velocity)
        library.probe_start(game.hero, engine.pose[1].copy(), engine.velocity[1].copy())
        for crate in python.crates:
            x, y, z, w, *axis = crate.pose[1]
            library.object_set_box(game.world, 0, [x, y, z, *axis, w], CRATE, CRATE_MASS)
            library.object_set_velocity(game.world, 0, crate.velocity[1].tolist())
        python.act()
        library.probe_act(game.hero, python.timeline.window(), inputs)
        pose, velocity = game.state()
        centres = posed(bundle.character, np.vstack([pose, engine.pose[1:]])).bodies
        places, _, *nudged = (centres - centres[1])[..., CENTER : CENTER + 3]
        places = [*places, *(game.thing(0)[:3] - crate.pose[1, :3] for crate in python.crates)]
        gaps.append(
            (
                np.abs((inputs - python.player.inputs[0]) * bundle.actor.scaling.gain).max(),
                np.linalg.norm(places, axis=1).max(),
                np.linalg.norm(velocity[:3] - engine.velocity[1, :3]),
                np.linalg.norm(nudged, axis=2).max(),
            )
        )
    return Gaps(*np.transpose(gaps), sum(crate.pose[0, 0] - 0.7 for crate in python.crates))


def finishes_in_python(bundle, motion):
    python, rule = Follower(bundle, motion, start=JOINED_AT), FALLEN.scaled_for(bundle.character)
    astray, player = 0, python.player
    for _ in range(round((motion.length - JOINED_AT) * 30)):
        python.act()
        fallen = has_fallen(player.state.pose[0], player.reference.state.pose[0], rule)
        if (astray := astray + 1 if fallen else 0) == PATIENCE:
            return False
    return True


def finishes_in_c(game, bones):
    """Through the public functions, for a frame of bones at each action."""
    frames = game.join(bones)
    return not any(game.library.character_fallen(game.hero) for _ in frames)
