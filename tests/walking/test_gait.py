"""The reference that a commanded robot follows."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest

from deepmimic.anim.editing import mirror, sample_poses
from deepmimic.anim.gaits.arms import with_clear_arms
from deepmimic.anim.gaits.cycles import Walker, gait_clips
from deepmimic.anim.gaits.dynamics import joint_torques
from deepmimic.anim.gaits.grid import grid_commands
from deepmimic.anim.gaits.legs import legs_of
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.kinematics import posed
from deepmimic.anim.library import build_library
from deepmimic.anim.motion import Motion
from deepmimic.anim.pose_changes import moved
from deepmimic.anim.retarget.robot.clearance import Clearance
from deepmimic.anim.rig_bodies import read_character_file
from deepmimic.runtime.references.gait_reference import GaitReference
from deepmimic.util.errors import InputError
from support import robots


def reference_of(problem, size):
    assets = problem.assets
    return GaitReference(assets.character, assets.library, size, problem.config.physics)


def walked(problem, commands, steps):
    """(steps, commands, pose size): where a robot is that does exactly as the reference's velocities say."""
    gait, ids, track = reference_of(problem, len(commands)), np.arange(len(commands)), []
    gait.start(ids, 0, 0.0)
    gait.hold(ids, commands)
    for _ in range(steps):
        track.append(gait.state.pose.copy())
        gait.advance(
            ids, moved(problem.assets.character, track[-1], gait.state.velocity / gait.rate)
        )
    return np.array(track), gait


@pytest.mark.parametrize("name", ["biped", "dog"])
def test_the_gait_travels_as_commanded_on_feet_that_stand_still(name, request):
    problem = request.getfixturevalue(name)
    character, limits = problem.assets.character, problem.config.goal.max_command
    commands = np.random.default_rng(0).uniform(-1, 1, (12, 3)) * limits
    track, gait = walked(problem, commands, 80)
    track, feet = track[: gait.cycle_steps + 1], legs_of(character).feet
    for poses, command in zip(track.swapaxes(0, 1), commands, strict=True):
        forward = robots.Rotation.from_quat(poses[:, 3:7], scalar_first=True).apply([1, 0, 0])
        yaws = np.unwrap(np.arctan2(-forward[:, 2], forward[:, 0]))
        steps = np.diff(poses[:, 0] - 1j * poses[:, 2]) * np.exp(-1j * yaws[:-1])
        made = np.array([steps.real.mean(), steps.imag.mean(), np.diff(yaws).mean()]) * gait.rate
        assert made == pytest.approx(command, abs=0.02)
        heights, places = body_heights(character, poses)[:, feet], posed(character, poses).bodies
        speeds = np.linalg.norm(
            np.diff(legs_of(character).places(places)[..., ::2], axis=0), axis=2
        )
        planted = np.maximum(heights[1:], heights[:-1]) < 0.003
        assert planted.mean() > 0.3 and np.median(speeds[planted]) * gait.rate < 0.05
        assert heights.min() > -0.02 and (heights.max(axis=0) > 0.03).all()


@pytest.mark.parametrize("name", ["biped", "dog"])
def test_at_a_zero_command_the_gait_steps_on_the_spot_and_then_stands(name, request):
    problem, ids, angles = request.getfixturevalue(name), np.arange(1), []
    gait, character = reference_of(problem, 1), problem.assets.character
    gait.start(ids, 0, 0.0)
    gait.hold(ids, np.array([[0.8, 0.0, 0.5]]))
    gait.asked[:] = 0.04  # A stick at rest.
    for _ in range(90):
        gait.advance(ids, gait.state.pose.copy())
        angles.append(gait.state.pose[0, 7:].copy())
    default = character.mechanics.column("default_angle")[character.driven]
    assert np.abs(angles[75:] - default).max() < 1e-5 < 0.05 < np.abs(angles[40:60] - default).max()
    assert np.abs(np.diff(angles, axis=0)).max() < 0.25
    assert np.abs(gait.state.velocity).max() < 1e-4


def test_arms_that_hang_by_the_thighs_are_moved_clear_of_a_side_step(biped):
    character, cycle = biped.assets.character, biped.assets.motions[-1].poses.copy()
    cycle[:, 7:][:, ~legs_of(character).balances] = np.tile([0, 0, 0, 1.5], 2)
    cleared = with_clear_arms(character, cycle[None], 0.05)[0]
    overlaps = [
        len(Clearance(character).between_shapes(posed(character, poses).bodies, 0).depths)
        for poses in (cycle, cleared)
    ]
    assert overlaps[0] > overlaps[1] == 0
    assert np.array_equal(cleared[:, :20], cycle[:, :20])


