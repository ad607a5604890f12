import collections

import numpy as np
import pytest

from mesa_layered import Layer, LayerStack, Weighted
from mesa_layered.rescue import INPUTS, LINKS, RescueModel, evolved
from mesa_layered.rescue.fire.physics import view_factors
from mesa_layered.rescue.policies import commanding


def lost(policy, seeds=(0,), **settings):
    models = [RescueModel(policy=policy, rng=seed, **settings) for seed in seeds]
    for model in models:
        model.run_model()
    return np.mean([model.metrics["lost_fraction"] for model in models])


def constant(name, value, per):
    return Layer(name, Weighted([0], value), inputs=[per])


def targets(*layers, **settings):
    stack = LayerStack(layers, inputs=INPUTS, links=LINKS)
    model = RescueModel(policy=stack, cycles_per_step=1, rng=0, **settings)
    sites = {fire: number for number, site in enumerate(model.fire_sites) for fire in site}
    model.step()
    return [brigade.target for brigade in model.brigades], sites


def test_sightlines_and_options_are_those_of_the_agents():
    model = RescueModel(policy="evolved", site_size=10, cycles_per_step=8, rng=0)
    model.step()
    seen, views = model.observation(), view_factors(model.city).toarray()
    expected = {
        (fire.index, other.index): views[fire.index, other.index]
        for fire in model.fires
        for other in model.buildings
        if other.unburned and not other.fireproof and views[fire.index, other.index] >= 0.003
    }
    fires, exposed = seen["fire"][seen["sightline"][0]], seen["exposed"][seen["sightline"][1]]
    assert dict(zip(zip(fires, exposed, strict=True), seen["view"], strict=True)) == expected != {}

    pairs = [(model.brigades[index], fire) for index in seen["brigade"] for fire in model.fires]
    assert pairs
    assert seen["gap"] == pytest.approx([brigade.distance_to(fire) for brigade, fire in pairs])
    assert seen["in_range"].tolist() == [brigade.in_range(fire) for brigade, fire in pairs]
    assert (seen["flare_time"] <= seen["burning_time"]).all()


def test_a_crew_halves_the_appeal_of_its_fire():
    appeal = constant("appeal", 1, "gap")
    together, _ = targets(appeal, site_size=4)
    assert len(set(together)) == 1
    apart, _ = targets(appeal, constant("crew", 1, "fieryness"), site_size=4)
    assert max(collections.Counter(apart).values()) <= 2


def test_a_sites_crew_divides_the_team_among_sites():
    layers = constant("appeal", 1, "gap"), constant("site_crew", 1, "site_fires")
    chosen, sites = targets(*layers, site_size=3, sites=2)
    assert len(set(sites.values())) == 2
    assert sorted(sites[fire] for fire in chosen) == [0] * 4 + [1] * 4


def test_a_layer_in_python_or_too_little_room_changes_nothing(monkeypatch):
    expected = lost("evolved", site_size=10, brigades=400)
    stack = evolved()
    renamed = stack.replace("appeal", outputs=["first"]).layers
    extra = Layer("last", lambda first: first, outputs=["appeal"])
    in_python = LayerStack([*renamed, extra], inputs=INPUTS, links=LINKS)
    assert lost(in_python, site_size=10, brigades=400) == expected
    monkeypatch.setattr(commanding, "_FIRST_CAPACITY", 3)
    assert lost("evolved", site_size=10, brigades=400) == expected


def test_an_order_of_the_wrong_kind_is_refused():
    with pytest.raises(ValueError, match=r"'appeal' for each option\. This one's is for each fire"):
        targets(constant("appeal", 1, "fieryness"))
    with pytest.raises(ValueError, match="'crew' would be ignored"):
        targets(constant("rank", 1, "fieryness"), constant("crew", 1, "fieryness"))


def test_on_kobe_it_loses_far_less_than_the_sweep(outside):
    settings = {"map": outside / "maps/Kobe", "site_size": 40, "seeds": range(12)}
    assert lost("evolved", **settings) < 0.6 * lost("sector", **settings)


def test_with_three_sites_dividing_beats_keeping_together():
    settings = {"site_size": 10, "sites": 3, "seeds": range(8)}
    together = evolved().holding("crew", [1e9])
    assert lost("evolved", **settings) < 0.8 * lost(together, **settings)
