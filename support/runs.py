"""Looking at the run in `output`, and at the processes of a job."""

from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from deepmimic.models.model_file import load_model
from deepmimic.training.logs import read_rows
from support.helpers import run


def rows():
    return read_rows(Path("output/progress.csv")) if Path("output/progress.csv").exists() else []


def workers(launcher):
    """The ids of the ranks below a launcher that this test started."""
    listing = run("ps", "-A", "-o", "pid=,ppid=").stdout.split()
    parents = dict(zip(map(int, listing[::2]), map(int, listing[1::2]), strict=True))
    family = {launcher.pid}
    for _ in range(4):
        family |= {child for child, parent in parents.items() if parent in family}
    return sorted(family - set(parents.values()))


def alive(pid):
    return run("ps", "-o", "stat=", "-p", pid, status=None).stdout.strip()[:1] not in ("", "Z")


def check_logs_are_whole():
    for table in (rows(), read_rows(Path("output/agent0_log.txt"))):
        assert [row["Iteration"] for row in table] == list(range(len(table)))
        assert table[-1]["Samples"] == load_model(Path("output")).record["samples"]
    events = EventAccumulator("output").Reload().Scalars("Train_Reward")
    assert [event.step for event in events] == [row["Samples"] for row in rows()]
