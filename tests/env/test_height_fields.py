"""Height images, and the patch of a field that PyBullet is given."""

import contextlib
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from deepmimic.physics.engines.bullet.client import BulletClient, BulletWorld
from deepmimic.physics.engines.bullet.course import BulletCourse
from deepmimic.physics.terrain.course import Course, HeightField
from deepmimic.physics.terrain.terrain_files import load_terrain
from support.helpers import ONE, problem_for, replay_problem
from support.terrains import written

LEVELS = 30000 + 11 * np.arange(48).reshape(6, 8)  # Rows and columns, of 16 bits.


def write_deep_png(channels, orientation):
    """As the PNG and Exif specifications lay it out."""

    def chunk(name, data):
        return (
            struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        )

    pixels = np.stack([LEVELS] * channels, axis=2).astype(">u2")
    kind = {1: 0, 2: 4, 3: 2, 4: 6}[channels]
    Path("deep.png").write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", 8, 6, 16, kind, 0, 0, 0))
        + chunk(b"eXIf", b"MM" + struct.pack(">HIHHHIHHI", 42, 8, 1, 274, 3, 1, orientation, 0, 0))
        + chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels)))
        + chunk(b"IEND", b"")
    )
    return Path("deep.png")


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(("orientation", "shown"), [(1, LEVELS), (6, np.rot90(LEVELS, -1))])
def test_an_image_keeps_its_16_bits_and_its_way_up(channels, orientation, shown):
    heights = load_terrain(write_deep_png(channels, orientation)).field.heights
    assert pytest.approx(shown, abs=1.1) == 65535 * heights.T


@pytest.mark.parametrize("name", ["turned.tif", "turned.jpg"])
def test_other_formats_are_turned_once(name):
    pixels, exif = np.outer(np.arange(16), np.arange(24)) // 2, Image.Exif()
    exif[274] = 8
    Image.fromarray(pixels.astype(np.uint8)).convert("RGB").save(name, exif=exif, quality=100)
    assert pytest.approx(np.rot90(pixels), abs=2) == 255 * load_terrain(Path(name)).field.heights.T


def test_the_patch_has_the_fields_heights_wherever_the_character_goes():
    random = np.random.default_rng(0)
    field = HeightField(random.uniform(0.5, 1.5, (1025, 400)).astype(np.float32), 0.25)
    with contextlib.closing(BulletWorld(level=-1)) as scene:
        course = BulletCourse(scene, field, 1, drawn=False)
        course.lay(Course(relief=0.5))
        for row, column in [(512, 200), (520, 207), (900, 30), (17, 382), (1007, 17)]:
            course.follow(np.insert(0.25 * np.array([row - 512, column - 199.5]), 1, 0))
            rows, columns = random.integers(-16, 17, (2, 50)) + np.array([[row], [column]])
            x, z = 0.25 * (rows - 512) + 1e-5, 0.25 * (columns - 199.5) + 2e-5
            hits = scene.call("rayTestBatch", *(np.c_[x, 0 * x + y, z].tolist() for y in (5, -5)))
            found = [hit[3][1] for hit in hits]
            assert found == pytest.approx(0.5 * field.heights[rows, columns], abs=2e-3)


def test_a_run_crosses_the_largest_image_and_pybullet_holds_little_of_it(monkeypatch):
    Image.new("L", (1025, 1025), 255).save("plateau.png")
    sizes, call = [], BulletClient.call

    def counting(scene, function, *arguments, **options):
        if "heightfieldData" in options and "replaceHeightfieldIndex" not in options:
            sizes.append(len(options["heightfieldData"]))
        return call(scene, function, *arguments, **options)

    monkeypatch.setattr(BulletClient, "call", counting)
    problem = replay_problem(model_files="humanoid3d_run.npz", terrain="plateau.png")
    with contextlib.closing(problem.test_env(1)) as env:
        policy, observations = problem.policy(env.spec), env.reset(ONE, np.random.default_rng(0))
        for _ in range(120):
            observations = env.step(policy.act(observations), ONE)[0]
        x, y, _ = env.engine.pose[0, :3]
    assert x > 12 and y > 1.7 and 0 < sum(sizes) < 10_000


def test_a_stated_difficulty_is_not_rounded():
    terrain = written(Generator="bumps", Height=1)
    task = problem_for(terrain=terrain, terrain_difficulty=0.04).task(1)
    task.reset(ONE, np.random.default_rng(0))
    x = np.linspace(-40, 40, 2000)[None]
    assert 0.03 < task.ground.height(x, x, ONE).max() <= 0.04
