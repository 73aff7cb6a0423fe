"""A whole take, simulated: the search, any fall, and getting up again."""

from typing import NamedTuple

import numpy as np

from deepmimic.anim.bodies.transfer import with_arms_kept_out
from deepmimic.anim.character import Character
from deepmimic.anim.ground_contact import lifted
from deepmimic.runtime.falls import MAX_LYING_SECONDS, has_settled
from deepmimic.simulation.budget import Budget
from deepmimic.simulation.continuing import getting_up
from deepmimic.simulation.leeway import LOOSE
from deepmimic.simulation.options import SimulateOptions
from deepmimic.simulation.plan import RATE, Plan
from deepmimic.simulation.planning import Planned, bare_plan, gives_way, hit_scale, passing_through
from deepmimic.simulation.search import Found, Search
from deepmimic.util.arrays import Array

LYING_STEPS, MAX_FALLS, LIMP = 15, 20, 0.5  # Under that strength, it does not try to get up.
# Where a take needs over that much assist, a hit leaves it the least of these shares that it can stand on
# after a tap of that many newtons.
NEEDED, KEPT_SHARES, TAP = 0.2, (0.0, 0.15, 0.35, 0.6), 60.0


class Performance(NamedTuple):
    """A row for each action and one more."""

    poses: Array
    wanted: Array  # The poses that it was to follow.
    frames: Array  # The row of the plan that each stands for. It waits while the character gets up.
    forces: Array  # Those that helped, as a share of the weight.
    assist: Array
    lively: Array  # From 0 to 1: how far the motion is a reaction, and not the take's.
    falls: list[int]


class _Performer:
    def __init__(
        self, character: Character, planned: Planned, options: SimulateOptions, budget: Budget
    ) -> None:
        self._character = passing_through(character, planned.plan.poses)
        self._planned, self._options, self._budget = planned, options, budget

    def _search(
        self, plan: Plan, frames: Array, state: tuple[Array, Array] | None
    ) -> tuple[Search, Found]:
        random = np.random.default_rng(self._options.rand_seed)
        search = Search(
            self._character, plan, random, self._budget, frames / self._planned.plan.steps
        )
        if state is None:
            state = lifted(self._character, plan.poses[:1])[0], search.lanes.take.joints(0)[1]
        return search, search.run(*state)

    def _letting_go(self, plan: Plan, frames: Array, state: tuple[Array, Array] | None) -> Plan:
        """Around a hit, assist is at most a share of what the take needs without one."""
        if not (plan.held < 1).any():
            return plan
        calm = plan._replace(pushes=0 * plan.pushes, strengths=plan.strengths**0)
        needed, around = plan.least, plan.held < 1
        if (plan.least < plan.most).any():
            needed = self._search(calm._replace(held=plan.held**0), frames, state)[1].assist
        bearing = ~gives_way(self._character, plan)
        forces = np.linalg.norm(plan.pushes, axis=2, keepdims=True).sum(axis=1, keepdims=True)
        tap = TAP * hit_scale(self._character)
        taps = plan.pushes * tap / np.maximum(forces, tap)
        for share in KEPT_SHARES:
            least = needed * np.maximum(plan.held, share * bearing)
            most = np.where(around, least, plan.most)
            # A take that no body can do would fall for want of assist, and not for the hit.
            depends = self._options.assist is None and (needed * bearing)[around].max() > NEEDED
            tapped = calm._replace(pushes=taps, least=least, most=most)
            if not depends or not self._search(tapped, frames, state)[1].fell:
                break
        return plan._replace(least=least, most=most)

    def _lying(self, search: Search, plan: Plan, first: int) -> Array:
        """The poses of a limp character: to the plan's end, or until it is ready to get up."""
        lanes, poses, still, waited = search.lanes, list[Array](), 0, 0
        is_limp = plan.strengths[:, self._character.driven].max(axis=1) < LIMP
        while (
            still < LYING_STEPS and waited < 2 * MAX_LYING_SECONDS * RATE
            if self._options.get_up
            else first + len(poses) < plan.steps
        ):
            frame, before = min(first + len(poses), plan.steps - 1), lanes.state.pose[0].copy()
            lanes.collapse(frame)
            if not (np.abs(lanes.state.pose[0] - before) < 10).all():
                lanes.start(before, np.zeros(self._character.velocity_size))
            poses.append(lanes.state.pose[0].copy())
            if not is_limp[frame] or frame + 1 == plan.steps:
                still, waited = (still + 1) * has_settled(lanes.state.velocity[0]), waited + 1
        return np.array(poses).reshape(-1, self._character.pose_size)

    def _after_fall(self, lying: Array, frame: int, later: int) -> tuple[Plan, Array]:
        """A plan that gets up and goes on from that frame, and its rows' frames.

        The hits and strengths before the frame `later` are over.
        """
        whole = self._planned.plan
        poses, rising = getting_up(self._character, lying, whole.poses[frame:])
        plan, _ = bare_plan(self._character, poses, whole.boxes, self._options.assist, LOOSE)
        for own, planned in zip(
            (plan.pushes, plan.strengths, plan.held),
            (whole.pushes, whole.strengths, whole.held),
            strict=True,
        ):
            own[rising + later - frame :] = planned[later:]
        plan.strengths[: rising + later - frame] = whole.strengths[later]
        # Once it is under way again, its pose is held as closely as before.
        resumed = plan.leeways[rising + RATE :]
        resumed[:, :2] = whole.leeways[frame + RATE :, :2]
        frames = np.r_[np.full(rising, frame), np.arange(frame, whole.steps + 1)]
        return plan._replace(searches_first=False), frames

    def perform(self) -> Performance:
        plan, state, gets_up = self._planned.plan, None, self._options.get_up
        frames, parts, falls = np.arange(plan.steps + 1), list[list[Array]](), list[int]()
        while True:
            plan = self._letting_go(plan, frames, state)
            search, found = self._search(plan, frames, state)
            last, lively = (
                len(found.poses) - 1,
                np.maximum(1 - plan.held, (plan.strengths < 1).any(axis=1)),
            )
            columns = found.poses, plan.poses, frames, found.forces, found.assist, lively
            parts.append([column[bool(parts) : last + 1] for column in columns])
            if not found.fell:
                break
            falls.append(sum(len(part[0]) for part in parts) - 1)
            lying = self._lying(search, plan, last)
            rows = (last + 1 + np.arange(len(lying))).clip(0, plan.steps)
            shown, none = frames[np.full_like(rows, last) if gets_up else rows], np.zeros(len(rows))
            parts.append([lying, plan.poses[rows], shown, none, none, none + 1])
            fell_getting_up = state is not None and frames[last] == frames[0]
            if not gets_up or fell_getting_up or len(falls) >= MAX_FALLS:
                break
            state = search.lanes.state.pose[0].copy(), search.lanes.state.velocity[0].copy()
            plan, frames = self._after_fall(state[0], frames[last], frames[rows[-1]])
        poses, wanted, frames, forces, assist, lively = map(
            np.concatenate, zip(*parts, strict=True)
        )
        poses = with_arms_kept_out(self._character, poses, wanted, 1 / RATE)
        return Performance(poses, wanted, frames, forces, assist, lively, falls)


def perform(
    character: Character, planned: Planned, options: SimulateOptions, budget: Budget
) -> Performance:
    return _Performer(character, planned, options, budget).perform()
