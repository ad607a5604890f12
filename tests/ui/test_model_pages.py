import dataclasses

import pytest

from mesa_layered.ui import Number, Picture, app_routes
from mesa_layered.ui.compare_page import ComparePage
from mesa_layered.ui.model_page import ReplayPage
from models.keepaway.page import KEEPAWAY
from models.pole_balancing.page import DOUBLE_POLE, TEAM_POLE
from tests.ui.conftest import Visitor, visit

SHORT = [Number("rounds", "Rounds", 3), Number("episodes", "Episodes", 10)]


@pytest.fixture
def open_page():
    visits = []

    def open_one(page, **changes):
        visits.append(visit(ReplayPage(dataclasses.replace(page, **changes))))
        return next(visits[-1])

    yield open_one
    for each in visits:
        next(each, None)


@pytest.mark.parametrize(("page", "policy"), [(KEEPAWAY, "td"), (TEAM_POLE, "esp")])
def test_filming_does_not_disturb_the_training(open_page, page, policy):
    visitor = open_page(page, policy=policy, settings=SHORT)
    unwatched = page.model(policy=policy, rounds=3, episodes=10, rng=0)
    unwatched.run_model()
    watched = visitor.page.view.trained_model()
    knowledge = [
        [
            x.learner.to_data()["genes" if policy == "td" else "subpopulations"]
            for x in m.agents
            if hasattr(x, "learner")
        ]
        + [x.learner.size for x in m.agents if hasattr(x, "learner")]
        for m in (watched, unwatched)
    ]
    assert knowledge[0] == knowledge[1]


def test_each_stage_of_the_training_can_be_replayed_beside_another_policy(open_page):
    visitor = open_page(KEEPAWAY, settings=SHORT).set(beside="random")
    assert visitor.page.view.fields()[0].most == 2  # after steps 1, 2 and 3
    first = visitor.do("view", name="stage", value=0).do("seek", cycle=300).frame()
    last = visitor.do("view", name="stage", value=2).do("seek", cycle=300).frame()
    assert [title.split(" · ")[0] for title, _ in last.panes] == ["stack-together", "random"]
    assert first.panes[0] != last.panes[0]
    assert "seconds held while exploring" in last.charts


def test_a_saved_controller_loads_and_is_compared(open_page):
    visitor = open_page(DOUBLE_POLE).do("save_policy")
    visitor.upload("load_policy", {"mine.json": visitor.page.download["text"].encode()})
    assert "best of 1 evaluations" in visitor.frame().inspector
    comparing = Visitor(ComparePage({"double-pole": visitor.page}))
    comparing.set(policies=["mine.json"], seeds=2).do("run")
    assert "pole_balancing/double.py:DoublePole" in comparing.page.result
    comparing.page.close()


def test_a_users_text_stays_text_and_a_bad_film_is_named(open_page):
    def film(model):
        yield Picture([], notes=["<b>loud</b>"])

    frame = open_page(TEAM_POLE, settings=SHORT, film=film, caption="a < b").frame()
    assert ("&lt;b&gt;" in frame.inspector, frame.caption) == (True, "a &lt; b")
    assert "must yield one Picture" in open_page(TEAM_POLE, film=lambda model: []).page.message


def test_pages_need_names_of_their_own():
    with pytest.raises(ValueError, match="a name of its own"):
        app_routes(KEEPAWAY, KEEPAWAY)
