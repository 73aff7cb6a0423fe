"""A run's handle, its terrain and its choice of take keep meaning the same, and tell nothing private."""

import json
import os
import shutil
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import deepmimic
from deepmimic import InputError
from deepmimic.anim.clip_files import import_capture
from deepmimic.anim.formats.choice import Choice
from deepmimic.cli.main import main
from deepmimic.models.model_file import load_model
from deepmimic.training.api import run_training
from deepmimic.training.monitor import Monitor
from deepmimic.util.arguments import from_values
from support import takes
from support.animation_files import Figure, gltf_content, write_gltf
from support.helpers import WALK, actor_of, replay_problem, small_agent, small_run, training_job
from support.terrains import written

QUICK = {"episodes": 1, "seconds": 0.3, "pushes": False}


def train(**flags):
    return deepmimic.train(**small_run(**{"max_samples": 64, **flags}))


def test_a_run_follows_its_folder_and_never_gives_another_runs_model():
    runs, weights = [], []
    for seed in range(3):
        runs.append(train(rand_seed=seed))
        weights.append(actor_of("output"))
    assert [run.folder.name for run in runs] == ["output.1", "output.2", "output"]
    assert all(
        (actor_of(run.model_file) == own).all() for run, own in zip(runs, weights, strict=True)
    )
    deepmimic.train(resume=True, output_path=runs[0], max_samples=128)
    assert load_model(runs[0].model_file).record["samples"] == 128
    shutil.rmtree("output.2")
    with pytest.raises(InputError, match="now holds another run"):
        deepmimic.evaluate(model_files=runs[1])


def test_repeating_a_run_starts_from_the_model_that_it_did():
    parent = actor_of(train())
    train(model_files="output", output_path="child")
    train(rand_seed=1)
    assert (
        training_job("--arg_file", "child/settings.txt").policy.actor.parameters == parent
    ).all()
    deepmimic.train(resume=True, output_path="output.1", max_samples=128)
    with pytest.raises(InputError, match="no longer the model"):
        training_job("--arg_file", "child/settings.txt")


def test_a_callback_may_change_the_working_directory():
    home = Path.cwd()
    (other := home / "other").mkdir()
    run = train(max_samples=128, int_output_path="numbered", callback=lambda _: os.chdir(other))
    assert run.folder == home / "output" and load_model(run.model_file).record["samples"] == 128
    assert not list(other.iterdir())


def hills(top):
    Image.fromarray(np.tile(np.linspace(0, top, 9), (9, 1)).astype(np.uint8)).save("hills.png")
    return written(Image="hills.png")


@pytest.mark.parametrize(
    ("write", "source"),
    [
        (lambda size: written(Generator="stairs", Rise=size / 500), "terrain.txt"),
        (hills, "hills.png"),
    ],
)
def test_an_edited_terrain_is_refused_and_a_lost_one_is_not_needed(write, source):
    train(terrain=write(10))
    score = partial(deepmimic.evaluate, model_files="output", **QUICK)
    before = score()
    Path("terrain.txt").write_text("\n" + Path("terrain.txt").read_text().lower())
    assert score() == before
    write(200)
    for use in (score, partial(train, resume=True, terrain="terrain.txt")):
        with pytest.raises(InputError, match="Give --terrain stored"):
            use()
    assert score(terrain="stored") == before
    Path(source).unlink()
    assert score() == before
    assert main(["export", "--model_files", "output", "-o", "policy.onnx"]) == 0
    assert training_job("--model_files", "output").agent.place.endswith("terrain.txt")
    assert deepmimic.train(resume=True, max_samples=128).history["Samples"][-1] == 128


def test_a_run_needs_no_file_that_its_clip_list_names():
    shutil.copy(WALK, "own.txt")
    Path("list.txt").write_text('{"Motions": [{"File": "own.txt"}]}')
    before = deepmimic.evaluate(model_files=train(motion_file="list.txt"), **QUICK)
    Path("own.txt").unlink()
    assert deepmimic.evaluate(model_files="output", **QUICK) == before


