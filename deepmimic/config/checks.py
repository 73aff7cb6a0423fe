"""Settings that are each sound, but are refused or mean nothing beside the others."""

import re
from collections.abc import Iterator

from deepmimic.anim.formats.choice import CHOICE_KEYS
from deepmimic.config.inputs import named_terrain
from deepmimic.config.schema import IGNORED_KEYS, KEYS, Config, Purpose, marked
from deepmimic.config.sources import same_codings, value_of
from deepmimic.env.tasks.goals.settings import GoalSettings
from deepmimic.env.tasks.pushes import PushSettings
from deepmimic.env.tasks.random_settings import RandomSettings
from deepmimic.physics.terrain.terrain_files import build_terrain
from deepmimic.util.arguments import Arguments, only
from deepmimic.util.errors import InputError
from deepmimic.util.options import Mark, fields_of

# What a file may say for a fixed key without a notice. Any other fixed key is a detail of the original's.
_AS_HERE = {"gravity": r"-?0(\.0*)? -9\.8\d* -?0(\.0*)?", "terrain_file": r".*plane\.txt"}


def check_roaming(config: Config, file: Arguments, command: Arguments) -> None:
    task = config.task
    # A file for another scene may name the clip that its model learned from.
    written = file | command if value_of(file, "scene") == "roam" else command
    refused = {"motion_file", *CHOICE_KEYS} - {"mapping" if config.gait.places else ""}
    for key, argument in only(written, refused if task.roams else ()).items():
        raise InputError(
            f"{argument.place}: --{key} cannot be used with --scene roam. Name its takes with --idle, "
            "--walk and --run. To play a clip there, give it to the controller's `perform`."
        )
    for key in config.gait.places if not task.roams else ():
        raise config.gait.error(key, "needs --scene roam, as in run_humanoid3d_roam_args.txt")
    if task.roams and config.purpose is not Purpose.REPLAY:
        raise task.error("scene", "roam only replays. Use `play`, `eval` or load_controller.")
    if task.roams and (config.goal.goal or not task.is_general):
        raise task.error(
            "scene", "roam needs the general policy or one fine-tuned from it, and no --goal"
        )


def check_training(config: Config) -> None:
    assert config.agent
    model, codings = config.model, marked(Mark.CODING)
    if config.task.scene == "kin_char":
        raise config.task.error("scene", "kin_char only plays a clip. Use `deepmimic play`.")
    if not config.sources.train_agents:
        raise config.sources.error(
            "train_agents", "is false. Use `deepmimic play`, or add --train_agents true."
        )
    if config.inputs.env:
        return
    if config.agent.own.memory_size:
        raise InputError(
            f"{config.agent.place}: MemorySize needs --env. The imitation task hides nothing."
        )
    if model and not same_codings(model, config.arguments):
        theirs, ours = (
            " and ".join(str(values.get(key)) for key in codings)
            for values in (model.settings, vars(config.task))
        )
        raise InputError(
            f"{model.path}: uses the codings {theirs}, but this run uses {ours}. "
            "Name no --recipe, --agent_files or coding, and it is fine-tuned with an agent that suits it."
        )


def _is_graded(config: Config) -> bool:
    file = named_terrain(config.ground.terrain, config.stored)
    return bool(file and build_terrain(file).graded)


def idle_keys(config: Config, file: Arguments, command: Arguments) -> Iterator[str]:
    """A notice for each key that the user gave and that changes nothing.

    Files serve several commands, so only what would change the world is named in them.
    """
    for key, argument in only(file, _AS_HERE).items():
        if not re.fullmatch(_AS_HERE[key], " ".join(argument.words)):
            yield f"{argument.place}: --{key} is fixed here, and is ignored."
    pushes = fields_of(PushSettings)
    used = {
        Purpose.REPLAY: [
            *marked(Mark.TASK, Mark.CLIP, Mark.REPLAY, Mark.CODING),
            *pushes,
            *fields_of(RandomSettings),
        ],
        Purpose.RESUME: KEYS.keys() - {"recipe", "model_files"},
        Purpose.ENVIRONMENT: KEYS.keys() - marked(Mark.ANY_ENV) | {"arg_file", "num_envs", "env"},
    }.get(config.purpose, KEYS)
    for key, argument in command.items():
        if key in IGNORED_KEYS:
            reason = "is fixed here"
        elif key not in used:
            reason = f"means nothing when {config.purpose.value}"
        elif key == "engine" and config.task.roams:
            reason = "means nothing with --scene roam"
        elif key in marked(Mark.CODING) and argument.words != config.arguments[key].words:
            reason = f"is {config.arguments[key].words[0]} for this policy"
        elif (
            key in pushes
            and key != "enable_rand_perturbs"
            and not config.pushes.enable_rand_perturbs
        ):
            reason = "needs --enable_rand_perturbs true"
        elif key.endswith("lim_exp") and config.episodes.timer_type != "exp":
            reason = "needs --timer_type exp"
        elif key in fields_of(GoalSettings) and not config.goal.goal:
            reason = "needs a --goal"
        elif key == "terrain_difficulty" and not config.ground.terrain:
            reason = "needs a --terrain"
        elif key == "terrain_difficulty" and not _is_graded(config):
            reason = "changes nothing in a terrain with boxes of its own"
        else:
            continue
        yield f"{argument.place}: --{key} {reason}, and is ignored."
    if (
        config.purpose is Purpose.REPLAY
        and value_of(file, "enable_rand_perturbs")
        and not config.pushes.enable_rand_perturbs
    ):
        yield f"{file['enable_rand_perturbs'].place}: to replay with pushes, give this on the command line."
