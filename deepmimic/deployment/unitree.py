"""Runs a policy's folder the way that Unitree's runner, in unitree_rl_mjlab, does."""

import json
from pathlib import Path

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import posed
from deepmimic.anim.robot_frames import link_frames
from deepmimic.deployment.onnx_file import MAX_FILE_SIZE, MAX_FRAMES, OnnxFile
from deepmimic.deployment.runner import MAX_HISTORY, RATES, Input, Runner, heading_turn
from deepmimic.deployment.servos import Servos, joint_names, servos_of
from deepmimic.deployment.simulated_robot import Readings
from deepmimic.deployment.terms import UNITREE_TERMS
from deepmimic.deployment.unitree_robots import handover_angles, has_g1_waist, known_motors
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import ARCHIVE_ERRORS, MEGABYTE, check_size, read_archive, read_text
from deepmimic.util.imports import import_extra
from deepmimic.util.json_file import Fields

POLICY_FILE, SETTINGS_FILE = Path("exported/policy.onnx"), Path("params/deploy.yaml")
CLIP_RATE = 50  # Frames a second, whatever a clip's file says.
COMMANDS = ("lin_vel_x", "lin_vel_y", "ang_vel_z")
CLIP_ARRAYS = ("joint_pos", "joint_vel", "body_pos_w", "body_quat_w")
MAX_ALIASES = 10  # Each can multiply the size of a YAML file.


def clip_file(name: str) -> Path:
    return SETTINGS_FILE.with_name(f"{name}.npz")


def _read_yaml(path: Path) -> Fields:
    yaml, text = import_extra("yaml", "Unitree's format", "robots"), read_text(path, MEGABYTE)
    try:
        if sum(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text)) > MAX_ALIASES:
            raise ValueError(f"it has over {MAX_ALIASES} aliases")
        content = json.loads(json.dumps(yaml.safe_load(text)))
    except yaml.MarkedYAMLError as error:
        place = f"{path}, line {error.problem_mark.line + 1}"
        raise InputError(f"{place}: not valid YAML ({error.problem})") from None
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: not usable YAML ({cause})") from None
    return Fields(content, str(path))


def _read_inputs(terms: Fields, motors: int) -> dict[str, Input]:
    terms.allow_only(UNITREE_TERMS)
    inputs = {}
    for name in terms.content:
        term, size = terms.child(name), UNITREE_TERMS[name.lower()].size(motors)
        inputs[name.lower()] = Input(
            term.integer("history_length", 1, 1, MAX_HISTORY),
            np.array(term.numbers("scale", size)) if term.get("scale", None) else 1.0,
            term.numbers("clip", 2) if term.get("clip", None) else Input().bounds,
        )
    return inputs


