"""Exporting for a robot: write the files aside, try them in MuJoCo, and only then put them in their place."""

import contextlib
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from deepmimic.assembly.problems import ClipSetup
from deepmimic.deployment.check import TRIALS, check
from deepmimic.deployment.onnx_file import OnnxFile
from deepmimic.deployment.opening import open_export
from deepmimic.deployment.unitree import POLICY_FILE, SETTINGS_FILE, clip_file
from deepmimic.export.beyondmimic import beyondmimic_advice, write_beyondmimic
from deepmimic.export.robot_clips import EmbeddedClip, check_tracking, embedded_clips
from deepmimic.export.unitree import unitree_advice, write_unitree_clips, write_unitree_walking
from deepmimic.util.errors import InputError, note, say
from deepmimic.util.files import replacing
from deepmimic.util.imports import import_extra
from deepmimic.util.options import Group, boolean, number, option
from deepmimic.util.protection import check_output, is_protected, protecting_inputs

BEYONDMIMIC, UNITREE = ROBOT_FORMATS = ("beyondmimic", "unitree")
LONGER = "Train it for longer"
AGAIN = "Its clip has no lead-in from standing and no lead-out. Train it again with them"


@dataclass(frozen=True)
class RobotOptions(Group):
    HEADING = "Exporting for a robot, with --format beyondmimic or unitree"

    clip: list[str] | None = option(
        None,
        lambda given: given.words,
        "Export only these of the policy's clips, by name or by number from 1 (default: all).",
    )
    trials: int = option(
        TRIALS,
        number(1, 1000, True),
        f"How many times to try each clip in MuJoCo before writing it (default: {TRIALS}).",
    )
    unsafe: bool = option(
        False, boolean, "Write the policy even if it falls or passes a motor's limit in a trial."
    )


def _earlier_files(folder: Path) -> set[Path]:
    """Those that an earlier export wrote there."""
    with contextlib.suppress(InputError), protecting_inputs():
        if (file := OnnxFile(folder / POLICY_FILE)).ours:
            return {POLICY_FILE, SETTINGS_FILE, *map(clip_file, file.clips())}
    return set()


def _plan_folder(scratch: Path, folder: Path) -> tuple[dict[Path, Path], list[Path]]:
    """Where each file goes, and the earlier export's clips that would not suit the new policy."""
    parts = sorted(path.relative_to(scratch) for path in scratch.rglob("*") if path.is_file())
    earlier = _earlier_files(folder)
    for part in parts:
        if os.path.lexists(folder / part) and part not in earlier:
            raise InputError(
                f"{folder / part}: is not from an earlier export, and would be replaced. Choose another folder."
            )
    stale = [folder / part for part in earlier - {*parts} if not is_protected(folder / part)]
    return {scratch / part: folder / part for part in parts}, stale


def _try(written: Path, path: Path, options: RobotOptions, cure: str) -> None:
    runner = open_export(written)
    say(f"Trying it in MuJoCo from standing, the way that {runner.program} runs it.")
    faults = []
    for outcome in check(runner, options.trials):
        say("\n".join(outcome.lines()))
        place = f"in {outcome.name} " * (len(runner.clips) > 1)
        faults += [f"{place}it {' and '.join(found)}"] if (found := outcome.faults()) else []
    if faults and options.unsafe:
        note(f"warning: do not run {path} on a robot: {'; '.join(faults)}.")
    elif faults:
        raise InputError(
            f"{path}: was not written, because {'; '.join(faults)}. "
            f"{cure}, or give --unsafe to write it anyway."
        )


def _clips(
    problem: ClipSetup, form: str, seconds: float | None, options: RobotOptions
) -> list[EmbeddedClip]:
    """Those to embed: none for a policy that walks by command."""
    model = problem.config.model
    assert model
    if not problem.config.has_velocity_goal:
        check_tracking(problem, form)
        return embedded_clips(problem, options.clip, seconds)
    if form != UNITREE:
        raise InputError(
            f"{model.path}: walks by command, and BeyondMimic's controller only follows clips. "
            f"Use --format {UNITREE}."
        )
    if seconds or options.clip:
        raise InputError(f"{model.path}: walks by command, so it takes no --clip or --seconds")
    return []


def export_for_robot(
    problem: ClipSetup, form: str, path: Path, seconds: float | None, options: RobotOptions
) -> None:
    """`form` is one of `ROBOT_FORMATS`. Prints the trials' results. A refusal leaves all files as they were."""
    problem.policy(problem.spec())
    for module in ("onnx", "onnxruntime"):
        import_extra(module, f"--format {form}", "robots")
    clips = _clips(problem, form, seconds, options)
    with tempfile.TemporaryDirectory() as aside:
        if form == BEYONDMIMIC:
            write_beyondmimic(problem, clips, written := Path(aside, "policy.onnx"))
            moves, stale, advice = {written: path}, list[Path](), beyondmimic_advice(problem, clips)
        else:
            written = Path(aside)
            if clips:
                write_unitree_clips(problem, clips, written)
            else:
                write_unitree_walking(problem, written)
            (moves, stale), advice = _plan_folder(written, path), unitree_advice(problem, clips)
        for target in moves.values():
            check_output(target)
        _try(written, path, options, AGAIN if clips and not problem.config.has_leads else LONGER)
        with contextlib.ExitStack() as stack:  # None takes its place until all are copied.
            for source, target in moves.items():
                shutil.copyfile(source, stack.enter_context(replacing(target)))
    for file in stale:
        file.unlink(missing_ok=True)
    say(f"Wrote {path}")
    for line in advice:
        (note if line.startswith("warning") else say)(line)
