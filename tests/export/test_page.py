"""The exported page in Chromium. Its controls are used as a visitor would, and the skeleton is measured."""

import io
import re

import numpy as np
import pytest
from PIL import Image

from support.helpers import ROOT
from support.sites import CHROMIUM, MARKUP, Visit, chromium, served

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
PELVIS, HAND, HEAD = "rig:Hips", "rig:RightHand", "rig:Head"
_FIND = """([name, plain]) => {
  let bone;
  (plain ? game.twin : game.hero).model.traverse((own) => { if (own.userData.name === name) bone = own; });
  const place = bone.getWorldPosition(new THREE.Vector3()), { x, y } = place.clone().project(game.stage.camera);
  return [...place, innerWidth * (1 + x) / 2, innerHeight * (1 - y) / 2];
}"""


def place(visit, bone=PELVIS, plain=False):
    return np.array(visit.page.evaluate(_FIND, [bone, plain])[:3])


def pixel(visit, bone=PELVIS):
    return np.array(visit.page.evaluate(_FIND, [bone, False])[3:])


def camera(visit):
    return np.array(visit.page.evaluate("[...game.stage.camera.position]"))


def status(visit):
    return visit.page.text_content("#status")


def click(visit, name):
    """Playwright's own waits for frames, which the page gets only from us."""
    box = visit.page.locator("button, label", has_text=name).bounding_box()
    visit.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def velocity(visit):
    """Over two seconds, once the gait has settled."""
    visit.advance(1.5)
    start = place(visit)
    visit.advance(2)
    return (place(visit) - start) / 2


def furthest(visit, seconds, bone=HEAD):
    start, gaps = place(visit, bone), []
    for _ in range(round(5 * seconds)):
        visit.advance(0.2)
        gaps.append(np.linalg.norm(place(visit, bone) - start))
    return max(gaps)


def rises(visit):
    for _ in range(15):
        visit.advance(1)
        if status(visit) == "Balancing":
            return place(visit)[1] > 0.7
    return False


@pytest.fixture(scope="module")
def address(site):
    with served(site) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def desktop(browser, address):
    return Visit(browser, address, 800, 620, density=0.5).start()


@pytest.fixture
def visit(desktop, address):
    desktop.page.keyboard.press("r")
    desktop.advance(1)
    yield desktop
    desktop.page.evaluate("dispatchEvent(new Event('blur'))")  # A failed test may hold keys.
    assert desktop.faults == []
    assert all(url.startswith(address) for url in desktop.requests)


def test_it_draws_the_character_and_names_stay_text(visit):
    def around_pelvis():
        x, y = (pixel(visit) / 2).astype(int)
        picture = np.array(Image.open(io.BytesIO(visit.picture())).convert("RGB"), int)
        return picture[y - 2 : y + 3, x - 2 : x + 3]

    shown = around_pelvis()
    visit.page.evaluate("game.hero.model.visible = false")
    hidden = around_pelvis()
    visit.page.evaluate("game.hero.model.visible = true")
    assert hidden.mean() > 100
    assert np.abs(shown - hidden).mean() > 20

    names = visit.page.locator("#take option").all_text_contents()
    assert names == ["Idle", "Walk", MARKUP, "Capture", "Run (built in)"]
    assert visit.page.text_content("h1") == MARKUP
    assert visit.page.title().startswith(MARKUP)
    assert visit.page.locator("img, b").count() == 0


def test_takes_strength_and_the_plain_animation(visit):
    page, shoulder = visit.page, place(visit, "rig:RightArm")[1]
    assert place(visit, HAND)[1] < shoulder - 0.3
    page.select_option("#take", label=MARKUP)
    visit.advance(1.5)
    assert place(visit, HAND)[1] > shoulder + 0.2

    assert not page.is_visible("#plain-tag")
    click(visit, "Show the plain animation")
    page.select_option("#part", label="Right arm")
    page.focus("#strength")
    page.keyboard.press("Home")
    visit.advance(2)
    assert page.text_content("#strength-value") == "0 %"
    assert place(visit, HAND)[1] < shoulder - 0.3
    assert status(visit) == "Balancing"
    assert page.is_visible("#plain-tag")
    assert page.evaluate("game.twin.model.visible")
    assert place(visit, HAND, plain=True)[1] > shoulder + 0.2
    assert 0.8 < np.linalg.norm(place(visit, plain=True) - place(visit)) < 2

    page.select_option("#part", label="Left arm")
    assert page.input_value("#strength") == "100"
    for key, name in (("x", "Capture"), ("z", MARKUP)):
        page.keyboard.press(key)
        assert page.evaluate("game.hero.walker.animator.take.clip.name") == name
    page.keyboard.press("p")
    page.select_option("#part", label="Whole body")
    page.keyboard.press("Home")
    visit.advance(2)
    assert place(visit)[1] < 0.5
    assert not page.evaluate("game.twin.model.visible")


