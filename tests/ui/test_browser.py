"""The app in Chromium. Its waits end when the page is right, and no test depends on a speed."""

import json
import re
import shutil
import urllib.request

import pytest
from playwright.sync_api import expect

from mesa_layered.experiments.plots import BLUE, RED
from visualization import browser as driver
from visualization.browser import choose, click_on, seek, settle

_UNBURNED = "#ECE9E2"
_PICTURE = "document.querySelector('canvas').toDataURL()"


@pytest.fixture(scope="module")
def browser(give_up):
    if not (driver.CHROMIUM and shutil.which("npm")):
        give_up("needs Chromium and npm on the path")
    with driver.chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def server(browser):
    with driver.serving() as server:
        yield server


@pytest.fixture
def visit(browser):
    """Open tabs of one browser, and afterwards fail on any error or request to another host."""
    faults = []
    window = browser.new_context(viewport={"width": 1280, "height": 720})
    window.set_default_timeout(1000 * driver.PATIENCE)
    window.on("console", lambda entry: entry.type == "error" and faults.append(entry.text))
    window.on("weberror", lambda error: faults.append(error.error))
    window.on("request", lambda sent: "//localhost:" in sent.url or faults.append(sent.url))

    def visit(url):
        page = window.new_page()
        page.goto(url)
        return page

    yield visit
    window.close()
    assert not faults


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def see_it_change(page, action=lambda: None):
    page.locator("canvas").first.wait_for()
    before = page.evaluate(_PICTURE)
    action()
    page.wait_for_function(f"before => {_PICTURE} !== before", arg=before)


def use_the_player(page):
    see_it_change(page)
    press(page, "Pause")
    press(page, "Reset")
    expect(page.locator(".ml-cycle")).to_have_text("0")
    for _ in range(3):
        press(page, "Step")
    expect(page.locator(".ml-cycle")).to_have_text("3")
    see_it_change(page, lambda: press(page, "Play"))


def test_pursuit(visit, server):
    page = visit(server.url)
    choose(page, generations=10, beside="auction")
    settle(page)
    expect(page.locator("canvas")).to_have_count(2)
    use_the_player(page)
    page.locator("[name=generation]").fill("5")
    expect(page.locator("figcaption").first).to_contain_text("generation 5")
    seek(page, 2)
    click_on(page, BLUE)
    expect(page.locator(".ml-fired")).to_contain_text("fired")

    choose(page, predators=999)
    expect(page.get_by_role("alert")).to_contain_text("Predators must be at most 30")
    expect(page.locator("[name=predators]")).to_have_value("8")
    with page.expect_download() as download:
        press(page, "Save policy")
    file = {"name": "team.json", "mimeType": "", "buffer": download.value.path().read_bytes()}
    page.get_by_label("Load policy").set_input_files(file)
    expect(page.locator("figcaption").first).to_contain_text("team.json")


def test_rescue(visit, server, tmp_path):
    page = visit(f"{server.url}/rescue")
    use_the_player(page)
    seek(page, 40)
    click_on(page, RED)
    expect(page.locator(".ml-rule").first).to_contain_text("then priority is")
    see_it_change(page, lambda: choose(page, overlay="danger"))
    see_it_change(page, lambda: press(page, "Zoom in"))
    canvas = page.locator("canvas")
    see_it_change(page, lambda: canvas.drag_to(canvas, target_position={"x": 99, "y": 99}))
    click_on(page, _UNBURNED)
    press(page, "Set alight")
    expect(page.locator("h3")).to_contain_text("catching")

    page.get_by_text("Edit the fuzzy rules").click()
    page.get_by_label("ef is low and area is low").select_option("high")
    for link, setting in (("Pursuit", "predators"), ("Rescue", "brigades")):  # which loses no edit
        page.get_by_role("link", name=link).click()
        page.locator(f"[name={setting}]").wait_for()
    page.get_by_text("Edit the fuzzy rules").click()
    press(page, "Run again")
    expect(page.locator("figcaption")).to_contain_text("neuro-fuzzy-edited")
    page.get_by_label("All rules, as text").check()
    assert "| high        | high" in page.get_by_label("Rules of danger").input_value()

    (tmp_path / "map.gml").write_text("<cut")
    page.get_by_label("Load a real map").set_input_files(tmp_path)
    expect(page.get_by_role("alert")).to_contain_text("map.gml")
    expect(page.locator("figcaption")).to_contain_text("neuro-fuzzy-edited")


def test_compare(visit, server):
    page = visit(f"{server.url}/compare")
    expect(page.get_by_role("status")).to_contain_text(" of 40")
    page.get_by_role("button", name=re.compile("Pause|Run")).click()  # Run, if it has just ended
    choose(page, seeds=2, generations=2)
    press(page, "Run")
    expect(page.frame_locator("iframe[sandbox]").get_by_text("Verdict").first).to_be_visible()
    with page.expect_download() as download:
        press(page, "Save runs.csv")
    assert len(download.value.path().read_text().splitlines()) == 1 + 4 * 2


def test_tabs_share_nothing_and_closing_one_ends_its_session(visit, server):
    def sessions():
        with urllib.request.urlopen(f"{server.url}/resourcez") as answer:
            return json.load(answer)["kernels"]["total"]

    one, other = visit(server.url), visit(server.url)
    choose(other, generations=2000, policy="inner-ga")
    expect(other.locator("figcaption")).to_contain_text("inner-ga")
    one.bring_to_front()
    one.get_by_role("link", name="Rescue").click()
    one.get_by_role("link", name="Pursuit").click()
    expect(one.locator("figcaption")).to_contain_text("layered-ga")
    before = sessions()
    other.close(run_before_unload=True)
    for _ in range(10 * driver.PATIENCE):
        if sessions() < before:
            break
        one.wait_for_timeout(100)
    assert sessions() < before


def test_the_components_on_mesas_own_page(visit):
    with driver.serving("models.wolf_sheep.app") as server:
        page = visit(server.url)
        expect(page.get_by_text("It has made no decision yet.")).to_be_visible()
        space = page.locator("img.widget-image, .widget-image").first
        before = space.get_attribute("src")
        page.get_by_role("button", name="Step").click()
        expect(page.get_by_text("It earned")).to_be_visible()
        expect(space).not_to_have_attribute("src", before)
        expect(page.get_by_text("Inner GA, every 3 steps")).to_be_visible()
        page.close()


def test_an_example_model_has_a_page_that_moves(server, visit):
    page = visit(f"{server.url}/double-pole")
    settle(page)
    expect(page.get_by_text("It solves the task.")).to_be_visible()
    seek(page, 1)
    first = page.evaluate(_PICTURE)
    seek(page, 60)
    page.wait_for_function(f"first => {_PICTURE} !== first", arg=first)
