"""Finding a simulation that follows a plan.

Lanes act with the general policy, each with a smooth noise of its own. Every few actions the best are
copied over the rest. When none is good enough, the search goes back and tries again: with more assist
around that moment where it may, and else with more lanes and more noise.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.simulation.budget import Budget
from deepmimic.simulation.judging import Judge
from deepmimic.simulation.lanes import Lanes, Saved
from deepmimic.simulation.plan import RATE, Plan
from deepmimic.util.arrays import Array

BLOCK = 3  # Actions from one choice to the next.
FEW_LANES, USUAL_LANES, WIDE_LANES, MAX_LANES = 8, 32, 128, 256
LONG_STEPS = 20 * RATE  # A take of that many actions is not searched widely, so as to fit its time.
# In deviations of the action, for the copies of a lane that was kept. Each retry adds a share, up to a limit.
NOISES, NOISE_GROWTH, MAX_GROWTH = np.array([0.0, 0.09, 0.18, 0.3]), 0.5, 6.0
FORCE_COST, VALUE_WEIGHT = 0.5, 0.4  # Against the rewards.
NOISE_MEMORY, SCORE_MEMORY = 0.8, 0.95  # What is left of each after an action.
NOTCHES = 0.08, 0.16, 0.3, 0.55, 1.0  # Assist rises through these.
# Actions: a notch holds for the first number before a fault and the second after it, and fades over the third.
NOTCH_BEFORE, NOTCH_AFTER, NOTCH_FADE = 9, 9, 6
# After a fall at one place, and after one that follows a hit. Each goes back by some actions.
RETRIES, HIT_RETRIES, RETRY_STEPS = 20, 2, (25, 66)
FIRST_RETRIES = 4  # Before any assist, where the plan asks for that.
KEPT_STEPS = 120


class Trail(NamedTuple):
    """A lane's last few actions, and those of the lane that it was copied from."""

    earlier: "Trail | None"
    poses: Array
    forces: Array


class Checkpoint(NamedTuple):
    """The lanes that were kept, with the best first."""

    frame: int
    saved: Saved
    noise: Array
    scores: Array
    trails: list[Trail]


class Found(NamedTuple):
    """A row for each frame that it reached."""

    poses: Array
    forces: Array  # Those that helped, as a share of the weight.
    assist: Array
    fell: bool


def _joined(trail: Trail | None) -> tuple[Array, Array]:
    parts = []
    while trail:
        parts.append(trail[1:])
        trail = trail.earlier
    poses, forces = (np.concatenate(column[::-1]) for column in zip(*parts, strict=True))
    return poses, forces


