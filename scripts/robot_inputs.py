"""Write the tables of an exported policy's inputs into `docs/robot_export.md`, from the layout itself.

python -m scripts.robot_inputs
"""

import re
from pathlib import Path

from deepmimic.anim.robot import Mechanics
from deepmimic.deployment.terms import BEYONDMIMIC_TERMS, UNITREE_NAMES, layout
from deepmimic.deployment.unitree_robots import G1_MOTORS
from deepmimic.export import walking
from deepmimic.runtime.inputs.robot_codings import ESTIMATED
from deepmimic.runtime.references.gait_reference import MEMORY_SECONDS
from deepmimic.util.files import write_text

PAGE = Path(__file__).parents[1] / "docs/robot_export.md"
_ONBOARD = [name for name in BEYONDMIMIC_TERMS if name not in ESTIMATED]
# Each term's length of history, by the name that marks the table in the page.
TABLES = {
    "robot-v1": dict.fromkeys(BEYONDMIMIC_TERMS, 1),
    "robot-onboard-v1": dict.fromkeys(_ONBOARD, 1),
    "unitree": {UNITREE_NAMES.get(name, name): 1 for name in _ONBOARD},
    "walking": walking.histories(round(MEMORY_SECONDS * Mechanics.actions_per_second)),
}


def table(histories: dict[str, int]) -> str:
    lines = ["| Term | Place | Size | Unit | Axes | What it is |", "|---|---|---|---|---|---|"]
    for row in layout(histories, len(G1_MOTORS)):
        last = row["start"] + row["size"] * row["history"] - 1
        size = f"{row['history']} × {row['size']}" if row["history"] > 1 else row["size"]
        cells = f"`{row['name']}`", f"{row['start']} to {last}", size
        cells += row["unit"], row["axes"], row["meaning"]
        lines.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join(lines)


def with_tables(page: str) -> str:
    """Each `<!-- inputs: NAME -->` is followed by its table."""
    pattern = r"(<!-- inputs: ([\w-]+) -->\n\n)(?:\|.*\n)*"
    return re.sub(pattern, lambda found: f"{found[1]}{table(TABLES[found[2]])}\n", page)


if __name__ == "__main__":
    write_text(PAGE, with_tables(PAGE.read_text(encoding="utf-8")))
