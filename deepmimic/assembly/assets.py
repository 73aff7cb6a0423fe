"""The character, the clips and the terrain that the settings name, each read once."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from deepmimic.anim.character import Character
from deepmimic.anim.characters.load import HUMANOID, load_character
from deepmimic.anim.clip_sets import Sources, clip_sources, load_sources, sources_digest
from deepmimic.anim.formats.registry import is_capture
from deepmimic.anim.library import MotionLibrary, build_library
from deepmimic.anim.motion import Motion, fingerprint, fits
from deepmimic.config.robots import has_no_robot
from deepmimic.config.schema import STORED, InputSettings
from deepmimic.env.scene.course import Terrain
from deepmimic.env.scene.terrain_files import load_terrain
from deepmimic.models.model_file import Model
from deepmimic.models.stored_inputs import same_bodies
from deepmimic.util.errors import InputError
from deepmimic.util.resources import DATA, is_packaged


class Assets:
    def __init__(
        self, inputs: InputSettings, stored: Model | None, terrain: Path | None = None
    ) -> None:
        self._inputs, self._stored, self._terrain = inputs, stored, terrain
        self.report: list[str] = []  # The importer's, once `motions` has been read.

    def _stored_copy(self, key: str, field: str) -> Any:
        if not (copy := getattr(self._stored, field, None)):
            raise self._inputs.error(
                key, f"is {STORED}, but there is no model that holds its {field}"
            )
        return copy

    @cached_property
    def character(self) -> Character:
        inputs = self._inputs
        if inputs.character_files != STORED:
            path = inputs.character_files or DATA / HUMANOID
            return load_character(path, inputs.char_ctrl_files, has_no_robot(self._stored))
        if inputs.char_ctrl_files:
            raise inputs.error(
                "char_ctrl_files", "needs the character's own file. Name it with --character_files."
            )
        return self._stored_copy("character_files", "character")

    @cached_property
    def _sources(self) -> Sources:
        if (path := self._inputs.motion_file) is None:
            raise InputError(
                "Name a clip with --motion_file, an argument file with --arg_file, or an id with --env."
            )
        sources, stored = [] if path == STORED else clip_sources(path), self._stored
        if (
            stored
            and "clip_files" not in stored.record
            and stored.settings.get("motion_file") == str(path)
            and path.is_dir()
        ):
            return [
                source for source in sources if source[0].suffix == ".txt"
            ]  # All that version 0.3 took.
        return sources

    @cached_property
    def digest(self) -> Any:
        """Of the clips' files."""
        return (
            sources_digest(self._sources, self._inputs.choice)
            if self._sources
            else self._stored and self._stored.record.get("clip_files")
        )

    def _is_stored(self) -> bool:
        """Whether the model holds what these files gave. A later importer might not give it again."""
        stored, path = self._stored, self._sources[0][0]
        if not (stored and stored.clips) or (
            stored.character and not same_bodies(stored.character, self.character)
        ):
            return False
        named_then = is_capture(path) and path.name in str(stored.record.get("commands"))
        return stored.record.get("clip_files", named_then and self.digest) == self.digest

    @cached_property
    def motions(self) -> list[Motion]:
        if self._sources and not self._is_stored():
            motions, self.report = load_sources(self._sources, self.character, self._inputs.choice)
            return motions
        motions = self._stored_copy("motion_file", "clips")
        if not all(fits(motion, self.character) for motion in motions):
            raise InputError(f"{motions[0].name}: its clip is not for {self.character.name}")
        names = [str(path) for path, _ in self._sources]
        return [
            replace(motion, name=name) for motion, name in zip(motions, names, strict=False)
        ] or motions

    @cached_property
    def library(self) -> MotionLibrary:
        return build_library(self.character, self.motions)

    @cached_property
    def terrain(self) -> Terrain | None:
        return load_terrain(self._terrain) if self._terrain else None

    @property
    def has_props(self) -> bool:
        return bool(self.terrain and self.terrain.props)

    @property
    def are_packaged(self) -> bool:
        """Whether every installation has the clips."""
        files = [self._inputs.motion_file or STORED, *(path for path, _ in self._sources)]
        return all(map(is_packaged, files))

    def identity(self) -> dict[str, Any]:
        """What a model records so that it is never replayed on something else."""
        return {
            "bodies": [body.name for body in self.character.bodies],
            "clips": fingerprint(self.motions),
            "clip_files": self.digest,
            "loops": [motion.loops for motion in self.motions],
            "weights": [motion.weight for motion in self.motions],
        }
