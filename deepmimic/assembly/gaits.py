"""The clips of a robot that walks by command: a gait in the style of those that the settings name."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from deepmimic.anim.characters.load import HUMANOID
from deepmimic.anim.clip_sets import load_sources
from deepmimic.anim.gaits.cycles import Walker, gait_clips
from deepmimic.anim.gaits.grid import FRAMES
from deepmimic.anim.motion import Motion, read_clip
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import retarget_clip
from deepmimic.anim.rig_bodies import read_character_file
from deepmimic.assembly.assets import Assets
from deepmimic.config.schema import Config, Purpose
from deepmimic.env.tasks.goals.settings import VELOCITY
from deepmimic.models.migrations import has_read
from deepmimic.runtime.codings import mismatch
from deepmimic.runtime.inputs.robot_codings import ROBOT_ACTIONS
from deepmimic.runtime.inputs.walking_codings import WALKING
from deepmimic.util.errors import InputError
from deepmimic.util.resources import DATA, is_packaged

GAIT_KEYS = "max_command", "gait_period"
MAX_STYLES = 32


class GaitAssets(Assets):
    """A model always holds its gait, since its policy would fail on one that was fitted otherwise."""

    def __init__(self, config: Config) -> None:
        assert config.character
        super().__init__(config.inputs, config.character, config.stored, config.ground.terrain)
        self._config = config

    @property
    def are_packaged(self) -> bool:
        return False

    def _trained_gait(self) -> list[Motion] | None:
        """The model's own, unless it is to be fine-tuned on another."""
        config, stored = self._config, self._stored
        if not (stored and stored.record.get("goal") == VELOCITY):
            return None
        for key in GAIT_KEYS:
            value = getattr(config.goal, key)
            if np.array_equal(value, stored.settings.get(key, getattr(type(config.goal), key))):
                continue
            if config.purpose is not Purpose.TRAIN:
                raise config.goal.error(key, f"is fixed by the gait of {stored.path}")
            return None
        if self._sources and not has_read(stored.record, self._sources[0][0], self.digest):
            return None
        return self._stored_clips if config.purpose is Purpose.TRAIN else stored.clips

    def _style(self, path: Path, weight: float) -> Motion:
        if not (is_packaged(path) and path.name.startswith(Path(HUMANOID).stem)):
            (motion,), lines = load_sources([(path, weight)], self.character, self._inputs)
            self.report += lines
            return motion
        human = read_character_file(DATA / HUMANOID)
        try:
            fitted = retarget_clip(read_clip(path, human), human, self.character, Overrides())
        except InputError as error:
            raise InputError(f"{error}\nName a clip of its own gait with --motion_file.") from None
        return replace(fitted.motion, weight=weight)

    @cached_property
    def motions(self) -> list[Motion]:
        config, rate = self._config, self._config.physics.actions_per_second
        if mismatch(WALKING, ROBOT_ACTIONS[0], self.character):
            raise config.goal.error(
                "goal", f"{VELOCITY} is for a robot. Name one with --character_files, such as g1."
            )
        if len(config.goal.max_command) != 3:
            raise config.goal.error("max_command", "takes three numbers: vx, vy and the yaw rate")
        if gait := self._trained_gait():
            return gait
        if not 0 < len(self._sources) <= MAX_STYLES:
            raise config.inputs.error(
                "motion_file", f"must name 1 to {MAX_STYLES} clips for a new gait"
            )
        self._check_choice()
        walker = Walker(self.character)
        # An even number of actions, so that the left foot's step is the right one's mirror image.
        steps = 2 * round((config.goal.gait_period or walker.usual_period) * rate / 2)
        counts = [steps] if config.goal.gait_period else range(steps, 2 * steps // 3, -2)
        styles = [self._style(*source) for source in self._sources if source[1]]
        periods = [max(count, FRAMES // 2) / rate for count in counts or [0]]
        return gait_clips(walker, styles, np.array(config.goal.max_command), periods)
