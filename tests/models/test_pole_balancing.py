import math

import mesa
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from mesa_layered import Comparison, ablate, compare, train
from models.pole_balancing import physics
from models.pole_balancing.double import DoublePole, damping_fitness
from models.pole_balancing.double_loop import POLES, place
from models.pole_balancing.model import TeamPole

QUIETLY = {"jobs": 1, "progress": False}


def test_energy_is_conserved_without_friction_or_force():
    rig = physics.make_rig([(0.1, 1.0), (0.3, 2.0)], friction=False)
    rig.state[:] = [[0, 0, 0, 0.5, -0.2, 0], [0.6, 0, 0.8, 0, 1, 0], [0, -0.28, 0.96, 0.4, 0, 0]]
    start, heights = physics.energy(rig), []
    for _ in range(500):
        physics.push(rig, 0.0, 0.0)
        heights.append(rig.state[1, physics.Z])
        assert physics.energy(rig) == pytest.approx(start, rel=1e-5)
    assert min(heights) < -0.8


def wieland(_, state, force):
    """The textbook's equations in angles, with its negative gravity and half lengths."""
    _, speed, *poles = state
    angles, rates, (masses, lengths) = np.array(poles[:2]), np.array(poles[2:]), np.transpose(POLES)
    half = lengths / 2
    pull = 0.000002 * rates / (masses * half) - 9.8 * np.sin(angles)
    forces = masses * half * rates**2 * np.sin(angles) + 0.75 * masses * np.cos(angles) * pull
    mass = 1 + (masses * (1 - 0.75 * np.cos(angles) ** 2)).sum()
    acceleration = (force - 0.0005 * np.sign(speed) + forces.sum()) / mass
    return [speed, acceleration, *rates, *(-0.75 / half * (acceleration * np.cos(angles) + pull))]


def test_along_one_axis_it_is_the_classic_double_pole():
    rig = physics.make_rig(POLES)
    place(rig, (0.3, 0.5, 0.07, -0.2), np.zeros(6))
    for _ in range(8):
        physics.push(rig, 1.5, 0.0)
    start = [0.3, 0.5, 0.07, 0, -0.2, 0]
    x, _, long, short, *_ = solve_ivp(wieland, (0, 0.16), start, args=(1.5,), rtol=1e-10).y[:, -1]
    assert rig.state[:, physics.X] == pytest.approx([x, math.sin(long), math.sin(short)], abs=1e-4)
    assert abs(short) > 0.2


def test_the_damping_fitness():
    assert damping_fitness(99, 1.0) == pytest.approx(0.0099)
    assert damping_fitness(1000, 1.5) == pytest.approx(0.55)


def test_esp_solves_the_double_pole_in_every_seed_within_twice_the_published_count():
    runs = compare(DoublePole, ["esp"], seeds=20, **QUIETLY).runs
    assert runs["solved"].all()
    assert runs["evaluations"].mean() <= 7600


@pytest.mark.parametrize(("velocities", "most"), [(True, 450), (False, 1700)])
def test_cma_es_needs_half_the_best_published_count(velocities, most):
    settings = {"velocities": velocities}
    runs = compare(DoublePole, ["cma-es"], seeds=6, settings=settings, **QUIETLY).runs
    assert runs["solved"].all()
    assert runs["evaluations"].mean() <= most


@pytest.mark.parametrize("policy", ["esp", "cma-es"])
def test_a_saved_controller_solves_it_at_once(policy, tmp_path):
    file = train(DoublePole, policy, out=tmp_path / "controller.json", progress=False)
    runs = compare(DoublePole, [file], seeds=2, **QUIETLY).runs
    assert runs[["solved", "evaluations"]].to_numpy().tolist() == [[1, 1]] * 2


def test_compiled_models_give_the_same_rows_in_other_processes():
    options = {"seeds": 2, "settings": {"rounds": 2}, "progress": False}
    one, two = (compare(TeamPole, ["random"], jobs=jobs, **options).runs for jobs in (1, 2))
    assert one.equals(two)


@pytest.mark.slow
def test_a_learned_team_keeps_the_pole_up_where_a_random_one_falls():
    rows = mesa.batch_run(
        TeamPole,
        {"policy": ["random", "esp"], "replicate": range(3)},
        max_steps=99,
        display_progress=False,
    )
    runs = Comparison.from_rows(rows, ["success_rate", "longest"], seed="replicate").runs.set_index(
        "policy"
    )
    assert runs.loc["esp", "success_rate"].mean() >= 0.9
    assert runs.loc["random", "longest"].max() < 200


def test_giving_up_costs_the_most_and_a_misspelt_policy_is_refused():
    found = ablate(DoublePole, seeds=2, **QUIETLY).runs.groupby("policy")["evaluations"].mean()
    assert found["learner alone"] < found["no learning"] == 200_000
    with pytest.raises(ValueError, match="Did you mean 'esp'"):
        compare(DoublePole, ["eps"], **QUIETLY)
