"""Whether the settings name a robot, which brings its own recipe and rates."""

from deepmimic.anim.character import Character
from deepmimic.anim.characters.load import is_robot, load_character
from deepmimic.config.schema import STORED
from deepmimic.config.sources import value_of
from deepmimic.models.model_file import Model
from deepmimic.util.arguments import Arguments


def has_no_robot(model: Model | None) -> bool:
    """A URDF stays for such a model the plain character that it was trained on."""
    return model is not None and not (model.character and model.character.robot)


def named_robot(arguments: Arguments, stored: Model | None) -> Character | None:
    """The character, if it is one."""
    if (path := value_of(arguments, "character_files")) == STORED:
        return stored.character if stored and not has_no_robot(stored) else None
    source = path, value_of(arguments, "char_ctrl_files"), has_no_robot(stored)
    return load_character(*source) if path and is_robot(*source) else None
