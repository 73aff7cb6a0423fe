"""A model as a bundle and as a player, with no task around it."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from deepmimic.assembly.problems import ClipSetup
from deepmimic.env.tasks.goals.goal import Characters
from deepmimic.env.tasks.goals.goal_term import GoalTerm, make_goal
from deepmimic.physics.terrain.ground import Ground
from deepmimic.runtime.bundle import Bundle
from deepmimic.runtime.codings import Conventions
from deepmimic.runtime.player import InputSource, Player
from deepmimic.runtime.references.reference import Reference
from deepmimic.util.arrays import Array

Sources = Iterable[Callable[[Player], InputSource]]


class LiveGoal:
    """Implements `InputSource` with a goal that a program commands. A command holds across resets."""

    def __init__(self, problem: ClipSetup, player: Player) -> None:
        config, names = problem.config, [motion.name for motion in player.bundle.motions]
        goal = make_goal(
            Characters(player.character, player.state, player.clips, names), config.goal
        )
        self.term, self.width = GoalTerm(goal, 1.0, config.task.follows_clip), goal.size
        self.term.mode, self._random = "live", np.random.default_rng(config.run.rand_seed)
        self._command: dict[str, Any] = {}

    def command(self, values: dict[str, Any]) -> None:
        self.term.command(values)
        self._command |= values

    def begin(self, ids: Array) -> None:
        self.term.reset(ids, self._random, False)
        if self._command:
            self.term.command(self._command)

    def advance(self, ids: Array) -> None:
        self.term.advance(ids)

    def observe(self, ids: Array, table: Array, offset: int) -> None:
        self.term.observe(ids, table[:, offset : offset + self.width])


def build_player(
    problem: ClipSetup,
    ground: Ground | None = None,
    level: Ground | None = None,
    reference: Reference | None = None,
    sources: Sources = (),
) -> Player:
    """With the settings' goal, if there is one, as the first of its sources."""
    config, assets, task = problem.config, problem.assets, problem.config.task
    if config.model is None:
        raise task.error("scene", "kin_char has no policy")
    conventions = Conventions(
        task.observation_coding, task.action_coding, config.ground.height_scan or "none",
        task.follows_clip, task.sync_char_root_pos, task.sync_char_root_rot, task.max_drift or 0.0,
    )  # fmt: skip
    actor = config.model.policy.for_acting()
    bundle = Bundle(assets.character, config.physics, assets.motions, conventions, actor)
    sources = [partial(LiveGoal, problem), *sources] if config.goal.goal else sources
    player = Player(bundle, ground, level=level, reference=reference, sources=sources)
    # Only now are the inputs known, against which the model is checked, and for which it may be widened.
    player.actor = problem.policy(player.spec).for_acting()
    return player
