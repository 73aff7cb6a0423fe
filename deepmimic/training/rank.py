"""Setting a run up on every rank."""

import contextlib
import io
import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from deepmimic.agents.initial_policy import check_fit, initial_policy, output_kind
from deepmimic.agents.networks.device import Device
from deepmimic.agents.policy import Policy
from deepmimic.agents.registry import AGENTS
from deepmimic.agents.rl_agent import RLAgent
from deepmimic.anim.clip_files import clip_warnings
from deepmimic.assembly.environments import build_engine, build_env, build_task, fitted_policy
from deepmimic.config.resolve import TrainingRequest
from deepmimic.env.batch_env import FIRST, BatchEnv
from deepmimic.env.gym_batch import GymBatch
from deepmimic.models.model_file import Model
from deepmimic.training import folder
from deepmimic.training.loop import Launch, TrainingLoop
from deepmimic.training.replay_files import load_replay
from deepmimic.util.communicator import Communicator, on_every_rank, on_root, share_of
from deepmimic.util.errors import InputError, note
from deepmimic.util.files import ARCHIVE_ERRORS
from deepmimic.util.resources import BULLET_DATA

STOCK_HINT = "These are the stock settings. Add --recipe fast to learn in far fewer samples."
MAX_CLIP_LINES = 20
# Per engine: environments in all, then the fewest and most per rank by default, then the most that
# may be asked for. A PyBullet client takes 30 MB, so that engine gets few, with long paths.
ENVIRONMENTS = {
    "pybullet": (16, 2, 8, 1000),
    "vector": (128, 8, 128, 65536),
    "gym": (8, 1, 8, 1024),
}


def _build(request: TrainingRequest, size: int) -> BatchEnv | GymBatch:
    return (
        GymBatch(request.settings.env, size) if request.settings.env else build_env(request, size)
    )


def starting_policy(request: TrainingRequest) -> Policy:
    """The policy to train. Building it finds all that can be wrong with the request."""
    settings, agent = request.settings, request.agent
    Device(settings.device)
    if settings.env:
        with contextlib.closing(GymBatch(settings.env, 1)) as env:
            spec = env.spec
    else:
        spec = build_task(request, 1).spec
    if not request.model:
        return initial_policy(spec, agent, np.random.default_rng(settings.rand_seed))
    check_fit(spec, agent)
    policy = fitted_policy(request, spec, any_clip=not request.resuming)
    remembers = policy.feature_count < policy.actor.input_size
    if policy.output != output_kind(spec, agent) or remembers != bool(agent.memory_size):
        raise InputError(
            f"{request.model.path}: was trained by another kind of agent than {agent.place}"
        )
    return policy


def _step_once(request: TrainingRequest) -> None:
    with contextlib.closing(_build(request, 1)) as env:
        env.reset(FIRST, np.random.default_rng(0))
        env.step(env.spec.action.mean[None], FIRST)


def _fill_cache(request: TrainingRequest, communicator: Communicator) -> None:
    """Rank 0 compiles for all. With the vector engine, rank 1 takes the task's kernels meanwhile."""
    if request.settings.engine != "vector" or communicator.size == 1:
        if communicator.rank == 0:
            _step_once(request)
    elif communicator.rank == 0:
        engine = build_engine(request, 1)
        engine.step(np.zeros_like(engine.pose[:, 7:]), FIRST[:0])
    elif communicator.rank == 1:
        with contextlib.redirect_stderr(io.StringIO()):  # One notice of compiling is enough.
            _step_once(replace(request, settings=replace(request.settings, engine="pybullet")))


def rank_environment(request: TrainingRequest, communicator: Communicator) -> BatchEnv | GymBatch:
    usual, *per_rank = ENVIRONMENTS["gym" if request.settings.env else request.settings.engine]
    if not request.agent.on_policy:
        # These learn from every step at once, and gain little from a wide batch.
        usual = per_rank[0]
    fewest, most, limit = (count * communicator.size for count in per_rank)
    total = request.settings.num_envs or min(max(usual, fewest), most)
    if not communicator.size <= total <= limit:
        raise request.error(
            "num_envs",
            f"must give each of the {communicator.size} workers 1 to {per_rank[-1]} environments",
        )
    on_every_rank(communicator, lambda: _fill_cache(request, communicator))
    return _build(request, share_of(communicator, total))


def _introduce_clips(request: TrainingRequest, program: str) -> None:
    lines = list(request.imported[1]) if request.imported else []
    for motion in request.motions:
        # The packaged clips' faults are known, and are not the user's to mend.
        if not Path(motion.name).is_relative_to(BULLET_DATA):
            lines += [
                f"warning: {line}" for line in clip_warnings(request.character, motion, program)
            ]
    for line in lines[:MAX_CLIP_LINES]:
        note(line)


def _restore(agent: RLAgent, model: Model) -> None:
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


def train(request: TrainingRequest, communicator: Communicator, launch: Launch) -> None:
    settings = request.settings
    policy = on_every_rank(communicator, lambda: starting_policy(request))
    with contextlib.ExitStack() as cleanup:
        env = cleanup.enter_context(contextlib.closing(rank_environment(request, communicator)))

        def open_folder() -> None:
            cleanup.callback(os.close, folder.claim(settings.output_path))
            if not request.resuming:
                folder.set_aside(settings.output_path, settings.int_output_path)
            if settings.action_coding == "classic-v1" and not settings.env:
                note(STOCK_HINT)
            if not request.resuming and not settings.env:
                _introduce_clips(request, launch.program)

        on_root(communicator, open_folder)
        device = on_every_rank(communicator, lambda: Device(settings.device, communicator.rank))
        agent = AGENTS[request.agent.kind](
            env, policy, request.agent, communicator, settings.rand_seed, device
        )
        if request.model and request.resuming:
            _restore(agent, request.model)
            on_every_rank(communicator, lambda: load_replay(agent, settings.output_path))
        falls = env.task.falls_by_phase if isinstance(env, BatchEnv) else np.zeros(1)
        TrainingLoop(request, agent, falls, launch).loop()
