"""The clips and the terrain that the settings name for a character, each read once."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from deepmimic.anim.bodies.builder import MeasuredBody
from deepmimic.anim.bodies.layout import has_humanoid_layout
from deepmimic.anim.bodies.transfer import on_body
from deepmimic.anim.character import Character
from deepmimic.anim.clip_sets import Sources, clip_sources, load_sources, sources_digest
from deepmimic.anim.formats.choice import CHOICE_KEYS
from deepmimic.anim.formats.registry import HOLD_ONE_TAKE, is_capture
from deepmimic.anim.formats.robot_clips import is_robot_clip
from deepmimic.anim.leads.leading import with_leads
from deepmimic.anim.library import MotionLibrary, build_library
from deepmimic.anim.motion import Motion, fingerprint, fits
from deepmimic.config.inputs import named_terrain
from deepmimic.config.saving import trained_sources
from deepmimic.config.schema import InputSettings
from deepmimic.models.migrations import has_read, sources_as_trained
from deepmimic.models.model_file import SavedModel
from deepmimic.physics.terrain.course import Terrain
from deepmimic.physics.terrain.terrain_files import TerrainFile, build_terrain
from deepmimic.runtime.stored_inputs import same_bodies
from deepmimic.util.communicator import is_first_rank
from deepmimic.util.errors import InputError, note
from deepmimic.util.options import STORED
from deepmimic.util.resources import is_packaged


class Assets:
    def __init__(
        self,
        inputs: InputSettings,
        character: Character,
        stored: SavedModel | None = None,
        terrain: Path | None = None,
        loop_seconds: float | None = None,
    ) -> None:
        """With `loop_seconds`, the clips get leads from and to standing, and a loop lasts that long."""
        self.character, self._loop_seconds = character, loop_seconds
        self._inputs, self._stored, self._terrain = inputs, stored, terrain
        self.report: list[str] = []  # The importer's, once `motions` has been read.

    @cached_property
    def _sources(self) -> Sources:
        if (path := self._inputs.motion_file) is None:
            raise InputError(
                "Name a clip with --motion_file, an argument file with --arg_file, or an id with --env."
            )
        sources, stored = [] if path == STORED else clip_sources(path), self._stored
        return (
            sources_as_trained(sources, path, stored.settings, stored.record) if stored else sources
        )

    @cached_property
    def digest(self) -> Any:
        """Of the clips' files."""
        if self._sources:
            return sources_digest(self._sources, self._inputs)
        return self._stored and self._stored.record.get("clip_files")

    @property
    def _stored_clips(self) -> list[Motion]:
        """Those that suit the character."""
        stored = self._stored
        if not stored or (stored.character and not same_bodies(stored.character, self.character)):
            return []
        has_other_leads = stored.record.get("loop_seconds") not in (None, self._loop_seconds)
        return [] if has_other_leads else stored.clips or []

    def _is_stored(self) -> bool:
        """Whether the model holds what these files gave. A later importer might not give it again."""
        stored, first = self._stored, self._sources[0][0]
        return bool(stored and self._stored_clips and has_read(stored.record, first, self.digest))

    def _stored_members(self) -> list[Motion]:
        """What the model holds of these files, if they are some of an unchanged set that it learned."""
        stored, clips = self._stored, self._stored_clips
        if not stored or len(clips) <= len(self._sources):
            return []
        trained = trained_sources(stored)
        by_file = {file.resolve(): clip for (file, _), clip in zip(trained, clips, strict=False)}
        if not all(file.resolve() in by_file for file, _ in self._sources):
            return []
        if stored.record.get("clip_files") != sources_digest(trained, self._inputs):
            return []
        return [
            replace(by_file[file.resolve()], name=str(file), weight=weight)
            for file, weight in self._sources
        ]

    def _check_choice(self) -> None:
        """Of what the user has chosen from the files, as against what the model brings."""
        inputs, files = self._inputs, [file for file, _ in self._sources]
        saved = self._stored.settings if self._stored else {}
        robots = [file for file in files if is_robot_clip(file, self.character)]
        captures = [file for file in files if is_capture(file) and file not in robots]
        has_takes = any(file.suffix.lower() not in HOLD_ONE_TAKE for file in captures)
        if inputs.take not in (None, saved.get("take")) and not has_takes:
            raise inputs.error(
                "take",
                f"chooses among the takes of one file, and {inputs.motion_file} has none to choose "
                "from. Name one clip of a set with --motion_file.",
            )
        for key in CHOICE_KEYS if not (captures or robots) and is_first_rank() else ():
            if getattr(inputs, key) and key not in saved:
                idle = inputs.error(key, f"means nothing for {inputs.motion_file}, and is ignored.")
                note(str(idle))

    @cached_property
    def motions(self) -> list[Motion]:
        """As the task plays them, and as a model stores them."""
        if self._loop_seconds is None:
            return self.bare_motions
        led = [
            with_leads(self.character, motion, self._loop_seconds) for motion in self.bare_motions
        ]
        self.report += [f"warning: {words}" for _, words in led if words]
        return [motion for motion, _ in led]

    @cached_property
    def bare_motions(self) -> list[Motion]:
        """As their files have them, unless a model's copy stands in."""
        self._check_choice()
        if self._sources and not self._is_stored():
            if members := self._stored_members():
                return members
            motions, self.report = load_sources(self._sources, self.character, self._inputs)
            return motions
        if not (motions := (self._stored and self._stored.clips) or []):
            raise self._inputs.error(
                "motion_file", f"is {STORED}, but there is no model that holds its clips"
            )
        if not all(fits(motion, self.character) for motion in motions):
            raise InputError(f"{motions[0].name}: its clip is not for {self.character.name}")
        own = self._stored and self._stored.character
        if own and isinstance(self.character, MeasuredBody) and has_humanoid_layout(own):
            motions = [on_body(self.character, motion, own) for motion in motions]
        names = [str(path) for path, _ in self._sources]
        return [
            replace(motion, name=name) for motion, name in zip(motions, names, strict=False)
        ] or motions

    @cached_property
    def library(self) -> MotionLibrary:
        return build_library(self.character, self.motions)

    @cached_property
    def terrain_file(self) -> TerrainFile | None:
        return named_terrain(self._terrain, self._stored)

    @cached_property
    def terrain(self) -> Terrain | None:
        return build_terrain(self.terrain_file) if self.terrain_file else None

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
        } | ({"loop_seconds": self._loop_seconds} if self._loop_seconds else {})
