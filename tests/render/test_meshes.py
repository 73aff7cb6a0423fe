"""Drawing triangles, against hand-worked geometry and the ray caster."""

import numpy as np
import pytest
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

from deepmimic.render.camera import aimed, pixel_camera
from deepmimic.render.mesh_drawing import Stage, draw_mesh
from deepmimic.render.meshes import Mesh, Smoothing, box_mesh, capsule_mesh, joined
from deepmimic.render.rasterizer import rasterize
from deepmimic.render.ray_casting import draw

RED, GREEN, STAGE = np.array([1.0, 0, 0]), np.array([0, 1.0, 0]), Stage((200, 200), 2.0)
# From 100 m along +Z, and from 4 m above with -Z up. 50 pixels are a metre at the origin.
FRONT = pixel_camera(np.array([0.0, 2, 100]), np.diag([0.02, 0.02, -1]), STAGE.size)
ABOVE = pixel_camera(
    np.array([0.0, 4, 0]), np.array([[0.5, 0, 0], [0, 0, -0.5], [0, -1, -1e-4]]), STAGE.size
)


def box(middle, halves, colour=RED):
    return box_mesh(np.array([[*middle, 1, 0, 0, 0, *halves]], float), colour)


def light(mesh, camera, stage=STAGE):
    """Linear colours, over those of the empty studio."""
    full, empty = (
        (draw_mesh(own, camera, stage) / 255) ** 2 for own in (mesh, box([99, 1, 0], [0.1] * 3))
    )
    return full / empty


def test_triangles_that_tile_a_square_cover_each_sample_once():
    # On half pixels, so that many edges run through samples.
    inner = np.random.default_rng(0).integers(1, 40, (40, 2)) / 2
    points = np.r_[[[0, 0], [20, 0], [0, 20], [20, 20]], inner]
    corners, values = np.c_[points, np.ones(44)], 1 + points[:, 0] + 2 * points[:, 1]
    triangles = Delaunay(points).simplices
    triangles[::2] = triangles[::2, ::-1]
    counts = sum(rasterize(corners, values, own[None], (20, 20))[1] >= 0 for own in triangles)
    assert (counts == 1).all()
    y, x = np.mgrid[:20, :20] + 0.5
    assert rasterize(corners, values, triangles, (20, 20))[0] == pytest.approx(1 + x + 2 * y)


def test_an_edge_is_where_it_projects_to_and_covers_its_share_of_a_pixel():
    shares = 1 - light(box([0.5, 3, -0.01], [0.51, 0.405, 0.01]), FRONT)[..., 1]
    assert np.argwhere(shares[:99] > 0.1)[[0, -1]].tolist() == [[29, 99], [70, 150]]
    assert shares[50, [99, 150]] == pytest.approx(0.5, abs=0.03)
    assert shares[[29, 70], 120] == pytest.approx(0.25, abs=0.03)


def test_shapes_look_as_the_ray_caster_draws_them():
    turns = Rotation.random(3, random_state=1).as_quat(scalar_first=True)
    shapes = np.c_[
        [[-0.4, 0.7, 0], [-0.2, 0.9, 0.3], [0.55, 1, -0.2]],
        turns,
        [[0, 0.4, 0, 0.15], [0, 0, 0, 0.25], [0.2, 0.3, 0.1, 0]],
        [RED, GREEN, RED],
    ]
    eye, axes = aimed(np.array([0, 0.7, 0, 1]), (30, 12))
    mesh = joined([capsule_mesh(shapes[:2], shapes[:2, 11:]), box_mesh(shapes[2:], RED)])
    ours = draw_mesh(mesh, pixel_camera(eye, axes, STAGE.size), STAGE).astype(int)
    cast = draw(shapes, np.zeros((0, 14)), eye, axes, STAGE.size, STAGE.figure).astype(int)
    for colour in (0, 1):
        first, second = (own[..., colour] > own[..., 2] + 50 for own in (ours, cast))
        assert (first & second).sum() > 0.96 * (first | second).sum() > 1000
    gaps = np.abs(ours - cast).max(axis=2)
    assert np.median(gaps[first]) <= 2 and not gaps[:30].any() and not gaps[-10:].any()


