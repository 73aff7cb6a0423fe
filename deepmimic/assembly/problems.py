"""What is to be learned: a clip, or a Gymnasium environment. The choice between them is made here alone."""

import contextlib
import io
import itertools
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.agents.policy import Policy
from deepmimic.anim.bodies.layout import has_humanoid_layout
from deepmimic.anim.characters.changes import note_once
from deepmimic.anim.clip_files import clip_warnings
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.robot_speeds import over_speed
from deepmimic.assembly.assets import Assets
from deepmimic.assembly.gaits import GaitAssets
from deepmimic.assembly.mixture import Mixture
from deepmimic.assembly.policies import (
    check_assets,
    check_observations,
    check_shape,
    check_terrain,
    with_new_inputs,
)
from deepmimic.assembly.tasks import build_task
from deepmimic.config.recipes import GENERAL_POLICY
from deepmimic.config.schema import Config, Purpose
from deepmimic.env.batch_env import FIRST, BatchEnv
from deepmimic.env.gym_batch import GymBatch
from deepmimic.env.mixed_env import MixedEnv
from deepmimic.env.paired_env import PairedEnv
from deepmimic.env.tasks.imitation import ImitationTask
from deepmimic.env.tasks.surroundings import Surroundings
from deepmimic.env.tasks.user_functions import OBSERVATIONS, UserFunctions, names_in
from deepmimic.interfaces.environment import EnvSpec
from deepmimic.models.model_file import SavedModel
from deepmimic.physics.engines.engine import Engine
from deepmimic.physics.engines.registry import ENGINES, JUDGE, BatchSizes, build_engine
from deepmimic.util.errors import InputError, program
from deepmimic.util.options import STORED
from deepmimic.util.resources import BULLET_DATA, is_packaged

STOCK_HINT = "These are the stock settings. Add --recipe fast to learn in far fewer samples."
MAX_CLIP_LINES = 20
LOOP_SECONDS = 10.0  # Between a robot's leads.


def engine_for(task: ImitationTask, name: str) -> Engine:
    return build_engine(name, task.world, len(task.steps))


def joined(engine: Engine, task: ImitationTask) -> BatchEnv:
    return (PairedEnv if task.layout.paired else BatchEnv)(engine, task)


def _warn_of_speeds(assets: Assets) -> None:
    if not assets.character.has_only_hinges:
        return
    speeds = [
        np.diff(motion.poses[:, 7:], axis=0) / np.diff(motion.times)[:, None]
        for motion in assets.motions
    ]
    if excess := over_speed(assets.character, np.concatenate(speeds)):
        note_once(f"warning: in the motion to be learned, {excess}. A real motor cannot follow.")


