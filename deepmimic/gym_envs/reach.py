"""A goal environment with a sparse reward: the KUKA iiwa of `pybullet_data` reaches for a point."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from deepmimic.physics.engines.bullet.client import BulletWorld, pybullet
from deepmimic.render.display import USE_ARRAYS, require_display
from deepmimic.util.arrays import Array
from deepmimic.util.resources import BULLET_DATA

JOINTS, HAND = list(range(7)), 6
HOME = [0.0, 0.4, 0.0, -1.4, 0.0, 1.0, 0.0]
# Metres. Y is up.
LOW, HIGH = np.array([0.3, 0.2, -0.35]), np.array([0.7, 0.7, 0.35])
STRIDE, TOLERANCE, SUBSTEPS = 0.05, 0.04, 8
WIDTH, HEIGHT = 480, 360


class ReachEnv(gymnasium.Env[Any, Array]):
    """An action moves the hand by up to 5 cm along each axis. The reward is 0 within 4 cm, else -1."""

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 30}

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        if render_mode == "human":
            require_display(USE_ARRAYS)
        self._build(render_mode == "human")
        self.action_space = spaces.Box(-1, 1, (3,), np.float32)
        sizes = {"observation": 6, "achieved_goal": 3, "desired_goal": 3}
        self.observation_space = spaces.Dict(
            {key: spaces.Box(-50, 50, (size,), np.float32) for key, size in sizes.items()}
        )

    def _build(self, window: bool) -> None:
        self._scene = scene = BulletWorld(window)
        upright = pybullet.getQuaternionFromEuler([-np.pi / 2, 0, 0])
        self._arm = scene.load(
            BULLET_DATA / "kuka_iiwa/model.urdf", [0, 0, 0], upright, useFixedBase=True
        )
        ball = scene.call(
            "createVisualShape",
            pybullet.GEOM_SPHERE,
            radius=TOLERANCE,
            rgbaColor=[0.9, 0.1, 0.1, 1],
        )
        self._marker = scene.call("createMultiBody", 0, -1, ball)
        for flag in (pybullet.COV_ENABLE_Y_AXIS_UP, pybullet.COV_ENABLE_RENDERING):
            scene.call("configureDebugVisualizer", flag, 1)
        scene.call("resetDebugVisualizerCamera", 1.4, 200, -20, [0.3, 0.4, 0])

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_scene": self._scene.snapshot()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._build(window=False)  # A process can have only one.
        self._scene.restore(state["_scene"])

    def compute_reward(self, achieved_goal: Array, desired_goal: Array, info: Any) -> Array:
        """(...,) rewards for hands and goals, each (..., 3) in metres."""
        return (np.linalg.norm(achieved_goal - desired_goal, axis=-1) < TOLERANCE) - 1.0

    def _observe(self) -> dict[str, Array]:
        state = self._scene.call("getLinkState", self._arm, HAND, True, True)
        self._hand = np.array(state[4], np.float32)
        return {
            "observation": np.array([*state[4], *state[6]], np.float32),
            "achieved_goal": self._hand.copy(),
            "desired_goal": self._goal.copy(),
        }

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        """Put the arm at home and draw a goal. `observation` is the hand's position and velocity."""
        super().reset(seed=seed)
        for joint, angle in zip(JOINTS, HOME, strict=True):
            self._scene.call("resetJointState", self._arm, joint, angle, 0)
        self._goal: Array = self.np_random.uniform(LOW, HIGH).astype(np.float32)
        self._scene.call(
            "resetBasePositionAndOrientation", self._marker, self._goal.tolist(), [0, 0, 0, 1]
        )
        return self._observe(), {}

    def step(self, action: Array) -> tuple[dict[str, Array], float, bool, bool, dict[str, Any]]:
        """`action` is (3,), from -1 to 1 along the world's axes."""
        scene = self._scene
        aim = (self._hand + STRIDE * np.clip(action, -1, 1)).clip(LOW - 0.1, HIGH + 0.1)
        angles = scene.call("calculateInverseKinematics", self._arm, HAND, aim.tolist())
        scene.call(
            "setJointMotorControlArray",
            self._arm,
            JOINTS,
            pybullet.POSITION_CONTROL,
            list(angles),
            forces=[300] * 7,
        )
        for _ in range(SUBSTEPS):
            scene.call("stepSimulation")
        observation = self._observe()
        reward = float(self.compute_reward(self._hand, self._goal, {}))
        return observation, reward, False, False, {"is_success": reward == 0}

    def render(self) -> Any:
        """(360, 480, 3) bytes in `rgb_array` mode."""
        return (
            self._scene.picture([0.3, 0.4, 0], 1.6, WIDTH, HEIGHT)
            if self.render_mode == "rgb_array"
            else None
        )

    def close(self) -> None:
        """Free the PyBullet client."""
        self._scene.close()
