import copy

import numpy as np
import pytest

from mesa_layered import CMAES, Genome, Layer, LayerStack, Weighted


def test_it_climbs_past_candidates_that_fail():
    search = CMAES([0, 0], spread=1, rng=np.random.default_rng(0))
    for _ in range(50):
        search.tell(np.nan if x < 0 else -((x - 2) ** 2) - (y - 1) ** 2 for x, y in search.ask())
    assert search.centre == pytest.approx([2, 1], abs=1e-3)


def test_with_patience_a_stalled_search_starts_afresh():
    search, at_start = CMAES([5, 5], spread=1, rng=0, patience=3), []
    for _ in range(8):
        search.tell([1] * len(search.ask()))
        at_start.append(search.centre.tolist() == [5, 5])
    assert at_start == [False, False, False, True] * 2


def test_a_fitness_is_needed_for_each_candidate():
    search = CMAES([0, 0], spread=1, rng=0, population=5)
    search.ask()
    with pytest.raises(ValueError, match="each of the 5 candidates"):
        search.tell([1, 2])


def test_evolution_adds_no_bias_to_a_sum_that_has_none():
    genome = Genome(
        LayerStack([Layer("y", Weighted([0, 2], None), inputs=["a", "b"])], inputs=["a", "b"])
    )
    assert genome.stack_at([1, 1])["y"].method == Weighted([1, 4], None)


def test_an_offset_in_fitness_changes_nothing_and_a_copy_goes_on_alike():
    plain = CMAES([0, 0], spread=1, rng=0, patience=5, bounds=[[-9, 9], [-9, 9]])
    offset = copy.deepcopy(plain)
    for _ in range(60):
        for search, more in ((plain, 0), (offset, 1000)):
            search.tell([more - abs(x - 3) - abs(y + 1) for x, y in search.ask()])
    assert plain.best == pytest.approx([3, -1], abs=0.1)
    assert (plain.best == offset.best).all()
