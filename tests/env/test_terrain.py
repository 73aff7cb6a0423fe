"""Courses: their files, their heights, and what a task makes of them."""

import contextlib
import json
from pathlib import Path
from random import Random

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from deepmimic.anim.footfalls import feet_of, next_footfalls
from deepmimic.anim.library import build_library
from deepmimic.assembly.problems import ClipSetup
from deepmimic.evaluation.obstacles import ObstacleCounts
from deepmimic.interfaces.environment import End
from deepmimic.physics.engines.bullet.client import BulletWorld
from deepmimic.physics.engines.bullet.course import BulletCourse
from deepmimic.physics.terrain.course import Course, HeightField, Terrain
from deepmimic.physics.terrain.courses import Courses
from deepmimic.physics.terrain.terrain_files import load_terrain
from deepmimic.runtime.inputs.height_scan import AROUND_ROOT, UNIT
from deepmimic.util.errors import InputError
from deepmimic.util.resources import DATA
from support.helpers import FIXTURES, ONE, problem_for, replay_problem, stock_clip, training_config
from support.terrains import box, written


def laid(path, seed=0, difficulty=1.0, length=120.0):
    terrain = load_terrain(Path(path))
    courses = Courses(terrain, 1)
    courses.lay(ONE, [terrain.make(Random(seed), difficulty, length)])
    return courses


def heights(courses, x, z=0.0):
    x, z = np.broadcast_arrays(np.array(x, float), np.array(z, float))
    return courses.height(x[None], z[None], ONE)[0].round(6)


def stretches_of(name, **options):
    """Lengths and heights of the level stretches along the middle, measured every 2 mm."""
    profile = heights(
        laid(DATA / f"terrains/{name}.txt", **options), np.arange(0, 120, 0.002) + 1e-4
    )
    cuts = np.flatnonzero(np.abs(np.diff(profile)) > 1e-6) + 1
    return np.diff(cuts) * 0.002, profile[cuts[:-1]]


def spans(values, low, high):
    """Whether they stay within the range, and fill most of it."""
    return low - 0.003 <= values.min() < values.max() <= high + 0.003 and np.ptp(values) > 0.6 * (
        high - low
    )


def test_heights_are_where_pybullets_rays_hit():
    random = np.random.default_rng(0)
    turns = Rotation.random(12, random).as_quat(scalar_first=True)
    boxes = np.hstack(
        [random.uniform(-3, 3, (12, 3)) * [1, 0.2, 1], turns, random.uniform(0.2, 1, (12, 3))]
    )
    field = HeightField(random.uniform(0, 0.6, (9, 14)).astype(np.float32), 0.5)
    courses, course = Courses(Terrain(floor=-0.5, field=field), 1), Course(boxes, relief=0.7)
    courses.lay(ONE, [course])
    x, z = random.uniform(-4, 4, (2, 1500))
    with contextlib.closing(BulletWorld(level=-0.5)) as scene:
        BulletCourse(scene, field, 1, drawn=False).lay(course)
        hits = scene.call("rayTestBatch", *(np.c_[x, 0 * x + y, z].tolist() for y in (5, -5)))
    errors = np.abs(heights(courses, x, z) - [hit[3][1] for hit in hits])
    assert np.percentile(errors, 99) < 0.005 and len({hit[0] for hit in hits}) > 10


def test_the_gaps_have_the_papers_ranges():
    lengths, levels = stretches_of("gaps")
    gaps, slabs = lengths[levels == -2], lengths[levels == 0]
    assert (
        spans(gaps, 0.1, 0.3)
        and spans(slabs[slabs < 0.7], 0.2, 0.4)
        and spans(slabs[slabs > 0.7], 1, 2)
    )
    assert set(np.diff(np.flatnonzero(slabs > 0.7))) == {1, 2, 3, 4}
    lengths, levels = stretches_of("gaps", difficulty=0.5)
    assert spans(lengths[levels == -2], 0.05, 0.15)


