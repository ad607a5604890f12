import threading

import numpy as np
import pytest

from mesa_layered.ui.fields import Choice, Flag, Number
from mesa_layered.ui.uploads import MAX_UPLOAD
from mesa_layered.ui.worker import Progress, Worker


def ends_of(field):
    if isinstance(field, Number):
        return field.least, field.most
    if isinstance(field, Choice):
        return field.options[0], field.options[-1]
    return (False, True) if isinstance(field, Flag) else ()


def test_each_control_at_each_end_gives_a_picture_or_a_message(world, monkeypatch):
    page, refused = world.page, []
    monkeypatch.setattr(type(page.view), "work", lambda view, report: None)
    first = page.setup
    for field in page.fields():
        for value in ends_of(field):
            page.setup = first
            world.set(**{field.name: value})
            if page.message:
                refused.append((field.name, value))
            else:
                assert page.field(field.name).value == value
            assert page.view.setup is page.setup
            for cycle in (10**6, 0):
                assert world.do("seek", cycle=cycle).do("click", pane=0, x=1, y=1).frame().panes
    assert refused == ([("size", 3)] if page.name == "pursuit" else [])


@pytest.mark.parametrize("value", ["", -1, 1.5, 2**31, None])
def test_a_bad_number_is_refused_and_loses_nothing(world, value):
    view, frame = world.do("seek", cycle=9).page.view, world.frame()
    world.set(seed=value)
    assert world.page.message.startswith("Seed must be")
    assert (world.page.view, world.page.setup, world.frame()) == (view, view.setup, frame)
    assert not world.do("dismiss").page.message


def test_a_quick_run_of_commands_ends_with_what_the_form_shows(world):
    page, rng = world.page, np.random.default_rng(0)
    for _ in range(150):
        commands = [
            {"do": "set", "name": "seed", "value": int(rng.integers(3))},
            {"do": "set", "name": "beside", "value": [None, page.setup.policy][rng.integers(2)]},
            {"do": "advance", "cycles": int(rng.integers(1, 200))},
            {"do": "seek", "cycle": int(rng.integers(700))},
            {"do": "click", "pane": int(rng.integers(2)), "x": rng.uniform(0, 20), "y": 9.0},
        ]
        page.obey(commands[rng.integers(len(commands))])
        assert len(world.frame().panes) in (1, 2)
    page.worker.wait()
    assert (page.view.setup, page.message, page.worker.progress) == (page.setup, "", None)


def test_a_cycle_looks_the_same_however_it_is_reached(world):
    for _ in range(12):
        world.do("advance", cycles=1).frame()
    stepped = world.frame()
    assert world.do("seek", cycle=90).frame().panes != stepped.panes
    assert world.do("seek", cycle=12).frame() == stepped


def test_two_policies_start_from_the_same_scenario_and_then_part(world):
    world.set(beside=next(iter(world.page.setup.policies)))
    (_, one), (_, other) = world.frame().panes
    assert one == other
    (_, one), (_, other) = world.do("seek", cycle=20).frame().panes
    assert one != other


def test_play_starts_again_after_the_last_cycle(world):
    assert world.do("seek", cycle=10**6).frame().hold
    assert world.do("advance", cycles=3).page.view.cycle == 0


def test_a_saved_policy_loads_and_plays_alike_and_its_name_stays_text(world):
    world.do("view", name="generation", value=3)
    picture = world.do("seek", cycle=30).frame().panes[0][1]
    text = world.do("save_policy").page.download["text"]
    world.upload("load_policy", {"<i>x.json": text.encode()})
    assert (world.page.message, world.page.setup.policy) == ("", "<i>x.json")
    frame = world.do("seek", cycle=30).frame()
    assert "&lt;i&gt;x.json" in frame.charts
    assert "<i>" not in frame.charts
    assert frame.panes[0][1] == picture
    world.upload("load_policy", {"<i>x.json": text.encode()})
    assert list(world.page.setup.policies)[-2:] == ["<i>x.json", "<i>x.json (2)"]


def test_a_script_has_nothing_to_save(world):
    world.set(policy=next(iter(world.page.setup.policies))).do("save_policy")
    assert "is a script" in world.page.message
    assert world.page.download["number"] == 0


def test_a_bad_policy_file_is_named_and_loses_nothing(pursuit, rescue):
    good = [each.do("save_policy").page.download["text"].encode() for each in (pursuit, rescue)]
    for visitor, own, foreign in ((pursuit, *good), (rescue, *good[::-1])):
        view = visitor.page.view
        for content in (b"", b"\xff\x00", own[:500], foreign):
            visitor.do("dismiss").upload("load_policy", {"team.json": content})
            assert "Cannot load team.json" in visitor.page.message
            assert (visitor.page.view, visitor.page.setup) == (view, view.setup)


def test_uploads_stay_in_their_folder_and_under_the_limit_and_go_with_the_page(pursuit):
    page = pursuit.page
    page.obey({"do": "piece", "path": "../escaped"}, [b"x"])
    assert "cannot be named" in page.message
    assert not list(page.uploads.root.iterdir())
    assert "200 MB" in pursuit.do("upload", size=MAX_UPLOAD + 1).page.message
    page.close()
    assert not page.uploads.root.exists()


def test_a_new_job_replaces_the_running_one_and_those_that_wait():
    errors, log, started, release = [], [], threading.Event(), threading.Event()

    def slow(report):
        started.set()
        release.wait()
        report(Progress("half"))
        log.append("slow")

    def failing(report):
        log.append("last")
        raise ValueError("no")

    worker = Worker(errors.append)
    worker.start(slow, "")
    started.wait()
    worker.start(lambda report: log.append("waiting"), "")
    worker.start(failing, "next")
    assert worker.progress == Progress("next")
    release.set()
    worker.wait()
    assert (log, list(map(str, errors)), worker.progress) == (["last"], ["no"], None)
