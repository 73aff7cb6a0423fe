"""The tutorials' own code blocks, typed into a shell in an empty folder."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from deepmimic.util.resources import DATA
from support.helpers import ROOT, environment
from support.robot_runners import stored_g1
from support.sites import CHROMIUM, Visit, chromium, served
from support.tutorials import follow, missing_lines, stumble

TUTORIALS = ROOT / "docs/tutorials"
SMALL = {
    r"(max_samples[ =])\d+": r"\g<1>4096",
    r"(deepmimic play .*)": r"\1 --seconds 0.1",
    r"(--video \S+)( --size \d+ \d+)?": r"\1 --size 32 32",
    r"(deepmimic eval .*)": r"\1 --episodes 1 --seconds 0.5",
    "--num_workers 2": "--num_workers 1",
    r"(--format (beyondmimic|unitree))": r"\1 --trials 2",
    "cc -O2": "cc -O0",
}
_EXPOSE = """
  renderer.render = () => scene.updateMatrixWorld(); // Software rendering is slow.
  const crates = scene.children.filter((own) => own.geometry?.type === "BoxGeometry");
  Object.assign(window, { hero, model, crates });
</script>"""


def small(text):
    for pattern, replacement in SMALL.items():
        text = re.sub(pattern, replacement, text)
    return text


def followed(name, shrink=small):
    """All that the tutorial printed."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = ""
    for step in follow(TUTORIALS / f"{name}.md", shrink, env=environment() | {"PATH": path}):
        assert not (fault := stumble(*step)), fault
        printed += step[1].stdout
    return printed


def test_shown_output_must_be_printed_in_order_but_for_its_numbers():
    shown = "...\nreturn   0.95\nWrote a.glb\n"
    assert missing_lines(shown, "x\nreturn -1\ny\nWrote a.glb") == []
    assert missing_lines(shown, "return 1\nWrote b.glb") == ["Wrote a.glb"]
    assert missing_lines(shown, "Wrote a.glb\nreturn 1") == ["Wrote a.glb"]


def test_every_tutorial_is_followed_here():
    assert {page.stem for page in TUTORIALS.glob("*.md")} == {
        "animation",
        "game",
        "reward",
        "robot",
    }


def test_a_take_is_mended_shoved_and_knocked_down():
    followed("animation")
    written = {path.stem for path in Path().glob("*.glb")}
    assert written == {"mended", "pure", "shoved", "floored"}


@pytest.mark.skipif(not (CHROMIUM and shutil.which("cc")), reason="needs Chromium and cc")
def test_the_games_character_topples_the_crates_falls_and_gets_up():
    followed("game")
    game = Path("site/game.html")
    game.write_text(_EXPOSE.join(game.read_text().rsplit("</script>", 1)))
    with served("site") as address, chromium() as browser:
        visit = Visit(browser, address + "game.html", 320, 180)
        page = visit.page
        page.wait_for_function("window.hero", polling=50)
        visit.advance(7)
        assert page.evaluate("crates[2].position.y") < 1
        assert page.evaluate("model.position.z") > 2.5
        page.keyboard.press("Space")
        visit.advance(2)
        assert page.evaluate("hero.fallen")
        visit.advance(15)
        assert not page.evaluate("hero.fallen")
        assert visit.faults == []


def test_a_reward_is_trained_scored_and_drawn():
    followed("reward")
    assert Path("curves.png").exists() and Path("raised.mp4").exists()


def test_a_robots_brief_policy_is_refused_and_the_shipped_one_is_exported():
    """The tests do not install the package of robots, so the shipped policy's G1 stands in."""
    Path("g1.xml").write_text(stored_g1(DATA / "policies/g1_spinkick.npz").to_xml())
    followed("robot", lambda text: small(text).replace("_files g1 ", "_files g1.xml "))
    assert Path("kick_for_unitree/params/deploy.yaml").exists()


@pytest.mark.slow
def test_the_whole_reward_tutorial_raises_the_hand():
    printed = followed("reward", shrink=str)
    first, last = map(float, re.search(r"went from (\S+) to (\S+)", printed).groups())
    assert first < 0.2 and last > 0.8
