"""What lies between one character and a policy's network, built from the names that the policy records."""

from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.library import MotionLibrary
from deepmimic.interfaces.spaces import ObservationSpace
from deepmimic.physics.rates import Physics
from deepmimic.physics.terrain.ground import FLOOR, Ground
from deepmimic.runtime.actions import ACTION_CODINGS, ActionCoding
from deepmimic.runtime.inputs.clip_tables import build_tables
from deepmimic.runtime.inputs.height_scan import FOOTFALLS, HEIGHT_SCANS, HeightScan
from deepmimic.runtime.inputs.observations import ObservationCoding
from deepmimic.runtime.inputs.robot_codings import (
    ROBOT_ACTIONS,
    ROBOT_OBSERVATIONS,
    RobotActions,
    RobotObservations,
)
from deepmimic.runtime.layout import Layout, joined
from deepmimic.runtime.references.clip_reference import ClipReference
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
    """Implements `SensorErrors` for one character whose readings are taken as they come."""

    def __init__(self, character: Character) -> None:
        self.offsets = np.zeros((1, len(character.driven)))

    def add_noise(self, ids: Array, sizes: Array, observations: Array) -> None:
        pass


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
        self.clips = ClipReference(character, library, 1, slides, turns, physics, level, drift)
        self.observer: ObservationCoding | RobotObservations
        self.actions: ActionCoding
        self.tables = self.scan = None
        if (observation in ROBOT_OBSERVATIONS) != (action == ROBOT_ACTIONS):
            raise InputError(f"{observation} observations do not go with {action} actions")
        if action == ROBOT_ACTIONS:
            if not character.has_only_hinges:
                raise InputError(
                    f"{character.name}: {action} actions need joints that are all hinges"
                )
            self.tables, exact = build_tables(character, library, physics), ExactSensors(character)
            self.observer = RobotObservations(observation, character, self.tables, exact)
            self.actions = RobotActions(character, self.tables, exact)
        else:
            self.observer = ObservationCoding(observation, character)
            self.actions = ACTION_CODINGS[action](character, library.poses, physics)
        if scan in HEIGHT_SCANS:
            self.scan = HeightScan(character, ground, self.clips if scan == FOOTFALLS else None)

    @property
    def layout(self) -> Layout:
        return joined(self.observer.layout, self.scan.layout if self.scan else [])

    @property
    def space(self) -> ObservationSpace:
        return self.scan.extend(self.observer.space) if self.scan else self.observer.space
