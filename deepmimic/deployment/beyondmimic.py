"""Runs an ONNX file the way that BeyondMimic's motion_tracking_controller does."""

import bisect

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.deployment.onnx_file import MAX_FRAMES, OnnxFile
from deepmimic.deployment.runner import MAX_HISTORY, RATES, Input, Runner, heading_turn
from deepmimic.deployment.servos import Servos, joint_names
from deepmimic.deployment.simulated_robot import Readings
from deepmimic.deployment.terms import BEYONDMIMIC_TERMS
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.json_file import Fields
from deepmimic.util.quaternions import to_rotations

CONTROLLER_RATE = 50  # Actions a second, in the controller's own settings.


class BeyondMimicRunner(Runner):
    program = "motion_tracking_controller"

    def __init__(self, file: OnnxFile, character: Character) -> None:
        self._file, self.path, self.character = file, file.path, character
        place = f"{file.path}, metadata"
        texts = Fields(file.metadata, place)
        lists = Fields({key: text.split(",") for key, text in file.metadata.items()}, place)
        self.rate = texts.number("actions_per_second", CONTROLLER_RATE, *RATES)
        self.servos, self.inputs = self._read_servos(lists), _read_inputs(lists)
        file.check_inputs({"obs": [1, self.input_size], "time_step": [1, 1]}, "its metadata")
        bodies, anchor = lists.get("body_names"), texts.text("anchor_body_name")
        self.anchor = character.body_id(anchor)
        for name in (anchor, root := character.bodies[0].name):
            if name not in bodies:
                raise lists.error("body_names", f"a list with {name}")
        self._anchor_row, self._root_row = bodies.index(anchor), bodies.index(root)
        self._shapes: dict[str, tuple[int, ...]] = {
            **dict.fromkeys(["actions", "joint_pos", "joint_vel"], self.servos.joints.shape),
            "body_pos_w": (len(bodies), 3),
            "body_quat_w": (len(bodies), 4),
        }
        if named := file.clips():
            self.clips, clips = list(named), named.values()
            self._starts = [clip.integer("start_step") for clip in clips]
            self._lengths = [clip.integer("frames", low=1, high=MAX_FRAMES) for clip in clips]
        else:
            self.clips, self._starts, self._lengths = [file.path.stem], [0], [self._count_frames()]

    def _read_servos(self, lists: Fields) -> Servos:
        names, motors = lists.get("joint_names"), self.character.motors
        known = dict(zip(joint_names(self.character, motors), motors, strict=True))
        for name in names:
            if name not in known:
                raise InputError(
                    f"{self.path}: drives the joint {brief(name)}, which has no motor in {self.character.name}"
                )
        stiffness, damping, default, scale = (
            np.array(lists.numbers(key, len(names)))
            for key in ("joint_stiffness", "joint_damping", "default_joint_pos", "action_scale")
        )
        joints = np.array([known[name] for name in names])
        return Servos(joints, stiffness, damping, default, default, scale)

    def _frame(self, step: int) -> dict[str, Array]:
        return self._file.run(self._shapes, obs=np.zeros(self.input_size), time_step=[step])

    def _count_frames(self) -> int:
        """Other programs' files do not say. They give their last frame for every later step."""
        last = self._frame(MAX_FRAMES)

        def has_ended(step: int) -> bool:
            frame = self._frame(step)
            return all(np.array_equal(frame[key], last[key]) for key in last.keys() - {"actions"})

        return bisect.bisect(range(MAX_FRAMES), False, key=has_ended) + 1

    def clip_poses(self, clip: int) -> Array:
        frames = [self._frame(self._starts[clip] + step) for step in range(self._lengths[clip])]
        places, turns = (
            np.array([frame[key][self._root_row] for frame in frames])
            for key in ("body_pos_w", "body_quat_w")
        )
        angles = np.array([frame["joint_pos"] for frame in frames])
        return self._poses(str(self.path), places, turns, angles)

    def _clip_anchor(self) -> tuple[Array, Array]:
        place, turn = (
            self._outputs[key][self._anchor_row] for key in ("body_pos_w", "body_quat_w")
        )
        if not np.linalg.norm(turn) > 0.5:
            raise InputError(f"{self.path}: its clip has numbers that are not a pose")
        return place, to_rotations(turn).as_matrix()

    def _begin(self, clip: int, readings: Readings) -> None:
        """One call is spent on the clip's first frame, which is then moved to where the robot stands."""
        self._step = self._starts[clip]
        self._infer(np.zeros(self.input_size))
        place, axes = self._clip_anchor()
        self._turn = heading_turn(readings.axes[self.anchor], axes)
        self._shift = readings.places[self.anchor] - self._turn @ place

    def _own_terms(self, readings: Readings, command: Array) -> dict[str, Array]:
        """From the outputs of the last call, and so one frame behind `time_step`."""
        (place, axes), own = self._clip_anchor(), readings.axes[self.anchor]
        way = self._turn @ place + self._shift - readings.places[self.anchor]
        return {
            "command": np.concatenate([self._outputs["joint_pos"], self._outputs["joint_vel"]]),
            "motion_anchor_pos_b": way @ own,
            "motion_anchor_ori_b": (own.T @ self._turn @ axes)[:, :2].ravel(),
        }

    def _infer(self, observation: Array) -> Array:
        self._outputs = self._file.run(self._shapes, obs=observation, time_step=[self._step])
        self._step += 1
        return self._outputs["actions"]


def _read_inputs(lists: Fields) -> dict[str, Input]:
    names, key = lists.get("observation_names"), "observation_history_lengths"
    if len(set(names) & BEYONDMIMIC_TERMS.keys()) < len(names):
        raise lists.error("observation_names", f"some of {', '.join(BEYONDMIMIC_TERMS)}")
    histories = lists.numbers(key, len(names), [1] * len(names))
    if not all(0 <= length <= MAX_HISTORY for length in histories):
        raise lists.error(key, f"from 0 to {MAX_HISTORY}")
    return {name: Input(max(int(own), 1)) for name, own in zip(names, histories, strict=True)}
