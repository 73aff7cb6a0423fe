"""The C runtime: what a character costs natively and as WebAssembly, and how it agrees with Python.

python -m benchmarks.native cost [--rig hero.glb]      needs cc, node and the ziglang package
python -m benchmarks.native actions [--rig hero.glb]
python -m benchmarks.native takes TAKE ... [--rig hero.glb]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from deepmimic.anim.bodies.measures import Measures
from deepmimic.anim.clip_sets import load_motions
from deepmimic.export.game_bundle import export_game_bundle
from deepmimic.runtime.bundle_file import load_bundle
from deepmimic.util.errors import InputError
from support.bodies import mannequin
from support.native import Game, Library, clip_bones, cost, stock_motion
from support.native_agreement import SCENES, action_gaps, finishes_in_c, finishes_in_python

DELAYS = (0.3, 0.2, 0.1, 0.0)


def costs(mapped, path: Path) -> None:
    print("ms an action, with the bones in and out twice")
    for name, web in (("native", False), ("WebAssembly", True)):
        print(name, cost(mapped, path, web))


def actions(game: Game, path: Path) -> None:
    bundle = load_bundle(path)
    print("The largest gap in an action: its median, 99th percentile and maximum over 300 actions")
    for scene in SCENES:
        runs = [
            action_gaps(Game(game.library, game.bundle), bundle, motion, scene, 100)
            for motion in (stock_motion(bundle.character, own) for own in ("walk", "run", "roll"))
        ]
        for column, name in enumerate(("inputs (deviations)", "places (m)", "root's speed (m/s)")):
            gaps = np.concatenate([run[column] for run in runs])
            print(
                f"{scene:6} {name:20}",
                *(f"{gap:9.1e}" for gap in np.percentile(gaps, [50, 99, 100])),
            )


def takes(game: Game, mapped, path: Path, files: list[Path]) -> None:
    bundle, rows = load_bundle(path), []
    for file in files:
        try:
            motion = load_motions(file, bundle.character)[0]
        except InputError:
            print(file.stem, "does not import without flags")
            continue
        rows.append([finishes_in_python(bundle, motion)])
        bones = clip_bones(mapped, motion, motion.length)
        for delay in DELAYS:
            game.library.character_set_delay(game.hero, delay)
            rows[-1].append(finishes_in_c(game, bones))
        print(file.stem, *map(int, rows[-1]), flush=True)
    python, *own = np.sum(rows, axis=0).tolist()
    print(
        f"Finished, of {len(rows)}: {python} in Python, and in C by delay",
        dict(zip(DELAYS, own, strict=True)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=["cost", "actions", "takes"])
    parser.add_argument("takes", nargs="*", type=Path)
    parser.add_argument("--rig", type=Path, help="(a plain figure of the stock humanoid's build)")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "hero.bundle")
        rig = given.rig or Path(mannequin(Measures(), Path(folder, "hero.glb")))
        mapped = export_game_bundle(rig, path)
        if given.what == "cost":
            return costs(mapped, path)
        library = Library(folder)
        game = Game(library, library.bundle(path.read_bytes()))
        return (
            actions(game, path)
            if given.what == "actions"
            else takes(game, mapped, path, given.takes)
        )


if __name__ == "__main__":
    main()
