"""All that goes into a user's model, on any Mesa. CI also runs this file alone, on Mesa 4."""

import mesa
import pytest

import mesa_layered as ml


class Forager(mesa.Agent):
    def __init__(self, model, kind):
        super().__init__(model)
        self.learner = kind(2, rng=model.rng)

    def decide(self):
        self.patches = self.model.rng.random(2)
        self.choice = self.learner.act(self.patches)

    def advance(self):
        self.learner.reward(self.patches[self.choice])
        self.model.meals.append(self.patches[self.choice])


class Meadow(mesa.Model):
    def __init__(self, kind=ml.CaseLearner, rng=None):
        super().__init__(rng=rng)
        Forager.create_agents(self, 5, kind)
        self.meals, self.schedule = [], ml.SimultaneousActivation(self, Forager)
        inner = [ml.InnerGA(Forager)] * (kind is ml.CaseLearner)
        self.hooks = ml.Hooks(self, *inner, ml.OuterGA(Forager, every=100))

    def step(self):
        self.schedule.step()
        self.hooks.step()


def late_meal(model):
    return sum(model.meals[-1000:]) / 1000


@pytest.mark.parametrize(
    "kind", [ml.RuleLearner, ml.CaseLearner, ml.TableLearner, ml.NetworkLearner]
)
def test_learners_and_hooks_beat_chance_and_are_saved(kind, tmp_path):
    model, fresh = Meadow(kind, rng=0), Meadow(kind, rng=1)
    for _ in range(2000):
        model.step()
    assert late_meal(model) > 0.6
    assert model.hooks.records["births"].sum() > 0
    ml.save_policy(model, tmp_path / "foragers.json")
    ml.load_policy(fresh, tmp_path / "foragers.json")
    for _ in range(200):
        fresh.step()
    assert late_meal(fresh) > 0.6


def test_those_born_in_a_frozen_spell_learn_after_it():
    model = Meadow(rng=0)
    elder, parent = (agent.learner for agent in list(model.agents)[:2])
    elder.frozen = True
    with ml.frozen(model):
        child = Forager(model, lambda *_, rng: parent.offspring()).learner
        assert child.frozen
    assert (elder.frozen, parent.frozen, child.frozen) == (True, False, False)


def test_ablation_tells_learning_from_none():
    found = ml.ablate(
        Meadow, seeds=8, steps=300, metrics={"meal": late_meal}, jobs=1, progress=False
    )
    assert "'both' beats 'no learning'" in found.verdict()


def test_a_stack_is_trained_and_used():
    def lessons(stack, rng):
        for day in range(10):
            left, right = rng.random((2, 20))
            yield day, {"left": left, "right": right, "gain": right - left}

    class Chooser(mesa.Model):
        def step(self):
            self.choices = stack({"left": [0.9, 0.2], "right": [0.1, 0.7]})["go"].tolist()

    gain = ml.Layer("gain", ml.Network(3), inputs=["left", "right"], examples=lessons)
    stack = ml.LayerStack([gain, ml.Layer("go", lambda gain: gain > 0)], inputs=["left", "right"])
    stack.train(progress=False)
    (model := Chooser(rng=0)).step()
    assert model.choices == [0, 1]
