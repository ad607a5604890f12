import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.baselines.plain_pursuit import PlainPursuit
from mesa_layered.pursuit import Move, PreyAgent, PursuitModel
from tests.pursuit.scenes import MOVES, Puppet, captures, places, play, scene

FAR = (15, 15)
RING = [(5, 7), (3, 5), (5, 3), (7, 5)]  # two steps from (5, 5) on each side


@pytest.mark.parametrize(
    ("start", "moves", "end"),
    [
        pytest.param([(0, 0), (19, 19)], "WN", [(0, 0), (19, 19)], id="rival claims on the torus"),
        pytest.param([(0, 0), (5, 19)], "WN", [(19, 0), (5, 0)], id="around the torus"),
        pytest.param([(1, 1), (2, 1)], "EE", [(2, 1), (3, 1)], id="into a cell being left"),
        pytest.param([(1, 1), (2, 1)], "EW", [(1, 1), (2, 1)], id="a swap"),
        pytest.param([(1, 1), (3, 1)], "EW", [(1, 1), (3, 1)], id="the same cell"),
        pytest.param([(5, 9), (6, 9), (7, 9)], "EEE", [(5, 9), (6, 9), (7, 9)], id="a queue"),
        pytest.param(
            [(1, 1), (2, 1), (2, 2), (1, 2)], "ENWS", [(2, 1), (2, 2), (1, 2), (1, 1)], id="a ring"
        ),
    ],
)
def test_predators_move_at_once(start, moves, end):
    assert places(play(start, FAR, moves + ".", obstacles=[(8, 9)]))[:-1] == end


def test_the_prey_wins_a_contested_cell_and_may_be_followed():
    model = play([(7, 5), (4, 5)], (5, 5), "WEE")
    assert places(model) == [(7, 5), (5, 5), (6, 5)]
    assert [agent.blocked for agent in model.predators] == [True, False]
    assert captures(model) == 0


def test_in_turns_the_predators_move_first():
    assert places(play([(7, 5), (4, 5)], (5, 5), "WEE", turn_based=True)) == [
        (6, 5),
        (4, 5),
        (5, 5),
    ]


def test_walls_block_and_help_to_capture():
    model = play([(0, 2), (2, 0), (19, 9)], (0, 0), "SWE.", walls=True)
    assert places(model) == [(0, 1), (1, 0), (19, 9), (0, 0)]
    assert captures(model) == 1
    assert model.predators[2].prey_offset == (-19, -9)


def test_a_capture_pays_those_beside_the_prey():
    model = play([*RING, (5, 10)], (5, 5), "SENWS.")
    assert captures(model) == 1
    assert [agent.energy for agent in model.predators] == [11, 11, 11, 11, 0.25]


def test_obstacles_count_towards_a_capture_but_cannot_make_one():
    assert captures(play(RING[:3], (5, 5), "SEN.")) == 0
    assert captures(play(RING[:3], (5, 5), "SEN.", obstacles=[(6, 5)])) == 1
    assert captures(play([FAR], (5, 5), "S.", obstacles=[(6, 5), (4, 5), (5, 4), (5, 6)])) == 0


def test_a_collision_captures_only_if_set():
    model = play([(7, 5), (6, 7)], (5, 5), "WSE", capture_by_collision=True)
    assert captures(model) == 1
    assert [agent.energy for agent in model.predators] == [11, 0 + 1]
    assert captures(play([(7, 5)], (5, 5), "WE")) == 0


def test_a_capture_stays_in_view_and_then_all_but_the_obstacles_scatter():
    model = play(RING, (5, 5), "SENW.", obstacles=[(9, 9)])
    assert places(model) == [(5, 6), (4, 5), (5, 4), (6, 5), (5, 5)]
    model.step()
    assert model.prey.pos != (5, 5)
    assert model.obstacles[0].pos == (9, 9)


def test_the_reward_is_100_times_the_change_in_the_papers_value():
    model = play([(5, 7), (3, 5), (5, 10)], (5, 5), "SES.")
    before, closeness = 1 / 2 + 1 / 2 + 1 / 5, 1 + 1 + 1 / 4
    values = [closeness + 2.5 + 1, closeness + 2.5 + 1, closeness + 2]
    assert [agent.situation_value for agent in model.predators] == values
    assert [agent.reward() for agent in model.predators] == pytest.approx(
        [100 * (value - before) for value in values]
    )


def test_the_energy_for_being_near_falls_with_age():
    model = play([(5, 10)], (5, 5), "S.")
    model.step()
    assert model.predators[0].energy == pytest.approx(1 / (4 * 1) + 1 / (3 * 2))


