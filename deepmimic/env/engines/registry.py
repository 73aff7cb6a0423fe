"""The engine behind each `--engine`."""

import pkgutil
from typing import NamedTuple

from deepmimic.anim.character import Character
from deepmimic.env.engines.engine import Engine
from deepmimic.env.physics import Physics
from deepmimic.env.scene.ball import Ball
from deepmimic.env.scene.courses import Courses
from deepmimic.env.scene.ground import FLOOR, Ground
from deepmimic.util.errors import InputError


class BatchSizes(NamedTuple):
    """Numbers of environments."""

    usual: int  # Over all ranks, by default. The default is then kept between the next two.
    fewest: int  # This and the next two are per rank.
    most: int
    limit: int  # That may be asked for.
    tested: int  # That one rank plays side by side in a test of its own.


class EngineKind(NamedTuple):
    source: str  # module:Class, which is imported only when it is used.
    sizes: BatchSizes
    robot_source: str = ""  # If robots have another.
    has_scenes: bool = True  # Terrain and a ball.


ENGINES = {
    # A client takes 30 MB, so PyBullet gets few environments, with long paths.
    "pybullet": EngineKind(
        "deepmimic.env.engines.bullet:BulletEngine", BatchSizes(16, 2, 8, 1000, 1)
    ),
    "vector": EngineKind(
        "deepmimic.env.engines.vector.engine:VectorEngine",
        BatchSizes(128, 8, 128, 65536, 16),
        "deepmimic.env.engines.vector.robot.engine:VectorRobotEngine",
    ),
    "mujoco": EngineKind(
        "deepmimic.env.engines.mujoco_engine:MujocoEngine",
        BatchSizes(64, 4, 64, 4096, 8),
        has_scenes=False,
    ),
}
JUDGE = "pybullet"  # The default, and the one that scores.


def build_engine(
    name: str,
    character: Character,
    size: int,
    physics: Physics,
    ground: Ground = FLOOR,
    ball: Ball | None = None,
) -> Engine:
    """A batch of `size` characters in the engine that `ENGINES` has under `name`."""
    kind = ENGINES[name]
    source = kind.robot_source if character.robot and kind.robot_source else kind.source
    if (ball or isinstance(ground, Courses)) and not kind.has_scenes:
        raise InputError(
            f"--engine {name} cannot simulate terrain or a ball. Use pybullet or vector."
        )
    return pkgutil.resolve_name(source)(character, size, physics, ground, *[ball] * bool(ball))
