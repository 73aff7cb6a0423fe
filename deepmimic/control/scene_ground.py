"""The ground of a user's scene, known by a function that gives its heights."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from deepmimic.control.scene_axes import SceneAxes
from deepmimic.env.tasks.user_functions import checked_result
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief

Heights = Callable[[Array], ArrayLike]
RAY_LENGTH, MAX_RAYS = 2000.0, 8192
ABOVE_FOLLOWED = 0.7  # Metres over a followed body's base at which rays start.


def client_id(client: Any) -> int:
    """Of an id or a `pybullet_utils` client, which must be connected."""
    from deepmimic.physics.engines.bullet.client import BulletClient

    number = getattr(client, "_client", client)
    if not isinstance(number, int) or not BulletClient(number).call("isConnected"):
        raise InputError(
            f"client must be a connected PyBullet client or its id, not {brief(client)}"
        )
    return number


class RayHeights:
    """A `ground` for `load_controller`, which casts rays down onto the static bodies of a PyBullet client.

    Rays start 1 km up. Under a roof, set `follow` to the character's id, and they start at its head.
    Where a ray hits nothing, the height is that of its end, 2 km lower.
    """

    def __init__(self, client: Any = 0, up_axis: str = "y") -> None:
        from deepmimic.physics.engines.bullet.client import BulletClient

        self._scene, self._up = BulletClient(client_id(client)), SceneAxes(up_axis).up
        self.follow: int | None = None

    def __call__(self, positions: ArrayLike) -> Array:
        """(n,) heights at (n, 2) horizontal positions."""
        from deepmimic.physics.engines.bullet.client import STATIC_GROUP

        top, call = RAY_LENGTH / 2, self._scene.call
        if self.follow is not None:
            top = call("getBasePositionAndOrientation", self.follow)[0][self._up] + ABOVE_FOLLOWED
        places = np.asarray(positions, float)
        if places.ndim != 2 or places.shape[1] != 2:
            raise InputError(f"positions must have the shape (n, 2), not {places.shape}")
        shares = []
        for first in range(0, len(places), MAX_RAYS):
            part = places[first : first + MAX_RAYS]
            rays = np.empty((2, len(part), 3))
            rays[..., 0], rays[..., 3 - self._up] = part.T
            rays[..., self._up] = [[top], [top - RAY_LENGTH]]
            ends = rays.tolist()
            shares += [
                hit[2] for hit in call("rayTestBatch", *ends, collisionFilterMask=STATIC_GROUP)
            ]
        return top - RAY_LENGTH * np.array(shares)


class SceneGround:
    """Implements `Ground`, in our axes."""

    def __init__(self, heights: Heights, axes: SceneAxes) -> None:
        if not callable(heights):
            raise InputError(
                f"ground must be a function from (n, 2) positions to n heights, not {brief(heights)}. "
                "For a plane, give ground_height."
            )
        self._heights, self._axes = heights, axes

    def height(self, x: Array, z: Array, ids: Array) -> Array:
        places = np.column_stack([x.ravel(), self._axes.z_sign * z.ravel()])
        heights = checked_result("`ground`", self._heights(places), (x.size,), slice(None))
        return heights.reshape(x.shape) - self._axes.ground_height
