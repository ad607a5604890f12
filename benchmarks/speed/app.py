"""The app in Chromium with no GPU, at its top speed, beside Mesa's ``SpaceRenderer``."""

import functools
from collections.abc import Iterator

from playwright.sync_api import Browser, Page

from benchmarks.speed.figure import Figure, Options
from benchmarks.speed.pursuit import LEARNING
from mesa_layered.experiments.plots import BLUE, RED
from visualization.browser import (
    Server,
    choose,
    chromium,
    click_on,
    play,
    seek,
    serving,
    settle,
    visit,
)

_SECONDS = 4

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


def figures(options: Options) -> Iterator[Figure]:
    """Yield frames a second, and the slowest answer to Pause or Step."""
    if options.quick:  # the browser tests do as much
        return
    with chromium() as browser:
        with serving("benchmarks.baselines.mesa_page") as plain:
            best = max(_mesas_rate(browser, f"{plain.url}/?{ms}") for ms in (100, 50, 20, 10))
        with serving() as server:
            yield from _pages(browser, server, options, best)


def _pages(browser: Browser, server: Server, options: Options, mesas: float) -> Iterator[Figure]:
    report = functools.partial(_report, mesas=mesas)
    page = visit(browser, server.url)
    for policy in LEARNING[::-1]:
        settle(page)
        choose(page, policy=policy, generations=40)
        settle(page)
        yield from report(page, f"pursuit, {policy}")
    choose(page, generations=2000, beside="inner-ga", predators=30)
    page.locator("canvas").nth(1).wait_for()
    seek(page, 1)
    click_on(page, BLUE)
    yield from report(page, "two teams of 30 training, inspected")
    assert page.get_by_role("status").is_visible(), "The training has ended too soon."
    page.close()

    for path in ("rescue", "keepaway", "team-pole"):
        settle(page := visit(browser, f"{server.url}/{path}"))
        yield from report(page, path)
        page.close()

    for folder in options.maps:
        page = visit(browser, f"{server.url}/rescue")
        settle(page)
        page.get_by_label("Load a real map").set_input_files(folder)
        choose(page, site_size=60)
        settle(page)
        page.get_by_role("button", name="Fit").click()
        yield from report(page, folder.name)
        choose(page, beside="sector")
        settle(page)
        seek(page, 30)
        click_on(page, RED)
        choose(page, overlay="danger")
        yield from report(page, f"{folder.name}, two policies, inspected")
        page.close()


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


def _report(page: Page, name: str, mesas: float) -> Iterator[Figure]:
    play(page, "240/s")
    rate, pauses, steps = page.evaluate(_COUNT_FRAMES, _SECONDS), [], []
    for _ in range(3):
        pauses.append(page.evaluate(_TIME_CLICK, "Pause"))
        seek(page, 5)
        steps.append(page.evaluate(_TIME_CLICK, "Step"))
        play(page, "240/s")
        page.wait_for_timeout(150)
    yield Figure(name, rate, "frames/s", "Mesa's", mesas)
    yield Figure(f"{name}, a click", max(pauses + steps), "ms", "a frame of Mesa's", 1000 / mesas)
