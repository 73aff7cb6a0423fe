"""How well an exported robot follows commands, in plain MuJoCo on a field of bumps.

    deepmimic export --model_files g1_walk.npz --format unitree -o g1_walk
    python -m benchmarks.walking g1_walk g1.xml

The robot is an MJCF file with no actuators, such as mjlab's. The package supplies only its motors' armatures
and limits; all else comes from the folder, which is read as Unitree's runner reads it.

Each walk starts at rest on new bumps, with a friction of 0.4 to 1.2, up to 1 kg more or less on the heaviest
link, and noisy sensors. It stands for 1 s, and then gets a new command every 5 s, drawn evenly from the
file's ranges. An error compares the mean of the root's motion over one cycle of the gait with the mean of the
commands, so the time to take up a new command counts. After the last command the robot is told to stop,
and from 2 s later it is watched for 10 s.
"""

import argparse
from collections import deque
from pathlib import Path

import mujoco
import numpy as np
import onnxruntime
import yaml

from deepmimic.anim.rig_bodies import read_character_file

TIME_STEP, FIELD_METRES = 0.005, 60
FIRST_COMMAND, PAUSE, SETTLING, WATCHED = 1, 5, 2, 10  # Seconds.
NOISE = {
    "base_ang_vel": 0.1,
    "projected_gravity": 0.02,
    "joint_pos_rel": 0.005,
    "joint_vel_rel": 0.25,
}


class Runner:
    def __init__(self, folder: Path) -> None:
        self.settings = yaml.safe_load((folder / "params/deploy.yaml").read_text())
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(folder / "exported/policy.onnx", options)
        self.seconds, self._terms = self.settings["step_dt"], self.settings["observations"]
        self.period = self._terms["gait_phase"]["params"]["period"]
        ranges = self.settings["commands"]["base_velocity"]["ranges"]
        self.ranges = np.array([ranges[key] for key in ("lin_vel_x", "lin_vel_y", "ang_vel_z")]).T
        self.default = np.array(self.settings["default_joint_pos"])

    def reset(self) -> None:
        self._histories, self._phase = {}, self.seconds / self.period

    def targets(self, data, command, random):
        self._phase = (self._phase + self.seconds / self.period) % 1
        values = {
            "base_ang_vel": data.qvel[3:6],
            "projected_gravity": -data.xmat[1, 6:],
            "velocity_commands": command.clip(*self.ranges),
            "gait_phase": np.array(
                [np.sin(2 * np.pi * self._phase), np.cos(2 * np.pi * self._phase)]
            ),
            "joint_pos_rel": data.qpos[7:] - self.default,
            "joint_vel_rel": data.qvel[6:],
        }
        for name, term in self._terms.items():
            value = values[name] + NOISE.get(name, 0) * random.uniform(-1, 1, len(values[name]))
            length = term["history_length"]
            self._histories.setdefault(name, deque([value] * length, length)).append(value)
        observation = np.concatenate([np.ravel(past) for past in self._histories.values()])
        actions = self._session.run(None, {"obs": np.float32([observation])})[0][0]
        action = self.settings["actions"]["JointPositionAction"]
        return actions * action["scale"] + action["offset"]


