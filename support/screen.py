"""Looking at a virtual screen."""

import numpy as np
from PIL import ImageGrab


def screen_shows_character_and_reference():
    red, green, blue = np.array(ImageGrab.grab().convert("RGB"), int).transpose(2, 0, 1)
    return (red - blue > 60).sum() > 2000 and ((green - red > 20) & (green - blue > -5)).sum() > 100
