import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from mesa_layered.pursuit import Move
from mesa_layered.pursuit.scripts import PLAN, SCRIPTS, plan_moves
from tests.pursuit.scenes import scene


def plan(script, predators, prey=(5, 5), obstacles=(), **settings):
    model = scene(predators, prey, obstacles, **settings)
    plans = np.zeros(len(predators), PLAN)
    plan_moves(model.world, SCRIPTS.index(script), plans)
    return plans, model.world.bodies[: len(predators)]


def test_greedy_closes_the_longer_gap():
    _, bodies = plan("greedy", [(0, 4), (6, 18), (9, 5)])
    assert bodies["move"].tolist() == [Move.EAST, Move.NORTH, Move.WEST]


def test_the_lowest_bid_wins_and_an_obstacle_needs_no_predator():
    plans, _ = plan("auction", [(5, 9), (5, 7), (1, 5), (5, 2), (15, 15)], obstacles=[(6, 5)])
    assert plans["side"].tolist() == [Move.STAY, Move.NORTH, Move.WEST, Move.SOUTH, Move.STAY]


def test_predators_that_cannot_see_the_prey_do_not_bid_and_wander():
    moves = set()
    for seed in range(30):
        plans, bodies = plan("auction", [(5, 12)], sensing_range=4, rng=seed)
        assert plans["side"].item() == Move.STAY
        moves.add(bodies["move"].item())
    assert moves == {0, 1, 2, 3}


CELLS = [cell for cell in itertools.product(range(20), repeat=2) if cell != (5, 5)]


@given(st.lists(st.sampled_from(CELLS), min_size=1, max_size=8, unique=True))
def test_the_careful_award_is_as_cheap_as_scipys(predators):
    plans, _ = plan("careful-auction", predators)
    costs = plans["bids"] ** 2
    winners = np.flatnonzero(plans["side"] != Move.STAY)
    assert len(set(plans["side"][winners])) == len(winners) == min(4, len(predators))
    assert costs[winners, plans["side"][winners]].sum() == costs[linear_sum_assignment(costs)].sum()


def test_careful_predators_do_not_step_to_the_same_cell():
    _, bodies = plan("careful-auction", [(5, 6), (4, 5), (5, 4), (6, 5), (6, 7), (7, 6), (4, 7)])
    assert len(set(bodies[["target_x", "target_y"]].tolist())) == 7
