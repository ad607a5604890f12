import numpy as np
import pytest

from benchmarks.league import datasets
from benchmarks.league.entrants import require
from benchmarks.league.held_out import HELD_OUT
from benchmarks.league.lives import DECISIONS, OPENING, Life, play
from benchmarks.league.peers.linucb import LinUCB
from benchmarks.league.table import table
from benchmarks.league.tasks import TASKS
from benchmarks.league.tuning import SEARCHES

WITHOUT_RIVER = {
    name: task for name, task in (TASKS | HELD_OUT).items() if name not in datasets.IN_RIVER
}


@pytest.mark.parametrize("name", WITHOUT_RIVER)
def test_random_play_scores_about_0_and_perfect_play_1(name):
    rng = np.random.default_rng(0)
    life = WITHOUT_RIVER[name](rng)
    assert len(life.situations) == DECISIONS
    assert life.paid.shape == life.expected.shape == (DECISIONS, life.n_actions)

    best = life.expected.argmax(axis=1)
    assert life.score(best) == pytest.approx(1)
    assert life.score(best[:OPENING]) == pytest.approx(1)
    by_chance = [life.score(each) for each in rng.integers(life.n_actions, size=(30, DECISIONS))]
    assert np.mean(by_chance) == pytest.approx(0, abs=0.02)


def test_the_score_counts_expected_rewards():
    expected = np.array([[0.0, 4.0], [3.0, 1.0]])
    life = Life(np.zeros((2, 1)), expected, paid=-expected)
    assert life.score(np.array([1, 1])) == pytest.approx((5 - 4) / (7 - 4))


def test_linucb_learns_the_linear_task():
    result = play(LinUCB, TASKS["linear"], seed=0)
    assert result.opening < result.score
    assert result.score > 0.95


def test_the_table_has_scores_and_relative_times():
    text = table(["linucb"], {"linear": TASKS["linear"]}, range(2), workers=1)
    rows = [line.strip("|").split("|") for line in text.splitlines()[4:]]
    cells = {label.strip(): float(value) for label, value in rows}
    assert cells["**mean**"] > 0.95
    assert cells["time / linucb's, all tasks"] == 1


@pytest.mark.parametrize("name", SEARCHES)
def test_the_defaults_of_a_peer_are_among_the_values_searched(name):
    search = SEARCHES[name]
    for setting, values in search.values.items():
        assert getattr(search.start, setting) in values


def test_a_missing_package_is_named_with_its_remedy():
    with pytest.raises(SystemExit, match="pip install no-such-peer\n"):
        require("The entrant", ["numpy", "no_such_peer"])
