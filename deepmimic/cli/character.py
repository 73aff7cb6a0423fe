"""`deepmimic character`."""

from collections.abc import Sequence

from deepmimic.anim.bodies.files import keyed
from deepmimic.anim.rig_bodies import CharacterOptions, run_fitting
from deepmimic.cli.parsing import files_and_flags, table
from deepmimic.util.errors import InputError, brief, say
from deepmimic.util.options import describe

HELP = f"""usage: deepmimic character RIG [-o CHARACTER.txt]

Fits a body to the bones and the skin of a GLB, glTF, VRM, FBX or BVH file, and prints its measures.
--character_files takes the rig itself, or the file that this saves for you to edit.

{describe(CharacterOptions)}"""
EXAMPLES = ["take.bvh --mapping mapping.json --height 1.6 -o hero.txt"]


def run(words: Sequence[str]) -> int:
    files, arguments = files_and_flags(words)
    if len(files) != 1:
        raise InputError(f"character takes one rig's file, but got {brief(files)}")
    fitted, output = run_fitting(files[0], arguments)
    mass = sum(body.mass for body in fitted.character.bodies)
    rows = [[key, f"{metres:.3f} m"] for key, metres in keyed(fitted.measures).items()]
    lines = [
        f"{fitted.measures.height:.2f} m tall, and {mass:.0f} kg",
        *fitted.remarks,
        table(rows),
    ]
    say("\n".join([*lines, *[f"Wrote {output}"] * bool(output)]))
    return 0
