"""Whole runs of the command, including the ways in which they are cut short."""

import errno
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import deepmimic
from deepmimic.models.model_file import load_model, save_model
from deepmimic.training.diagnosis import diagnose
from deepmimic.util.resources import BULLET_DATA
from support.helpers import (
    DEEPMIMIC,
    FIXTURES,
    ROOT,
    actor_of,
    environment,
    mpiexec,
    run,
    small_agent,
    start,
    wait_until,
)
from support.runs import alive, check_logs_are_whole, rows, workers

TRAIN = [*DEEPMIMIC, "train"]
STOCK_HEADER = """Iteration Wall_Time Samples Train_Return Test_Return State_Mean State_Std Goal_Mean Goal_Std
Exp_Rate Exp_Noise Exp_Temp Critic_Loss Critic_Stepsize Actor_Loss Actor_Stepsize Clip_Frac Adv_Mean Adv_Std"""


def test_a_run_leaves_its_files_and_the_next_moves_them_aside():
    flags = *small_agent(), "--max_samples", 500, "--int_output_path", "output/intermediate"
    run(*TRAIN, *flags)
    check_logs_are_whole()
    header = Path("output/agent0_log.txt").read_text().splitlines()[0]
    assert header == "".join(name.ljust(25) for name in STOCK_HEADER.split())
    numbered = sorted(Path("output/intermediate/agent0_models").iterdir())
    tests = [load_model(path).record["tests"]["Test_Score"] for path in numbered]
    assert numbered[0].name == "agent0_int_model_0000000000.ckpt" and len(set(tests)) > 1
    assert (actor_of("output/agent0_best_model.ckpt") == actor_of(numbered[np.argmax(tests)])).all()
    assert Image.open("output/learning_curve.png").size == (1000, 400)

    # The saved settings repeat the run; a file of the user's stays where it is.
    Path("output/notes.txt").write_text("mine")
    assert "output.1" in run(*TRAIN, "--arg_file", "output/settings.txt").stderr
    assert Path("output/notes.txt").exists()
    first, second = (
        load_model(Path(name)).policy.actor.parameters for name in ("output.1", "output")
    )
    assert (first == second).all()
    lines = deepmimic.plot("output", "output.1/agent0_log.txt", output="both.png").axes[0].lines
    assert [line.get_xydata()[-1].tolist() for line in lines] == [
        pytest.approx([0.0005, rows()[-1]["Test_Return"]])
    ] * 2
    assert Image.open("both.png").size == (1000, 400)


def test_kill_then_resume_with_other_workers_and_a_larger_budget():
    job = start(*TRAIN, *small_agent(), "--max_samples", 100_000, "--num_workers", 2)
    wait_until(lambda: len(rows()) >= 8)
    ranks = workers(job)
    job.kill()
    job.communicate()
    wait_until(lambda: not any(map(alive, ranks)), 30)
    before = load_model(Path("output"))
    kept = int(before.training["counters"][0])
    earlier = Path("output/progress.csv").read_text().splitlines()[: kept + 1]
    with open("output/progress.csv", "a") as file:
        file.write("99,0.1")

    run(*TRAIN, "--resume", "--num_workers", 1, "--max_samples", before.record["samples"] + 128)
    check_logs_are_whole()
    after = load_model(Path("output"))
    assert Path("output/progress.csv").read_text().splitlines()[: kept + 1] == earlier
    assert 0 < after.training["actor_steps"] - before.training["actor_steps"] <= 6
    assert 128 <= after.policy.normalizer.count - before.policy.normalizer.count < 200
    narrow = rows()[-1]["Exp_Noise"]
    count = len(rows())
    run(*TRAIN, "--resume", "--max_samples", 2 * after.record["samples"])
    assert rows()[count]["Exp_Noise"] > narrow


@pytest.mark.parametrize(
    ("number", "ranks"),
    [(signal.SIGINT, 2), (signal.SIGTERM, 1), (signal.SIGHUP, 1), (signal.SIGHUP, 2)],
)
def test_a_signal_saves_and_exits(number, ranks):
    job = start(*TRAIN, *small_agent(OutputIters=1000, IntOutputIters=1000), "--num_workers", ranks)
    wait_until(lambda: len(rows()) >= 3)
    if number == signal.SIGTERM:
        assert "another run is writing here" in run(*TRAIN, *small_agent(), status=2).stderr
    job.send_signal(number)
    assert "Stopped and saved" in job.communicate(timeout=60)[0]
    assert job.returncode == 0
    check_logs_are_whole()


def test_a_dying_rank_fails_the_job():
    job = start(*TRAIN, *small_agent(), "--num_workers", 2)
    wait_until(lambda: len(rows()) >= 2)
    os.kill(workers(job)[-1], signal.SIGKILL)
    job.communicate(timeout=60)
    assert job.returncode != 0


def test_a_rank_that_raises_fails_the_job():
    job = start(*TRAIN, *small_agent(), "--num_workers", 2)
    wait_until(lambda: len(rows()) >= 2)
    Path("full").symlink_to("/dev/full" if Path("/dev/full").exists() else "/")
    Path("full").replace("output/agent0_log.txt")
    output = job.communicate(timeout=60)[0]
    assert job.returncode != 0
    assert f"error: {Path.cwd()}/output/agent0_log.txt" in output
    assert "Traceback" not in output
    assert load_model(Path("output")).training


