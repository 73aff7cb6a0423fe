"""A picture of a clip: evenly spaced frames in a grid."""

import contextlib
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from deepmimic.anim.character import Character
from deepmimic.anim.editing import poses_at
from deepmimic.anim.motion import Motion
from deepmimic.render.bullet_renderer import open_renderer
from deepmimic.util.pictures import save_figure

ROWS, COLUMNS, SIDE = 2, 6, 240


def draw_contact_sheet(character: Character, motion: Motion, path: Path, subject: str) -> None:
    times = np.linspace(0, motion.length, ROWS * COLUMNS)
    figure = Figure(figsize=(COLUMNS * SIDE / 100, ROWS * SIDE / 100), dpi=100)
    cells = figure.subplots(ROWS, COLUMNS)
    figure.subplots_adjust(0, 0, 1, 1, 0.01, 0.01)
    renderer = open_renderer(character)
    with contextlib.closing(renderer):
        for cell, time, pose in zip(
            cells.flat, times, poses_at(character, motion, times), strict=True
        ):
            renderer.show(pose)
            cell.imshow(renderer.picture(SIDE, SIDE))
            cell.text(4, 16, f"{time:.2f} s")
            cell.set_axis_off()
    save_figure(figure, path, subject)
