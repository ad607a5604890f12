import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from benchmarks import fire_reference
from benchmarks.baselines.plain_fire import PlainFire
from mesa_layered.rescue import Fire, burn, generate_city, load_map
from mesa_layered.rescue.fire import products
from mesa_layered.rescue.fire.physics import view_factors
from tests.rescue.towns import high_street


def test_the_view_factor_of_two_facing_walls():
    # Two walls of 10 m face each other across 5 m. A quarter of the rays start on one, and
    # those reach the other that leave within the angle that it spans.
    angles = [math.atan(x / 5) + math.atan((10 - x) / 5) for x in np.linspace(0, 10, 1001)]
    expected = np.mean(angles) / (2 * math.pi) / 4
    views = view_factors(high_street()).toarray()
    assert views[[0, 1], [1, 0]] == pytest.approx(expected, rel=0.08)
    assert not views[2].any()


@given(st.integers(1, 30), st.integers(1, 30), st.integers(0, 99))
def test_products_in_strips_are_scipys(rows, columns, seed):
    rng = np.random.default_rng(seed)
    matrix = sparse.csr_array(rng.random((rows, columns)) * (rng.random((rows, columns)) < 0.15))
    vector = products.aligned(rng.random(products.padded(columns)))
    for upright, multiply in ((True, products.add_upright), (False, products.multiply_flat)):
        out = np.zeros(products.padded(rows), np.float32)
        multiply(products.in_strips(matrix, upright=upright), vector, out)
        np.testing.assert_allclose(out[:rows], matrix @ vector[:columns], rtol=1e-5)


def test_temperatures_and_fieryness_follow_a_plain_reading_of_the_equations():
    city = generate_city(100, 3)
    plain, fire, first = PlainFire(city), Fire(city), city.fire_points[0]
    plain.light([city.row_of(first)])
    fire.ignite([first])
    for _ in range(12):
        plain.step()
    fire.step(12)
    for _ in range(fire.douse(first, 200, 5)[0]):
        plain.water[city.row_of(first)] += 200
        plain.step()
    for _ in range(30):
        fieryness = plain.step()
    fire.step(30)
    np.testing.assert_allclose(fire.heat.temperature, plain.energy / plain.capacity, rtol=1e-3)
    assert fire.fieryness.tolist() == fieryness.tolist()
    assert fire.burning.sum() > 2


def test_a_fire_goes_through_its_stages_and_water_ends_it():
    fire, seen = Fire(high_street()), []
    fire.ignite([1])
    doused = fire.copy()
    for _ in range(200):
        seen.append(int(fire.fieryness[0]))
        fire.step()
    assert list(dict.fromkeys(seen))[:3] == [1, 2, 3]
    assert doused.douse(1, 2000, 40) == (1, 5)
    assert doused.flames.burning_time.tolist() == [1, 0, 0]


def test_burn_gives_a_row_for_each_building():
    events = burn(cycles=200)
    assert list(events) == ["building_id", "ignition_cycle", "burnout_cycle"]
    at_start = events.query("ignition_cycle == 0")["building_id"]
    assert sorted(at_start) == sorted(generate_city().fire_points)
    assert (events["burnout_cycle"] > events["ignition_cycle"]).all()
    assert 0 < events["burnout_cycle"].count() < events["ignition_cycle"].count() < len(events)


@pytest.mark.parametrize(
    ("ignite", "message"),
    [([9], "no building with the id 9"), ([3], "cannot burn"), (None, "Nothing would burn")],
)
def test_a_bad_ignition_is_refused(ignite, message):
    with pytest.raises(ValueError, match=message):
        burn(high_street(), ignite)


def test_with_the_real_view_factors_it_is_the_real_simulator(outside):
    traces = outside / "reference"
    cold = fire_reference.real_fire(load_map(outside / "maps" / "Kobe"), traces)
    gaps, _ = fire_reference.ignition_gaps(cold, traces)
    assert len(gaps) > 4500
    assert gaps["gap"].mean() <= 1
    trials = fire_reference.same_trials(cold, traces)
    assert len(trials) == 1152
    assert np.mean(trials) >= 0.99


def test_with_our_own_rays_it_is_as_near_as_another_cast(outside):
    cold = Fire(load_map(outside / "maps" / "Kobe"))
    gaps, curve = fire_reference.ignition_gaps(cold, outside / "reference")
    assert gaps.groupby("set")["gap"].mean().median() <= 10
    assert curve <= 0.03
