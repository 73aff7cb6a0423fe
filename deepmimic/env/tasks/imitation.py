"""The imitation task: a reference, an action coding, and lists of terms."""

import numpy as np

from deepmimic.anim.kinematics import State, clearances
from deepmimic.env.tally import Tally
from deepmimic.env.tasks.endings import find_explosions
from deepmimic.env.tasks.episodes import to_steps
from deepmimic.env.tasks.goals.goal_term import GoalTerm
from deepmimic.env.tasks.reward_mix import RewardMix
from deepmimic.env.tasks.starts import Starts
from deepmimic.env.tasks.step_record import StepLayout
from deepmimic.env.tasks.surroundings import Surroundings
from deepmimic.env.tasks.task_state import TaskState
from deepmimic.env.tasks.terms import Terms
from deepmimic.interfaces.environment import End, EnvSpec
from deepmimic.interfaces.spaces import ObservationSpace
from deepmimic.physics.rates import Physics
from deepmimic.physics.terrain.courses import Courses
from deepmimic.physics.world import World
from deepmimic.runtime.actions import ActionCoding
from deepmimic.runtime.falls import measure_gaps
from deepmimic.runtime.references.support_level import place, stand
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel

_RUNNING, _FAIL, _EXPLODED = map(int, (End.RUNNING, End.FAIL, End.EXPLODED))


@kernel
def _gather_failures(failures: Array, ids: Array, fallen: Array) -> None:
    for env in ids:
        fallen[env] = False
        for failed in failures:
            fallen[env] |= failed[env]


@kernel
def _find_ends(
    steps: Array, limits: Array, last_ends: Array, fallen: Array, exploded: Array, ends: Array
) -> None:
    for env in range(len(ends)):
        timed = last_ends[env] if steps[env] >= limits[env] else _RUNNING
        ends[env] = _EXPLODED if exploded[env] else _FAIL if fallen[env] else timed


