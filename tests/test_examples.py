import re
import runpy
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

import deepmimic
from deepmimic.training.logs import read_rows
from support.helpers import ROOT, run


@pytest.mark.parametrize("name", ["raised_hand", "residual_network"])
def test_an_example_trains_on_two_ranks(name):
    script = ROOT / f"examples/{name}.py"
    assert len(script.read_text().splitlines()) < 30
    assert "'survival'" in run(sys.executable, script, 4096).stdout
    (folder,) = Path().glob("output_*")
    assert read_rows(folder / "progress.csv")[-1]["Samples"] == 4096


def test_the_notebook_trains_plots_and_shows_a_video(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = nbformat.read(ROOT / "examples/compare_rewards.ipynb", 4)
    for cell in notebook.cells:
        cell.source = re.sub(
            r"SAMPLES, SEEDS, SECONDS = .*", "SAMPLES, SEEDS, SECONDS = 4096, [0], 0.2", cell.source
        )
    nbclient.execute(notebook, timeout=300)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("100%|" in output.get("text", "") for output in outputs) >= 1
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert any(
        "data:video/mp4" in output.get("data", {}).get("text/html", "") for output in outputs
    )


@pytest.mark.parametrize(
    ("name", "video"), [("push_crate", "crate.mp4"), ("bumping", "bumping.mp4")]
)
def test_an_example_with_company_trains_and_films(name, video, monkeypatch):
    def briefly(function, **limits):
        return lambda **flags: function(**flags | limits)

    monkeypatch.setattr(sys, "argv", [name, "2048"])
    monkeypatch.setattr(deepmimic, "evaluate", briefly(deepmimic.evaluate, episodes=2, seconds=0.5))
    monkeypatch.setattr(deepmimic, "play", briefly(deepmimic.play, seconds=0.1))
    monkeypatch.setattr(
        deepmimic, "train", briefly(deepmimic.train, time_lim_min=0.5, time_lim_max=0.5)
    )
    runpy.run_path(str(ROOT / f"examples/{name}.py"), run_name="__main__")
    (log,) = Path().glob("output_*/progress.csv")
    assert read_rows(log)[-1]["Samples"] == 2048 and Path(video).exists()
