"""Labels and arrows, drawn flat over a picture of (height, width, 3) bytes, so that nothing hides them."""

import functools

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from deepmimic.render.camera import projected
from deepmimic.util.arrays import Array

INK, WHITE, FLASH = (44, 52, 64), (255, 255, 255), (232, 36, 36)
SAMPLES = 3  # Along each side of a pixel, as Pillow's shapes have hard edges.
# An arrow's outline, back from its tip and aside, in its lengths.
_ARROW = np.array(
    [0, 0.36 + 0.2j, 0.36 + 0.075j, 1 + 0.075j, 1 - 0.075j, 0.36 - 0.075j, 0.36 - 0.2j]
)


def _lay(picture: Array, sprite: Image.Image, left: int, top: int) -> None:
    """The part of an RGBA sprite that is within the picture."""
    x, y = max(left, 0), max(top, 0)
    part = picture[y : max(top + sprite.height, 0), x : max(left + sprite.width, 0)]
    if part.size:
        patch = Image.fromarray(part)
        patch.paste(sprite, (left - x, top - y), sprite)
        part[:] = patch


@functools.cache
def _label(text: str, height: int) -> Image.Image:
    tall = SAMPLES * height
    font = ImageFont.load_default(0.66 * tall)
    sprite = Image.new("RGBA", (round(font.getlength(text)) + tall, tall), (*INK, 0))
    pen = ImageDraw.Draw(sprite)
    pen.rounded_rectangle((0, 0, sprite.width - 1, tall - 1), tall / 2, (*INK, 215))
    pen.text((sprite.width / 2, 0.74 * tall), text, WHITE, font, "ms")
    return sprite.reduce(SAMPLES)


def write_label(picture: Array, text: str) -> None:
    """In the upper left corner."""
    height = max(len(picture) // 18, 16)
    _lay(picture, _label(text, height), height // 2, height // 2)


def draw_hit(picture: Array, camera: Array, point: Array, force: Array, age: float) -> None:
    """An arrow along `force` that ends at `point`, and a ring that grows as `age` goes from 0 to 1."""
    length, way = 0.17 * len(picture), force / (np.linalg.norm(force) + 1e-30)
    tip, ahead = projected(np.array([point, point + 1e-3 * way]), camera)
    # As long as the force is across the view. One along the view leaves only the ring.
    slant = complex(*(ahead[:2] / ahead[2] - tip[:2] / tip[2]))
    slant *= tip[2] * np.linalg.norm(camera[1]) / 1e-3
    reach = round(1.25 * length) + 2
    sprite = Image.new("RGBA", (2 * SAMPLES * reach,) * 2, (*WHITE, 0))
    pen, middle, length = ImageDraw.Draw(sprite), SAMPLES * reach, SAMPLES * length
    radius, line = (0.1 + 0.2 * age) * length, max(round(0.02 * length), 1)
    ring = [middle - radius] * 2 + [middle + radius] * 2
    pen.ellipse(ring, outline=(*WHITE, round(255 * (1 - 0.7 * age))), width=2 * line)
    if abs(slant) > 0.1:
        outline = -length * slant / abs(slant) * _ARROW * min(0.5 + abs(slant), 1)
        corners = [(middle + spot.real, middle + spot.imag) for spot in outline]
        pen.polygon(corners, FLASH, WHITE, line)
    x, y = np.rint(tip[:2] / tip[2]).astype(int)
    _lay(picture, sprite.reduce(SAMPLES), x - reach, y - reach)
