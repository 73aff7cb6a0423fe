"""The names by which a user picks parts of the figure."""

from deepmimic.anim.retarget.pipeline import Alignment
from deepmimic.anim.retarget.roles import LIMB_JOINTS, LIMBS, ROLES
from deepmimic.util.errors import InputError, brief, suggestion

_BONES = {"leg": ("thigh", "shin", "foot"), "arm": ("upper_arm", "forearm", "hand")}
# The role at which each bone begins.
BONES = {role: role for role in ROLES[:3]} | {
    f"{side}_{bone}": f"{side}_{joint}"
    for side, kind in LIMBS
    for bone, joint in zip(_BONES[kind], LIMB_JOINTS[kind], strict=True)
}
_LIMBS = {
    f"{side}_{kind}": [f"{side}_{joint}" for joint in LIMB_JOINTS[kind]] for side, kind in LIMBS
}
_ARMS, _LEGS = (_LIMBS[f"right_{kind}"] + _LIMBS[f"left_{kind}"] for kind in ("arm", "leg"))
GROUPS = _LIMBS | {
    "arms": _ARMS,
    "legs": _LEGS,
    "upper_body": ["chest", "head", *_ARMS],
    "all": list(ROLES),
}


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
    word = name.strip().lower().replace(" ", "_").replace("-", "_")
    if word in GROUPS:
        return GROUPS[word]
    if word in BONES or word in ROLES:
        return [BONES.get(word, word)]
    bones = {own.lower(): joint for joint, own in enumerate(alignment.rig.names) if own}
    bones = {own.rpartition(":")[2]: joint for own, joint in bones.items()} | bones
    if name.lower() in bones:
        return [owner(alignment, bones[name.lower()])]
    raise InputError(
        f"{alignment.rig.source}: --{flag} names no part with {brief(name)}."
        f"{suggestion(name, [*filter(None, alignment.rig.names), *BONES, *GROUPS])} "
        f"Parts are {', '.join([*BONES, *GROUPS])}, and the rig's own bones."
    )
