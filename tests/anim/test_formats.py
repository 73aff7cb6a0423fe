"""FBX, glTF, AMC and arrays: read as they were written, by writers that share no code with ours."""

import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import deepmimic
from deepmimic import InputError
from deepmimic.anim.clip_files import import_capture
from deepmimic.anim.formats.choice import Choice
from deepmimic.anim.formats.registry import read_rig, write_rig
from deepmimic.anim.formats.rig import Placement
from deepmimic.anim.retarget.roles import stated_roles
from deepmimic.cli.main import main
from support import animation_files as files
from support import takes
from support.helpers import SHARED, replay_problem, small_agent
from support.rigs import Kind, Y, link_rotations

TAKE = takes.walk(1.5)
FIGURE, WALK = files.Figure(TAKE), Choice("walk")
POSITIONS, AMASS = files.smpl_arrays(TAKE)
LIMBS = [3, 4, 6, 7, 9, 10, 12, 13]


def gltf(name="a.glb", method="LINEAR", change=lambda content: None):
    content, binary = files.gltf_content(FIGURE, method)
    change(content)
    return files.write_gltf(name, content, binary)


def saved(name, *array, **arrays):
    np.save(name, *array) if array else np.savez(name, **arrays)
    return Path(name)


WRITERS = {
    "glb": lambda: (gltf(), WALK),
    "gltf of splines": lambda: (gltf("a.gltf", "CUBICSPLINE"), WALK),
    "steps": lambda: (gltf(method="STEP"), Choice("1")),
    "no skin": lambda: (gltf(change=lambda content: content.pop("skins")), WALK),
    "fbx": lambda: (files.write_fbx("a.FBX", FIGURE), Choice()),
    "amc": lambda: (files.write_amc("subject_01.amc", FIGURE), Choice(None, 30)),
    "amass": lambda: (saved("a.npz", **AMASS, markers=np.array([{}])), Choice()),
    "smpl-x": lambda: (
        saved(
            "a.npz",
            root_orient=AMASS["poses"][:, :3],
            pose_body=AMASS["poses"][:, 3:66],
            trans=AMASS["trans"],
        ),
        Choice(),
    ),
    "positions": lambda: (saved("a.npy", POSITIONS), Choice(None, 30)),
    "a batch with time last": lambda: (
        saved("a.npy", [POSITIONS.transpose(1, 2, 0) * sign for sign in (0, 1)]),
        Choice("1", 30),
    ),
    "features": lambda: (
        saved("a.npy", files.text_features(POSITIONS, TAKE.times)),
        Choice(None, 30),
    ),
}


def places_of(rig):
    placed = Placement(rig)
    return {name: placed.position(joint) for joint, name in enumerate(rig.names)}


@pytest.mark.parametrize("kind", WRITERS)
def test_limbs_point_as_they_were_written(kind, humanoid):
    path, choice = WRITERS[kind]()
    motion, _ = import_capture(path, humanoid, choice)
    assert motion.times == pytest.approx(TAKE.times, abs=1e-4)
    own, true = link_rotations(motion.poses[::4]), TAKE.links()
    cosines = [np.sum(own[link].apply(Y) * true[link][::4].apply(Y), axis=1) for link in LIMBS]
    assert np.degrees(np.arccos(np.min(cosines))) < 10
    assert motion.poses[-1, 0] == pytest.approx(TAKE.root[-1, 0], rel=0.1)


@pytest.mark.parametrize("kind", ["glb", "gltf of splines", "steps", "fbx"])
def test_scenes_are_read_in_metres_and_written_back(kind):
    rig = read_rig(*WRITERS[kind]())
    assert sorted(rig.names) == sorted(FIGURE.names) and rig.frame_time == pytest.approx(1 / 30)
    assert np.array([*map(places_of(rig).get, FIGURE.names)]) == pytest.approx(
        np.array(FIGURE.places), abs=1e-4
    )
    write_rig(rig, Path("out.bvh"))
    assert places_of(read_rig(Path("out.bvh")))["rig:LeftHand"] == pytest.approx(
        places_of(rig)["rig:LeftHand"], abs=1e-4
    )
    write_rig(rig.select(slice(5, None)), Path("out.glb"))
    times, places = files.glb_places("out.glb", rig.take)
    assert times == pytest.approx(TAKE.times[:-5], abs=1e-6)
    assert np.array([places[name] for name in FIGURE.names]) == pytest.approx(
        np.array(FIGURE.places)[:, 5:], abs=1e-4
    )
    rests = {
        node.get("name"): node.get("rotation") for node in files.read_glb("out.glb")[0]["nodes"]
    }
    assert (
        Rotation.from_quat(rests[FIGURE.names[3]]).inv() * FIGURE.local(3, None)[1]
    ).magnitude() < 1e-5


