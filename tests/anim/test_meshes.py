"""The meshes of glTF and FBX files move as their own files say, and an FBX's reach the GLB."""

import io
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from deepmimic.anim.animations import write_animation
from deepmimic.anim.formats.polygons import triangulated
from deepmimic.anim.formats.registry import read_figure, read_rig, read_surfaces
from deepmimic.anim.formats.rig import Placement
from deepmimic.anim.skin import skinned_places
from deepmimic.util.errors import InputError
from deepmimic.util.protection import is_protected, protecting_inputs
from support import takes
from support.animation_files import Figure, write_fbx
from support.fbx_outfits import PAINT, Outfit
from support.gltf_scenes import SceneBuilder, ScenePlayer
from support.rigs import Kind

FIGURE = Figure(takes.walk(0.2), Kind(spine=1, clavicles=False, toes=False))
TIMES = np.arange(FIGURE.frames) / FIGURE.rate
OUT = Path("out.glb")
HALF = 0.2158605  # sRGB's 128.


def picture(kind="PNG"):
    """Red above, and half blue below."""
    Image.fromarray(np.uint8([[[255, 0, 0]], [[0, 0, 128]]])).save(file := io.BytesIO(), kind)
    return file.getvalue()


def dressed_scene():
    """In centimetres under a turned node. Its nodes rest in another pose than the skin's."""
    scene, random, top = SceneBuilder(), np.random.default_rng(0), Rotation.random(random_state=1)
    armature = scene.node("Armature", rotation=top.as_quat(), scale=[0.01] * 3)
    joints = scene.skeleton(FIGURE, armature, unit=100, top=top)
    scene.animate(FIGURE, joints, 100, top)
    scene.skin(joints)
    weights = random.dirichlet(np.ones(4), 6)
    positions = {"POSITION": scene.array(random.normal(size=(6, 3)))}
    attributes = positions | {
        "JOINTS_0": scene.array(random.integers(len(joints), size=(6, 4)), 5123),
        "WEIGHTS_0": scene.array(weights),
    }
    scene.content["meshes"][0]["primitives"] = [{"attributes": attributes}]
    strip = scene.add("meshes", {"primitives": [{"attributes": positions, "mode": 5}]})
    grip = scene.node("Grip", joints[FIGURE.names.index("rig:RightHand")], translation=[5, 0, 0])
    scene.node("Sword", grip, mesh=strip, scale=[10, 20, 30])
    scene.node("Rock", mesh=strip)
    for node in joints[1:]:
        scene.content["nodes"][node]["rotation"] = (
            Rotation.random(random_state=node).as_quat().tolist()
        )
    return scene


def test_a_gltf_is_skinned_as_the_specification_says():
    rig = read_rig(dressed_scene().write()).select(slice(2, None))
    true, turn = ScenePlayer("in.glb").vertices(TIMES[2:]), Rotation.random(random_state=2)
    body, sword = read_surfaces(rig)
    assert (body.rigid, sword.rigid) == (False, True)
    assert sword.triangles.tolist() == [[0, 1, 2], [1, 3, 2], [2, 3, 4], [3, 5, 4]]
    for surface, (places,) in ((body, true["skin0"]), (sword, true["Sword"])):
        own = skinned_places(surface, Placement(rig, turn, 3.0))
        assert own == pytest.approx(3 * places @ turn.as_matrix().T, abs=1e-4)
        at_rest = skinned_places(surface, Placement(rig.zero_pose()))
        assert at_rest[0] == pytest.approx(surface.positions)


def test_a_colour_is_the_product_of_the_factor_the_texture_and_the_tint():
    scene = dressed_scene()
    (primitive,) = scene.content["meshes"][0]["primitives"]
    primitive["material"] = 0
    primitive["attributes"] |= {
        "TEXCOORD_0": scene.array([[0.5, 0.2], [0.5, 1.7]] * 3),
        "COLOR_0": scene.array(np.full((6, 3), 0.5)),
    }
    base = {"baseColorFactor": [0.4, 1, 1, 1], "baseColorTexture": {"index": 0}}
    scene.content |= {
        "materials": [{"pbrMetallicRoughness": base}],
        "textures": [{"source": 0}],
        "images": [{"uri": "skin.png"}],
    }
    rig = read_rig(scene.write())
    assert read_surfaces(rig, True)[0].colors[0] == pytest.approx([0.2, 0.5, 0.5])
    Path("skin.png").write_bytes(picture())
    colors = read_surfaces(rig, True)[0].colors[:2]
    assert colors == pytest.approx(np.array([[0.2, 0, 0], [0, 0, HALF / 2]]), abs=1e-6)


def test_a_packed_mesh_is_passed_over_and_a_damaged_one_is_refused():
    scene = dressed_scene()
    (primitive,) = scene.content["meshes"][0]["primitives"]
    primitive["indices"] = scene.array([0, 1, 6], 5123)
    with pytest.raises(InputError, match="vertex that its mesh lacks"):
        read_surfaces(read_rig(scene.write()))
    del scene.content["accessors"][primitive["attributes"]["POSITION"]]["bufferView"]
    assert read_surfaces(read_rig(scene.write())) == []
    assert read_surfaces(read_rig(takes.walk(0.2).write(Kind()))) == []


