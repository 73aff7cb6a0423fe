"""Exported characters on the page's own code, in node: `python -m benchmarks.web hero.glb ...`.

Each plays all its takes through three.js's mixer, is steered, has balls thrown at it and crosses the level.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from deepmimic.export.web.site import export_site
from support.sites import trials

COLUMNS = (
    "Character", "Frames a second", "Assist", "Takes with no fall", "Their pose error, of its height",
    "Steered with no fall", "With no assist to run", "Light balls stood", "Stagger",
    "Heavy balls that fell it", "Got up", "Crossings of the level",
)  # fmt: skip


def share(flags):
    flags = list(flags)
    return f"{sum(flags)} of {len(flags)}"


def cells(found):
    errors = [take["error"] for take in found["takes"] if not take["fell"]]
    staggers = [ball["stagger"] for ball in found["light"] if not ball["fell"]]
    return (
        share(not take["fell"] for take in found["takes"]),
        f"{100 * np.median(errors or np.nan):.1f} %",
        *("no" if found[name]["fell"] else "yes" for name in ("steering", "unhelpedSteering")),
        share(not ball["fell"] for ball in found["light"]),
        f"{100 * np.median(staggers or np.nan):.0f} cm",
        share(ball["fell"] for ball in found["heavy"]),
        share(ball["stands"] for ball in found["heavy"] if ball["fell"]),
        share(not crossing["fell"] for crossing in found["level"]),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--rates", nargs="+", type=int, default=[30, 60, 144])
    parser.add_argument("--assists", nargs="+", type=float, default=[None], help="(the page's)")
    options = parser.parse_args()
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    falls = []
    for file in options.files:
        with tempfile.TemporaryDirectory() as site:
            export_site(file, Path(site))
            for assist in options.assists:
                for rate in options.rates:
                    found = trials(site, rate=rate, assist=assist)
                    print(
                        f"| {file.stem} | {rate} | {found['assist']:g} |",
                        " | ".join(cells(found)),
                        "|",
                    )
                    names = ", ".join(take["name"] for take in found["takes"] if take["fell"])
                    falls.append(f"{file.stem}, {rate}, {found['assist']:g}: {names}")
    print("\nTakes in which it fell:", *falls, sep="\n")


if __name__ == "__main__":
    main()
