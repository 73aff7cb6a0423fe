"""The engine behind each `--engine`."""

import pkgutil
from typing import NamedTuple

from deepmimic.physics.engines.engine import Engine
from deepmimic.physics.world import World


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


ENGINES = {
    # A client takes 30 MB, so PyBullet gets few environments, with long paths.
    "pybullet": EngineKind(
        "deepmimic.physics.engines.bullet.engine:BulletEngine", BatchSizes(16, 2, 8, 1000, 1)
    ),
    "vector": EngineKind(
        "deepmimic.physics.engines.vector.engine:VectorEngine", BatchSizes(128, 8, 128, 65536, 16)
    ),
    "mujoco": EngineKind(
        "deepmimic.physics.engines.mujoco.engine:MujocoEngine", BatchSizes(64, 4, 64, 4096, 8)
    ),
}
JUDGE = "pybullet"  # The default, and the one that scores.


def build_engine(name: str, world: World, size: int) -> Engine:
    """A batch of `size` copies of the world, in the engine that `ENGINES` has under `name`."""
    return pkgutil.resolve_name(ENGINES[name].source)(world, size)
