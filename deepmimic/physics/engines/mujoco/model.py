"""A character as a MuJoCo model, with Y up."""

import itertools
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import HINGE, MUJOCO, ROOT, SPHERICAL, Character, Shape
from deepmimic.anim.characters.inertia import principal_inertia, simulated_inertia
from deepmimic.anim.characters.urdf import Y_TO_Z
from deepmimic.anim.robot import UPRIGHT
from deepmimic.physics.rates import Physics

LINKS, GROUND = 1, 2  # Bits of MuJoCo's collision masks.


def _add_shape(mujoco: Any, body: Any, shape: Shape, meets_ground: bool) -> None:
    turn = Rotation.from_quat(shape.rotation, scalar_first=True)
    size = shape.half_extents if shape.kind == "box" else (shape.radius, shape.half_extents[1], 0)
    kind = "sphere" if shape.kind == "capsule" and not size[1] else shape.kind
    body.add_geom(
        type=getattr(mujoco.mjtGeom, f"mjGEOM_{kind.upper()}"),
        size=size,
        pos=shape.position,
        quat=(turn * Y_TO_Z.inv() if kind == "capsule" else turn).as_quat(scalar_first=True),
        condim=1,
        conaffinity=LINKS | GROUND if meets_ground else LINKS,
        contype=LINKS,
    )


def _linear(value: float, like: Any) -> Any:
    """Some versions of MuJoCo take a number, and others a polynomial's coefficients."""
    return np.r_[value, np.zeros(np.size(like) - 1)].squeeze()


def _add_body(mujoco: Any, spec: Any, character: Character, index: int) -> None:
    body, link = (
        character.bodies[index],
        character.mechanics.links[index] if character.law == MUJOCO else None,
    )
    parent = spec.body(str(body.parent)) if index else spec.worldbody
    own = parent.add_body(name=str(index), pos=body.offset, quat=body.rotation)
    moments, axes = (
        principal_inertia(link) if link else (simulated_inertia(body), Rotation.identity())
    )
    own.explicitinertial, own.mass, own.ipos, own.inertia = True, body.mass, body.center, moments
    own.iquat = axes.as_quat(scalar_first=True)
    for shape in body.shapes:
        _add_shape(mujoco, own, shape, character.meets_ground(index))
    if body.joint == ROOT:
        own.add_freejoint(name="0", align=False)
    elif body.joint == SPHERICAL:
        own.add_joint(name=str(index), type=mujoco.mjtJoint.mjJNT_BALL)
    elif body.joint == HINGE:
        low, high = body.limits
        joint = own.add_joint(name=str(index), range=[low, max(high, low + 1e-6)], limited=True)
        if link:
            joint.armature, joint.frictionloss = link.armature, link.dry_friction
            joint.damping = _linear(link.passive_damping, joint.damping)
            joint.stiffness = _linear(link.spring, joint.stiffness)
            joint.springref = link.spring_angle
            servo = spec.add_actuator(target=str(index), trntype=mujoco.mjtTrn.mjTRN_JOINT)
            servo.set_to_position(kp=body.stiffness, kv=body.damping)
            servo.forcelimited = (
                not link.passive
            )  # Its gains are zero, and a range cannot be empty.
            servo.forcerange = np.multiply(link.torque_shares, body.max_torque)


def build_mujoco_model(mujoco: Any, character: Character, physics: Physics, level: float) -> Any:
    """Bodies and joints are named by our ids. Geom 0 is the ground, which alone has friction."""
    spec = mujoco.MjSpec()
    spec.compiler.degree, spec.compiler.balanceinertia = False, True
    spec.option.timestep, spec.option.gravity = physics.time_step, [0, -physics.gravity, 0]
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # Or MuJoCo would quietly put an exploded character back at the origin.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET
    spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], pos=[0, level, 0], priority=1,
        contype=GROUND, conaffinity=0,
        quat=UPRIGHT.as_quat(scalar_first=True), friction=[physics.friction**2, 0, 0],
    )  # fmt: skip
    for index in range(len(character.bodies)):
        _add_body(mujoco, spec, character, index)
    solid = [index for index, body in enumerate(character.bodies) if body.shapes]
    for earlier, later in itertools.combinations(solid, 2):
        if not character.collide(earlier, later):
            spec.add_exclude(bodyname1=str(earlier), bodyname2=str(later))
    return spec.compile()
