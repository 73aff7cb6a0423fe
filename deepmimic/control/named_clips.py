"""Clips that a controller is given by name."""

import os
from dataclasses import replace

from deepmimic.anim.character import Character
from deepmimic.anim.formats.registry import is_capture
from deepmimic.anim.motion import Motion
from deepmimic.assembly.assets import Assets
from deepmimic.config.schema import Config, InputSettings
from deepmimic.util.arguments import from_values
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import File
from deepmimic.util.options import read_options
from deepmimic.util.resources import search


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


def gait_takes(config: Config, character: Character) -> dict[str, Motion]:
    """Those of `idle`, `walk` and `run` that the settings name."""
    rig, takes = config.inputs.character_files, {}
    for key in config.gait.places:
        argument = getattr(config.gait, key)
        name, *take = argument.words
        file = search(name, "motions", argument.file)
        if not (file and file.is_file()):
            if take or not (rig and is_capture(rig)):
                raise config.gait.error(
                    key,
                    f"names no file with {brief(name)}. A take's name alone needs its rig as "
                    "--character_files.",
                )
            file, take = rig, [name]
        chosen = take[0] if take else None
        motion = one_clip(file, character, argument.place, chosen, config.inputs.mapping)
        takes[key] = replace(motion, name=", take ".join([str(file), *take]))
    return takes