def test_a_full_disk_leaves_the_last_model_whole(monkeypatch):
    model = load_model(FIXTURES / "model_version_1.ckpt")
    save_model(model, Path("model.ckpt"))
    before = Path("model.ckpt").read_bytes()

    def fill_up(file, **_):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "savez", fill_up)
    with pytest.raises(OSError, match=r"No space left.*model\.ckpt"):
        save_model(model, Path("model.ckpt"))
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_a_damaged_checkpoint_offers_the_one_before():
    run(*TRAIN, *small_agent(), "--max_samples", 500)
    os.truncate("output/agent0_model.ckpt", 5000)
    message = run(*TRAIN, "--resume", status=2).stderr
    assert "output/agent0_model.ckpt: not a deepmimic model" in message
    run(*message.split("go back to it: ")[1].split())
    run(*TRAIN, "--resume")
    check_logs_are_whole()


def test_a_rank_that_hangs_fails_the_job():
    job = start(*TRAIN, *small_agent(), "--num_workers", 2)
    wait_until(lambda: len(rows()) >= 4)  # Compiling, which could outlast the timeout, is over.
    job.terminate()
    job.communicate(timeout=60)
    count, job = len(rows()), start(*TRAIN, "--resume", "--rank_timeout", 5)
    wait_until(lambda: len(rows()) > count or job.poll())
    os.kill(workers(job)[-1], signal.SIGSTOP)
    assert (
        "no word from the other ranks for 5 s" in job.communicate(timeout=60)[0] and job.returncode
    )


def test_a_time_budget_and_a_bar_on_a_terminal():
    ours, theirs = pty.openpty()
    command = [*TRAIN, *small_agent(), "--max_time", "1"]
    subprocess.run(command, stdout=theirs, env=environment(), check=True, timeout=200)
    shown = os.read(ours, 100_000).decode()
    assert "100%|" in shown
    assert "samples/s" in shown
    assert len(rows()) == 1


def test_a_stock_checkpoint_trains_on_under_the_stock_files():
    stock = "--arg_file", BULLET_DATA / "args/train_humanoid3d_walk_args.txt"
    Path("agent.json").write_text(
        '{"Base": "ct_agent_humanoid_ppo.txt", "BatchSize": 100, "TestEpisodes": 0}'
    )
    flags = "--model_files", "humanoid3d_jump.ckpt", "--agent_files", "agent.json", "--num_envs", 2
    assert "--recipe fast" in run(*TRAIN, *stock, *flags, "--max_samples", 240).stderr
    published = load_model(BULLET_DATA / "data/policies/humanoid3d/humanoid3d_jump.ckpt")
    change = np.abs(
        load_model(Path("output")).policy.actor.parameters - published.policy.actor.parameters
    )
    assert 0 < change.max() < 1e-3


def test_a_version_1_checkpoint_resumes():
    Path("output").mkdir()
    Path("output/agent0_model.ckpt").write_bytes((FIXTURES / "model_version_1.ckpt").read_bytes())
    run(*TRAIN, "--resume", "--max_samples", 400)
    assert (
        rows()[0]["Iteration"]
        == load_model(FIXTURES / "model_version_1.ckpt").training["counters"][0]
        > 0
    )


def test_diagnosis_tells_slow_from_stuck():
    falls = np.array([0, 0, 0, 0, 6, 2, 0, 0, 0, 0])
    stuck, slow = diagnose([1.0] * 60, falls, 0.0), diagnose(np.linspace(1, 0.2, 60), falls, 0.0)
    assert (stuck.stuck, slow.stuck) == (True, False)
    assert "(75%) comes at phase 0.4 to 0.5" in stuck.text
    assert diagnose([1.0] * 60, falls, 1.0) is None
    assert diagnose([1.0] * 10 + [0.0] * 50, falls, 0.5) is None


@pytest.mark.parametrize(
    ("redirection", "ranks"), [("| head -0", 1), ("2>&1 | head -0", 2), (">&- 2>&-", 1)]
)
def test_a_run_outlives_its_output(redirection, ranks):
    flags = *small_agent(), "--max_samples", 256, "--num_workers", ranks
    result = run("bash", "-o", "pipefail", "-c", f'"$@" {redirection}', "-", *TRAIN, *flags)
    assert "Traceback" not in result.stderr and load_model(Path("output")).record["samples"] == 256


def test_a_job_of_one_task_still_starts_its_workers():
    flags = *small_agent(), "--max_samples", 128, "--num_workers", 2
    run(*TRAIN, *flags, env={**environment(), "PMI_SIZE": "1", "PMI_RANK": "0"})
    mpiexec(2, "-m", "deepmimic", "train", *flags, "--output_path", "two")
    assert (actor_of("output") == actor_of("two")).all()
    assert (
        "--num_workers 2 is ignored"
        in run(sys.executable, ROOT / "DeepMimic_Optimizer.py", *flags).stderr
    )
    assert "--num_workers 1\n" in Path("output/settings.txt").read_text()