def test_a_capture_travels_from_where_the_character_stands(visit):
    visit.page.select_option("#take", label="Capture")
    visit.advance(3.5)
    assert place(visit)[[0, 2]] == pytest.approx([0, 2.7 * 0.6], abs=0.4)
    assert status(visit) == "Balancing"


def test_keys_walk_and_run_as_the_camera_looks(visit):
    keyboard = visit.page.keyboard
    visit.page.focus("#take")  # Letters must not choose from the list.
    back = (camera(visit) - place(visit)) * [1, 0, 1]
    back /= np.linalg.norm(back)
    keyboard.down("s")
    assert velocity(visit) == pytest.approx(0.8 * back, abs=0.15)
    keyboard.down("Shift")
    assert velocity(visit) @ back > 2
    assert status(visit) == "Running, with assist"
    for key in ("s", "Shift"):
        keyboard.up(key)
    assert np.linalg.norm(velocity(visit)) < 0.1
    visit.page.focus("#reset")
    keyboard.press("Enter")
    keyboard.down("ArrowRight")
    assert velocity(visit) @ np.cross([0, 1, 0], back) > 0.6
    keyboard.up("ArrowRight")
    assert visit.page.input_value("#take") == "Idle"

    keyboard.press("r")
    click(visit, "Assist it while it runs")
    visit.page.select_option("#take", label="Run (built in)")
    visit.advance(1)
    assert visit.page.evaluate("game.hero.walker.animator.speed") > 2
    assert status(visit) == "Balancing"


def test_balls_assist_and_going_limp(visit):
    page, calm = visit.page, furthest(visit, 1)
    page.mouse.click(*pixel(visit, "rig:Spine1"))
    assert furthest(visit, 1.4) > calm + 0.05
    assert status(visit) == "Balancing"
    click(visit, "Light ball")
    assert furthest(visit, 1.4) > calm + 0.05

    for throw in (
        lambda: click(visit, "Heavy ball"),
        lambda: page.mouse.click(*pixel(visit, "rig:Spine1"), button="right"),
    ):
        page.keyboard.press("r")
        visit.advance(0.5)
        throw()
        visit.advance(1.6)
        assert status(visit) == "Down"
        assert place(visit, HEAD)[1] < 0.6
    assert rises(visit)

    page.focus("#assist")
    page.keyboard.press("End")
    visit.advance(0.5)
    page.keyboard.press("h")
    visit.advance(2)
    assert place(visit, HEAD)[1] > 1.2
    assert page.evaluate("game.balls.thrown.length") == 2

    page.keyboard.press("r")
    assert page.evaluate("game.balls.thrown.length") == 0
    click(visit, "Go limp")
    visit.advance(4)
    assert place(visit, HEAD)[1] < 0.6
    assert page.get_attribute("#limp", "aria-pressed") == "true"
    page.keyboard.press("l")
    assert rises(visit)


def test_a_ball_knocks_a_crate_off_and_reset_stacks_it(visit):
    top = "game.level.crates[2].position"
    visit.page.evaluate("document.getElementById('cards').style.display = 'none'")
    x, y, _ = visit.page.evaluate(f"[...{top}.clone().project(game.stage.camera)]")
    visit.page.mouse.click(400 * (1 + x), 310 * (1 - y), button="right")
    visit.page.evaluate("document.getElementById('cards').style.display = ''")
    assert visit.page.evaluate(f"{top}.y") > 0.6
    visit.advance(3)
    assert 0.2 < visit.page.evaluate(f"{top}.y") < 0.35
    visit.page.keyboard.press("r")
    visit.advance(1)
    assert visit.page.evaluate(f"{top}.y") > 0.6


