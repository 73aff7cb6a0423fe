"""What the readers of robots' files return."""

from dataclasses import dataclass, field

from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Body
from deepmimic.anim.characters.changes import Changes
from deepmimic.anim.robot import Link, Visual

GREY = (0.7, 0.7, 0.7, 1.0)
DRAWN_MESHES = (".stl", ".obj")
JointValues = dict[str, float]  # By the keys of a settings file's `Joints`.


@dataclass
class RobotFile:
    """The bodies and links lack whatever a settings file may set. That is in `stated`."""

    bodies: list[Body] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    stated: dict[int, JointValues] = field(default_factory=dict)  # For each hinge's body.
    posed: set[int] = field(default_factory=set)  # Those whose default angle any file states.
    root_rotation: Rotation = field(default_factory=Rotation.identity)  # In the file's world.
    visuals: list[Visual] = field(default_factory=list)
    changes: Changes = field(default_factory=Changes)
