"""Bundles, and the programs that are built on the runtime: the example, the fuzzer and the benchmark."""

import importlib.util
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from deepmimic.cli.main import main
from deepmimic.runtime.flat_file import read_arrays, write_arrays
from support.native import DAMAGED, NATIVE, UNSUPPORTED, Refusal, compiled, cost


def _changed(path, **changes):
    """A copy of a bundle, with a mended checksum. In the names, two underscores stand for the dot."""
    arrays = {
        name: own.tobytes().decode() if own.dtype == "u1" else own
        for name, own in read_arrays(path).items()
    }
    arrays |= {name.replace("__", "."): value for name, value in changes.items()}
    write_arrays(
        Path("changed.bundle"), {name: own for name, own in arrays.items() if own is not None}
    )
    return Path("changed.bundle")


def test_bad_bundles_are_refused(library, hero):
    whole, arrays = hero.path.read_bytes(), read_arrays(hero.path)
    for code, content in [
        (DAMAGED, b""),
        (DAMAGED, whole[:-1]),
        (DAMAGED, whole[:-1] + bytes([whole[-1] ^ 1])),
        (UNSUPPORTED, whole[:8] + b"\2" + whole[9:]),
        (UNSUPPORTED, _changed(hero.path, rig__parent=None).read_bytes()),
        (
            UNSUPPORTED,
            _changed(hero.path, conventions__observation_coding="classic-v1").read_bytes(),
        ),
        (UNSUPPORTED, _changed(hero.path, physics__substeps=4).read_bytes()),
        (DAMAGED, _changed(hero.path, rig__parent=arrays["rig.parent"][::-1]).read_bytes()),
        (DAMAGED, _changed(hero.path, rig__names="Hips").read_bytes()),
        (DAMAGED, _changed(hero.path, forest__pairs=[0, 15]).read_bytes()),
        (
            DAMAGED,
            _changed(hero.path, actor__parameters=arrays["actor.parameters"] * np.nan).read_bytes(),
        ),
    ]:
        with pytest.raises(Refusal, match=f"^{code}$"):
            library.bundle(content)
    library.bundle_destroy(library.bundle(_changed(hero.path).read_bytes()))


@pytest.mark.parametrize("rounds", [600, pytest.param(20_000, marks=pytest.mark.slow)])
def test_fuzzing_under_the_sanitizers(hero, rounds):
    sanitizers = "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"
    compiled(
        "fuzz",
        NATIVE / "tests/fuzz.c",
        "-O1" if rounds > 1e4 else "-O0",
        "-Dcalloc=failing_calloc",
        *sanitizers,
    )
    # A small network is read as a large one is, and sooner.
    inputs = read_arrays(hero.path)["actor.widths"][0]
    weights = np.random.default_rng(0).normal(0, 0.05, (inputs + 1) * 5 + 6 * 28).astype(np.float32)
    small = _changed(hero.path, actor__widths=[inputs, 5, 28], actor__parameters=weights)
    accepted, restored = map(
        int, subprocess.check_output(["./fuzz", small, "1", str(rounds)]).split()
    )
    assert 0.1 < accepted / rounds < 0.9 and 0 < restored < 0.08 * rounds


def _shows_a_fall_and_a_recovery(program, bundle):
    lines = subprocess.check_output([program, bundle], text=True)
    assert re.search(r" 3 s: following.*down.*getting up.*20 s: following", lines, re.DOTALL)
    refused = subprocess.run([program, __file__], capture_output=True, text=True, check=False)
    assert refused.returncode == 2 and "not a whole bundle" in refused.stderr


def test_the_example_builds_with_its_own_line(hero):
    Path("native").symlink_to(NATIVE)
    line = re.search(r"cc .*", (NATIVE / "examples/shove.c").read_text())[0]
    subprocess.run(line.replace("-O2", "-O0"), shell=True, check=True)
    _shows_a_fall_and_a_recovery("./shove", hero.path)


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_the_example_builds_with_cmake(hero):
    subprocess.run(["cmake", "-S", NATIVE, "-B", "build"], check=True)
    subprocess.run(["cmake", "--build", "build"], check=True)
    _shows_a_fall_and_a_recovery("build/shove", hero.path)
    if shutil.which("nm"):
        symbols = subprocess.check_output(["nm", "build/libdeepmimic.a"], text=True)
        assert not re.findall(r" [BbCDd] \S+", symbols), "it has global state"
        assert all(name.startswith("dm_") for name in re.findall(r" T (\S+)", symbols))


@pytest.mark.parametrize("web", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_character_is_small_and_allocates_only_when_it_is_created(hero, web):
    if web and not (shutil.which("node") and importlib.util.find_spec("ziglang")):
        pytest.skip("needs node and ziglang")
    found = cost(hero.mapped, hero.path, web, quick=True)
    assert 20_000 < found["character_bytes"] < 200_000 and found["later_bytes"] == 0
    assert not web or cost(hero.mapped, hero.path, web, quick=True)["state"] == found["state"]


def test_the_command_writes_a_rigs_bundle(library, hero, capsys):
    shutil.copy(hero.path.with_suffix(".glb"), "knight.glb")
    assert main(["export", "knight.glb", "--format", "bundle", "--height", "2"]) == 0
    assert "Wrote knight.bundle: " in capsys.readouterr().out
    bundle = library.bundle(Path("knight.bundle").read_bytes())
    assert library.bundle_scale(bundle) == pytest.approx(
        2 / hero.mapped.body.measures.height, rel=1e-3
    )
    for words, cause in {
        "knight.glb -o knight.onnx": "must end in .bundle",
        "knight.glb knight.glb": "one rig's file",
        "knight.glb --model_files humanoid3d_walk.npz": "only the general policy",
        "--format bundle -o knight.bundle": "whose file comes first",
    }.items():
        assert main(["export", *words.split()]) == 2
        assert cause in capsys.readouterr().err
