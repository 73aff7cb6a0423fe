"""The terms of a task combine: any character, ground, goal, object and randomization."""

import json
from pathlib import Path

import numpy as np
import pytest

import deepmimic
from deepmimic.agents.symmetry import symmetries
from deepmimic.anim.editing import mirror
from deepmimic.anim.library import build_library
from deepmimic.anim.pose_changes import changes
from deepmimic.assembly.problems import clip_problem
from deepmimic.cli.main import main
from deepmimic.config.resolve import resolve_keywords
from deepmimic.config.schema import Purpose
from deepmimic.env.tasks.user_functions import local_functions
from deepmimic.interfaces.environment import End
from deepmimic.models.model_file import load_model
from deepmimic.physics.terrain.course import Course, Terrain
from deepmimic.physics.terrain.courses import Courses
from deepmimic.runtime.inputs.height_scan import HeightScan
from deepmimic.runtime.references.clip_reference import ClipReference
from support.helpers import ONE, small_run, stock_clip

WALK = {"motion_file": "humanoid3d_walk.txt"}
G1 = {"model_files": "g1_spinkick.npz"}
CRATE = "crate box size=0.5,0.4,0.6 mass=3 at=0.6,0"


def training(functions=None, **flags):
    return clip_problem(resolve_keywords(Purpose.TRAIN, "test", **flags), functions)


def started(size, engine="vector", phase=None, **flags):
    env, ids = training(**flags).env(size, engine), np.arange(size)
    env.reset(ids, np.random.default_rng(0), None if phase is None else np.full(size, phase))
    return env, ids


def rest(env):
    return np.tile(env.spec.action.mean, (env.size, 1))


@pytest.mark.parametrize(
    "flags",
    [
        WALK | {"terrain": "stairs", "goal": "heading"},
        WALK | {"goal": "target", "objects": CRATE, "randomize": True},
        WALK | {"goal": "throw", "motion_file": "humanoid3d_punch.txt", "release_time": 1},
        WALK | {"goal": "strike", "scene": "imitate"},
        G1 | {"terrain": "bumps", "objects": CRATE},
    ],
    ids=["stairs", "crate", "throw", "strike", "g1"],
)
def test_a_copied_episode_goes_on_like_its_source_and_a_saved_one_again(flags):
    # What is drawn during an episode differs from row to row.
    quiet = {"sensor_noise": 0, "shove_speed": 0, "rand_target_time_min": 100}
    seen = local_functions(
        {"still": (1, lambda step: np.exp(-np.abs(step.previous_action).sum(1)))}
    )
    env, ids = started(2, functions=seen, **quiet, **flags)
    random, width = np.random.default_rng(1), len(env.spec.action.mean)
    assert not env.spec.uncopied
    for _ in range(3):
        env.step(random.normal(0, 0.05, (2, width)), ids)
    first, second = env.copy_rows(ONE, ids[1:])
    assert (first == second).all()
    saved, actions = env.save_rows(ONE), random.normal(0, 0.05, (6, 1, width)).repeat(2, axis=1)
    steps = [[part.copy() for part in env.step(action, ids)] for action in actions]
    assert all(np.array_equal(*part) for step in steps for part in step)
    env.restore_rows(ids[1:], saved)
    for action, step in zip(actions, steps, strict=True):
        assert all(
            np.array_equal(new[1], old[0])
            for new, old in zip(env.step(action, ids[1:]), step, strict=True)
        )


def test_the_scans_stated_mirror_is_what_a_mirrored_world_shows(humanoid):
    random, walk, ids = np.random.default_rng(0), stock_clip(), np.arange(2)
    clips = ClipReference(humanoid, build_library(humanoid, [walk, mirror(humanoid, walk)]), 2)
    clips.start(ids, ids, 0.4)
    boxes = np.c_[
        random.uniform(-1, 3, 300), random.uniform(-0.9, -0.6, 300), random.uniform(-1, 1, 300)
    ]
    boxes = np.c_[boxes, np.tile([1, 0, 0, 0, 0.07, 1, 0.07], (300, 1))]
    courses = Courses(Terrain(), 2)
    courses.lay(ids, [Course(boxes), Course(boxes * [1, 1, -1, *np.ones(7)])])
    scan = HeightScan("footfalls-v1", humanoid, courses, clips)
    seen = np.zeros((2, scan.size), np.float32)
    scan.observe(clips.state, ids, seen, 0)
    assert seen[1] == pytest.approx(seen[0, scan.mirrored_order()], abs=1e-4)
    assert np.abs(seen[1] - seen[0]).max() > 0.5


