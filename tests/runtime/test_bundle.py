import re
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

import deepmimic
from deepmimic.cli.main import main
from deepmimic.physics.engines.vector.engine import VectorEngine
from deepmimic.physics.world import World
from deepmimic.runtime.flat_file import read_arrays, write_arrays
from deepmimic.runtime.inputs.observations import OBSERVATION_CODINGS, ObservationCoding
from support.helpers import FIXTURES, ROOT

BUNDLE, ITS_MODEL = FIXTURES / "bundle_version_1.bundle", FIXTURES / "model_version_5.ckpt"
MANUAL = (ROOT / "docs/runtime.md").read_text()


def read_as_documented(path):
    content, arrays = Path(path).read_bytes(), {}
    magic, version, checksum, size, count = struct.unpack_from("<8s4I", content)
    assert (magic, version, size) == (b"DMBUNDLE", 1, len(content))
    assert checksum == zlib.crc32(content[16:])
    for entry in range(count):
        name, kind, rank, *shape, offset = struct.unpack_from("<48s7I", content, 24 + 76 * entry)
        assert offset % 64 == 0 and name.endswith(b"\0")
        values = np.frombuffer(content, ["u1", "<i4", "<f4", "<f8"][kind], np.prod(shape), offset)
        arrays[name.rstrip(b"\0").decode()] = values.reshape(shape[:rank])
    return arrays


def test_the_first_version_opens_and_acts_as_its_model():
    player = deepmimic.Player(deepmimic.load_bundle(BUNDLE))
    controller = deepmimic.load_controller(model_file=ITS_MODEL)
    for _ in range(3):
        state = controller.reference_state()
        assert player.act(*state) == pytest.approx(controller.act(*state), abs=1e-6)


@pytest.mark.parametrize("model", [ITS_MODEL, FIXTURES / "model_version_4.ckpt"])
def test_the_manual_is_enough_to_run_the_actor_and_to_find_the_body(model):
    assert main(["export", "--model_files", str(model), "-o", "policy.bundle"]) == 0
    arrays, bundle = read_as_documented("policy.bundle"), deepmimic.load_bundle("policy.bundle")
    rows = dict(re.findall(r"^\| `(\w+)` \| (.*)", MANUAL, re.MULTILINE))
    for part, name in (key.split(".") for key in arrays):
        assert f"`{name}`" in rows[part], (part, name)
    player = deepmimic.Player(bundle)
    player.act(*player.reference_state())
    most, (inputs, hidden, outputs) = arrays["normalizer.clip"], arrays["actor.widths"]
    values = (player.inputs[0] - arrays["normalizer.shift"]) * arrays["normalizer.gain"]
    cuts = np.cumsum([inputs * hidden, hidden, hidden * outputs])
    first, first_bias, last, last_bias = np.split(arrays["actor.parameters"], cuts)
    values = values.clip(-most, most) @ first.reshape(inputs, hidden) + first_bias
    floor = {b"relu": 0, b"elu": np.expm1(np.minimum(values, 0))}[
        arrays["actor.activation"].tobytes()
    ]
    values = np.maximum(values, floor) @ last.reshape(hidden, outputs) + last_bias
    action = arrays["actor.action_mean"] + arrays["actor.action_deviation"] * values
    assert action == pytest.approx(player.actions[0, 0], abs=1e-6)
    columns = [
        offset + stride * repeat + column
        for offset, size, repeats, stride, _ in arrays["layout.runs"]
        for repeat in range(repeats)
        for column in range(size)
    ]
    assert sorted(columns) == list(range(inputs))
    forest = VectorEngine(World(bundle.character, bundle.physics), 1)._forest
    for name, value in forest._asdict().items():
        assert np.array_equal(arrays[f"forest.{name}"], value), name


def test_the_manuals_table_is_the_general_policys_layout(humanoid):
    table = MANUAL.partition("### The general policy's inputs")[2].partition("\n## ")[0]
    rows = [line.split(" | ")[:6] for line in table.splitlines() if line.startswith("| `")]
    layout = ObservationCoding("general-v1", humanoid).layout
    assert layout[-1].columns.max() == 352
    assert [[cell.strip("|` ") for cell in row] for row in rows] == [
        [
            run.name, str(run.offset), str(run.size),
            f"{run.repeats} × {run.stride}" if run.repeats > 1 else "", run.axes,
            ", ".join(f"{value:.3g}" for value in run.constants),
        ]
        for run in layout
    ]  # fmt: skip


@pytest.mark.parametrize("name", OBSERVATION_CODINGS)
def test_runs_cover_each_input_once_under_distinct_names(humanoid, name):
    coding = ObservationCoding(name, humanoid)
    columns = np.concatenate([run.columns.ravel() for run in coding.layout])
    assert sorted(columns) == list(range(coding.size))
    assert len({run.name for run in coding.layout}) == len(coding.layout)


def test_a_damaged_file_gets_one_message():
    content, random = BUNDLE.read_bytes(), np.random.default_rng(0)
    damaged = [content[:size] for size in (0, 7, 23, 24, 500, len(content) - 1)] + [content + b"\0"]
    for at in [*range(24), *random.integers(24, len(content), 40)]:
        damaged.append(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
    for version in damaged:
        Path("bad.bundle").write_bytes(version)
        with pytest.raises(
            deepmimic.InputError, match=r"^bad.bundle: is (not a|a damaged|a) bundle"
        ):
            deepmimic.load_bundle("bad.bundle")
    Path("later.bundle").write_bytes(content[:8] + b"\2" + content[9:])
    with pytest.raises(deepmimic.InputError, match="version 2, and needs a newer"):
        deepmimic.load_bundle("later.bundle")
    with pytest.raises(deepmimic.InputError, match="not a file"):
        deepmimic.load_bundle("missing.bundle")


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("actor.parameters", lambda values: values[1:], "do not fit its layers"),
        ("actor.action_mean", lambda values: values * np.nan, "actor is not usable"),
        ("normalizer.gain", lambda values: values[1:], "actor is not usable"),
        ("clips.poses", lambda values: values[:, :-1], "do not fit its character"),
        ("conventions.height_scan", lambda _: "none", "does not fit its codings"),
        ("conventions.action_coding", lambda _: "later-v9", "'later-v9' is missing or unknown"),
    ],
)
def test_parts_that_disagree_are_refused(name, change, message):
    arrays = {
        key: values.tobytes().decode() if values.dtype == "u1" else values
        for key, values in read_arrays(BUNDLE).items()
    }
    write_arrays(Path("odd.bundle"), arrays | {name: change(arrays[name])})
    with pytest.raises(deepmimic.InputError, match=message):
        deepmimic.load_bundle("odd.bundle")


@pytest.mark.parametrize(
    ("words", "part"),
    [
        (["--arg_file", "run_humanoid3d_heading_args.txt"], "the goal heading"),
        (["--model_files", str(FIXTURES / "model_version_3.ckpt")], "a Keras network"),
    ],
)
def test_the_export_names_what_a_bundle_cannot_hold(words, part, capsys):
    assert main(["export", *words, "-o", "policy.bundle"]) == 2
    assert f"a bundle cannot hold {part}" in capsys.readouterr().err
    assert not Path("policy.bundle").exists()
