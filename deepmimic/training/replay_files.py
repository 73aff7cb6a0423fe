"""Keeping each rank's old transitions beside the checkpoint."""

import itertools
from pathlib import Path

from deepmimic.agents.rl_agent import RLAgent
from deepmimic.models.run_folder import REPLAY
from deepmimic.util.communicator import on_every_rank


def _path(folder: Path, rank: int) -> Path:
    return folder / REPLAY.replace("*", str(rank))


def _present(folder: Path) -> list[Path]:
    return list(
        itertools.takewhile(Path.exists, (_path(folder, rank) for rank in itertools.count()))
    )


def save_replay(agent: RLAgent, folder: Path) -> None:
    """Every rank must call it."""
    if agent.transitions and agent.settings.own.save_replay:
        transitions, communicator = agent.transitions, agent.communicator
        on_every_rank(communicator, lambda: transitions.save(_path(folder, communicator.rank)))
        if communicator.rank == 0:
            # Those of an earlier, larger job have been taken in by the ranks of this one.
            for path in reversed(_present(folder)[communicator.size :]):
                path.unlink()


def load_replay(agent: RLAgent, folder: Path) -> None:
    """With fewer ranks than files, each takes several; with more, they share."""
    rank, size, files = agent.communicator.rank, agent.communicator.size, _present(folder)
    if agent.transitions and files:
        for path in files[rank % len(files) :: size]:
            agent.welcome(agent.transitions.load(path))