def test_the_difficulty_goes_on_after_a_stop(monkeypatch):
    monkeypatch.setattr("deepmimic.env.tasks.terrain.RISE", 1.0)
    reached = train(terrain="beam", time_lim_max=0.2, max_samples=128).history["Difficulty"][-1]
    monkeypatch.setattr("deepmimic.env.tasks.terrain.RISE", 0.0)
    monkeypatch.setattr("deepmimic.env.tasks.terrain.DROP", 0.0)
    resumed = deepmimic.train(resume=True, max_samples=192, num_envs=2)
    assert reached > 0.5 and resumed.history["Difficulty"][-1] == pytest.approx(reached, abs=1e-4)


def contents(folder):
    """The bytes of all files, with archives unpacked."""
    whole = b""
    for path in (path for path in Path(folder).rglob("*") if path.is_file()):
        whole += path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                whole += b"".join(map(archive.read, archive.namelist()))
    return whole


def test_what_is_shared_names_no_folder_of_the_machine(tmp_path, monkeypatch):
    (secret := tmp_path / "alice/secret").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(secret.parent))
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    clip, terrain = takes.walk(1).write(path=secret / "walk.bvh"), secret / "ground.txt"
    Image.new("L", (4, 4)).save(secret / "flat.png")
    terrain.write_text(json.dumps({"Image": str(secret / "flat.png")}))
    small_agent(str(secret / "agent.txt"), TestEpisodes=0, Arguments={"terrain": str(terrain)})
    first = train(
        motion_file=clip,
        agent_files=secret / "agent.txt",
        output_path=tmp_path / "shared/first",
        int_output_path=secret / "numbered",
    )
    train(motion_file=None, model_files=first, output_path="shared/second")
    for name in ("policy.onnx", "motion.glb"):
        words = ["--model_files", str(first.folder), "--seconds", "0.1", "-o", f"shared/{name}"]
        assert main(["export", *words]) == 0
    deepmimic.plot(first, output="shared/curves.svg")
    shared = contents("shared")
    assert b"walk.bvh" in shared
    assert not [word for word in ("alice", "secret", tmp_path.name) if word.encode() in shared]

    # Its owner's files are still found and guarded. Anyone else gets the model's copies.
    assert main(["export", "--model_files", "shared/first", "-o", str(clip)]) == 2
    assert replay_problem(model_files=first).config.inputs.motion_file == clip
    before = deepmimic.evaluate(model_files=first, **QUICK)
    monkeypatch.setenv("HOME", str(tmp_path / "bob"))
    assert replay_problem(model_files=first).config.inputs.motion_file == Path("stored")
    assert deepmimic.evaluate(model_files=first, **QUICK) == before


@pytest.fixture
def hero(humanoid):
    """Flags that name one take of a GLB with a mapping, and the poses that they should give."""
    write_gltf("hero.glb", *gltf_content(Figure(takes.walk(1).turned(2, slice(5, 20), [0, 40, 0]))))
    Path("map.json").write_text('{"head": "rig:Spine1", "chest": "rig:Spine0"}')
    plain, mapped = (
        import_capture(Path("hero.glb"), humanoid, Choice("Walk", mapping=mapping))[0].poses
        for mapping in (None, Path("map.json"))
    )
    assert np.abs(plain - mapped).max() > 0.1
    return {"motion_file": "hero.glb", "take": "Walk", "mapping": "map.json"}, mapped


def test_a_run_travels_with_its_take_and_mapping(hero, capsys):
    flags, poses = hero
    train(**flags)
    Path("map.json").unlink()
    for words in ([], ["--motion_file", "hero.glb"]):
        assert main(["export", "--model_files", "output", *words, "-o", "out.glb"]) == 0
        assert b"rig:Spine1" in Path("out.glb").read_bytes()
    deepmimic.train("output/settings.txt")
    deepmimic.train(resume=True, max_samples=128)
    shutil.copy("output/agent0_model.ckpt", "alone.ckpt")
    for model in ("output", "output.1", "alone.ckpt"):
        assert replay_problem(model_files=model).assets.motions[0].poses == pytest.approx(poses)


def test_controllers_read_a_take_with_its_mapping(hero):
    flags, poses = hero
    tracker = deepmimic.load_controller(**flags)
    assert tracker.reference_state()[0][7:] == pytest.approx(poses[0, 7:], abs=1e-6)
    roamer, file = (
        deepmimic.load_controller("run_humanoid3d_roam_args.txt"),
        flags.pop("motion_file"),
    )
    for controller, start in ((tracker, tracker.play), (roamer, roamer.perform)):
        assert controller.load_clip(file, **flags).poses == pytest.approx(poses)
        start(file, **flags)
        with pytest.raises(InputError, match="has no take 'Run'"):
            start(file, take="Run")


