"""Choosing the runner for an exported file or folder."""

from pathlib import Path

from deepmimic.anim.character import Character
from deepmimic.deployment.beyondmimic import BeyondMimicRunner
from deepmimic.deployment.onnx_file import OnnxFile
from deepmimic.deployment.runner import Runner
from deepmimic.deployment.unitree import POLICY_FILE, SETTINGS_FILE, UnitreeRunner
from deepmimic.util.errors import InputError


def open_export(path: Path, character: Character | None = None) -> Runner:
    """A BeyondMimic file, or a folder for Unitree's runner or the policy in one.

    `character` takes the place of the robot that the file holds.
    """
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder")
    if path.is_dir():
        for part in (POLICY_FILE, SETTINGS_FILE):
            if not (path / part).is_file():
                raise InputError(
                    f"{path}: has no {part}, so it is not a folder for Unitree's runner. "
                    "For a run's folder, give --model_files before it."
                )
        file = OnnxFile(path / POLICY_FILE)
        return UnitreeRunner(path, file, character or file.robot())
    if path.suffix.lower() != ".onnx":
        raise InputError(
            f"{path}: is neither an ONNX file nor a folder for Unitree's runner. "
            "Name a model with --model_files, a clip with --motion_file, or an argument file with --arg_file."
        )
    file = OnnxFile(path)
    if "time_step" in file.inputs:
        return BeyondMimicRunner(file, character or file.robot())
    if "obs" not in file.inputs:
        raise InputError(
            f"{path}: is not a policy for a robot's runner. Export one with --format beyondmimic or unitree."
        )
    if not ((folder := path.absolute().parent.parent) / SETTINGS_FILE).is_file():
        raise InputError(f"{path}: is for Unitree's runner, and needs ../{SETTINGS_FILE} too")
    return UnitreeRunner(folder, file, character or file.robot())
