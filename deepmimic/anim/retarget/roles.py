"""The parts that a humanoid's joints play, and mapping files that name them."""

from pathlib import Path

from deepmimic.anim.formats.rig import Rig
from deepmimic.util.errors import InputError, brief, suggestion
from deepmimic.util.json_file import Fields, read_json

SIDES = ("right", "left")
LIMB_JOINTS = {"leg": ("hip", "knee", "ankle"), "arm": ("shoulder", "elbow", "wrist")}
LIMBS = [(side, kind) for kind in LIMB_JOINTS for side in SIDES]
ROLES = (
    "pelvis",
    "chest",
    "head",
    *(f"{side}_{part}" for side, kind in LIMBS for part in LIMB_JOINTS[kind]),
)
Roles = dict[str, int]  # The joint that plays each part. Only the head may be missing.
_VRM_PARTS = {
    "hip": "UpperLeg", "knee": "LowerLeg", "ankle": "Foot", "shoulder": "UpperArm", "elbow": "LowerArm",
    "wrist": "Hand",
}  # fmt: skip
VRM_NAMES = {"head": "head"} | {
    f"{side}_{part}": side + name for side in SIDES for part, name in _VRM_PARTS.items()
}


def limb(roles: Roles, side: str, kind: str) -> list[int]:
    """The three joints of a "leg" or an "arm", from the trunk outwards."""
    return [roles[f"{side}_{part}"] for part in LIMB_JOINTS[kind]]


def stated_roles(rig: Rig, mapping: Path | None) -> Roles:
    """Those that the rig's file gives, and over them those of a mapping file."""
    own = {role: rig.humanoid[name] for role, name in VRM_NAMES.items() if name in rig.humanoid}
    return own | (_read_mapping(mapping, rig) if mapping else {})


def is_mapping(fields: Fields) -> bool:
    return bool(fields.content) and all(key.lower() in ROLES for key in fields.content)


def _read_mapping(path: Path, rig: Rig) -> Roles:
    """The roles that a JSON file gives to joints of the rig, by name in any case."""
    fields = read_json(path)
    fields.allow_only(ROLES)
    joints = {name.lower(): joint for joint, name in enumerate(rig.names) if name}
    names = {role: fields.text(role).strip() for role in ROLES if role in fields}
    for role, name in names.items():
        if name.lower() not in joints:
            nearest = suggestion(name, filter(None, rig.names))
            raise InputError(f"{path}, {role}: {rig.source} has no joint {brief(name)}.{nearest}")
    return {role: joints[name.lower()] for role, name in names.items()}
