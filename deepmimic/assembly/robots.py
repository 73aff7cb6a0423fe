"""The parts that a robot adds to the imitation task."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deepmimic.anim.characters.changes import note_once
from deepmimic.anim.robot_speeds import over_speed
from deepmimic.assembly.assets import Assets
from deepmimic.config.schema import Config, Purpose
from deepmimic.env.tasks.robot.randomizer import Randomizer
from deepmimic.env.tasks.robot.reward import RobotReward
from deepmimic.env.tasks.robot.settings import ROBOT_TERMS
from deepmimic.runtime.inputs.clip_tables import build_tables
from deepmimic.runtime.inputs.robot_codings import (
    ONBOARD,
    ROBOT_ACTIONS,
    ROBOT_OBSERVATIONS,
    RobotActions,
    RobotObservations,
)


class RobotParts(NamedTuple):
    randomizer: Randomizer | None = None
    reward: RobotReward | None = None
    observations: RobotObservations | None = None
    actions: RobotActions | None = None


def _reward(config: Config, assets: Assets, size: int) -> RobotReward | None:
    if not (given := config.robot.robot_weights):
        return None
    if len(given) != len(ROBOT_TERMS):
        problem = f"takes one weight for each of {', '.join(ROBOT_TERMS)}"
        raise config.robot.error("robot_weights", problem)
    weights = dict(zip(ROBOT_TERMS, given, strict=True))
    # A robot that cannot know where it is would only be confused by being paid for it.
    if config.task.observation_coding == ONBOARD:
        weights["anchor_position"] = 0.0
    return RobotReward(assets.character, size, weights)


def _warn_of_speeds(assets: Assets) -> None:
    speeds = [
        np.diff(motion.poses[:, 7:], axis=0) / np.diff(motion.times)[:, None]
        for motion in assets.motions
    ]
    if excess := over_speed(assets.character, np.concatenate(speeds)):
        note_once(f"warning: in the motion to be learned, {excess}. A real motor cannot follow.")


def robot_parts(config: Config, assets: Assets, size: int, pushes: bool) -> RobotParts:
    """All None for any other character."""
    task, character = config.task, assets.character
    senses = task.observation_coding in ROBOT_OBSERVATIONS
    if senses != (task.action_coding == ROBOT_ACTIONS):
        raise task.error(
            "observation_coding",
            f"{task.observation_coding} does not go with --action_coding {task.action_coding}",
        )
    if not character.robot:
        problem = f"is for a robot, and {character.name} is not read as one"
        if senses:
            raise task.error("observation_coding", f"{task.observation_coding} {problem}")
        for key in config.robot.places:
            raise config.robot.error(key, problem)
        return RobotParts()
    if config.purpose is Purpose.TRAIN:
        _warn_of_speeds(assets)
    settings = config.robot if pushes else replace(config.robot, shove_speed=None)
    randomizer = Randomizer(settings, character, config.physics, size)
    parts = RobotParts(randomizer, _reward(config, assets, size))
    if not senses:
        return parts
    tables = build_tables(character, assets.library, config.physics)
    return parts._replace(
        observations=RobotObservations(task.observation_coding, character, tables, randomizer),
        actions=RobotActions(character, tables, randomizer),
    )
