"""Having MuJoCo compile an MJCF file, so that its defaults, includes and attachments all hold."""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple

from deepmimic.util.errors import InputError
from deepmimic.util.files import MEGABYTE, read_text
from deepmimic.util.protection import protect

MAX_FILE_SIZE = 16 * MEGABYTE


class DrawnMesh(NamedTuple):
    geom: int
    scale: tuple[float, ...]
    path: Path


def _named_files(mujoco: Any, spec: Any, path: Path, text: str) -> list[Path]:
    """All that the file pulls in: assets, and other MJCF files with theirs."""
    folder = path.absolute().parent
    files = [
        folder / spec.meshdir / asset.file for asset in spec.meshes + spec.hfields + spec.skins
    ]
    for texture in spec.textures:
        files += [folder / spec.texturedir / name for name in (texture.file, *texture.cubefiles)]
    if re.search(r"<(include|model)\b", text):
        files += map(Path, mujoco.mju_getXMLDependencies(str(path.absolute())))
    return [file for file in files if file.is_file()]


def _adds_mass(mujoco: Any, spec: Any, geom: Any) -> bool:
    always = spec.compiler.inertiafromgeom == mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_TRUE
    weight = geom.density if math.isnan(geom.mass) else geom.mass
    return weight > 0 and (always or not geom.parent.explicitinertial)


def _compile(mujoco: Any, path: Path, text: str) -> tuple[Any, list[DrawnMesh]]:
    # MuJoCo parses only a name that ends in .xml, and seeks all else beside that name.
    name = f"{path.name}.xml"
    spec = mujoco.MjSpec.from_file(str(path.absolute().with_name(name)), {name: text.encode()})
    files = _named_files(mujoco, spec, path, text)
    protect(*files)
    spec.compiler.discardvisual = False
    meshes = {mesh.name or Path(mesh.file).stem: mesh for mesh in spec.meshes}
    paired = {name for pair in spec.pairs for name in (pair.geomname1, pair.geomname2)}
    drawn = []
    for geom in spec.geoms:
        collides = geom.contype or geom.conaffinity or geom.name in paired
        if geom.meshname in meshes and not collides and not _adds_mass(mujoco, spec, geom):
            if (mesh := meshes[geom.meshname]).file:
                parts = Path(mesh.file).parts
                found = (file for file in files if file.parts[-len(parts) :] == parts)
                beside = path.absolute().parent / spec.meshdir / mesh.file
                drawn.append(
                    (geom, mesh.scale.copy(), beside if beside in files else next(found, beside))
                )
            geom.meshname, geom.type, geom.size = "", mujoco.mjtGeom.mjGEOM_SPHERE, [1e-3] * 3
    for unused in meshes.keys() - {geom.meshname for geom in spec.geoms}:
        spec.delete(meshes[unused])
    model = spec.compile()
    return model, [DrawnMesh(geom.id, tuple(scale), file) for geom, scale, file in drawn]


def compile_mjcf(mujoco: Any, path: Path) -> tuple[Any, list[DrawnMesh]]:
    """The model lacks the meshes that are only drawn, which take most of the time and may be missing."""
    text = read_text(path, MAX_FILE_SIZE, "replace")  # Comments may be in any encoding.
    try:
        return _compile(mujoco, path, text)
    except (ValueError, mujoco.FatalError) as error:
        cause = " ".join(str(error).removeprefix("Error: ").split())
        cause = cause.replace(f"{path.name}.xml", path.name)
        raise InputError(f"{path}: MuJoCo cannot read it ({cause})") from None
