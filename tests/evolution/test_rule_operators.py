"""The GAs on rule learners, and what an ablation makes of their breeding."""

import mesa
import pytest

from mesa_layered import Condition, Hooks, InnerGA, OuterGA, Rule, RuleLearner, ablate


class Player(mesa.Agent):
    def __init__(self, model):
        super().__init__(model)
        self.learner = RuleLearner(2, rng=model.rng, features=["x", "y", "z"])

    def step(self):
        x, y, z = self.rng.random(3).tolist()
        is_right = self.learner.act([x, y, z]) == (x > 0.5) ^ (y > 0.5)
        self.learner.reward(is_right)
        return is_right


class Game(mesa.Model):
    def __init__(self, gas=(), players=1, rng=0):
        super().__init__(rng=rng)
        self.learner = next(iter(Player.create_agents(self, players))).learner
        self.hooks, self.score = Hooks(self, *gas), 0.0

    def step(self):
        right = self.agents.map("step")
        self.score += (sum(right) / len(right) - self.score) / 50
        self.hooks.step()


class Evolving(Game):
    def __init__(self, rng=0):
        super().__init__([OuterGA(Player, every=50, grace=1)], 3, rng)


def played(steps=300, **settings):
    game = Game([InnerGA(Player, **settings)] if settings else [])
    for _ in range(steps):
        game.step()
    return game


def test_an_inner_ga_sets_the_pace():
    bred = [played(every=every).learner.tally.bred for every in (3, 100, 1000)]
    assert bred[0] > bred[1] > bred[2] == 0
    assert played(every=3).learner.rules.equals(played().learner.rules)


def test_the_users_operators_make_all_offspring():
    def in_quadrants(rule, rng):
        return Rule((Condition("x", ">", 0.5), Condition("y", rng.choice(["<", ">"]), 0.5)))

    game = played(mutation=in_quadrants, every=20)
    rules = game.learner.rules.dropna()["rule"].str.split(":").str[0]
    assert set(rules) == {"if x > 0.5 and y < 0.5", "if x > 0.5 and y > 0.5"}


@pytest.mark.parametrize(
    "operator",
    [
        {"selection": lambda rules, rng: rng.integers(len(rules))},
        {"crossover": lambda a, b, rng: Rule(a.conditions[:2] + b.conditions[-1:])},
        {"replacement": lambda rules, offspring, rng: None},
    ],
)
def test_one_operator_of_the_users_works_with_our_others(operator):
    assert played(400, every=10, **operator).score > 0.85


def test_replacement_takes_a_rule_away():
    def count(victim):
        game = played(every=10, replacement=lambda rules, offspring, rng: victim)
        return game.learner.rules["fitness"].count()

    assert count(0) == 1 < count(None)


@pytest.mark.parametrize(
    ("operator", "error", "words"),
    [
        ({"mutation": lambda rule, rng: None}, TypeError, "mutation must return a Rule"),
        ({"mutation": lambda *_: Rule((Condition("w", ">", 0),))}, ValueError, "feature 'w'"),
        ({"selection": lambda rules, rng: 99}, ValueError, "index from selection"),
    ],
)
def test_a_bad_operator_is_named(operator, error, words):
    with pytest.raises(error, match=words):
        played(30, **operator)


def test_an_ablation_turns_breeding_off_though_there_is_no_hook():
    runs = ablate(Evolving, metrics=["score"], steps=300, seeds=2, jobs=1).runs
    scores = runs.groupby("policy")["score"].mean()
    assert scores[["inner only", "both"]].min() > 0.9
    assert scores[["no learning", "learner alone", "outer only"]].max() < 0.7
