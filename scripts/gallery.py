"""Draw the shipped policies and print their table for `docs/skills.md`.

python -m scripts.gallery [SKILL ...] [--pictures docs/pictures]
"""

import argparse
from pathlib import Path

import deepmimic
from deepmimic.assembly.problems import ClipSetup
from deepmimic.gym_envs.registration import SKILLS
from deepmimic.render.look import Look
from deepmimic.render.video import write_video
from deepmimic.viewer.players import open_player
from scripts.train_skills import full_name
from support.helpers import replay_problem
from support.paper import PAPER

GOAL_STEPS = 150


def animate(problem: ClipSetup, path: Path, size: int) -> None:
    """One performance at 15 pictures a second: the second cycle of a clip that loops."""
    look = Look((size, size))
    if problem.config.ground.terrain or problem.config.goal.goal == "throw":
        look = Look((3 * size // 2, size), (-25, 18) if problem.config.ground.terrain else (25, 8))
    player, motion = open_player(problem, look), problem.assets.motions[0]
    steps = round(motion.length * player.rate)
    pictures = []
    first, last = (steps, 2 * steps) if motion.loops else (0, steps + 10)
    for step in range(GOAL_STEPS if problem.config.goal.goal and motion.loops else last):
        if (step >= first or problem.config.goal.goal) and step % 2 == 0:
            pictures.append(player.renderer.picture())
        player.advance()
    player.renderer.close()
    write_video(path, iter(pictures), player.rate / 2)


def table_row(skill: str, problem: ClipSetup) -> str:
    model = problem.config.model
    assert model
    samples, scores = model.record["samples"], deepmimic.evaluate(model_files=model.path)
    general = model.record.get("general_samples", 0)
    paper_return, paper_samples, paper_error, paper_pushes = PAPER[skill]

    def beside(ours: str, theirs: object) -> str:
        return f"{ours} ({theirs})" if theirs else ours

    cells = (
        skill,
        beside(f"{samples / 1e6:.2g}" + f" + {general / 1e6:.0f}" * bool(general), paper_samples),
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
    parser.add_argument("--size", type=int, default=160)
    options = parser.parse_args()
    for skill in options.skills:
        problem = replay_problem(f"run_{full_name(skill)}_args.txt")
        if options.pictures:
            animate(problem, options.pictures / f"{skill}.gif", options.size)
        if skill in PAPER:
            print(table_row(skill, problem), flush=True)


if __name__ == "__main__":
    main()
