"""What the benchmarks time. Each contender is a function that works a little and counts samples.

All of them simulate the shipped walking policy, or the published one in the stock loop.
"""

import contextlib
import sys
import types
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.agents.ppo_agent import PPOAgent
from deepmimic.agents.whitening import EARLY_ITERATIONS
from deepmimic.anim.character import ROOT, SPHERICAL, Character
from deepmimic.models.model_file import load_model
from deepmimic.physics.engines.bullet.body import BulletBody
from deepmimic.physics.engines.bullet.client import BulletWorld, pybullet
from deepmimic.physics.engines.vector.engine import VectorEngine
from deepmimic.physics.world import World
from deepmimic.training.rank import rank_environment
from deepmimic.util.arrays import Array
from deepmimic.util.communicator import Communicator, SerialCommunicator
from deepmimic.util.quiet import silenced
from deepmimic.util.resources import BULLET_DATA, find
from support.helpers import replay_problem, training_job

Work = Callable[[], int]
WALK = "run_humanoid3d_walk_args.txt"


def walking_states(size: int, steps: int) -> tuple[Character, Array, Array, list[Array]]:
    """A batch of states in mid-walk, and the targets that the policy goes on to choose."""
    problem = replay_problem(WALK)
    env, ids = problem.env(size, "vector"), np.arange(size)
    policy = problem.policy(env.spec)
    observations = env.reset(ids, np.random.default_rng(0))
    for _ in range(10):
        observations = env.step(policy.act(observations), ids).observations
    pose, velocity, targets = env.engine.pose.copy(), env.engine.velocity.copy(), []
    for _ in range(steps):
        actions = policy.act(observations)
        targets.append(env.task.targets(actions, ids).copy())
        observations = env.step(actions, ids).observations
    return env.task.character, pose, velocity, targets


def floor() -> Work:
    """Only PyBullet's stable-PD call and `stepSimulation`, eight times per sample."""
    character, poses, velocities, targets = walking_states(8, 15)
    body = BulletBody(BulletWorld(), character)
    commands = [[body.motor_command(step[env]) for step in targets] for env in range(8)]

    def work() -> int:
        for pose, velocity, own in zip(poses, velocities, commands, strict=True):
            body.put(pose, velocity)
            for command in own:
                for _ in range(8):
                    pybullet.setJointMotorControlMultiDofArray(
                        *command, physicsClientId=body.scene.client
                    )
                    pybullet.stepSimulation(body.scene.client)
        return 8 * len(targets)

    return work


def vector_physics(size: int = 256) -> Work:
    character, pose, velocity, targets = walking_states(size, 15)
    engine, ids = VectorEngine(World(character), size), np.arange(size)

    def work() -> int:
        engine.set_state(ids, pose, velocity)
        for step in targets:
            engine.step(step, ids)
        return size * len(targets)

    return work


def midway_agent(
    engine: str, communicator: Communicator, *words: object, arg_file: str = WALK
) -> PPOAgent:
    """The default recipe, unless `words` change it, on the stock walk in the middle of a run."""
    job = training_job("--arg_file", arg_file, "--train_agents", "true", "--engine", engine, *words)
    agent = PPOAgent(rank_environment(job, communicator), job.policy, job.agent, communicator, 0)
    agent.samples, agent.iteration = 1_500_000, EARLY_ITERATIONS
    agent.set_progress(0.9)
    return agent


def iteration(agent: PPOAgent) -> int:
    before = agent.samples
    return int(agent.train()["Samples"]) - before


def training(engine: str) -> Work:
    """Whole iterations of the default recipe: act, step, observe, reward, store and update."""
    return partial(iteration, midway_agent(engine, SerialCommunicator()))


