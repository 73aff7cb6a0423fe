"""Whatever writes under a name of its own choosing leaves a user's file of that name alone."""

import shutil
from pathlib import Path

import pytest

import deepmimic
from deepmimic.anim.clip_files import write_clip
from deepmimic.cli.main import COMMANDS, main
from support.helpers import WALK, small_agent, stock_clip

RUN = {"motion_file": "clip.txt", "agent_files": "tiny.txt", "num_envs": 2, "max_samples": 64}
# Each with the files that the user named, which are the user's to replace.
WRITERS = {
    "simulate take.bvh --max_time 0 -o out.glb": ("out.glb",),
    "simulate takes --max_time 0 -o out": ("out/first.bvh",),
    "train " + " ".join(f"--{key} {value}" for key, value in RUN.items()): (),
    "motion import take.bvh -o out.txt": ("out.txt",),
    "motion info clip.txt": (),
    "motion info take.glb": (),
    "motion mirror take.glb -o out.glb": ("out.glb",),
    "general takes --max_samples 64 --num_workers 1": (),
    "character take.bvh -o out.txt": ("out.txt",),
    "plot run": (),
    "export --model_files run -o policy.onnx": ("policy.onnx",),
    "export --model_files run --seconds 0.1 -o out.glb": ("out.glb",),
    "play --model_files run --seconds 0.1 --video out.mp4": ("out.mp4",),
    "eval --model_files run --episodes 1 --pushes false": (),
    "deepmimic.simulate": ("out.bvh",),
    "deepmimic.train": (),
    "deepmimic.plot": (),
    "deepmimic.play": ("out.gif",),
    "deepmimic.evaluate": (),
}
CALLS = {
    "deepmimic.simulate": lambda: deepmimic.simulate("take.glb", "out.bvh", max_time=0),
    "deepmimic.train": lambda: deepmimic.train(**RUN),
    "deepmimic.plot": lambda: deepmimic.plot("run"),
    "deepmimic.play": lambda: deepmimic.play(model_files="run", seconds=0.1, video="out.gif"),
    "deepmimic.evaluate": lambda: deepmimic.evaluate(model_files="run", episodes=1, pushes=False),
}


def files():
    return {path for path in Path().rglob("*") if path.is_file()}


def status_of(writer):
    if writer not in CALLS:
        return main(writer.split())
    try:
        CALLS[writer]()
    except deepmimic.InputError:
        return 2
    return 0


@pytest.fixture(scope="module")
def project(tmp_path_factory, humanoid):
    folder = tmp_path_factory.mktemp("project")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        shutil.copy(WALK, "clip.txt")
        Path("takes").mkdir()
        for name in ("take.bvh", "take.glb", "takes/first.bvh"):
            write_clip(humanoid, stock_clip(), Path(name))
        small_agent("tiny.txt", TestEpisodes=0)
        deepmimic.train(**RUN, output_path="run")
    return folder


def test_every_command_is_tried():
    assert set(COMMANDS) <= {writer.split()[0] for writer in WRITERS}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_users_files_under_the_names_that_it_would_write_are_untouched(
    writer, project, monkeypatch
):
    first, second = (Path(shutil.copytree(project, name)).resolve() for name in ("first", "second"))
    monkeypatch.chdir(first)
    inputs = files()
    assert status_of(writer) == 0
    made = files() - inputs
    assert set(map(Path, WRITERS[writer])) <= made
    monkeypatch.chdir(second)
    alike = {
        path.with_suffix(suffix)
        for path in made | inputs
        for suffix in (".png", ".json", ".bin", ".tmp", ".bak")
    }
    for path in (made | alike) - inputs - set(map(Path, WRITERS[writer])):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"the user's {path}")
    before = {path: path.read_bytes() for path in files()}
    assert status_of(writer) in (0, 2)
    assert {path: path.read_bytes() for path in before} == before
