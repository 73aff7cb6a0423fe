"""Draw the tutorials' pictures: `python -m scripts.tutorial_pictures FOLDER`.

The tutorials must have been followed in that folder. A picture whose source is not there is left as it is.
"""

import sys
from pathlib import Path

import imageio_ffmpeg
from PIL import Image

from support.sites import Visit, chromium, served

PICTURES, TILE = Path("docs/pictures"), (160, 240)
# Each picture's video, its frames, and where the figure is across them, as a share of their width.
STRIPS = {
    "shove": ("shoved.mp4", [20, 32, 40, 48, 62, 110], 0.785),
    "reward": ("raised.mp4", [0, 6, 12, 30, 50, 70], 0.5),
    "robot": ("wave.mp4", [0, 70, 90, 115, 135, 260], 0.5),
}


def _strip(video: Path, frames: list[int], middle: float) -> Image.Image:
    reader = imageio_ffmpeg.read_frames(str(video))
    width, height = next(reader)["size"]
    half = height * TILE[0] / TILE[1] / 2
    box = middle * width - half, 0, middle * width + half, height
    strip = Image.new("RGB", (TILE[0] * len(frames), TILE[1]))
    for number, pixels in enumerate(reader):
        if number in frames:
            tile = Image.frombytes("RGB", (width, height), pixels).resize(TILE, box=box)
            strip.paste(tile, (TILE[0] * frames.index(number), 0))
    return strip


def _game(site: Path) -> None:
    with served(site) as address, chromium() as browser:
        visit = Visit(browser, address + "game.html", 816, 460)
        visit.page.wait_for_load_state("networkidle")
        visit.advance(4)
        visit.page.screenshot(path=PICTURES / "tutorial_game.jpg", quality=85)


def main() -> None:
    folder = Path(sys.argv[1])
    for name, (video, frames, middle) in STRIPS.items():
        if (folder / video).exists():
            picture = _strip(folder / video, frames, middle)
            picture.save(PICTURES / f"tutorial_{name}.jpg", quality=85)
    if (folder / "site/game.html").exists():
        _game(folder / "site")


if __name__ == "__main__":
    main()
