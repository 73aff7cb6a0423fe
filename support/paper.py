"""The published figures of the stock skills."""

# Peng et al. 2018, Tables 2 and 6: return, million samples, pushes forward / sideways in newtons.
# Pose errors in metres are from Table 3 of Peng et al. 2021.
PAPER = {
    "walk": (0.985, 61, "0.018", "240 / 300"),
    "run": (0.951, 53, "0.028", "720 / 300"),
    "jump": (0.947, 86, "0.033", ""),
    "crawl": (0.932, 68, "0.044", ""),
    "roll": (0.735, 81, "0.072", ""),
    "kick": (0.854, 50, "", ""),
    "punch": (0.812, 60, "", ""),
    "spin": (0.664, 191, "0.063", ""),
    "spinkick": (0.748, 67, "0.042", "690 / 600"),
    "cartwheel": (0.804, 51, "0.039", "200 / 470"),
    "backflip": (0.729, 72, "0.076", "440 / 100"),
    "dance_a": (0.863, 67, "", ""),
    "dance_b": (0.822, 79, "", ""),
    "getup_faceup": (0.838, 66, "", ""),
    "getup_facedown": (0.885, 49, "", ""),
}
# The return on each course, and millions of samples. The stairs are Atlas's.
COURSES = {
    "obstacles": (0.285, 466),
    "gaps": (0.65, 265),
    "beam": (0.439, 124),
    "stairs": (0.808, 174),
}
