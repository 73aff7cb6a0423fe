"""A policy as an ONNX file, with its clips beside it."""

from dataclasses import asdict
from pathlib import Path

from deepmimic.anim.bodies.files import save_clip_of
from deepmimic.assembly.problems import ClipSetup
from deepmimic.config.schema import marked
from deepmimic.export.motion import warn_of_speeds
from deepmimic.export.onnx_graph import write_onnx
from deepmimic.util.errors import InputError
from deepmimic.util.options import Mark
from deepmimic.util.protection import check_output

ONNX_METADATA_VERSION = 1


def export_policy(problem: ClipSetup, path: Path) -> list[Path]:
    """Write the policy as ONNX, and its clips beside it. Returns all the files."""
    spec, config = problem.spec(), problem.config
    policy = problem.policy(spec)
    count = len(problem.assets.motions)
    clips = [path.with_suffix(f".clip{index if count > 1 else ''}.txt") for index in range(count)]
    metadata = {
        "version": ONNX_METADATA_VERSION,
        **{
            key: getattr(config.task, key)
            for key in (
                *marked(Mark.CODING),
                "sync_char_root_pos",
                "sync_char_root_rot",
                "max_drift",
            )
        },
        "goal": config.goal.goal,
        "goal_size": spec.observation.goal_size,
        "height_scan": config.ground.height_scan if spec.observation.scan_size else None,
        "scan_size": spec.observation.scan_size,
        "actions_per_second": config.physics.actions_per_second,
        "clips": [clip.name for clip in clips],
        "bodies": [asdict(body) for body in problem.assets.character.bodies],
    }
    for output in (path, *clips):
        check_output(output)
        if output.exists() and not path.exists():
            raise InputError(
                f"{output}: is not from an earlier export, and would be replaced. Choose another name."
            )
    write_onnx(policy, metadata, path)
    for motion, clip in zip(problem.assets.motions, clips, strict=True):
        save_clip_of(problem.assets.character, motion, clip)
    warn_of_speeds(problem, policy.act)
    return [path, *clips]
