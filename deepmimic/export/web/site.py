"""From a rigged character to a folder with its page."""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path

from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.rig_bodies import fit_body
from deepmimic.export.game_bundle import write_game_bundle
from deepmimic.export.rig_map import GameRig
from deepmimic.export.web.building import built_files, check_tools
from deepmimic.export.web.folder import exported_before, write_site
from deepmimic.export.web.model import PageModel, as_gltf, write_model
from deepmimic.util.errors import note
from deepmimic.util.resources import DATA, WEB


def _page_files() -> dict[str, bytes]:
    paths = [WEB / "index.html", WEB / "README.txt", WEB / "deepmimic.js", *WEB.glob("page/*.*")]
    files = {path.relative_to(WEB).as_posix(): path for path in paths} | {
        "licences/deepmimic.txt": WEB / "LICENSE.txt",
        "licences/policy.txt": DATA / "policies/CREDITS.txt",
    }
    return {name: path.read_bytes() for name, path in files.items()}


def _measured_bones(game: GameRig) -> dict[str, int | list[int]]:
    """Those by which the page finds out how a take travels. Its pelvis carries the whole body."""
    rig, roles = game.rig, game.body.roles
    pelvis = rig.fork(rig.fork(roles["left_hip"], roles["right_hip"]), roles["chest"])
    bones = list(game.bones)
    feet = [bones.index(roles[f"{side}_ankle"]) for side in ("left", "right")]
    return {"pelvis": bones.index(pelvis), "feet": feet}


def export_site(
    source: Path,
    folder: Path,
    model: Path | None = None,
    mapping: Path | None = None,
    height: float | None = None,
    gaits: Mapping[str, str] | None = None,
) -> tuple[GameRig, PageModel]:
    """`gaits` may name the takes for "idle", "walk" and "run". For the rest, see `export_game_bundle`."""
    check_tools()
    exported_before(folder)
    given = Overrides(mapping=mapping)
    with tempfile.TemporaryDirectory() as scratch, as_gltf(source, given, Path(scratch)) as gltf:
        body = fit_body(gltf, mapping, height)
        glb, bundle = Path(scratch, "site/character.glb"), Path(scratch, "site/character.bundle")
        page = write_model(source, body, given, gaits or {}, glb)
        game = write_game_bundle(body, bundle, model, mapping)
        files = {path.name: path.read_bytes() for path in (glb, bundle)}
    description = {"title": source.stem, **page._asdict(), "bones": _measured_bones(game)}
    files["character.json"] = json.dumps(description, indent=1).encode()
    for path in write_site(files | _page_files() | built_files(), folder):
        note(f"{path} keeps your changes.")
    return game, page
