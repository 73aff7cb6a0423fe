"""The video of `simulate`, on figures whose colours tell them from the studio."""

import tracemalloc
from dataclasses import replace
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.registry import read_rig
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import retarget
from deepmimic.physics.terrain.course import NO_BOXES
from deepmimic.render.look import VIEWS, LookOptions
from deepmimic.render.meshes import box_mesh
from deepmimic.simulation.film import Shot, View, pictures, write_comparison
from support import takes
from support.gltf_scenes import SceneBuilder

LOOK = LookOptions(size=(320, 180), view=VIEWS["side"])
MAGENTA = [1, 0, 1, 1]


def block(path, places, angles=None, halves=(0.2, 0.9, 0.2)):
    """A skinned magenta box, at 10 frames a second. Its middle is at `places`, and it turns about Z."""
    scene, times = SceneBuilder(), np.arange(len(places)) / 10
    hips = scene.node("hips")
    joints = [hips, *(scene.node(f"j{n}", hips, translation=[n, 1, 0]) for n in range(15))]
    turns = Rotation.from_rotvec(np.outer(0 * times if angles is None else angles, [0, 0, 1]))
    scene.channel(hips, "translation", times, places)
    scene.channel(hips, "rotation", times, turns.as_quat())
    # A take must move something, and this joint carries no vertex.
    scene.channel(
        joints[1], "rotation", times, Rotation.random(len(times), random_state=0).as_quat()
    )
    scene.skin(joints)
    mesh = box_mesh(np.array([[0, 0, 0, 1, 0, 0, 0, *halves]]), np.ones(3))
    attributes = {
        "POSITION": scene.array(mesh.places),
        "JOINTS_0": scene.array(np.zeros((24, 4)), 5123),
        "WEIGHTS_0": scene.array(np.tile([1, 0, 0, 0], (24, 1))),
    }
    scene.content["meshes"][0]["primitives"][0] = {
        "attributes": attributes,
        "indices": scene.array(mesh.triangles.ravel(), 5123),
        "material": scene.add("materials", {"pbrMetallicRoughness": {"baseColorFactor": MAGENTA}}),
    }
    rig = read_rig(scene.write(path))
    return rig, View(Rotation.identity(), 1.0, {"pelvis": rig.names.index("hips")}, 0.0)


def standing(path="still.glb", frames=4):
    return block(path, np.tile([0, 0.9, 0], (frames, 1)))


def shot(before, after, boxes=NO_BOXES, hits=()):
    return Shot(before[0], after[0], (before[1], after[1]), boxes, hits)


def halves(picture):
    return np.hsplit(picture.astype(int), 2)


def extent(panel):
    """The top, left, bottom and right of what is magenta."""
    spots = np.argwhere(np.minimum(panel[..., 0], panel[..., 2]) > panel[..., 1] + 50)
    return np.r_[spots.min(axis=0), spots.max(axis=0)]


def test_the_mesh_has_its_colour_and_shape_on_any_floor_and_in_any_axes():
    turn = Rotation.from_rotvec([0, 0, -np.pi / 2])
    rig, view = block("lying.glb", np.tile([-290, 0, 0], (4, 1)), halves=(90, 20, 20))
    moved = rig, view._replace(rotation=turn, scale=0.01, floor=2.0)
    before, after = halves(*pictures(shot(standing(), moved), LOOK, [0.1]))
    top, left, bottom, right = extent(before)
    assert (bottom - top + 1) / (right - left + 1) == pytest.approx(1.8 / 0.4, rel=0.05)
    assert bottom - top > 0.75 * 180 and np.abs(before - after)[30:, 2:-2].max() <= 2
    # The longer word has the longer label.
    assert (
        (before[:30, :60].max(axis=2) < 130).sum() > (after[:30, :60].max(axis=2) < 130).sum() > 0
    )


@pytest.mark.parametrize("view", ["side", "corner", "top"])
def test_the_camera_keeps_a_flip_a_dash_and_a_fall_in_sight(view):
    times = np.arange(31) / 10
    flight, fall = (times - 0.5).clip(0, 1), (2 * times - 4).clip(0, 1) * np.pi / 2
    height = 0.9 * np.cos(fall) + 0.2 * np.sin(fall) + 8 * flight * (1 - flight)
    after = block("wild.glb", np.c_[8 * flight, height, 0 * times], 2 * np.pi * flight + fall)
    look = replace(LOOK, view=VIEWS[view])
    for picture in pictures(shot(standing(), after), look, times[::2]):
        for top, left, bottom, right in map(extent, halves(picture)):
            assert min(top, left) > 2 and bottom < 177 and right < 157