class ImitationTask(TaskState):
    """`reset` and `advance` change the task. `observe`, `rewards` and `ends` only read it."""

    def __init__(
        self,
        layout: StepLayout,
        state: State,
        physics: Physics,
        surroundings: Surroundings,
        starts: Starts,
        action: ActionCoding,
        terms: Terms,
        varied: bool,
        has_user_terms: bool,
        limits_speeds: bool = False,
    ) -> None:
        super().__init__(layout, state, physics, starts.reference, len(action.space.mean))
        size, self.terms, self._each_term = len(state.pose), terms, terms.each()
        self.ground, self._level, self.scan, self.terrain = surroundings
        self.footing, self.rules = surroundings.footing, starts.rules
        self._starts, self._action, self._keeps_actions = starts, action, has_user_terms
        self.goal_term = next((term for term in terms.events if isinstance(term, GoalTerm)), None)
        self.reward = RewardMix(terms.rewards, size, self.goal_term)
        trees = tuple(tree for event in terms.events for tree in event.trees)
        self.world = World(self.character, physics, self.ground, trees, varied, limits_speeds)
        self.objects = {
            tree.character.name: tree
            for tree in trees
            if tree.character.name in layout.objects and not tree.grip
        }
        self._failures = np.zeros((len(terms.endings), size), bool)
        self._pushers = [event for event in terms.events if event.pushes]
        if has_user_terms:  # Only a call tells how many numbers a function gives.
            self.reset(np.arange(2 if layout.paired else 1), np.random.default_rng(0))
        space, self._observers = ObservationSpace(*np.zeros((3, 0))), []
        for term in terms.observations:
            self._observers.append((term, len(space.mean)))
            space = term.extend(self, space)
        self._observations = np.zeros((size, len(space.mean)), np.float32)
        self.spec = EnvSpec(space, action.space, step_seconds=1 / physics.actions_per_second)
        self.tally = Tally(
            name for name in self.reward.by_name() if self.rules.follows_clip or name == "goal"
        )
        if self.terrain and self.terrain.rises:
            self.tally.difficulty = self.terrain.difficulty

    @property
    def courses(self) -> Courses | None:
        return self.terrain.courses if self.terrain else None

    @property
    def uncopied(self) -> list[str]:
        """The names of the terms whose rows cannot be copied."""
        return [term.name for term in self._each_term if term.rows() is None]

    def rows(self) -> list[Array]:
        """All that an episode holds outside the engine."""
        levels = [self.footing.levels] if self.footing else []
        of_terms = [array for term in self._each_term for array in term.rows() or ()]
        return [*super().rows(), *self._failures, self._observations, *levels, *of_terms]

    def _place(self, ids: Array) -> None:
        place(self.character.skeleton, self.state, self._level, ids)

    def _lift(self, ids: Array, start: State) -> None:
        skeleton = self.character.skeleton
        if self.terrain:
            depths = self.terrain.depths(skeleton, start, ids)
        else:
            depths = self.reference.state.ground[ids] - clearances(skeleton, start, ids).min(axis=1)
        self.state.pose[ids, 1] += np.maximum(depths, 0)
        self._place(ids)

    def reset(
        self,
        ids: Array,
        random: np.random.Generator,
        phases: Array | None = None,
        clips: Array | None = None,
    ) -> None:
        """Put `state` on the clip, lifted out of the ground. Phases and clips are (len(ids),), or else random."""
        if phases is None and self.goal_term:
            phases = self.goal_term.start_phases(len(ids), random, self.testing)
        if clips is None and self.goal_term:
            clips = self.goal_term.start_clips(len(ids), self.testing)
        last = None if self.testing else (self.fallen[ids], self.steps[ids])
        seconds = self._limit(ids, self._starts.begin(ids, random, phases, clips, last), random)
        for event in self.terms.events:
            event.arrange(self, ids, random, seconds)
        start = self.reference.state
        self.state.pose[ids], self.state.velocity[ids] = start.pose[ids], start.velocity[ids]
        for event in self.terms.events:
            event.disturb(self, ids, random)
        if self.world.varied:
            start = self.state
            self._place(ids)
        self._lift(ids, start)
        self.steps[ids], self.actions[:, ids] = 0, self._action.space.mean
        self.fallen[ids] = self.exploded[ids] = self.touched[ids] = False
        for term in self._each_term:
            term.reset(self, ids, random)

    def _limit(self, ids: Array, remaining: Array, random: np.random.Generator) -> Array:
        """Set the episodes' lengths, and return them in seconds. `remaining` is that of their clips."""
        rules = self.rules
        if self.testing:
            seconds = np.full(len(ids), rules.test_seconds)
        else:
            seconds = rules.limits.draw(len(ids), self.samples, self.progress, random)
        succeeds = (remaining <= seconds) & (self.testing or rules.settings.reward_clip_end)
        self.last_end[ids] = np.where(succeeds, End.SUCCESS, End.TIMEOUT)
        seconds = np.minimum(seconds, remaining)
        self.step_limit[ids] = to_steps(seconds, self.physics.actions_per_second)
        return seconds

    def take_over(
        self, ids: Array, pose: Array, velocity: Array, random: np.random.Generator
    ) -> None:
        """Begin from a state that comes from elsewhere, with the reference turned and slid to it."""
        self.state.pose[ids], self.state.velocity[ids] = pose, velocity
        stand(self.character.skeleton, self.state, self._level, ids)
        self.reference.anchor(ids, self.state.pose)
        if self.goal_term:
            self.goal_term.reset(self, ids, random)

    def follow(self, ids: Array, pose: Array, velocity: Array) -> None:
        """Take in the whole batch's state after one action, and move the reference and the events on."""
        self.state.pose[:], self.state.velocity[:] = pose, velocity
        self._place(ids)
        find_explosions(self.state, ids, self.exploded)
        if self.rules.follows_clip:
            self.reference.advance(ids, self.state.pose)
        for event in self.terms.events:
            event.advance(self, ids)

    def push(self, ids: Array, forces: Array) -> None:
        """Write the outside forces of the coming action. A task with none leaves them alone."""
        if self._pushers:
            forces[:] = 0
        for event in self._pushers:
            event.push(self, ids, forces)

    def targets(self, actions: Array, ids: Array) -> Array:
        """(batch, pose size - 7) PD targets for (batch, action size) actions. The next call overwrites them."""
        if self._keeps_actions:
            self.actions[:, ids] = actions[ids], self.actions[0, ids]
        self._decode(actions, ids)
        return self.latest_targets

    def _decode(self, actions: Array, ids: Array) -> None:
        actions = np.ascontiguousarray(actions, float)
        self._action.decode(actions, self.reference, ids, self.latest_targets)

    def _compare(self, ids: Array) -> None:
        self.reward.compare(self, ids)
        measure_gaps(self.state, self.reference.state, ids, self.gaps)

    def advance(self, ids: Array, pose: Array, velocity: Array, touched: Array) -> None:
        """`follow`, and judge the new state. `touched` is as `Engine` has it."""
        self.follow(ids, pose, velocity)
        self.steps[ids] += 1
        self.touched[:] = touched
        if self.rules.follows_clip:
            self._compare(ids)
        if self.testing or self.rules.settings.early_termination:
            for ending, failed in zip(self.terms.endings, self._failures, strict=True):
                ending.judge(self, ids, failed)
            _gather_failures(self._failures, ids, self.fallen)
        for event in self.terms.events:
            event.conclude(self, ids)
        self.reward.score_goal(self, ids)
        if not self.testing:
            phases = self.reference.phase if self.rules.follows_clip else None
            self.tally.add(self.reward.terms, phases, self.fallen, self.exploded, ids)

    @property
    def observations(self) -> Array:
        """(batch, features) float32, as `observe` last wrote each row."""
        return self._observations

    def observe(self, ids: Array) -> Array:
        """`observations`, with rows `ids` made fresh."""
        for term, start in self._observers:
            term.observe(self, ids, self._observations, start)
        return self._observations

    def rewards(self) -> Array:
        """(batch,), from 0 to 1."""
        return self.reward.total(self)

    def successes(self) -> Array:
        """(batch,): 1 or 0, or NaN without a goal. A fall spoils a goal that was met."""
        met = self.goal_term.goal.success() if self.goal_term else np.nan
        return met * (1.0 - (self.fallen | self.exploded))

    def ends(self) -> Array:
        """(batch,) values of `End`."""
        ends = np.empty(len(self.steps), np.int64)
        _find_ends(self.steps, self.step_limit, self.last_end, self.fallen, self.exploded, ends)
        return ends

    def end_reasons(self) -> Array:
        """(batch,) words for `ends`. A failure has the reason of its first ending. Empty while running."""
        ends = self.ends()
        reasons = np.array(["", "", "clip_end", "time_limit", "", "exploded"], object)[ends]
        failures = np.array([ending.reason for ending in self.terms.endings], object)
        return np.where(ends == End.FAIL, failures[self._failures.argmax(axis=0)], reasons)