class UnitreeRunner(Runner):
    program = "Unitree's runner"

    def __init__(self, folder: Path, file: OnnxFile, character: Character) -> None:
        self._file, self.path, self.character = file, folder, character
        fields, self.anchor = _read_yaml(folder / SETTINGS_FILE), character.mechanics.anchor
        self._step_seconds = np.float32(
            fields.number("step_dt", low=1 / RATES[1], high=1 / RATES[0])
        )
        self.rate, self.servos = round(1 / float(self._step_seconds), 3), self._read_servos(fields)
        self._names, terms = (
            joint_names(character, self.servos.joints),
            fields.child("observations"),
        )
        self.inputs = _read_inputs(terms, len(self._names))
        file.check_inputs({"obs": [1, self.input_size]}, str(SETTINGS_FILE))
        self._period = np.float32(1)
        if "gait_phase" in terms:
            self._period = np.float32(
                terms.child("gait_phase").child("params").number("period", low=1e-3)
            )
        if "velocity_commands" in terms:
            ranges = fields.child("commands").child("base_velocity").child("ranges")
            self.command_ranges = np.sort([ranges.numbers(key, 2) for key in COMMANDS])
        self.clips = []
        if "motion_command" in terms or "motion_anchor_ori_b" in terms:
            found = sorted(path.stem for path in (folder / SETTINGS_FILE.parent).glob("*.npz"))
            # Only its own clips suit one of our policies.
            self.clips = list(file.clips()) or found
            if not self.clips:
                raise InputError(f"{folder / SETTINGS_FILE.parent}: has no clip as an NPZ file")

    def _read_servos(self, fields: Fields) -> Servos:
        own = servos_of(self.character).joints
        names = joint_names(self.character, own)
        motors, numbers = known_motors(names) or names, fields.numbers("joint_ids_map", len(own))
        joints = {motors.index(name): joint for name, joint in zip(names, own, strict=True)}
        if set(numbers) != joints.keys():
            raise fields.error("joint_ids_map", f"the motors of {self.character.name}, each once")
        ids, action = [*map(int, numbers)], fields.child("actions").child("JointPositionAction")
        for key in ("clip", "joint_ids"):
            if action.get(key, None) is not None:
                raise action.error(key, "null")
        return Servos(
            np.array([joints[number] for number in ids]),
            np.take(fields.numbers("stiffness", len(motors)), ids),
            np.take(fields.numbers("damping", len(motors)), ids),
            np.array(fields.numbers("default_joint_pos", len(ids))),
            np.array(action.numbers("offset", len(ids))),
            np.array(action.numbers("scale", len(ids))),
        )

    @property
    def standing_angles(self) -> Array:
        """A clip takes over from the walking policy."""
        default = self.servos.default
        return handover_angles(self._names, default) if self.clips else default

    def _read_clip(self, clip: int) -> tuple[Array, Array]:
        """Its poses and its rows of `motion_command`."""
        check_size(path := self.path / clip_file(self.clips[clip]), MAX_FILE_SIZE)
        try:
            arrays = read_archive(path, MAX_FILE_SIZE, CLIP_ARRAYS)
            angles, speeds, places, turns = (arrays[key] for key in CLIP_ARRAYS)
            places, turns, count = places[:, 0], turns[:, 0], len(angles)
        except ARCHIVE_ERRORS as error:
            raise InputError(f"{path}: not a clip for Unitree's runner ({brief(error)})") from None
        sizes = (len(self._names), len(self._names), 3, 4)
        for key, own, size in zip(CLIP_ARRAYS, (angles, speeds, places, turns), sizes, strict=True):
            fits = own.shape == (count, size) and 0 < count <= MAX_FRAMES
            if not (fits and own.dtype == np.float32 and arrays[key].flags.c_contiguous):
                raise InputError(
                    f"{path}: {key} must be float32 and row-major, with rows of {size} numbers for each "
                    f"of 1 to {MAX_FRAMES} frames"
                )
        return self._poses(str(path), places, turns, angles), np.hstack([angles, speeds])

    def _frames(self, steps: Array | int, count: int) -> Array:
        """The runner's own sum, with its rounding."""
        frames = np.asarray(steps, np.float32) * self._step_seconds * np.float32(CLIP_RATE)
        return np.minimum(frames.astype(int), count - 1)

    def clip_poses(self, clip: int) -> Array:
        poses = self._read_clip(clip)[0]
        return poses[self._frames(np.arange(len(poses) * self.rate / CLIP_RATE), len(poses))]

    def _begin(self, clip: int, readings: Readings) -> None:
        self._step, self._phase = 0, np.float32(0)
        if self.clips:
            poses, self._commands = self._read_clip(clip)
            bodies = posed(self.character, poses).bodies
            axes = link_frames(self.character, bodies, [0, self.anchor])[1]
            # On a G1 it is the clip's pelvis that is turned to the robot's torso.
            is_g1 = has_g1_waist(self._names, self.character.bodies[self.anchor].name)
            turn = heading_turn(readings.axes[self.anchor], axes[0, 0 if is_g1 else 1])
            self._anchor_axes = turn @ axes[:, 1]

    def _own_terms(self, readings: Readings, command: Array) -> dict[str, Array]:
        # Every reading advances the clock, that of the start too.
        self._phase = (self._phase + self._step_seconds / self._period) % np.float32(1)
        angle = 2 * np.pi * float(self._phase)
        terms = {"gait_phase": np.array([np.sin(angle), np.cos(angle)])}
        if self.command_ranges is not None:
            terms["velocity_commands"] = command.clip(*self.command_ranges.T)
        if self.clips:
            frame = self._frames(self._step, len(self._commands))
            rotation = readings.axes[self.anchor].T @ self._anchor_axes[frame]
            terms["command"] = self._commands[frame]
            terms["motion_anchor_ori_b"] = rotation[:, :2].ravel()
        return terms

    def _infer(self, observation: Array) -> Array:
        self._step, first = self._step + 1, self._file.outputs[0]
        return self._file.run({first: self.servos.joints.shape}, obs=observation)[first]