def test_the_mixed_obstacles_have_the_papers_ranges():
    found = {"gap": [], "wall": [], "step": [], "flat": []}
    for seed in range(4):
        lengths, levels = stretches_of("obstacles", seed=seed)
        for index in range(1, len(lengths)):
            rise = levels[index] - levels[index - 1]
            if levels[index] == -2:
                found["gap"].append(lengths[index])
            elif lengths[index] < 1:
                found["wall"].append(rise)
            else:
                found["flat"].append(lengths[index])
                found["step"] += [rise] * bool(lengths[index - 1] > 2)
    for kind, span in {
        "gap": (0.2, 1),
        "wall": (0.25, 0.4),
        "step": (-0.35, 0.35),
        "flat": (5, 8),
    }.items():
        assert spans(np.array(found[kind]), *span), kind


def test_the_stairs_and_the_beam_have_the_papers_sizes():
    lengths, levels = stretches_of("stairs")
    assert lengths == pytest.approx(0.28, abs=0.003) and spans(np.diff(levels), 0.01, 0.2)
    x, z = np.meshgrid(np.arange(3, 30, 0.05), np.arange(-15, 15, 0.01), indexing="ij")
    on_beam = heights(laid(DATA / "terrains/beam.txt"), x, z) == 0
    widths, middles = on_beam.sum(axis=1) * 0.01, (on_beam * z).sum(axis=1) / on_beam.sum(axis=1)
    assert widths.min() >= 0.39 and np.median(widths) < 0.47 and np.ptp(middles) > 1


def test_a_ramp_joins_its_platforms_at_the_asked_slope():
    courses = laid(written(Generator="Ramps", slope=-10, Length=2, Flat=1), length=10)
    slopes = np.diff(heights(courses, np.arange(0, 10, 0.01) + 1e-3)) / 0.01
    assert slopes.max() < 1e-3 and slopes.min() == pytest.approx(-np.tan(np.radians(10)), abs=1e-3)


def test_a_file_of_version_1_opens():
    courses = laid(FIXTURES / "terrain_version_1.txt")
    # Tilted up towards +X, then turned to face -Z.
    assert heights(courses, [1, 9, 5], [-1, 0, -1]) == pytest.approx([0.5, -0.5, 1 + 0.1 * 2**0.5])
    course = courses.current[0]
    assert course.start == pytest.approx((1, -1), abs=0.25) and course.heading == np.pi / 2


@pytest.mark.parametrize(
    ("name", "kind", "white"), [("a.PNG", np.uint8, 255), ("a.tif", np.uint16, 65535)]
)
def test_an_image_has_x_to_the_right_and_z_downwards(name, kind, white):
    Image.fromarray((np.array([[0, 0.2, 1], [0, 0, 0.6], [0, 0.4, 0]]) * white).astype(kind)).save(
        name
    )
    courses = laid(written(Image=name, Spacing=2, Height=3))
    assert heights(courses, [0, 1.999, 0, 1], [-2, -2, 1.999, -2]) == pytest.approx(
        [0.6, 3, 1.2, 1.8], abs=0.01
    )
    assert heights(laid(name, difficulty=0.5), [0], [-0.25]) == pytest.approx(0.1, abs=1e-3)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ({}, "needs one of the keys"),
        ({"Version": 2}, "needs a newer deepmimic"),
        ({"Generator": "lava"}, "one of obstacles"),
        ({"Generator": "gaps", "GapWidht": 1}, "Did you mean GapWidth"),
        (
            {"Generator": "gaps", "GapWidth": [2, 1]},
            r"GapWidth must be a number or \[least, most\], from 0 to 10",
        ),
        (
            {"Boxes": [box(0, 1), {"Center": [0, 0, 0], "Size": [1, 0, 1]}]},
            r"Boxes\[1\]: Size must be 3 numbers",
        ),
        ({"Boxes": [box(0, 1)] * 1025}, "the limit is 1024"),
        ({"Props": [box(0, 1)], "Start": [0, 0]}, "unknown key"),
        ({"Image": "gone.png"}, "cannot find the file gone.png"),
        ({"Image": "wide.png"}, "1026 × 2, and must be from 2 to 1025"),
        ({"Image": "terrain.txt"}, "not a PNG"),
    ],
)
def test_a_bad_file_is_refused_by_name(content, words):
    Image.new("L", (1026, 2)).save("wide.png")
    with pytest.raises(InputError, match=rf"(terrain.txt|wide.png).*{words}"):
        load_terrain(written(**content))


