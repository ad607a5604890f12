"""Watch the app's memory for ten minutes, on Linux: ``python -m benchmarks.app_memory``."""

import os
from pathlib import Path

from playwright.sync_api import Browser, Page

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


def memory(browser: Browser, server: Server) -> None:
    """Play both worlds for ten minutes, and then close a tab that is training."""
    pages = [visit(browser, f"{server.url}/{path}") for path in ("", "rescue")]
    for page, colour in zip(pages, (BLUE, RED), strict=True):
        settle(page)
        seek(page, 30)
        click_on(page, colour)
        play(page, "60/s")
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


if __name__ == "__main__":
    with serving() as running, chromium() as opened:
        memory(opened, running)
