"""The imitation task: follow a clip without falling."""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import LINEAR, State, clearances
from deepmimic.env.tally import Tally
from deepmimic.env.tasks.episodes import EpisodeRules, to_steps
from deepmimic.env.tasks.goals.goal_term import GoalTerm
from deepmimic.env.tasks.pushes import RandomPushes
from deepmimic.env.tasks.reward_mix import RewardMix
from deepmimic.env.tasks.robot.randomizer import Randomizer
from deepmimic.env.tasks.starts import Starts
from deepmimic.env.tasks.step_record import StepRecord, pack_step
from deepmimic.env.tasks.surroundings import Surroundings
from deepmimic.interfaces.environment import End, EnvSpec
from deepmimic.physics.rates import Physics
from deepmimic.physics.terrain.courses import Courses
from deepmimic.physics.variation import Variation
from deepmimic.physics.world import World
from deepmimic.runtime.actions import ActionCoding
from deepmimic.runtime.falls import ASTRAY, ASTRAY_STEPS, FallRule, measure_gaps
from deepmimic.runtime.inputs.observations import Observer
from deepmimic.runtime.references.clip_reference import ClipReference
from deepmimic.runtime.references.reference import Reference
from deepmimic.runtime.references.support_level import place, stand
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel

# The original's test for a simulation that has blown up, in m/s and rad/s.
EXPLOSION_SPEED = 100.0
PROP_DRIFT_SHARE = 0.4  # Of `max_body_gap`: how far the root may be from its path beside props.


@kernel
def _find_explosions(state: State, ids: Array, exploded: Array) -> None:
    for env in ids:
        sound = True
        for body in range(state.bodies.shape[1]):
            for column in range(state.bodies.shape[2]):
                # NaN fails either comparison.
                sound &= abs(state.bodies[env, body, column]) <= (
                    EXPLOSION_SPEED if column >= LINEAR else 1e9
                )
        exploded[env] = not sound