def test_one_clip_of_a_trained_set_is_replayed(humanoid, monkeypatch):
    Path("clips").mkdir()
    takes.stand(1).write(path="clips/a.bvh")
    walk = takes.walk(1).write(path="clips/b.bvh")
    wanted = import_capture(Path(walk), humanoid)[0].poses
    train(motion_file="clips")

    def replayed(**flags):
        problem = replay_problem(**{"model_files": "output", **flags})
        problem.policy(problem.spec())
        (motion,) = problem.assets.motions
        return motion.poses

    assert replayed(motion_file=shutil.copy(walk, "copy.bvh")) == pytest.approx(wanted)
    with pytest.raises(InputError, match=r"frames of .* differ"):
        replayed(motion_file=takes.walk(1, speed=0.5).write())
    for take in ("1", "nonsense"):
        with pytest.raises(InputError, match="Name one clip of a set with --motion_file"):
            replayed(take=take)
    monkeypatch.setattr("deepmimic.anim.clip_sets.import_capture", None)
    assert replayed(motion_file=walk) == pytest.approx(wanted)
    assert len(replayed(model_files="humanoid3d_heading.npz", motion_file=WALK)) == 39


def test_a_goal_names_the_clip_that_does_not_travel():
    Path("clips").mkdir()
    shutil.copy(WALK, "clips")
    takes.stand(1).write(path="clips/idle.bvh")
    with pytest.raises(InputError, match=r"turn back: \S*idle.bvh \(0.0\d m/s\)\."):
        training_job("--motion_file", "clips", "--goal", "target")


def test_a_goal_may_be_given_as_a_class(capsys):
    class Unpaid(deepmimic.Goal):
        size = 1

        def reset(self, ids):
            pass

        def observe(self):
            return np.zeros((self.characters.count, 1))

    class Paid(Unpaid):
        def reward(self):
            return 0.25

    with pytest.raises(InputError, match=r"Unpaid lacks reward\(\)"):
        train(goal=Unpaid)
    with pytest.raises(InputError, match="workers cannot import"):
        train(goal=Paid, num_workers=2)
    run = train(goal=Paid)
    assert run.history["Reward_goal"] == pytest.approx([0.25])
    assert "deepmimic.play(" in capsys.readouterr().out
    deepmimic.load_controller(run, goal=Paid)
    assert deepmimic.train(resume=True, goal=Paid, max_samples=128).history["Samples"][-1] == 128


def test_a_caller_that_made_the_clip_gets_the_advice_on_it(capsys):
    class Keeper(Monitor):
        def warn(self, message):
            kept.append(message)

    kept, content = [], json.loads(WALK.read_text())
    for frame in content["Frames"]:
        frame[2] += 0.3
    Path("floating.txt").write_text(json.dumps(content))
    flags = small_run(motion_file="floating.txt", max_samples=64)
    run_training(from_values(flags, "test"), 0.0, Keeper())
    assert "motion ground" in "".join(kept) and "floating.txt" not in capsys.readouterr().err


def test_the_legend_is_clear_of_the_curves_and_a_default_picture_replaces_only_ours():
    for number in range(4):
        flags = dict.fromkeys(
            ["max_body_gap", "hold_end_frame", "time_lim_exp", "max_drift"], 1 + number
        )
        train(output_path=f"runs/{number}", retry_share=number / 10, **flags)
    figure = deepmimic.plot("runs", output="all.png")
    legend = figure.legends[0].get_window_extent()
    assert not any(legend.overlaps(axes.get_tightbbox()) for axes in figure.axes)
    assert figure.bbox.contains(*legend.min) and figure.bbox.contains(*legend.max)
    Path("curves.png").write_text("mine")
    assert main(["plot", "runs/0"]) == main(["plot", "runs/1"]) == 0
    assert Path("curves.png").read_text() == "mine"
    assert sorted(path.name for path in Path().glob("curves.*")) == ["curves.1.png", "curves.png"]
