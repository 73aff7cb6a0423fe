"""Acting for many characters at once."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from deepmimic.control.controller import Controller
from deepmimic.runtime.actor import Actor, DenseLayers
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief


def _identity(actor: Actor) -> tuple[object, ...]:
    """Equal for actors that act alike, as those that were loaded from one file do."""
    network, scaling = actor.network, actor.scaling
    if not isinstance(network, DenseLayers):
        return (id(actor),)
    scales = scaling.shift, scaling.gain, actor.action_mean, actor.action_deviation
    kind = network.widths, network.activation, actor.output, scaling.clip
    return (*kind, *(table.tobytes() for table in (network.parameters, *scales)))


class Crowd:
    """Controllers that act in one call. Those with the same policy share one pass of its network.

    They may have different bodies. `crowd[i]` is a controller, which takes its own goals and strengths.
    """

    def __init__(self, controllers: Iterable[Controller]) -> None:
        if not isinstance(controllers, Iterable):
            raise InputError(f"Crowd: expected a list of controllers, not {brief(controllers)}")
        self._members = members = list(controllers)
        for member in members:
            if not isinstance(member, Controller):
                raise InputError(f"Crowd: expected what load_controller gave, not {brief(member)}")
        if len(set(map(id, members))) < len(members):
            raise InputError("Crowd: each character needs a controller of its own. Use its copy().")
        groups: dict[tuple[object, ...], list[int]] = {}
        for index, member in enumerate(members):
            groups.setdefault(_identity(member._player.actor), []).append(index)
        self._groups = list(groups.values())

    def __len__(self) -> int:
        return len(self._members)

    def __getitem__(self, index: int) -> Controller:
        return self._members[index]

    def __iter__(self) -> Iterator[Controller]:
        return iter(self._members)

    def _checked(self, states: Iterable[Sequence[ArrayLike]]) -> list[tuple[Array, Array]]:
        if not isinstance(states, Iterable) or len(states := list(states)) != len(self):
            raise InputError(f"act: expected {len(self)} states, one for each of the crowd")
        checked = []
        for index, (member, state) in enumerate(zip(self, states, strict=True)):
            if not isinstance(state, Sequence) or len(state) != 2:
                raise InputError(f"act: state {index} must be a pose and a velocity")
            try:
                checked.append(member._checked(*state))
            except InputError as error:
                raise InputError(f"act: state {index}: {error}") from None
        return checked

    def act(self, states: Iterable[Sequence[ArrayLike]]) -> list[Array]:
        """Each one's PD targets, for each one's pose and velocity, as `Controller.act` has them.

        If a state is refused, none of the crowd has moved on.
        """
        checked, players = self._checked(states), [member._player for member in self]
        targets: dict[int, Array] = {}
        with contextlib.ExitStack() as turns:
            # In one order for all, so that two crowds which share members cannot wait for each other.
            for member in sorted(self, key=id):
                turns.enter_context(member._turns)
            for index, (member, state) in enumerate(zip(self, checked, strict=True)):
                if (held := member._without_policy(*state)) is None:
                    players[index].observe(*state)
                else:
                    targets[index] = held
            for group in self._groups:
                if rows := [index for index in group if index not in targets]:
                    inputs = np.vstack([players[index].inputs for index in rows])
                    for index, action in zip(rows, players[rows[0]].actor.act(inputs), strict=True):
                        targets[index] = players[index].follow(action[None])
        return [targets[index] for index in range(len(self))]
