"""The poses that take a robot from any moment on its feet to standing at rest."""

import numpy as np
import scipy
from scipy.spatial.transform import Rotation

from deepmimic.anim.ground_contact import lifted
from deepmimic.anim.jacobians import body_axes, moved_by
from deepmimic.anim.kinematics import JOINT, posed
from deepmimic.anim.leads.footsteps import Plan, Start, plan_stop
from deepmimic.anim.leads.standing import Standing, mass_centers
from deepmimic.anim.pose_changes import changes, moved, yaw_from
from deepmimic.anim.retarget.robot.pose_solver import Goals, PoseSolver
from deepmimic.util.arrays import Array
from deepmimic.util.smoothing import smoothed

COASTING = 0.08  # Seconds in which a joint's or a foot's own speed dies away.
FLATTENING = 0.16  # Seconds in which a foot that is about to bear the body is laid on the ground.
LOWERING = 0.4  # Seconds in which the root comes to its standing height.
BLENDING = 0.3  # Seconds over which what the solver leaves at each end is taken out.
STEP_HEIGHT = 0.09  # As a share of the height of the centre of mass.
PLANTED_HEIGHT, PLANTED_SPEED = 0.035, 0.6  # A foot under both stands. In metres and m/s.
IN_STANCE, IN_STANCE_TURN = 0.005, 0.05  # Feet this near to the stance need no step. In m and rad.
# Of rotations, and then of places.
LEG_WEIGHT, BODY_WEIGHT, ROOT_WEIGHT, FOOT_WEIGHT = 0.2, 5, 30, 300
ROOT_WEIGHTS, SOLE_WEIGHT = (10_000, 500, 10_000), 100_000
SMOOTHING = 0.02


def _smoothstep(shares: Array) -> Array:
    shares = shares.clip(0, 1)
    return shares * shares * (3 - 2 * shares)


def _eased(now: Array, rates: Array, goal: Array, times: Array, seconds: float) -> Array:
    """(times, columns), from `now` and its `rates` to rest at `goal`."""
    coasted = now + np.outer(COASTING * -np.expm1(-times / COASTING), rates)
    return goal + (coasted - goal) * (1 - _smoothstep(times / seconds))[:, None]


def _about_y(yaws: Array | float) -> Rotation:
    return Rotation.from_rotvec(np.multiply.outer(yaws, [0, 1, 0]))


def _twists(turns: Rotation) -> Array:
    """Their radians about Y, from −π to π."""
    quaternions = turns.as_quat(canonical=True)
    return 2 * np.arctan2(quaternions[:, 1], quaternions[:, 3])


def stepping_goals(standing: Standing, poses: Array, soles: Array, foot_axes: Array) -> Goals:
    """For every body, of which the first is the root: to stay as in `poses`, but for the feet.

    Their places are (frames, feet, 3), and their rotations (frames, feet, 3, 3).
    """
    placed = posed(standing.character, poses).bodies
    shape, feet = placed.shape[:2], standing.feet
    on_legs = (moved_by(standing.character) > 0)[:, standing.legs.any(axis=0)].any(axis=1)
    goals = Goals(
        np.arange(shape[1]),
        body_axes(placed),
        np.tile(np.where(on_legs, LEG_WEIGHT, BODY_WEIGHT), (shape[0], 1)),
        np.zeros((shape[1], 3)),
        placed[..., JOINT : JOINT + 3].copy(),
        np.zeros((*shape, 3)),
    )
    flat = feet[standing.are_flat]
    goals.rotations[:, flat] = foot_axes[:, standing.are_flat]
    # A leg of under six joints could turn its foot freely only by turning the root.
    turns_freely = standing.legs[standing.are_flat].sum(axis=1) >= 6
    goals.rotation_weights[:, flat] = np.where(turns_freely, FOOT_WEIGHT, BODY_WEIGHT)
    goals.rotation_weights[:, 0] = ROOT_WEIGHT
    goals.points[feet], goals.places[:, feet] = standing.points, soles
    goals.place_weights[:, 0], goals.place_weights[:, feet] = ROOT_WEIGHTS, SOLE_WEIGHT
    return goals