def test_a_mirrored_node_is_placed_as_its_matrix_says():
    path = gltf(
        change=lambda content: content["nodes"][FIGURE.names.index("rig:LeftHand")].update(
            scale=[-1, 1, 1]
        )
    )
    rig, (_, true) = read_rig(path, WALK), files.glb_places(path, "Walk")
    write_rig(rig.select(slice(-1)), Path("out.glb"))
    for name, places in places_of(rig).items():
        assert places == pytest.approx(true[name], abs=1e-4)
        assert files.glb_places("out.glb", "Walk")[1][name] == pytest.approx(
            true[name][:-1], abs=1e-4
        )


def test_splines_and_sparse_keys_are_sampled_by_the_specification():
    rig = read_rig(gltf(method="CUBICSPLINE"), Choice("Spin"))
    assert rig.frames == 31 and "sampled at 30" in rig.notes[0]
    # With no tangents, a fifth of the time is 3/25 - 2/125 of the way between the quaternions.
    turns = Rotation.from_quat(rig.quaternions[0], scalar_first=True)
    assert (turns[0].inv() * turns[6]).magnitude() == pytest.approx(2 * np.arctan2(0.104, 0.896))


def test_a_vrm_names_its_own_joints():
    bones = {"leftUpperLeg": {"node": FIGURE.names.index("rig:LeftUpLeg")}}
    path = gltf(
        "a.vrm",
        change=lambda content: content.update(
            extensions={"VRMC_vrm": {"humanoid": {"humanBones": bones}}}
        ),
    )
    rig = read_rig(path, WALK)
    assert rig.names[stated_roles(rig, None)["left_hip"]] == "rig:LeftUpLeg"


def test_a_gltf_reads_only_its_own_folder():
    content, binary = files.gltf_content(FIGURE)
    Path("in").mkdir()
    for name in ("in/a b.bin", "outside.bin"):
        Path(name).write_bytes(binary)
    Path("in/link.bin").symlink_to("../outside.bin")

    def read(uri):
        content["buffers"][0]["uri"] = uri
        return read_rig(files.write_gltf("in/a.gltf", content, b""), WALK)

    assert read("a%20b.bin").frames == FIGURE.frames
    for uri in (
        "../outside.bin",
        str(Path("outside.bin").absolute()),
        "link.bin",
        "https://example.invalid/a.bin",
    ):
        with pytest.raises(InputError, match="outside its own folder"):
            read(uri)


def test_what_a_file_lacks_is_said(capsys):
    assert (
        main(["motion", "import", str(files.write_amc("subject.amc", FIGURE)), "-o", "a.txt"]) == 0
    )
    assert "120 frames a second is assumed" in capsys.readouterr().out
    Path("subject.asf").unlink()
    Path("cut.fbx").write_bytes(b"Kaydara FBX Binary  \0")
    noise = np.random.default_rng(0).normal(size=(40, 263))
    for words, message in [
        ("subject.amc", "as subject.asf"),
        ("cut.fbx", "cut.fbx: not an FBX file"),
        (gltf(), "2 takes. Choose with --take from: 'Walk', 'Spin'"),
        ("a.glb --take Wlak", "Did you mean Walk?"),
        (gltf("b.glb", change=lambda content: content.pop("animations")), "no animation curves"),
        (saved("results.npy", np.array({"motion": 1})), "pickled"),
        (saved("raw.npy", noise), "still normalized"),
        (saved("other.npy", POSITIONS[:, :17]), "no joint names"),
        (saved("long.npz", poses=np.zeros((200_001, 66), np.int8)), "needs 2 to 200000"),
        (saved("model.npz", weights=noise), "no array of motion"),
    ]:
        assert main(["motion", "import", *str(words).split(), "-o", "a.txt"]) == 2
        assert message in capsys.readouterr().err