class ImitationTask:
    """`reset` and `advance` change the task. `observe`, `rewards` and `ends` only read it.

    Arrays have a row per character, and `ids` are the rows to work on.
    """

    def __init__(
        self,
        character: Character,
        state: State,
        physics: Physics,
        surroundings: Surroundings,
        reference: Reference,
        starts: Starts,
        rules: EpisodeRules,
        observation: Observer,
        action: ActionCoding,
        reward: RewardMix,
        pushes: RandomPushes | None,
        goal_term: GoalTerm | None,
        randomizer: Randomizer | None = None,
    ) -> None:
        self._randomizer = randomizer
        self.variation: Variation | None = None  # For the engine, of the rows that were last reset.
        size = len(state.pose)
        self.character, self.state, self.physics = character, state, physics
        self.ground, self._level, self.scan, self.terrain = surroundings
        self.footing, self.ball = surroundings.footing, goal_term.ball if goal_term else None
        self.reference, self.rules, self.reward, self.goal_term = (
            reference,
            rules,
            reward,
            goal_term,
        )
        self._starts, self._observation, self._action, self._pushes = (
            starts,
            observation,
            action,
            pushes,
        )
        space = self.scan.extend(observation.space) if self.scan else observation.space
        space = goal_term.extend(space) if goal_term else space
        self.spec = EnvSpec(space, action.space, step_seconds=1 / physics.actions_per_second)
        self.tally = Tally(
            name for name in reward.by_name() if rules.follows_clip or name == "goal"
        )
        if self.terrain and self.terrain.rises:
            self.tally.difficulty = self.terrain.difficulty
        self.gaps = np.zeros((size, 4))
        self.steps, self.step_limit = np.zeros(size, np.int64), np.ones(size, np.int64)
        self.testing, self.samples, self.progress = False, 0, 0.0
        self._fall_bodies = np.array(rules.fall_bodies, np.int64)
        self._observations = np.zeros((size, len(space.mean)), np.float32)
        self.latest_targets = np.zeros((size, character.pose_size - 7))
        self._actions = np.zeros(
            (2, size, len(action.space.mean))
        )  # The latest, and the one before.
        self._last_end, self._astray_steps = np.zeros((2, size), np.int64)
        self._touched_down, self._fallen, self._exploded = np.zeros((3, size), bool)

    @property
    def clips(self) -> ClipReference:
        """The reference, for code that has a meaning only with stored clips."""
        assert isinstance(self.reference, ClipReference)
        return self.reference

    @property
    def world(self) -> World:
        others = (self.ball,) if self.ball else ()
        return World(self.character, self.physics, self.ground, others, bool(self._randomizer))

    @property
    def courses(self) -> Courses | None:
        return self.terrain.courses if self.terrain else None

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
        last = None if self.testing else (self._fallen[ids], self.steps[ids])
        remaining, wanted = (
            self._starts.begin(ids, random, phases, clips, last),
            self.reference.state,
        )
        seconds = self._limit(ids, remaining, random)
        if self.terrain:
            self.terrain.grade(ids, self._fallen[ids], self.steps[ids] * self.spec.step_seconds)
            self.terrain.begin(ids, random, self.testing, seconds, self.footing)
        self.state.pose[ids], self.state.velocity[ids] = wanted.pose[ids], wanted.velocity[ids]
        start = self.state if self._randomizer else wanted
        if self._randomizer:
            self.variation = self._randomizer.reset(ids, None if self.testing else random, start)
            self._place(ids)
        self._lift(ids, start)
        self.steps[ids] = self._astray_steps[ids] = 0
        self._fallen[ids] = self._exploded[ids] = False
        self._actions[0, ids] = self.spec.action.mean
        self.reward.reset(ids)
        if self._pushes and (self._pushes.in_tests or not self.testing):
            self._pushes.reset(ids, random)
        if self.goal_term:
            self.goal_term.reset(ids, random, self.testing)

    def _limit(self, ids: Array, remaining: Array, random: np.random.Generator) -> Array:
        """Set the episodes' lengths, and return them in seconds. `remaining` is that of their clips."""
        rules = self.rules
        if self.testing:
            seconds = np.full(len(ids), rules.test_seconds)
        else:
            seconds = rules.limits.draw(len(ids), self.samples, self.progress, random)
        succeeds = (remaining <= seconds) & (self.testing or rules.settings.reward_clip_end)
        self._last_end[ids] = np.where(succeeds, End.SUCCESS, End.TIMEOUT)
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
            self.goal_term.reset(ids, random, self.testing)

    @property
    def copyable(self) -> bool:
        """Whether `copy_rows` reaches all that an episode holds."""
        parts = self.terrain, self.footing, self.goal_term, self.character.robot, self.reward.own
        return self.rules.follows_clip and not any(parts)

    def copy_rows(self, sources: Array, ids: Array) -> Array:
        """Make the training episodes of rows `ids` those of rows `sources`. Returns all observations."""
        clips, pushes = self.clips, self._pushes.rows() if self._pushes else ()
        counters = self.steps, self.step_limit, self._last_end, self._fallen, self._exploded
        for array in (*self.state, *clips.state, *clips.playback, clips.phase, *counters, *pushes):
            array[ids] = array[sources]
        self._observations[ids] = self._observations[sources]
        return self._observations

    def follow(self, ids: Array, pose: Array, velocity: Array) -> None:
        """Take in the whole batch's state after one action, and move the reference and the goal on."""
        self.state.pose[:], self.state.velocity[:] = pose, velocity
        self._place(ids)
        _find_explosions(self.state, ids, self._exploded)
        if self.rules.follows_clip:
            self.reference.advance(ids, self.state.pose)
        if self.goal_term:
            self.goal_term.advance(ids[~self._exploded[ids]])

    def push(self, ids: Array, forces: Array) -> None:
        """Write the outside forces of the coming action. A task with none leaves them alone."""
        shoves = self._randomizer if self._randomizer and self._randomizer.shoves else None
        if self._pushes or shoves:
            forces[:] = 0
        if self._pushes and (self._pushes.in_tests or not self.testing):
            self._pushes.add(ids, forces)
        if shoves:
            shoves.add_shoves(ids, forces)

    def targets(self, actions: Array, ids: Array) -> Array:
        """(batch, pose size - 7) PD targets for (batch, action size) actions. The next call overwrites them."""
        if self.reward.own:
            self._actions[:, ids] = actions[ids], self._actions[0, ids]
        self._action.decode(
            np.ascontiguousarray(actions, float), self.reference, ids, self.latest_targets
        )
        return self.latest_targets

    def advance(self, ids: Array, pose: Array, velocity: Array, touched: Array) -> None:
        """`follow`, and judge the new state. `touched` is as `Engine` has it."""
        self.follow(ids, pose, velocity)
        self.steps[ids] += 1
        self._fallen[:] = self._touched_down[:] = touched[:, self._fall_bodies].any(axis=1)
        reward, sound = self.reward, ids[~self._exploded[ids]]
        if self.rules.follows_clip:
            self._compare(ids)
        if self.terrain and self.footing:
            self._fallen |= self.state.pose[:, 1] < self.state.ground  # It has dropped into a gap.
            over = ids[self.state.pose[ids, 0] > self.terrain.ends[ids]]
            self.step_limit[over] = np.minimum(self.step_limit[over], self.steps[over])
        reward.score_goal(sound)
        if self.testing or not len(sound):
            return
        if reward.own:
            seconds = self.steps * self.spec.step_seconds
            table = pack_step(sound, self.state, self.reference, touched, seconds, *self._actions)
            reward.score_own(StepRecord(self.character, table), sound)
        if self.tally.names:
            self.tally.add_terms(reward.by_name(), sound)

    def _compare(self, ids: Array) -> None:
        state, wanted, gaps, settings = (
            self.state,
            self.reference.state,
            self.gaps,
            self.rules.settings,
        )
        self.reward.compare(self.character.skeleton, state, wanted, self.latest_targets, ids)
        measure_gaps(state, wanted, ids, gaps)
        if settings.enable_root_rot_fail:
            half_angle_cosine = np.abs(np.sum(state.pose[:, 3:7] * wanted.pose[:, 3:7], axis=1))
            self._fallen |= half_angle_cosine < np.cos(np.pi / 4)
        if self.testing:
            self._astray_steps[ids] = (self._astray_steps[ids] + 1) * ASTRAY.holds(gaps[ids])
            self._fallen |= self._astray_steps >= ASTRAY_STEPS
        else:
            self._fallen |= FallRule(worst_gap=settings.max_body_gap).holds(gaps)
            if self.terrain and not self.footing:  # Props do not forgive drift.
                drift = np.hypot(*(state.pose - wanted.pose)[:, 0:3:2].T)
                self._fallen |= drift > PROP_DRIFT_SHARE * settings.max_body_gap
            if len(fallen := ids[self._fallen[ids]]):
                self.tally.add_falls(self.reference.phase[fallen])

    def observe(self, ids: Array) -> Array:
        """(batch, features) float32. Only rows `ids` are fresh; the next call overwrites them."""
        self._observation.encode(self.state, self.reference, ids, self._observations)
        if self.scan:
            self.scan.observe(
                self.state, ids, self._observations, len(self._observation.space.mean)
            )
        if self.goal_term:
            self.goal_term.observe(ids[~self._exploded[ids]], self._observations)
        return self._observations

    def rewards(self) -> Array:
        """(batch,), from 0 to 1."""
        return np.where(self._fallen | self._exploded, 0.0, self.reward.total(self.testing))

    def successes(self) -> Array:
        """(batch,): 1 or 0, or NaN without a goal. A fall spoils a goal that was met."""
        met = self.goal_term.goal.success() if self.goal_term else np.nan
        return met * (1.0 - (self._fallen | self._exploded))

    def ends(self) -> Array:
        """(batch,) values of `End`."""
        ends = self._last_end * (self.steps >= self.step_limit)
        ends[self._fallen] = End.FAIL
        ends[self._exploded] = End.EXPLODED
        return ends

    def end_reasons(self) -> Array:
        """(batch,) words for `ends`, which tell a touch of the ground from straying. Empty while running."""
        ends = self.ends()
        reasons = np.array(["", "fall", "clip_end", "time_limit", "", "exploded"], object)[ends]
        return np.where((ends == End.FAIL) & ~self._touched_down, "astray", reasons)
