"""What a task's policy senses and does, by the names of the codings."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from deepmimic.anim.library import MotionLibrary
from deepmimic.assembly.assets import Assets
from deepmimic.config.schema import Config
from deepmimic.env.tasks.encoders import NoisyObservations, OffsetMotors
from deepmimic.env.tasks.mirroring import action_mirror, input_mirror
from deepmimic.env.tasks.observations import CodedInputs
from deepmimic.env.tasks.random_settings import RandomSettings
from deepmimic.env.tasks.randomizer import Randomizer
from deepmimic.interfaces.environment import Mirror
from deepmimic.runtime.actions import ACTION_CODINGS, ActionCoding
from deepmimic.runtime.inputs.clip_tables import build_tables
from deepmimic.runtime.inputs.observations import ObservationCoding, Observer
from deepmimic.runtime.inputs.robot_codings import (
    ROBOT_ACTIONS,
    ROBOT_OBSERVATIONS,
    RobotActions,
    RobotObservations,
)


class Codings(NamedTuple):
    inputs: CodedInputs
    actions: ActionCoding
    action_mirror: Callable[[], Mirror | None]
    smoothness_growth: float = 1.0


def check_codings(config: Config, assets: Assets) -> None:
    task, character = config.task, assets.character
    senses = task.observation_coding in ROBOT_OBSERVATIONS
    if not task.follows_clip and (
        task.observation_coding != "bodies-v1" or task.action_coding == "offset-v1"
    ):
        raise task.error(
            "scene",
            "has no reference, so it needs bodies-v1 observations and actions other than offset-v1",
        )
    if senses != (task.action_coding == ROBOT_ACTIONS):
        raise task.error(
            "observation_coding",
            f"{task.observation_coding} does not go with --action_coding {task.action_coding}",
        )
    if not character.has_only_hinges:
        problem = (
            f"is for a robot, all of whose joints are hinges. Those of {character.name} are not."
        )
        if senses:
            raise task.error("observation_coding", f"{task.observation_coding} {problem}")
        if task.robot_weights:
            raise task.error("robot_weights", problem)


def _robot_codings(config: Config, assets: Assets, randomizer: Randomizer) -> Codings:
    name, character, physics = config.task.observation_coding, assets.character, config.physics

    def exact_inputs(library: MotionLibrary, size: int) -> Observer:
        no_errors = Randomizer(RandomSettings(), character, physics, size, False)
        return RobotObservations(
            name, character, build_tables(character, library, physics), no_errors
        )

    tables = build_tables(character, assets.library, physics)
    inputs = RobotObservations(name, character, tables, randomizer)
    actions = RobotActions(character, tables, randomizer)
    return Codings(
        CodedInputs(
            f"{name} for this character", inputs, partial(input_mirror, character, exact_inputs)
        ),
        actions,
        partial(action_mirror, character, character.motors),
        actions.smoothness_growth,
    )


def build_codings(config: Config, assets: Assets, randomizer: Randomizer | None) -> Codings:
    """A robot's codings need a `randomizer`."""
    task, character, errors = config.task, assets.character, config.randomness.in_force()
    if randomizer and task.action_coding == ROBOT_ACTIONS:
        return _robot_codings(config, assets, randomizer)
    exact = ObservationCoding(task.observation_coding, character)
    actions = ACTION_CODINGS[task.action_coding](character, assets.library.poses, config.physics)
    inputs: Observer = exact
    if randomizer and (errors.sensor_noise or errors.encoder_offset):
        inputs = NoisyObservations(exact, character, randomizer)
    if randomizer and errors.encoder_offset:
        actions = OffsetMotors(actions, character, randomizer)
    # A policy that knows its clip only by the phase could not tell the clip from its image.
    return Codings(
        CodedInputs(
            f"{task.observation_coding} for this character",
            inputs,
            lambda: input_mirror(character, lambda *_: exact) if task.is_general else None,
        ),
        actions,
        lambda: action_mirror(character, np.s_[:]) if task.action_coding == "offset-v1" else None,
    )
