import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mesa_layered.rescue import Extinguish, FireBrigadeAgent, Move, RescueModel, generate_city
from mesa_layered.rescue.roads import WAYPOINT, find_route, make_search, roads_of
from tests.rescue.towns import high_street, lit


def ordered(order):
    return type("Ordered", (FireBrigadeAgent,), {"decide": lambda self: order(self)})


def trace(model, cycles, read=lambda brigade: brigade.pos):
    seen = []
    for _ in range(cycles):
        model.step()
        seen.append(read(model.brigades[0]))
    return seen


@pytest.mark.parametrize(
    ("blockades", "places"), [(False, [103, 106, 109, 110, 110]), (True, [102, 103, 106, 109, 110])]
)
def test_a_brigade_drives_333_m_a_cycle_and_a_blockade_costs_one(blockades, places):
    model = lit(high_street(), 1, blockades=blockades, brigade_class=ordered(lambda _: Move(110)))
    assert trace(model, 5) == places


def test_a_new_order_ends_a_trip():
    model = lit(
        high_street(), 1, brigade_class=ordered(lambda b: Move(101 if b.model.cycles else 110))
    )
    model.step()
    assert model.brigades[0].route == list(range(103, 111))
    assert (trace(model, 1), model.brigades[0].route) == ([101], [])


def test_the_routine_is_to_drive_pour_until_dry_and_fill_up():
    model = lit(high_street(), 1, brigade_class=ordered(lambda b: b.fight(b.model.building(2))))
    water = trace(model, 39, lambda brigade: brigade.water / 1000)
    assert water == [15] * 4 + [*range(14, -1, -1)] + [0] * 4 + [*range(1, 16)] + [15]
    assert model.building(2).fieryness == 4  # out of range at 35 m, so reached from its entrance
    assert model.building(2).unburned


def test_water_is_metered_and_only_a_refuge_refills():
    def order(brigade):
        return Extinguish(brigade.model.building(1), 250) if brigade.model.cycles < 2 else None

    model = lit(high_street(starts=[10]), 1, brigade_class=ordered(order))
    assert trace(model, 3, lambda brigade: brigade.water) == [14_750, 14_500, 14_500]


@pytest.mark.parametrize(
    ("order", "message"),
    [
        (lambda b: Extinguish(b.model.building(1)), "is 1000 m away"),
        (lambda b: Extinguish(b.model.building(3), 1001), "at most 1,000"),
        (lambda b: Extinguish(1), "one of this model's buildings"),
        (lambda b: Move(7), "no node with the id 7"),
        (lambda b: b.model.building(1), r"return self.fight\(building\)"),
    ],
)
def test_an_impossible_order_is_refused_before_anything_happens(order, message):
    model = lit(high_street(), 1, brigade_class=ordered(order))
    with pytest.raises((ValueError, TypeError), match=message):
        model.step()
    assert (model.cycles, model.brigades[0].water) == (0, 15_000)


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 3)), max_size=8))
def test_routes_are_the_quickest_whatever_was_asked_before(trips):
    city = generate_city(200, 1)
    roads, graph = roads_of(city, True), nx.Graph()
    graph.add_weighted_edges_from((a, b, m / 333 + shut) for a, b, m, shut in city.roads.tolist())
    search, route = make_search(roads), np.empty(len(city.nodes), WAYPOINT)
    for start, end in trips:
        find_route(roads, search, start, len(city.buildings) + 40 * end, route)
        path = route["node"][: (route["cycles"] == 0).argmax() + 1].tolist()
        quickest = nx.shortest_path_length(graph, start, 40 * end, "weight")
        assert (path[0], path[-1]) == (start, 40 * end)
        assert [nx.path_weight(graph, path, "weight"), route["cycles"][0]] == pytest.approx(
            [quickest] * 2
        )


def test_of_parallel_roads_the_quickest_counts():
    roads = [(0, 10, 900, False), (0, 10, 300, False), (10, 0, 0, True)]
    roads += [(0, n, 5000, False) for n in range(1, 10)]
    model = lit(
        high_street(roads=roads), 1, blockades=True, brigade_class=ordered(lambda _: Move(110))
    )
    assert trace(model, 1) == [110]


@pytest.mark.parametrize("policy", ["nearest", "youngest", "sector"])
def test_on_a_split_network_brigades_fight_what_they_can_reach(policy):
    roads = [(n, n + 1, 100, False) for n in range(10) if n != 8]
    centres = [(1000, 20), (300, 20), (0, 20)]
    model = lit(high_street(roads=roads, centres=centres, starts=[10]), 1, 2, policy=policy)
    assert model.brigades[0].pos == 100
    trace(model, 6)
    assert [fire.id for fire in model.fires] == [1]
    assert not model.building(1).reachable
    with pytest.raises(ValueError, match="No road leads"):
        lit(model.city, 1, brigade_class=ordered(lambda _: Move(110))).step()


def first_target(policy, *ids):
    centres = [(100, 20), (500, 20), (900, 20), (500, 35), (900, 35), (900, 50), (0, 20)]
    model = lit(high_street(centres=centres), ids[0], policy=policy)
    model.flames.burning_time[ids[0] - 1] = 5
    for id_ in ids[1:]:
        model.ignite(id_)
    model.step()
    return model.brigades[0].target.id


def test_each_script_chooses_as_it_says():
    assert first_target("nearest", 1, 2) == 1
    assert first_target("youngest", 1, 2) == 2
    assert first_target("youngest", 2, 1) == 1
    assert first_target("sector", 2, 1) == 2  # the younger fire threatens nothing


def test_sites_and_their_border():
    centres = [(100, 20), (500, 20), (500, 35), (500, 55), (0, 20)]
    model = lit(high_street(centres=centres), 1, 2, 3)
    assert [[fire.id for fire in site] for site in model.fire_sites] == [[2, 3], [1]]
    assert [fire.id for fire in model.border] == [3]
    assert {b.id: metres for b, metres in model.building(3).neighbours.items()} == {2: 15, 4: 20}
    assert model.metrics["score"] == pytest.approx((2 / 5) ** 0.5)


def test_water_never_leaves_its_bounds_or_appears_from_nowhere():
    model = RescueModel(policy="nearest", site_size=40, blockades=True, cycles_per_step=1, rng=2)
    water = np.array(trace(model, 300, lambda _: [brigade.water for brigade in model.brigades]))
    assert (water.min(), water.max()) == (0, 15_000)
    assert set(np.diff(water, axis=0).flat) == {-1000, 0, 1000}
