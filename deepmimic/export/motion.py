"""A policy's motion in PyBullet, as a clip and against its motors' limits."""

import contextlib
import itertools
from pathlib import Path

import numpy as np

from deepmimic.anim.animations import write_animation
from deepmimic.anim.clip_files import write_clip
from deepmimic.anim.formats.registry import is_capture, read_rig
from deepmimic.anim.ground_contact import lifted
from deepmimic.anim.motion import Motion
from deepmimic.anim.retarget.back_to_rig import clip_on_rig
from deepmimic.anim.retarget.figures import clip_on_figure
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import retarget
from deepmimic.anim.robot_speeds import over_speed
from deepmimic.assembly.problems import ClipSetup
from deepmimic.control.switching import TOUR_SECONDS, Switcher
from deepmimic.env.batch_env import FIRST
from deepmimic.env.rollout import from_start
from deepmimic.interfaces.environment import End
from deepmimic.interfaces.rollout import Act
from deepmimic.physics.engines.bullet.engine import BulletEngine
from deepmimic.physics.world import World
from deepmimic.util.arrays import Array
from deepmimic.util.errors import note

LOOP_SECONDS = 10.0


def _record(problem: ClipSetup, act: Act, seconds: float) -> tuple[Array, Array, End]:
    """Poses and velocities from the clip's start on, and how the episode ended."""
    with contextlib.closing(problem.test_env(1, test_seconds=seconds)) as env:
        ends, engine = from_start(env, act, problem.config.run.rand_seed), env.engine
        rows = [np.c_[engine.pose, engine.velocity]]
        for end in ends:
            rows.append(rows[-1] if end == End.EXPLODED else np.c_[engine.pose, engine.velocity])
    poses, velocities = np.hsplit(np.vstack(rows), [problem.assets.character.pose_size])
    return poses.copy(), velocities, end


def simulate(problem: ClipSetup, seconds: float | None) -> tuple[Motion, End]:
    """From the clip's start, and how it ended. Without `seconds`, a clip that ends is played whole."""
    motions = problem.assets.motions
    endless = any(motion.loops for motion in motions) or not problem.config.task.follows_clip
    seconds = seconds or (LOOP_SECONDS if endless else max(motion.length for motion in motions) + 1)
    poses, _, end = _record(problem, problem.policy(problem.spec()).act, seconds)
    times = np.arange(len(poses)) / problem.config.physics.actions_per_second
    return Motion("the simulation", times, poses, False), end


def warn_of_speeds(problem: ClipSetup, act: Act, seconds: float = LOOP_SECONDS) -> None:
    """If the policy asks more than the motors can give, in `seconds` or until it falls."""
    if (character := problem.assets.character).mechanics.column("speed_limit").any():
        _, velocities, _ = _record(problem, act, seconds)
        if excess := over_speed(character, velocities[:-1, 6:]):
            note(f"warning: under this policy, {excess}. A real motor cannot follow.")


def write_simulation(problem: ClipSetup, motion: Motion, path: Path) -> None:
    """If `path` is an animation: on the character's own rig, or else on that of the capture that it follows.

    With neither, it is on the character's bodies.
    """
    inputs, character = problem.config.inputs, problem.assets.character
    source = inputs.motion_file
    if character.robot:
        write_clip(character, motion, path)
        return
    if is_capture(path) and (rig := inputs.character_files) and is_capture(rig) and rig != source:
        take = clip_on_figure(character, motion, rig, source.stem if source else "simulation")
        for line in write_animation(take, path):
            note(line)
        return
    if is_capture(path) and source and is_capture(source) and problem.config.task.follows_clip:
        given = Overrides.of(inputs)
        fitted = retarget(read_rig(source, inputs), character, given)
        for line in write_animation(clip_on_rig(character, fitted, motion), path, given):
            note(line)
        return
    if is_capture(path) and is_capture(
        gone := problem.config.remembered.get("motion_file", Path())
    ):
        gone = problem.config.remembered.get("mapping", gone) if gone.exists() else gone
        note(f"{gone} is gone, so the motion is written on the character's own bodies.")
    write_clip(character, motion, path)


def simulate_skills(switcher: Switcher, seconds: float | None) -> Motion:
    """Each skill in turn, a loop for TOUR_SECONDS. Without `seconds`, once, in up to a minute each."""
    rate, names = switcher.physics.actions_per_second, switcher.skills
    waiting = itertools.cycle([*names[1:], names[0]]) if seconds else iter(names[1:])
    with contextlib.closing(BulletEngine(World(switcher.character, switcher.physics), 1)) as engine:
        switcher.reset()
        pose, velocity = switcher.reference_state()
        engine.set_state(FIRST, lifted(switcher.character, pose[None]), velocity[None])
        poses, steps = [engine.pose[0].copy()], 0
        while len(poses) <= (seconds or 60 * len(names)) * rate:
            steps = 0 if switcher.pending else steps + 1
            if steps > TOUR_SECONDS * rate:
                if (name := next(waiting, None)) is None:
                    break
                switcher.switch(name)
                steps = 0
            engine.step(switcher.act(engine.pose[0], engine.velocity[0])[None], FIRST)
            if not np.isfinite(engine.pose).all():
                break
            poses.append(engine.pose[0].copy())
    if switcher.pending and not seconds:
        note(f"The moment to switch to {switcher.pending} never came.")
    return Motion("the simulation", np.arange(len(poses)) / rate, np.array(poses), False)
