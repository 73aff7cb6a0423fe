"""A model as a bundle and as a player, with no task around it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from deepmimic.assembly.problems import ClipSetup
from deepmimic.env.tasks.company import read_object
from deepmimic.env.tasks.goals.goal import Characters
from deepmimic.env.tasks.goals.goal_term import GoalTerm, make_goal
from deepmimic.env.tasks.live_state import LiveState
from deepmimic.env.tasks.user_functions import ENDINGS, OBSERVATIONS
from deepmimic.env.tasks.user_terms import UserEndings, UserObservations
from deepmimic.physics.terrain.ground import Ground
from deepmimic.runtime.bundle import Bundle
from deepmimic.runtime.codings import Conventions
from deepmimic.runtime.player import InputSource, Player
from deepmimic.runtime.references.reference import Reference
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

Sources = Iterable[Callable[[Player], InputSource]]


class LiveTerms:
    """Implements `InputSource` with the settings' goal and the user's observations.

    A program commands the goal, and a command holds across resets.
    """

    def __init__(self, problem: ClipSetup, player: Player) -> None:
        config, company = problem.config, problem.config.company
        objects = (read_object(described)[0] for described in company.objects or ())
        self.state = state = LiveState(player, objects, bool(company.partner))
        self.goal_term, self._command = None, dict[str, Any]()
        self._random = np.random.default_rng(config.run.rand_seed)
        if config.goal.goal:
            names = [motion.name for motion in player.bundle.motions]
            characters = Characters(
                player.character, player.state, player.clips, names, state.objects
            )
            self.goal_term = GoalTerm(
                make_goal(characters, config.goal), 1.0, config.task.follows_clip
            )
            self.goal_term.mode = "live"
        self._goal_width = self.goal_term.goal.size if self.goal_term else 0
        self._users, self.user_width = None, 0
        if problem.functions and problem.functions.names[OBSERVATIONS]:
            self._users = UserObservations(problem.functions)
            # Only a task has a start, with all its objects, on which the functions show their widths.
            self.user_width = problem.spec().observation.user_size
        self.width = self._goal_width + self.user_width
        functions = problem.functions
        self._endings = UserEndings(functions) if functions and functions.names[ENDINGS] else None
        self._reads_others = bool(functions) or ":" in (config.goal.goal or "")

    def has_ended(self) -> bool:
        self.state.refresh(acted=True)
        failed = np.zeros(1, bool)
        if self._endings:
            self._endings.judge(self.state, np.arange(1), failed)
        return bool(failed[0])

    def command(self, values: dict[str, Any]) -> None:
        assert self.goal_term
        self.goal_term.command(values)
        self._command |= values

    def begin(self, ids: Array) -> None:
        if self._reads_others and (unseen := self.state.unseen):
            raise InputError(
                f"act: call see({min(unseen)!r}, pose, velocity) first, as the policy may look at it"
            )
        if self.goal_term:
            self.goal_term.reset(self.state, ids, self._random)
            if self._command:
                self.goal_term.command(self._command)

    def advance(self, ids: Array) -> None:
        if self.goal_term:
            self.goal_term.advance(self.state, ids)

    def observe(self, ids: Array, table: Array, offset: int) -> None:
        own = table[:, offset : offset + self.width]
        if self.goal_term:
            self.goal_term.observe(self.state, ids, own, 0)
        if self._users:
            self.state.refresh(acted=False)
            self._users.observe(self.state, ids, own, self._goal_width)


def build_player(
    problem: ClipSetup,
    ground: Ground | None = None,
    level: Ground | None = None,
    reference: Reference | None = None,
    sources: Sources = (),
) -> Player:
    """Its first source is a `LiveTerms`."""
    config, assets, task = problem.config, problem.assets, problem.config.task
    if config.model is None:
        raise task.error("scene", "kin_char has no policy")
    conventions = Conventions(
        task.observation_coding, task.action_coding, config.ground.height_scan or "none",
        task.follows_clip, task.sync_char_root_pos, task.sync_char_root_rot, task.max_drift or 0.0,
    )  # fmt: skip
    actor = config.model.policy.for_acting()
    bundle = Bundle(assets.character, config.physics, assets.motions, conventions, actor)
    sources = [partial(LiveTerms, problem), *sources]
    player = Player(bundle, ground, level=level, reference=reference, sources=sources)
    space = replace(
        player.spec.observation, user_size=cast(LiveTerms, player.sources[0]).user_width
    )
    # Only now are the inputs known, against which the model is checked, and for which it may be widened.
    player.actor = problem.policy(replace(player.spec, observation=space)).for_acting()
    return player
