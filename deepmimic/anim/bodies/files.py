"""A body's measures in character files, and in the clips that were made for it."""

import json
from pathlib import Path

from deepmimic.anim.bodies.builder import MeasuredBody, build_body
from deepmimic.anim.bodies.layout import has_humanoid_layout, stock_humanoid
from deepmimic.anim.bodies.measures import Measures
from deepmimic.anim.bodies.transfer import on_body
from deepmimic.anim.character import Character
from deepmimic.anim.characters.load import with_settings
from deepmimic.anim.motion import MAX_FILE_SIZE, MEASURES, Motion, clip_of, save_motion
from deepmimic.util.files import write_text
from deepmimic.util.json_file import Fields, read_json

VERSION = 5  # The earlier ones of character files name a URDF or a robot.
SHORTEST, LONGEST = 0.001, 20.0  # Metres.
_KEYS = [name.title().replace("_", "") for name in Measures._fields]


def keyed(measures: Measures) -> dict[str, float]:
    return dict(zip(_KEYS, measures, strict=True))


def _read_measures(fields: Fields) -> Measures:
    fields.allow_only(_KEYS)
    measures = Measures(
        *(
            fields.number(key, usual, min(usual, SHORTEST), LONGEST)
            for key, usual in keyed(Measures()).items()
        )
    )
    if measures.heel >= measures.foot_length:
        raise fields.error(
            "Heel" if "Heel" in fields else "FootLength", "such that Heel is under FootLength"
        )
    return measures


def read_body(fields: Fields) -> Character:
    """From a character file that has `Measures`."""
    fields.allow_only(["Version", MEASURES, "Mass", "Bodies"])
    fields.integer("Version", VERSION, VERSION, VERSION)
    mass = fields.number("Mass", low=0.1, high=1e5) if "Mass" in fields else None
    return with_settings(
        build_body(_read_measures(fields.child(MEASURES)), fields.place, mass), fields
    )


def write_body(measures: Measures, path: Path) -> None:
    content = {"Version": VERSION, MEASURES: keyed(measures), "Bodies": {}}
    write_text(path, json.dumps(content, indent=2) + "\n")


def _stated_body(fields: Fields) -> Character:
    if MEASURES in fields:
        return build_body(_read_measures(fields.child(MEASURES)), fields.place)
    return stock_humanoid()


def clip_owner(path: Path) -> Character:
    """The body whose measures a clip states, or else the stock humanoid."""
    return _stated_body(read_json(path, MAX_FILE_SIZE))


def read_clip_for(path: Path, character: Character) -> Motion:
    """A clip that states measures is that body's. To a measured body, any other is the stock humanoid's."""
    fields = read_json(path, MAX_FILE_SIZE)
    motion = clip_of(fields, character)
    if isinstance(character, MeasuredBody) or (
        MEASURES in fields and has_humanoid_layout(character)
    ):
        return on_body(character, motion, _stated_body(fields))
    return motion


def save_clip_of(character: Character, motion: Motion, path: Path) -> None:
    own = character.measures if isinstance(character, MeasuredBody) else None
    save_motion(motion, path, keyed(Measures(*own)) if own else None)
