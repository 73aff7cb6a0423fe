"""The torques that a motion on the ground takes, and what tips it. The character has only hinges."""

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.characters.inertia import link_inertias
from deepmimic.anim.footfalls import feet_of
from deepmimic.anim.gaits.legs import legs_of
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.inverse_dynamics import generalized_forces
from deepmimic.anim.jacobians import body_axes, jacobians
from deepmimic.anim.kinematics import CENTER, ROTATION, posed
from deepmimic.util.arrays import Array

UNLOADED = 0.012  # Metres above the ground, at which a foot bears nothing.
# Levers in metres: how readily a flat foot gives a moment, and how readily one is left to the policy.
SOLE_LEVER, SPARE_LEVER = 0.04, 0.02


def _loads(character: Character, poses: Array) -> Array:
    """(poses, feet): 1 for a foot on the ground, and 0 for one in the air."""
    return np.square(
        (1 - body_heights(character, poses)[:, feet_of(character)] / UNLOADED).clip(0, 1)
    )


def sway_slopes(character: Character, poses: Array) -> Array:
    """(poses, 3, velocity size): how the centre of mass moves from the feet that bear it."""
    placed, loads, legs = (
        posed(character, poses).bodies,
        _loads(character, poses) + 1e-6,
        legs_of(character),
    )
    masses = jacobians(character, placed, np.arange(placed.shape[1]), placed[..., CENTER:ROTATION])[
        0
    ]
    feet = jacobians(character, placed, legs.feet, legs.places(placed))[0]
    center = np.average(masses, 1, character.skeleton.mass_share)
    return center - np.einsum("pf,pfiv->piv", loads / loads.sum(axis=1, keepdims=True), feet)


def joint_torques(character: Character, series: Array, seconds: float, gravity: float) -> Array:
    """(poses, joints) in N m. `series` is (3, poses, pose size): that long before, at the time, and after.

    The feet that are on the ground share the load by least squares.
    """
    placed, legs = (
        np.array([posed(character, poses).bodies for poses in series]),
        legs_of(character),
    )
    axes, bodies = body_axes(placed), range(placed.shape[2])
    accelerations = np.diff(placed[..., CENTER:ROTATION], 2, axis=0)[0] / seconds**2
    turns = Rotation.from_matrix((axes[1:] @ axes[:-1].mT).reshape(-1, 3, 3)).as_rotvec()
    spins = turns.reshape(2, *accelerations.shape, 1) / seconds
    inertias = axes[1] @ np.array([link_inertias(character, own)[0] for own in bodies]) @ axes[1].mT
    spin, gain = spins.mean(axis=0), (spins[1] - spins[0]) / seconds
    moments = (inertias @ gain + np.cross(spin, inertias @ spin, axis=-2))[..., 0]
    needed = generalized_forces(character, placed[1], accelerations, moments, gravity)[..., None]

    # (poses, velocity size, feet × 6): what a force and a moment under each foot do to each axis.
    both = jacobians(character, placed[1], legs.feet, legs.places(placed[1]) * [1, 0, 1])
    slopes = np.concatenate(both, axis=2).reshape(len(needed), -1, character.velocity_size).mT
    loads, levers = _loads(character, series[1]), SOLE_LEVER * legs.has_ankles
    ease = np.c_[np.ones((len(levers), 3)), np.square(levers)[:, None].repeat(3, 1)]
    shares = (loads[..., None] * ease).reshape(len(loads), -1, 1) * slopes[:, :6].mT
    spare = np.diag(np.repeat([1e-4, SPARE_LEVER**2], 3))
    borne = slopes @ shares @ np.linalg.solve(slopes[:, :6] @ shares + spare, needed[:, :6])
    rotors, drags = (
        character.mechanics.column(name)[character.driven]
        for name in ("armature", "passive_damping")
    )
    speeds = np.diff(series[..., 7:], axis=0) / seconds
    own = rotors * (speeds[1] - speeds[0]) / seconds + drags * speeds.mean(axis=0)
    return (needed - borne)[:, 6:, 0] + own