def test_a_file_as_people_save_it_reads_like_a_clean_one():
    text = '\ufeff{\r\n\t"generator": "STAIRS",\r\n\t"rise": [0.1, 0.1,],\r\n}'
    Path("saved.txt").write_text(text, encoding="utf-8", newline="")
    clean = laid(written(Generator="stairs", Rise=0.1))
    assert np.array_equal(laid("saved.txt").current[0].boxes, clean.current[0].boxes)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"terrain": "stair"}, "Did you mean stairs"),
        ({"terrain": "gaps", "engine": "mujoco"}, "mujoco cannot simulate terrain"),
        ({"goal": "throw"}, "one clip, which does not loop"),
        ({"goal": "throw", "motion_file": "humanoid3d_throw.txt"}, "--release_time must say"),
        ({"skill": "throw", "throw_body": "right_wirst"}, "Did you mean right_wrist"),
    ],
)
def test_settings_that_cannot_work_are_refused(flags, words):
    with pytest.raises(InputError, match=words):
        problem_for(**flags).env(1)


def test_the_next_footfalls_are_where_the_feet_then_stand(humanoid):
    clip, feet = stock_clip(), feet_of(humanoid)
    assert [humanoid.bodies[foot].name for foot in feet] == ["right_ankle", "left_ankle"]
    library = build_library(humanoid, [clip])
    places = next_footfalls(humanoid, library, feet)[:, :, 0] + clip.poses[:, :1]
    stride = library.stride[0, 0]
    for foot in places.T:  # One landing a cycle, always ahead.
        assert np.ptp(foot) == pytest.approx(stride, abs=0.03) and (foot > clip.poses[:, 0]).all()
    assert (places[0, 0] - places[0, 1]) % stride == pytest.approx(stride / 2, abs=0.12)


def moved_to(task, x):
    """After one action that only carries the character there."""
    pose = task.state.pose.copy()
    pose[0, 0] = x
    task.advance(ONE, pose, task.state.velocity.copy(), np.zeros((1, 15), bool))
    return task.observe(ONE)[0]


def test_the_reference_the_heights_and_falls_go_by_the_ground_under_the_character():
    level = written(Boxes=[box(-2, 3, 1.0), box(4, 6, 1.0), box(6, 9, 1.2)], Floor=-2)
    task, flat = problem_for(terrain=level).task(1), problem_for().task(1)
    for own in (task, flat):
        own.reset(ONE, np.random.default_rng(0), np.zeros(1))
    assert task.state.pose[0, 1] == pytest.approx(flat.state.pose[0, 1] + 1)
    assert task.observe(ONE)[0, :197] == pytest.approx(flat.observe(ONE)[0], abs=1e-5)
    seen = moved_to(task, 2.02)[197:220] * UNIT
    over_gap = (AROUND_ROOT[:23, 0] > 0.98) & (AROUND_ROOT[:23, 0] < 1.98)
    assert seen == pytest.approx(np.where(over_gap, -0.5, 0), abs=1e-6)
    for x, ground in ((3.5, 1.0), (7, 1.2), (3.5, 1.2)):  # Over the gap, the last level holds.
        moved_to(task, x)
        assert task.state.ground[0] == task.reference.state.ground[0] == pytest.approx(ground)
    task.state.pose[0, 1] = 1.1
    task.testing = True
    moved_to(task, 3.5)
    assert task.ends()[0] == End.FAIL


