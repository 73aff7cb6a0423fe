"""When the shipped general policy stands in for a model that the user has not named."""

from deepmimic.config.schema import Purpose
from deepmimic.config.sources import value_of
from deepmimic.env.tasks.settings import AMP_SCENES
from deepmimic.util.arguments import Arguments, from_values
from deepmimic.util.errors import InputError
from deepmimic.util.resources import DATA

GENERAL_POLICY = DATA / "policies/humanoid3d_general.npz"
ROAMING_POLICY = DATA / "policies/humanoid3d_roam.npz"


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
    policy = ROAMING_POLICY if scene == "roam" else GENERAL_POLICY
    return from_values({"model_files": policy}, "the general policy")
