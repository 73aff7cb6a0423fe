"""The body that fits a rig, and reading a character from any kind of file."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from deepmimic.anim.bodies.builder import MeasuredBody, build_body
from deepmimic.anim.bodies.files import keyed, read_body, write_body
from deepmimic.anim.bodies.measures import Measures
from deepmimic.anim.character import Character
from deepmimic.anim.characters.changes import note_once
from deepmimic.anim.characters.load import (
    MJCF_SUFFIXES,
    is_robot,
    load_character,
    load_robot,
    with_controller,
)
from deepmimic.anim.formats.choice import Choice
from deepmimic.anim.formats.registry import is_capture, read_figure, read_rig
from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.motion import MEASURES
from deepmimic.anim.retarget.limb_search import find_roles
from deepmimic.anim.retarget.overrides import UnclearCapture
from deepmimic.anim.retarget.rig_measures import metres_of, rests_standing, rig_measures
from deepmimic.anim.retarget.robot.standing import with_standing_pose
from deepmimic.anim.retarget.roles import Roles, stated_roles
from deepmimic.util.arguments import Arguments, from_values
from deepmimic.util.errors import InputError, program
from deepmimic.util.files import File
from deepmimic.util.json_file import read_json
from deepmimic.util.options import (
    Group,
    check_keys,
    destination,
    existing,
    fields_of,
    number,
    option,
    read_options,
)
from deepmimic.util.protection import protecting_inputs
from deepmimic.util.resources import find

DIGITS = 4  # Of a measure in metres. A saved body is then the very one that its rig gives.


@dataclass(frozen=True)
class CharacterOptions(Group):
    HEADING = "Fitting the body"

    output: Path | None = option(
        None, destination, "Save the body as a character file, whose name ends in .txt or .json."
    )
    height: float | None = option(
        None, number(0.2, 20), "The figure's height in metres (default: the file's)."
    )
    mapping: Path | None = option(
        None,
        existing("motions"),
        "A JSON file that says which of the rig's bones is the left knee, the head and so on.",
    )


class RigBody(NamedTuple):
    character: MeasuredBody
    rig: Rig
    roles: Roles  # The rig's joint for each role. `PoseFitter(character).roles` has the bodies.
    metres: float  # The body's, for each unit of the rig.

    @property
    def measures(self) -> Measures:
        return Measures(*self.character.measures)

    @property
    def remarks(self) -> list[str]:
        """A line if the body is not as large as the file says."""
        stated, height = self.rig.metres, self.measures.height
        if not stated or abs(stated / self.metres - 1) < 1e-3:
            return []
        own = height * stated / self.metres
        return [f"size: the figure is {own:.3g} m tall in its file, and {height:.3g} m here"]


def body_of(rig: Rig, roles: Roles, height: float | None = None) -> RigBody:
    """`height` is in metres, from the soles to the top of the head."""
    measures = rig_measures(rig, roles)
    metres = height / measures.height if height else metres_of(rig, measures)
    rounded = Measures(*(round(value, DIGITS) for value in measures.scaled(metres)))
    return RigBody(build_body(rounded, rig.source), rig, roles, metres)


def _figure(path: Path, mapping: Path | None) -> tuple[Rig, Roles]:
    """Its rest pose; or its first take, if it has no such pose that stands."""
    figure, failure = read_figure(path), None
    try:
        roles = find_roles(figure, stated_roles(figure, mapping), [])
        if rests_standing(figure, roles):
            return figure, roles
    except InputError as error:
        failure = error
    try:
        take = read_rig(path, Choice(take="0"))
    except InputError:
        if failure:
            raise failure from None
        return figure, roles
    return take, find_roles(take, stated_roles(take, mapping), [])


def fit_body(path: Path, mapping: Path | None = None, height: float | None = None) -> RigBody:
    """For a GLB, glTF, VRM, FBX or BVH file, which need hold no take. `mapping` names its joints."""
    try:
        return body_of(*_figure(path, mapping), height)
    except UnclearCapture as doubt:
        raise InputError(
            f"{path}: {doubt}. If it is a humanoid, name its joints in a mapping file for "
            f"`{program()} character --mapping`."
        ) from None


@protecting_inputs()
def run_fitting(name: str, arguments: Arguments) -> tuple[RigBody, Path | None]:
    """The body, and the file that it was saved as."""
    check_keys(arguments, fields_of(CharacterOptions))
    options = read_options(CharacterOptions, arguments)
    if options.output and options.output.suffix.lower() not in (".txt", ".json"):
        raise options.error("output", "must end in .txt or .json")
    fitted = fit_body(find(name, "characters"), options.mapping, options.height)
    if options.output:
        write_body(fitted.measures, options.output)
    return fitted, options.output


def fit_character(
    rig: File,
    output: File | None = None,
    *,
    height: float | None = None,
    mapping: File | None = None,
) -> dict[str, float]:
    """Fit a body to a rig, as `deepmimic character` does, and save it if there is an `output`.

    Returns its measures in metres, by their keys in a character file. Raises `InputError` for bad input.
    """
    flags = {"output": output, "height": height, "mapping": mapping}
    return keyed(run_fitting(str(Path(rig)), from_values(flags, "fit_character"))[0].measures)


def read_character_file(
    path: Path, controller: Path | None = None, plain_urdf: bool = False
) -> Character:
    """As `load_character`, and also from a rig or a file of measures. A robot gets a pose to stand in."""
    if is_capture(path):
        fitted = fit_body(path)
        for line in fitted.remarks:
            note_once(f"{path}: {line}. `{program()} character --height` sets another.")
        return with_controller(fitted.character, controller)
    is_json = path.suffix.lower() not in (".urdf", *MJCF_SUFFIXES)
    if is_json and MEASURES in (fields := read_json(path)):
        return with_controller(read_body(fields), controller)
    if not controller and is_robot(path, None, plain_urdf):
        return with_standing_pose(*load_robot(path))
    return load_character(path, controller, plain_urdf)
