"""The imitation task, for training. It gives what the plain one does, to float32's precision."""

from typing import Any

import numpy as np

from deepmimic.env.tasks.fused.groups import empty_group
from deepmimic.env.tasks.fused.kernels import (
    LIKENESSES,
    Results,
    columns_of,
    find_targets,
    run_terms,
)
from deepmimic.env.tasks.imitation import ImitationTask
from deepmimic.env.tasks.observations import CodedInputs
from deepmimic.env.tasks.reward_mix import Likeness
from deepmimic.env.tasks.terms import Event, Term
from deepmimic.runtime.actions import OffsetActions
from deepmimic.runtime.inputs.observations import ObservationCoding
from deepmimic.util.arrays import Array


class FusedTask(ImitationTask):
    """Terms that the fused kernels lack, such as a user's, run after them as they always do.

    Unless one of those `reads_states`, the bodies and the reference's state are fresh only after a reset.
    """

    _coding: ObservationCoding | None = None  # The plain constructor may reset before there is one.

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        first, rewards = self.terms.observations[0], self.terms.rewards
        coding = first.coding if isinstance(first, CodedInputs) else None
        self._coding = coding if isinstance(coding, ObservationCoding) else None
        fused: list[Term] = [
            own for own in rewards if isinstance(own, Likeness) and own.compare in LIKENESSES
        ]
        self._fused_rewards = len(fused)
        terms = sum(len(own.weights) for own in rewards[: len(fused)])
        starts, factors = {}, np.ones(0, np.float32)
        if self._coding:
            starts, factors = self._coding.starts, self._coding.factors
            fused.append(first)
            del self._observers[0]
        self._shows = any(term.reads_states for term in self._each_term if term not in fused)
        # Such an event reads the states, or moves the reference, before anything is judged.
        self._follows = any(type(own).advance is not Event.advance for own in self.terms.events)
        self._group = empty_group(self.character, len(factors), terms)
        self._clock = self.character.skeleton, self.clips.library, self.clips.playback
        self._columns = columns_of(starts, factors, terms)
        self._results = Results(self._observations, self.reward.terms, self.gaps, self.exploded)

    def _run(self, ids: Array, judges: bool, shows: bool) -> None:
        states = self.clips.phase, self.state, self.clips.state
        run_terms(
            *self._clock, *states, self._columns, self._group, self._results, ids, judges, shows
        )

    def reset(self, ids: Array, *choices: Any) -> None:  # type: ignore[override]
        super().reset(ids, *choices)
        if self._coding:
            self._run(ids, False, False)
            self._coding.describe(ids, self._observations)

    def _decode(self, actions: Array, ids: Array) -> None:
        if not isinstance(coding := self._action, OffsetActions):
            return super()._decode(actions, ids)
        aim = coding.leads, coding.half_action, np.ascontiguousarray(actions, float)
        find_targets(*self._clock, self.state, self._group, *aim, ids, self.latest_targets)

    def follow(self, ids: Array, pose: Array, velocity: Array) -> None:
        if self._follows:
            return super().follow(ids, pose, velocity)
        self.state.pose[:], self.state.velocity[:] = pose, velocity
        if self.footing:
            self._place(ids)
        self.clips.tick(ids, self.state.pose)

    def _compare(self, ids: Array) -> None:
        self._run(ids, True, self._shows and not self._follows)
        self.reward.compare(self, ids, self._fused_rewards)
