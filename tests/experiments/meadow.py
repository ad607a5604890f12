"""A user's model, small enough to run hundreds of times."""

import mesa

from mesa_layered import CaseLearner, Hooks, InnerGA, OuterGA

POLICIES = {"learning": {}, "lazy": {"effort": 0.5}}


class Forager(mesa.Agent):
    def __init__(self, model):
        super().__init__(model)
        self.learner = CaseLearner(2, rng=model.rng)
        self.energy = 0.0

    def step(self):
        patches = self.model.rng.random(self.model.patches)
        meal = patches[self.learner.act(patches)]
        self.learner.reward(meal)
        self.energy += meal * self.model.effort


class Meadow(mesa.Model):
    def __init__(self, effort=1.0, foragers=4, days=60, patches=2, fails_at=None, rng=None):
        super().__init__(rng=rng)
        self.effort, self.days, self.patches, self.doomed = effort, days, patches, rng == fails_at
        self.day = 0
        Forager.create_agents(self, foragers)
        self.hooks = Hooks(self, InnerGA(Forager), OuterGA(Forager, every=20, fitness="energy"))
        self.datacollector = mesa.DataCollector({"meal": mean_meal})

    def step(self):
        self.day += 1
        self.agents.do("step")
        self.hooks.step()
        self.datacollector.collect(self)
        self.running = self.day < self.days
        if self.doomed and self.day == 2:
            raise RuntimeError("a <b>drought</b>")


def mean_meal(model):
    return sum(agent.energy for agent in model.agents) / len(model.agents) / model.day
