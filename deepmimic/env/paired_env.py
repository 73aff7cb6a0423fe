"""An environment in which each two rows are characters of one world."""

import numpy as np

from deepmimic.env.batch_env import BatchEnv
from deepmimic.interfaces.environment import Step
from deepmimic.util.arrays import Array


def whole_pairs(ids: Array) -> Array:
    return np.union1d(ids, ids ^ 1)


class PairedEnv(BatchEnv):
    """The engine steps only the even rows, where the odd rows' characters are its first other tree.

    Whoever resets or steps a row also does so to its partner. Their episodes end together.
    """

    def reset(
        self,
        ids: Array,
        random: np.random.Generator,
        phases: Array | None = None,
        clips: Array | None = None,
    ) -> Array:
        pairs = whole_pairs(ids)
        # A partner that was not named takes the choices of the row that was.
        choices = np.searchsorted(ids, np.where(np.isin(pairs, ids), pairs, pairs ^ 1))
        chosen = (None if given is None else given[choices] for given in (phases, clips))
        return super().reset(pairs, random, *chosen)

    def _start_engine(self, ids: Array) -> None:
        state, partner, evens = self.task.state, self.task.world.others[0], ids[::2]
        partner.pose[evens], partner.velocity[evens] = (
            state.pose[evens + 1],
            state.velocity[evens + 1],
        )
        super()._start_engine(ids)

    def step(self, actions: Array, ids: Array) -> Step:
        return super().step(actions, whole_pairs(ids))

    def _step_engine(self, targets: Array, ids: Array) -> None:
        engine, (partner, *objects) = self.engine, self.task.world.others
        evens, odds = ids[::2], ids[1::2]
        partner.targets[evens], partner.pushes[evens] = targets[odds], engine.pushes[odds]
        engine.step(targets, evens)
        for name in ("pose", "velocity", "touched", "motor_peaks"):
            getattr(engine, name)[odds] = getattr(partner, name)[evens]
        for array in (array for tree in objects for array in tree.rows()):
            array[odds] = array[evens]
