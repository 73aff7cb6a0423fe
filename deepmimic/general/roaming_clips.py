"""Clips of what the roaming controller asks for, so that the general policy has practised it."""

import math
from collections.abc import Callable

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.live.roaming import Roaming, stock_repertoire
from deepmimic.anim.live.steering import MAX_SPEED, Command
from deepmimic.anim.motion import Motion

RATE = 30
RANDOM_CLIPS, CLIMBING_CLIPS, RANDOM_SECONDS = 44, 18, 16
STANDING_SHARE, FACING_SHARE = 0.2, 0.35  # Of the commands.
Commander = Callable[[Roaming, np.random.Generator], None]


def _anywhere(roaming: Roaming, random: np.random.Generator) -> None:
    speed = random.uniform(0, MAX_SPEED) * (random.random() > STANDING_SHARE)
    turn = random.uniform(-math.pi, math.pi) * random.choice([0, 0.3, 1])
    roaming.command = Command(roaming.heading + turn, speed)
    if random.random() < FACING_SHARE:
        # Keys give straight back, straight aside and diagonals, and a stick all that is between.
        keyed = random.choice([-2, -2, -1, 1, 2, 2, 3, -3, 4, 4]) * math.pi / 4
        bearing = keyed if random.random() < 0.6 else random.uniform(-math.pi, math.pi)
        facing = roaming.heading + turn * (random.random() < 0.4)
        roaming.command = Command(facing + bearing, speed * random.choice([0.4, 1]), facing=facing)
    roaming.gait.roughness = min(2 * random.random(), 1) * (random.random() < 0.3)


def _upstairs(roaming: Roaming, random: np.random.Generator) -> None:
    speed = random.triangular(0.35, 0.6, 1.2) * (random.random() > 0.06)
    roaming.command = Command(random.normal(0, 0.2), speed)
    roaming.gait.roughness = float(random.random() < 0.9)


def _recorded(
    roaming: Roaming,
    name: str,
    seconds: float,
    random: np.random.Generator,
    command: Commander = _anywhere,
) -> Motion:
    poses, due = [], random.uniform(0, 2) if command is _anywhere else 0.0
    for frame in range(round(seconds * RATE)):
        if frame > due * RATE:
            command(roaming, random)
            due += random.uniform(1.5, 4)
        roaming.plan()
        poses.append(roaming.timeline.window()[0])
        roaming.timeline.advance()
    return Motion(name, np.arange(len(poses)) / RATE, np.array(poses), False)


def climbing_clips(character: Character) -> list[Motion]:
    """Slow and nearly straight, with high steps."""
    random, repertoire = np.random.default_rng(1), stock_repertoire(character)
    return [
        _recorded(
            Roaming(character, repertoire, RATE, 2),
            f"climb_{index}",
            RANDOM_SECONDS,
            random,
            _upstairs,
        )
        for index in range(CLIMBING_CLIPS)
    ]


def roaming_clips(
    character: Character, performed: list[Motion]
) -> tuple[list[Motion], list[Motion]]:
    """Under random commands: first alone, and then after each get-up and around each of the clips `performed`."""
    random, repertoire = np.random.default_rng(0), stock_repertoire(character)

    def fresh() -> Roaming:
        return Roaming(character, repertoire, RATE, 2)

    going = [
        _recorded(fresh(), f"roam_{index}", RANDOM_SECONDS, random) for index in range(RANDOM_CLIPS)
    ]
    others = []
    for index, motion in enumerate([repertoire.face_up, repertoire.face_down] * 10):
        roaming = fresh()
        roaming.get_up(motion.poses[0])
        others.append(_recorded(roaming, f"roam_getup_{index}", motion.length + 1.5, random))
    for index, motion in enumerate(performed):
        roaming = fresh()
        before = _recorded(roaming, "", 0.7, random).poses
        roaming.perform(motion)
        poses = np.vstack([before, _recorded(roaming, "", motion.length + 3, random).poses])
        others.append(Motion(f"roam_perform_{index}", np.arange(len(poses)) / RATE, poses, False))
    return going, others
