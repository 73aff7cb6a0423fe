"""Which body is simulated: the rig's own, unless the user names another."""

from pathlib import Path

from deepmimic.anim.bodies.files import clip_owner, read_clip_for
from deepmimic.anim.bodies.layout import has_humanoid_layout
from deepmimic.anim.character import Character
from deepmimic.anim.formats.registry import is_capture, read_rig
from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.retarget.pipeline import joint_roles, rig_of_motion
from deepmimic.anim.rig_bodies import body_of, fit_body, read_character_file
from deepmimic.simulation.options import SimulateOptions
from deepmimic.util.errors import InputError


def named_body(options: SimulateOptions) -> Character | None:
    if not options.character_files:
        return None
    if not has_humanoid_layout(character := read_character_file(options.character_files)):
        raise InputError(
            f"{options.character_files}: simulate needs the stock humanoid's joints and kinds of shape, "
            "as a body that is fitted to a rig has them"
        )
    return character


def read_take(path: Path, options: SimulateOptions) -> Rig:
    """A clip stands for an animation of its character's own bodies."""
    if is_capture(path):
        return read_rig(path, options)
    character = named_body(options) or clip_owner(path)
    return rig_of_motion(character, read_clip_for(path, character))


def bodies_for(path: Path, rig: Rig, options: SimulateOptions) -> tuple[Character, Character]:
    """The body that the take is read on, and the one that is simulated. They differ only for another rig."""
    named = named_body(options)
    if not is_capture(path):
        own = named or clip_owner(path)
    elif named and not options.onto:
        own = named
    else:
        own = body_of(rig, joint_roles(rig, options)).character
    return own, named or (fit_body(options.onto).character if options.onto else own)
