"""Networks whose output mirrors when their input does.

Each hidden unit is the mirror image of the one as far from its layer's other end, so every weight has
a twin. Keeping twins equal lets each sample teach both sides, and halves the arithmetic.
"""

import numpy as np

from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.agents.networks.passes import hidden_mirror
from deepmimic.agents.policy import Policy
from deepmimic.interfaces.environment import EnvSpec, Mirror
from deepmimic.runtime.actor import views

_VALUE = Mirror(np.zeros(1, np.int64), np.ones(1, np.float32))


class Symmetry:
    def __init__(self, network: DenseNetwork, inputs: Mirror, outputs: Mirror) -> None:
        self._weights, self.inputs = network.parameters, inputs
        hidden = [hidden_mirror(width) for width in network.widths[1:-1]]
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
        # For each weight: its twin's place, and whether the two are equal (1) or opposite (-1).
        self.twins, self.signs = np.concatenate(twins), np.concatenate(signs).astype(np.int8)

    def holds(self) -> bool:
        return np.array_equal(self._weights, self.signs * self._weights[self.twins])

    def impose(self) -> None:
        """Replace each pair of twins by their mean."""
        self._weights[:] = (self._weights + self.signs * self._weights[self.twins]) / 2


def symmetries(policy: Policy, spec: EnvSpec) -> list[Symmetry] | str:
    """The actor's and the critic's, or else the name of what allows none."""
    actor, critic = policy.actor, policy.critic
    if not (isinstance(actor, DenseNetwork) and isinstance(critic, DenseNetwork)):
        return "a Keras network"
    if isinstance(found := spec.mirrors(), str):
        return found
    return [Symmetry(actor, *found), Symmetry(critic, found[0], _VALUE)]
