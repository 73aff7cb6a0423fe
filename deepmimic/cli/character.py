"""`deepmimic character`."""

from collections.abc import Sequence

from deepmimic.anim.bodies.files import keyed
from deepmimic.anim.rig_bodies import CharacterOptions, run_fitting
from deepmimic.cli.help import COMMON, flags_in, page, sections
from deepmimic.cli.parsing import files_and_flags, table
from deepmimic.util.errors import InputError, brief, say

HELP = page(
    "character RIG [-o CHARACTER.txt]",
    """Fits a simulated body to the bones and the skin of your rig, and prints its measures. RIG is a
    GLB, glTF, VRM, FBX or BVH file. Other commands take the rig itself as --character_files, so save
    the body only if you want to edit it.""",
    ["hero.glb", "hero.glb --height 1.6 -o hero.txt"],
    sections(flags_in(CharacterOptions), {COMMON: "output height"}),
)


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