def test_each_command_gets_the_style_of_the_nearest_clip(biped):
    """Two of the gait's own cycles serve as takes: a slow one, and a quick one with raised arms."""
    character, limits = biped.assets.character, np.array([1.0, 0.6, 1.0])
    arms, commands = (
        7 + np.flatnonzero(~legs_of(character).balances),
        grid_commands(limits).tolist(),
    )
    slow, quick = (1 + commands.index([speed, 0, 0]) for speed in (0.5, 1))
    times, takes = np.arange(0, 2.3, 1 / 30), []
    for clip, change in ((slow, 0), (quick, -0.4)):
        poses = sample_poses(
            character,
            build_library(character, [replace(biped.assets.motions[clip], weight=1)]),
            times,
        )
        poses[:, arms[[0, len(arms) // 2]]] += change
        takes.append(Motion("take", times, poses, False))
    gait = gait_clips(Walker(character), takes, limits, [0.8])
    for clip, take in zip((slow, quick), takes, strict=True):
        own, wanted = gait[clip].poses[:, arms[0]], take.poses[:, arms[0]]
        assert own.mean() == pytest.approx(wanted.mean(), abs=0.07)
        assert np.ptp(own) == pytest.approx(np.ptp(wanted), rel=0.35)


def test_clips_and_commands_that_make_no_gait_are_refused(dog):
    character, limits = dog.assets.character, np.array([1.0, 0.4, 1.0])
    walker, trot = Walker(character), dog.assets.motions[-5]
    sliding, bounding = trot.poses.copy(), trot.poses.copy()
    sliding[:, 7:] = sliding[0, 7:]
    bounding[:, 10:13], bounding[:, 16:19] = bounding[:, 7:10], bounding[:, 13:16]
    for clip, most, words in (
        (dog.assets.motions[0], limits, "a clip that travels"),
        (replace(trot, poses=sliding), limits, "a foot only slides"),
        (replace(trot, poses=bounding), limits, "step in turn"),
        (trot, 5 * limits, "Lower --max_command"),
    ):
        with pytest.raises(InputError, match=words):
            gait_clips(walker, [replace(clip, weight=1.0)], most, [0.4])


def test_the_torques_in_flight_are_those_of_mujoco():
    path, random = robots.written("biped.xml", robots.biped()), np.random.default_rng(0)
    character, model = read_character_file(path), mujoco.MjModel.from_xml_path(str(path))
    pose = robots.random_poses(character, 1, random)
    velocity, gain = random.normal(size=(2, character.velocity_size)) * [[1], [10]]
    gain[3:6], seconds = 0, 1e-3
    series = [
        moved(character, pose, (t * velocity + t * t * gain / 2)[None])
        for t in (-seconds, 0, seconds)
    ]
    data = robots.placed(model, pose[0], velocity)
    data.qacc = np.r_[robots.TO_Y_UP.inv().apply(gain[:3]), gain[3:]]
    mujoco.mj_inverse(model, data)
    torques = joint_torques(character, np.array(series), seconds, 9.81)[0]
    assert (
        torques == pytest.approx(data.qfrc_inverse[6:], rel=1e-3, abs=0.01)
        and np.abs(torques).max() > 3
    )


@pytest.mark.parametrize("name", ["dog"])
def test_the_stated_mirror_is_that_of_the_inputs_and_of_the_targets(name, request):
    problem, random, ids = request.getfixturevalue(name), np.random.default_rng(0), np.arange(2)
    task, character = problem.task(2, for_critic=True), problem.assets.character
    (inputs, actions), gait = task.spec.mirrors(), task.reference
    task.testing = True
    task.reset(ids, random, phases=np.array([0.25, 0.75]) - 0.5 / gait.cycle_steps + 1e-3)
    gait.hold(ids, np.array([[0.3, 0.2, -0.6], [0.3, -0.2, 0.6]]))
    gait.asked[:] = [[0.7, -0.1, 0.2], [0.7, 0.1, -0.2]]
    poses = moved(
        character, gait.state.pose[:1], random.normal(0, 0.05, (2, character.velocity_size))
    )
    poses[:, :3:2] = task.state.pose[0, :3:2]
    images = mirror(character, Motion("", np.arange(2.0), poses, False)).poses
    pair = build_library(
        character, [Motion("", np.array([0, 0.1]), own, False) for own in (poses, images)]
    )
    task.follow(ids, pair.poses[::2], pair.velocities[::2])
    own, image = task.observe(ids)
    seen = np.r_[: len(own) - 2, -1]  # Each stands on its own bumps.
    assert image[seen] == pytest.approx((inputs.signs * own[inputs.order])[seen], abs=0.01)
    action = random.normal(size=len(actions.order))
    targets = task.targets(np.array([action, actions.signs * action[actions.order]]), ids)
    own, image = targets[:, legs_of(character).steered]
    assert image == pytest.approx(actions.signs * own[actions.order], abs=0.02)
