"""Writing rigs in whichever format of animation a file's name says."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from deepmimic.anim.formats.gltf_writer import fullest, is_vrm_animation
from deepmimic.anim.formats.registry import check_writable, left_behind, write_rigs
from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import understood
from deepmimic.anim.retarget.vrm_humanoid import as_vrm_humanoid


def write_animations(rigs: Sequence[Rig], path: Path, given: Overrides = Overrides()) -> list[str]:
    """Takes of one source as one file. Returns a line on what it lacks of the source.

    `given` is what the user said of the source.
    """
    check_writable(path, len(rigs))
    suffix, rig = path.suffix.lower(), fullest(rigs)
    if suffix == ".vrma" and not is_vrm_animation(rig):
        rigs = [as_vrm_humanoid(*understood(rig, given))]
    elif suffix == ".glb" and not (rig.up and rig.metres):  # That format states both.
        rig = understood(rig, given)[0]
        rigs = [replace(own, up=rig.up, metres=rig.metres) for own in rigs]
    write_rigs(rigs, path)
    extras = dict.fromkeys(extra for own in rigs for extra in own.extras)
    return left_behind(replace(fullest(rigs), extras=tuple(extras)), path)


def write_animation(rig: Rig, path: Path, given: Overrides = Overrides()) -> list[str]:
    return write_animations([rig], path, given)
