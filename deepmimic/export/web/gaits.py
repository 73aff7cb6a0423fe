"""The takes with which the page's character stands, walks and runs."""

import re
from collections.abc import Sequence

from deepmimic.anim.bodies.layout import stock_humanoid
from deepmimic.anim.bodies.transfer import on_body
from deepmimic.anim.character import Character
from deepmimic.anim.editing import close_seam, resample
from deepmimic.anim.motion import Motion, read_clip
from deepmimic.util.resources import find

RATE = 30  # Of the built-in takes.
# The words that name each gait, with the most fitting first.
GAITS = {
    "idle": ("idle", "stand", "standing"),
    "walk": ("walk", "walking"),
    "run": ("run", "running", "jog", "jogging", "sprint", "sprinting"),
}
_STOCK_CLIPS = {"idle": "stand", "walk": "walk", "run": "run"}
_CYCLE_WORDS = {"loop", "cycle"}
_PLAIN_WORDS = {"fwd", "forward", "forwards", "f", "in", "place", "inplace", "rm", *_CYCLE_WORDS}
# A take with one of these does something else as well.
_OTHER_MOTION = re.compile(
    r"back.*|bwd|left|right|[lrb]|strafe.*|side.*|turn.*|start|stop|end|enter|exit|to|up|down|stairs?|"
    r"crouch.*|crawl.*|sit.*|kneel.*|lie|lying|prone|sleep.*|swim.*|jump.*|fall.*|fly.*|levitate|hang.*|"
    r"climb.*|death|die|hit|attack.*|roll|slide|pose"
)


def _words(name: str) -> list[str]:
    own = name.rpartition("|")[2]
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", own)]


def take_for(gait: str, names: Sequence[str]) -> int | None:
    """The take whose name says that gait and least else."""
    ranks = {}
    for index, words in enumerate(map(_words, names)):
        naming = [rank for rank, word in enumerate(GAITS[gait]) if word in words]
        # A last letter numbers the variants, as in Walking_A.
        words = words[:-1] if words[-1:] == ["b"] else words
        moves = {word for other in ("walk", "run") if other != gait for word in GAITS[other]}
        if naming and not any(map(_OTHER_MOTION.fullmatch, words)) and moves.isdisjoint(words):
            more = [word for word in words if word not in _PLAIN_WORDS and len(word) > 1]
            ranks[index] = len(more), naming[0], _CYCLE_WORDS.isdisjoint(words), names[index]
    return min(ranks, key=ranks.__getitem__, default=None)


def stock_cycle(gait: str, character: Character) -> Motion:
    """One cycle of the stock humanoid's gait, on another body."""
    stock = stock_humanoid()
    clip = read_clip(find(f"humanoid3d_{_STOCK_CLIPS[gait]}.txt", "motions"), stock)
    return on_body(character, resample(stock, close_seam(stock, clip), RATE))