class ClipSetup:
    def __init__(self, config: Config, functions: UserFunctions | None = None) -> None:
        self.config, self.functions = config, functions
        assert config.character
        is_shipped = config.model and config.model.path == GENERAL_POLICY
        if is_shipped and not has_humanoid_layout(config.character):
            raise InputError(
                f"{config.character.name}: the general policy is for the stock humanoid, and for bodies that "
                "are fitted to a rig. Name this character's model with --model_files, or train one without "
                "--recipe general."
            )
        loop_seconds = (config.task.loop_seconds or LOOP_SECONDS) if config.has_leads else None
        self.assets = (
            GaitAssets(config)
            if config.has_velocity_goal
            else Assets(
                config.inputs, config.character, config.stored, config.ground.terrain, loop_seconds
            )
        )
        self.sizes, self.has_success = (
            ENGINES[config.run.engine].sizes,
            self._goal_name() not in (None, "forward"),
        )

    def task(
        self,
        size: int,
        test_seconds: float | None = None,
        pushes: bool = True,
        ground: Surroundings | None = None,
        fused: bool = False,
        for_critic: bool = False,
    ) -> ImitationTask:
        """For `size` characters. Without `test_seconds`, a test lasts as the settings or the goal say.

        `ground` takes the place of the settings' terrain.
        """
        return build_task(
            self.config,
            self.assets,
            size,
            test_seconds,
            pushes,
            ground,
            self.functions,
            fused,
            for_critic,
        )

    def env(self, size: int, engine: str | None = None, **task_options: Any) -> BatchEnv:
        """In the run's engine, unless another is named."""
        task, name = self.task(size, **task_options), engine or self.config.run.engine
        return joined(engine_for(task, name), task)

    def training_env(
        self, size: int, engine: str | None = None, for_critic: bool = False
    ) -> BatchEnv | MixedEnv:
        """Its task is fused. With --excerpts it is a mixture, and the settings' clip is not used."""
        if not self.config.mixture.excerpts:
            return self.env(size, engine, fused=True, for_critic=for_critic)
        mixture, name = Mixture(self.config), engine or self.config.run.engine

        def make_part(rows: int, random: np.random.Generator) -> BatchEnv:
            task = mixture.task(rows, random)
            return joined(engine_for(task, name), task)

        with contextlib.closing(self.env(1, engine)) as plain:
            return MixedEnv(plain.spec, plain.tally, size, make_part)

    def test_env(self, size: int, engine: str | None = None, **task_options: Any) -> BatchEnv:
        """Under the rules of a test, with the standard reward. Only a replay's --engine replaces the judge."""
        replays = self.config.purpose is Purpose.REPLAY
        env = self.env(size, engine or (None if replays else JUDGE), **task_options)
        env.set_mode(True)
        return env

    def spec(self) -> EnvSpec:
        return self.task(1).spec

    def policy(self, spec: EnvSpec) -> Policy:
        """The model's, once it is known to suit the character, the clip and the goal."""
        config, model = self.config, self.config.model
        if model is None:
            raise config.task.error("scene", "kin_char has no policy")
        check_observations(model, names_in(self.functions)[OBSERVATIONS], config.purpose)
        policy = with_new_inputs(model, spec, self._goal_name(), config.ground.height_scan)
        check_shape(model, policy, spec, self.assets.character.name)
        check_assets(model, self.assets, config.inputs, config.purpose)
        check_terrain(model, self.assets, config)
        return policy

    def _goal_name(self) -> str | None:
        return self.config.goal.goal and self.config.goal.goal.rpartition(":")[2].lower()

    def stored_in(self, model: SavedModel) -> SavedModel:
        """With all that it needs to be replayed without the input files, and to refuse others."""
        assets = self.assets
        model.record |= {**assets.identity(), "goal": self._goal_name()}
        model.record |= {"props": True} if assets.has_props else {}
        terrain = self.config.ground.terrain
        return replace(
            model,
            clips=None if assets.are_packaged else assets.motions,
            character=assets.character,
            terrain=None if terrain and is_packaged(terrain) else assets.terrain_file,
        )

    def introduction(self) -> list[str]:
        """What a user should know of the inputs before a new run."""
        # The packaged clips' faults are known, and are not the user's to mend.
        assets, inputs = self.assets, self.config.inputs
        own = [
            motion
            for motion in (assets.bare_motions if self.config.has_leads else assets.motions)
            if inputs.motion_file != STORED
            and not Path(motion.name).is_relative_to(BULLET_DATA)
            and not self.config.has_velocity_goal
        ]
        # The advised command must read the same take in the same way.
        chosen = Overrides.of(inputs).flags()
        warnings = (
            f"warning: {line} {chosen}".rstrip()
            for motion in own
            for line in clip_warnings(assets.character, motion, program(), assets.has_props)
        )
        _warn_of_speeds(assets)
        lines = list(
            itertools.islice(itertools.chain(self.assets.report, warnings), MAX_CLIP_LINES + 1)
        )
        if len(lines) > MAX_CLIP_LINES:
            lines[-1] = "There are more lines. `motion info` has each clip's."
        return [STOCK_HINT, *lines] if self.config.task.action_coding == "classic-v1" else lines

    def warm_up(self, rank: int, ranks: int) -> None:
        """Rank 0 compiles for all. Rank 1, if there is one, takes the task's kernels."""
        name = self.config.run.engine
        if rank > 1:
            return
        with contextlib.redirect_stderr(
            io.StringIO() if rank else sys.stderr
        ):  # One notice is enough.
            task = build_task(self.config, self.assets, 1, fused=True)
            if rank == (ranks > 1):
                ids = np.arange(len(task.steps))
                task.reset(ids, np.random.default_rng(0))
                task.targets(task.actions[0], ids)
                task.advance(ids, *task.state[:2], task.touched)
                task.observe(ids)
        if rank == 0:
            with contextlib.closing(engine_for(task, name)) as engine:
                engine.step(np.zeros_like(engine.pose[:, 7:]), FIRST[:0])


class GymSetup:
    sizes, has_success, functions = BatchSizes(8, 1, 8, 1024, 1), True, None

    def __init__(self, config: Config, name: str) -> None:
        self.config, self.name = config, name

    def env(self, size: int, engine: str | None = None) -> GymBatch:
        return GymBatch(self.name, size)

    def training_env(
        self, size: int, engine: str | None = None, for_critic: bool = False
    ) -> GymBatch:
        return self.env(size)

    def spec(self) -> EnvSpec:
        with contextlib.closing(self.env(1)) as env:
            return env.spec

    def policy(self, spec: EnvSpec) -> Policy:
        """Environments of one shape are often variants, and worth trying."""
        model = self.config.model
        assert model
        check_shape(model, model.policy, spec, self.name)
        return model.policy

    def stored_in(self, model: SavedModel) -> SavedModel:
        model.record["env"] = self.name.rpartition(":")[2]
        return model

    def introduction(self) -> list[str]:
        return []

    def warm_up(self, rank: int, ranks: int) -> None:
        pass


Problem = ClipSetup | GymSetup


def open_problem(config: Config, functions: UserFunctions | None = None) -> Problem:
    if not config.inputs.env:
        return ClipSetup(config, functions)
    if functions:
        raise config.inputs.error(
            "env",
            "has rules of its own, so it takes no `rewards`, `observations` or `endings`. Wrap the environment.",
        )
    return GymSetup(config, config.inputs.env)


def clip_problem(config: Config, functions: UserFunctions | None = None) -> ClipSetup:
    if config.inputs.env:
        raise config.inputs.error(
            "env", "cannot be used here, where a character and a clip are needed"
        )
    return ClipSetup(config, functions)
