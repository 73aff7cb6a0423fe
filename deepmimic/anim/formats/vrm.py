"""VRM's map from the parts of a humanoid to a file's nodes."""

from deepmimic.anim.formats.gltf_file import GltfFile

ANIMATION = "VRMC_vrm_animation"
# Version 0 names a thumb's first two bones as it does a finger's.
_THUMBS = {"ThumbProximal": "ThumbMetacarpal", "ThumbIntermediate": "ThumbProximal"}


def vrm_bones(file: GltfFile) -> dict[str, int]:
    """Nodes by the names of version 1. It is empty for a plain glTF."""
    extensions = file.content.get("extensions", {})
    for name in ("VRMC_vrm", ANIMATION, "VRM"):
        bones = extensions.get(name, {}).get("humanoid", {}).get("humanBones")
        if isinstance(bones, list):
            renamed = {
                side + old: side + new for side in ("left", "right") for old, new in _THUMBS.items()
            }
            return {renamed.get(bone["bone"], bone["bone"]): bone["node"] for bone in bones}
        if bones:
            return {key: bone["node"] for key, bone in bones.items()}
    return {}
