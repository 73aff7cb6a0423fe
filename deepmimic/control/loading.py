"""`load_controller`, which chooses the kind of controller that a policy allows."""

from pathlib import Path
from typing import Any

from deepmimic.assembly.problems import ClipSetup, clip_problem
from deepmimic.config.resolve import resolve_keywords
from deepmimic.config.schema import Purpose
from deepmimic.control.controller import Controller
from deepmimic.control.roamer import Roamer
from deepmimic.control.scene_axes import SceneAxes
from deepmimic.control.scene_ground import Heights, SceneGround
from deepmimic.control.tracker import Tracker
from deepmimic.env.tasks.goals.goal import Goal
from deepmimic.env.tasks.user_functions import StepFunctions, UserFunctions, local_functions
from deepmimic.util.errors import InputError
from deepmimic.util.files import File

Take = File | tuple[File, str | int]


def policy_problem(
    place: str,
    source: File | None,
    model_file: File | None = None,
    functions: UserFunctions | None = None,
    **flags: Any,
) -> ClipSetup:
    """`source` is an argument file or, by its name, a model or a run."""
    if (
        source
        and not model_file
        and (Path(source).suffix.lower() in (".npz", ".ckpt") or Path(source).is_dir())
    ):
        source, model_file = None, source
    return clip_problem(
        resolve_keywords(Purpose.REPLAY, place, arg_file=source, model_files=model_file, **flags),
        functions,
    )


def load_controller(
    arg_file: File | None = None,
    model_file: File | None = None,
    *,
    motion_file: File | None = None,
    character_files: File | None = None,
    take: str | int | None = None,
    mapping: File | None = None,
    idle: Take | None = None,
    walk: Take | None = None,
    run: Take | None = None,
    up_axis: str = "y",
    ground_height: float = 0.0,
    goal: str | type[Goal] | None = None,
    ground: Heights | None = None,
    observations: StepFunctions | None = None,
    endings: StepFunctions | None = None,
) -> Controller:
    """The policy that `arg_file` names, or `model_file` in its place. A model may also come first.

    With a `motion_file` and no model, it is the general policy, as a `Tracker`. `take` picks
    one of that file's takes, and `mapping` is a file that says which of its joints is which.
    `character_files` is a rig or a character file, to drive in place of the policy's own character.
    A `Roamer` takes an `idle`, a `walk` and a `run`: each a take of that rig, a file, or a file and a take.
    `up_axis` and `ground_height` describe your scene. If it is no plane, `ground` maps (n, 2) horizontal
    positions in its axes to n heights, as `RayHeights` does.
    `goal` is a goal of your own, as a class or as `module:Class`. `observations` are those that the
    policy was trained with, and `endings` are those that `Controller.has_ended` asks.
    Raises `InputError` if a file is bad or the model does not fit the clip or the character.
    """
    problem = policy_problem(
        "load_controller",
        arg_file,
        model_file,
        local_functions(None, observations, endings),
        motion_file=motion_file,
        character_files=character_files,
        take=take,
        mapping=mapping,
        idle=idle,
        walk=walk,
        run=run,
        goal=goal,
        terrain="plane",
    )
    task, model = problem.config.task, problem.config.model
    if ground is not None and model and model.record.get("props"):
        raise InputError(
            f"{model.path}: was trained beside props, whose heights are in its clip. Give no `ground`."
        )
    tracks = task.is_general and not problem.config.goal.goal
    kind = Roamer if task.roams else Tracker if tracks else Controller
    heights = None if ground is None else SceneGround(ground, SceneAxes(up_axis, ground_height))
    return kind(problem, up_axis, ground_height, heights)
