"""The renderer of videos, against hand-worked geometry."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from deepmimic.anim.characters.load import load_character
from deepmimic.anim.ground_contact import lifted
from deepmimic.anim.poses import zero_pose
from deepmimic.render.look import Look
from deepmimic.render.ray_casting import draw
from deepmimic.render.studio import StudioRenderer
from deepmimic.util.resources import find

NONE, RED = np.zeros((0, 14)), [1, 0, 0]
# From 100 m along +Z, 50 pixels are a metre.
EYE, AXES = np.array([0.0, 2, 100]), np.array([[0.02, 0, 0], [0, 0.02, 0], [0, 0, -1]])
LEANING = Rotation.from_rotvec([0, 0, 0.5]).as_quat(scalar_first=True)


def covered(picture):
    """The share of each pixel that is red, by the green that is missing."""
    return 1 - (picture[..., 1] / 255) ** 2 / (picture[:, :1, 1] / 255) ** 2


@pytest.mark.parametrize(
    ("sizes", "area"),
    [
        ([0, 0, 0, 0.5], np.pi / 4),
        ([0, 0.5, 0, 0.25], np.pi / 16 + 0.5),
        ([0.3, 0.6, 0.1, 0], 0.72),
    ],
)
def test_shapes_cover_their_area_with_smooth_edges(sizes, area):
    shares = covered(
        draw(np.array([[0, 3, 0, *LEANING, *sizes, *RED]]), NONE, EYE, AXES, (200, 200), 1.0)
    )[:99]
    assert (shares > 0.45).sum() / 50**2 == pytest.approx(area, rel=0.03)
    assert np.mean(np.nonzero(shares > 0.45), axis=1) == pytest.approx([49.5, 99.5], abs=0.5)
    assert ((shares > 0.15) & (shares < 0.7)).sum() > 40


def test_a_shadow_falls_away_from_the_sun_and_blurs_with_height():
    eye, axes = (
        np.array([0, 50.0, 10]),
        np.array([[0.06, 0, 0], [0, 0.0118, -0.0588], [0, -0.981, -0.196]]),
    )

    def shade(height):
        shapes = [np.array([[x, height, 0, 1, 0, 0, 0, 0, 0, 0, 0.3, *RED]]) for x in (0, 99)]
        near, far = (
            draw(shape, NONE, eye, axes, (200, 200), 30.0).astype(float) for shape in shapes
        )
        return np.where(np.abs(near[..., 0] - near[..., 1]) < 9, 1 - near[..., 1] / far[..., 1], 0)

    low, high = shade(1.5), shade(2.8)
    assert np.nonzero(high > 0.1)[1].mean() < np.nonzero(low > 0.1)[1].mean() < 85
    soft = [((own > 0.03) & (own < 0.25)).sum() for own in (low, high)]
    assert soft[1] > 1.3 * soft[0] > 0


@pytest.mark.parametrize("name", ["humanoid3d.txt", "goblin.txt"])
def test_any_character_fills_the_picture_and_its_ghost_shows_only_apart(name):
    character = load_character(find(name, "characters"))
    (pose,) = lifted(character, zero_pose(character)[None])
    pictures = []
    for reference in (None, pose, pose + 0.3 * np.eye(len(pose))[0]):
        renderer = StudioRenderer(character, 30, Look((160, 120), reference="behind"))
        renderer.show(pose, reference)
        pictures.append(renderer.picture().astype(int))
    rows = np.nonzero(pictures[0][..., 0] > pictures[0][..., 2] + 60)[0]
    assert 2 < rows.min() < 40 and 90 < rows.max() < 118
    hidden, apart = ((np.abs(own - pictures[0]).max(axis=2) > 20).sum() for own in pictures[1:])
    assert hidden < 30 < 200 < apart
