"""Reward terms for what an animator sees and the standard reward barely does: jitter, sliding feet and drift.

Each is exp(-error / scale) of a plain distance, not of its square, so a small error is still worth removing.
"""

import math

from deepmimic.anim.character import Skeleton
from deepmimic.anim.kinematics import CENTER, LINEAR, State
from deepmimic.anim.stance import planted
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel
from deepmimic.util.vectors import squared_distance, subtract, vector_at

FIDELITY_TERMS = ("bodies", "body_velocity", "planted", "path")
SCALES = (0.1, 0.6, 0.35, 0.3)  # m, m/s, m/s and m.


@kernel
def fidelity_terms(
    skeleton: Skeleton, state: State, reference: State, ids: Array, terms: Array, start: int
) -> None:
    """Write the columns of `terms` from `start` on, in the order of FIDELITY_TERMS."""
    count = state.bodies.shape[1]
    for env in ids:
        own, wanted = state.bodies[env], reference.bodies[env]
        shift = subtract(vector_at(state.pose[env], 0), vector_at(reference.pose[env], 0))
        places = speeds = slide = 0.0
        for body in range(count):
            gap = subtract(vector_at(own[body], CENTER), vector_at(wanted[body], CENTER))
            places += math.sqrt(squared_distance(gap, shift))
            speeds += math.sqrt(
                squared_distance(vector_at(own[body], LINEAR), vector_at(wanted[body], LINEAR))
            )
        for body in skeleton.end_effectors:
            slip = squared_distance(vector_at(own[body], LINEAR), vector_at(wanted[body], LINEAR))
            slide += planted(skeleton, reference, env, body) * math.sqrt(slip)
        errors = places / count, speeds / count, slide, math.hypot(shift[0], shift[2])
        for term in range(len(errors)):
            terms[env, start + term] = math.exp(-errors[term] / SCALES[term])
