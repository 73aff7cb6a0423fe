"""Clips of what the roaming controller asks for, so that the general policy has practised it."""

import math
from collections.abc import Iterator

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.live.gait import MAX_SPEED, Command
from deepmimic.anim.live.roaming import Roaming, stock_repertoire
from deepmimic.anim.motion import Motion

RATE = 30
RANDOM_CLIPS, RANDOM_SECONDS = 20, 16
STANDING_SHARE = 0.25


def _recorded(roaming: Roaming, name: str, seconds: float, random: np.random.Generator) -> Motion:
    poses, due = [], random.uniform(0, 2)
    for frame in range(round(seconds * RATE)):
        if frame > due * RATE:
            speed = random.uniform(0, MAX_SPEED) * (random.random() > STANDING_SHARE)
            turn = random.uniform(-math.pi, math.pi) * random.choice([0, 0.3, 1])
            roaming.command = Command(roaming.command.heading + turn, speed)
            due += random.uniform(1.5, 4)
        roaming.plan()
        poses.append(roaming.timeline.window()[0])
        roaming.timeline.advance()
    return Motion(name, np.arange(len(poses)) / RATE, np.array(poses), False)


def roaming_clips(character: Character, performed: list[Motion]) -> Iterator[Motion]:
    """Under random commands: alone, after each get-up, and around each of the clips `performed`."""
    random, repertoire = np.random.default_rng(0), stock_repertoire(character)

    def fresh() -> Roaming:
        return Roaming(character, repertoire, RATE, 2)

    for index in range(RANDOM_CLIPS):
        yield _recorded(fresh(), f"roam_{index}", RANDOM_SECONDS, random)
    for index, motion in enumerate([repertoire.face_up, repertoire.face_down] * 3):
        roaming = fresh()
        roaming.get_up(motion.poses[0])
        yield _recorded(roaming, f"roam_getup_{index}", motion.length + 2, random)
    for index, motion in enumerate(performed):
        roaming = fresh()
        before = _recorded(roaming, "", 0.7, random).poses
        roaming.perform(motion)
        after = _recorded(roaming, "", motion.length + 3, random).poses
        poses = np.vstack([before, after])
        yield Motion(f"roam_perform_{index}", np.arange(len(poses)) / RATE, poses, False)
