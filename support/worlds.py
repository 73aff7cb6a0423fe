"""Characters, grounds and objects for tests of whole worlds."""

import functools
import itertools

import numpy as np

from deepmimic.anim.character import HINGE, ORIGIN, ROOT, SPHERICAL, Body, Character, Shape
from deepmimic.anim.characters.load import HUMANOID, load_character
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.poses import zero_pose
from deepmimic.models.model_file import load_model
from deepmimic.physics.objects import loose_object
from deepmimic.physics.terrain.course import Course, HeightField, Terrain
from deepmimic.physics.terrain.courses import Courses
from deepmimic.physics.terrain.ground import FLOOR
from deepmimic.physics.variation import no_variation
from deepmimic.physics.world import Tree
from deepmimic.util.resources import DATA

SHAPES = {
    "box": Shape("box", 0.0, (0.15, 0.15, 0.15)),
    "sphere": Shape("sphere", 0.15),
    "capsule": Shape("capsule", 0.08, (0.0, 0.15, 0.0)),
}


def _dog():
    trunk = Shape("box", 0.0, (0.3, 0.07, 0.09))
    bodies, bone = [Body("trunk", -1, ROOT, 12.0, ORIGIN, (trunk,))], (0.0, -0.1, 0.0)
    limb = {
        "shapes": (Shape("capsule", 0.025, (0.0, 0.075, 0.0), bone),),
        "mass": 1.0,
        "center": bone,
    }
    motor = {"stiffness": 300.0, "damping": 30.0, "max_torque": 100.0}
    for x, z in itertools.product((0.25, -0.25), (0.12, -0.12)):
        bodies.append(
            Body(f"thigh{len(bodies)}", 0, SPHERICAL, offset=(x, 0.0, z), **limb, **motor)
        )
        bodies.append(
            Body(f"shin{len(bodies)}", len(bodies) - 1, HINGE, offset=(0, -0.2, 0), **limb, **motor)
        )
    return Character("dog", tuple(bodies))


@functools.cache
def character_named(name):
    if name == "g1":
        return load_model(DATA / "policies/g1_spinkick.npz").character
    return _dog() if name == "dog" else load_character(DATA / HUMANOID)


def stair_boxes(rise=0.05, tread=0.3):
    """The step at the origin has its top at 0.25, and the next begins 0.15 ahead."""
    steps = np.arange(-4, 5)
    rows = [
        [tread * step, 0.25 + rise * step - 0.5, 0, 1, 0, 0, 0, tread / 2, 0.5, 2] for step in steps
    ]
    return np.array(rows)


def ground_named(name, size):
    """Either has a height of about 0.25 at the origin."""
    if name == "plane":
        return FLOOR
    heights = 0.23 + 0.04 * np.random.default_rng(0).random((21, 21), np.float32)
    courses = Courses(
        Terrain(floor=-1.0, field=HeightField(heights, 0.3) if name == "field" else None), size
    )
    courses.lay(np.arange(size), [Course(stair_boxes()) if name == "stairs" else Course()] * size)
    return courses


def standing(character, size, place=(0, 0, 0)):
    """(size, pose size), in the default angles, with the soles at that place."""
    pose = zero_pose(character)[None]
    if character.pose_size == len(character.driven) + 7:
        pose[0, 7:] = character.mechanics.column("default_angle")[character.driven]
    pose[0, :3] = np.add(place, [0, -body_heights(character, pose).min(), 0])
    return pose.repeat(size, axis=0)


def object_at(kind, size, place, mass=2.0, velocity=(0, 0, 0)):
    tree = Tree(loose_object(kind, SHAPES[kind], mass), size)
    tree.pose[:, :3], tree.velocity[:, :3] = place, velocity
    return tree


def drawn_variation(character, physics, size, random):
    plain = no_variation(character, physics, size)
    factors = {
        name: random.uniform(0.7, 1.3, getattr(plain, name).shape)
        for name in ("mass", "stiffness", "damping")
    }
    return plain._replace(
        friction=random.uniform(0.4, 1.2, size),
        center=random.uniform(-0.02, 0.02, (size, 3)),
        delay=random.integers(0, physics.substeps + 1, size),
        **factors,
    )
