"""The ground of a task, with the reference that stands on it."""

from random import Random

import numpy as np

from deepmimic.anim.kinematics import CENTER, clearances, posed
from deepmimic.assembly.assets import Assets
from deepmimic.config.schema import Config
from deepmimic.env.scene.courses import Courses
from deepmimic.env.scene.footing import Footing
from deepmimic.env.scene.ground import FLOOR, Ground
from deepmimic.env.tasks.clip_reference import ClipReference
from deepmimic.env.tasks.height_scan import FOOTFALLS, HEIGHT_SCANS, HeightScan
from deepmimic.env.tasks.surroundings import Surroundings
from deepmimic.env.tasks.terrain import MAX_METRES, TerrainTerm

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
    if not (assets.terrain and assets.terrain.props and (courses := one_course(config, assets))):
        return set()
    state = posed(assets.character, assets.library.poses)
    x, z = (state.bodies[None, :, :, CENTER + axis] for axis in (0, 2))
    tops = courses.height(x, z, np.arange(1))[0]
    lowest = clearances(assets.character.skeleton, state, np.arange(len(tops)))
    return set(np.flatnonzero(((tops > 0) & (lowest - tops < ON_PROP)).any(axis=0)).tolist())


def build_surroundings(
    config: Config, assets: Assets, size: int, given: Surroundings | None
) -> tuple[Surroundings, ClipReference]:
    """`given` has a ground and a level, in place of the settings' terrain."""
    settings, task, character = config.ground, config.task, assets.character
    terrain = None if given else assets.terrain
    if terrain and character.robot:
        raise settings.error("terrain", "is not for robots, which learn on a plane")
    ground: Ground = Courses(terrain, size) if terrain else given.ground if given else FLOOR
    level = (
        Footing(ground, size) if terrain and not terrain.props else given.level if given else FLOOR
    )
    # A clip that is moved to the character would leave its props behind.
    fixed = bool(assets.terrain and assets.terrain.props) if not given else False
    sync = (False, False) if fixed else (task.sync_char_root_pos, task.sync_char_root_rot)
    drift = None if fixed else task.max_drift
    clips = ClipReference(character, assets.library, size, *sync, config.physics, level, drift)
    scan = term = None
    if settings.height_scan in HEIGHT_SCANS:
        if settings.height_scan == FOOTFALLS and (task.is_general or not task.follows_clip):
            raise settings.error(
                "height_scan", f"{FOOTFALLS} needs a policy that keeps to its own clips"
            )
        scan = HeightScan(character, ground, clips if settings.height_scan == FOOTFALLS else None)
    if terrain and isinstance(ground, Courses):
        if fixed and (config.episodes.enable_rand_rot_reset or not task.follows_clip):
            raise settings.error(
                "terrain", "has props, so the clip must be followed, and never turned"
            )
        term = TerrainTerm(ground, clips, settings.terrain_difficulty)
    return Surroundings(ground, level, scan, term), clips
