"""What video trackers and motion generators write."""

import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from deepmimic import InputError
from deepmimic.anim.clip_files import import_capture
from deepmimic.anim.clip_sets import load_motions
from deepmimic.anim.formats.choice import Choice
from deepmimic.cli.main import main
from support import takes
from support.animation_files import smpl_arrays
from support.helpers import run
from support.rigs import X, Y, link_rotations

TAKE = takes.walk(1.5)
POSITIONS, AMASS = smpl_arrays(TAKE)
FRAMES = len(POSITIONS)
VECTORS, TRAVEL = AMASS["poses"].reshape(FRAMES, -1, 3), AMASS["trans"]
MATRICES = Rotation.from_rotvec(VECTORS.reshape(-1, 3)).as_matrix().reshape(FRAMES, -1, 3, 3)
SMPL_NAMES = """pelvis left_hip right_hip spine1 left_knee right_knee spine2 left_ankle right_ankle spine3
left_foot right_foot neck left_collar right_collar head left_shoulder right_shoulder left_elbow right_elbow
left_wrist right_wrist""".split()  # noqa: SIM905
SHUFFLE = np.random.default_rng(0).permutation(22)


def streamer_features():
    """MotionStreamer's 272 columns, of which the first 74 are filled."""
    unturn = Rotation.from_rotvec(np.outer(-TAKE.times, Y)).as_matrix()
    ground, features = POSITIONS[:, 0] * [1, 0, 1], np.zeros((FRAMES, 272))
    features[1:, :2] = (unturn[:-1] @ np.diff(ground, axis=0)[..., None])[:, ::2, 0]
    features[:, 2:8] = np.r_[[np.eye(3)], unturn[1:] @ unturn[:-1].mT][:, :2].reshape(-1, 6)
    features[:, 8:74] = ((POSITIONS - ground[:, None]) @ unturn.mT).reshape(FRAMES, 66)
    return features


def motion_x_features():
    features = np.ones((FRAMES, 322))
    features[:, :156], features[:, 309:312] = AMASS["poses"], TRAVEL
    return features


LAYOUTS = {
    "one person of several frames": {
        "root_orient": VECTORS[None, :, 0], "pose_body": VECTORS[None, :, 1:22].reshape(1, -1, 63),
        "trans": TRAVEL[None],
    },
    "matrices": {"global_orient": MATRICES[:, :1], "body_pose": MATRICES[:, 1:24], "transl": TRAVEL},
    "a root's matrix alone": {"global_orient": MATRICES[:, 0], "body_pose": MATRICES[:, 1:22], "transl": TRAVEL},
    "flat matrices": {"poses": MATRICES[:, :24].reshape(FRAMES, 216), "trans": TRAVEL},
    "the world's beside the camera's": {
        "pose": 0 * VECTORS[:, :24], "trans": 0 * TRAVEL, "pose_world": VECTORS[:, :24].reshape(-1, 72),
        "trans_world": TRAVEL,
    },
    "scaled travel": {"smpl_poses": VECTORS[:, :24], "smpl_trans": 93 * TRAVEL, "smpl_scaling": [93], "fps": 30},
    "55 joints": {"joints": np.pad(POSITIONS, [(0, 0), (0, 33), (0, 0)])},
    "named joints": {"joints": POSITIONS[:, SHUFFLE], "joint_names": np.array(SMPL_NAMES)[SHUFFLE]},
    "a padded batch": {
        "motion": np.pad(POSITIONS.transpose(1, 2, 0)[None], [(0, 0)] * 3 + [(0, 9)]),
        "lengths": [FRAMES], "fps": 30,
    },
    "272 features": streamer_features(),
    "322 features": motion_x_features(),
}  # fmt: skip


def assert_is_the_take(motion):
    assert motion.times == pytest.approx(TAKE.times)
    own, true = link_rotations(motion.poses[::8]), TAKE.links()
    cosines = [
        own[link].apply(Y) * true[link][::8].apply(Y) for link in (3, 4, 6, 7, 9, 10, 12, 13)
    ]
    assert np.degrees(np.arccos(np.sum(cosines, axis=2).min())) < 10
    assert motion.poses[-1, :3] == pytest.approx(TAKE.root[-1], abs=0.15)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_take(humanoid, layout):
    if isinstance(content := LAYOUTS[layout], dict):
        np.savez(path := Path("a.npz"), **content)
    else:
        np.save(path := Path("a.npy"), content)
    assert_is_the_take(import_capture(path, humanoid)[0])


