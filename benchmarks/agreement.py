"""How closely the vector engine follows PyBullet, under the shipped policies.

    python -m benchmarks.agreement [SKILL ...]

One step: the worst joint's gap after an action from PyBullet's own state. Whole episodes: the
return in each engine, from the same starts.
"""

import sys

import numpy as np

from support.agreement import compare


def main() -> None:
    for skill in sys.argv[1:] or ("walk", "spinkick", "cartwheel", "roll", "backflip"):
        record, bullet, vector = compare(skill, episodes=24, seconds=10)
        flight = f"{np.median(record.flight):.0e}" if len(record.flight) > 20 else "-"
        print(
            f"{skill}: median gap {flight} rad in flight and {np.median(record.contact):.0e} in contact "
            f"(90th percentile {np.percentile(record.contact, 90):.0e}); "
            f"return {vector:.3f}, in PyBullet {bullet:.3f}"
        )


if __name__ == "__main__":
    main()
