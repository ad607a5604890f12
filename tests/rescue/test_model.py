import gc
import pickle
import weakref

import mesa
import pytest

from mesa_layered import Hooks, SimultaneousActivation
from mesa_layered.rescue import POLICIES, Building, FireBrigadeAgent, RescueModel, generate_city


class Plain(FireBrigadeAgent):
    def decide(self):
        return super().decide()


def ending(**settings):
    model = RescueModel(
        **{"site_size": 25, "duration": 120, "blockades": True, "rng": 4} | settings
    )
    model.run_model()
    places = [(brigade.pos, brigade.water) for brigade in model.brigades]
    return model.metrics, model.flames.fieryness.tolist(), places


@pytest.mark.parametrize("policy", POLICIES)
def test_both_loops_and_any_step_size_agree(policy):
    compiled = ending(policy=policy)
    assert ending(policy=policy, brigade_class=Plain) == compiled
    assert ending(policy=policy, cycles_per_step=7) == compiled
    assert ending(policy=policy, hooks=[lambda model: None]) == compiled
    assert ending(policy=policy, rng=5) != compiled


def test_the_engine_says_which_loop_runs():
    assert RescueModel(policy="sector").engine.startswith("compiled")
    assert RescueModel(policy="sector", brigade_class=Plain).engine.startswith("python: Plain")


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        *((FireBrigadeAgent, name) for name in ("decide", "fight", "advance")),
        (SimultaneousActivation, "decide"),
        (Hooks, "step"),
    ],
)
def test_a_patch_is_never_ignored(owner, name, monkeypatch):
    model = RescueModel(policy="youngest", brigades=1, cycles_per_step=3, rng=0)
    model.step()
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: calls.append(1) or original(*args))
    model.step()
    assert len(calls) == 3


def test_a_subclass_can_choose_the_target_and_cannot_have_a_step():
    class Idle(FireBrigadeAgent):
        target = None

    assert ending(policy="sector", brigade_class=Idle) == ending(policy="none")
    with pytest.raises(TypeError, match=r"never call Stepper\.step"):
        type("Stepper", (FireBrigadeAgent,), {"step": lambda self: None})


def test_hooks_see_their_cycles():
    seen = []
    model = RescueModel(policy="youngest", duration=10, rng=0)
    model.hooks.add(lambda model: seen.append(model.cycles), every=4)
    model.run_model()
    assert seen == [4, 8]


def test_all_policies_meet_one_fire_of_the_size_asked_for():
    models = [RescueModel(policy=policy, site_size=20, rng=3) for policy in ("none", "nearest")]
    assert [fire.id for fire in models[0].fires] == [fire.id for fire in models[1].fires]
    assert 20 <= len(models[0].fires) <= 23
    models[0].run_model()
    assert models[1].metrics["lost_fraction"] == models[0].metrics["lost_at_release"]


def test_several_sites_start_apart():
    model = RescueModel(policy="none", site_size=6, sites=3, rng=0)
    assert len(model.fires) == 18
    assert max(map(len, model.fire_sites)) == 6
    model.run_model()
    assert model.metrics["lost_fraction"] > 5 * model.metrics["lost_at_release"]


def test_training_and_test_fires_start_in_different_buildings():
    def starts(training):
        city, settings = generate_city(30), {"policy": "none", "site_size": 1, "training": training}
        return {RescueModel(map=city, rng=seed, **settings).fires[0].id for seed in range(150)}

    assert (len(starts(True)), len(starts(False)), starts(True) & starts(False)) == (9, 19, set())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"policy": "neurofuzzy"}, "Did you mean 'neuro-fuzzy'"),
        ({"size": 3}, "Unknown setting 'size'"),
        ({"brigades": 0}, "brigades must be at least 1"),
        ({"blockades": "no"}, "True or False"),
        ({"site_size": 10**6}, "28 buildings that can"),
        ({"site_size": 28}, "The largest of 19 had"),
        ({"site_size": 2, "sites": 12}, "room for only"),
        ({"map": 3}, "map must be"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        RescueModel(**{"policy": "none", "map": generate_city(30)} | settings)


@pytest.mark.parametrize("brigade_class", [FireBrigadeAgent, Plain])
def test_mesa_sees_true_agents_on_a_true_grid(brigade_class):
    model = RescueModel(policy="nearest", cycles_per_step=9, brigade_class=brigade_class, rng=0)
    assert len(model.agents_by_type[Building]) == 740
    assert len({agent.unique_id for agent in model.agents}) == 748
    collector = mesa.DataCollector(agenttype_reporters={Building: {"fieryness": "fieryness"}})
    grid = model.grid
    for _ in range(3):
        model.step()
        collector.collect(model)
        assert all(agent in grid.get_cell_list_contents([agent.pos]) for agent in model.agents)
        assert len(grid.agents) == 748
    rows = collector.get_agenttype_vars_dataframe(Building)
    assert rows["fieryness"].tail(740).tolist() == model.flames.fieryness.tolist()
    with pytest.raises(TypeError, match="Only the rules move"):
        grid.move_agent(model.brigades[0], model.brigades[1].pos)


def test_a_finished_model_is_freed():
    model = RescueModel(policy="youngest", rng=0)
    model.run_model()
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None


def test_a_copy_goes_on_as_the_original_does():
    model = RescueModel(cycles_per_step=50, rng=0)
    model.step()
    twin = pickle.loads(pickle.dumps(model))
    for each in (model, twin):
        RescueModel.step(each)
    assert (twin.cycles, twin.metrics) == (100, model.metrics)
