"""Writing a rig in whichever format of animation a file's name says."""

from pathlib import Path

from deepmimic.anim.formats.gltf_writer import is_vrm_animation
from deepmimic.anim.formats.registry import left_behind, write_rig
from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import understood
from deepmimic.anim.retarget.vrm_humanoid import as_vrm_humanoid


def write_animation(rig: Rig, path: Path, given: Overrides = Overrides()) -> list[str]:
    """Returns a line on what the new file lacks of the source. `given` is what the user said of that."""
    suffix = path.suffix.lower()
    if suffix == ".vrma" and not is_vrm_animation(rig):
        rig = as_vrm_humanoid(*understood(rig, given))
    elif suffix == ".glb" and not (rig.up and rig.metres):  # That format states both.
        rig = understood(rig, given)[0]
    write_rig(rig, path)
    return left_behind(rig, path)
