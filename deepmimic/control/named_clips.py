"""Clips that a program asks for by name while it runs."""

import os

from deepmimic.anim.character import Character
from deepmimic.anim.clip_sets import load_motions
from deepmimic.anim.motion import Motion
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import File
from deepmimic.util.resources import find


def one_clip(clip: File | Motion, character: Character, place: str) -> Motion:
    """A clip or a capture, found as `motion_file` is. One that is already loaded passes through."""
    if isinstance(clip, Motion):
        return clip
    if not isinstance(clip, str | os.PathLike):
        raise InputError(f"{place}: expected a file, or what load_clip gave, not {brief(clip)}")
    first, *others = load_motions(find(os.fspath(clip), "motions", None, place), character)
    if others:
        raise InputError(f"{place}: {clip} holds {1 + len(others)} clips. Name one of them.")
    return first