def same_vertices(parts, true):
    own = np.concatenate(parts, axis=1)
    gaps = np.linalg.norm(own[:, :, None] - true[:, None], axis=3).max(axis=0)
    return max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 1e-4


def test_an_fbx_reaches_the_glb_with_its_skin_and_materials():
    outfit = Outfit(FIGURE, content=picture())
    rig = read_rig(write_fbx("a.fbx", FIGURE, dress=outfit))
    assert write_animation(rig, OUT) == []
    result = ScenePlayer(OUT)
    written = result.vertices(TIMES)
    assert written.keys() == {"Body", "Sword"}
    assert same_vertices(written["Body"], outfit.body())
    assert same_vertices(written["Sword"], outfit.sword())
    assert same_vertices(result.vertices([0], None)["Body"], outfit.places[None])
    assert result.view(result.content["images"][0]["bufferView"]) == picture()
    for primitive in result.content["meshes"][0]["primitives"]:
        normals = result.array(primitive["attributes"]["NORMAL"])
        assert np.abs(normals - [0, 0, 1]).max() < 1e-5

    for source in (rig, read_rig(OUT)):
        cloth, paint, *sword = sorted(read_surfaces(source, True), key=lambda own: own.rigid)
        places = [skinned_places(own, Placement(source)) for own in (cloth, paint, *sword)]
        assert same_vertices(places[:2], outfit.body()) and same_vertices(
            places[2:], outfit.sword()
        )
        assert paint.colors == pytest.approx(np.tile(PAINT, (3, 1)))
        lowest, highest = cloth.colors[cloth.positions[:, 1].argsort()[[0, -1]]]
        assert [*lowest, *highest] == pytest.approx([0, 0, HALF, 1, 0, 0], abs=1e-6)
        sides = np.diff(cloth.positions[cloth.triangles], axis=1)
        assert np.cross(sides[:, 0], sides[:, 1])[:, 2] == pytest.approx([0.04, 0.04], abs=1e-5)
    assert "without the source's meshes" in write_animation(rig, Path("out.bvh"))[0]


def test_a_texture_is_found_below_the_folder_and_protected():
    os.mkdir("a.fbm")
    (texture := Path("a.fbm/skin.tga")).write_bytes(picture("TGA"))
    write_fbx("a.fbx", FIGURE, dress=Outfit(FIGURE, "C:\\art\\skin.tga"))
    with protecting_inputs():
        assert write_animation(read_figure(Path("a.fbx")), OUT) == []
        assert is_protected(texture)
    result = ScenePlayer(OUT)
    image = Image.open(io.BytesIO(result.view(result.content["images"][0]["bufferView"])))
    assert image.format == "PNG" and image.getpixel((0, 1)) == (0, 0, 128)


def test_all_that_an_fbx_leaves_behind_is_named():
    os.mkdir("in")
    Path("skin.png").write_bytes(picture())
    Path("in/skin.png").symlink_to("../skin.png")
    outfit = Outfit(FIGURE, "../skin.png", influences=6, has_rock=True)
    (line,) = write_animation(read_rig(write_fbx("in/a.fbx", FIGURE, dress=outfit)), OUT)
    assert all(words in line for words in ("skin.png", "weights beyond 4", "do not follow"))
    result = ScenePlayer(OUT)
    assert "images" not in result.content and "Rock" not in result.names
    weights = result.array(result.content["meshes"][0]["primitives"][0]["attributes"]["WEIGHTS_0"])
    assert weights.sum(axis=1) == pytest.approx(1)


def test_a_take_outlives_its_damaged_mesh():
    outfit = Outfit(FIGURE)
    outfit.places[0] = 1e30
    rig = read_rig(write_fbx("a.fbx", FIGURE, dress=outfit))
    (line,) = write_animation(replace(rig, take="Walk"), OUT)
    assert "skeleton's motion alone" in line and "could not be read" in line
    assert ScenePlayer(OUT).places(TIMES)["rig:Hips"] == pytest.approx(FIGURE.places[0], abs=1e-4)


@pytest.mark.parametrize("first", range(8))
def test_the_triangles_of_a_concave_polygon_cover_it_once(first):
    corners = np.roll([[0, 0], [3, 0], [3, 3], [2, 3], [2, 1], [1, 1], [1, 3], [0, 3]], first, 0)
    places = np.c_[corners, np.zeros(8)]
    triangles, _ = triangulated(places, np.array([0]), np.array([8]))
    sides = np.diff(places[triangles], axis=1)
    areas = np.cross(sides[:, 0], sides[:, 1])[:, 2] / 2
    assert areas.min() >= 0 and areas.sum() == 7