def stock_loop() -> Work:
    """The environment of `pybullet_envs.deep_mimic`, called as its trainer calls it. No learning."""
    # The package's own __init__ fails under Gym 0.26, so an empty one stands in for it.
    package = types.ModuleType("pybullet_envs")
    package.__path__ = [str(BULLET_DATA.parent / "pybullet_envs")]
    sys.modules["pybullet_envs"] = package
    policy = load_model(find("humanoid3d_walk.ckpt", "policies")).policy
    with silenced(), contextlib.redirect_stdout(None):
        from pybullet_envs.deep_mimic.env.pybullet_deep_mimic_env import PyBulletDeepMimicEnv
        from pybullet_utils.arg_parser import ArgParser

        arguments = ArgParser()
        arguments.load_file(str(BULLET_DATA / "args/run_humanoid3d_walk_args.txt"))
        env = PyBulletDeepMimicEnv(arguments, False)

    def work() -> int:
        env.reset()
        for _ in range(30):
            env.set_action(0, policy.act(np.array([env.record_state(0)]))[0])
            for _ in range(8):
                env.update(1 / 240)
                env.calc_reward(0)
                env.is_episode_end()
        return 30

    return work


def _mujoco_body(character: Character, index: int) -> tuple[str, str]:
    """MJCF for a body and those below it, and for their position servos."""
    body = character.bodies[index]

    def words(values: Sequence[float]) -> str:
        return " ".join(map(str, values))

    xml, servos = f'<body name="b{index}" pos="{words(body.offset)}">', ""
    if body.joint == ROOT:
        xml += "<freejoint/>"
    elif index in character.driven:
        kind = (
            'type="ball"'
            if body.joint == SPHERICAL
            else f'axis="0 0 1" range="{words(body.limits)}"'
        )
        xml += f'<joint name="j{index}" {kind} damping="{body.damping}"/>'
        for gear in ("1 0 0", "0 1 0", "0 0 1") if body.joint == SPHERICAL else ("1",):
            servos += f'<position joint="j{index}" gear="{gear}" kp="{body.stiffness}"/>'
    (shape,) = body.shapes
    size = words(
        shape.half_extents if shape.kind == "box" else (shape.radius, shape.half_extents[1])
    )
    along = 'zaxis="0 1 0"' * (shape.kind == "capsule")
    xml += f'<geom type="{shape.kind}" size="{size}" pos="{words(shape.position)}" {along} mass="{body.mass}"/>'
    for child, other in enumerate(character.bodies):
        if other.parent == index:
            below = _mujoco_body(character, child)
            xml, servos = xml + below[0], servos + below[1]
    return xml + "</body>", servos


def mujoco_physics() -> Work:
    """The same bodies, gains and states at 240 Hz, with MuJoCo's own implicit servos."""
    import mujoco

    character, poses, velocities, targets = walking_states(8, 15)
    bodies, servos = _mujoco_body(character, 0)
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><compiler angle="radian"/><option timestep="{1 / 240}" '
        'gravity="0 -9.8 0" integrator="implicitfast"/>'
        '<default><geom friction="0.81"/></default><worldbody><geom type="plane" size="0 0 1" zaxis="0 1 0"/>'
        f"{bodies}</worldbody><actuator>{servos}</actuator></mujoco>"
    )
    data = mujoco.MjData(model)
    # MuJoCo orders joints depth first, and wants the root's spin in the root's axes.
    order = [int(model.joint(joint).name[1:]) for joint in range(1, model.njnt)]
    skeleton = character.skeleton
    angles = [np.arange(*skeleton.pose_index[body : body + 2]) for body in order]
    speeds = [np.arange(*skeleton.velocity_index[body : body + 2]) for body in order]
    velocities[:, 3:6] = (
        Rotation.from_quat(poses[:, 3:7], scalar_first=True).inv().apply(velocities[:, 3:6])
    )
    poses = poses[:, np.r_[:7, np.concatenate(angles)]]
    velocities = velocities[:, np.r_[:6, np.concatenate(speeds)]]

    def control(values: Array) -> Array:
        return (
            Rotation.from_quat(values, scalar_first=True).as_rotvec()
            if values.shape[1] == 4
            else values
        )

    controls = [np.hstack([control(step[:, part - 7]) for part in angles]) for step in targets]

    def work() -> int:
        for env in range(8):
            data.qpos[:], data.qvel[:] = poses[env], velocities[env]
            for step in controls:
                data.ctrl[:] = step[env]
                mujoco.mj_step(model, data, 8)
        return 8 * len(controls)

    return work
