"""The stock humanoid and the original's reward in plain PyBullet and SciPy, with none of our code."""

import numpy as np
import pybullet
import pybullet_data
from scipy.spatial.transform import Rotation

from support.helpers import stock_link_states

# Per joint, in the order of a pose: its link, Kp, torque limit and weight in the reward.
JOINTS = [(1, 1000, 200, 0.5), (2, 100, 50, 0.3)] + [
    (first + index, *row)
    for first in (3, 9)
    for index, row in enumerate(
        [(500, 200, 0.5), (500, 150, 0.3), (400, 90, 0.2), (400, 100, 0.3), (300, 60, 0.2)]
    )
]
HINGES, END_EFFECTORS = (4, 7, 10, 13), [5, 8, 11, 14]
MASSES = np.array([6, 14, 2, *[4.5, 3, 1, 1.5, 1, 0.5] * 2])


def _split(values, ball):
    return np.split(values, np.cumsum([1 if link in HINGES else ball for link, *_ in JOINTS])[:-1])


def _angle(first, second):
    if len(first) == 1:
        return first[0] - second[0]
    one, other = Rotation.from_quat([first, second], scalar_first=True)
    return (one.inv() * other).magnitude()


def reward(state, wanted):
    """For two pairs of pose and velocity."""

    def parts(pose, velocity):
        links = stock_link_states(pose, velocity)
        x, _, z = Rotation.from_quat(pose[3:7], scalar_first=True).apply([1, 0, 0])
        limbs = Rotation.from_rotvec([0, np.arctan2(z, x), 0]).apply(
            links[4][END_EFFECTORS] - pose[:3] * [1, 0, 1]
        )
        turns, spins = [pose[3:7], *_split(pose[7:], 4)], [velocity[3:6], *_split(velocity[6:], 3)]
        return turns, spins, limbs, MASSES @ links[6] / MASSES.sum(), pose[:3], velocity[:3]

    ours, theirs = parts(*state), parts(*wanted)
    weights = np.array([1, *(row[3] for row in JOINTS)])
    angles = np.square(list(map(_angle, ours[0], theirs[0])))
    spins = np.array([np.sum((a - b) ** 2) for a, b in zip(ours[1], theirs[1], strict=True)])
    limbs, drift, shift, speed = (
        np.sum((a - b) ** 2) for a, b in zip(ours[2:], theirs[2:], strict=True)
    )
    root = shift + 0.1 * angles[0] + 0.01 * speed + 0.001 * spins[0]
    errors = [
        2 * weights @ angles / weights.sum(),
        0.1 * weights @ spins / weights.sum(),
        10 * limbs,
        5 * root,
        drift,
    ]
    return np.exp(np.negative(errors)) @ [0.5, 0.05, 0.15, 0.2, 0.1]


class Humanoid:
    def __init__(self, pose, velocity):
        self._client = pybullet.connect(pybullet.DIRECT)
        call, data = self._call, pybullet_data.getDataPath()
        call("setGravity", 0, -9.8, 0)
        call("setPhysicsEngineParameter", 1 / 240, numSolverIterations=10, numSubSteps=1)
        floor = call(
            "loadURDF",
            f"{data}/plane_implicit.urdf",
            [0, 0, 0],
            [-(0.5**0.5), 0, 0, 0.5**0.5],
            useMaximalCoordinates=True,
        )
        flags = (
            pybullet.URDF_MAINTAIN_LINK_ORDER
            | pybullet.URDF_USE_SELF_COLLISION
            | pybullet.URDF_USE_SELF_COLLISION_EXCLUDE_ALL_PARENTS
        )
        self._id = body = call(
            "loadURDF", f"{data}/humanoid/humanoid.urdf", globalScaling=0.25, flags=flags
        )
        call("changeDynamics", floor, -1, lateralFriction=0.9)
        call("changeDynamics", body, -1, linearDamping=0, angularDamping=0)
        for link in range(15):
            call("changeDynamics", body, link, lateralFriction=0.9)
        call("resetBasePositionAndOrientation", body, pose[:3], np.roll(pose[3:7], -1))
        call("resetBaseVelocity", body, velocity[:3], velocity[3:6])
        for (link, *_), angle, speed in zip(
            JOINTS, _split(pose[7:], 4), _split(velocity[6:], 3), strict=True
        ):
            call("resetJointStateMultiDof", body, link, np.roll(angle, -1).tolist(), speed.tolist())
            call("setJointMotorControl2", body, link, pybullet.POSITION_CONTROL, force=0)
            call(
                "setJointMotorControlMultiDof",
                body,
                link,
                pybullet.POSITION_CONTROL,
                [0, 0, 0, 1],
                force=[0, 0, 0],
            )

    def _call(self, name, *arguments, **options):
        return getattr(pybullet, name)(*arguments, physicsClientId=self._client, **options)

    def step(self, targets):
        """One action. Returns the pose and the velocity after it."""
        links, angles = (
            [row[0] for row in JOINTS],
            [np.roll(part, -1).tolist() for part in _split(targets, 4)],
        )
        forces = [
            [float(row[2])] * min(len(angle), 3) for row, angle in zip(JOINTS, angles, strict=True)
        ]
        gains = [float(row[1]) for row in JOINTS], [row[1] / 10 for row in JOINTS]
        still = [[0.0] * len(force) for force in forces]
        for _ in range(8):
            self._call(
                "setJointMotorControlMultiDofArray",
                self._id,
                links,
                pybullet.STABLE_PD_CONTROL,
                angles,
                still,
                forces,
                *gains,
            )
            self._call("stepSimulation")
        position, turn = self._call("getBasePositionAndOrientation", self._id)
        joints = self._call("getJointStatesMultiDof", self._id, links)
        pose = np.concatenate(
            [position, np.roll(turn, 1), *(np.roll(joint[0], 1) for joint in joints)]
        )
        return pose, np.concatenate(
            [*self._call("getBaseVelocity", self._id), *(joint[1] for joint in joints)]
        )

    def close(self):
        self._call("disconnect")
