"""Networks whose output mirrors when their input does.

Each hidden unit is the mirror image of the one as far from its layer's other end, so every weight has
a twin. Keeping twins equal lets each sample teach both sides, at no cost in arithmetic.
"""

import numpy as np

from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.agents.policy import Policy
from deepmimic.interfaces.environment import EnvSpec, Mirror
from deepmimic.runtime.actor import views
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel

_VALUE = Mirror(np.zeros(1, np.int64), np.ones(1, np.float32))


@kernel
def _average(weights: Array, twins: Array, signs: Array) -> None:
    for index in range(len(weights)):
        twin = twins[index]
        if twin >= index:
            weights[index] = np.float32(0.5) * (weights[index] + signs[index] * weights[twin])
            weights[twin] = signs[index] * weights[index]


class Symmetry:
    def __init__(self, network: DenseNetwork, inputs: Mirror, outputs: Mirror) -> None:
        self._weights = network.parameters
        hidden = [
            Mirror(np.arange(width)[::-1], np.ones(width, np.float32))
            for width in network.widths[1:-1]
        ]
        places, twins, signs = (
            views(np.arange(len(self._weights), dtype=np.int32), network.shapes),
            [],
            [],
        )
        for layer, (rows, columns) in enumerate(
            zip([inputs, *hidden], [*hidden, outputs], strict=True)
        ):
            twins += [
                places[2 * layer][np.ix_(rows.order, columns.order)].ravel(),
                places[2 * layer + 1][columns.order],
            ]
            signs += [np.outer(rows.signs, columns.signs).ravel(), columns.signs]
        self._twins, self._signs = np.concatenate(twins), np.concatenate(signs)

    def holds(self) -> bool:
        return np.array_equal(self._weights, self._signs * self._weights[self._twins])

    def impose(self) -> None:
        """Replace each pair of twins by their mean."""
        _average(self._weights, self._twins, self._signs)


def symmetries(policy: Policy, spec: EnvSpec) -> list[Symmetry] | str:
    """The actor's and the critic's, or else the name of what allows none."""
    actor, critic = policy.actor, policy.critic
    if not (isinstance(actor, DenseNetwork) and isinstance(critic, DenseNetwork)):
        return "a Keras network"
    if isinstance(found := spec.mirrors(), str):
        return found
    return [Symmetry(actor, *found), Symmetry(critic, found[0], _VALUE)]
