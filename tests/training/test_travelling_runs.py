"""A run's task is fixed when it starts, and its folder can go anywhere."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing import plugin_event_accumulator

import deepmimic
from deepmimic.anim.clip_files import write_clip
from deepmimic.models.model_file import load_model
from deepmimic.util.arguments import read_argument_file
from deepmimic.util.errors import InputError
from deepmimic.util.resources import DATA
from support.helpers import (
    DEEPMIMIC,
    FIXTURES,
    WALK,
    actor_of,
    run,
    small_agent,
    small_run,
    stock_clip,
    training_config,
)

QUICK = {"episodes": 1, "seconds": 0.5, "pushes": False}


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def settings_of(folder):
    return {
        key: given.words for key, given in read_argument_file(Path(folder, "settings.txt")).items()
    }


def own_goblin(folder="."):
    for name in ("characters/goblin.txt", "characters/goblin.urdf", "motions/goblin_walk.txt"):
        shutil.copy(DATA / name, folder)
    Path(folder, "gains.txt").write_text('{"Bodies": {}}')
    names = {
        "motion_file": "goblin_walk.txt",
        "character_files": "goblin.txt",
        "char_ctrl_files": "gains.txt",
    }
    return small_run(**{key: Path(folder, name) for key, name in names.items()})


@pytest.mark.parametrize("frames_in_model", [20_000, 5])
def test_a_run_sent_without_its_inputs_resumes_plays_and_repeats(monkeypatch, frames_in_model):
    monkeypatch.setattr("deepmimic.training.recorder.MAX_FRAMES_IN_MODEL", frames_in_model)
    Path("home").mkdir()
    first = deepmimic.train(**own_goblin("home"), output_path="home/run")
    scores, weights = deepmimic.evaluate(model_files=first, **QUICK), actor_of(first)
    shutil.copytree(first, "far/away/run")
    shutil.rmtree("home")
    assert deepmimic.evaluate(model_files="far/away/run", **QUICK) == scores
    assert (actor_of(deepmimic.train("far/away/run/settings.txt")) == weights).all()
    for folder in ("far/away/run", "output"):
        assert (
            deepmimic.train(resume=True, output_path=folder, max_samples=192).history["Samples"][-1]
            == 192
        )
        deepmimic.load_controller(folder)
    assert not Path("home").exists()


@pytest.mark.parametrize("numbered", ["a/int", "outside"])
def test_a_copy_writes_only_in_itself(numbered):
    deepmimic.train(**small_run(output_path="a", int_output_path=numbered))
    shutil.copytree("a", "b")
    before = files_in("a"), files_in(numbered)
    deepmimic.train(resume=True, output_path="b", max_samples=192)
    assert list(Path("b").rglob("agent0_int_model_0000000002.ckpt"))
    deepmimic.train("b/settings.txt", output_path="c")
    assert (files_in("a"), files_in(numbered)) == before and list(
        Path("c").rglob("agent0_int_model*")
    )


def test_a_folder_of_version_0_3_resumes_and_repeats_where_it_is_now():
    shutil.copytree(FIXTURES / "run_of_0.3", "moved")
    earlier = Path("moved/agent0_log.txt").read_text()
    repeated = deepmimic.train("moved/settings.txt", output_path="again")
    assert load_model(repeated.model_file).policy.actor.widths == (340, 2, 28)
    history = deepmimic.train(resume=True, output_path="moved", max_samples=192).history
    assert history["Samples"].tolist() == [64, 128, 192] and np.isnan(
        history["Reward_pose"]
    ).tolist() == [1, 1, 0]
    assert Path("moved/agent0_log.txt").read_text().startswith(earlier)
    assert all(list(Path(folder, "numbered").rglob("*.ckpt")) for folder in ("moved", "again"))


def test_settings_go_on_naming_the_right_agent_parent_and_capture(humanoid):
    write_clip(humanoid, stock_clip(), Path("take.bvh"))
    deepmimic.train(**small_run(motion_file="take.bvh"))
    Path("agent.txt").write_text("{}")
    deepmimic.train(**small_run(motion_file=None, model_files="output"))
    deepmimic.train(resume=True, max_samples=192)
    settings = settings_of("output")
    assert settings["model_files"] == ["{here}/../output.1/agent0_model.ckpt"]
    assert settings["motion_file"] == ["{here}/../take.bvh"]
    assert training_config("--arg_file", "output.1/settings.txt").agent.place == str(
        Path("output.1/agent.txt").absolute()
    )


def test_a_stored_import_outlasts_the_importer(humanoid, monkeypatch):
    write_clip(humanoid, stock_clip(), Path("take.bvh"))
    flags = small_run(motion_file="take.bvh", resume=True)
    deepmimic.train(**flags)
    monkeypatch.setattr("deepmimic.anim.clip_sets.import_capture", None)
    assert deepmimic.train(**flags | {"max_samples": 192}).history["Samples"][-1] == 192


@pytest.mark.parametrize(
    ("name", "old", "new", "key"),
    [
        ("goblin_walk.txt", "wrap", "none", "motion_file"),
        ("goblin_walk.txt", "[0.033", "[0.066", "motion_file"),
        ("goblin.txt", '"Urdf"', '"Scale": 2, "Urdf"', "character_files"),
        ("gains.txt", "{}", '{"left_foot": {"Kp": 1}}', "character_files"),
    ],
)
def test_an_edited_input_is_refused_and_the_advice_works(name, old, new, key):
    deepmimic.train(**own_goblin())
    scores = deepmimic.evaluate(model_files="output", **QUICK)
    Path(name).write_text(Path(name).read_text().replace(old, new, 1))
    for use in (
        partial(deepmimic.train, resume=True),
        partial(deepmimic.evaluate, model_files="output"),
    ):
        with pytest.raises(InputError, match=f"Give --{key} stored"):
            use()
    assert deepmimic.evaluate(model_files="output", **{key: "stored"}, **QUICK) == scores
    deepmimic.train(resume=True, max_samples=192, **{key: "stored"})
    assert deepmimic.train(resume=True, max_samples=256).history["Samples"][-1] == 256


def test_a_clip_that_vanishes_does_not_end_the_run():
    shutil.copy(WALK, "walk.txt")
    flags = small_run(motion_file="walk.txt", engine="vector", tests=1, max_samples=192)
    result = deepmimic.train(**flags, callback=lambda _: Path("walk.txt").unlink(missing_ok=True))
    assert result.history["PyBullet_Score"][-1] > 0


@pytest.mark.parametrize(
    "name", ["caf\udce9", "a 'b' \"c\" #d,", "--x\ny", "$é [z]*", "n" * 255], ids=range(5)
)
def test_any_legal_name_works(name):
    Path("clips").mkdir()
    clip = Path(shutil.copy(WALK, Path("clips", name)))
    for _ in range(2):
        result = deepmimic.train(**small_run(motion_file=clip, output_path=name, max_samples=64))
    assert (
        training_config("--arg_file", result.folder / "settings.txt").inputs.motion_file
        == clip.absolute()
    )
    deepmimic.train(resume=True, output_path=name, max_samples=128)


def test_the_command_takes_a_name_that_is_not_utf_8():
    flags = *small_agent(), "--max_samples", 64, "--output_path", "caf\udce9", "--num_workers", 2
    assert (
        "--model_files 'caf\udce9/agent0"
        in run(*DEEPMIMIC, "train", *flags, errors="surrogateescape").stdout
    )


def test_a_watching_tensorboard_shows_the_new_run():
    Path("output").mkdir()
    watcher = plugin_event_accumulator.EventAccumulator("output")
    for samples, seed in ((192, 0), (384, 5)):
        result = deepmimic.train(**small_run(max_samples=samples, rand_seed=seed))
        shown = [
            event.tensor_proto.float_val[0] for event in watcher.Reload().Tensors("Train_Reward")
        ]
        assert shown == pytest.approx(result.history["Train_Reward"], 1e-5)
