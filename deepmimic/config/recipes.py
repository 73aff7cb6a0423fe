"""The shipped agents and policies, which stand in for those that the user has not named."""

from deepmimic.agents.registry import load_agent_settings
from deepmimic.agents.settings.common import AgentSettings
from deepmimic.anim.character import BULLET, MUJOCO
from deepmimic.config.saving import saved_in
from deepmimic.config.schema import Purpose, marked
from deepmimic.config.sources import agent_of, from_agent, from_scene, same_codings, value_of
from deepmimic.env.tasks.goals.settings import VELOCITY
from deepmimic.env.tasks.settings import AMP_SCENES
from deepmimic.models.model_file import SavedModel
from deepmimic.runtime.inputs.observations import GENERAL_CODINGS, TRACKING_CODINGS
from deepmimic.runtime.inputs.robot_codings import ROBOT_OBSERVATIONS
from deepmimic.util.arguments import Arguments, from_values, only, without
from deepmimic.util.errors import InputError
from deepmimic.util.options import Mark
from deepmimic.util.resources import DATA

GENERAL_POLICY = DATA / "policies/humanoid3d_general.npz"
# The first row that describes a run gives its agent, and with that its codings.
RECIPES = {
    "env": "ppo.txt",
    "general": "fine_tuning.txt",
    "amp": "amp_fast.txt",
    VELOCITY: "robot_walking.txt",
    MUJOCO: "robot.txt",  # A character's file states its law.
    "course": "terrain.txt",
    BULLET: "ppo_fast.txt",
}


def general_model(purpose: Purpose, written: Arguments) -> Arguments:
    """`model_files`, if `written` asks for the general policy by leaving it out."""
    scene = value_of(written, "scene")
    tunes = purpose is Purpose.TRAIN and value_of(written, "recipe") == "general"
    follows = scene == "imitate" and "motion_file" in written and not value_of(written, "goal")
    replays = purpose is Purpose.REPLAY and (follows or scene == "roam")
    if not (tunes or replays) or "env" in written or value_of(written, "model_files"):
        return {}
    if tunes and scene in AMP_SCENES:
        raise InputError(
            f"{written['recipe'].place}: --recipe general follows a clip, and --scene {scene} does not"
        )
    if tunes and "motion_file" not in written and not value_of(written, "resume"):
        raise InputError(
            f"{written['recipe'].place}: --recipe general needs a clip. Name it with --motion_file."
        )
    return from_values({"model_files": GENERAL_POLICY}, "the general policy")


def recipe_for(arguments: Arguments, traits: set[str]) -> AgentSettings:
    """`traits` are keys of `RECIPES`. `arguments` add those of --recipe and --scene."""
    traits = traits | {value_of(arguments, "recipe"), "amp" if from_scene(arguments) else ""}
    traits |= {(value_of(arguments, "goal") or "").lower()} & {VELOCITY}
    name = next(name for trait, name in RECIPES.items() if trait in traits)
    return load_agent_settings(DATA / "agents" / name)


def _of_one_family(model: SavedModel, arguments: Arguments) -> bool:
    """Whether their inputs are versions of one coding, which the same agents suit."""
    pair = {model.settings.get("observation_coding"), value_of(arguments, "observation_coding")}
    return any(pair <= set(family) for family in (TRACKING_CODINGS, GENERAL_CODINGS))


def _follow_clips_on_robots(model: SavedModel, arguments: Arguments) -> bool:
    """One agent suits all the codings for that."""
    pair = {model.settings.get("observation_coding"), value_of(arguments, "observation_coding")}
    return pair <= set(ROBOT_OBSERVATIONS)


def choose_agent(
    written: Arguments, saved: Arguments, model: SavedModel | None, traits: set[str]
) -> tuple[AgentSettings, Arguments]:
    """The agent of a new run, and the settings that it brings."""
    path, in_gym = value_of(written, "agent_files"), "env" in traits
    chosen = (saved if "recipe" in written else only(saved, ["goal"])) | written
    agent = load_agent_settings(path) if path else recipe_for(chosen, traits)
    brought = from_agent(agent)
    if model and _of_one_family(model, brought):
        brought |= only(saved_in(model), ["observation_coding"])
    if model and _follow_clips_on_robots(model, brought):
        brought |= only(saved_in(model), marked(Mark.CODING))
    if model and not path and "recipe" not in written:
        codings = only(saved_in(model), marked(Mark.CODING))
        # The recipe's noise and step sizes only suit its own codings and kind of policy.
        suits = model.policy.output == "linear" and same_codings(model, brought)
        if model.settings.get("observation_coding") in GENERAL_CODINGS:
            agent = recipe_for({}, {"general"})
            brought = from_agent(agent) | codings
        elif model.agent if in_gym else not suits:
            agent = agent_of(model)
            brought = without(from_agent(agent), marked(Mark.TRUSTED)) | codings
    return agent, only(brought, marked(Mark.ANY_ENV)) if in_gym else brought
