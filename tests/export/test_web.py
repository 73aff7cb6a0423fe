"""`export --format web`: the folder, the inputs, and the module and the trials in node."""

import importlib.util
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from deepmimic.cli.main import main
from deepmimic.export.web.folder import write_site
from deepmimic.export.web.gaits import GAITS, take_for
from deepmimic.util.errors import InputError
from support import takes
from support.animation_files import Figure, read_glb, write_fbx, write_gltf
from support.fbx_outfits import Outfit
from support.gltf_scenes import ScenePlayer
from support.helpers import SHARED
from support.sites import MARKUP, in_node, trials
from tests.simulation.figures import on_soles, skinned

SAMPLES = SHARED / "samples"


def export(path, *words):
    return main(["export", str(path), "--format", "web", "-o", "site", *words])


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_folder_is_small_and_says_how_to_serve_it(site):
    files = contents(site)
    del files[site / "character.glb"]
    assert sum(map(len, files.values())) <= 4_000_000
    assert b"http.server" in files[site / "README.txt"]
    assert (
        b"addCharacter(model: Object3D, bundle: Bundle): Character"
        in files[site / "deepmimic.d.ts"]
    )
    assert not any(bytes(site.parent) in content for content in files.values())


def test_the_module_in_a_loop_of_ones_own(site):
    report = in_node(site, "module.js", options=["--test-reporter=tap"])
    assert "# pass 8\n# fail 0" in report


@pytest.mark.parametrize("rate", [30, 144])
def test_it_plays_its_takes_staggers_and_gets_up_at_any_rate(site, rate):
    found = trials(site, rate=rate, sides=1, takes=["Idle", "Walk", MARKUP, "Capture"])
    assert found["speeds"]["walk"] == pytest.approx(0.8, abs=0.02)  # As the take was made.
    assert found["speeds"]["idle"] == 0
    assert [take for take in found["takes"] if take["fell"] or take["error"] > 0.05] == []
    (light,), (heavy,) = found["light"], found["heavy"]
    assert light["stagger"] > 0.05 and not light["fell"]
    assert heavy["fell"] and heavy["stands"]
    assert not found["steering"]["fell"]
    assert found["steering"]["run"] == pytest.approx(found["speeds"]["run"], rel=0.1)
    for crossing in found["level"]:
        assert not crossing["fell"]
        assert crossing["rise"] == pytest.approx(0.44, abs=0.1)


@pytest.mark.slow
@pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs the samples")
@pytest.mark.parametrize(
    ("name", "names"),
    [
        ("quaternius_base", ["Idle_Loop", "Walk_Loop", "Dance_Loop", "Punch_Cross", "Interact"]),
        ("kaykit_knight", ["Idle", "Walking_A", "Cheer", "1H_Melee_Attack_Chop", "Interact"]),
    ],
)
def test_the_samples_play_stagger_and_get_up(name, names):
    assert export(SAMPLES / "gltf" / f"{name}.glb") == 0
    for rate in (30, 60, 144):
        found = trials("site", rate=rate, takes=names, sides=4)
        assert [take for take in found["takes"] if take["fell"] or take["error"] > 0.05] == []
        assert not found["steering"]["fell"]
        assert not any(ball["fell"] for ball in found["light"])
        assert np.median([ball["stagger"] for ball in found["light"]]) > 0.05
        assert all(ball["fell"] and ball["stands"] for ball in found["heavy"])


@pytest.mark.parametrize(
    ("names", "wanted"),
    [
        ("Crouch_Idle_Loop Idle Idle_Loop Jog_Fwd_Loop Sprint_Loop Walk Walk_Formal_Loop Walk_Loop",
         "Idle_Loop Walk_Loop Jog_Fwd_Loop"),
        ("Walking_Backwards Walking_B Walking_A Running_Strafe_Left Running_B Lie_Idle Unarmed_Idle",
         "Unarmed_Idle Walking_A Running_B"),
        ("Rig|HeroIdle01 Rig|HeroWalkFwd Rig|RUN Rig|RunToStop", "Rig|HeroIdle01 Rig|HeroWalkFwd Rig|RUN"),
        ("Sidewalk Drunk StandUp Walk_Left IdleToRun mixamo.com", "- - -"),
    ],
)  # fmt: skip
def test_gaits_are_found_by_their_names(names, wanted):
    names = names.split()
    found = [take_for(gait, names) for gait in GAITS]
    assert ["-" if index is None else names[index] for index in found] == wanted.split()


