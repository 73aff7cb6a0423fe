"""The argument keys that say what the character senses, does and is paid for."""

from dataclasses import dataclass

from deepmimic.env.tasks.fidelity import FIDELITY_TERMS
from deepmimic.env.tasks.motor_reward import MOTOR_TERMS
from deepmimic.env.tasks.reward import REWARD_TERMS, REWARD_WEIGHTS
from deepmimic.env.tasks.robot_reward import ROBOT_TERMS
from deepmimic.env.tasks.walking import STEP_TERMS
from deepmimic.runtime.actions import ACTION_CODINGS
from deepmimic.runtime.inputs.observations import GENERAL_CODINGS, OBSERVATION_CODINGS
from deepmimic.runtime.inputs.robot_codings import ROBOT_ACTIONS, ROBOT_OBSERVATIONS
from deepmimic.runtime.inputs.walking_codings import WALKING
from deepmimic.util.arguments import Argument
from deepmimic.util.errors import InputError, brief
from deepmimic.util.options import Group, Mark, boolean, choice, number, option, several, text

# With the goal that each implies.
AMP_SCENES = {"imitate_amp": None, "heading_amp": "heading", "target_amp": "target"}
SCENES = ("imitate", *AMP_SCENES, "roam", "kin_char")
_OBSERVATIONS, _ACTIONS = (
    (*OBSERVATION_CODINGS, *ROBOT_OBSERVATIONS, WALKING),
    (*ACTION_CODINGS, *ROBOT_ACTIONS),
)


def _scene(argument: Argument) -> str:
    if (name := text(argument).lower()) not in SCENES:
        raise InputError(
            f"{argument.place}: --scene {brief(name)} is not a scene here. Choose from {', '.join(SCENES)}."
        )
    return name


@dataclass(frozen=True)
class TaskSettings(Group):
    HEADING = "The task and its reward"

    scene: str = option(
        "imitate",
        _scene,
        f"The kind of task: {', '.join(SCENES)}. "
        "roam is a character that you steer, and kin_char plays a clip with no physics.",
        Mark.TASK,
    )
    observation_coding: str = option(
        "classic-v1",
        choice(_OBSERVATIONS),
        f"The layout of the policy's inputs: {', '.join(_OBSERVATIONS)}.",
        Mark.CODING,
    )
    action_coding: str = option(
        "classic-v1",
        choice(_ACTIONS),
        f"The layout of the policy's actions: {', '.join(_ACTIONS)}.",
        Mark.CODING,
    )
    reward_weights: tuple[float, ...] = option(
        REWARD_WEIGHTS,
        several(number(0, 1e6)),
        f"The weights of the reward's terms, in this order: {', '.join(REWARD_TERMS)}.",
    )
    fidelity_weights: tuple[float, ...] = option(
        (),
        several(number(0, 1e6)),
        f"The weights of further terms that reward a close match: {', '.join(FIDELITY_TERMS)}.",
    )
    robot_weights: tuple[float, ...] | None = option(
        None,
        several(number(0, 1e6)),
        f"The weights of a robot's reward terms: {', '.join(ROBOT_TERMS)}.",
    )
    step_weights: tuple[float, ...] | None = option(
        None,
        several(number(0, 1e6)),
        f"With --goal velocity, the weights of the terms for the feet: {', '.join(STEP_TERMS)}.",
    )
    motor_weights: tuple[float, ...] | None = option(
        None,
        several(number(0, 1e6)),
        f"The weights of the terms that keep a robot's motors from their limits: {', '.join(MOTOR_TERMS)}.",
    )
    speed_limits: bool | None = option(
        None,
        boolean,
        "false lets a robot's motors keep their whole torque at any speed.",
        Mark.TASK,
    )
    leads: bool | None = option(
        None,
        boolean,
        "false gives a robot's clip no steps from standing and back to it.",
        Mark.TASK,
    )
    loop_seconds: float | None = option(
        None,
        number(0.1, 600),
        "Seconds for which a robot repeats a looping clip before it stops (default: 10).",
        Mark.TASK,
    )
    max_drift: float | None = option(
        None,
        number(0.001, 1e6),
        "Keep the reference on its own path, unless the character gets this many metres from it.",
        Mark.TASK,
    )
    sync_char_root_pos: bool = option(
        True,
        boolean,
        "false stops the reference from moving to the character at each cycle.",
        Mark.CLIP,
    )
    sync_char_root_rot: bool = option(
        False, boolean, "Turn the reference to the character's heading at each cycle.", Mark.CLIP
    )

    @property
    def follows_clip(self) -> bool:
        """If not, as under AMP, the clips give only the starts and the style."""
        return self.scene not in AMP_SCENES

    @property
    def is_general(self) -> bool:
        """Whether a policy sees only the reference, and so can be given any."""
        return self.observation_coding in GENERAL_CODINGS

    @property
    def walks_by_command(self) -> bool:
        return self.observation_coding == WALKING

    @property
    def roams(self) -> bool:
        return self.scene == "roam"
