"""The ground of a task, with the reference that stands on it."""

from random import Random

import numpy as np

from deepmimic.anim.kinematics import CENTER, clearances, posed
from deepmimic.assembly.assets import Assets
from deepmimic.config.schema import Config, Purpose
from deepmimic.env.tasks.surroundings import ON_A_PLANE, Surroundings
from deepmimic.env.tasks.terrain import MAX_METRES, TerrainTerm
from deepmimic.physics.terrain.courses import Courses
from deepmimic.physics.terrain.ground import FLOOR, Ground
from deepmimic.runtime.inputs.height_scan import FOOTFALLS, HEIGHT_SCANS, STEPS, HeightScan
from deepmimic.runtime.references.clip_reference import ClipReference
from deepmimic.runtime.references.gait_reference import GaitReference
from deepmimic.runtime.references.support_level import SupportLevel

ON_PROP = 0.15  # Metres. A body that the clip brings this near to a prop's top may touch.


def one_course(config: Config, assets: Assets) -> Courses | None:
    """For a single character that no task starts."""
    if not (terrain := assets.terrain):
        return None
    asked = config.ground.terrain_difficulty
    difficulty = asked if terrain.graded and asked is not None else 1.0
    courses = Courses(terrain, 1)
    courses.lay(np.arange(1), [terrain.make(Random(config.run.rand_seed), difficulty, MAX_METRES)])
    return courses


def bodies_on_props(config: Config, assets: Assets) -> set[int]:
    """The ids of those that the clips rest on a prop."""
    if not (assets.has_props and (courses := one_course(config, assets))):
        return set()
    state = posed(assets.character, assets.library.poses)
    x, z = (state.bodies[None, :, :, CENTER + axis] for axis in (0, 2))
    tops = courses.height(x, z, np.arange(1))[0]
    lowest = clearances(assets.character.skeleton, state, np.arange(len(tops)))
    return set(np.flatnonzero(((tops > 0) & (lowest - tops < ON_PROP)).any(axis=0)).tolist())


def _scan(
    config: Config, assets: Assets, ground: Ground, clips: ClipReference
) -> HeightScan | None:
    name, task = config.ground.height_scan, config.task
    if name == FOOTFALLS and (task.is_general or not task.follows_clip):
        raise config.ground.error(
            "height_scan", f"{name} needs a policy that keeps to its own clips"
        )
    if name not in HEIGHT_SCANS:
        return None
    # The clip already allows for its props.
    return HeightScan(
        name, assets.character, FLOOR if assets.has_props and name == STEPS else ground, clips
    )


def build_surroundings(
    config: Config, assets: Assets, size: int, given: Surroundings | None
) -> tuple[Surroundings, ClipReference]:
    """`given` has a ground and a level, in place of the settings' terrain."""
    task, character, courses = config.task, assets.character, None
    ground, level = (given or ON_A_PLANE)[:2]
    sync, drift = (task.sync_char_root_pos, task.sync_char_root_rot), task.max_drift
    if assets.terrain and not given:
        ground = courses = Courses(assets.terrain, size)
        if not assets.has_props:
            level = SupportLevel(courses, size)
        elif config.episodes.enable_rand_rot_reset or not task.follows_clip:
            raise config.ground.error(
                "terrain", "has props, so the clip must be followed, and never turned"
            )
        else:  # A clip that is moved to the character would leave its props behind.
            sync, drift = (False, False), None
    clips = (
        GaitReference(character, assets.library, size, config.physics, level)
        if task.walks_by_command
        else ClipReference(character, assets.library, size, *sync, config.physics, level, drift)
    )
    difficulty = config.ground.terrain_difficulty
    if difficulty is None and config.purpose is Purpose.ENVIRONMENT:
        difficulty = 1.0  # Gym promises the same episode for the same seed.
    footing = level if isinstance(level, SupportLevel) else None
    term = TerrainTerm(courses, clips, difficulty, footing) if courses else None
    return Surroundings(ground, level, _scan(config, assets, ground, clips), term), clips
