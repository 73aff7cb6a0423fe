"""An exported ONNX file, open in ONNX Runtime, and what we add to its metadata."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.deployment.terms import layout
from deepmimic.runtime.stored_inputs import character_content, read_character
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.files import MEGABYTE, read_bytes
from deepmimic.util.imports import import_extra
from deepmimic.util.json_file import Fields

VERSION = 1  # Of all that stands under OUR_KEY and LAYOUT_KEY.
OUR_KEY, LAYOUT_KEY = "deepmimic_robot", "observation_layout"
MAX_FILE_SIZE = 512 * MEGABYTE
MAX_FRAMES = 30_000  # Of all the clips of one policy. Each takes about 9 kB of a G1's file.


def our_metadata(
    character: Character, histories: Mapping[str, int], clips: list[dict[str, Any]]
) -> dict[str, str]:
    """The robot's runners read none of this. It lets people read `obs`, and `play` run the file alone."""
    ours = {"version": VERSION, "clips": clips, "robot": character_content(character)}
    return {
        LAYOUT_KEY: json.dumps(layout(histories, len(character.motors))),
        OUR_KEY: json.dumps(ours),
    }


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rpartition(" : ")[2][:200]


class OnnxFile:
    def __init__(self, path: Path) -> None:
        runtime = import_extra("onnxruntime", "Running a robot's ONNX file", "robots")
        runtime.disable_telemetry_events()
        options, content = runtime.SessionOptions(), read_bytes(path, MAX_FILE_SIZE)
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            self._session = runtime.InferenceSession(content, options, ["CPUExecutionProvider"])
            self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
            self.inputs = {own.name: own.shape for own in self._session.get_inputs()}
            self.outputs = [own.name for own in self._session.get_outputs()]
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise InputError(f"{path}: not a usable ONNX file ({_first_line(error)})") from None
        self.path = path
        self.ours = self._our_fields()

    def _our_fields(self) -> Fields | None:
        """None for another program's file, or for one that version 0.4.0 wrote."""
        if OUR_KEY not in self.metadata:
            return None
        place = f"{self.path}, metadata {OUR_KEY}"
        try:
            content = json.loads(self.metadata[OUR_KEY])
        except (ValueError, RecursionError):
            raise InputError(f"{place}: not valid JSON") from None
        fields = Fields(content, place)
        if (version := fields.integer("version", low=1)) > VERSION:
            raise InputError(f"{place}: version {version} needs a newer deepmimic")
        return fields

    def clips(self) -> dict[str, Fields]:
        """By name, for one of our files."""
        listed = self.ours.children("clips") if self.ours and self.ours.get("clips") else []
        for clip in listed:
            if not re.fullmatch(r"\w{1,200}", clip.text("name")):  # It may name a file.
                raise clip.error("name", "letters, digits and underscores")
        return {clip.text("name"): clip for clip in listed}

    def robot(self) -> Character:
        """The one that the policy was trained on."""
        if not self.ours:
            raise InputError(
                f"{self.path}: does not hold its robot. Name the robot with --character_files."
            )
        content = self.ours.child("robot").content
        try:
            if not (character := read_character(content)).robot:
                raise ValueError("it has no motors")
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"{self.ours.place}: its robot is damaged ({error})") from None
        return character

    def check_inputs(self, shapes: dict[str, list[int]], source: str) -> None:
        """`source` is what gives those shapes."""
        if self.inputs != shapes:
            found, wanted = (
                ", ".join(f"{name} {shape}" for name, shape in own.items())
                for own in (self.inputs, shapes)
            )
            raise InputError(f"{self.path}: takes {found[:200]}, but {source} gives {wanted}")

    def run(self, shapes: Mapping[str, tuple[int, ...]], **inputs: Any) -> dict[str, Array]:
        """One row in, and one row out of each output in `shapes`."""
        rows = {name: np.array([values], np.float32) for name, values in inputs.items()}
        try:
            found = [np.asarray(own, float) for own in self._session.run(list(shapes), rows)]
        except Exception as error:
            raise InputError(f"{self.path}: cannot be run ({_first_line(error)})") from None
        for (name, shape), values in zip(shapes.items(), found, strict=True):
            if values.shape != (1, *shape):
                raise InputError(
                    f"{self.path}: its output {name} has the shape {list(values.shape)}, not {[1, *shape]}"
                )
        return {name: values[0] for name, values in zip(shapes, found, strict=True)}
