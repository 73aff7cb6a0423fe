import json
import pickle
import sys

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import deepmimic
from deepmimic.anim.pose_changes import moved, turned
from deepmimic.assembly.problems import ClipSetup
from deepmimic.cli.main import main
from deepmimic.env.tasks.surroundings import ON_A_PLANE, Surroundings
from deepmimic.runtime.references.support_level import SupportLevel
from support.bundle_program import START_SECONDS, Hills
from support.helpers import FIXTURES, ONE, replay_problem, run, small_run

BUNDLE = FIXTURES / "bundle_version_1.bundle"
STEPS = 45  # Past the end of the walk's first cycle.


def task_targets(name, flags, uneven):
    """The training task's, with its inputs, for a character that sways about its clip. Saves the states."""
    problem, random = replay_problem(**flags), np.random.default_rng(0)
    ground = Surroundings(Hills(), SupportLevel(Hills(), 1)) if uneven else ON_A_PLANE
    task = problem.task(1, ground=ground)
    policy, character = problem.policy(task.spec), task.character
    task.clips.start(ONE, 0, START_SECONDS)
    poses, velocities, targets = [], [], []
    for step in range(STEPS):
        wanted, sways = (
            task.reference.state,
            random.normal(0, 0.03, (2, 1, character.velocity_size)),
        )
        pose, velocity = moved(character, wanted.pose, sways[0]), wanted.velocity + sways[1]
        if step:
            task.follow(ONE, pose, velocity)
        else:
            pose = turned(pose, 0.7)
            task.take_over(ONE, pose, velocity, random)
        poses.append(pose[0])
        velocities.append(velocity[0])
        inputs = task.observe(ONE)
        targets.append(np.r_[task.targets(policy.act(inputs), ONE)[0], inputs[0]])
    np.savez(name, poses=poses, velocities=velocities, uneven=uneven)
    return np.array(targets)


def test_a_fresh_process_gives_the_targets_of_training_from_bundles_alone():
    classic = small_run(observation_coding="classic-v1", action_coding="classic-v1", max_samples=64)
    cases = {
        "classic": {"model_files": deepmimic.train(**classic).model_file},
        "fast": {"arg_file": "run_humanoid3d_walk_args.txt"},
        "style": {"arg_file": "run_amp_humanoid3d_walk_args.txt"},
        "general": {"motion_file": "humanoid3d_cartwheel.txt"},
        "scan": {"model_files": FIXTURES / "model_version_5.ckpt"},
        "robot": {"model_files": FIXTURES / "model_version_4.ckpt"},
    }
    wanted = {}
    for name, flags in cases.items():
        ((key, value),) = flags.items()
        assert main(["export", f"--{key}", str(value), "-o", f"{name}.bundle"]) == 0
        wanted[name] = task_targets(name, flags, name in ("scan", "general"))
    stated = [deepmimic.load_bundle(f"{name}.bundle").conventions for name in cases]
    assert [own.observation_coding.rpartition("-")[0] for own in stated] == [
        "classic", "tracking", "bodies", "general", "tracking", "robot",
    ]  # fmt: skip
    result = json.loads(run(sys.executable, "-m", "support.bundle_program", *cases).stdout)
    for name in cases:
        assert np.array(result["targets"][name]) == pytest.approx(wanted[name], abs=1e-6), name
    packages = {name.split(".")[1] for name in result["modules"] if name.startswith("deepmimic.")}
    assert "runtime" in packages and not packages & {
        "config",
        "env",
        "agents",
        "assembly",
        "models",
    }
    assert "deepmimic.physics.engines" not in result["modules"]


def test_controllers_build_no_task(monkeypatch):
    monkeypatch.delattr(ClipSetup, "task")
    for name in ("heading", "roam"):
        controller = deepmimic.load_controller(f"run_humanoid3d_{name}_args.txt")
        assert np.isfinite(controller.act(*controller.reference_state())).all()


def test_a_pickled_player_goes_on_as_its_original():
    player = deepmimic.Player(deepmimic.load_bundle(BUNDLE), Hills())
    state = player.reference_state()
    player.act(*state)
    assert (pickle.loads(pickle.dumps(player)).act(*state) == player.act(*state)).all()


def test_further_inputs_come_last_and_in_order():
    class Counter:
        width = 2

        def __init__(self, player):
            self.player = player

        def begin(self, ids):
            self.count = 10

        def advance(self, ids):
            self.count += 1

        def observe(self, ids, table, offset):
            table[ids, offset : offset + 2] = self.count, self.player.state.pose[0, 1]

    class Cropped:
        def act(self, inputs):
            return bundle.actor.act(inputs[:, :-4])

    bundle = deepmimic.load_bundle(BUNDLE)
    plain, player = deepmimic.Player(bundle), deepmimic.Player(bundle, sources=[Counter, Counter])
    player.actor, state = Cropped(), plain.reference_state()
    for count in (10, 11):
        assert (player.act(*state) == plain.act(*state)).all()
        assert player.inputs[0, -4:] == pytest.approx([count, state[0][1]] * 2)
        player.sources[1].count = count
    assert player.spec.observation.goal_size == 4


def test_a_player_refuses_bad_values():
    player = deepmimic.Player(deepmimic.load_bundle(BUNDLE))
    pose, velocity = player.reference_state()
    for call, message in [
        (lambda: player.act(pose[:-1], velocity), "pose must hold 43"),
        (lambda: player.act(pose, velocity * np.nan), r"velocity\[0\] is not finite"),
        (lambda: player.reset(-1), "0 or more seconds"),
        (lambda: player.reset(clip=1), "from 0 to 0, not 1"),
        (lambda: deepmimic.Player(player.bundle, len), "ground must have a method"),
        (lambda: deepmimic.Player("policy.bundle"), "what load_bundle gave"),
    ]:
        with pytest.raises(deepmimic.InputError, match=message):
            call()


def test_the_layout_names_what_the_inputs_hold():
    """Against arithmetic of its own, for a character that is turned but not tilted."""
    assert main(["export", "--motion_file", "humanoid3d_run.txt", "-o", "general.bundle"]) == 0
    bundle, facing = deepmimic.load_bundle("general.bundle"), Rotation.from_rotvec([0, 0.8, 0])
    player, random = deepmimic.Player(bundle), np.random.default_rng(0)
    pose, velocity = player.reference_state()[0], random.normal(size=34)
    pose[1], pose[3:7] = 1.5, facing.as_quat(scalar_first=True)
    player.act(pose, velocity)
    runs = {run.name: run for run in bundle.layout}
    wanted, ends = player.reference_state(), bundle.character.skeleton.end_effectors
    later = player.clips.ahead(ONE, runs["travel_2"].constants[0])[0][0]
    unturn, bodies = facing.inv().apply, player.state.bodies[0]
    for name, values in {
        "root_height": 1.5,
        "root_up": [0, 1, 0],
        "root_velocity": unturn(velocity[:3]),
        "root_spin": unturn(velocity[3:6]),
        "joint_velocities": velocity[6:],
        "body_position": unturn(bodies[1:, 3:6] - pose[:3]),
        "end_velocity": unturn(bodies[ends, 10:13]),
        "end_clearance": [runs["end_clearance"].constants] * 4,
        "root_spin_error": unturn(wanted[1][3:6] - velocity[3:6]),
        "root_height_error": wanted[0][1] - 1.5,
        "reference_joint_velocities": wanted[1][6:],
        "travel_2": unturn(later[:3] - wanted[0][:3]),
    }.items():
        found = player.inputs[0, runs[name].columns]
        assert found.ravel() == pytest.approx(np.ravel(values), abs=1e-5), name