def test_a_site_replaces_only_what_an_export_wrote():
    folder = Path("site")
    write_site({"index.html": b"one", "page/page.css": b"red", "model": b"a"}, folder)
    (folder / "notes.txt").write_bytes(b"mine")
    (folder / "page/page.css").write_bytes(b"blue")
    kept = write_site({"index.html": b"one", "page/page.css": b"red", "model": b"b"}, folder)
    assert kept == [folder / "page/page.css"]
    before = contents(folder)
    found = [before[folder / name] for name in ("notes.txt", "page/page.css", "model")]
    assert found == [b"mine", b"blue", b"b"]
    (folder / "link").symlink_to("nowhere")
    for name, cause in (
        ("page/page.css", "has been changed"),
        ("notes.txt", "is not from an export"),
        ("page", "is not from an export"),
        ("link", "is not from an export"),
        ("notes.txt/inside", "cannot be written"),
    ):
        with pytest.raises(InputError, match=cause):
            write_site({"model": b"c", name: b"new"}, folder)
        assert contents(folder) == before
    (folder / "exported.json").write_text("[1]")
    with pytest.raises(InputError, match=r"exported\.json: is not from an export"):
        write_site({}, folder)


def test_a_figure_with_no_takes_gets_gaits_and_loses_outside_images(capsys):
    content, binary = read_glb(skinned(Idle=on_soles(takes.stand())))
    del content["animations"]
    content["images"] = [{"uri": "https://example.org/skin.png"}, {"uri": "../private/skin.png"}]
    assert export(write_gltf("avatar.glb", content, binary).rename("avatar.vrm")) == 0
    assert capsys.readouterr().err.count("is left out") == 2
    assert b"skin.png" not in Path("site/character.glb").read_bytes()
    description = json.loads(Path("site/character.json").read_text())
    assert description["takes"] == ["Idle (built in)", "Walk (built in)", "Run (built in)"]

    player = ScenePlayer("site/character.glb")
    times = player.keys(next(iter(player.samplers(1))), 1)
    x, _, z = np.diff(player.places(times[[0, -1]], 1)["rig:Hips"], axis=0)[0]
    assert 1 < z < 1.5 and abs(x) < 0.1
    ((mesh,),) = player.vertices(times, 1).values()
    assert np.abs(mesh[..., 1].min(axis=1)).max() < 0.04


def test_an_fbx_file_brings_its_mesh_and_its_take(capsys):
    figure = Figure(takes.walk(31 / 30))
    # It was bound in mid-stride, which leaves no rest pose for the built-in gaits.
    assert export(hero := write_fbx("hero.fbx", figure, dress=Outfit(figure))) == 2
    message = capsys.readouterr().err.splitlines()[-1]
    assert message.startswith(f"error: {hero.resolve()}: ") and "--idle and --run" in message
    assert export(hero, "--idle", "Walk", "--run", "Walk") == 0
    description = json.loads(Path("site/character.json").read_text())
    assert description["takes"][description["gaits"]["walk"]].endswith("Walk")
    assert read_glb("site/character.glb")[0]["meshes"]
    found = trials("site", rate=30, assist=1, sides=0, takes=[])
    assert found["steering"]["walk"] == pytest.approx(1, abs=0.1)


def test_a_flag_names_a_gait_and_the_own_takes_stay(site):
    (hero,) = site.parent.glob("*.glb")
    assert export(hero, "--run", "capture") == 0
    assert json.loads(Path("site/character.json").read_text())["gaits"] == {
        "idle": 0,
        "walk": 1,
        "run": 3,
    }
    assert read_glb("site/character.glb")[0]["animations"] == read_glb(hero)[0]["animations"]


def test_what_cannot_be_a_page_gets_one_message(capsys, monkeypatch):
    def refused(message, *words):
        before = contents(".")
        assert export(*words) == 2
        assert message in (error := capsys.readouterr().err) and error.count("\n") == 1
        assert contents(".") == before

    take = on_soles(takes.stand(0.2))
    hero = skinned(Idle=take)
    refused("in.bvh: a page needs a character with a mesh", take.write())
    refused("in.fbx: has a skeleton but no mesh", write_fbx("in.fbx", Figure(take)))
    content, binary = read_glb(hero)
    content["extensionsUsed"] = ["KHR_draco_mesh_compression"]
    refused("small.glb: is compressed with Draco", write_gltf("small.glb", content, binary))
    Path("cut.glb").write_bytes(hero.read_bytes()[:99])
    refused("cut.glb: not a glTF file", "cut.glb")
    refused("has no take 'Dash'", hero, "--run", "Dash")
    shutil.copy(hero, "site")
    refused("site: is a file", hero)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    refused("needs the extra [web]", hero)
