import os
import shutil
import sys

import numpy as np
import pytest

from deepmimic.models.model_file import load_model
from deepmimic.util.communicator import usable_cores
from support.helpers import DEEPMIMIC, ROOT, environment, mpiexec, run, small_agent

PROGRAM = "-m", "support.mpi_program"


def test_ranks_on_a_share_of_a_batch_each_match_one_rank_on_all_of_it():
    # Unlike Adam, momentum SGD would show a gradient of the wrong scale.
    mpiexec(1, *PROGRAM, "shared batch")
    os.rename("state-1.npz", "earlier.npz")  # All go on from one rank's moments.
    mpiexec(1, *PROGRAM, "shared batch")
    for ranks, way in ((2, "by memory"), (3, "by messages")):
        mpiexec(ranks, *PROGRAM, "shared batch", way)
        assert len({np.load(f"{ranks}-{rank}.npy").tobytes() for rank in range(ranks)}) == 1
        assert np.load(f"{ranks}-0.npy") == pytest.approx(np.load("1-0.npy"), abs=1e-6)
        for name, values in np.load("state-1.npz").items():
            assert np.load(f"state-{ranks}.npz")[name] == pytest.approx(values, abs=1e-5)


def test_ranks_agree_with_unequal_episodes_and_more_ranks_than_tests():
    mpiexec(3, *PROGRAM, "unequal")
    assert len({np.load(f"3-{rank}.npy").tobytes() for rank in range(3)}) == 1


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
@pytest.mark.parametrize("cores", [1, 2][: usable_cores()])
def test_ranks_sleep_while_they_wait_only_if_they_share_a_core(cores):
    script = (
        "import os; from deepmimic.util.communicator import connect\n"
        f"os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[int(os.environ['PMI_RANK']) % {cores}]])\n"
        f"assert connect()._crowded == {cores == 1}"
    )
    mpiexec(2, "-c", script)


def test_disagreement_is_caught():
    result = mpiexec(2, *PROGRAM, "disagree", status=None)
    assert result.returncode != 0
    assert "disagree with rank 0 on the critic's weights" in result.stderr


def test_launcher_and_plain_mpiexec_give_the_same_weights_for_a_seed(tmp_path):
    flags = *small_agent(), "--max_samples", 400, "--rand_seed", 3
    result = run(
        sys.executable, ROOT / "mpi_run.py", *flags, "--num_workers", 2, "--output_path", "a"
    )
    assert "play --model_files a/agent0_model.ckpt" in result.stdout
    assert all(line.startswith("Compiling") for line in result.stderr.splitlines())
    mpiexec(2, ROOT / "DeepMimic_Optimizer.py", *flags, "--output_path", "b")
    first, second = (load_model(tmp_path / name).policy.actor.parameters for name in "ab")
    assert (first == second).all()


@pytest.mark.skipif(not shutil.which("mpiexec.openmpi"), reason="needs Debian's Open MPI")
def test_open_mpi(tmp_path):
    variables = {**environment(), "DEEPMIMIC_MPIEXEC": "mpiexec.openmpi"}
    extra = ["--mpi_args=--allow-run-as-root"] * (os.geteuid() == 0)
    result = run(
        *DEEPMIMIC,
        "train",
        *small_agent(),
        "--max_samples",
        200,
        "--num_workers",
        3,
        *extra,
        env=variables,
    )
    assert result.stdout.count("Replay the result") == 1
    assert load_model(tmp_path / "output").record["samples"] == 200


def test_bad_input_under_mpiexec_is_reported_once():
    result = mpiexec(2, ROOT / "DeepMimic_Optimizer.py", "--motion_file", "nothing.txt", status=2)
    assert result.stderr.count("cannot find the file nothing.txt") == 1
    assert "Traceback" not in result.stderr


def test_extra_options_reach_mpiexec():
    result = run(
        *DEEPMIMIC,
        "train",
        *small_agent(),
        "--num_workers",
        2,
        "--mpi_args",
        "-f no-such-hosts",
        status=None,
    )
    assert result.returncode != 0
    assert "no-such-hosts" in result.stderr
