import math

import pytest

from mesa_layered import Hooks, OuterGA
from tests.helpers import Carrier, learner_with, model_with


def population(count):
    """Make agents that each know one case, whose x is their energy."""
    return model_with(*[learner_with((x, 0, 0, 1), preset="adaptive", rng=x) for x in range(count)])


def evolve(model, **options):
    return OuterGA(Carrier, **{"every": 1, "fitness": "energy"} | options).run(model, 1, model.rng)


def known(agent):
    return sorted(agent.learner.cases["x"])


def test_the_weakest_is_reborn_as_the_child_of_two_distinct_parents():
    model, agents = population(5)
    born = []
    outcome = evolve(model, on_birth=born.append)
    (parents,) = outcome.parents
    assert (outcome.replaced, born) == ((1,), [agents[0]])
    assert len(set(parents)) == 2
    assert known(agents[0]) == sorted(parent - 1 for parent in parents)
    assert [known(agent) for agent in agents[1:]] == [[1], [2], [3], [4]]


def test_tournaments_favour_the_fit():
    model, _ = population(4)
    mothers = [evolve(model).parents[0][0] for _ in range(800)]
    shares = [mothers.count(unique_id) / 800 for unique_id in (1, 2, 3, 4)]
    assert shares == pytest.approx([1 / 16, 3 / 16, 5 / 16, 7 / 16], abs=0.05)


def test_a_tenth_is_replaced_by_default_and_fitness_may_be_a_function():
    model, _ = population(30)
    assert evolve(model, fitness=lambda agent: -agent.energy).replaced == (30, 29, 28)


def test_the_fittest_outlives_any_count():
    assert evolve(population(3)[0], replacement=100).replaced == (1, 2)


def test_equally_weak_agents_are_replaced_at_random():
    model, _ = population(3)
    assert {evolve(model, fitness=lambda agent: 0).replaced for _ in range(40)} == {
        (1,),
        (2,),
        (3,),
    }


def test_a_parent_that_is_replaced_passes_on_its_own_cases():
    model, agents = population(3)
    evolve(
        model,
        replacement=lambda agents, fitness, rng: agents[:2],
        selection=lambda agents, fitness, rng, turns=iter([2, 0]): [agents[next(turns)]],  # noqa: B008
    )
    assert [known(agent) for agent in agents] == [[2], [0], [2]]


def test_crossover_and_mutation_can_be_the_users():
    model, agents = population(3)
    evolve(
        model,
        selection=lambda agents, fitness, rng: [agents[fitness.argmax()]],
        crossover=lambda child, parents, rng: child.seed(parents[0].cases.assign(x=20)),
        mutation=lambda child, rng: child.seed(child.cases.assign(x=30)),
    )
    assert known(agents[0]) == [20, 30]


def test_without_learned_only_inborn_cases_pass_on():
    model, agents = population(2)
    for x in range(5, 20):
        agents[1].learner.act([x, 0])
    evolve(model, learned=False)
    assert known(agents[0]) == [0, 1]


def test_a_mutation_rate_redraws_that_share_of_actions():
    model, agents = model_with(
        *[learner_with(*[(x, 0, 0, 1) for x in range(400)], preset="adaptive") for _ in range(2)]
    )
    evolve(model, mutation=0.4)
    assert (agents[0].learner.cases["action"] != 0).mean() == pytest.approx(0.3, abs=0.07)


def test_frozen_learners_and_lone_agents_are_not_replaced():
    model, agents = population(3)
    agents[0].learner.frozen = True
    assert evolve(model).replaced == ()
    for count in (0, 1):
        assert evolve(population(count)[0]).replaced == ()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"fitness": "wealth"}, "fitness='wealth'.*no attribute 'wealth'"),
        ({"fitness": lambda agent: math.nan}, "fitness must be finite"),
        ({"fitness": 3}, "must be a function"),
        ({"selection": lambda *_: [0, 1]}, "selection must return a list of the agents"),
        ({"replacement": lambda agents, *_: agents[0]}, "replacement must return a list"),
        ({"replacement": -1}, "replacement must be at least 0"),
        ({"crossover": lambda child, parents, rng: parents[0]}, "in place"),
        ({"crossover": lambda child, parents, rng: child.seed(None)}, "DataFrame"),
    ],
)
def test_bad_input_is_refused_and_no_cases_are_lost(options, words):
    model, agents = population(3)
    with pytest.raises((ValueError, TypeError), match=words):
        evolve(model, **options)
    assert [known(agent) for agent in agents] == [[0], [1], [2]]


def pay(agents, amounts, times=10):
    for agent, amount in zip(agents, amounts, strict=True):
        for _ in range(times):
            agent.learner.act([0, 0])
            agent.learner.reward(amount)


def test_by_default_fitness_is_recent_reward_weighed_by_its_evidence():
    model, agents = population(3)
    hooks = Hooks(model, OuterGA(Carrier, every=1, grace=1, replacement=0))
    pay(agents, [100, 0, 0])
    hooks.step()
    pay(agents[:2], [1, 3], times=7)
    pay(agents[2:], [-13], times=1)  # the mean of all 15 is 1, and counts as one more reward
    hooks.step()
    last = hooks.records.iloc[-1]
    assert (last["fitness_min"], last["fitness_max"]) == pytest.approx((-6, 22 / 8))


@pytest.mark.parametrize(("childs_pay", "second"), [(0, ()), (9, (2,))])
def test_the_young_are_spared_and_adults_make_way_only_for_better_ones(childs_pay, second):
    model, agents = population(4)
    hooks = Hooks(model, OuterGA(Carrier, every=1, grace=2))
    for generation in range(4):
        pay(agents, [childs_pay * bool(generation), 1, 2, 3])
        hooks.step()
    replaced, parents = hooks.records["replaced"].tolist(), hooks.records["parents"]
    assert replaced[:2] == [(1,), second]
    assert 1 not in {parent for families in parents[1:3] for each in families for parent in each}
    assert (replaced[3] == (1,)) == (childs_pay == 0)


def test_an_agent_that_arrives_later_has_its_grace_too():
    model, agents = population(3)
    hooks = Hooks(model, OuterGA(Carrier, every=1, fitness="energy", grace=1, replacement=9))
    hooks.step()
    newcomer = Carrier(model, agents[0].learner.copy(), -1)
    for _ in range(2):
        hooks.step()
    assert [newcomer.unique_id in each for each in hooks.records["replaced"]] == [
        False,
        False,
        True,
    ]


def test_with_a_grace_a_child_of_the_papers_preset_loses_no_case():
    model, agents = model_with(*[learner_with(*[(x, 0, 0, -1) for x in range(9)]) for _ in "ab"])
    evolve(model)
    assert agents[0].learner.size == 9
    evolve(model, grace=0)
    assert agents[0].learner.size == 0
