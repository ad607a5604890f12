import re

import numpy as np
import pytest

from mesa_layered import load_policy
from mesa_layered.pursuit import PursuitModel
from mesa_layered.ui.pursuit import view

ARROWS = {"↑": (0, 1), "←": (-1, 0), "↓": (0, -1), "→": (1, 0)}


def predators_in(frame):
    return np.array(next(mark for mark in frame.panes[0][1] if "texts" in mark)["at"]) * (1, -1)


def select(pursuit, index):
    x, y = predators_in(pursuit.frame())[index].tolist()
    return pursuit.do("click", pane=0, x=x + 0.2, y=y)


def test_each_saved_generation_is_the_team_of_a_plain_training(pursuit, tmp_path):
    for generation in (1, 3):
        pursuit.do("view", name="generation", value=generation).do("save_policy")
        assert f"generation {generation}" in pursuit.frame().panes[0][0]
        (tmp_path / "team.json").write_text(pursuit.page.download["text"])
        loaded, plain = PursuitModel(), PursuitModel(generations=generation, test_runs=0, rng=0)
        load_policy(loaded, tmp_path / "team.json")
        plain.run_model()
        for ours, theirs in zip(loaded.predators, plain.predators, strict=True):
            assert ours.learner.cases.equals(theirs.learner.cases)


def test_the_inspector_foretells_the_move_and_marks_it_on_the_map(pursuit):
    select(pursuit.do("view", name="generation", value=4), 2)
    moved = 0
    for cycle in range(15):
        frame = pursuit.do("seek", cycle=cycle).frame()
        arrow = re.search("Predator 3 moves (.) next", frame.inspector)[1]
        assert re.search('ml-now">(.)<', frame.inspector)[1] == arrow
        assert re.search(r'(?s)ml-fired">.*?<td>([↑←↓→])', frame.inspector)[1] == arrow
        step = predators_in(pursuit.do("seek", cycle=cycle + 1).frame()) - predators_in(frame)
        way = tuple((step[2] + 1) % 20 - 1)
        assert way in (ARROWS[arrow], (0, 0))
        moved += way != (0, 0)
    assert moved > 5
    assert "cases, the most used first" in frame.appendix


@pytest.mark.parametrize("policy", ["fuzzy-ga", "esp", "layered-td", "layered-rules"])
def test_every_learner_is_replayed_and_explained(pursuit, policy):
    select(pursuit.set(policy=policy).do("view", name="generation", value=4), 0)
    text = pursuit.frame().inspector
    assert "Predator 1 moves" in text
    assert len(re.findall(">[↑←↓→]</td>", text.partition("</table>")[0])) == 24
    assert ("largest parts" in text) == (policy != "fuzzy-ga")


def test_any_predator_can_be_asked_in_any_cycle(pursuit):
    assert "nothing yet" in select(pursuit, 0).frame().inspector
    pursuit.do("view", name="generation", value=4).do("seek", cycle=600)
    assert "The chase ends here" in pursuit.frame().inspector
    assert "follows a script" in select(pursuit.set(policy="greedy"), 0).frame().inspector
    assert "Click a predator" in pursuit.do("click", pane=0, x=-9, y=-9).frame().inspector


def test_play_stops_at_each_capture_that_the_model_makes(pursuit):
    pursuit.set(policy="careful-auction")
    holds = 0
    while pursuit.do("advance", cycles=240).page.view.cycle < 600:
        holds += bool(pursuit.frame().hold)
    plain = PursuitModel(policy="careful-auction", generations=1, test_runs=0, rng=0)
    plain.run_model()
    assert holds == round(3 * plain.metrics["captures_per_run"]) > 0


def test_play_keeps_up_with_the_training_until_a_generation_is_chosen(pursuit):
    assert "generation 0" in pursuit.do("advance", cycles=60).frame().panes[0][0]
    assert (
        "generation 4" in pursuit.do("seek", cycle=60).do("advance", cycles=1).frame().panes[0][0]
    )
    pursuit.do("view", name="generation", value=2).do("seek", cycle=60).do("advance", cycles=1)
    assert "generation 2" in pursuit.frame().panes[0][0]


def test_a_second_policy_or_a_refused_setting_keeps_the_training(pursuit):
    assert "generation 4" in pursuit.set(beside="auction", size=3).frame().panes[0][0]
    assert "Raise size" in pursuit.page.message
    assert "generation 0" in pursuit.do("train_again").frame().panes[0][0]


def test_closing_the_page_stops_the_training(pursuit, monkeypatch):
    generations = []

    def close_at_the_third(text, share):
        generations.append(text)
        if len(generations) == 3:
            pursuit.page.close()

    monkeypatch.setattr(view, "Progress", close_at_the_third)
    pursuit.set(generations=2000)
    assert len(generations) == 3
