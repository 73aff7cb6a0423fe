"""The package as users install it. The dependencies are this interpreter's."""

import shutil
import sys
from pathlib import Path

import pytest

import run as bootstrap
from support.helpers import ROOT, environment, run, small_agent

PIP = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]


def files_in(folder):
    package = Path(folder, "deepmimic")
    return {
        path.relative_to(package)
        for path in package.rglob("*.*")
        if "__pycache__" not in path.parts
    }


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_wheel_and_a_git_url_install_all_that_an_empty_folder_needs(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(
        ROOT,
        source,
        ignore=shutil.ignore_patterns(
            ".*", "__pycache__", "output*", "*.egg-info", "build", "dist", "node_modules"
        ),
    )
    git = "git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"
    for words in (["init"], ["add", "."], ["commit", "-m", "test"]):
        run(*git, *words)
    run(*PIP, "from_git", f"git+{source.as_uri()}")
    run(
        sys.executable, "-m", "build", "--outdir", "dist", source
    )  # The wheel comes from the sdist.
    run(*PIP, "from wheel", *Path("dist").glob("*.whl"))
    assert files_in("from_git") == files_in("from wheel")

    installed, empty = tmp_path / "from wheel", tmp_path / "empty"
    empty.mkdir()
    there = {"cwd": empty, "env": {**environment(), "PYTHONPATH": str(installed)}}
    command = installed / "bin" / "deepmimic"
    run(
        command,
        "train",
        *small_agent(str(tmp_path / "agent.json")),
        "--max_samples",
        200,
        "--num_workers",
        2,
        **there,
    )
    run(
        command,
        "play",
        "--arg_file",
        "run_humanoid3d_walk_args.txt",
        "--video",
        "a.gif",
        "--seconds",
        0.1,
        **there,
    )
    program = (
        "import deepmimic, gym; gym.make('DeepMimicWalk-v0').reset(); print(deepmimic.__file__)"
    )
    assert str(installed) in run(sys.executable, "-c", program, **there).stdout
    assert (empty / "output/agent0_model.ckpt").exists()
    assert (empty / "a.gif").exists()

    run(command, "export", "mannequin.glb", "--format", "web", **there)
    assert {"index.html", "deepmimic.wasm", "main.js", "deepmimic.txt"} <= {
        path.name for path in empty.glob("site/**/*")
    }
    native = Path(run(command, "--native_folder", **there).stdout.strip())
    assert native.is_relative_to(installed) and (native / "CMakeLists.txt").exists()


def test_set_up_prefers_an_interpreter_with_a_wheel(monkeypatch):
    versions = {sys.executable: "3.13", "python3.10": "3.10"}
    monkeypatch.setattr(bootstrap, "version_of", lambda python: versions.get(python, ""))
    assert bootstrap.choose_python() == ("python3.10", "3.10")


def test_set_up_announces_a_build_or_names_the_missing_compiler(monkeypatch, capsys):
    monkeypatch.setattr(shutil, "which", lambda name: name)
    bootstrap.check_build_tools("3.13")
    assert "build is under way" in capsys.readouterr().err
    monkeypatch.setattr(shutil, "which", lambda name: None)
    with pytest.raises(SystemExit, match="2"):
        bootstrap.check_build_tools("3.13")
    assert "no C++ compiler" in capsys.readouterr().err
