"""Draw the README's first animation: `python -m scripts.readme_pictures CHARACTER.glb`.

The character is the mannequin of Quaternius's Universal Animation Library, with its take Walk_Loop.
"""

import sys
from pathlib import Path

import deepmimic

PICTURES, SIZE = Path("docs/pictures"), (360, 240)


def main() -> None:
    hit = {
        "take": "Walk_Loop",
        "extend": 2.7,
        "hit": [(0.7, "chest", 330, 0, -120)],
        "view": (60, 12),
    }
    deepmimic.simulate(sys.argv[1], video=PICTURES / "hit.gif", size=SIZE, **hit)


if __name__ == "__main__":
    main()
