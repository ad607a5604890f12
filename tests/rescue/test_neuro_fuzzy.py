import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from mesa_layered import Layer, LayerStack, Weighted, compare
from mesa_layered.rescue import (
    INPUTS,
    LINKS,
    IgnitionExamples,
    RescueModel,
    generate_city,
    neuro_fuzzy,
)
from mesa_layered.rescue.policies import commanding
from mesa_layered.rescue.policies import neuro_fuzzy as policy_module
from mesa_layered.rescue.policies.neuro_fuzzy import paper_stack


@pytest.fixture(params=["the default city", "Kobe"])
def city(request):
    return request.getfixturevalue("outside") / "maps" / "Kobe" if request.param == "Kobe" else None


def lost(policy, **settings):
    model = RescueModel(policy=policy, **{"site_size": 30, "rng": 1} | settings)
    model.run_model()
    return model.metrics["lost_fraction"]


def test_the_networks_are_the_papers_and_predict_well(city):
    stack = neuro_fuzzy(city)
    assert (stack["EF"].how, stack["EX"].how) == ("13-16-1 network", "6-15-1 network")
    errors = stack.errors.set_index("layer")
    assert errors["error"]["EF"] <= 18
    assert errors["error"]["EX"] <= errors["constant_error"]["EX"] / 2


def test_the_policy_and_the_sweep_save_much_but_not_all(city):
    settings = {"map": city, "site_size": [20, 30, 40, 50, 60]}
    found = compare(
        RescueModel, ["none", "sector", "neuro-fuzzy"], settings=settings, jobs=1, progress=False
    )
    means = found.runs.groupby("policy")[["lost_fraction", "lost_at_release"]].mean()
    for policy in ("sector", "neuro-fuzzy"):
        assert means["lost_fraction"][policy] <= 0.65 * means["lost_fraction"]["none"]
        assert means["lost_fraction"][policy] >= 2 * means["lost_at_release"][policy]


@pytest.mark.parametrize(
    ("layer", "values", "expected"),
    [
        ("danger", {"ef": 17, "area": 1000}, 75),  # the paper's one example
        ("danger", {"ef": [10, 50, 90], "area": 100}, [50, 25, 25]),
        ("priority", {"max_danger": 75, "dis": 20, "ex": [5, 30]}, [75, 50]),
        ("priority", {"max_danger": 25, "dis": 5, "ex": [5, 30]}, [50, 25]),
        ("priority", {"max_danger": 0, "dis": 0, "ex": 1}, 0),
    ],
)
def test_the_rule_tables(layer, values, expected):
    assert np.array_equal(paper_stack(generate_city())[layer].method(values)[layer], expected)


def test_the_team_takes_the_youngest_fire_of_the_highest_priority():
    model = RescueModel(site_size=40, cycles_per_step=1, rng=0)
    seen = model.observation()
    priority = model.stack(seen)["priority"]
    tied = seen["fire"][priority == priority.max()]
    youngest = tied[model.flames.burning_time[tied].argmin()]
    model.step()
    assert len(tied) > 1
    assert {brigade.target.index for brigade in model.brigades} == {youngest}


def test_an_observation_is_what_the_agents_show():
    model = RescueModel(policy="none", site_size=10, rng=0)
    seen = model.observation()
    fires, unburned = (
        seen[kind][end] for kind, end in zip(LINKS["exposure"], seen["exposure"], strict=True)
    )
    assert list(zip(fires, unburned, seen["distance"], strict=True)) == [
        (fire.index, other.index, metres)
        for fire in model.fires
        for other, metres in fire.neighbours.items()
        if other.unburned
    ]
    assert seen["area"].tolist() == [model.buildings[row].area for row in seen["unburned"]]
    assert seen["burning_time"].tolist() == [fire.burning_time for fire in model.fires]


def test_a_stack_chooses_alike_compiled_in_python_and_when_it_outgrows_its_room(monkeypatch):
    expected = lost("neuro-fuzzy")
    in_python = neuro_fuzzy().replace("rank", method=lambda p, time: p - 1e-6 * time)
    assert lost(in_python) == expected
    monkeypatch.setattr(commanding, "_FIRST_CAPACITY", 3)
    assert lost("neuro-fuzzy") == expected


def test_a_changed_layer_counts_and_leaves_the_built_in_policy_alone():
    before, mine = lost("neuro-fuzzy"), neuro_fuzzy()
    assert lost(mine.replace("rank", method=Weighted([0, 1]))) != before
    linear = mine.replace("EF", method=LinearRegression(), examples=IgnitionExamples(fires=10))
    with pytest.raises(ValueError, match="not trained"):
        lost(linear)
    assert lost(linear.train(only="EF", progress=False), site_size=50) != lost(mine, site_size=50)
    mine.train(only="EX", rng=1, progress=False)
    assert not neuro_fuzzy().errors.equals(mine.errors)


@pytest.mark.parametrize(
    ("layer", "inputs", "message"),
    [
        (Layer("rank", lambda area: area), INPUTS, "'rank' for each fire"),
        (Layer("rank", lambda temperature: 0), INPUTS | {"fire": ["temperature"]}, "'temperature'"),
    ],
)
def test_a_stack_that_cannot_be_a_policy_is_refused(layer, inputs, message):
    with pytest.raises(ValueError, match=message):
        RescueModel(policy=LayerStack([layer], inputs=inputs, links=LINKS))


def test_training_is_cached_by_what_it_depends_on(tmp_path, monkeypatch, capsys):
    def trains(seed):
        policy_module._trained.cache_clear()
        errors = neuro_fuzzy(generate_city(30, seed)).errors
        return "Training EF" in capsys.readouterr().err, errors.to_numpy().tolist()

    monkeypatch.setenv("MESA_LAYERED_CACHE", str(tmp_path))
    _, errors = first = trains(0)
    assert (first, trains(0)) == ((True, errors), (False, errors))
    (file,) = tmp_path.iterdir()
    file.write_text("spoilt")
    assert (trains(0), trains(0)) == ((True, errors), (False, errors))
    assert trains(1)[0]
    monkeypatch.setattr(policy_module, "source_hash", lambda: "edited")
    assert trains(0)[0]
