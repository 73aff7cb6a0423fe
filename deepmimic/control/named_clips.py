"""Clips that a program asks for by name while it runs."""

import os

from deepmimic.anim.character import Character
from deepmimic.anim.motion import Motion
from deepmimic.assembly.assets import Assets
from deepmimic.config.schema import InputSettings
from deepmimic.util.arguments import from_values
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import File
from deepmimic.util.options import read_options


def one_clip(
    clip: File | Motion,
    character: Character,
    place: str,
    take: str | int | None,
    mapping: File | None,
) -> Motion:
    """A clip or a capture, read as `motion_file` is. One that is already loaded passes through."""
    if isinstance(clip, Motion):
        if take is not None or mapping is not None:
            raise InputError(
                f"{place}: this clip is loaded. Give `take` and `mapping` to load_clip."
            )
        if clip.poses.shape[1] != character.pose_size:
            raise InputError(f"{place}: {clip.name} is not a clip for {character.name}")
        return clip
    if not isinstance(clip, str | os.PathLike):
        raise InputError(f"{place}: expected a file, or what load_clip gave, not {brief(clip)}")
    named = from_values({"motion_file": clip, "take": take, "mapping": mapping}, place)
    first, *others = Assets(read_options(InputSettings, named), character).motions
    if others:
        raise InputError(f"{place}: {clip} holds {1 + len(others)} clips. Name one of them.")
    return first
