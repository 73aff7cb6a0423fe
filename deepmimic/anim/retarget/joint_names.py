"""What a joint's name says of the part that it belongs to. Each pattern is for `named`."""

import re

# The long bones of each limb, and the parts that only lie on or near one.
BONE_WORDS = {
    "leg": "leg|thigh|femur|knee|shin|calf|tibia|腿|ひざ|膝",
    "arm": "arm(?!ature)|humerus|elbow|radius|腕|臂|ひじ|肘",
}
NEARBY_WORDS = {
    "leg": "hip|ankle|foot|toe|足|脚",
    "arm": "shoulder|shldr|wrist|hand|clavicle|collar",
}
TOP_WORDS = (
    "thigh|femur|humerus|up(per)?.?(arm|leg)|(left|right|^|[^a-z])(?<!fore.)(?<!lower.)arm(?!ature)"
)
MIDDLE_WORDS = "knee|shin|calf|tibia|elbow|radius|(fore|low|lower).?(arm|leg)|ひざ|膝|ひじ|肘"
END_WORDS = "(hand|wrist|foot|ankle|手首|足首)(?!.*(index|middle|ring|pinky|thumb|finger))"
# An animator's handles, and what hangs on a figure.
NO_LIMB_WORDS = (
    r"control|ctrl|pole|target|effector|(?<![a-z])(ik|fk|mch)(?![a-z])|(?-i:[a-z][IF]K)"
    r"|hair|skirt|wing|cape|coat|cloth|sleeve|armou?r|髪"
)
SIDE_WORDS = {
    "right": r"right|右|(?-i:(?<![A-Za-z])[Rr](?![a-z])|(?<![A-Za-z])r(?=[a-z]{3}))",
    "left": r"left|左|(?-i:(?<![A-Za-z])[Ll](?![a-z])|(?<![A-Za-z])l(?!eg|ow)(?=[a-z]{3}))",
}


def named(name: str, words: str) -> bool:
    """Whether a name matches a pattern, in any case."""
    return bool(re.search(words, name, re.IGNORECASE))
