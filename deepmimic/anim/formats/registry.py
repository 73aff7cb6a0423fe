"""Which reader and writer a capture file's suffix calls for."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from deepmimic.anim.formats.bvh import read_bvh, write_bvh
from deepmimic.anim.formats.rig import Rig
from deepmimic.util.errors import InputError


class CaptureFormat(NamedTuple):
    read: Callable[[Path], Rig]
    write: Callable[[Rig, Path], None]


FORMATS = {".bvh": CaptureFormat(read_bvh, write_bvh)}
UNREAD_FORMATS = (".fbx", ".c3d", ".glb", ".gltf", ".dae", ".blend", ".amc", ".trc")


def is_capture(path: Path) -> bool:
    """Whether the name is that of a capture, not of a clip. A format that we lack is refused."""
    suffix = path.suffix.lower()
    if suffix in UNREAD_FORMATS:
        markers = ", fit a skeleton to its markers" * (suffix in (".c3d", ".trc"))
        raise InputError(
            f"{path}: {suffix[1:].upper()} is not read. Import it into Blender{markers}, select the "
            "armature and choose File > Export > Motion Capture (.bvh)."
        )
    return suffix in FORMATS


def read_rig(path: Path) -> Rig:
    """In the file's own units and axes."""
    return FORMATS[path.suffix.lower()].read(path)


def write_rig(rig: Rig, path: Path) -> None:
    """In the rig's own units and axes."""
    FORMATS[path.suffix.lower()].write(rig, path)