@pytest.mark.parametrize("goal", ["heading", "target", "forward"])
def test_a_goals_stated_mirror_is_what_it_shows_of_a_mirrored_episode(goal):
    env, _ = started(1, **WALK, goal=goal)
    task, term = env.task, env.task.goal_term
    task.state.pose[0, 3:7] = np.cos(0.2), 0, np.sin(0.2), 0
    plain = term.goal.observe().copy()
    task.state.pose[0, [2, 4, 5]] *= -1
    direction_or_point = term.goal.rows()[0]
    direction_or_point *= [1, 1, -1] if goal == "target" else -1
    assert (
        term.goal.observe() == pytest.approx(plain * term.mirror().signs) and abs(plain[0, 1]) > 0.1
    )


@pytest.mark.parametrize(
    "flags",
    [
        WALK | {"agent_files": "general.txt", "terrain": "stairs", "goal": "heading"},
        G1,
    ],
    ids=["general", "g1"],
)
def test_symmetric_networks_mirror_with_terrain_a_goal_or_a_robot(flags):
    Path("agent.json").write_text(
        json.dumps({"Base": flags.get("agent_files", "robot.txt"), "Symmetric": True, "Siblings": 2,
                    "ActorNet": [16], "CriticNet": [16], "BatchSize": 64, "MiniBatchSize": 32, "TestEpisodes": 0})
    )  # fmt: skip
    problem = training(**flags)
    spec = problem.spec()
    inputs, actions = spec.mirrors()
    assert len(inputs.order) == len(spec.observation.mean) and (inputs.signs < 0).any()
    assert (actions.order != np.arange(len(actions.order))).mean() > 0.7
    if "motion_file" in flags:
        run = deepmimic.train(
            **flags | {"agent_files": "agent.json"}, engine="vector", num_envs=8, max_samples=128
        )
        assert all(one.holds() for one in symmetries(load_model(run.model_file).policy, spec))


def test_a_notice_names_the_term_that_has_no_mirror():
    flags = WALK | {"agent_files": "general.txt"}
    assert training(**flags, goal="strike").spec().mirrors() == "the goal Strike"
    assert training(**WALK).spec().mirrors().startswith("tracking-v2")


def test_the_humanoid_is_randomized_within_the_given_bounds(humanoid):
    env, _ = started(300, phase=0, **WALK, randomize=True, random_mass=0.3, sensor_noise=0)
    plain, _ = started(1, phase=0, **WALK)
    for values, low, high in zip(
        env.engine.variation,
        (0.3, 0.7, -0.025, 0.9, 0.9, 0),
        (1.3, 1.3, 0.025, 1.1, 1.1, 2),
        strict=True,
    ):
        assert (values.min(), values.max()) == pytest.approx((low, high), abs=0.05 * (high - low))
    turns = changes(humanoid, plain.task.state.pose, env.task.state.pose)[:, 6:]
    assert np.abs(turns).max(axis=0) == pytest.approx(0.05, abs=0.003)
    targets = (
        np.c_[own.task.state.pose[:, :7], own.task.targets(rest(own), np.arange(own.size))]
        for own in (plain, env)
    )
    assert np.abs(changes(humanoid, *targets)[:, 6:]).max(axis=0) == pytest.approx(0.01, abs=0.001)


def test_the_humanoids_sensors_are_noisy_and_its_state_is_not():
    env, ids = started(50, phase=0, **WALK, sensor_noise=1)
    assert not np.ptp(env.task.state.pose, axis=0).any()
    assert np.ptp(env.task.observe(ids)[:, 0]) == pytest.approx(
        0.1, abs=0.015
    )  # The root's height.


def test_eval_randomizes_only_when_asked(capsys):
    flags = {"model_files": "humanoid3d_walk.npz", "episodes": 4, "seconds": 2, "pushes": False}
    plain, slippery = (
        deepmimic.evaluate(**flags, **more) for more in ({}, {"random_friction": (0.01, 0.02)})
    )
    assert plain["survival"] == 1 and slippery["return"] < plain["return"] - 0.2
    assert "ignored" not in capsys.readouterr().err


def test_without_random_starts_training_begins_at_the_first_frame_but_a_test_does_not():
    env, ids = started(8, **WALK, random_starts=False)
    assert not env.task.clips.time.any()
    env.set_mode(True)
    env.reset(ids, np.random.default_rng(0))
    assert len(set(env.task.clips.time)) == 8


