import copy
import functools
import pickle

import numpy as np
import pytest
import skfuzzy
from hypothesis import given
from hypothesis import strategies as st
from skfuzzy import control

from mesa_layered import FuzzySystem, FuzzyVariable

# scikit-fuzzy passes NumPy an output array by position.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:skfuzzy")

PAIR = FuzzyVariable.from_peaks({"low": 0, "high": 1})
TRIANGLES = FuzzyVariable([0, 2, 4, 6], {"left": [0, 1, 0, 0], "right": [0, 0, 1, 0]})
RULES = "if a is high then y is left\nif b is high then y is right"


def system(rules=RULES, **settings):
    return FuzzySystem({"a": PAIR, "b": PAIR}, {"y": TRIANGLES}, rules, **settings)


def answer(fuzzy, a, b):
    return fuzzy({"a": a, "b": b})["y"]


@pytest.mark.parametrize(
    ("inference", "defuzzifier", "expected"),
    [
        # Scaled by 0.8 and 0.4, the triangles cross at 10/3, at a height of 4/15. Their overlap
        # has the area 4/15 and the centroid 28/9, so (3.2 + 3.2 - 112/135) / (2.4 - 4/15).
        ("larsen", "centroid", 47 / 18),
        ("larsen", "left-maximum", 2),
        ("larsen", "centre-average", (0.8 * 2 + 0.4 * 4) / 1.2),
        ("mamdani", "left-maximum", 1.6),
    ],
)
def test_hand_worked_answers(inference, defuzzifier, expected):
    fuzzy = system(inference=inference, defuzzifier=defuzzifier)
    assert answer(fuzzy, 0.8, 0.4) == pytest.approx(expected, abs=1e-9)


def test_left_maximum_takes_the_left_of_two_equal_terms():
    fuzzy = system(inference="larsen", defuzzifier="left-maximum")
    assert [answer(fuzzy, 0.5, b) for b in (0.5, 0.51)] == [2, 4]


def test_the_centre_of_a_shoulder_is_its_inner_end():
    wide = FuzzyVariable.from_peaks({"left": 25, "right": 75}, within=(0, 1000))
    fuzzy = system(defuzzifier="centre-average").replace(outputs={"y": wide})
    assert answer(fuzzy, 1, 1) == 50


@given(st.lists(st.floats(0.01, 1), min_size=2, max_size=2))
def test_the_larsen_centroid_is_that_of_a_finely_sampled_union(strengths):
    x = np.linspace(0, 6, 60_001)
    terms = [np.interp(x, TRIANGLES.universe, term) for term in TRIANGLES.terms.values()]
    union = np.max(np.array(strengths)[:, None] * terms, axis=0)
    expected = (x * union).sum() / union.sum()
    assert answer(system(inference="larsen"), *strengths) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("defuzzifier", ["centroid", "left-maximum", "centre-average"])
def test_when_no_rule_fires_the_answer_is_defined_and_not_the_last_one(defuzzifier):
    fuzzy = system(defuzzifier=defuzzifier)
    assert answer(fuzzy, [0, 1, 0], 0)[[0, 2]].tolist() == [3, 3]
    assert answer(fuzzy.replace(otherwise=-1), 0, 0) == -1
    assert fuzzy.explain({"a": 0, "b": 0}) == []


@pytest.mark.parametrize(
    ("condition", "conjunction", "strength"),
    [
        ("a is high and b is high", "min", 0.4),
        ("a is high and b is high", "product", 0.32),
        ("a is low or b is high", "min", 0.4),
        ("a is not high", "min", 0.2),
        ("a is high or a is low and b is high", "min", 0.8),
        ("not (a is high or a is low) and b is low", "min", 0.2),
    ],
)
def test_the_account_gives_each_rule_its_strength(condition, conjunction, strength):
    rules = [f"if {condition} then y is left", "if a is high then y is right with 0.125"]
    fired = system(rules, conjunction=conjunction).explain({"a": 0.8, "b": 0.4})
    assert fired == [(rules[0], pytest.approx(strength)), (rules[1], pytest.approx(0.1))]