class _Stop:
    """A foot's state is a row of six: its sole's place, and its rotation vector from how it ends."""

    def __init__(self, standing: Standing, last_two: Array, frame_time: float) -> None:
        self._standing, self._frame_time, character = standing, frame_time, standing.character
        self._pose, placed = last_two[1], posed(character, last_two).bodies
        self._rates = changes(character, last_two[:1], last_two[1:])[0] / frame_time
        self._yaw = yaw_from(standing.pose, self._pose) + 2 * COASTING * self._rates[4]
        heading = _about_y(self._yaw)
        self._final_axes = heading.as_matrix() @ body_axes(standing.placed[standing.feet])
        turns = [
            Rotation.from_matrix(body_axes(own[standing.feet]) @ self._final_axes.mT)
            for own in placed
        ]
        soles = standing.soles(placed)
        self._feet = np.c_[soles[1], turns[1].as_rotvec()]
        spins = (turns[1] * turns[0].inv()).as_rotvec()
        self._foot_rates = np.c_[soles[1] - soles[0], spins] / frame_time

        lifts = standing.lifts(last_two[1:])[0]
        speeds = np.hypot(*self._foot_rates[:, 0:3:2].T)
        swings = (lifts > PLANTED_HEIGHT) | (speeds > PLANTED_SPEED)
        self._foot_rates[~swings] = 0
        self._flat = np.zeros_like(self._feet)  # Each foot, laid down where it is.
        self._flat[:, :3] = soles[1] + COASTING / 2 * self._foot_rates[:, :3]
        self._flat[:, 1], self._flat[:, 4] = standing.places[:, 1], _twists(turns[1])

        self._stance = heading.apply(standing.places - standing.center * [1, 0, 1])
        strays = self._flat[:, :3] - self._stance
        fits = np.abs(strays - strays.mean(axis=0)).max() < IN_STANCE
        turned = np.abs(self._flat[standing.are_flat, 4]).max(initial=0) > IN_STANCE_TURN
        centers = mass_centers(character, placed)[:, ::2]
        self._start = Start(
            centers[1],
            (centers[1] - centers[0]) / frame_time,
            standing.center[1],
            self._by_group(self._flat[:, 0:3:2]),
            self._by_group(swings * lifts.clip(1e-3)),
            self._by_group(self._stance[:, ::2]),
            bool(fits and not turned and not swings.any()),
        )

    def _by_group(self, values: Array) -> Array:
        return np.array([values[self._standing.groups == group].mean(axis=0) for group in (0, 1)])

    def _foot_path(self, foot: int, plan: Plan, times: Array) -> Array:
        """(times, 6)."""
        group, state = self._standing.groups[foot], (self._feet[foot], self._foot_rates[foot])
        path = _eased(*state, self._flat[foot], times, FLATTENING)
        for step, landing in zip(plan.steps, plan.landings, strict=True):
            if step.group == group:
                goal = np.r_[self._stance[foot], 0, 0, 0]
                goal[0:3:2] += landing - self._start.stance[group]
                later, seconds = times >= step.lift, step.land - step.lift
                state = (path[later][0], np.zeros(6)) if step.lift else state
                since = times[later] - step.lift
                # It leaves the ground before it travels, and comes down after.
                margin = 0.1 * seconds * (not state[1].any())
                path[later] = _eased(
                    state[0], state[1], goal, (since - margin).clip(0), 0.9 * seconds - margin
                )
                height = STEP_HEIGHT * self._start.height - (state[0][1] - goal[1]) / 2
                path[later, 1] += max(height, 0) * np.sin(np.pi * (since / seconds).clip(0, 1)) ** 2
        path[1:, 1] = path[1:, 1].clip(min(self._stance[foot, 1], self._feet[foot, 1]))
        return path

    def poses(self, solver: PoseSolver) -> Array:
        standing, character = self._standing, self._standing.character
        plan = plan_stop(self._start, self._frame_time)
        times = np.arange(len(plan.centers)) * self._frame_time
        to_center = _about_y(self._yaw).apply(standing.center)[::2]
        last = standing.at(plan.centers[-1] - to_center, self._yaw)
        gap = changes(character, last[None], self._pose[None])[0]
        poses = moved(character, last[None], _eased(gap, self._rates, 0 * gap, times, times[-1]))
        poses[:, 7:] = poses[:, 7:].clip(*character.joint_limits)
        # Straight knees would have to snap to lift a foot, so the body comes down early.
        poses[:, 1:2] = _eased(self._pose[1:2], self._rates[1:2], last[1:2], times, LOWERING)
        fades = 1 - _smoothstep(np.c_[times, times[::-1]] / BLENDING)
        paths = np.stack(
            [self._foot_path(foot, plan, times) for foot in range(len(standing.feet))], axis=1
        )
        turns = Rotation.from_rotvec(paths[..., 3:].reshape(-1, 3)).as_matrix()
        axes = turns.reshape(len(times), -1, 3, 3) @ self._final_axes
        goals = stepping_goals(standing, poses, paths[..., :3], axes)
        heights, span = poses[:, 1].copy(), 2 * round(BLENDING / 2 / self._frame_time) + 1
        for count, collides in ((8, False), (8, False), (12, True)):
            # Where a long step has pulled the root down, it is to sink and rise smoothly.
            dips = scipy.ndimage.maximum_filter1d(heights - poses[:, 1], span).clip(0)
            goals.places[:, 0, 1] = heights - smoothed(dips, span / 4) * (1 - fades.sum(axis=1))
            centers = mass_centers(character, posed(character, poses).bodies)
            poses[:, 0:3:2] += plan.centers - centers[:, ::2]
            goals.places[:, 0, ::2] = poses[:, 0:3:2]
            poses = solver.solve(poses, goals, [SMOOTHING] * count, collides)
        left = changes(character, poses[[0, -1]], np.array([self._pose, last]))
        return np.vstack([lifted(character, moved(character, poses, fades @ left)[1:-1]), last])


def stopping(standing: Standing, solver: PoseSolver, last_two: Array, frame_time: float) -> Array:
    """The poses after `last_two`, all `frame_time` seconds apart. The last one stands."""
    return _Stop(standing, last_two, frame_time).poses(solver)
