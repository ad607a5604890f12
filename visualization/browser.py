"""Serving a Solara app and opening it in Chromium, for tests, benchmarks and pictures."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Browser, Page, expect, sync_playwright

from mesa_layered.ui.server import fetch_assets

ROOT = Path(__file__).parents[1]
CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
PATIENCE = 180  # seconds, since the first page may have to compile the rules

_FIND_PATCH = """(canvas, colour) => {
  const {width, height} = canvas;
  const {data} = canvas.getContext("2d").getImageData(0, 0, width, height);
  const has = (x, y) => colour.every((part, index) => data[4 * (y * width + x) + index] === part);
  for (let y = 2; y < height; y++) for (let x = 2; x < width; x++)
    if ([-2, 0, 2].every(step => has(x + step, y) && has(x, y + step))) return {x, y};
  throw new Error(`Nothing has the colour ${colour}.`);
}"""

expect.set_options(timeout=1000 * PATIENCE)


class Server(NamedTuple):
    """A running app."""

    url: str
    pid: int


@contextlib.contextmanager
def serving(script: str | Path = "visualization/app.py") -> Iterator[Server]:
    """Run ``solara run`` on loopback, with its front-end files in its cache and no CDN."""
    fetch_assets()
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    options = f"--host localhost --port {port} --production --no-open --no-check-version"
    server = subprocess.Popen(
        [sys.executable, "-m", "solara", "run", str(script), *options.split()],
        cwd=ROOT,
        env=os.environ
        | {"SOLARA_TELEMETRY_MIXPANEL_ENABLE": "False", "SOLARA_ASSETS_CDN": "offline:"},
    )
    try:
        while not _listens(port):
            if server.poll() is not None:
                raise ChildProcessError(f"solara run {script} has ended.")
            time.sleep(0.1)
        yield Server(f"http://localhost:{port}", server.pid)
    finally:
        server.kill()
        server.wait()


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    """Start the Chromium that is on the path, with no window."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        yield browser
        browser.close()


def visit(browser: Browser, url: str, size: tuple[int, int] = (1280, 720)) -> Page:
    """Open a tab."""
    page = browser.new_page(viewport={"width": size[0], "height": size[1]})
    page.set_default_timeout(1000 * PATIENCE)
    page.goto(url)
    return page


def choose(page: Page, **settings: object) -> None:
    """Set lists and number boxes by their names."""
    for name, value in settings.items():
        control = page.locator(f"[name={name}]")
        if control.evaluate("element => element.tagName") == "SELECT":
            control.select_option(label=str(value))
        else:
            control.fill(str(value))
            control.blur()


def play(page: Page, speed: str) -> None:
    """Play at a speed such as ``"60/s"``."""
    choose(page, speed=speed)
    if (button := page.get_by_role("button", name="Play")).count():
        button.click()


def seek(page: Page, cycle: int) -> None:
    """Pause at a cycle."""
    page.locator("[name=cycle]").fill(str(cycle))
    expect(page.locator(".ml-cycle")).to_have_text(str(cycle))


def settle(page: Page) -> None:
    """Wait until a page has a picture or a report, and its worker has nothing to do."""
    page.locator("canvas, iframe[sandbox]").first.wait_for()
    page.wait_for_timeout(300)  # for the last command to arrive
    expect(page.get_by_role("status")).to_have_count(0)


def click_on(page: Page, colour: str, pane: int = 0) -> None:
    """Click the middle of the first solid patch of a colour, such as ``"#0072B2"``."""
    canvas = page.locator("canvas").nth(pane)
    canvas.click(position=canvas.evaluate(_FIND_PATCH, list(bytes.fromhex(colour[1:]))))


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
