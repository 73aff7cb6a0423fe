"""The copy of a user's file that the page loads: one GLB that refers to nothing else, with all three gaits."""

import contextlib
import io
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from deepmimic.anim.animations import write_animations
from deepmimic.anim.formats.choice import choose_take
from deepmimic.anim.formats.gltf import GltfLayout, well_formed
from deepmimic.anim.formats.gltf_editor import edited_source
from deepmimic.anim.formats.gltf_file import GltfFile
from deepmimic.anim.formats.gltf_take import Take
from deepmimic.anim.formats.registry import read_figure, read_rig, read_surfaces, take_names
from deepmimic.anim.retarget.back_to_rig import footing_of
from deepmimic.anim.retarget.figures import clip_on_figure
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import retarget
from deepmimic.anim.retarget.pose_fitting import PoseFitter
from deepmimic.anim.rig_bodies import RigBody
from deepmimic.anim.rig_editing import closed
from deepmimic.export.web.gaits import GAITS, stock_cycle, take_for
from deepmimic.util.errors import InputError, brief, note

SUFFIXES = (".glb", ".gltf", ".vrm", ".fbx")
# three.js reads these only with decoders that the page does not have.
_COMPRESSIONS = {"KHR_draco_mesh_compression": "Draco", "KHR_texture_basisu": "KTX2"}


class PageModel(NamedTuple):
    takes: list[str]
    gaits: dict[str, int]  # The take of each.
    floor: float  # The height on which the takes stand, in the file's units.


def _check_uncompressed(file: GltfFile) -> None:
    for extension, name in _COMPRESSIONS.items():
        if extension in file.content.get("extensionsUsed", []):
            raise InputError(f"{file.path}: is compressed with {name}. Export it uncompressed.")


@contextlib.contextmanager
def as_gltf(path: Path, given: Overrides, scratch: Path) -> Iterator[Path]:
    """The file itself, or an FBX's figure and takes as a GLB in the folder `scratch`.

    A refusal of that GLB names the user's file.
    """
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(
            f"{path}: a page needs a character with a mesh, in a GLB, glTF, VRM or FBX file. To put this "
            f"take on one, run `simulate {path.name} --onto hero.glb -o both.glb` and export that."
        )
    if is_gltf := path.suffix.lower() != ".fbx":
        with well_formed(path):
            _check_uncompressed(GltfFile.read(path))
    figure = read_figure(path)
    if not read_surfaces(figure):
        raise InputError(f"{path}: has a skeleton but no mesh on it, so a page would show nothing.")
    if is_gltf:
        yield path
        return
    try:
        names = take_names(path, given)
    except InputError as error:
        note(f"{error} The page has only the built-in takes.")
        names = []
    takes = [read_rig(path, replace(given, take=name)) for name in names]
    converted = scratch / path.with_suffix(".glb").name
    for line in write_animations(takes or [replace(figure, take="Rest pose")], converted, given):
        note(line)
    try:
        yield converted
    except InputError as error:
        raise InputError(str(error).replace(str(converted), str(path))) from None


def _names(file: GltfFile) -> list[str]:
    takes = file.content.get("animations", [])
    return [str(take.get("name") or f"Take {number}") for number, take in enumerate(takes)]


def _own_gaits(file: GltfFile, chosen: Mapping[str, str], source: Path) -> dict[str, int]:
    names, gaits = _names(file), {}
    moving = [Take(file, number).moves() for number in range(len(names))]
    for gait in GAITS:
        # A pose will do for standing.
        usable = [
            name if own or gait == "idle" else "" for name, own in zip(names, moving, strict=True)
        ]
        if gait in chosen:
            gaits[gait] = choose_take(source, names, moving, chosen[gait])
        elif (number := take_for(gait, usable)) is not None:
            gaits[gait] = number
    return gaits


def _make_self_contained(file: GltfFile, layout: GltfLayout, source: Path) -> None:
    """An image that could not be packed turns white, or the page would ask for it by its path or address."""
    for number, image in enumerate(images := file.content.get("images", [])):
        if not image.get("uri", "data:").startswith("data:"):
            uri = layout.file.content["images"][number]["uri"]
            note(
                f"warning: {source}: the image {brief(uri)} is not in its folder, and is left out."
            )
            Image.new("RGB", (1, 1), "white").save(white := io.BytesIO(), "PNG")
            file.add_image(white.getvalue(), "image/png")
            images[number] = images.pop()


def _floor(gltf: Path, body: RigBody, gaits: Mapping[str, int], given: Overrides) -> float:
    """In the body's metres: that of the file's own walk or idle, or else of its rest pose."""
    take = gaits.get("walk", gaits.get("idle"))
    rig = body.rig if take is None else read_rig(gltf, replace(given, take=str(take)))
    given = given.keeping("first_frame", "last_frame", "glitches", "tilt")
    fitted = retarget(rig, body.character, given, None, as_it_is=True)
    return float(footing_of(PoseFitter(body.character), fitted).floor)


def write_model(
    source: Path, body: RigBody, given: Overrides, chosen: Mapping[str, str], output: Path
) -> PageModel:
    """`body` is that of the user's `source` as a glTF file. `chosen` has the takes that they name for gaits."""
    layout, character = body.rig.layout, body.character
    assert isinstance(layout, GltfLayout)
    gltf = layout.file.path
    with well_formed(source):
        gaits = _own_gaits(layout.file, chosen, source)
    floor, added = _floor(gltf, body, gaits, given), []
    for gait in (missing := [gait for gait in GAITS if gait not in gaits]):
        cycle, name = stock_cycle(gait, character), f"{gait.capitalize()} (built in)"
        try:
            added.append(closed(clip_on_figure(character, cycle, gltf, name, given.mapping, floor)))
        except InputError as error:
            flags = " and ".join(f"--{gait}" for gait in missing)
            raise InputError(f"{error}. Name takes of its own with {flags}.") from None
    with well_formed(source):
        layouts = [rig.layout for rig in added if isinstance(rig.layout, GltfLayout)]
        file = edited_source(added, layouts, output) if added else layout.file.packed(output.parent)
        _make_self_contained(file, layout, source)
        for number, node in enumerate(file.content["nodes"]):
            node["name"] = node.get("name") or f"node{number}"  # As the bundle has it.
    file.write(output)
    names = _names(file)
    gaits |= {gait: names.index(str(rig.take)) for gait, rig in zip(missing, added, strict=True)}
    return PageModel(names, {gait: gaits[gait] for gait in GAITS}, floor / body.metres)
