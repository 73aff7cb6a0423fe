"""What search makes of the moments at which the policy falls.

A simulation that gets past one is a take that can really be followed, from states that can really be
reached. If search finds none, the excerpt is taken to be impossible, and would only waste practice.
"""

import contextlib
import math
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from deepmimic.anim.bodies.layout import stock_humanoid
from deepmimic.anim.clip_store import Excerpt, save_frames
from deepmimic.anim.editing import poses_at
from deepmimic.anim.ground_contact import lifted
from deepmimic.anim.motion import Motion
from deepmimic.general.excerpts import whole
from deepmimic.physics.terrain.course import NO_BOXES
from deepmimic.simulation.budget import Budget
from deepmimic.simulation.continuing import continued
from deepmimic.simulation.leeway import LOOSE
from deepmimic.simulation.plan import AHEAD, RATE
from deepmimic.simulation.planning import bare_plan
from deepmimic.simulation.search import Search
from deepmimic.util.files import write_text
from deepmimic.util.processes import in_workers

BEFORE, AFTER = 2.2, 1.2  # Seconds around a fall that are searched.
# Factors on the weight of an excerpt that the policy fails: for itself, and for the simulation of it.
FAILED_FACTOR, FOUND_FACTOR = 2.5, 1.0
# Unlike a user's takes, these are known to be possible.
_OWN = "humanoid3d_", "roam_", "climb_"


def _found_file(excerpt: Excerpt, folder: Path) -> Path:
    return folder / f"{excerpt.file.stem}.{excerpt.first}.npy"


def _search(excerpt: Excerpt, seconds: float, path: Path) -> None:
    """Write the simulation to `path`, or else an empty file there."""
    character, motion = stock_humanoid(), excerpt.motion()
    times = np.arange(max(seconds - BEFORE, 0), min(seconds + AFTER, motion.length), 1 / RATE)
    if len(times) < 3:
        return write_text(path, "")
    poses = continued(character, poses_at(character, motion, times), len(times) + AHEAD, False)
    plan = bare_plan(character, poses, NO_BOXES, 0.0, LOOSE)[0]._replace(searches_first=False)
    with threadpool_limits(1), contextlib.closing(Budget(math.inf)) as budget:
        search = Search(character, plan, np.random.default_rng(0), budget, 0 * times)
        found = search.run(lifted(character, poses[:1])[0], search.lanes.take.joints(0)[1])
    if found.fell:
        return write_text(path, "")
    save_frames(Motion(motion.name, np.arange(len(found.poses)) / RATE, found.poses, False), path)


def taught(
    excerpts: list[Excerpt], failures: dict[Excerpt, float], folder: Path, workers: int, most: int
) -> tuple[list[Excerpt], int]:
    """The excerpts with weights for the next round, and how many are left out.

    Results are kept in `folder`. It makes up to `most` new searches, for the excerpts of most weight.
    """
    files = {
        own: _found_file(own, folder) for own in failures if not own.file.name.startswith(_OWN)
    }
    calls = [(own, failures[own], file) for own, file in files.items() if not file.exists()]
    calls = sorted(calls, key=lambda call: -call[0].weight)[:most]
    with in_workers(_search, calls, workers) as results:
        for result in tqdm(results, "searching", disable=None, leave=False):
            result()
    weighted, left_out = list[Excerpt](), 0
    for excerpt in excerpts:
        weight, file = excerpt.weight, files.get(excerpt)
        file = file if file and file.exists() else None
        if file and not file.stat().st_size:
            left_out += 1
            continue
        weighted.append(
            excerpt._replace(weight=weight * (FAILED_FACTOR if excerpt in failures else 1))
        )
        if file:
            weighted.append(whole(file)._replace(weight=FOUND_FACTOR * weight))
    return weighted, left_out
