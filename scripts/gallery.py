"""Draw the shipped policies and print their table for `docs/skills.md`.

    python -m scripts.gallery [SKILL ...] [--pictures docs/pictures]

The scores are those that `train_skills` recorded in each policy.
"""

import argparse
from pathlib import Path

from deepmimic.playback import open_player
from deepmimic.records import ACTIONS_PER_SECOND
from deepmimic.registration import SKILLS
from deepmimic.request import Request, replay_request
from deepmimic.util.arguments import from_values
from deepmimic.util.video import write_video
from scripts.train_skills import full_name

# Peng et al. 2018, Tables 2 and 6: return, million samples, pushes forward / sideways in newtons.
# Pose errors in metres are from Table 3 of Peng et al. 2021.
PAPER = {
    "walk": (0.985, 61, "0.018", "240 / 300"),
    "run": (0.951, 53, "0.028", "720 / 300"),
    "jump": (0.947, 86, "0.033", ""),
    "crawl": (0.932, 68, "0.044", ""),
    "roll": (0.735, 81, "0.072", ""),
    "kick": (0.854, 50, "", ""),
    "punch": (0.812, 60, "", ""),
    "spin": (0.664, 191, "0.063", ""),
    "spinkick": (0.748, 67, "0.042", "690 / 600"),
    "cartwheel": (0.804, 51, "0.039", "200 / 470"),
    "backflip": (0.729, 72, "0.076", "440 / 100"),
    "dance_a": (0.863, 67, "", ""),
    "dance_b": (0.822, 79, "", ""),
    "getup_faceup": (0.838, 66, "", ""),
    "getup_facedown": (0.885, 49, "", ""),
}


GOAL_STEPS = 150


def animate(request: Request, path: Path, size: int) -> None:
    """One performance at 15 pictures a second: the second cycle of a clip that loops."""
    player, motion = open_player(request, window=False), request.motions[0]
    steps = round(motion.length * ACTIONS_PER_SECOND)
    pictures = []
    first, last = (steps, 2 * steps) if motion.loops else (0, steps + 10)
    for step in range(GOAL_STEPS if request.settings.goal else last):
        if (step >= first or request.settings.goal) and step % 2 == 0:
            pictures.append(player.stage.picture(size, size))
        player.advance()
    player.stage.scene.close()
    write_video(path, iter(pictures), ACTIONS_PER_SECOND / 2)


def table_row(skill: str, request: Request, rate: float, start_up: float) -> str:
    assert request.model is not None
    samples, scores = request.model.record["samples"], request.model.record["scores"]
    paper_return, paper_samples, paper_error, paper_pushes = PAPER[skill]

    def beside(ours: str, theirs: object) -> str:
        return f"{ours} ({theirs})" if theirs else ours

    cells = (
        skill,
        beside(f"{samples / 1e6:.2g}", paper_samples),
        f"{(samples / rate + start_up) / 60:.1f}",
        beside(f"{scores['return']:.3f}", paper_return),
        f"{scores['survival']:.2f}",
        beside(f"{scores['pose_error']:.3f}", paper_error),
        beside(f"{scores['push_forward']:.0f} / {scores['push_sideways']:.0f}", paper_pushes),
    )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skills", nargs="*", default=SKILLS)
    parser.add_argument("--pictures", type=Path, help="folder for the animations")
    parser.add_argument("--size", type=int, default=200)
    parser.add_argument("--rate", type=float, default=12_000, help="samples/s, for the minutes")
    parser.add_argument("--start_up", type=float, default=4, help="seconds, for the minutes")
    options = parser.parse_args()
    for skill in options.skills:
        arguments = from_values({"arg_file": f"run_{full_name(skill)}_args.txt"}, "gallery")
        request = replay_request(arguments)
        if options.pictures:
            animate(request, options.pictures / f"{skill}.gif", options.size)
        if skill in PAPER:
            print(table_row(skill, request, options.rate, options.start_up), flush=True)


if __name__ == "__main__":
    main()
