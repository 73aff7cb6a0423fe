"""Setting a run up on every rank."""

import contextlib
import os
import time
import traceback
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.agents.networks.device import Device
from deepmimic.agents.registry import LEARNERS
from deepmimic.agents.rl_agent import RLAgent
from deepmimic.assembly.policies import has_own_terrain
from deepmimic.env.batch_env import BatchEnv
from deepmimic.env.gym_batch import GymBatch
from deepmimic.env.mixed_env import MixedEnv
from deepmimic.env.tally import Tally
from deepmimic.models.model_file import SavedModel
from deepmimic.models.run_folder import run_files
from deepmimic.training.folder import check_names_are_free, claim, set_aside
from deepmimic.training.job import Job
from deepmimic.training.loop import TrainingLoop
from deepmimic.training.monitor import Monitor
from deepmimic.training.recorder import Recorder
from deepmimic.training.replay_files import load_replay
from deepmimic.util.communicator import (
    Communicator,
    MpiCommunicator,
    OtherRankFailed,
    on_every_rank,
    on_root,
    share_of,
)
from deepmimic.util.errors import FAILURE, InputError, note, os_message
from deepmimic.util.files import ARCHIVE_ERRORS
from deepmimic.util.protection import release


@contextlib.contextmanager
def ending_all_ranks(communicator: Communicator) -> Iterator[None]:
    """All ranks raise an `InputError` together. After any other fault, the rest would wait for ever."""
    try:
        yield
    except InputError:
        raise
    except BaseException as error:
        if communicator.size == 1:
            raise
        if isinstance(error, OSError):
            note(f"error: {os_message(error)}")
        elif isinstance(error, Exception) and not isinstance(error, OtherRankFailed):
            traceback.print_exc()
        time.sleep(
            2 if communicator.rank else 0.5
        )  # For rank 0 to save, and for the messages to get out.
        communicator.abort(FAILURE)


def rank_environment(job: Job, communicator: Communicator) -> BatchEnv | MixedEnv | GymBatch:
    """This rank's share of the environments."""
    sizes, settings, ranks = job.problem.sizes, job.config.run, communicator.size
    # The others learn from every step at once, and gain little from a wide batch.
    usual = sizes.usual if job.agent.own.on_policy else sizes.fewest
    total = settings.num_envs or min(max(usual, sizes.fewest * ranks), sizes.most * ranks)
    if not ranks <= total <= sizes.limit * ranks:
        raise settings.error(
            "num_envs", f"must give each of the {ranks} workers 1 to {sizes.limit} environments"
        )
    on_every_rank(communicator, lambda: job.problem.warm_up(communicator.rank, ranks))
    size, for_critic = share_of(communicator, total), job.agent.own.critic_sees_truth
    if for_critic and not isinstance(job.policy.critic, DenseNetwork):
        for_critic = False
        if communicator.rank == 0:
            note("CriticSeesTruth is off, as it needs networks of dense layers alone.")
    return on_every_rank(communicator, lambda: job.problem.training_env(size, None, for_critic))


def _restore(agent: RLAgent, model: SavedModel) -> None:
    try:
        for name, values in model.training.items():
            counts = name == "counters" or name.endswith("_steps")
            if not np.isfinite(values).all() or (
                counts and (values.dtype.kind != "i" or values.min() < 0)
            ):
                raise ValueError(f"{name} is out of range")
        agent.restore(model.training)
    except ARCHIVE_ERRORS as error:
        raise InputError(
            f"{model.path}: its training state is damaged, or is not for this agent ({error}). "
            "Use --model_files to fine-tune its policy."
        ) from None


def _restore_difficulty(job: Job, tally: Tally) -> None:
    """Each environment goes on from the mean, as their number may have changed."""
    model = job.resumed
    if model and tally.difficulty is not None and has_own_terrain(model, job.config):
        tally.difficulty[:] = model.record.get("difficulty", tally.difficulty)


def _open_folder(job: Job, monitor: Monitor, cleanup: contextlib.ExitStack) -> dict[Path, Path]:
    """Returns the files of an earlier run that were moved, and where to."""
    settings = job.config.run
    cleanup.callback(os.close, claim(settings.output_path))
    check_names_are_free(settings.output_path)
    if job.resumed:
        release(*run_files(settings.output_path))
        return {}
    moves = set_aside(settings.output_path, settings.int_output_path)
    for line in job.problem.introduction():
        monitor.warn(line)
    return moves


def train_rank(job: Job, communicator: Communicator, monitor: Monitor) -> bool:
    """Train as one of the communicator's ranks, and say whether the run was stopped early."""
    settings = job.config.run
    if isinstance(communicator, MpiCommunicator):
        communicator.watchdog.seconds = settings.rank_timeout
    with threadpool_limits(1), contextlib.ExitStack() as cleanup:
        env = cleanup.enter_context(contextlib.closing(rank_environment(job, communicator)))
        _restore_difficulty(job, env.tally)
        device = on_every_rank(communicator, lambda: Device(settings.device, communicator.rank))
        agent = LEARNERS[job.agent.kind].agent(
            env, job.policy, job.agent, communicator, settings.rand_seed, device
        )
        if job.resumed:
            _restore(agent, job.resumed)
            on_every_rank(communicator, lambda: load_replay(agent, settings.output_path))
        monitor.begin(communicator.size == 1)
        recorder = on_root(
            communicator, lambda: Recorder(job, agent, _open_folder(job, monitor, cleanup))
        )
        return TrainingLoop(job, agent, env.tally, recorder, monitor).run()
