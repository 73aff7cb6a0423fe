"""Reading a robot from MJCF. MuJoCo compiles the file, so its defaults and includes all hold."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import FIXED, HINGE, MAX_BODIES, ROOT, Body, Shape
from deepmimic.anim.characters.fitted_shapes import (
    cylinder_shape,
    fitted_shape,
    moved,
    quaternion,
)
from deepmimic.anim.characters.robot_file import DRAWN_MESHES, RobotFile
from deepmimic.anim.characters.urdf import NO_MASS, NO_STOPS, UNSTATED_GYRATION, Y_TO_Z
from deepmimic.anim.robot import Link, Visual
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.files import MEGABYTE, read_text
from deepmimic.util.mujoco_import import import_mujoco

MAX_FILE_SIZE = 16 * MEGABYTE
BETWEEN_MASS = 1e-3  # In kg, of the body that we put between two joints of one link.
Frame = tuple[Array, Rotation]


def _rotation(values: Array) -> Rotation:
    return Rotation.from_quat(values, scalar_first=True)


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path, self.robot = path, RobotFile()
        self._mujoco = import_mujoco(f"{path}: reading MJCF")
        self._frames: dict[int, tuple[int, Frame]] = {}  # Per link: our body, and the link in it.
        self._drawn: list[tuple[Any, Any, Path]] = []
        text = read_text(path, MAX_FILE_SIZE)
        try:
            self._model = self._compile(text)
        except (ValueError, self._mujoco.FatalError) as error:
            cause = " ".join(str(error).removeprefix("Error: ").split())
            raise InputError(f"{path}: MuJoCo cannot read it ({cause})") from None
        self._read()

    def _compile(self, text: str) -> Any:
        """Without the meshes that are only drawn, which take most of the time and may be missing."""
        mujoco, folder = self._mujoco, self._path.absolute().parent
        if self._path.suffix == ".xml" and "<include" in text:
            spec = mujoco.MjSpec.from_file(str(self._path))
        else:
            spec = mujoco.MjSpec.from_string(text)
            spec.modelfiledir = f"{folder}{os.sep}"
        self._spec = spec
        meshes = {mesh.name or Path(mesh.file).stem: mesh for mesh in spec.meshes}
        paired = {name for pair in spec.pairs for name in (pair.geomname1, pair.geomname2)}
        for geom in spec.geoms:
            collides = geom.contype or geom.conaffinity or geom.name in paired
            weighs = not geom.parent.explicitinertial and geom.density and geom.mass != 0
            if geom.meshname in meshes and not collides and not weighs:
                mesh = meshes[geom.meshname]
                if mesh.file:
                    self._drawn.append((geom, tuple(mesh.scale), folder / spec.meshdir / mesh.file))
                geom.meshname, geom.type, geom.size = "", mujoco.mjtGeom.mjGEOM_SPHERE, [1e-3] * 3
        for name in meshes.keys() - {geom.meshname for geom in spec.geoms}:
            spec.delete(meshes[name])
        return spec.compile()

    def _refuse(self, place: str, cause: str) -> InputError:
        return InputError(f"{self._path}, {place}: {cause}")

    def _check(self) -> None:
        model = self._model
        if model.neq:
            place = f"equality {model.equality(0).name or 0}"
            raise self._refuse(place, "closed loops and coupled joints cannot be simulated")
        for index in range(model.ntendon):
            name = model.tendon(index).name or str(index)
            if index in model.actuator_trnid[model.actuator_trntype == 3, 0]:
                raise self._refuse(f"tendon {name}", "a motor on a tendon cannot be simulated")
            self.robot.changes.add("tendons are not used", name)
        if model.nflex:
            raise self._refuse("flex 0", "soft bodies cannot be simulated")

    def _shape(self, geom: int, name: str) -> Shape:
        model, changes = self._model, self.robot.changes
        kind = self._mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower()
        size, turn = model.geom_size[geom].tolist(), _rotation(model.geom_quat[geom])
        if kind == "sphere":
            shape = Shape(kind, size[0])
        elif kind == "box":
            shape = Shape(kind, 0.0, tuple(size))
        elif kind == "capsule":
            shape, turn = Shape(kind, size[0], (0.0, size[1], 0.0)), turn * Y_TO_Z
        elif kind == "cylinder":
            shape, turn = cylinder_shape(*size[:2]), turn * Y_TO_Z
        elif kind == "ellipsoid":
            shape = fitted_shape(np.r_[np.diag(size), -np.diag(size)])
        elif kind == "mesh":
            first, count = (
                own[model.geom_dataid[geom]] for own in (model.mesh_vertadr, model.mesh_vertnum)
            )
            # MuJoCo has turned it to its principal axes; the link's own keep a sole level.
            points = turn.apply(model.mesh_vert[first : first + count].astype(float))
            shape, turn = fitted_shape(points), Rotation.identity()
        else:
            raise self._refuse(f"body {name}", f"a shape of type {kind} cannot be simulated")
        if shape.kind != kind:
            changes.add(f"a collision {kind} becomes a fitted {shape.kind}", name)
        return moved(shape, model.geom_pos[geom], turn)

    def _motor(self, joint: int, body: Body, link: Link) -> tuple[Body, Link]:
        model, name = self._model, self._model.joint(joint).name or body.name
        at, caps = model.jnt_dofadr[joint], []
        if model.jnt_actfrclimited[joint]:
            caps.append(model.jnt_actfrcrange[joint, 1])
        on_joint = (model.actuator_trntype == 0) & (model.actuator_trnid[:, 0] == joint)
        for motor in np.flatnonzero(on_joint):
            gear, bias = abs(model.actuator_gear[motor, 0]), model.actuator_biasprm[motor]
            if model.actuator_forcelimited[motor]:
                caps.append(gear * model.actuator_forcerange[motor, 1])
            if model.actuator_biastype[motor] and bias[1] < 0:
                body = replace(body, stiffness=-bias[1] * gear**2, damping=abs(bias[2]) * gear**2)
            elif model.actuator_ctrllimited[motor] and not model.actuator_biastype[motor]:
                gain = gear * model.actuator_gainprm[motor, 0]
                caps.append(gain * model.actuator_ctrlrange[motor, 1])
        if model.jnt_stiffness[joint]:
            self.robot.changes.add("joint springs are not used", name)
        limits = tuple(model.jnt_range[joint].tolist()) if model.jnt_limited[joint] else NO_STOPS
        return replace(body, limits=limits, max_torque=float(min(caps, default=0))), replace(
            link,
            joint_name=name,
            default_angle=float(model.key_qpos[0, model.jnt_qposadr[joint]]) if model.nkey else 0.0,
            armature=float(model.dof_armature[at]),
            passive_damping=float(model.dof_damping[at]),
            dry_friction=float(model.dof_frictionloss[at]),
        )

    def _hang(self, index: int, name: str) -> Frame:
        """Add a body for each of a link's joints. Returns the link's frame in the last."""
        model, robot, kinds = self._model, self.robot, self._mujoco.mjtJoint
        parent, (origin, axes) = self._frames.get(
            model.body_parentid[index], (-1, (np.zeros(3), Rotation.identity()))
        )
        origin = origin + axes.apply(model.body_pos[index])
        axes = axes * _rotation(model.body_quat[index])
        joints = np.flatnonzero(model.jnt_bodyid == index).tolist()
        for joint in joints:
            kind = kinds(model.jnt_type[joint]).name.removeprefix("mjJNT_").lower()
            if parent < 0 and kind != "free":
                robot.changes.add("the root's joints become one free joint", name)
            elif parent >= 0 and kind != "hinge":
                place = f"joint {model.joint(joint).name or name}"
                raise self._refuse(place, f"a {kind} joint cannot be simulated; use hinges")
        if parent < 0 or not joints:
            placement = (tuple(origin.tolist()), quaternion(axes)) if parent >= 0 else ()
            robot.bodies.append(
                Body(name, parent, FIXED if parent >= 0 else ROOT, 0, (), (), *placement)
            )
            robot.links.append(Link())
            return np.zeros(3), Rotation.identity()
        small = tuple((BETWEEN_MASS * UNSTATED_GYRATION**2 * np.eye(3)).ravel().tolist())
        for joint in joints:
            turn = Rotation.align_vectors([model.jnt_axis[joint]], [[0, 0, 1]])[0]
            at_zero = Rotation.from_rotvec([0, 0, -model.qpos0[model.jnt_qposadr[joint]]])
            offset = tuple((origin + axes.apply(model.jnt_pos[joint])).tolist())
            body = Body(
                f"{name}.{joints.index(joint)}", parent, HINGE, BETWEEN_MASS, (0.0, 0.0, 0.0), (),
                offset, quaternion(axes * turn * at_zero),
            )  # fmt: skip
            body, link = self._motor(joint, body, Link(inertia=small))
            robot.bodies.append(body)
            robot.links.append(link)
            parent, axes = len(robot.bodies) - 1, turn.inv()
            origin = -axes.apply(model.jnt_pos[joint])
        return origin, axes

    def _add(self, index: int, solid: Array) -> None:
        model, robot = self._model, self.robot
        name = model.body(index).name or f"body{index}"
        origin, axes = frame = self._hang(index, name)
        self._frames[index] = len(robot.bodies) - 1, frame
        principal = (axes * _rotation(model.body_iquat[index])).as_matrix()
        mass = max(float(model.body_mass[index]), NO_MASS)
        moments = np.maximum(model.body_inertia[index], NO_MASS * UNSTATED_GYRATION**2)
        geoms = np.flatnonzero(solid & (model.geom_bodyid == index)).tolist()
        robot.bodies[-1] = replace(
            robot.bodies[-1],
            name=name,
            mass=mass,
            center=tuple((origin + axes.apply(model.body_ipos[index])).tolist()),
            shapes=tuple(moved(self._shape(geom, name), *frame) for geom in geoms),
        )
        robot.links[-1] = replace(
            robot.links[-1],
            inertia=tuple((principal * moments @ principal.T).ravel().tolist()),
            origin=tuple(origin.tolist()),
            axes=quaternion(axes),
        )

    def _exclude(self, solid: Array) -> None:
        """Two links collide if any of their shapes may, and MuJoCo's own rule on parents allows it."""
        model, bodies = self._model, self.robot.bodies
        meets = ((model.geom_contype[:, None] & model.geom_conaffinity) > 0) & np.outer(
            solid, solid
        )
        allowed = np.zeros((model.nbody, model.nbody), bool)
        allowed[tuple(model.geom_bodyid[np.argwhere(meets)].T)] = True
        allowed |= allowed.T
        allowed[model.exclude_signature >> 16, model.exclude_signature & 0xFFFF] = False
        weld = model.body_weldid
        allowed &= weld[:, None] != weld[model.body_parentid[weld]]
        for pair in model.geom_bodyid[np.c_[model.pair_geom1, model.pair_geom2]]:
            allowed[min(pair), max(pair)] = True
        for later, (own, _) in self._frames.items():
            through = tuple(
                other
                for earlier, (other, _) in self._frames.items()
                if earlier < later and bodies[other].shapes and not allowed[earlier, later]
            )
            bodies[own] = replace(bodies[own], passes_through=through * bool(bodies[own].shapes))

    def _draw(self) -> None:
        model = self._model
        for geom, scale, path in self._drawn:
            if model.geom_bodyid[geom.id] not in self._frames:
                continue
            body, (origin, axes) = self._frames[model.geom_bodyid[geom.id]]
            if path.suffix.lower() not in DRAWN_MESHES or not os.path.isfile(path):
                change = "a visual mesh is missing, so shapes are drawn"
                self.robot.changes.add(change, self.robot.bodies[body].name)
                continue
            material = model.geom_matid[geom.id]
            color = model.mat_rgba[material] if material >= 0 else model.geom_rgba[geom.id]
            position = tuple((origin + axes.apply(model.geom_pos[geom.id])).tolist())
            rotation = quaternion(axes * _rotation(model.geom_quat[geom.id]))
            self.robot.visuals.append(
                Visual(body, str(path), scale, position, rotation, tuple(color.tolist()))
            )

    def _read(self) -> None:
        model = self._model
        self._check()
        hinged = model.body_rootid[
            model.jnt_bodyid[model.jnt_type != self._mujoco.mjtJoint.mjJNT_FREE]
        ]
        if not len(hinged):
            raise InputError(
                f"{self._path}: a character needs a moving joint and a collision shape"
            )
        root = np.bincount(hinged).argmax()
        if (count := np.sum(model.body_rootid == root)) > MAX_BODIES:
            raise InputError(f"{self._path}: {count} bodies; the limit is {MAX_BODIES}")
        if not model.body_jntnum[root]:
            self.robot.changes.add("a fixed base floats", model.body(root).name)
        solid = (model.geom_contype | model.geom_conaffinity) > 0
        solid[np.r_[model.pair_geom1, model.pair_geom2]] = True
        for index in range(1, model.nbody):
            if model.body_rootid[index] == root:
                self._add(index, solid)
            elif model.body_parentid[index] == 0:
                change = "bodies that are not part of the robot are left out"
                self.robot.changes.add(change, model.body(index).name or str(index))
        self._exclude(solid)
        self._draw()


def read_mjcf(path: Path) -> RobotFile:
    """The tree with the most joints. The file's floor, friction and solver options are not read."""
    return _Reader(path).robot
