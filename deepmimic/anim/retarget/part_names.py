"""The names by which a user picks parts of a humanoid."""

from deepmimic.anim.retarget.roles import LIMB_JOINTS, LIMBS, ROLES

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


def named_roles(name: str) -> list[str]:
    """For a group, a bone or a role, in any case. Empty for any other name."""
    word = name.strip().lower().replace(" ", "_").replace("-", "_")
    return GROUPS.get(word) or ([BONES.get(word, word)] if word in BONES or word in ROLES else [])


def moving_roles(roles: list[str]) -> list[str]:
    """Those whose strength is meant. The pelvis hangs from no joint, so its strength is that of the hips."""
    hips = ["right_hip", "left_hip"] * ("pelvis" in roles)
    return [*(role for role in roles if role != "pelvis"), *hips]
