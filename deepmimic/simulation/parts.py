"""The parts of a rig that a user names."""

from deepmimic.anim.retarget.part_names import BONES, GROUPS, named_roles
from deepmimic.anim.retarget.pipeline import Alignment
from deepmimic.util.errors import InputError, brief, suggestion


def owner(alignment: Alignment, joint: int) -> str:
    """The role of the simulated body that a joint of the rig moves with."""
    rig, roles = alignment.rig, alignment.joints
    by_joint = {own: role for role, own in roles.items()}
    for role in ("head", "chest"):  # The joints of a neck and a spine bend with what they carry.
        line = rig.ancestry(roles[role]) if role in roles else []
        base = max((at for at, own in enumerate(line[:-1]) if own in by_joint), default=len(line))
        by_joint |= dict.fromkeys(line[base + 1 :], role)
    return next((by_joint[own] for own in rig.ancestry(joint)[::-1] if own in by_joint), "pelvis")


def roles_of(name: str, alignment: Alignment, flag: str) -> list[str]:
    """For one of our names, or that of a bone of the rig, in any case."""
    if roles := named_roles(name):
        return roles
    bones = {own.lower(): joint for joint, own in enumerate(alignment.rig.names) if own}
    bones = {own.rpartition(":")[2]: joint for own, joint in bones.items()} | bones
    if name.lower() in bones:
        return [owner(alignment, bones[name.lower()])]
    raise InputError(
        f"{alignment.rig.source}: --{flag} names no part with {brief(name)}."
        f"{suggestion(name, [*filter(None, alignment.rig.names), *BONES, *GROUPS])} "
        f"Parts are {', '.join([*BONES, *GROUPS])}, and the rig's own bones."
    )