def test_without_early_termination_a_fall_ends_only_a_test():
    flags = {
        "early_termination": False,
        "time_lim_min": 5,
        "time_lim_max": 5,
        "timer_type": "uniform",
    }
    for testing in (False, True):
        env, ids = started(1, **WALK, **flags)
        env.set_mode(testing)
        ends = [env.step(rest(env) + 1, ids).ends[0] for _ in range(60)]
        assert env.task.state.pose[0, 1] < 0.5 and (End.FAIL in ends) == testing


@pytest.mark.parametrize("engine", ["vector", "pybullet"])
def test_objects_rest_where_they_are_put_and_are_seen_by_functions(engine):
    described = "Crate BOX size = 0.5, 0.4, 0.6 mass=3 at=2,1 "
    described += "ball sphere size=0.2 mass=1 at=1,-2,1 velocity=0,-1,0"
    functions = local_functions(observations={"ball": lambda step: step.objects["ball"].position})
    env, ids = started(1, engine, 0, functions=functions, **WALK, objects=described)
    x, _, z = env.task.state.pose[0, :3]
    for _ in range(9):
        seen = env.step(rest(env), ids).observations
    assert env.task.objects["Crate"].pose[0, :3] == pytest.approx([x + 2, 0.2, z + 1], abs=0.02)
    assert seen[0, -3:] == pytest.approx([x + 1, 1.1 - 4.9 * 0.3**2, z - 2.3], abs=0.02)


@pytest.mark.parametrize(
    ("flag", "words", "message"),
    [
        ("objects", "crate cone size=1 mass=1 at=1,0", "one of box, sphere, capsule"),
        ("objects", "crate box size=1 mass=1 at=1,0", "size=length,height,width"),
        ("objects", "crate box size=1,1,1 mas=1 at=1,0", "Did you mean mass"),
        (
            "objects",
            "crate box size=1,1,1 mass=nan at=1,0",
            "mass takes 1 of the numbers from 0.01",
        ),
        ("objects", "crate box size=1,1,1 at=1,0", "lacks mass="),
        ("objects", f"{CRATE} {CRATE}", "that name is taken"),
        ("partner", "turn=180", "lacks at="),
        ("partner", "at=1,0 clips=1,2", "names clip 2 of 1"),
    ],
)
def test_a_bad_description_is_refused(flag, words, message, capsys):
    assert main(["train", "--motion_file", "humanoid3d_walk.txt", f"--{flag}", *words.split()]) == 2
    assert message in capsys.readouterr().err and not Path("output").exists()


@pytest.mark.parametrize("engine", ["vector", "pybullet"])
def test_partners_play_their_own_clips_collide_and_end_together(engine):
    def gaps(aside):
        flags = {
            "motion_file": "humanoid3d_clips_walk_run.txt",
            "partner": f"at=1.5,{aside} turn=180 clips=1,2",
        }
        problem = clip_problem(resolve_keywords(Purpose.REPLAY, "test", **flags))
        env, policy = problem.test_env(1, engine), problem.policy(problem.spec())
        observations = env.reset(ONE, np.random.default_rng(0), np.zeros(1))
        assert env.task.clips.playback.clip.tolist() == [0, 1]
        for _ in range(24):
            observations, _, ends = env.step(policy.act(observations), ONE)
            assert ends[0] == ends[1]
            if ends[0]:
                break
        step = env.task.record(np.arange(2))
        assert (step.partner.pose == step.character.pose[::-1]).all()
        return (step.partner.position - step.character.position)[0, 0]

    assert gaps(1.5) < -1 and gaps(0) > -0.2


def test_a_run_keeps_its_objects_and_partner():
    run = deepmimic.train(**small_run(objects=CRATE, partner="at=0,2", num_envs=3, tests=1))
    problem = clip_problem(resolve_keywords(Purpose.REPLAY, "test", model_files=run))
    assert [tree.character.name for tree in problem.task(1).world.others][1:] == ["crate"]
    again = deepmimic.train("output/settings.txt")
    assert again.history["Train_Reward"].tolist() == run.history["Train_Reward"].tolist()
    alone = deepmimic.train(
        **small_run(model_files=run, objects="none", partner="none", output_path="alone")
    )
    assert (
        not clip_problem(resolve_keywords(Purpose.REPLAY, "test", model_files=alone))
        .task(1)
        .world.others
    )
    assert deepmimic.play(model_files=run, video="both.gif", seconds=0.1).exists()


def test_in_training_a_fall_does_not_count_against_the_partner():
    env, ids = started(2, **WALK, partner="at=0,3", time_lim_min=5)
    actions = rest(env) + np.array([[1], [0]])
    while not (ends := env.step(actions, ids).ends).any():
        pass
    assert ends.tolist() == [End.FAIL, End.TIMEOUT]
