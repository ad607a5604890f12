"""Take the README's pictures of the app: ``python -m visualization.pictures``."""

import argparse
from pathlib import Path

from playwright.sync_api import Page

from mesa_layered.experiments.plots import BLUE, RED
from visualization.browser import ROOT, choose, chromium, click_on, seek, serving, settle, visit


def pursuit(page: Page) -> None:
    """Show a trained team, with one predator's reasons."""
    settle(page)
    slider = page.locator("[name=generation]")
    slider.fill(slider.get_attribute("max") or "")
    settle(page)
    seek(page, 309)  # when the chase is in the middle of the grid
    click_on(page, BLUE)


def rescue(page: Page) -> None:
    """Show the brigades at work, with the way to one fire's priority."""
    settle(page)
    seek(page, 40)
    click_on(page, RED)


def compare(page: Page) -> None:
    """Show a report."""
    settle(page)
    choose(page, world="rescue")
    page.get_by_role("button", name="Run", exact=True).click()


def main() -> None:
    """Write a picture of each page."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "docs/images")
    parser.add_argument("--size", type=int, nargs=2, default=(1280, 720))
    options = parser.parse_args()
    with serving() as server, chromium() as browser:
        for path, pose in {"": pursuit, "rescue": rescue, "compare": compare}.items():
            page = visit(browser, f"{server.url}/{path}", options.size)
            pose(page)
            settle(page)
            page.screenshot(path=options.out / f"app-{pose.__name__}.png")
            page.close()


if __name__ == "__main__":
    main()
