"""Where the vertices of a rig's meshes are as it moves."""

import numpy as np
from scipy.sparse import csr_array

from deepmimic.anim.formats.rig import Placement
from deepmimic.anim.formats.surface import Surface
from deepmimic.util.arrays import Array


def skinned_places(surface: Surface, placed: Placement, rests: Array | None = None) -> Array:
    """(frames, vertices, 3) by linear blend skinning, after the placement's `world` and `scale`.

    `rests` takes the place of the rig's `rest_places`, which without a bind pose depend on its frames.
    """
    count, rig = len(surface.positions), placed.rig
    if not count:
        return np.zeros((rig.frames, 0, 3))
    used, slots = np.unique(surface.joints, return_inverse=True)
    slots = slots.reshape(surface.joints.shape)
    rests = rig.rest_places() if rests is None else rests
    from_joints = placed.scale * (surface.positions[:, None] - rests[surface.joints])
    shares = surface.weights[..., None] * np.dstack([from_joints, np.ones(slots.shape)])
    # A vertex is a weighted sum of its joints' three axes and their places, so all frames are one product.
    columns = 4 * slots[..., None] + np.arange(4)
    blend = csr_array(
        (shares.ravel(), columns.ravel(), np.arange(count + 1) * shares[0].size),
        shape=(count, 4 * len(used)),
    )
    axes = np.empty((len(used), 4, rig.frames, 3))
    for own, joint in zip(axes, used.tolist(), strict=True):
        own[:3] = placed.rotation(joint).as_matrix().transpose(2, 0, 1)
        own[3] = placed.position(joint)
    return (blend @ axes.reshape(4 * len(used), -1)).reshape(count, -1, 3).transpose(1, 0, 2)