def test_a_crash_of_the_fbx_library_is_a_message(monkeypatch):
    Path("crash").write_text("#!/bin/sh\nkill -SEGV $$\n")
    Path("crash").chmod(0o755)
    monkeypatch.setattr(sys, "executable", "./crash")
    with pytest.raises(InputError, match="crashed"):
        read_rig(files.write_fbx("a.fbx", FIGURE))


def test_an_amc_reads_as_people_save_it():
    path = files.write_amc("subject.amc", FIGURE)
    clean = read_rig(path)
    for file in (path, Path("subject.asf")):
        file.write_bytes(
            b"\xef\xbb\xbf"
            + file.read_bytes().upper().replace(b" ", b"\t").replace(b"\n", b" \r\n")
        )
    assert np.array(read_rig(path).quaternions[:9]) == pytest.approx(
        np.array(clean.quaternions[:9])
    )


def test_a_run_remembers_its_take_and_exports_onto_the_rig():
    small_agent(TestEpisodes=0)
    flags = {"agent_files": "agent.json", "num_envs": 2, "max_samples": 64}
    run = deepmimic.train(motion_file=gltf(), take="Walk", **flags)
    assert replay_problem(model_files=run).assets.motions[0].length == pytest.approx(
        TAKE.times[-1], abs=1e-4
    )
    assert main(["export", "--model_files", "output", "--seconds", "0.2", "-o", "out.glb"]) == 0
    times, places = files.glb_places("out.glb", "Walk")
    assert len(times) == 7 and places["rig:Head"] == pytest.approx(FIGURE.places[4][:7], abs=0.1)
    with pytest.raises(InputError, match="frames of"):
        deepmimic.evaluate(model_files=run, frame_rate=10)


@pytest.mark.parametrize(
    "words",
    ["trim --start 0.2 --end 1", "mirror", "ground", "loop", "repair", "resample --rate 60"],
)
def test_edits_keep_the_rig(words):
    path = takes.walk().write(Kind(fingers=2, order="YZX", heading=0, origin=(0, 0, 0)))
    verb, *flags = words.split()
    assert main(["motion", verb, str(path), *flags, "-o", "out.bvh"]) == 0
    before, after = read_rig(path), read_rig(Path("out.bvh"))
    assert (after.names, after.layout.channels) == (before.names, before.layout.channels)
    own, source = places_of(after)["LeftHand"], places_of(before)
    if verb == "loop":
        assert np.abs(np.sum(after.quaternions[7][0] * after.quaternions[7][-1])) == pytest.approx(
            1
        )
    elif verb == "mirror":
        assert own == pytest.approx(source["RightHand"] * [-1, 1, 1], abs=0.01)
    else:
        own, wanted = {"trim": (own, slice(6, 31)), "resample": (own[::2], slice(None))}.get(
            verb, (own, slice(None))
        )
        assert own == pytest.approx(source["LeftHand"][wanted], abs=2 if verb == "ground" else 0.01)


def test_a_sequence_of_skills_is_exported():
    assert main(["export", "--skills", "heading", "jump", "--seconds", "1", "-o", "out.glb"]) == 0
    times, places = files.glb_places("out.glb", "out")
    assert (
        len(times) == 31 and 0.5 < places["root"][-1, 2] - places["root"][0, 2] < 5
    )  # glTF faces +Z.


@pytest.mark.skipif(not (SHARED / "samples").is_dir(), reason="needs the sample files")
def test_real_files_import(humanoid):
    samples = SHARED / "samples"
    for name, take in {
        "fbx/pab_walk.fbx": None,
        "fbx/cmu_49_08_cartwheels.fbx": None,
        "amc/02_01.amc": None,
        "gltf/mesh2motion_addon.glb": "Bow",
        "arrays/kimodo_run_leap.npz": None,
        "arrays/smplx_raise_hands.npz": None,
    }.items():
        motion, _ = import_capture(samples / name, humanoid, Choice(take))
        assert 0.7 < motion.poses[0, 1] < 1