def test_people_are_chosen_as_takes_are(humanoid):
    np.savez("a.npz", poses=[0 * VECTORS, VECTORS], trans=[0 * TRAVEL, TRAVEL])
    with pytest.raises(InputError, match="holds 2 takes"):
        import_capture(Path("a.npz"), humanoid)
    assert_is_the_take(import_capture(Path("a.npz"), humanoid, Choice("1"))[0])


@pytest.mark.parametrize("rate", [{}, {"mocap_framerate": 30}])
@pytest.mark.parametrize("floor", [0, 0.4])
def test_push_ups_with_y_up_are_not_taken_for_standing_with_z_up(humanoid, rate, floor):
    turns, down = np.zeros((FRAMES, 24, 3)), (1 - np.cos(4 * TAKE.times)) / 2
    turns[:, 0, 0] = pitch = np.radians(70 + 8 * down)
    for shoulder, side in ((16, 1), (17, -1)):
        turns[:, shoulder, 1], turns[:, shoulder + 2, 1] = (
            side * (0.7 * down - 1.5),
            -side * (0.1 + 1.4 * down),
        )
    travel = np.c_[0 * down, floor + 0.12 + 0.87 * np.cos(pitch), 0.87 * np.sin(pitch)]
    np.savez("a.npz", poses=turns, trans=travel, **rate)
    assert import_capture(Path("a.npz"), humanoid)[0].poses[:, 1].max() < 0.45


@pytest.mark.parametrize("height", [0, 0.93, -3])
def test_one_who_stands_still_with_z_up_stands(humanoid, height):
    turns = np.zeros((FRAMES, 24, 3))
    turns[:, 0], turns[:, 16, 2], turns[:, 17, 2] = np.pi / 2 * X, -1.3, 1.3
    turns[:, 18, 1] = -0.3 * TAKE.times
    np.savez(
        "a.npz", poses=turns, trans=np.tile([0, 0.15, height], (FRAMES, 1)), mocap_framerate=30
    )
    assert import_capture(Path("a.npz"), humanoid)[0].poses[:, 1].min() > 0.8


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("loaded"),)


@pytest.mark.parametrize("name", ["a.pkl", "a.PT", "it's.npy", "a.npz"])
@pytest.mark.parametrize("command", ["motion import", "simulate", "play --motion_file"])
def test_a_pickle_is_refused_unloaded(name, command, capsys):
    with open(name, "wb") as file:
        writers = {".npy": np.save, ".npz": np.savez}
        writers.get(Path(name).suffix, lambda file, own: pickle.dump(own, file))(
            file, {"trap": Trap()}
        )
    assert (
        main(
            [
                *command.split(),
                name,
                "--video" if "play" in command else "-o",
                "o.mp4" if "play" in command else "o.bvh",
            ]
        )
        == 2
    )
    assert "is pickled" in capsys.readouterr().err and not Path("loaded").exists()


@pytest.mark.parametrize("name", ["it's.pkl", "results.npy", "a.npz"])
def test_the_lines_of_the_refusal_make_a_file_that_imports(humanoid, name):
    arrays = LAYOUTS["matrices"]
    content = (
        {"smpl_params_global": arrays}
        if name == "a.npz"
        else {0: arrays}
        if "pkl" in name
        else arrays
    )
    with open(name, "wb") as file:
        writers = {".npy": np.save, ".npz": np.savez}
        writers.get(Path(name).suffix, lambda file, own: pickle.dump(own, file))(file, content)
    Path("joblib.py").write_text(
        "import pickle\ndef load(name): return pickle.load(open(name, 'rb'))"
    )
    with pytest.raises(InputError) as caught:
        load_motions(Path(name), humanoid)
    lines = re.findall(r"^  (.*)", str(caught.value), re.MULTILINE)
    run(sys.executable, "-c", "\n".join(lines))
    (written,) = set(Path().glob("*.npz")) - {Path(name)}
    assert_is_the_take(import_capture(written, humanoid)[0])