def build(robot: Path, runner: Runner, height: float, spacing: float):
    """The model, and its motors' limits of torque and speed."""
    spec, character = mujoco.MjSpec.from_file(str(robot)), read_character_file(robot)
    for part in [*(geom for geom in spec.geoms if geom.meshname), *spec.meshes]:
        spec.delete(part)
    for geom in spec.geoms:
        geom.condim = 1  # Only the ground has friction.
    cells, reach = round(FIELD_METRES / spacing) + 1, FIELD_METRES / 2
    ground = spec.worldbody.add_geom(name="ground", type=mujoco.mjtGeom.mjGEOM_PLANE, priority=1)
    ground.size = [0, 0, 1]
    if height:
        size, flat = [reach, reach, height, 0.1], np.zeros(cells**2)
        spec.add_hfield(name="bumps", size=size, nrow=cells, ncol=cells, userdata=flat)
        ground.type, ground.hfieldname = mujoco.mjtGeom.mjGEOM_HFIELD, "bumps"
    links = [character.mechanics.links[body] for body in character.driven]
    torques, gains = (
        character.torque_limits[1],
        (runner.settings[key] for key in ("stiffness", "damping")),
    )
    for link, torque, stiffness, damping in zip(links, torques, *gains, strict=True):
        spec.joint(link.joint_name).armature = link.armature
        motor = spec.add_actuator(target=link.joint_name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        motor.set_to_position(kp=stiffness, kv=damping)
        motor.forcelimited, motor.forcerange = True, [-torque, torque]
    spec.option.timestep, spec.option.integrator = (
        TIME_STEP,
        mujoco.mjtIntegrator.mjINT_IMPLICITFAST,
    )
    return spec.compile(), np.r_[torques, [link.speed_limit for link in links]]


def standing(model, runner: Runner):
    """At rest in the default pose, lowered until it touches."""
    data = mujoco.MjData(model)
    data.qpos[7:], data.qpos[2] = runner.default, data.qpos[2] + 0.2
    while not any(model.geom("ground").id in pair for pair in data.contact.geom):
        data.qpos[2] -= 0.001
        mujoco.mj_forward(model, data)
    return data


def walk(model, limits, runner: Runner, seconds: float, shove: float, random) -> dict:
    model.hfield_data[:] = random.random(model.hfield_data.shape)
    model.geom("ground").friction[0] = random.uniform(0.4, 1.2)
    data, rate = standing(model, runner), round(1 / runner.seconds)
    drawn = random.uniform(*runner.ranges, (int(seconds // PAUSE) + 1, 3)).repeat(PAUSE * rate, 0)
    walking = slice(FIRST_COMMAND * rate, round((FIRST_COMMAND + seconds) * rate))
    commands = np.zeros((walking.stop + (SETTLING + WATCHED) * rate, 3))
    commands[walking] = drawn[: walking.stop - walking.start]
    poses, targets, loads, least = [], [], np.zeros_like(limits), 0.5 * data.qpos[2]
    runner.reset()
    for step, command in enumerate(commands):
        mujoco.mj_kinematics(model, data)
        if data.qpos[2] < least or data.xmat[1, 8] < 0.5:
            before = commands[max(step - PAUSE * rate, 0)]
            print(
                f"A walk fell at {step / rate:.1f} s, at {command.round(2)} after {before.round(2)}."
            )
            return {"survived": 0}
        poses.append([*data.qpos, np.arctan2(data.xmat[1, 3], data.xmat[1, 0])])
        targets.append(runner.targets(data, command, random))
        data.ctrl[:] = targets[-1]
        if step % (2 * rate) == rate and step < walking.stop:
            data.qvel[:2] += random.uniform(-shove, shove, 2)
        for _ in range(round(runner.seconds / TIME_STEP)):
            mujoco.mj_step(model, data)
            loads = np.maximum(loads, np.abs(np.r_[data.actuator_force, data.qvel[6:]]))
    poses, cycle = np.array(poses), round(runner.period * rate)
    places, yaws = poses[:, 0] + 1j * poses[:, 1], np.unwrap(poses[:, -1])
    velocity = np.diff(places) * np.exp(-1j * yaws[:-1]) * rate
    errors = np.c_[velocity.real, velocity.imag, np.diff(yaws) * rate][walking] - commands[walking]
    means = errors[: len(errors) // cycle * cycle].reshape(-1, cycle, 3).mean(axis=1)
    still = slice(-WATCHED * rate, None)
    return {
        "survived": 1,
        "speed_error": np.hypot(*means.T[:2]).mean(),
        "turn_error": np.abs(means[:, 2]).mean(),
        "speed_error_at_each_step": np.hypot(*errors.T[:2]).mean(),
        "turn_error_at_each_step": np.abs(errors[:, 2]).mean(),
        "action_step": np.abs(np.diff(targets, axis=0))[walking].mean(),
        "peak_torque": (loads / limits)[: model.nu].max(),
        "peak_speed": (loads / limits)[model.nu :].max(),
        "standing_drift": np.abs(places[still] - places[still][0]).max(),
        "standing_turn": np.ptp(yaws[still]),
        "standing_joint_speed": np.abs(np.diff(poses[still, 7:-1], axis=0)).mean() * rate,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("robot", type=Path)
    parser.add_argument("--walks", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--height", type=float, default=0.03, help="of the bumps, in metres")
    parser.add_argument("--spacing", type=float, default=0.2, help="of their corners")
    parser.add_argument("--shove", type=float, default=0, help="the most m/s, every 2 s")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    runner, random = Runner(options.folder), np.random.default_rng(options.seed)
    model, limits = build(options.robot, runner, options.height, options.spacing)
    heaviest, walks = model.body_mass.argmax(), []
    for mass in model.body_mass[heaviest] + random.uniform(-1, 1, options.walks):
        model.body_mass[heaviest] = mass
        walks.append(walk(model, limits, runner, options.seconds, options.shove, random))
    survived = [figures for figures in walks if figures.pop("survived")]
    print(f"{len(survived)} of {len(walks)} walks survived. Over those, the mean and the worst:")
    for name in survived[0] if survived else ():
        values = [figures[name] for figures in survived]
        print(f"{name:28} {np.mean(values):.3f}  {max(values):.3f}")


if __name__ == "__main__":
    main()