def test_a_platform_that_reaches_behind_the_eye_is_drawn():
    camera = pixel_camera(np.array([0.0, 2, 0]), np.diag([1.0, 1, -1]), STAGE.size)
    shares = 1 - light(box([0, 0.5, 0], [1, 0.5, 10]), camera)[..., 1]
    # Its top is 1 m below the eye and 2 m wide, so it fills a right angle, up to 10 m away.
    y, x = np.mgrid[:200, :200] - 99.5
    clear = np.abs(np.abs(x) - y) > 1
    assert ((shares > 0.75) == ((y > 10) & (np.abs(x) < y)))[clear].all()


def test_a_shadow_lies_along_the_sun_on_the_floor_and_on_the_mesh():
    slab = box([1, 1.5, 1], [0.3, 0.01, 0.3])
    shade = 1 - light(slab, ABOVE)[:130, :, 0]
    # The sun is 0.5 m to the right and 0.45 m nearer for each metre up.
    assert shade[116, 112] == pytest.approx(0.55 * 0.965, abs=0.02)  # The rest is haze.
    edges = np.flatnonzero(shade[116] > 0.275)[[0, -1]]
    assert edges == pytest.approx([97, 127], abs=1)
    table = box([0, 0.5, 0], [1.5, 0.5, 1.5], GREEN)
    green = draw_mesh(joined([slab, table]), ABOVE, STAGE)[145, 30:190, 1]
    assert 30 + np.flatnonzero(green < 0.8 * green[0])[[0, -1]] == pytest.approx([130, 169], abs=2)


def test_a_sole_darkens_the_floor_as_it_lands_and_shows_red_as_it_sinks():
    def sole(height):
        return box([-0.3, height + 0.05, 0], [0.3, 0.05, 0.3], GREEN)

    # Beside it, towards the sun.
    high, low, down = (light(sole(own), ABOVE)[100, 100, 0] for own in (0.4, 0.08, 0))
    assert high > 0.99 > low > down + 0.1
    camera = pixel_camera(*aimed(np.array([0, 0, 0, 0.6]), (0, 20)), STAGE.size)

    def red(height, stage=STAGE):
        picture = draw_mesh(sole(height), camera, stage).astype(int)
        return (picture[:, 50, 0] > picture[:, 50, 2] + 20).sum()

    assert red(0) == red(-0.004) == red(-0.05, STAGE._replace(shows_sinking=False)) == 0
    assert red(-0.05) == pytest.approx(7, abs=2)


@pytest.mark.parametrize(("degrees", "smooth"), [(30, True), (90, False)])
def test_a_seam_is_smoothed_and_a_crease_is_kept(degrees, smooth):
    fold = Rotation.from_euler("y", degrees, degrees=True)
    flat, bent = [[0, 0, 0], [0, 1, 0], [-1, 0, 0]], fold.apply([[0, 1, 0], [0, 0, 0], [1, 0, 0]])
    places, posed = np.r_[flat, bent], Rotation.from_rotvec([1, 2, 3])
    normals = Smoothing(places, np.arange(6).reshape(2, 3)).normals(posed.apply(places))
    assert normals[0] == pytest.approx(posed.apply((fold ** (smooth / 2)).apply([0, 0, 1])))


def test_a_sheet_is_lit_alike_whichever_way_it_is_wound():
    places = np.array([[-1.0, 1, 0], [1, 1, 0], [0, 3, -1]])
    front, back = (
        draw_mesh(
            Mesh(places, Smoothing(places, own).normals(places), np.eye(3), own), FRONT, STAGE
        )
        for own in (np.array([[0, 1, 2]]), np.array([[2, 1, 0]]))
    )
    assert np.abs(front.astype(int) - back).max() <= 1
    assert [front[y, x].argmax() for y, x in [(145, 60), (145, 140), (60, 100)]] == [0, 1, 2]
