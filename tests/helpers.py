import mesa
import pandas as pd

from mesa_layered import CaseLearner

COLUMNS = ["x", "y", "action", "fitness"]


def learner_with(*cases, preset="paper", n_actions=4, rng=0, **options):
    """Make a learner with cases given as (x, y, action, fitness)."""
    learner = CaseLearner(n_actions, rng=rng, features=["x", "y"], preset=preset, **options)
    learner.seed(pd.DataFrame(cases, columns=COLUMNS))
    return learner


def cases_of(learner):
    return sorted(map(tuple, learner.cases.iloc[:, :4].to_numpy().tolist()))


def state_of(learner):
    """Return all that can be seen of a learner, its last decision included."""
    try:
        return learner.to_data(), learner.frozen, repr(learner.explain())
    except ValueError:
        return learner.to_data(), learner.frozen


class Carrier(mesa.Agent):
    def __init__(self, model, learner, energy=0.0):
        super().__init__(model)
        self.learner, self.energy = learner, energy


def model_with(*learners):
    """Make a model whose agents carry the learners, with energies 0, 1, 2 and so on."""
    model = mesa.Model(rng=0)
    return model, [Carrier(model, learner, index) for index, learner in enumerate(learners)]
