"""How hard a policy works a robot's motors, against their limits."""

from typing import Any

import numpy as np

from deepmimic.env.batch_env import BatchEnv
from deepmimic.util.arrays import Array


class MotorLoads:
    """Watches the episodes of a character with servos."""

    def __init__(self, env: BatchEnv) -> None:
        self._env, character = env, env.task.character
        self._motors = motors = character.motors
        bodies = np.take(character.driven, motors)
        self._names = [character.mechanics.links[body].joint_name for body in bodies]
        self._torque_limits = np.abs(character.torque_limits[:, motors]).max(axis=0)
        self._speed_limits = character.mechanics.column("speed_limit")[bodies]
        self._torques, self._speeds = np.zeros((2, len(self._names)))
        self._targets, self._steps = np.zeros_like(env.task.latest_targets), 0
        self._saturated, self._changes = 0, list[float]()

    def add(self, ids: Array) -> None:
        """Take in the rows that have just stepped and still stand."""
        engine, task = self._env.engine, self._env.task
        torques, speeds = engine.motor_peaks[ids].swapaxes(0, 1)
        speeds = np.maximum(speeds, np.abs(engine.velocity[ids, 6:]))
        torques, speeds = torques[:, self._motors], speeds[:, self._motors]
        self._torques = np.maximum(self._torques, torques.max(axis=0, initial=0))
        self._speeds = np.maximum(self._speeds, speeds.max(axis=0, initial=0))
        self._saturated += int((torques > 0.999 * self._torque_limits).any(axis=1).sum())
        self._steps += len(ids)
        changes = np.abs(task.latest_targets - self._targets)[:, self._motors].mean(axis=1)
        self._changes += changes[ids[task.steps[ids] > 1]].tolist()
        self._targets[ids] = task.latest_targets[ids]

    def figures(self) -> dict[str, float]:
        """Peaks are the worst joint's, as shares of its limit. `saturated` is a share of the actions."""
        known = self._speed_limits > 0
        return {
            "action_step": float(np.mean(self._changes)) if self._changes else np.nan,
            "peak_torque": (self._torques / self._torque_limits).max(),
            "peak_speed": max(self._speeds[known] / self._speed_limits[known], default=np.nan),
            "saturated": self._saturated / max(self._steps, 1),
        }

    def by_joint(self) -> list[dict[str, Any]]:
        """Peaks and limits, in N m and rad/s. An unknown limit is None."""
        columns = self._torques, self._torque_limits, self._speeds, self._speed_limits
        rows = zip(self._names, np.round(columns, 2).T.tolist(), strict=True)
        return [
            {
                "joint": name,
                "torque": torque,
                "torque_limit": most,
                "speed": speed,
                "speed_limit": top or None,
            }
            for name, (torque, most, speed, top) in rows
        ]
