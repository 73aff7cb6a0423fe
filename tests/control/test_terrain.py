"""The shipped courses and the throw, and controllers on the ground of a user's scene."""

import contextlib
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pybullet
import pytest
from pybullet_utils.bullet_client import BulletClient

import deepmimic
from deepmimic.models.model_file import load_model
from deepmimic.render.look import Look
from deepmimic.training.logs import read_rows
from deepmimic.util.resources import find
from deepmimic.viewer.players import open_player
from support.game_scene import GameScene, add_box, crosses_ramp_and_steps
from support.helpers import DEEPMIMIC, ROOT, replay_problem, run, start, wait_until
from support.paper import COURSES
from support.screen import screen_shows_character_and_reference
from support.terrains import box, written


@pytest.mark.parametrize("name", COURSES)
def test_a_shipped_course_beats_the_paper_with_a_fifth_of_its_samples(name):
    paper_return, paper_samples = COURSES[name]
    for engine in ("vector", "pybullet"):
        scores = deepmimic.evaluate(f"run_humanoid3d_{name}_args.txt", episodes=24, engine=engine)
        assert scores["return"] > paper_return and scores["passed"] > 0.5, engine
    record = load_model(find(f"humanoid3d_{name}.npz", "policies")).record
    assert record["samples"] <= paper_samples * 1e6 / 5


def test_a_policy_that_is_blind_to_a_course_passes_little_of_it():
    scores = deepmimic.evaluate(
        "run_humanoid3d_run_args.txt", terrain="gaps", episodes=8, engine="vector"
    )
    assert scores["passed"] < 0.2 and scores["survival"] == 0


def test_the_throw_hits_in_pybullet_but_not_with_a_late_release():
    flags = {"arg_file": "run_humanoid3d_throw_args.txt", "episodes": 8, "pushes": False}
    assert deepmimic.evaluate(**flags)["success"] > 0.75
    assert deepmimic.evaluate(**flags, release_time=1.5, engine="vector")["success"] == 0


def test_a_flat_policy_learns_on_terrain_across_ranks_and_the_run_replays_it():
    written(Generator="stairs", Rise=[0.02, 0.06])
    flags = "--terrain", "terrain.txt", "--engine", "vector", "--num_workers", 2, "--num_envs", 16
    run(
        *DEEPMIMIC, "train", "--model_files", "humanoid3d_walk.npz", *flags, "--max_samples", 20_000
    )
    rows = read_rows(Path("output/progress.csv"))
    assert rows[-1]["Difficulty"] > rows[0]["Difficulty"] + 0.1
    assert load_model(Path("output")).policy.actor.kernels[0][340:].any()
    scores = [
        deepmimic.evaluate(
            model_files="output", episodes=1, seconds=3, engine="vector", pushes=False, **more
        )
        for more in ({}, {"terrain": "plane"})
    ]
    assert "passed" in scores[0] and "passed" not in scores[1]


def test_the_roamer_crosses_ramps_and_steps():
    assert sum(map(crosses_ramp_and_steps, range(100, 104))) >= 3


def test_the_stairs_policy_climbs_in_a_z_up_scene_only_if_it_sees_it():
    reached = []
    for sees in (True, False):
        client = BulletClient(pybullet.DIRECT)
        for step in range(16):
            add_box(
                client, (3 + 0.3 * step, 0, 0.06 * (step + 1)), (4, 6, 0.12 * (step + 1)), yaw=2
            )
        ground = deepmimic.RayHeights(client, "z") if sees else None
        controller = deepmimic.load_controller(
            "run_humanoid3d_stairs_args.txt", up_axis="z", ground=ground
        )
        with contextlib.closing(GameScene(controller, client=client, heading=2)) as scene:
            reached.append(scene.run(6)[-1, 2])
    assert reached[0] > 2.3 and reached[1] < 1.7


