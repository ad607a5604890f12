"""A model may be copied, and its agents may get other learners, without confusing its GAs."""

import copy
import functools
import pickle
import types

import mesa
import pytest

from mesa_layered import CaseLearner, Hooks, InnerGA, Layer, LayerStack, OuterGA


class Grazer(mesa.Agent):
    def __init__(self, model):
        super().__init__(model)
        self.learner = CaseLearner(2, rng=model.rng, features=2)

    def step(self):
        patches = self.model.rng.random(2)
        self.learner.reward(patches[self.learner.act(patches)])


class Field(mesa.Model):
    def __init__(self, make_hooks=lambda model: [OuterGA(Grazer, every=10)]):
        super().__init__(rng=0)
        Grazer.create_agents(self, 6)
        self.calls = []
        self.gas = make_hooks(self)
        self.hooks = Hooks(self, *self.gas)

    def step(self):
        self.agents.do("step")
        self.hooks.step()


def run(model, steps):
    for _ in range(steps):
        model.step()
    return [agent.learner.to_data() for agent in model.agents], list(model.calls)


def with_closures(model):
    def everyone():
        return model.agents

    outer = OuterGA(everyone, every=10, on_birth=lambda agent: model.calls.append(agent.unique_id))
    return [InnerGA(everyone), outer, lambda _: model.calls.append(len(everyone()))]


def with_a_global(model):
    return [OuterGA(eval("lambda: [x for x in model.agents]", {"model": model}), every=10)]


@pytest.mark.parametrize(
    "make_hooks",
    [
        with_closures,
        with_a_global,
        lambda model: [OuterGA(lambda agents=model.agents: agents, every=10)],
        lambda model: [OuterGA(functools.partial(lambda n: list(model.agents)[:n], 5), every=10)],
    ],
)
def test_a_deep_copy_goes_on_alike_and_leaves_the_original_alone(make_hooks):
    model = Field(make_hooks)
    before = run(model, 50)
    future = run(copy.deepcopy(model), 100)
    assert run(model, 0) == before
    assert run(model, 100) == future


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_takes_births_even_if_mesa_gives_out_its_ids_again(duplicate):
    model = Field()
    run(model, 50)
    twin = duplicate(model)
    for each in (model, twin):
        Grazer.create_agents(each, 3)
    assert run(twin, 100) == run(model, 100)


@pytest.mark.parametrize("how", ["offspring", "copy", "restore"])
def test_an_agent_with_another_learner_starts_a_new_life(how):
    model = Field()
    first, second, *_ = model.agents
    young = first.learner.copy()
    for _ in range(5):
        run(model, 55)
        if how == "restore":
            first.learner.restore(young)
        else:
            first.learner = getattr(second.learner, how)()
    records = model.hooks.records
    assert 0.3 < records["fitness_min"].min() < records["fitness_max"].max() < 0.9


def test_a_copied_models_stack_reads_the_copy():
    model = Field()
    model.price = 2
    model.stack = LayerStack([Layer("cost", lambda x: x * model.price)], inputs=["x"])
    twin = copy.deepcopy(model)
    twin.price = 5
    assert [each.stack({"x": 3})["cost"] for each in (model, twin)] == [6, 15]


def test_a_ga_that_is_copied_without_a_model_keeps_its_functions():
    births = []
    ga = OuterGA(Grazer, every=10, on_birth=lambda agent: births.append(agent))
    assert copy.deepcopy(ga).on_birth is ga.on_birth


def test_a_copys_hooks_share_what_cannot_be_copied_and_see_later_globals(tmp_path):
    with (tmp_path / "log").open("w") as file:
        log = types.SimpleNamespace(file=file)
        model = Field(lambda model: [lambda _: log.file.write("a"), lambda _: log.file.write("b")])
        scope = {"model": model, "rate": 1}
        model.hooks.add(eval("lambda _: model.calls.append(rate)", scope))
        twin = copy.deepcopy(model)
        scope["rate"] = 5
        twin.step()
    assert ((tmp_path / "log").read_text(), twin.calls, model.calls) == ("ab", [5], [])