def test_a_drag_pulls_a_limb_or_turns_the_camera(visit):
    mouse, keyboard, start = visit.page.mouse, visit.page.keyboard, pixel(visit, HAND)
    view, hanging = camera(visit), place(visit, HAND)[1]
    mouse.move(*start)
    mouse.down()
    mouse.move(*start - np.array([80, 70]), steps=2)
    visit.advance(1)
    assert pixel(visit, HAND) == pytest.approx(start - np.array([80, 70]), abs=25)
    assert camera(visit) == pytest.approx(view, abs=0.01)
    assert status(visit) == "Balancing"
    mouse.up()
    assert visit.page.evaluate("game.balls.thrown.length") == 0
    visit.advance(1.5)
    assert place(visit, HAND)[1] < hanging + 0.15

    keyboard.press("r")
    keyboard.down("g")
    visit.advance(1)
    assert place(visit, HAND)[1] > hanging + 0.4
    keyboard.up("g")
    assert not visit.page.evaluate("game.grip.marker.visible")

    keyboard.press("r")
    mouse.move(100, 200)
    mouse.down()
    mouse.move(200, 200, steps=2)
    mouse.up()
    assert camera(visit)[0] < view[0] - 2
    assert visit.page.evaluate("game.balls.thrown.length") == 0
    for key, measure, sign in (
        ("e", lambda: camera(visit)[0], 1),
        ("q", lambda: camera(visit)[0], -1),
        ("Equal", lambda: np.linalg.norm(camera(visit)), -1),
        ("Minus", lambda: np.linalg.norm(camera(visit)), 1),
    ):
        before = measure()
        keyboard.down(key)
        visit.advance(0.3)
        keyboard.up(key)
        assert sign * (measure() - before) > 0.5, key


def test_tab_reaches_every_control(visit):
    visit.page.focus("#settings summary")
    reached = []
    for _ in range(13):
        visit.page.keyboard.press("Tab")
        reached.append(visit.page.evaluate("document.activeElement.id"))
    ids = visit.page.eval_on_selector_all("button, input, select", "all => all.map(own => own.id)")
    assert [name for name in reached if name] == ids


def test_on_a_phone_all_fits_and_fingers_steer_and_throw(browser, address):
    visit = Visit(browser, address, 360, 640, phone=True).start()
    page = visit.page
    touches = page.context.new_cdp_session(page)

    def touch(kind, *point):
        points = [{"x": point[0], "y": point[1]}] if point else []
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def corners(selector):
        box = page.locator(selector).bounding_box()
        return np.array([[box["x"], box["y"]], [box["x"] + box["width"], box["y"] + box["height"]]])

    boxes = [
        corners(part) for part in ("h1", "#status", "#settings", "#help", "#stick", "#actions")
    ]
    for index, box in enumerate(boxes):
        assert (box >= 0).all() and (box <= [360, 640]).all()
        assert not any(
            (box[0] < other[1]).all() and (other[0] < box[1]).all() for other in boxes[:index]
        )

    visit.advance(1)
    page.touchscreen.tap(*pixel(visit, "rig:Spine1"))
    assert furthest(visit, 1.4) > 0.06
    page.touchscreen.tap(*corners("#reset").mean(axis=0))
    middle, speeds = corners("#stick").mean(axis=0), []
    for reach in (30, 60):
        touch("touchStart", *middle + np.array([0, reach]))
        speeds.append(np.linalg.norm(velocity(visit)))
        touch("touchEnd")
    assert speeds[0] == pytest.approx(0.8, abs=0.15)
    assert speeds[1] > 2
    assert np.linalg.norm(velocity(visit)) < 0.1

    page.touchscreen.tap(*corners("#help summary").mean(axis=0))
    assert page.get_by_text("Push the stick").is_visible()
    for card in ("#help", "#settings"):
        page.touchscreen.tap(*corners(f"{card} summary").mean(axis=0))
    assert (corners("#plain") <= [360, 640]).all()
    assert visit.faults == []
    page.close()


def test_opened_as_a_file_it_says_how_to_serve_it(browser, site):
    page = Visit(browser, (site / "index.html").as_uri(), 300, 200).page
    assert "http.server" in page.inner_text("#notice")
    page.close()


def test_the_example_of_the_docs_runs(browser, site, address):
    (example,) = re.findall(r"```html\n(.*?)```", (ROOT / "docs/web.md").read_text(), re.DOTALL)
    exposing = "Object.assign(window, { hero });\n</script>"
    (site / "example.html").write_text(exposing.join(example.rsplit("</script>", 1)))
    visit = Visit(browser, address + "example.html", 320, 180)
    visit.page.wait_for_function("window.hero", polling=50)
    visit.page.mouse.click(50, 50)
    visit.advance(0.7)
    assert visit.page.evaluate("hero.bones[hero.bones.length - 1].matrixWorld.elements[12]") > 0.4
    assert visit.faults == []
    visit.page.close()