def test_rays_pass_through_the_character_and_can_start_under_a_roof():
    client = BulletClient(pybullet.DIRECT)
    add_box(client, (0, 3, 0.25), (2, 2, 0.5))
    ground = deepmimic.RayHeights(client, "z")
    assert ground([(0, 3), (0, -3)]) == pytest.approx([0.5, -1000], abs=2e-3)
    roamer = deepmimic.load_controller("run_humanoid3d_roam_args.txt", up_axis="z", ground=ground)
    with contextlib.closing(GameScene(roamer, client=client, position=(0, 3))) as scene:
        assert ground([(0, 3)]) == pytest.approx(0.5, abs=2e-3)
        add_box(client, (0, 3, 3), (2, 2, 0.2))
        assert ground([(0, 3)]) == pytest.approx(3.1, abs=2e-3)
        ground.follow = scene.character.id
        assert scene.run(1)[-1, 2] == pytest.approx(0.5 + 0.87, abs=0.03) and not roamer.fallen


@pytest.mark.parametrize("file", ["run_humanoid3d_gaps_args.txt", "run_humanoid3d_roam_args.txt"])
def test_a_level_ground_is_the_plane_at_that_height(file):
    plain, raised = (
        deepmimic.load_controller(
            file, ground=lambda places, level=level: np.full(len(places), level)
        )
        for level in (0.0, 7.0)
    )
    pose, velocity = plain.reference_state()
    assert raised.act(pose + 7 * np.eye(43)[1], velocity) == pytest.approx(
        plain.act(pose, velocity), abs=1e-4
    )


@pytest.mark.parametrize(
    ("ground", "words"),
    [
        (0.5, "give ground_height"),
        (lambda places: places, "`ground`"),
        (lambda places: places[:, 0] * np.nan, "`ground`"),
    ],
)
def test_a_bad_ground_is_named(ground, words):
    with pytest.raises(deepmimic.InputError, match=words):
        controller = deepmimic.load_controller("run_humanoid3d_walk_args.txt", ground=ground)
        controller.act(*controller.reference_state())


def test_videos_show_the_boxes_and_the_ball():
    def colours(file, **flags):
        player = open_player(replay_problem(file, **flags), Look((320, 180)))
        with contextlib.closing(player.renderer):
            red, green, blue = player.renderer.picture().astype(int).transpose(2, 0, 1)
        return ((green > red + 8) & (green > blue + 8)).mean(), (
            (green > red - 15) & (green > blue + 60)
        ).sum()

    walk = "run_humanoid3d_walk_args.txt"
    assert colours(walk) == (0, 0) and colours("run_humanoid3d_throw_args.txt")[1] > 1
    assert (
        0.02
        < colours(walk, terrain=written(Boxes=[box(-0.5, 0.5, 0.3)]))[0]
        < 0.3
        < colours(walk, terrain="bumps")[0]
    )


def test_the_gym_ids_give_heights_and_draw_the_course():
    pictures = []
    for flags in ({}, {"terrain": "plane"}):
        with gymnasium.make("DeepMimicBeam-v0", render_mode="rgb_array", **flags) as env:
            assert len(env.reset(seed=0)[0]) == 340 + 105 * (not flags) + 2
            assert 0 < env.step(np.zeros(28))[4]["reward_goal"] <= 1
            pictures.append(env.render())
    assert (pictures[0] != pictures[1]).any(axis=2).mean() > 0.3


def test_the_window_shows_a_course(display):
    with start(*DEEPMIMIC, "play", "--arg_file", "run_humanoid3d_gaps_args.txt") as player:
        try:
            wait_until(screen_shows_character_and_reference)
        finally:
            player.terminate()


def test_the_level_example_crosses_its_ramp():
    words = run(sys.executable, ROOT / "examples/level.py", "--no-window").stdout.split()
    assert float(words[-9]) > 8.5 and float(words[-2]) == 0.4


def test_the_box_example_trains_beside_its_prop():
    result = run(sys.executable, ROOT / "examples/jump_onto_box.py", 4096)
    assert "'survival'" in result.stdout and "motion ground" not in result.stderr
    Path("box.txt").unlink()
    controller = deepmimic.load_controller("output_box")
    assert np.isfinite(controller.act(*controller.reference_state())).all()
    with pytest.raises(deepmimic.InputError, match="beside props"):
        deepmimic.load_controller("output_box", ground=len)
