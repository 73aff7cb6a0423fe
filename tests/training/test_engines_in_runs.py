import json

import numpy as np

from deepmimic.training.logs import read_rows
from support.helpers import DEEPMIMIC, run, small_agent


def test_a_short_walk_learned_in_the_vector_engine_walks_in_pybullet(tmp_path):
    flags = "--arg_file", "train_humanoid3d_walk_args.txt", "--engine", "vector", "--num_workers", 2
    assert (
        "in PyBullet"
        in run(*DEEPMIMIC, "train", *flags, "--max_samples", 400_000, timeout=600).stdout
    )
    scores = json.loads(
        run(
            *DEEPMIMIC,
            "eval",
            "--model_files",
            "output",
            "--episodes",
            8,
            "--seconds",
            5,
            "--pushes",
            "false",
            "--json",
        ).stdout
    )
    assert scores["return"] > 0.85
    assert scores["survival"] > 0.85
    assert read_rows(tmp_path / "output/progress.csv")[0]["Test_Score"] < 0.3


def test_a_run_resumes_on_the_other_engine(tmp_path):
    run(*DEEPMIMIC, "train", *small_agent(), "--max_samples", 128)
    run(*DEEPMIMIC, "train", "--resume", "--engine", "vector", "--max_samples", 512)
    rows = read_rows(tmp_path / "output/progress.csv")
    assert [row["Iteration"] for row in rows] == list(range(len(rows)))
    assert np.isnan(rows[0]["PyBullet_Score"])
    assert rows[-1]["PyBullet_Score"] > 0
