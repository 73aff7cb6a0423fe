"""What the readers of robots' files return."""

from dataclasses import dataclass, field

from deepmimic.anim.character import Body
from deepmimic.anim.characters.changes import Changes
from deepmimic.anim.robot import Link, Visual

GREY = (0.7, 0.7, 0.7, 1.0)
DRAWN_MESHES = (".stl", ".obj")


@dataclass
class RobotFile:
    """A gain or a limit that the file does not state is zero."""

    bodies: list[Body] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    visuals: list[Visual] = field(default_factory=list)
    changes: Changes = field(default_factory=Changes)
