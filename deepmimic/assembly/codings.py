"""What a task's policy senses and does, by the names of the codings."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from deepmimic.anim.library import MotionLibrary
from deepmimic.assembly.assets import Assets
from deepmimic.config.schema import Config
from deepmimic.env.tasks.critic_inputs import CriticInputs, ExactInputs
from deepmimic.env.tasks.encoders import NoisyObservations, OffsetMotors
from deepmimic.env.tasks.goals.settings import VELOCITY
from deepmimic.env.tasks.mirroring import action_mirror, any_body_mirror, input_mirror
from deepmimic.env.tasks.observations import CodedInputs
from deepmimic.env.tasks.randomizer import Randomizer
from deepmimic.interfaces.environment import Mirror
from deepmimic.runtime.actions import ActionCoding
from deepmimic.runtime.codings import ExactSensors, mismatch, named_codings
from deepmimic.runtime.inputs.any_body import AnyBodyCoding
from deepmimic.runtime.inputs.clip_tables import ClipTables, build_tables
from deepmimic.runtime.inputs.observations import Observer
from deepmimic.runtime.inputs.robot_codings import (
    ROBOT_OBSERVATIONS,
    RobotActions,
    RobotSensors,
)
from deepmimic.runtime.inputs.walking_codings import WALKING, WalkingObservations


class Codings(NamedTuple):
    inputs: CodedInputs
    actions: ActionCoding
    action_mirror: Callable[[], Mirror | None] | None
    smoothness_growth: float = 1.0
    for_critic: tuple[CriticInputs, ...] = ()


def check_codings(config: Config, assets: Assets) -> None:
    task, character = config.task, assets.character
    if not task.follows_clip and (
        task.observation_coding != "bodies-v1" or task.action_coding == "offset-v1"
    ):
        raise task.error(
            "scene",
            "has no reference, so it needs bodies-v1 observations and actions other than offset-v1",
        )
    if problem := mismatch(task.observation_coding, task.action_coding, character):
        raise task.error("observation_coding", problem)
    if task.walks_by_command != config.has_velocity_goal:
        raise task.error("observation_coding", f"{WALKING} and --goal {VELOCITY} need each other")
    if task.step_weights and not task.walks_by_command:
        raise task.error("step_weights", f"needs --goal {VELOCITY}")
    for key in ("robot_weights", "motor_weights", "leads", "speed_limits"):
        if getattr(task, key) and not character.has_only_hinges:
            raise task.error(key, "is for a robot, all of whose joints are hinges")


def _true_sensors(config: Config, assets: Assets, tables: ClipTables, size: int) -> ExactInputs:
    """All of a robot's, with no errors, whichever its policy has."""
    character = assets.character

    def sensors(own: ClipTables, rows: int) -> RobotSensors:
        return RobotSensors(ROBOT_OBSERVATIONS[0], character, own, ExactSensors(character, rows))

    def for_mirror(library: MotionLibrary, rows: int) -> Observer:
        return sensors(build_tables(character, library, config.physics), rows)

    return ExactInputs(sensors(tables, size), size, partial(input_mirror, character, for_mirror))


def build_codings(config: Config, assets: Assets, randomizer: Randomizer | None) -> Codings:
    """A robot's codings need a `randomizer`."""
    task, character, errors = config.task, assets.character, config.randomness.in_force()
    named = partial(named_codings, task.observation_coding, task.action_coding, character)

    def exact_inputs(library: MotionLibrary, size: int) -> Observer:
        return named(library, config.physics, ExactSensors(character, size))[0]

    inputs: Observer
    sensors, strengths = (
        randomizer or ExactSensors(character),
        randomizer.strengths if randomizer else None,
    )
    inputs, actions = named(assets.library, config.physics, sensors, strengths)
    name, mirror = (
        f"{task.observation_coding} for this character",
        partial(input_mirror, character, exact_inputs),
    )
    if isinstance(inputs, AnyBodyCoding):
        mirror = partial(any_body_mirror, inputs)
    if isinstance(walking := inputs, WalkingObservations):
        of_motors = cache(partial(action_mirror, character, walking.joints))
        return Codings(
            CodedInputs(name, inputs, lambda: walking.mirror(of_motors())), actions, of_motors
        )
    if isinstance(actions, RobotActions):
        of_actions = partial(action_mirror, character, character.motors)
        truth = _true_sensors(config, assets, actions.tables, len(sensors.offsets))
        return Codings(
            CodedInputs(name, inputs, mirror),
            actions,
            of_actions,
            actions.smoothness_growth,
            (truth,),
        )
    for_critic: tuple[CriticInputs, ...] = ()
    if randomizer and (errors.sensor_noise or errors.encoder_offset):
        for_critic = (ExactInputs(inputs, len(randomizer.offsets), mirror),)
        inputs = NoisyObservations(inputs, character, randomizer)
    if randomizer and errors.encoder_offset:
        actions = OffsetMotors(actions, character, randomizer)
    # A policy that knows its clip only by the phase could not tell the clip from its image.
    return Codings(
        CodedInputs(name, inputs, mirror if task.is_general else None),
        actions,
        partial(action_mirror, character, np.s_[:]) if task.action_coding == "offset-v1" else None,
        for_critic=for_critic,
    )