def test_difficulty_rises_on_its_feet_and_drops_at_a_fall_but_not_in_tests():
    problem = ClipSetup(training_config("--arg_file", "train_humanoid3d_stairs_args.txt"))
    task, random, ids = problem.task(2), np.random.default_rng(0), np.arange(2)

    def highest_steps(steps, fallen):
        task.steps[:], task.fallen[:] = steps, fallen
        task.reset(ids, random)
        return [2 * np.diff(course.boxes[:, 8]).max() for course in task.courses.current]

    assert max(highest_steps(0, False)) <= 0.02
    first, second = highest_steps([30 * 60, 30], [False, True])
    assert 0.12 < first <= 0.14 and second <= 0.02
    highest_steps(0, [True, False])
    assert task.terrain.difficulty == pytest.approx([0.65, 0.1])
    task.testing = True
    assert min(highest_steps(0, False) + highest_steps(300, False)) > 0.18
    assert task.terrain.difficulty == pytest.approx([0.65, 0.1])


def test_obstacles_are_counted_up_to_where_the_clip_would_get():
    task = problem_for("stairs").task(1)
    task.testing = True
    task.reset(ONE, np.random.default_rng(0))
    task.courses.current[0] = Course(obstacles=(1, 2, 3, 4, 10, 50))
    task.state.pose[0, 0] = 3.2
    counts = ObstacleCounts(task)
    counts(ONE, np.array([End.FAIL]))
    assert counts.figures() == {"passed": 2 / 5, "passed_tried": 2 / 3}


def test_a_clip_keeps_its_own_heights_and_path_beside_props():
    content = json.loads(Path(stock_clip().name).read_text())
    for frame in content["Frames"]:
        frame[2] += 0.4
    Path("raised.txt").write_text(json.dumps(content))
    props = written(Props=[box(-1, 5, 0.4), {"Center": [0.5, 0.55, 0.45], "Size": [3, 1.1, 0.5]}])
    problem = problem_for(motion_file="raised.txt", terrain=props, arg_file=None, max_body_gap=2)
    task = problem.task(1)
    task.reset(ONE, np.random.default_rng(0), np.array([0.5]))
    assert task.reference.state.pose[0, :2] == pytest.approx([0.62, 1.27], abs=0.06)
    for _ in range(40):
        moved_to(task, 0.0)
    assert task.reference.state.pose[0, 0] > 1.8 and task.end_reasons()[0] == "astray"
    moved_to(task, 1.5)
    assert task.end_reasons()[0] == ""
    right_wrist, left_wrist = 8, 14  # Only the first swings over the second prop.
    assert right_wrist not in task.rules.fall_bodies and left_wrist in task.rules.fall_bodies


@pytest.mark.parametrize("skill", ["walk", "heading"])
def test_a_flat_policy_gets_heights_and_acts_as_before(skill):
    file, random = f"run_humanoid3d_{skill}_args.txt", np.random.default_rng(0)
    flat, raised = (
        replay_problem(file),
        replay_problem(file, terrain="gaps", height_scan="footfalls-v1"),
    )
    old, new = flat.policy(flat.spec()), raised.policy(raised.spec())
    inputs = random.normal(size=(4, old.feature_count)).astype(np.float32)
    wider = np.hstack([inputs[:, :340], random.normal(size=(4, 105)), inputs[:, 340:]])
    assert new.act(wider) == pytest.approx(old.act(inputs), abs=1e-4)
    with pytest.raises(InputError, match="trained with --height_scan footfalls-v1, not near-v1"):
        (other := replay_problem("run_humanoid3d_gaps_args.txt", height_scan="near-v1")).policy(
            other.spec()
        )
