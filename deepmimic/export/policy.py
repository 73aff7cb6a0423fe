"""Taking a result away: the simulated motion, or the policy itself."""

import contextlib
from dataclasses import asdict
from pathlib import Path

import numpy as np

from deepmimic.anim.motion import Motion, save_motion
from deepmimic.assembly.assets import Request
from deepmimic.assembly.environments import build_task, fitted_policy
from deepmimic.config.schema import AMP_SCENES, CODING_KEYS
from deepmimic.env.batch_env import FIRST
from deepmimic.evaluation.scores import standard_env
from deepmimic.export.onnx_graph import write_onnx
from deepmimic.interfaces.environment import ACTIONS_PER_SECOND, End

ONNX_METADATA_VERSION = 1


def simulate(request: Request, seconds: float | None) -> tuple[Motion, bool]:
    """The policy's motion in PyBullet from the clip's start, and whether a fall cut it short.

    Without `seconds`, a clip that loops is played for 10 s and any other to its end.
    """
    seconds = seconds or (
        10.0
        if request.motions[0].loops or request.settings.scene in AMP_SCENES
        else request.motions[0].length + 1
    )
    with contextlib.closing(standard_env(request, 1, seconds)) as env:
        policy = fitted_policy(request, env.spec)
        random = np.random.default_rng(request.settings.rand_seed)
        observations, end = env.reset(FIRST, random, phases=np.zeros(1)), End.RUNNING
        poses = [env.engine.pose[0].copy()]
        while end == End.RUNNING:
            observations, _, (end,) = env.step(policy.act(observations), FIRST)
            poses.append(poses[-1] if end == End.EXPLODED else env.engine.pose[0].copy())
    times = np.arange(len(poses)) / ACTIONS_PER_SECOND
    return Motion("the simulation", times, np.array(poses), False), end in (End.FAIL, End.EXPLODED)


def export_policy(request: Request, path: Path) -> list[Path]:
    """Write the policy as ONNX, and its clips beside it. Returns all the files."""
    spec, settings = build_task(request, 1).spec, request.settings
    policy = fitted_policy(request, spec)
    count = len(request.motions)
    clips = [path.with_suffix(f".clip{index if count > 1 else ''}.txt") for index in range(count)]
    metadata = {
        "version": ONNX_METADATA_VERSION,
        **{
            key: getattr(settings, key)
            for key in (*CODING_KEYS, "sync_char_root_pos", "sync_char_root_rot")
        },
        "goal": settings.goal,
        "goal_size": spec.observation.goal_size,
        "actions_per_second": ACTIONS_PER_SECOND,
        "clips": [clip.name for clip in clips],
        "bodies": [asdict(body) for body in request.character.bodies],
    }
    write_onnx(policy, metadata, path)
    for motion, clip in zip(request.motions, clips, strict=True):
        save_motion(motion, clip)
    return [path, *clips]
