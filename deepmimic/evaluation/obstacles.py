"""How many of a course's obstacles are passed, which a return alone does not tell."""

import numpy as np

from deepmimic.env.tasks.goals.steering import clip_speeds
from deepmimic.env.tasks.imitation import ImitationTask
from deepmimic.interfaces.environment import End
from deepmimic.util.arrays import Array

PAST = 0.5  # Metres beyond an obstacle at which the root has passed it.


class ObstacleCounts:
    """Watches episodes."""

    def __init__(self, task: ImitationTask) -> None:
        self._task, self._passed, self._reachable, self._falls = task, 0, 0, 0

    def __call__(self, ids: Array, ends: Array) -> None:
        task = self._task
        if not task.terrain:
            return
        for env in ids[ends[ids] != End.RUNNING]:
            course, clips = task.terrain.courses.current[env], task.clips
            metres = (
                clip_speeds(clips.library)[clips.playback.clip[env]]
                * task.step_limit[env]
                / clips.rate
            )
            places = np.nan_to_num([task.state.pose[env, 0], course.start[0] + metres]) - PAST
            passed, reachable = np.searchsorted(course.obstacles, places).tolist()
            self._passed += passed
            self._reachable += max(passed, reachable)
            self._falls += ends[env] in (End.FAIL, End.EXPLODED)

    def figures(self) -> dict[str, float]:
        """The shares of those that the clip would reach in the whole episode, and of those that were tried."""
        if not self._reachable:
            return {}
        tried = max(self._passed + self._falls, 1)
        return {"passed": self._passed / self._reachable, "passed_tried": self._passed / tried}
