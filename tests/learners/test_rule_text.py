"""Reading what a rule learner has learned, and telling it what one knows."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mesa_layered import RuleLearner


def boat(**options):
    return RuleLearner(actions=["bay", "reef"], features=["wind", "day"], rng=0, **options)


def fish(learner, steps, seed=0):
    rng = np.random.default_rng(seed)
    for wind, day in zip(rng.random(steps), rng.uniform(0, 10, steps), strict=True):
        at_reef = learner.act([wind, day])
        pay = 0.42 * (wind > 0.6 and day < 5) - 0.2 if at_reef else 0.01 * day - 0.1
        learner.reward(pay + rng.normal(0, 0.02))
    return learner


def test_rules_read_in_the_features_own_names_and_units():
    rules = fish(boat(), 1500).rules
    found = re.fullmatch(r"if wind > (\S+) and day < (\S+): reef (\S+)", rules["rule"][0])
    assert [*map(float, found.groups())] == pytest.approx([0.6, 5, 0.42], rel=0.05)
    assert rules["reef"][0] == pytest.approx(0.42, abs=0.03)
    rise = rules[rules["rule"].str.startswith("as day rises from 0 to 10:")]
    assert rise["bay"].item() == pytest.approx(0.1, abs=0.02)
    assert boat().rules.columns.tolist() == ["rule", "bay", "reef", "fitness", "exact"]


def test_the_rules_for_xor_name_only_the_features_that_matter():
    named = []
    for seed in range(20):
        learner, rng = RuleLearner(2, rng=seed), np.random.default_rng(seed)
        for x in rng.random((3000, 10)).tolist():
            learner.reward((learner.act(x) == (x[2] > 0.5) ^ (x[7] > 0.4)) + rng.normal(0, 0.2))
        named.append(set(re.findall(r"x\d", " ".join(learner.rules["rule"]))))
    assert named.count({"x2", "x7"}) >= 16


@pytest.mark.parametrize("ordered", [False, True])
def test_the_printed_rules_teach_another_learner_the_same_values(ordered):
    teacher, pupil = (RuleLearner(6, rng=0, features=["x"], ordered=ordered) for _ in "ab")
    for x in np.random.default_rng(0).random(1000):
        teacher.reward(3 * (x > 0.7) - (teacher.act([x]) - 5 * x) ** 2)
    pupil.seed(teacher.rules)
    for x in (0.1, 0.5, 0.9):
        assert max(pupil.values([x])) == pytest.approx(max(teacher.values([x])), abs=0.15)


@given(st.integers(0, 200), st.booleans(), st.booleans(), st.sampled_from([0, 0.9]))
def test_the_parts_of_a_decision_add_up_to_its_value(steps, ordered, has_mate, discount):
    learner = fish(boat(ordered=ordered, discount=discount), steps)
    action = learner.act([0.8, 2])
    if has_mate:
        fish(learner.teammate(rng=1), 40)
    decision = learner.explain()
    assert decision.action == action
    assert decision.values == pytest.approx(learner.values([0.8, 2]))
    assert sum(decision.parts.values()) == pytest.approx(decision.values[action])


def test_an_explanation_has_the_rules_that_hold_and_survives_the_reward():
    learner = boat()
    learner.seed("if wind > 0.6: reef +2\nif day < 5: reef -0.5, bay +1\nif day > 9: reef +7")
    learner.frozen = True
    learner.act([0.8, 2])
    learner.reward(4)
    assert learner.explain().parts == {"always": 0, "if wind > 0.6": 2, "if day < 5": -0.5}
    assert str(learner.explain()).startswith("Action 1 (reef), as the best, of the values 1, 1.5.")


def test_a_choice_is_explained_with_the_value_of_each_option():
    learner = RuleLearner(rng=0, features=["sugar"])
    learner.seed("if sugar >= 2: +3\nif sugar = 4: -5")
    learner.frozen = True
    assert learner.choose([1, 2, 4]) == 1
    assert (learner.explain().values, learner.explain().situation) == ((0, 3, -2), (2,))


@pytest.mark.parametrize(
    "text",
    [
        "if wind > 0.6 and day < 5: reef +0.5",
        "\ufeff\r\n# my rules\r\n\r\n  IF Wind>.6 AND DAY<5 THEN Reef 0.5.  \r\n",
        "- when wind > 0.6, and day < 5, then reef + 0.5",
        "1. if day < 5 & wind > 6e-1 -> reef +1, reef \N{MINUS SIGN}0.5;",
        ["if wind > 0.6 and day ≤ 4.9: reef +0.5"],
    ],
)
def test_rules_are_read_as_people_write_them(text):
    learner = boat()
    learner.seed(text)
    situations = [[0.7, 4], [0.6, 4], [0.7, 5]]
    assert [learner.values(x) for x in situations] == [(0, 0.5), (0, 0), (0, 0)]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("if wind > 0.5 ± 0.25: reef +4", [0, 2, 4]),
        ("as wind rises from 0 to 2: reef +4", [0, 1, 2]),
        ("as wind rises from 0 to 1 (squared): reef +4", [0, 1, 4]),
        ("if wind: reef", [0, 0, 1]),
        ("if not wind: reef", [1, 0, 0]),
        ("always: reef -1", [-1, -1, -1]),
    ],
)
def test_conditions_hold_to_a_degree(text, values):
    learner = boat()
    learner.seed(text)
    assert [learner.values([wind, 0])[1] for wind in (0, 0.5, 1)] == values


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("if rain > 1: reef", "features wind, day at 'rain'"),
        ("if wind > 1: port +1", "actions bay, reef at 'port'"),
        ("if wind > high: reef", "a number at 'high:'"),
        ("if wind > 0,6: reef", "at ',6:'"),
        ("if wind > 1 or day < 2: reef", "a rule for each alternative"),
        ("if wind > 1", "at its end"),
        ("wind > 1: reef", "'if' or 'always'"),
        ("if wind > 1: reef +1e999", "finite"),
        ("if wind and wind and wind and day and day: reef", "at most 4 conditions"),
    ],
)
def test_a_bad_rule_is_refused_with_its_line_and_nothing_is_added(text, words):
    learner = boat()
    with pytest.raises(ValueError, match=f"Line 2, .*{re.escape(words)}"):
        learner.seed(f"if wind > 0: bay\n{text}")
    assert learner.size == 0


def test_experience_corrects_a_seeded_amount_and_children_are_born_with_the_rule():
    learner = boat()
    learner.seed("if wind > 0.6 and day < 5: reef +3\nif wind > 2: bay -7")
    rules = fish(learner, 1500).rules.set_index(learner.rules["rule"].str.split(":").str[0])
    assert rules["reef"]["if wind > 0.6 and day < 5"] == pytest.approx(0.42, abs=0.08)
    assert rules["bay"]["if wind > 2"] == pytest.approx(-7)  # it has never held
    assert learner.offspring(learned=False).values([0.7, 1]) == (0, 3)


def test_a_seeded_constant_is_not_counted_twice():
    learner = boat()
    learner.seed("always: bay +1000, reef +1001")
    learner.reward(1000 + learner.act([0, 0]))
    assert learner.values([0, 0]) == pytest.approx([1000, 1001], abs=1.1)


def test_a_child_keeps_the_seeded_rules_of_either_parent_once():
    plain, taught = fish(boat(), 50), boat()
    taught.seed("if wind > 2: bay -7")
    child = plain.offspring(taught).offspring(taught)
    assert child.offspring(learned=False).values([3, 0]) == (-7, 0)


def test_a_plot_shows_the_best_action_over_two_features():
    learner = fish(boat(), 1500)
    before, figure = learner.to_data(), learner.plot("wind", "day")
    best = figure.axes[0].collections[0].get_array()
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == ("wind", "day")
    assert [text.get_text() for text in figure.legends[0].texts] == ["bay", "reef"]
    assert (best[10, -10], best[-10, -10], best[10, 10]) == (1, 0, 0)
    assert best.mean() == pytest.approx(0.4 * 0.5, abs=0.03)
    assert len(learner.plot("wind", at={"day": 2}).axes[0].lines) == 2
    assert learner.to_data() == before
    with pytest.raises(ValueError, match="Did you mean 'wind'"):
        learner.plot("winds", "day")
