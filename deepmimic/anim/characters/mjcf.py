"""Reading a robot from MJCF."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import FIXED, HINGE, MAX_BODIES, ROOT, Body, Shape
from deepmimic.anim.characters.fitted_shapes import cylinder_shape, fitted_shape, moved, quaternion
from deepmimic.anim.characters.mjcf_model import compile_mjcf
from deepmimic.anim.characters.mjcf_motors import Motors
from deepmimic.anim.characters.robot_file import DRAWN_MESHES, RobotFile
from deepmimic.anim.characters.urdf import NO_MASS, NO_STOPS, UNSTATED_GYRATION, Y_TO_Z
from deepmimic.anim.robot import Link, Visual
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.mujoco_import import import_mujoco
from deepmimic.util.quaternions import to_rotations

BETWEEN_MASS = 1e-3  # In kg, of the body that we put between two joints of one link.
LEAST_INERTIA = NO_MASS * UNSTATED_GYRATION**2
Frame = tuple[Array, Rotation]


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path, self.robot = path, RobotFile()
        self._mujoco = import_mujoco(f"{path}: reading MJCF")
        self._frames: dict[int, tuple[int, Frame]] = {}  # Per link: our body, and the link in it.
        self._model, self._drawn = compile_mjcf(self._mujoco, path)
        self._geom_body = np.full(self._model.ngeom, -1)  # Our body, for the robot's solid geoms.
        self._read()

    def _refuse(self, place: str, cause: str) -> InputError:
        return InputError(f"{self._path}, {place}: {cause}")

    def _check(self) -> None:
        model = self._model
        for index in np.flatnonzero(model.eq_active0).tolist():
            place = f"equality {model.equality(index).name or index}"
            raise self._refuse(place, "closed loops and coupled joints cannot be simulated")
        for index in range(model.ntendon):
            name = model.tendon(index).name or str(index)
            if index in model.actuator_trnid[model.actuator_trntype == 3, 0]:
                raise self._refuse(f"tendon {name}", "a motor on a tendon cannot be simulated")
            self.robot.changes.add("tendons are not used", name)
        if model.nflex:
            raise self._refuse("flex 0", "soft bodies cannot be simulated")
        if not np.allclose(model.opt.gravity, [0, 0, -9.81], atol=0.02):
            self.robot.changes.add("gravity is 9.81 m/s² along -Z", "option")

    def _shape(self, geom: int, name: str) -> Shape:
        model, changes = self._model, self.robot.changes
        kind = self._mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower()
        size, turn = model.geom_size[geom].tolist(), to_rotations(model.geom_quat[geom])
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

    def _hang(self, index: int, name: str) -> Frame:
        """Add a body for each of a link's joints. Returns the link's frame in the last."""
        model, robot, kinds = self._model, self.robot, self._mujoco.mjtJoint
        parent, (origin, axes) = self._frames.get(
            model.body_parentid[index], (-1, (np.zeros(3), Rotation.identity()))
        )
        origin = origin + axes.apply(model.body_pos[index])
        axes = axes * to_rotations(model.body_quat[index])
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
            link = Link(model.joint(joint).name or body.name, small)
            link, robot.stated[len(robot.bodies)] = self._motors.read(joint, link)
            limits = (
                tuple(model.jnt_range[joint].tolist()) if model.jnt_limited[joint] else NO_STOPS
            )
            robot.bodies.append(replace(body, limits=limits))
            robot.links.append(link)
            parent, axes = len(robot.bodies) - 1, turn.inv()
            origin = -axes.apply(model.jnt_pos[joint])
        return origin, axes

    def _add(self, index: int, solid: Array, grounded: Array) -> None:
        model, robot = self._model, self.robot
        name = model.body(index).name or f"body{index}"
        origin, axes = frame = self._hang(index, name)
        self._frames[index] = len(robot.bodies) - 1, frame
        principal = (axes * to_rotations(model.body_iquat[index])).as_matrix()
        mass = max(float(model.body_mass[index]), NO_MASS)
        moments = np.maximum(model.body_inertia[index], LEAST_INERTIA)
        geoms = np.flatnonzero(solid & (model.geom_bodyid == index))
        # Engines tell only whole bodies whether they meet the ground, so a link with both kinds is split.
        apart = geoms[~grounded[geoms]] if grounded[geoms].any() else geoms[:0]
        geoms = np.setdiff1d(geoms, apart)
        self._geom_body[geoms] = len(robot.bodies) - 1
        if model.body_gravcomp[index]:
            robot.changes.add("gravcomp is not used", name)
        robot.bodies[-1] = replace(
            robot.bodies[-1],
            name=name,
            mass=mass,
            center=tuple((origin + axes.apply(model.body_ipos[index])).tolist()),
            shapes=tuple(moved(self._shape(geom, name), *frame) for geom in geoms.tolist()),
        )
        robot.links[-1] = replace(
            robot.links[-1],
            inertia=tuple((principal * moments @ principal.T).ravel().tolist()),
            origin=tuple(origin.tolist()),
            axes=quaternion(axes),
            meets_ground=bool(grounded[geoms].all()),
        )
        if len(apart):
            shapes = tuple(moved(self._shape(geom, name), *frame) for geom in apart.tolist())
            carrier, center = len(robot.bodies) - 1, robot.bodies[-1].center
            self._geom_body[apart] = carrier + 1
            robot.bodies.append(Body(f"{name}.guard", carrier, FIXED, NO_MASS, center, shapes))
            inertia = tuple((LEAST_INERTIA * np.eye(3)).ravel().tolist())
            robot.links.append(Link(inertia=inertia, meets_ground=False))

    def _meetings(self) -> Array:
        """(geoms, geoms): whether two may collide, by MuJoCo's rules on masks, parents, exclusions and pairs."""
        model = self._model
        weld, above = model.body_weldid, model.body_weldid[model.body_parentid[model.body_weldid]]
        barred = (weld[:, None] == above) & (above > 0)
        barred[model.exclude_signature >> 16, model.exclude_signature & 0xFFFF] = True
        meets = (model.geom_contype[:, None] & model.geom_conaffinity) > 0
        meets &= ~(barred | barred.T)[np.ix_(model.geom_bodyid, model.geom_bodyid)]
        meets[model.pair_geom1, model.pair_geom2] = True
        return meets | meets.T

    def _grounded(self, root: int, meets: Array) -> Array:
        """(geoms,): which of the robot's meet the file's floor or, if none does, may meet any floor."""
        model = self._model
        ours = model.body_rootid[model.geom_bodyid] == root
        fixed = ~ours & (model.body_weldid[model.geom_bodyid] == 0)
        kinds = self._mujoco.mjtGeom
        floors = fixed & np.isin(
            model.geom_type, [int(kinds.mjGEOM_PLANE), int(kinds.mjGEOM_HFIELD)]
        )
        masked = (model.geom_contype | model.geom_conaffinity) > 0
        options = ours & meets[floors if floors.any() else fixed].any(axis=0), ours & masked
        return next((option for option in options if option.any()), ours)

    def _exclude(self, meets: Array) -> None:
        """Two bodies collide if any of their shapes may."""
        bodies = self.robot.bodies
        geoms = {
            index: self._geom_body == index for index, body in enumerate(bodies) if body.shapes
        }
        for later in geoms:
            through = tuple(
                earlier
                for earlier in geoms
                if earlier < later and not meets[geoms[earlier]][:, geoms[later]].any()
            )
            bodies[later] = replace(bodies[later], passes_through=through)

    def _draw(self) -> None:
        model = self._model
        for geom, scale, path in self._drawn:
            if model.geom_bodyid[geom] not in self._frames:
                continue
            body, (origin, axes) = self._frames[model.geom_bodyid[geom]]
            if path.suffix.lower() not in DRAWN_MESHES or not os.path.isfile(path):
                change = "a visual mesh is missing, so shapes are drawn"
                self.robot.changes.add(change, self.robot.bodies[body].name)
                continue
            material = model.geom_matid[geom]
            color = model.mat_rgba[material] if material >= 0 else model.geom_rgba[geom]
            position = tuple((origin + axes.apply(model.geom_pos[geom])).tolist())
            rotation = quaternion(axes * to_rotations(model.geom_quat[geom]))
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
        root = int(np.bincount(hinged).argmax())
        if (count := np.sum(model.body_rootid == root)) > MAX_BODIES:
            raise InputError(f"{self._path}: {count} bodies; the limit is {MAX_BODIES}")
        if not model.body_jntnum[root]:
            self.robot.changes.add("a fixed base floats", model.body(root).name)
        self.robot.root_rotation = to_rotations(model.body_quat[root])
        hinges = (model.body_rootid[model.jnt_bodyid] == root) & (model.jnt_bodyid != root)
        self._motors = Motors(self._mujoco, model, np.flatnonzero(hinges), self.robot.changes)
        meets = self._meetings()
        grounded = self._grounded(root, meets)
        solid = (model.geom_contype | model.geom_conaffinity) > 0
        solid[np.r_[model.pair_geom1, model.pair_geom2]] = True
        for index in range(1, model.nbody):
            if model.body_rootid[index] == root:
                self._add(index, solid, grounded)
            elif model.body_parentid[index] == 0:
                change = "bodies that are not part of the robot are left out"
                self.robot.changes.add(change, model.body(index).name or str(index))
        self._exclude(meets)
        self._draw()


def read_mjcf(path: Path) -> RobotFile:
    """The tree with the most joints. Friction and the solver are the task's, not the file's."""
    return _Reader(path).robot
