"""Following a tutorial as its reader does: `python -m support.tutorials PAGE`, in an empty folder.

A `sh` block is typed, and a `text` block is what that prints. A block that follows the words
"as `NAME`:" is saved under that name.
"""

import re
import subprocess
import sys
from pathlib import Path

_BLOCK = re.compile(
    r"(?:as `(?P<name>\S+)`:\n\n)?^```(?P<kind>\w+)\n(?P<text>.*?)^```", re.M | re.S
)
# What chance decides: a number, or which of a robot's joints is the worst.
_VARYING = re.compile(r"-?\d[\d,]*(\.\d+)?|\w+_joint")
SERVER = "python3 -m http.server"  # It never ends, so whoever opens the page must serve it.
STATUSES = {"The character falls": 3, "error: ": 2}  # By what the page shows.


def _form(line):
    return " ".join(_VARYING.sub("0", line).split())


def missing_lines(shown, printed):
    """The shown lines that were not printed in that order. Numbers and spaces may differ."""
    remaining = map(_form, printed.splitlines())
    return [line for line in shown.splitlines() if line != "..." and _form(line) not in remaining]


def follow(page, shrink=lambda text: text, **options):
    """Yields each `sh` block, its finished process, and what the page shows of its output.

    `shrink` changes each block first, and `options` are those of `subprocess.run`.
    """
    blocks = list(_BLOCK.finditer(Path(page).read_text()))
    for before, block, after in zip([None, *blocks], blocks, [*blocks[1:], None], strict=False):
        if block["name"]:
            Path(block["name"]).write_text(shrink(block["text"]))
        elif block["kind"] != "sh":
            assert block["kind"] == "text" and before["kind"] == "sh", f"unused: {block[0]}"
        elif not block["text"].startswith(SERVER):
            result = subprocess.run(
                ["bash", "-e", "-c", shrink(block["text"])],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                check=False,
                **options,
            )
            shown = after["text"] if after and after["kind"] == "text" else ""
            yield block["text"], result, shown


def stumble(typed, result, shown):
    """How the result differs from what the page says, or nothing."""
    if result.returncode != next((STATUSES[sign] for sign in STATUSES if sign in shown), 0):
        return f"{typed} ended with status {result.returncode}:\n{result.stdout}"
    missing = missing_lines(shown, result.stdout)
    return f"{typed} did not print {missing[0]!r}:\n{result.stdout}" if missing else ""


if __name__ == "__main__":
    stumbles = 0
    for step in follow(sys.argv[1]):
        fault = stumble(*step)
        stumbles += bool(fault)
        print(f"STUMBLE: {fault}" if fault else f"$ {step[0]}{step[1].stdout}", flush=True)
    sys.exit(bool(stumbles))
