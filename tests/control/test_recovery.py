"""How hard a push the skills take, and how they learn that."""

from pathlib import Path

import pytest

import deepmimic
from deepmimic.evaluation import push_test
from scripts import skill_recipes
from scripts.train_skills import train_stages
from support.helpers import replay_problem
from support.paper import PAPER


def largest_pushes(skill, engine):
    problem = replay_problem(f"run_humanoid3d_{skill}_args.txt", engine=engine)
    return push_test.largest_pushes(problem, problem.policy(problem.spec()).act)


def test_the_largest_push_is_the_last_before_any_fall(monkeypatch):
    def survives(env, act, force):
        return not 275 < force[0] < 295 and force[2] < 5

    monkeypatch.setattr(push_test, "_survives", survives)
    assert largest_pushes("walk", "vector") == {"push_forward": 270, "push_sideways": 0}


@pytest.mark.parametrize("skill", ["run", "spinkick", "backflip"])
def test_a_skill_takes_the_papers_pushes_in_pybullet(skill, monkeypatch):
    wanted = [int(force) for force in PAPER[skill][3].split("/")]
    for name, force in zip(("push_forward", "push_sideways"), wanted, strict=True):
        monkeypatch.setattr(push_test, "FORCES", (force,))
        assert largest_pushes(skill, "pybullet")[name] == force


@pytest.mark.slow
def test_a_merged_policy_is_wider_and_stays_exact(monkeypatch):
    monkeypatch.setitem(
        skill_recipes.RECOVERIES, "walk", skill_recipes.RECOVERY._replace(samples=300_000)
    )
    monkeypatch.setattr(skill_recipes, "MERGED_SAMPLES", 200_000)
    stages = train_stages("walk", Path("runs"), 0, 1.0, done=1)
    assert [stage.policy.actor.widths[1] for stage in stages] == [128, 256, 256]
    exact, sturdy, merged = (
        deepmimic.evaluate(model_files=stage.path, episodes=8, seconds=3, pushes=False)["return"]
        for stage in stages
    )
    assert merged == pytest.approx(exact, abs=0.01) and sturdy < merged