class Search:
    """`shares` has the share of the take that is done at each frame."""

    def __init__(
        self,
        character: Character,
        plan: Plan,
        random: np.random.Generator,
        budget: Budget,
        shares: Array,
    ) -> None:
        self._plan, self._random, self._budget, self._shares = plan, random, budget, shares
        self.lanes = Lanes(character, plan, MAX_LANES)
        self._judge, self._assist = Judge(self.lanes), plan.least.copy()
        self._checkpoints = deque[Checkpoint](maxlen=KEPT_STEPS // BLOCK)
        hit = plan.is_hit
        # No choice before a hit may depend on it, or the character would brace itself.
        self._surprises = set(np.flatnonzero(hit & ~np.r_[False, hit[:-1]]).tolist())
        self._retries, self._obstacle = 0, 0  # At the furthest frame at which all lanes fell.
        self._furthest: Checkpoint

    def _advance(self, start: Checkpoint) -> Checkpoint | int:
        """The next checkpoint; or the frame at which the last lane failed."""
        lanes, plan = self.lanes, self._plan
        count = WIDE_LANES if plan.searches_first and plan.steps < LONG_STEPS else USUAL_LANES
        count = min(count << min(self._retries, 3), MAX_LANES)
        # A strong assist leaves the policy little to choose.
        if self._budget.is_spent or (self._assist[start.frame] > 0.5 and not self._retries):
            count = FEW_LANES
        rows = np.arange(count) // len(NOISES) % len(start.trails)
        lanes.restore(start.saved, rows)
        lanes.look(start.frame)
        noise, scores, alive = start.noise[rows], start.scores[rows], np.ones(count, bool)
        spread = np.resize(NOISES, (count, 1)) * min(1 + NOISE_GROWTH * self._retries, MAX_GROWTH)
        if plan.held[start.frame] < 1 and not self._retries:
            spread *= 0  # The reaction to a hit is the policy's own.
        poses, forces = [], []
        for frame in range(start.frame + 1, min(start.frame + BLOCK, plan.steps) + 1):
            fresh = self._random.standard_normal(noise.shape)
            noise = NOISE_MEMORY * noise + np.sqrt(1 - NOISE_MEMORY**2) * spread * fresh
            earlier, assist = self._judge.places(), self._assist[frame - 1]
            forces.append(lanes.step(frame - 1, assist, noise))
            poses.append(lanes.state.pose[:count].copy())
            verdict = self._judge.verdict(frame, earlier)
            scores = SCORE_MEMORY * scores + verdict.rewards - FORCE_COST * forces[-1]
            alive &= ~verdict.fallen & ~(verdict.astray & self._may_help(frame))
            if not alive.any():
                return frame
            if frame in self._surprises:
                break
        merits = np.where(alive, scores + VALUE_WEIGHT * lanes.prospects(), -np.inf)
        kept = 1 if frame in self._surprises else min(alive.sum(), count // len(NOISES))
        best = np.argsort(-merits, kind="stable")[:kept]
        own_poses, own_forces = np.array(poses), np.array(forces)
        trails = [
            Trail(start.trails[rows[lane]], own_poses[:, lane].copy(), own_forces[:, lane].copy())
            for lane in best
        ]
        return Checkpoint(frame, lanes.save(best), noise[best], scores[best], trails)

    def _may_help(self, frame: int) -> bool:
        return bool(
            self._assist[frame - 1] < self._plan.most[frame - 1] and self._plan.held[frame] >= 1
        )

    def _raise_assist(self, frame: int) -> int:
        """By a notch around that frame. Returns the first frame that changes."""
        notch = next(own for own in NOTCHES if own > self._assist[frame - 1] + 1e-9)
        first = max(frame - NOTCH_BEFORE - NOTCH_FADE, self._checkpoints[0].frame)
        frames = np.arange(first, min(frame + NOTCH_AFTER + NOTCH_FADE, len(self._assist)))
        corners = frame + np.array(
            [-NOTCH_BEFORE - NOTCH_FADE, -NOTCH_BEFORE, NOTCH_AFTER, NOTCH_AFTER + NOTCH_FADE]
        )
        wanted = np.minimum(
            np.interp(frames, corners, (0, notch, notch, 0)), self._plan.most[frames]
        )
        self._assist[frames] = np.maximum(self._assist[frames], wanted)
        return first

    def _go_back(self, frame: int) -> None:
        while len(self._checkpoints) > 1 and self._checkpoints[-1].frame > frame:
            self._checkpoints.pop()

    def _go_on(self) -> bool:
        """Forwards by a block, or else back. Returns False once it has fallen for good."""
        checkpoints, outcome = self._checkpoints, self._advance(self._checkpoints[-1])
        if isinstance(outcome, Checkpoint):
            checkpoints.append(outcome)
            while outcome.frame in self._surprises and len(checkpoints) > 1:
                checkpoints.popleft()
            self._retries *= outcome.frame < self._obstacle + RATE // 2
            self._budget.tell(self._shares[outcome.frame])
            return True
        if outcome >= self._obstacle:
            self._furthest, self._obstacle = checkpoints[-1], outcome
        most = RETRIES if self._plan.held[outcome] >= 1 else HIT_RETRIES
        patient = (
            self._plan.searches_first
            and self._retries < FIRST_RETRIES
            and not self._budget.is_spent
        )
        if self._may_help(outcome) and not patient:
            self._go_back(self._raise_assist(outcome))
        elif self._retries < most and not self._budget.is_spent:
            self._retries += 1
            self._go_back(outcome - int(self._random.integers(*RETRY_STEPS)))
        else:
            checkpoints.append(self._furthest)
            return False
        return True

    def run(self, pose: Array, velocity: Array) -> Found:
        """It leaves one lane, in the last state that it gives."""
        lanes, checkpoints, stands = self.lanes, self._checkpoints, True
        lanes.start(pose, velocity)
        noise, trail = np.zeros((1, len(velocity) - 6)), Trail(None, pose[None], np.zeros(1))
        checkpoints.append(Checkpoint(0, lanes.save(np.arange(1)), noise, np.zeros(1), [trail]))
        while stands and checkpoints[-1].frame < self._plan.steps:
            try:
                stands = self._go_on()
            except KeyboardInterrupt as stop:
                self._budget.interrupt(stop)
        lanes.restore(checkpoints[-1].saved, np.arange(1))
        return Found(*_joined(checkpoints[-1].trails[0]), self._assist, not stands)
