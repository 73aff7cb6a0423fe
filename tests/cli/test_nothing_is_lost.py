"""No command replaces a file that it reads. Every command and verb must have an example here."""

import json
import os
import resource
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest

import deepmimic
from deepmimic.anim.characters.load import HUMANOID
from deepmimic.anim.clip_files import write_clip
from deepmimic.cli.main import COMMANDS, main
from deepmimic.cli.motion_flags import VERBS
from deepmimic.util.errors import InputError
from deepmimic.util.resources import BULLET_DATA, DATA
from support.helpers import DEEPMIMIC, WALK, run, small_agent, small_run, stock_clip

OUTPUT_FLAGS = ("-o", "--video", "--output_path")
opened = []  # Python's audit hook fills it, so nothing here trusts the product's own account.


def _audit(event, arguments):
    if (
        event == "open"
        and opened
        and isinstance(arguments[0], str | Path)
        and not arguments[2] & (os.O_WRONLY | os.O_RDWR)
    ):
        opened.append(Path(os.path.realpath(arguments[0])))


sys.addaudithook(_audit)
EXAMPLES = [
    "simulate take.bvh --push 0.5 50 0 0 --max_time 0 -o out.glb",
    "train --arg_file args.txt --agent_files tiny.txt --max_samples 64 --output_path run",
    "general take.bvh --max_samples 2048 --num_workers 1 --output_path taught",
    "play --model_files output --seconds 0.1 --video out.mp4",
    "eval --model_files output --episodes 1 --pushes false",
    "motion import take.bvh --mapping mapping.json --character_files character.txt -o out.txt",
    "motion info clip.txt -o out.png",
    "motion trim take.bvh --start 0.2 -o out.bvh",
    "motion loop clip.txt -o out.txt",
    "motion ground clip.txt -o out.txt",
    "motion mirror clip.txt -o out.txt",
    "motion repair clip.txt -o out.txt",
    "motion resample clip.txt --rate 60 -o out.txt",
    "character take.bvh --mapping mapping.json --height 1.6 -o hero.txt",
    "export --model_files output --seconds 0.2 -o motion.bvh",
    "export --model_files output -o policy.onnx",
    "export --model_files output -o policy.bundle",
    "export take.bvh --format bundle -o hero.bundle",
    "plot output -o curves.png",
]


def contents():
    return {path.resolve(): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def project(tmp_path_factory, humanoid):
    """Every kind of input, under the names that the examples use."""
    folder = tmp_path_factory.mktemp("project")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        shutil.copy(WALK, "clip.txt")
        write_clip(humanoid, stock_clip(), Path("take.bvh"))
        shutil.copy(BULLET_DATA / "humanoid/humanoid.urdf", "body.urdf")
        character = json.loads((DATA / HUMANOID).read_text()) | {"Urdf": "body.urdf"}
        files = {
            "character.txt": character,
            "gains.txt": {"Bodies": {}},
            "list.txt": {"Motions": [{"File": "clip.txt"}, {"File": "take.bvh"}]},
            "mapping.json": {"head": "neck"},
        }
        for name, content in files.items():
            Path(name).write_text(json.dumps(content))
        Path("args.txt").write_text(
            "--motion_file list.txt --character_files character.txt --char_ctrl_files gains.txt"
        )
        small_agent("tiny.txt", TestEpisodes=0)
        deepmimic.train("args.txt", agent_files="tiny.txt", num_envs=2, max_samples=64)
    return folder


def test_every_command_and_verb_has_an_example():
    wanted = {*COMMANDS, *(f"motion {verb}" for verb in VERBS)}
    assert wanted <= {" ".join(line.split()[:count]) for line in EXAMPLES for count in (1, 2)}


@pytest.mark.parametrize("example", EXAMPLES)
def test_no_input_can_be_the_output(example, project, capsys):
    shutil.copytree(project, ".", dirs_exist_ok=True)
    words, before = example.split(), contents()
    opened[:] = [None]
    try:
        assert main(words) == 0
        inputs = before.keys() & set(opened)
    finally:
        opened.clear()
    after = contents()
    at = next((index + 1 for index, word in enumerate(words) if word in OUTPUT_FLAGS), None)
    assert inputs and before.items() <= after.items() and (at or after == before)
    suffix = Path(words[at]).suffix if at else ""
    for number, path in enumerate(sorted(inputs) if at else ()):
        # With the output's suffix, a link gets past any check of the name.
        Path(f"soft{number}{suffix}").symlink_to(path)
        Path(f"hard{number}{suffix}").hardlink_to(path)
        plain = os.path.relpath(path)
        for spelling in (
            plain,
            f"new/../{plain}",
            f"soft{number}{suffix}",
            f"hard{number}{suffix}",
        ):
            capsys.readouterr()
            assert main([*words[:at], spelling, *words[at + 1 :]]) == 2, spelling
            assert "Wrote" not in capsys.readouterr().out and before.items() <= contents().items()


def test_an_export_spares_the_capture_of_its_run_and_a_clip_with_its_own_name(project, capsys):
    shutil.copytree(project, ".", dirs_exist_ok=True)
    shutil.copy(WALK, "p.clip.txt")
    before = contents()
    for words in (
        "--model_files output --motion_file stored -o list.txt",
        "--model_files output -o output/settings.txt",
        "--model_files humanoid3d_walk.npz --motion_file p.clip.txt -o p.onnx",
        "--model_files humanoid3d_walk.npz -o p.onnx",
    ):
        assert (
            main(["export", *words.split()]) == 2
            and "Choose another name" in capsys.readouterr().err
        )
    assert contents() == before
    for _ in range(2):
        assert main(["export", "--model_files", "humanoid3d_walk.npz", "-o", "again.onnx"]) == 0


@pytest.mark.parametrize(
    "name", ["settings.txt", "agent.txt", "progress.csv", "learning_curve.png"]
)
def test_a_users_file_with_a_runs_name_is_left_alone(name):
    Path(name).write_text("mine")
    with pytest.raises(InputError, match=f"{name}: is not from a run"):
        deepmimic.train(**small_run(output_path="."))
    assert Path(name).read_text() == "mine"


def test_only_a_runs_own_files_are_set_aside():
    deepmimic.train(**small_run(max_samples=64))
    mine = [Path("output", name) for name in ("agent0_model.ckpt.bak", "histograms/mine.png")]
    for path in mine:
        path.write_text("mine")
    deepmimic.train(**small_run(max_samples=64))
    assert all(map(Path.exists, mine)) and Path("output.1/agent0_model.ckpt").exists()


@pytest.mark.parametrize("name", ["v.mp4", "v.gif"])
def test_a_video_that_is_cut_short_is_an_error(name):
    Path(name).write_text("earlier")
    words = "play", "--arg_file", "run_humanoid3d_walk_args.txt", "--seconds", 0.5, "--video", name
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (16_000, 16_000))
    result = run(*DEEPMIMIC, *words, status=1, preexec_fn=limit)
    assert f"{name}: ffmpeg could not write it" in result.stderr and "Wrote" not in result.stdout
    assert [path.read_text() for path in Path().iterdir()] == ["earlier"]


def test_a_device_is_not_replaced():
    os.mkfifo("pipe.txt")
    assert (
        main(["motion", "mirror", str(WALK), "-o", "pipe.txt"]) == 2 and Path("pipe.txt").is_fifo()
    )
