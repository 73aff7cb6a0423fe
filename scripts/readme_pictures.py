"""Draw the README's animations: `python -m scripts.readme_pictures`."""

import tempfile
from pathlib import Path

import deepmimic
from deepmimic.cli.main import main as command
from support.motion_faults import spoil

PICTURES, SIZE = Path("docs/pictures"), (360, 240)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        clean, spoiled = Path(scratch, "clean.bvh"), Path(scratch, "spoiled.bvh")
        # A clip of pybullet_data that the general policy never saw.
        command(["motion", "resample", "data/motions/walker/turn_left1.txt", "-o", str(clean)])
        spoil(clean, spoiled, lift=0.08, slide=0.006, degrees=2)
        deepmimic.simulate(spoiled, video=PICTURES / "before_and_after.gif", size=SIZE, max_time=0)
    flags = {"size": SIZE, "reference": "none", "seconds": 2.7}
    deepmimic.play("run_humanoid3d_cartwheel_args.txt", video=PICTURES / "banner.gif", **flags)


if __name__ == "__main__":
    main()