def test_a_table_is_its_sentences_however_it_was_saved():
    sentences = system(
        [
            "if a is low and b is low then y is left",
            "if a is high and b is low then y is right",
            "if a is high and (b is high or a is low) then y is left",
        ]
    )
    table = system(
        "\ufeff# Mine\r\n| Y | b IS low | b is high or a is low |\r\n|---|:-:|---|\r\n\r\n"
        "| A\u00a0is Low | left | - |\r\n| a is high | RIGHT | left |  # the last\r\n"
    )
    a, b = np.random.default_rng(0).random((2, 50))
    assert answer(table, a, b).tolist() == answer(sentences, a, b).tolist()


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("if a is hihg then y is left", "Line 1.*Did you mean 'high'"),
        ("\nif c is high then y is left", "Line 2.*Unknown input 'c'"),
        ("if a is high then b is low", "Unknown output 'b'"),
        ("a is high so y is left", "Word it like"),
        ("if a == high then y is left", "Word it like"),
        ("if print('run') then y is left", "Word it like"),
        ("if a is high then y is left or y is right", "only 'and'"),
        ("if a is high then y is left with 2", "weight must be at most 1"),
        ("y | b is low\na is low | left | right", "2 cells under 1"),
        ("if " + "(" * 900 + "a is high" + ")" * 900 + " then y is left", "Word it like"),
        ("y | b is low\na is low | left\na iss high | left", "Line 3.*Word it like"),
        ("z | b is low\na is low | left", "first cell must be an output"),
        ("", "No rule ends in 'then y is"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_rules_are_refused_with_their_line(rules, message):
    with pytest.raises(ValueError, match=message):
        system(rules)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: FuzzyVariable([0, 0], {"x": [0, 1]}), "must rise"),
        (lambda: FuzzyVariable([0, 1], {"x": [0, 2]}), "from 0 to 1"),
        (lambda: FuzzyVariable([0, 1, 2], {"x": [0, 1]}), "each of the 3 points"),
        (lambda: FuzzyVariable.from_peaks({"x": 2, "y": 1}), "rising peaks"),
        (lambda: system(inference="sugeno"), "mamdani, larsen"),
        (lambda: system()({"a": 1}), "no value for b"),
        (lambda: answer(system(), 1, float("nan")), "b must be finite"),
        (
            lambda: answer(system(), [1, 1], [1, 1, 1]),
            r"one length. The shapes are: a \(2,\), b \(3,\)",
        ),
        (lambda: answer(system(), "hot", 1), "a must hold numbers"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


def test_a_system_can_go_to_another_process():
    for twin in (pickle.loads(pickle.dumps(system())), copy.deepcopy(system())):
        assert answer(twin, 0.8, 0.4) == answer(system(), 0.8, 0.4)


def tipping(shape="trimf", defuzzify_method="centroid", **rule_settings):
    quality, service = (control.Antecedent(np.arange(11), name) for name in ("quality", "service"))
    quality.automf(3, names=["poor", "so so", "good"])
    service["poor"] = skfuzzy.zmf(service.universe, 0, 7)
    service["if"] = skfuzzy.gbellmf(service.universe, 2, 2, 5)
    service["good"] = skfuzzy.smf(service.universe, 3, 10)
    tip = control.Consequent(np.linspace(0, 25, 26), "tip", defuzzify_method)
    for name, peak in (("low", 0), ("medium", 13), ("high", 25)):
        arguments = {
            "trimf": ([peak - 13, peak, peak + 12],),
            "trapmf": ([peak - 9.5, peak - 2, peak + 2, peak + 7.3],),
            "gaussmf": (peak, 4),
        }
        tip[name] = getattr(skfuzzy, shape)(tip.universe, *arguments[shape])
    rule = functools.partial(control.Rule, **rule_settings)
    return control.ControlSystem(
        [
            rule(quality["poor"] | service["poor"], tip["low"]),
            rule(service["if"] & ~(quality["poor"] | service["good"]), tip["medium"] % 0.7),
            rule((service["good"] | quality["so so"]) & ~quality["poor"], tip["high"]),
        ]
    )


def both_answers(theirs):
    values = dict(
        zip(("quality", "service"), np.random.default_rng(0).uniform(-1, 11, (2, 200)), strict=True)
    )
    simulation = control.ControlSystemSimulation(theirs)
    simulation.inputs({name: column.copy() for name, column in values.items()})
    simulation.compute()
    return FuzzySystem.from_skfuzzy(theirs)(values)["tip"], simulation.output["tip"]


@pytest.mark.parametrize("shape", ["trimf", "trapmf", "gaussmf"])
@pytest.mark.parametrize("and_func", [np.fmin, np.multiply])
def test_an_imported_system_gives_the_centroids_of_scikit_fuzzy(shape, and_func):
    np.testing.assert_allclose(*both_answers(tipping(shape, and_func=and_func)), atol=1e-9)


def test_it_gives_the_left_maxima_too_except_where_scikit_fuzzy_rounds_one_away():
    ours, theirs = both_answers(tipping("trapmf", "som"))
    same = np.isclose(ours, theirs, atol=1e-9)
    assert same.mean() > 0.7
    assert (ours < theirs)[~same].all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"defuzzify_method": "mom"}, "defuzzify_method is mom"),
        ({"or_func": np.add}, "or_func is add"),
    ],
)
def test_what_cannot_be_imported_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        FuzzySystem.from_skfuzzy(tipping(**settings))
