"""The robots' own programs, replayed in plain MuJoCo from their files alone. Nothing here imports deepmimic."""

import json
from collections import deque
from pathlib import Path

import mujoco
import numpy as np
import onnxruntime
import yaml
from scipy.spatial.transform import Rotation

from support.robots import with_servos


def turn(quaternion):
    return Rotation.from_quat(quaternion, scalar_first=True)


def session_of(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def ask(session, observation, step):
    """All the outputs of a BeyondMimic file."""
    found = session.run(None, {"obs": np.float32([observation]), "time_step": np.float32([[step]])})
    return {own.name: rows[0] for own, rows in zip(session.get_outputs(), found, strict=True)}


def beyondmimic_targets(path, text, steps, ahead, start=0):
    """The targets that the file gives from the terms that its metadata names, in a fall from 0.3 m above the clip.

    `time_step` is `ahead` of those terms' frame: by 1 in motion_tracking_controller.
    """
    session = session_of(path)
    meta = {
        key: text.split(",") for key, text in session.get_modelmeta().custom_metadata_map.items()
    }
    kp, kd, default, scale = (
        np.array(meta[key], float)
        for key in ("joint_stiffness", "joint_damping", "default_joint_pos", "action_scale")
    )
    spec = mujoco.MjSpec.from_string(text)
    for actuator in spec.actuators:
        spec.delete(actuator)
    model = with_servos(spec, meta["joint_names"], kp, kd)
    angles = np.array([model.joint(name).qposadr[0] for name in meta["joint_names"]])
    data, anchor = mujoco.MjData(model), meta["body_names"].index(*meta["anchor_body_name"])
    blank, action, targets = np.zeros(session.get_inputs()[0].shape[1]), 0 * default, []
    clip = ask(session, blank, start)
    data.qpos = model.qpos_spring
    data.qpos[:7] = *(clip["body_pos_w"][0] + [0, 0, 0.3]), *clip["body_quat_w"][0]
    data.qpos[angles] = clip["joint_pos"]
    for frame in range(start, start + steps):
        clip, own = ask(session, blank, frame), data.body(*meta["anchor_body_name"])
        mujoco.mj_kinematics(model, data)
        back = turn(own.xquat).inv()
        terms = {
            "command": np.r_[clip["joint_pos"], clip["joint_vel"]],
            "motion_anchor_pos_b": back.apply(clip["body_pos_w"][anchor] - own.xpos),
            "motion_anchor_ori_b": (back * turn(clip["body_quat_w"][anchor]))
            .as_matrix()[:, :2]
            .ravel(),
            "base_lin_vel": turn(data.qpos[3:7]).inv().apply(data.qvel[:3]),
            "base_ang_vel": data.qvel[3:6],
            "joint_pos": data.qpos[angles] - default,
            "joint_vel": data.qvel[angles - 1],
            "actions": action,
        }
        observation = np.concatenate([terms[name] for name in meta["observation_names"]])
        action = ask(session, observation, frame + ahead)["actions"]
        data.ctrl = default + scale * action
        targets.append(data.ctrl.copy())
        mujoco.mj_step(model, data, 4)
    return np.array(targets)


# The G1's motors in their order, from BeyondMimic's table: armature, torque limit and top speed.
_STRONG, _HIP, _ANKLE = (0.025101925, 139, 20), (0.01017752, 88, 32), (0.00721945, 50, 37)
_ARM = [(0.003609725, 25, 37)] * 5 + [(0.00425, 5, 22)] * 2
G1_MOTORS = np.array(
    [_HIP, _STRONG, _HIP, _STRONG, _ANKLE, _ANKLE] * 2 + [_HIP, _ANKLE, _ANKLE] + _ARM * 2
)
# How the runner's walking policy stands.
G1_STAND = np.r_[
    [-0.1, 0, 0, 0.3, -0.2, 0] * 2, 0, 0, 0, 0.35, 0.18, 0, 0.87, 0, 0, 0, 0.35, -0.18, 0, 0.87, 0, 0, 0
]  # fmt: skip


def stored_g1(model_file):
    """The links that a model's header lists, as a MuJoCo spec. It stands in where mjlab's file is not at hand."""
    with np.load(model_file) as arrays:
        robot = json.loads(arrays["header"].tobytes())["character"]
    spec, made = mujoco.MjSpec(), []
    spec.compiler.degree = False
    for body, link in zip(robot["bodies"], robot["robot"]["links"], strict=True):
        parent = made[body["parent"]] if made else spec.worldbody
        own = parent.add_body(name=body["name"], pos=body["offset"], quat=body["rotation"])
        own.explicitinertial, own.mass, own.ipos = True, body["mass"], body["center"]
        own.fullinertia = np.take(link["inertia"], [0, 4, 8, 1, 2, 5])
        if made:
            own.add_joint(name=link["joint_name"], range=body["limits"], limited=True)
        else:
            own.add_freejoint()
        for shape in body["shapes"]:
            half = turn(shape["rotation"]).apply(shape["half_extents"])
            geom = own.add_geom(size=[shape["radius"], 0, 0])
            if half.any():
                geom.type = mujoco.mjtGeom.mjGEOM_CAPSULE
                geom.fromto = np.r_[shape["position"] - half, shape["position"] + half]
            else:
                geom.pos = shape["position"]
        for other in body["passes_through"]:
            spec.add_exclude(bodyname1=made[other].name, bodyname2=own.name)
        made.append(own)
    return spec


def file_g1(path):
    """mjlab's file, less the meshes that are only drawn."""
    spec = mujoco.MjSpec.from_file(str(path))
    for geom in spec.geoms:
        if geom.type == mujoco.mjtGeom.mjGEOM_MESH:
            spec.delete(geom)
    for mesh in spec.meshes:
        spec.delete(mesh)
    return spec


def _as_in_cpp(path):
    """The runner takes each array's bytes for row-major float32."""
    with np.load(path) as file:
        return {
            name: np.frombuffer(file[name].tobytes("A"), np.float32).reshape(file[name].shape)
            for name in ("joint_pos", "joint_vel", "body_pos_w", "body_quat_w")
        }


def _torso(pelvis, angles):
    return turn(pelvis) * Rotation.from_euler("ZXY", angles[..., 12:15])


def _yaw(rotation):
    return rotation.as_euler("ZYX")[0]


class UnitreeG1:
    """Unitree's runner on a G1 with 29 joints. `clip` is its `motion_file`."""

    def __init__(self, folder, spec, clip=None):
        self.settings = settings = yaml.safe_load(Path(folder, "params/deploy.yaml").read_text())
        self._session = session_of(Path(folder, "exported/policy.onnx"))
        assert [own.name for own in self._session.get_inputs()] == ["obs"]
        self.clip = clip and _as_in_cpp(Path(folder, clip))
        hinges = [own for own in spec.joints if own.type == mujoco.mjtJoint.mjJNT_HINGE]
        for joint, (armature, torque, _) in zip(hinges, G1_MOTORS, strict=True):
            joint.armature, joint.actfrcrange = armature, [-torque, torque]
        for geom in spec.geoms:
            geom.condim, geom.priority = 1, 0
        spec.worldbody.add_geom(
            name="floor", type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], priority=1
        )
        names = [own.name for own in hinges]
        self.model = with_servos(spec, names, settings["stiffness"], settings["damping"])
        self._mass = self.model.body("torso_link").mass.copy()

    def start(self, random, angles=G1_STAND):
        """At rest, anywhere and facing any way, on a floor and under a load that are drawn too."""
        model, self._random = self.model, random
        model.geom("floor").friction[0] = random.uniform(0.4, 1.2)
        model.body("torso_link").mass = self._mass + random.uniform(-1, 1)
        self.data = data = mujoco.MjData(model)
        heading = Rotation.from_euler("z", random.uniform(-3, 3))
        data.qpos = np.r_[random.uniform(-2, 2, 2), 1, heading.as_quat(scalar_first=True), angles]
        mujoco.mj_kinematics(model, data)
        data.qpos[2] -= (data.geom_xpos[:, 2] - model.geom_size[:, 0])[model.geom_bodyid > 0].min()
        self.steps, self._phase, self._action = 0, np.float32(0), np.zeros(29)
        if self.clip:
            yaw = _yaw(_torso(data.qpos[3:7], angles)) - _yaw(turn(self.clip["body_quat_w"][0, 0]))
            torsos = _torso(self.clip["body_quat_w"][:, 0], self.clip["joint_pos"])
            self._torsos = (Rotation.from_euler("z", yaw) * torsos).as_matrix()
        self._histories = {
            name: deque(
                [value] * (length := self.settings["observations"][name]["history_length"]), length
            )
            for name, value in self._terms(np.zeros(3))
        }

    @property
    def frame(self):
        exact = np.float32(self.steps) * np.float32(self.settings["step_dt"]) * np.float32(50)
        return min(int(exact), len(self.clip["joint_pos"]) - 1)

    def _noisy(self, values, size):
        return values + self._random.uniform(-size, size, len(values))

    def _term(self, name, params, command):
        data, settings, ids = self.data, self.settings, self.settings["joint_ids_map"]
        match name:
            case "motion_command":
                return np.r_[self.clip["joint_pos"][self.frame], self.clip["joint_vel"][self.frame]]
            case "motion_anchor_ori_b":
                own = _torso(data.qpos[3:7], data.qpos[7:]).as_matrix()
                return self._noisy((own.T @ self._torsos[self.frame])[:, :2].ravel(), 0.02)
            case "base_ang_vel":
                return self._noisy(data.qvel[3:6], 0.1)
            case "projected_gravity":
                return self._noisy(turn(data.qpos[3:7]).inv().apply([0, 0, -1]), 0.02)
            case "joint_pos_rel":
                return self._noisy(data.qpos[7:][ids] - settings["default_joint_pos"], 0.005)
            case "joint_vel_rel":
                return self._noisy(data.qvel[6:][ids], 0.25)
            case "last_action":
                return self._action
            case "velocity_commands":
                ranges = settings["commands"]["base_velocity"]["ranges"]
                pairs = [ranges[key] for key in ("lin_vel_x", "lin_vel_y", "ang_vel_z")]
                return np.clip(command, *np.transpose(pairs))
            case "gait_phase":
                self._phase += np.float32(settings["step_dt"]) / np.float32(params["period"])
                self._phase %= np.float32(1)
                return np.array([np.sin(2 * np.pi * self._phase), np.cos(2 * np.pi * self._phase)])
        raise KeyError(name)

    def _terms(self, command):
        for name, term in self.settings["observations"].items():
            values = self._term(name, term["params"], command)
            assert term["clip"] is None and len(term["scale"]) == len(values)
            yield name, values * term["scale"]

    def step(self, command=(0, 0, 0)):
        """Every 2 s the robot is shoved."""
        for name, value in self._terms(command):
            self._histories[name].append(value)
        observation = np.concatenate([np.ravel(own) for own in self._histories.values()])
        self._action = self._session.run(None, {"obs": np.float32([observation])})[0][0]
        action = self.settings["actions"]["JointPositionAction"]
        self.data.ctrl[self.settings["joint_ids_map"]] = (
            self._action * action["scale"] + action["offset"]
        )
        if self.steps % 100 == 75:
            self.data.qvel[:2] += self._random.uniform(-0.3, 0.3, 2)
        mujoco.mj_step(self.model, self.data, round(self.settings["step_dt"] / 0.005))
        self.steps += 1

    def finishes(self, random):
        """Whether the pelvis keeps within 0.2 m and 60 degrees of the clip's height and tilt, to 1 s after it."""
        self.start(random)
        ups = turn(self.clip["body_quat_w"][:, 0]).inv().apply([0, 0, 1])
        for _ in range(len(ups) + 50):
            self.step()
            drop = abs(self.data.qpos[2] - self.clip["body_pos_w"][self.frame, 0, 2])
            if not (drop < 0.2 and self.data.xmat[1, 6:] @ ups[self.frame] > 0.5):
                return False
        return True
