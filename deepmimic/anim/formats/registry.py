"""Which reader and writer a capture file's suffix calls for."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from deepmimic.anim.formats.amc import read_amc
from deepmimic.anim.formats.bvh import read_bvh
from deepmimic.anim.formats.bvh_writer import write_bvh
from deepmimic.anim.formats.choice import Choice, SeveralTakes
from deepmimic.anim.formats.fbx import read_fbx, read_fbx_figure
from deepmimic.anim.formats.fbx_meshes import FbxLayout, fbx_meshes
from deepmimic.anim.formats.gltf import GltfLayout, read_gltf, read_gltf_figure, well_formed
from deepmimic.anim.formats.gltf_meshes import painted
from deepmimic.anim.formats.gltf_surfaces import gltf_surfaces
from deepmimic.anim.formats.gltf_writer import write_glb, write_vrma
from deepmimic.anim.formats.numpy_files import read_npy, read_npz
from deepmimic.anim.formats.pickles import PICKLE_SUFFIXES, pickle_refusal
from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.formats.scene_graph import MESHES
from deepmimic.anim.formats.surface import Surface
from deepmimic.util.errors import InputError

_GLTF = (".glb", ".gltf", ".vrm", ".vrma")
READERS: dict[str, Callable[[Path, Choice], Rig]] = {
    ".bvh": lambda path, _: read_bvh(path),
    ".fbx": read_fbx,
    **dict.fromkeys(_GLTF, read_gltf),
    ".amc": read_amc,
    ".npz": read_npz,
    ".npy": read_npy,
}
# For the formats that can hold a figure and no take.
_FIGURE_READERS: dict[str, Callable[[Path], Rig]] = {
    ".bvh": lambda path: read_bvh(path, least_frames=0).at_rest(),
    ".fbx": read_fbx_figure,
    **dict.fromkeys(_GLTF, read_gltf_figure),
}
_ONE_TAKE_WRITERS = {".bvh": write_bvh, ".vrma": write_vrma}
WRITERS = (".bvh", ".glb", ".vrma")
UNREAD_FORMATS = (".c3d", ".dae", ".blend", ".trc")
HOLD_ONE_TAKE = (".bvh", ".amc")
_STATE_A_RATE = (".bvh", ".fbx")


def is_capture(path: Path) -> bool:
    """Whether the name is that of a capture, not of a clip. A format that we lack is refused."""
    suffix = path.suffix.lower()
    if suffix in UNREAD_FORMATS:
        markers = ", fit a skeleton to its markers" if suffix in (".c3d", ".trc") else ""
        raise InputError(
            f"{path}: {suffix[1:].upper()} is not read. Import it into Blender{markers}, select the "
            "armature and choose File > Export > Motion Capture (.bvh)."
        )
    if suffix in PICKLE_SUFFIXES:
        raise pickle_refusal(path)
    if suffix == ".asf":
        raise InputError(f"{path}: is a skeleton alone. Name an .amc file beside it.")
    return suffix in READERS


def read_rig(path: Path, choice: Choice = Choice()) -> Rig:
    suffix = path.suffix.lower()
    rig = READERS[suffix](path, choice)
    idle = ["take"] if choice.take not in (None, "0") and suffix in HOLD_ONE_TAKE else []
    idle += ["frame_rate"] if choice.frame_rate and suffix in _STATE_A_RATE else []
    notes = [f"--{flag} means nothing for a {suffix} file, and is ignored" for flag in idle]
    return replace(rig, notes=(*rig.notes, *notes))


def take_names(path: Path, choice: Choice = Choice()) -> list[str]:
    """What `Choice.take` must be for each take that moves. It is a number where a name will not do."""
    try:
        name = read_rig(path, replace(choice, take=None)).take
    except SeveralTakes as several:
        return several.takes
    return ["0" if name is None else name]


def read_figure(path: Path, choice: Choice = Choice()) -> Rig:
    """Two frames of the rest pose. Given other frames, it is written as a new take of its file.

    `choice` matters only to arrays, whose bones are measured from a take.
    """
    if not is_capture(path):
        raise InputError(f"{path}: has no rig. Name a GLB, glTF, VRM, FBX or BVH file.")
    if reader := _FIGURE_READERS.get(path.suffix.lower()):
        return reader(path)
    return read_rig(path, replace(choice, take=choice.take or "0")).at_rest()


def read_surfaces(rig: Rig, colored: bool = False) -> list[Surface]:
    """The meshes that the rig's file puts on it. They are plain grey unless `colored`, which decodes images."""
    if isinstance(rig.layout, FbxLayout):
        parts = [
            part for mesh in fbx_meshes(rig, rig.layout, colored).meshes for part in mesh.parts
        ]
        return painted(parts) if colored else [part.surface for part in parts]
    if not isinstance(rig.layout, GltfLayout):
        return []
    with well_formed(rig.layout.file.path):
        return gltf_surfaces(rig, rig.layout, colored)


def check_writable(path: Path, takes: int = 1) -> None:
    if (suffix := path.suffix.lower()) not in WRITERS:
        raise InputError(f"{path}: an animation is written as .bvh or .glb, or for VRM as .vrma")
    if takes > 1 and suffix in _ONE_TAKE_WRITERS:
        raise InputError(
            f"{path}: a {suffix} file holds one take, not {takes}. Name a .glb, or choose one with --take."
        )


def write_rigs(rigs: Sequence[Rig], path: Path) -> None:
    """Takes of one source, in their own units and axes. `anim.animations` prepares any rig for any format."""
    check_writable(path, len(rigs))
    if len({(rig.source, type(rig.layout)) for rig in rigs}) != 1:
        raise InputError(f"{path}: the takes of one file must come from one file")
    if writer := _ONE_TAKE_WRITERS.get(path.suffix.lower()):
        writer(rigs[0], path)
    else:
        write_glb(rigs, path)


def write_rig(rig: Rig, path: Path) -> None:
    write_rigs([rig], path)


def left_behind(rig: Rig, path: Path) -> list[str]:
    """A line about what the rig's file holds, and a file of that name would not."""
    stays = isinstance(rig.layout, GltfLayout) and path.suffix.lower() in (".glb", ".vrma")
    if stays or not rig.extras:
        return []
    written, lacking = "the skeleton's motion alone", list(rig.extras)
    if isinstance(rig.layout, FbxLayout) and path.suffix.lower() == ".glb":
        meshes, missed = fbx_meshes(rig, rig.layout)
        written = "the figure with its meshes" if meshes else written
        lacking = missed + [extra for extra in lacking if extra != MESHES]
    return [f"written: {written}, without the source's {' and '.join(lacking)}"] if lacking else []
