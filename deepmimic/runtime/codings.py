"""What lies between one character and a policy's network, built from the names that the policy records."""

from typing import NamedTuple

import numpy as np

from deepmimic.anim.bodies.layout import has_humanoid_layout
from deepmimic.anim.character import Character
from deepmimic.anim.library import MotionLibrary
from deepmimic.interfaces.spaces import ObservationSpace
from deepmimic.physics.rates import Physics
from deepmimic.physics.terrain.ground import FLOOR, Ground
from deepmimic.runtime.actions import ACTION_CODINGS, ActionCoding
from deepmimic.runtime.inputs.any_body import AnyBodyCoding
from deepmimic.runtime.inputs.balance import build_balance
from deepmimic.runtime.inputs.balanced_codings import BalancedActions, BalancedObservations
from deepmimic.runtime.inputs.clip_tables import build_tables
from deepmimic.runtime.inputs.height_scan import HEIGHT_SCANS, HeightScan
from deepmimic.runtime.inputs.observations import ANY_BODY_CODING, ObservationCoding
from deepmimic.runtime.inputs.robot_codings import (
    BALANCED,
    ROBOT_ACTIONS,
    ROBOT_OBSERVATIONS,
    RobotActions,
    RobotObservations,
    SensorErrors,
)
from deepmimic.runtime.inputs.walking_codings import WALKING, WalkingActions, WalkingObservations
from deepmimic.runtime.layout import Layout, joined
from deepmimic.runtime.references.clip_reference import ClipReference
from deepmimic.runtime.references.gait_reference import GaitReference
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError


class Conventions(NamedTuple):
    """The settings that a policy depends on, under the names of their flags."""

    observation_coding: str
    action_coding: str
    height_scan: str
    follows_clip: bool
    sync_char_root_pos: bool
    sync_char_root_rot: bool
    max_drift: float  # Metres, or 0 for none.


class ExactSensors:
    """Implements `SensorErrors` for characters whose readings are taken as they come."""

    def __init__(self, character: Character, size: int = 1) -> None:
        self.offsets = np.zeros((size, len(character.driven)))

    def add_noise(self, ids: Array, sizes: Array, observations: Array) -> None:
        pass


def plain_observer(
    name: str, character: Character, strengths: Array | None = None
) -> ObservationCoding:
    """Any but a robot's."""
    if name == ANY_BODY_CODING:
        return AnyBodyCoding(character, strengths)
    return ObservationCoding(name, character)


def named_codings(
    observation: str,
    action: str,
    character: Character,
    library: MotionLibrary,
    physics: Physics,
    errors: SensorErrors,
    strengths: Array | None = None,
) -> tuple[ObservationCoding | RobotObservations | WalkingObservations, ActionCoding]:
    """Only a robot's codings read `errors`, and only `AnyBodyCoding` reads `strengths`."""
    if action not in ROBOT_ACTIONS:
        actions = ACTION_CODINGS[action](character, library.poses, physics)
        return plain_observer(observation, character, strengths), actions
    if observation == WALKING:
        return WalkingObservations(character, errors), WalkingActions(character, errors)
    tables = build_tables(character, library, physics)
    if action == BALANCED:
        balance = build_balance(character, library, physics)
        inputs = BalancedObservations(observation, character, tables, errors, balance)
        return inputs, BalancedActions(character, tables, errors, inputs.added)
    return RobotObservations(observation, character, tables, errors), RobotActions(
        character, tables, errors
    )


def mismatch(observation: str, action: str, character: Character) -> str:
    """Why that observation coding cannot be used, if it cannot."""
    if (observation in (*ROBOT_OBSERVATIONS, WALKING)) != (action in ROBOT_ACTIONS):
        return f"{observation} does not go with --action_coding {action}"
    if action in ROBOT_ACTIONS and not character.has_only_hinges:
        return f"{observation} is for a robot, all of whose joints are hinges. Those of {character.name} are not."
    if observation == ANY_BODY_CODING and not has_humanoid_layout(character):
        return f"{observation} is for a body with the stock humanoid's joints, which {character.name} lacks."
    return ""


class PlayerCodings:
    """Training uses the same classes, so the two cannot differ. The clips stand on `level`."""

    def __init__(
        self,
        conventions: Conventions,
        character: Character,
        library: MotionLibrary,
        physics: Physics,
        ground: Ground = FLOOR,
        level: Ground = FLOOR,
    ) -> None:
        observation, action, scan, _, slides, turns, drift = conventions
        self.clips = (
            GaitReference(character, library, 1, physics, level)
            if observation == WALKING
            else ClipReference(character, library, 1, slides, turns, physics, level, drift)
        )
        if problem := mismatch(observation, action, character):
            raise InputError(problem)
        self.strengths = np.ones((1, len(character.driven)))  # As the policy is told them.
        self.observer, self.actions = named_codings(
            observation,
            action,
            character,
            library,
            physics,
            ExactSensors(character),
            self.strengths,
        )
        self.tables = self.actions.tables if isinstance(self.actions, RobotActions) else None
        observer = self.observer
        self.balance = observer.balance if isinstance(observer, BalancedObservations) else None
        self.scan = None
        if scan in HEIGHT_SCANS:
            self.scan = HeightScan(scan, character, ground, self.clips)

    @property
    def layout(self) -> Layout:
        return joined(self.observer.layout, self.scan.layout if self.scan else [])

    @property
    def space(self) -> ObservationSpace:
        return self.scan.extend(self.observer.space) if self.scan else self.observer.space
