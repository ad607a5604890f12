"""Time the app in Chromium with no GPU, beside Mesa's own page. Memory and CPU need Linux.

Run it from the root of the repository: ``python -m benchmarks.app_speed frames --maps A B``.
"""

import argparse
import os
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Page

from mesa_layered.experiments.plots import BLUE, RED
from visualization.browser import Server, choose, chromium, click_on, seek, serving, settle, visit

_SECONDS = 8

# At most one frame counts for each that the browser shows.
_COUNT_FRAMES = """seconds => new Promise(done => {
  const look = () => (document.querySelector(".ml-cycle") || {}).textContent
    || document.querySelector(".widget-image").src;
  const end = performance.now() + 1000 * seconds;
  let frames = 0, last = look();
  const tick = now => {
    frames += look() !== last;
    last = look();
    now < end ? requestAnimationFrame(tick) : done(frames / seconds);
  };
  requestAnimationFrame(tick);
})"""

# The time from a click until the last change to the player in the next half second.
_TIME_CLICK = """label => new Promise(done => {
  const player = document.querySelector(".ml-player"), start = performance.now();
  let last = Infinity;
  const watcher = new MutationObserver(() => requestAnimationFrame(() => last = performance.now()));
  watcher.observe(player, {subtree: true, characterData: true, childList: true});
  [...player.querySelectorAll("button")].find(each => each.textContent === label).click();
  setTimeout(() => { watcher.disconnect(); done(last - start); }, 500);
})"""


def frames(browser: Browser, server: Server, maps: list[Path]) -> None:
    """Print frames a second at the top speed, and how soon Pause and Step are answered."""
    with serving("benchmarks.mesa_page") as plain:
        rates = {ms: _mesas_rate(browser, f"{plain.url}/?{ms}") for ms in (100, 50, 20, 10)}
    print(f"Mesa's SpaceRenderer, by play interval in ms: {rates}")

    page = visit(browser, server.url)
    settle(page)
    ours = _report(page, "pursuit")
    print(f"That is {ours / max(rates.values()):.1f} times Mesa's best.")
    choose(page, generations=2000, beside="inner-ga", predators=30)
    page.locator("canvas").nth(1).wait_for()
    seek(page, 1)
    click_on(page, BLUE)
    _report(page, "two teams of 30 in training, one predator inspected")
    assert page.get_by_role("status").is_visible(), "The training has ended too soon."
    page.close()

    for folder in maps:
        page = visit(browser, f"{server.url}/rescue")
        settle(page)
        page.get_by_label("Load a real map").set_input_files(folder)
        choose(page, site_size=60)
        settle(page)
        page.get_by_role("button", name="Fit").click()
        _report(page, folder.name)
        choose(page, beside="sector")
        settle(page)
        seek(page, 30)
        click_on(page, RED)
        choose(page, overlay="danger")
        _report(page, f"{folder.name}, two policies, an overlay and a fire inspected")
        page.close()


def memory(browser: Browser, server: Server, maps: list[Path]) -> None:
    """Play both worlds for ten minutes, and then close a tab that is training."""
    pages = [visit(browser, f"{server.url}/{path}") for path in ("", "rescue")]
    for page, colour in zip(pages, (BLUE, RED), strict=True):
        settle(page)
        seek(page, 30)
        click_on(page, colour)
        _play(page, "60/s")
    for minute in range(11):
        pages[0].wait_for_timeout(60_000 * bool(minute))
        resident = int(Path(f"/proc/{server.pid}/statm").read_text().split()[1])
        print(
            f"Minute {minute}: server {resident * os.sysconf('SC_PAGE_SIZE') / 1e6:.0f} MB,",
            "tabs " + " and ".join(f"{_heap(page):.0f}" for page in pages) + " MB",
            flush=True,
        )
    choose(pages[0], generations=2000, predators=30)
    clock = browser.new_page()
    print(f"Training and playing: {_load(server, clock):.0%} of a core")
    for page in pages:
        page.close(run_before_unload=True)
    print(f"With the tabs closed: {_load(server, clock):.0%}")


def _mesas_rate(browser: Browser, url: str) -> float:
    page = visit(browser, url)
    page.locator(".widget-image").wait_for()
    page.get_by_role("button", name="Step").click()  # which compiles the rules
    page.get_by_text("1.0").or_(page.get_by_text("Step: 1")).wait_for()
    page.get_by_role("button", name="▶").click()
    page.wait_for_timeout(1000)
    rate = page.evaluate(_COUNT_FRAMES, _SECONDS)
    page.close(run_before_unload=True)
    return rate


def _play(page: Page, speed: str) -> None:
    choose(page, speed=speed)
    if (play := page.get_by_role("button", name="Play")).count():
        play.click()


def _report(page: Page, name: str) -> float:
    _play(page, "240/s")
    rate, pauses, steps = page.evaluate(_COUNT_FRAMES, _SECONDS), [], []
    for _ in range(6):
        pauses.append(page.evaluate(_TIME_CLICK, "Pause"))
        seek(page, 5)
        steps.append(page.evaluate(_TIME_CLICK, "Step"))
        _play(page, "240/s")
        page.wait_for_timeout(150)
    worst = f"Pause {np.max(pauses):.0f} ms, Step {np.max(steps):.0f} ms"
    print(f"{name}: {rate:.0f} frames a second; at worst of 6, {worst}", flush=True)
    return rate


def _heap(page: Page) -> float:
    tools = page.context.new_cdp_session(page)
    tools.send("HeapProfiler.collectGarbage")
    used = tools.send("Runtime.getHeapUsage")["usedSize"]
    tools.detach()
    return used / 1e6


def _load(server: Server, clock: Page) -> float:
    def seconds() -> float:
        ticks = Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    clock.wait_for_timeout(2000)
    start = seconds()
    clock.wait_for_timeout(3000)
    return (seconds() - start) / 3


def main() -> None:
    """Run one of the measurements."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["frames", "memory"])
    parser.add_argument("--maps", type=Path, nargs="*", default=[], help="folders of real maps")
    options = parser.parse_args()
    with serving() as server, chromium() as browser:
        {"frames": frames, "memory": memory}[options.what](browser, server, options.maps)


if __name__ == "__main__":
    main()
