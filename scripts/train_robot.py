"""Train the shipped G1 policy on a stock clip, and write it to `data/policies`.

    python -m scripts.train_robot g1_mjlab.xml [--skill spinkick]

The robot is mjlab's `g1.xml`. The model holds its own copy of the robot and of the retargeted clip. It needs
no state estimator, so both of a robot's export formats take it.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import deepmimic
from deepmimic.cli.main import main as command
from deepmimic.models.model_file import load_model, save_model
from deepmimic.runtime.inputs.robot_codings import ONBOARD
from deepmimic.util.resources import DATA
from scripts.train_skills import LOCAL_KEYS

CREDITS = (
    "The robot is the Unitree G1 (BSD-3-Clause, Unitree Robotics) as mjlab models it (Apache-2.0). "
    "The clip is from DeepMimic, by Xue Bin Peng (MIT)."
)


def ship(trained: Path, command_line: str, policy: Path, **scoring) -> None:
    """Write the model with its command and its scores in MuJoCo, and with nothing of this machine."""
    model = load_model(trained)
    record = {key: value for key, value in model.record.items() if key != "location"}
    record |= {"commands": [command_line], "credits": CREDITS}
    record["scores"] = deepmimic.evaluate(
        model_files=trained, engine="mujoco", pushes=False, **scoring
    )
    settings = {key: value for key, value in model.settings.items() if key not in LOCAL_KEYS}
    settings |= dict.fromkeys(["character_files", "motion_file"], "stored")
    save_model(replace(model, settings=settings, record=record, training={}), policy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robot", type=Path)
    parser.add_argument("--skill", default="spinkick")
    parser.add_argument("--max_samples", type=int, default=16_000_000)
    parser.add_argument("--loop_seconds", type=float, default=2.5)
    parser.add_argument("--rand_seed", type=int, default=0)
    parser.add_argument("--output_path", type=Path, default=Path("output_g1"))
    parser.add_argument("--policies", type=Path, default=DATA / "policies")
    options = parser.parse_args()
    options.output_path.mkdir(parents=True, exist_ok=True)
    clip, source = (
        options.output_path / f"g1_{options.skill}.txt",
        f"humanoid3d_{options.skill}.txt",
    )
    if status := command(
        ["motion", "import", source, "--character_files", str(options.robot), "-o", str(clip)]
    ):
        raise SystemExit(status)
    flags = {key: getattr(options, key) for key in ("max_samples", "loop_seconds", "rand_seed")}
    run = deepmimic.train(
        character_files=options.robot, motion_file=clip, engine="vector", observation_coding=ONBOARD,
        output_path=options.output_path / "run", **flags,
    )  # fmt: skip
    words = " ".join(f"--{key} {value}" for key, value in {"skill": options.skill, **flags}.items())
    command_line = f"python -m scripts.train_robot {options.robot.name} {words}"
    ship(run.model_file, command_line, options.policies / f"g1_{options.skill}.npz")


if __name__ == "__main__":
    main()
