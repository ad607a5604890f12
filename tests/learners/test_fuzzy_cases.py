import pandas as pd
import pytest

from mesa_layered import CaseLearner, FuzzyPreset


def seeded(preset):
    learner = CaseLearner(2, rng=0, preset=preset)
    cases = {"x": [0, 0, 1, 3], "action": [0, 1, 1, 0], "fitness": [1, 0, 9, 50], "uses": 10}
    learner.seed(pd.DataFrame(cases))
    learner.frozen = True
    return learner


def test_neighbours_vote_by_fit_and_evidence():
    learner, mean = seeded(FuzzyPreset(reach=2, lent=8)), 15
    assert learner.act([0]) == 1
    lent = 8 * (1 - 1 / 2) ** 2  # by the case at 1; that at 3 is out of reach
    expected = (10 + 0.5 * mean) / 10.5, (lent * 9 + 0.5 * mean) / (10.5 + lent)
    assert learner.explain().votes == pytest.approx(expected)
    assert "the cases around it expected" in str(learner.explain())


def test_without_neighbours_the_nearest_decides():
    assert seeded(FuzzyPreset(lent=0)).act([0]) == seeded("adaptive").act([0]) == 0


def test_too_many_actions_are_refused():
    with pytest.raises(ValueError, match="With fuzzy cases, n_actions must be at most 32"):
        CaseLearner(33, rng=0, preset="fuzzy")