def test_a_small_figure_is_as_large_in_its_half_and_a_shove_shows():
    large = block("large.glb", np.tile([0, 3.6, 0], (4, 1)), halves=(0.8, 3.6, 0.8))
    before, after = map(extent, halves(*pictures(shot(standing(), large), LOOK, [0])))
    assert before == pytest.approx(after, abs=1)
    shoved = block("shoved.glb", np.tile([0.1, 0.9, 0], (4, 1)))
    before, after = map(extent, halves(*pictures(shot(standing(), shoved), LOOK, [0])))
    assert (after - before)[1] == pytest.approx(0.1 / 1.8 * (before[2] - before[0]), abs=1.5)


def test_a_hit_shows_for_a_fifth_of_a_second_and_a_box_under_both():
    figure, times = standing(frames=8), [0.25, 0.3, 0.45, 0.5]
    hits = [(0.3, figure[1].joints["pelvis"], np.array([-200.0, 0, 0]))]
    plain = list(pictures(shot(figure, figure), LOOK, times))
    struck = pictures(shot(figure, figure, hits=hits), LOOK, times)
    changes = [
        np.argwhere((own != other).any(axis=2)) for own, other in zip(plain, struck, strict=True)
    ]
    assert [len(own) > 0 for own in changes] == [False, True, True, False]
    middle = extent(halves(plain[1])[1]).reshape(2, 2).mean(axis=0) + np.array([0, 160])
    assert changes[1][:, 0].mean() == pytest.approx(middle[0], abs=4)
    assert middle[1] - 6 < changes[1][:, 1].min() < middle[1] < changes[1][:, 1].max() - 25
    seat = np.array([[0.5, 0.2, 0, 1, 0, 0, 0, 0.2, 0.2, 0.2]])
    for panel in halves(*pictures(shot(figure, figure, seat), LOOK, [0])):
        rows, columns = np.nonzero(panel[..., 1] > panel[..., 2] + 15)
        assert len(rows) > 700 and rows.min() > 120 and columns.min() > 95


def test_bones_stand_in_for_a_mesh_beside_behind_or_alone(humanoid):
    rig = read_rig(takes.walk(0.5).write())
    found = retarget(rig, humanoid, Overrides(), None).alignment
    view = View(found.rotation, found.scale, found.joints, 0.0)
    pair = shot((rig.select(slice(1)), view), (rig, view))

    def columns(reference):
        (picture,) = pictures(pair, replace(LOOK, reference=reference), [0.45])
        red, _, blue = picture[30:].astype(int).transpose(2, 0, 1)
        return np.nonzero(blue > red + 25)[1], np.nonzero(red > blue + 60)[1]

    before, after = columns("beside")
    assert before.max() < 160 < after.min()
    before, after = columns("behind")
    assert after.mean() - 60 < before.mean() < after.mean() - 15
    before, after = columns("none")
    assert not len(before) and after.mean() == pytest.approx(160, abs=30)


def test_shots_follow_each_other_and_the_shorter_rig_holds():
    rising = block("rising.glb", np.outer([0.9, 1.0, 1.3], [0, 1, 0]))
    shots = [shot(rising, standing(frames=5)), shot(rising, rising)]
    for name in ("out.mp4", "out.gif"):
        write_comparison(Path(name), shots, LOOK)
    _, *frames = imageio_ffmpeg.read_frames("out.mp4")
    assert len(frames) == Image.open("out.gif").n_frames == 13 + 7
    video = [np.frombuffer(frame, np.uint8).reshape(180, 320, 3) for frame in frames]
    tops = [extent(halves(video[frame])[0])[0] for frame in (0, 3, 6, 12)]
    assert tops[0] > tops[1] > tops[2] == pytest.approx(tops[3], abs=1)
    for frame, own in zip((5, 1), pictures(shots[0], LOOK, [5 / 30, 1 / 30]), strict=True):
        assert extent(halves(own)[0]) == pytest.approx(extent(halves(video[frame])[0]), abs=1)


def test_a_long_take_keeps_only_its_camera_in_memory():
    def peak(seconds):
        figure = standing(frames=10 * seconds)
        tracemalloc.start()
        next(pictures(shot(figure, figure), LOOK, np.arange(30 * seconds) / 30))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    # A picture is 170 kB.
    assert peak(60) - peak(5) < 2000 * 55 * 30
