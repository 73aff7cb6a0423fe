"""Exported pages, run in node and in Chromium."""

import contextlib
import functools
import http.server
import json
import shutil
import threading
from pathlib import Path

from deepmimic.export.web.building import NODE
from support.helpers import ROOT, environment, run

TRIALS = ROOT / "web" / "trials"
MARKUP = "<img src=x onerror=alert(1)> & <b>'bold\""
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
_FLAGS = [
    "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--enable-unsafe-swiftshader",
]  # fmt: skip
# The page gets a frame only from `advance`, and draws only when asked: software rendering is slow.
_STEPPED = """
let waiting = [], now = 0;
window.requestAnimationFrame = (callback) => waiting.push(callback);
window.advance = (seconds, draws = false) => {
  const frames = Math.max(Math.round(seconds * 30), 1);
  for (let frame = 1; frame <= frames; frame++) {
    window.draws = draws && frame === frames;
    now += 1000 / 30;
    for (const callback of waiting.splice(0)) callback(now);
  }
};
"""
_TAKE_OVER = """async () => {
  window.game = (await import("./page/main.js")).game;
  window.THREE = await import("three");
  const { stage } = game, render = stage.render.bind(stage);
  stage.render = () => (window.draws ? render() : stage.scene.updateMatrixWorld());
  advance(0);
}"""


def in_node(site, script, *words, options=()):
    """What a script of `web/trials` prints, with the site's modules."""
    variables = environment() | {"SITE": str(Path(site).resolve())}
    command = *NODE, "--import", (TRIALS / "imports.js").as_uri(), *options, TRIALS / script
    return run(*command, *words, env=variables).stdout


def trials(site, **settings):
    return json.loads(in_node(site, "play.js", json.dumps(settings)))


class _QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextlib.contextmanager
def served(folder):
    """Yields the address."""
    handler = functools.partial(_QuietHandler, directory=str(folder))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
        yield browser
        browser.close()


class Visit:
    """An open page. It keeps what was asked for, and all that went wrong."""

    def __init__(self, browser, address, width, height, phone=False, density=1):
        self.page = browser.new_page(
            viewport={"width": width, "height": height},
            has_touch=phone,
            is_mobile=phone,
            device_scale_factor=density,
        )
        self.requests, self.faults = [], []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("console", self._hear)
        self.page.add_init_script(_STEPPED)
        self.page.goto(address)

    def _hear(self, message):
        # The driver warns that a screenshot makes it wait.
        if message.type in ("error", "warning") and "GPU stall" not in message.text:
            self.faults.append(message.text)

    def start(self):
        self.page.evaluate(_TAKE_OVER)
        return self

    def advance(self, seconds, draws=False):
        self.page.evaluate("(given) => advance(...given)", [seconds, draws])

    def picture(self, path=None):
        self.advance(0, draws=True)
        return self.page.screenshot(path=path)
