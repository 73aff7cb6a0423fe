import os
import shutil
import signal
import subprocess
import sys

import pytest

from deepmimic.anim.characters.load import HUMANOID, load_character
from deepmimic.util.resources import DATA

# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def humanoid():
    return load_character(DATA / HUMANOID)


@pytest.fixture(autouse=True)
def empty_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def sendable_output():
    """`main` lets the streams carry any bytes, and pytest's workers can report only UTF-8."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")


@pytest.fixture
def display(monkeypatch):
    """A virtual screen with the tools to type on it and photograph it."""
    if not all(map(shutil.which, ["Xvfb", "xdotool"])):
        pytest.skip("needs Xvfb and xdotool")
    reading, writing = os.pipe()
    # It would restart after each photograph, and refuse a program that connects just then.
    command = ["Xvfb", "-noreset", "-displayfd", str(writing), "-screen", "0", "1024x768x24"]
    with subprocess.Popen(command, pass_fds=[writing], stderr=subprocess.DEVNULL) as server:
        os.close(writing)
        with open(reading) as pipe:
            monkeypatch.setenv("DISPLAY", ":" + pipe.readline().strip())
        yield
        server.terminate()


# Long tests, for which CI has no time.
SLOW = (
    "test_a_shipped_course_beats_the_paper_with_a_fifth_of_its_samples",
    *(
        f"test_it_resumes_after_a_kill_and_its_ranks_agree[{name}]"
        for name in ("ppo_recurrent", "td3", "td3_her", "ddpg", "pg")
    ),
    *(f"test_mutated_files_are_read_or_refused[{name}]" for name in ("asf", "fbx")),
    "test_smpl_archives_with_foreign_content_are_read_or_refused",
    "test_pybullets_robots_reach_a_target[a1/a1.urdf-FR_upper-VectorEngine]",
    "test_it_trains_on_two_ranks_resumes_and_plays",
    "test_a_job_of_one_task_still_starts_its_workers",
    "test_a_stock_checkpoint_trains_on_under_the_stock_files",
    "test_the_notebook_trains_plots_and_shows_a_video",
    "test_siblings_learn_to_walk",
    "test_a_small_network_learns_to_walk_from_it",
    "test_an_example_trains_on_two_ranks[residual_network]",
    "test_the_viewer_takes_goals[--arg_file run_humanoid3d_heading_args.txt",
    "test_the_viewer_takes_goals[--arg_file run_humanoid3d_target_args.txt",
    "test_train_and_the_command_give_equal_weights[2]",
    "test_a_reward_changes_what_the_character_does[2]",
    "test_a_short_walk_learned_in_the_vector_engine_walks_in_pybullet",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.name.startswith(SLOW):
            item.add_marker(pytest.mark.slow)