def test_senses_are_clipped_offsets_on_the_torus():
    first, second, _ = scene([(0, 0), (17, 1), (6, 0)], (19, 7)).predators
    assert (first.prey_offset, first.teammate_offset) == ((-1, 7), (-3, 1))
    assert first.sense() == (-1, 2, -1, 1)
    assert second.sense() == (2, 2, 1, -1)


def test_free_moves_lead_to_empty_cells():
    predator, _ = scene([(0, 5), (0, 6)], (1, 5), walls=True).predators
    assert predator.free_moves() == [Move.SOUTH]


def test_the_prey_is_unseen_beyond_the_sensing_range():
    near, far = scene([(1, 1), (0, 5)], (5, 5), sensing_range=4).predators
    assert (near.prey_offset, far.prey_offset) == ((4, 4), (0, 0))


def choices(model, count=1000):
    return [model.prey.decide() for _ in range(count)]


def test_the_random_prey_picks_evenly_among_empty_cells():
    picked = choices(scene([(5, 6)], (5, 5), [(4, 5)]))
    assert set(picked) == {Move.SOUTH, Move.EAST}
    assert picked.count(Move.EAST) == pytest.approx(500, abs=50)


def test_the_resting_prey_stays_a_tenth_of_the_time():
    assert choices(scene([FAR], (5, 5), habit="resting")).count(Move.STAY) == pytest.approx(
        100, abs=30
    )


def test_the_fleeing_prey_moves_away_from_the_nearest_predator():
    assert set(choices(scene([(3, 5), (5, 7), FAR], (5, 5), habit="fleeing"))) == {
        Move.SOUTH,
        Move.EAST,
    }


def test_the_straight_prey_turns_only_when_it_must():
    model = scene([FAR], (5, 5), [(7, 5)], habit="straight")
    model.world.bodies["move"][1] = Move.EAST
    model.step()
    assert model.prey.pos == (6, 5)
    assert set(choices(model)) == {Move.NORTH, Move.WEST, Move.SOUTH}


def test_a_prey_that_picks_an_occupied_cell_stays():
    assert places(play([(6, 5)], (5, 5), "EE")) == [(7, 5), (5, 5)]


CELLS = list(itertools.product(range(4), repeat=2))


@given(st.permutations(CELLS), st.text("NWSE", min_size=8, max_size=8))
def test_a_crowded_cycle_agrees_with_the_plain_mesa_model(cells, moves):
    ours = play(cells[:8], cells[8], moves + ".", cells[9:14], size=4)
    plain = PlainPursuit(size=4, rng=0)
    for body, cell in zip([*plain.predators, plain.prey, *plain.obstacles], cells, strict=False):
        plain.grid.place_agent(body, cell)
    for predator, move in zip(plain.predators, moves, strict=True):
        predator.target = plain.neighbour(predator.pos, MOVES[move])
    plain.move_predators()
    assert places(ours) == places(plain)
    assert [agent.situation_value for agent in ours.predators] == pytest.approx(plain.values())
    assert [agent.sense() for agent in ours.predators] == [
        agent.sense() for agent in plain.predators
    ]


@given(
    st.fixed_dictionaries(
        {
            "policy": st.sampled_from(
                ["random", "greedy", "auction", "careful-auction", "layered-ga"]
            ),
            "size": st.integers(3, 6),
            "predators": st.integers(1, 5),
            "obstacles": st.integers(0, 3),
            "prey": st.sampled_from(["random", "resting", "straight", "fleeing"]),
            "walls": st.booleans(),
            "turn_based": st.booleans(),
            "capture_by_collision": st.booleans(),
            "sensing_range": st.sampled_from([None, 1]),
        }
    )
)
def test_the_grid_is_true_after_every_step(settings):
    model = PursuitModel(**settings, cycles_per_step=7, rng=0)
    for _ in range(32):
        model.step()
        held = {pos: agents for agents, pos in model.grid.coord_iter() if agents}
        assert held == {agent.pos: [agent] for agent in model.agents}
        assert len(held) == len(model.agents)
        assert (
            len(model.grid.empties)
            == model.grid.empty_mask.sum()
            == settings["size"] ** 2 - len(held)
        )
        assert (model.world.cells["occupant"] >= 0).tolist() == (~model.grid.empty_mask).tolist()


@pytest.mark.parametrize("move", [None, -1, 4, Move.STAY, 9, 1.0, "N"])
def test_a_bad_move_is_refused(move):
    model = scene([FAR], (5, 5), predator_class=Puppet, prey_class=PreyAgent)
    model.orders = [move]
    with pytest.raises((ValueError, TypeError), match=r"move that Puppet.decide\(\) returns"):
        model.step()
    assert (places(model), model.cycles) == ([FAR, (5, 5)], 0)
