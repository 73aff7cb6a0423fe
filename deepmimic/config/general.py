"""When the shipped general policy stands in for a model that the user has not named."""

from deepmimic.config.schema import Purpose
from deepmimic.config.sources import value_of
from deepmimic.env.tasks.settings import AMP_SCENES
from deepmimic.util.arguments import Arguments, from_values
from deepmimic.util.errors import InputError
from deepmimic.util.resources import DATA

GENERAL_POLICY = DATA / "policies/humanoid3d_general.npz"


def general_model(purpose: Purpose, written: Arguments) -> Arguments:
    """`model_files`, if `written` asks for the general policy by leaving it out."""
    if value_of(written, "model_files") or "env" in written:
        return {}
    scene = value_of(written, "scene")
    if purpose is Purpose.TRAIN and value_of(written, "recipe") == "general":
        if scene in AMP_SCENES:
            raise InputError(
                f"{written['recipe'].place}: --recipe general follows a clip, and --scene {scene} does not"
            )
        if "motion_file" not in written and not value_of(written, "resume"):
            raise InputError(
                f"{written['recipe'].place}: --recipe general needs a clip. Name it with --motion_file."
            )
    elif purpose is not Purpose.REPLAY or not (
        scene == "roam"
        or (scene == "imitate" and "motion_file" in written and not value_of(written, "goal"))
    ):
        return {}
    return from_values({"model_files": GENERAL_POLICY}, "the general policy")
