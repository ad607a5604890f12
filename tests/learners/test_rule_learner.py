"""What a rule learner learns, and how it keeps to its memory."""

import dataclasses
import gc
import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mesa_layered import RuleLearner
from mesa_layered.compiled import choose, kernel, pool, reward


def live(learner, pay, steps, n_features=2, seed=0, noise=0.0):
    """Pay ``pay(situation, action)`` in uniform situations, and return each pay less its noise."""
    rng, earned = np.random.default_rng(seed), []
    for situation in rng.random((steps, n_features)).tolist():
        earned.append(float(pay(situation, learner.act(situation))))
        learner.reward(earned[-1] + noise * rng.normal())
    return np.array(earned)


def xor(x, action):
    return action == ((x[0] > 0.5) ^ (x[1] > 0.4))


def test_without_rules_the_values_are_those_of_least_squares():
    learner, rng = RuleLearner(1, rng=0, breeding=False), np.random.default_rng(0)
    situations = rng.normal(size=(1200, 3)).clip(-3, 3) * [1, 100, 0.01] + 7
    rewards = situations @ [2, -0.03, 50] + rng.normal(0, 0.5, 1200)
    for situation, amount in zip(situations, rewards, strict=True):
        learner.act(situation)
        learner.reward(amount)
    design = np.c_[np.ones(1200), situations]
    expected = design[:20] @ np.linalg.lstsq(design, rewards)[0]
    assert [learner.values(x)[0] for x in situations[:20]] == pytest.approx(expected, abs=0.01)


def test_breeding_finds_what_linear_terms_cannot():
    bred, plain = (RuleLearner(2, rng=0, breeding=breeding) for breeding in (True, False))
    assert live(bred, xor, 1000, noise=0.2)[-300:].mean() > 0.95
    assert live(plain, xor, 1000, noise=0.2)[-300:].mean() < 0.7
    assert bred.tally.bred > bred.tally.culled > 0 == plain.tally.bred


def test_noise_breeds_hardly_any_rule():
    learners = [RuleLearner(3, rng=seed) for seed in range(10)]
    for seed, learner in enumerate(learners):
        live(learner, lambda x, action: 0, 2000, n_features=5, seed=seed, noise=1)
    assert np.median([learner.rules["fitness"].count() for learner in learners]) <= 1


def test_a_good_learner_does_not_forget_its_rare_failures():
    learner, rng, right = RuleLearner(2, rng=0), np.random.default_rng(0), []
    for bits in rng.integers(2, size=(20_000, 6)).tolist():
        right.append(learner.act(bits) == bits[2 + bits[0] + 2 * bits[1]])
        learner.reward(right[-1])
    assert np.mean(right[5000:]) > 0.99


@pytest.mark.parametrize(
    ("seen", "paid"),
    [
        pytest.param(lambda t, x: 1e9 + x, lambda t, r: 1e9 + r, id="far from zero"),
        pytest.param(lambda t, x: 1e-80 * x, lambda t, r: 1e-80 * r, id="tiny"),
        pytest.param(lambda t, x: 1e80 * x, lambda t, r: 1e80 * r, id="huge"),
        pytest.param(lambda t, x: x if t else 1e12, lambda t, r: r, id="a wild start"),
        pytest.param(lambda t, x: np.exp(20 * x), lambda t, r: r, id="a long tail"),
        pytest.param(lambda t, x: -999 if t % 50 == 7 else x, lambda t, r: r, id="missing values"),
        pytest.param(lambda t, x: x, lambda t, r: r + 5 * np.sin(t / 80), id="a tide in all pay"),
    ],
)
def test_awkward_numbers_are_learned_from(seen, paid):
    learner, right = RuleLearner(2, rng=0), []
    for step, (x, y) in enumerate(np.random.default_rng(0).random((2000, 2)).tolist()):
        right.append(xor([x, y], learner.act([seen(step, x), y])))
        learner.reward(paid(step, float(right[-1])))
    assert np.mean(right[-500:]) > 0.9


def test_slowly_turning_rewards_are_followed():
    learner, right = RuleLearner(2, rng=0), []
    for step, (x, y) in enumerate(np.random.default_rng(0).normal(size=(4000, 2)).tolist()):
        gain = x * np.cos(step / 1000) + y * np.sin(step / 1000)
        action = learner.act([x, y])
        learner.reward(gain * action)
        right.append(action == (gain > 0))
    assert np.mean(right[-1000:]) > 0.9


@given(
    st.lists(st.tuples(*[st.floats(-1e100, 1e100)] * 3), min_size=1, max_size=8),
    st.sampled_from([0, 0.9, 1]),
    st.booleans(),
)
def test_any_finite_input_leaves_values_finite_and_can_be_saved(cycle, discount, ordered):
    learner, twin = (RuleLearner(3, rng=0, discount=discount, ordered=ordered) for _ in "ab")
    for step, (x, y, amount) in zip(range(90), itertools.cycle(cycle)):
        learner.reward(amount * (learner.act([x, y * (step > 30)]) > 0))
    assert np.isfinite(learner.values([0, 1])).all()
    twin.load_data(learner.to_data(), whole=True)
    assert twin.to_data() == learner.to_data()


def test_ordered_actions_learn_a_price_much_sooner():
    prices = np.linspace(0, 10, 60)

    def share_of_the_best(ordered):
        def profit(x, action):
            demand = 5 + 5 * x[0]
            return prices[action] * max(demand - prices[action], 0) / (demand**2 / 4)

        return live(RuleLearner(actions=prices, rng=0, ordered=ordered), profit, 400, noise=0.05)

    assert share_of_the_best(True).mean() > 0.9 > share_of_the_best(False).mean()


def choose_offers(learner, steps, form=list):
    """Pay for the size of an offer unless it is risky. Return how often the best was taken."""
    rng, right = np.random.default_rng(0), []
    for _ in range(steps):
        offers = rng.random((rng.integers(1, 12), 2))
        worth = np.where(offers[:, 1] > 0.7, -1, offers[:, 0])
        chosen = learner.choose(form(offers.tolist()))
        learner.reward(worth[chosen])
        right.append(worth[chosen] == worth.max())
    return right


def test_a_learner_chooses_among_any_number_of_options():
    assert np.mean(choose_offers(RuleLearner(rng=0), 600)[-200:]) > 0.9


@pytest.mark.parametrize(
    "form",
    [np.array, iter, tuple, lambda x: pd.DataFrame(x, columns=["size", "risk"]).iloc[:, ::-1]],
)
def test_options_come_in_any_form_and_the_count_of_actions_does_not_matter(form):
    expected = choose_offers(RuleLearner(rng=0), 100)
    assert choose_offers(RuleLearner(5, rng=0, features=["size", "risk"]), 100, form) == expected


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ([], ValueError, "no option"),
        (np.empty((0, 2)), ValueError, "no option"),
        ([[1, 2], [3]], ValueError, "length 1"),
        ([[1, 2, 3, 4]], ValueError, "length 4"),
        ([[1, 2], [3, np.nan]], ValueError, "risk .* finite"),
        ([[1, "2"]], TypeError, "risk .* a number"),
        ({"a": [1, 2]}, TypeError, "row of features"),
        (3, TypeError, "row of features"),
    ],
)
def test_bad_options_are_refused_and_change_nothing(options, error, words):
    learner = RuleLearner(rng=0, features=["size", "risk"])
    choose_offers(learner, 4)
    before = learner.to_data()
    with pytest.raises(error, match=words):
        learner.choose(options)
    assert learner.to_data() == before


def test_a_learner_either_acts_or_chooses():
    acting, choosing, loaded = (RuleLearner(2, rng=0) for _ in "abc")
    live(acting, xor, 5)
    choose_offers(choosing, 50)
    loaded.load_data(choosing.to_data(), whole=True)
    assert choose_offers(loaded, 50) == choose_offers(choosing, 50)
    for learner in (acting, RuleLearner(2, rng=0, ordered=True)):
        with pytest.raises(ValueError, match=r"takes act\(\)"):
            learner.choose([[1, 2]])
    for learner in (choosing, choosing.offspring(), RuleLearner(rng=0)):
        with pytest.raises(ValueError, match="takes choose"):
            learner.act([1, 2])


@kernel
def choose_in_a_loop(learners, offers, chosen):
    for step in range(len(offers)):
        chosen[step] = choose(learners, 0, offers[step])
        reward(learners, 0, offers[step, chosen[step], 0], False)


def test_a_compiled_loop_chooses_as_python_does():
    offers, chosen = np.random.default_rng(0).random((300, 5, 2)), np.empty(300, int)
    pooled, alone = (RuleLearner(rng=0, features=2, discount=0.5) for _ in "ab")
    choose_in_a_loop(pool([pooled]), offers, chosen)
    for rows, index in zip(offers, chosen, strict=True):
        assert alone.choose(rows) == index
        alone.reward(rows[index, 0])
    assert pooled.to_data() == alone.to_data()


@pytest.mark.parametrize(("ending", "value"), [("last", 1), ("truncated", 5)])
def test_a_time_limit_is_no_true_end(ending, value):
    learner = RuleLearner(1, rng=0, discount=0.8)
    for _ in range(3000):
        learner.act([0])
        learner.reward(1, **{ending: True})
    assert learner.values([0]) == pytest.approx([value], rel=0.02)  # 1 / (1 - 0.8) is 5


def test_a_forbidden_action_adds_nothing_to_the_value_before_it():
    learner = RuleLearner(2, rng=0, discount=0.5)
    for episode in range(1000):
        learner.act([0])
        learner.reward(0)
        learner.reward(1 + 9 * learner.act([1], allowed=[1, 0]), last=True)
        learner.reward(10 * learner.act([1], allowed=[episode % 2, 1]), last=True)
    assert max(learner.values([0])) == pytest.approx(0.5, abs=0.1)  # and not 0.5 * 10


def invest(team, rounds):
    """Let each pay 1 to sow, and reap 3 a round later. Return the share that sow when frozen."""
    for _ in range(rounds):
        sown = [member.act([n % 2 / 100, 0]) for n, member in enumerate(team)]
        for member, sows in zip(team, sown, strict=True):
            member.reward(-sows)
        for member, sows in zip(team, sown, strict=True):
            member.act([1, sows])
            member.reward(3 * sows, last=True)
    return np.argmax(team[0].values([0, 0]))


@pytest.mark.parametrize(("discount", "sows"), [(0, 0), (0.2, 0), (0.9, 1)])
def test_a_discount_weighs_later_rewards(discount, sows):
    assert invest([RuleLearner(2, rng=0, discount=discount)], 500) == sows


def test_a_team_larger_than_the_usual_memory_still_links_its_decisions():
    first = RuleLearner(2, rng=0, discount=0.9)
    assert invest([first.teammate(rng=seed) for seed in range(8000)], 3) == 1


def test_teammates_share_one_rule_base_and_children_join_them():
    first = RuleLearner(2, rng=0)
    second, stranger = first.teammate(rng=1), RuleLearner(2, rng=2)
    live(first, xor, 600)
    child = second.offspring()
    child.forget()
    assert live(child, xor, 100, seed=1).mean() > 0.9 > live(stranger, xor, 100, seed=1).mean()
    assert first.rules.equals(second.rules)
    assert first.size == child.size > 700


@pytest.mark.parametrize(("discount", "has_own_feature"), [(0, False), (0, True), (0.5, False)])
def test_a_team_learns_from_weather_that_all_see(discount, has_own_feature):
    first, rng, right = RuleLearner(2, rng=0, discount=discount), np.random.default_rng(0), []
    team = [first.teammate(rng=seed) for seed in range(100)]
    for x, y in rng.random((500, 2)).tolist():
        for member in team:
            right.append(xor([x, y], member.act([x, y, has_own_feature * rng.random()])))
            member.reward(right[-1] + rng.normal(0, 0.1))
    assert np.mean(right[-10_000:]) > 0.85


def test_teammates_in_one_situation_do_not_overrate_the_risk_of_an_end():
    first, rng = RuleLearner(1, rng=0, discount=0.8), np.random.default_rng(0)
    team = [first.teammate(rng=seed) for seed in range(20)]
    for _ in range(2000):
        for member in team:
            member.act([0])
            member.reward(1, last=rng.random() < 0.25)
    assert first.values([0]) == pytest.approx([2.5], rel=0.1)  # 1 / (1 - 0.8 * 0.75)


def test_a_teammate_that_has_not_acted_knows_what_the_team_does():
    first, heir = RuleLearner(2, rng=0), RuleLearner(2, rng=1)
    idle = [first.teammate(rng=seed) for seed in range(4)]
    live(first, xor, 200)
    heir.inherit(idle[0])
    loaded = RuleLearner(2, rng=1)
    loaded.load_data(idle[1].to_data())
    for learner in (heir, loaded, idle[2].copy(), idle[3]):
        assert learner.values([0.9, 0.1]) == first.values([0.9, 0.1]) != (0, 0)


def test_a_team_keeps_its_links_when_a_member_goes_back_to_a_time_without_a_discount():
    first = RuleLearner(2, rng=0, features=2)
    earlier = first.copy()
    first.preset = dataclasses.replace(first.preset, discount=0.9)
    mate = first.teammate(rng=1)
    first.restore(earlier)
    assert invest([mate], 500) == 1


def test_settings_for_which_a_pool_has_no_room_change_nothing():
    learner = RuleLearner(2, rng=0, features=2)
    pool([learner])
    before = learner.to_data()
    with pytest.raises(ValueError, match="before pooling"):
        learner.preset = dataclasses.replace(learner.preset, discount=0.9)
    assert learner.to_data() == before


def test_a_team_saves_and_loads_its_rule_base_once():
    first, fresh = (RuleLearner(2, rng=0) for _ in "ab")
    team, fresh_team = ([x.teammate(rng=seed) for seed in range(3)] for x in (first, fresh))
    for member in team:
        live(member, xor, 100)
    saved = [member.to_data() for member in team]
    assert saved[0]["shared"] is saved[2]["shared"]
    for member, data in zip(fresh_team, saved, strict=True):
        member.load_data(data, whole=True)
    for member, twin in zip(team, fresh_team, strict=True):
        assert live(member, xor, 100).tolist() == live(twin, xor, 100).tolist()
    assert team[0].to_data() == fresh_team[0].to_data() != saved[0]


def test_memory_limits_the_cases_and_can_be_changed():
    learner = RuleLearner(2, rng=0, memory=400, breeding=False)
    live(learner, xor, 1000)
    assert 300 < learner.size <= 400
    learner.preset = dataclasses.replace(learner.preset, memory=150, discount=0.5)
    assert learner.size == 150
    live(learner, xor, 500)
    assert 100 < learner.size <= 150
    learner.preset = dataclasses.replace(learner.preset, memory=None)
    live(learner, xor, 500)
    assert learner.size > 600


def test_agents_that_see_the_same_part_ways():
    def share_of_wasted_steps(seed):
        pair, wasted = [RuleLearner(2, rng=seed + n) for n in (0, 100)], 0
        rng, are_together = np.random.default_rng(seed), False
        for _ in range(3000):
            are_together |= rng.random() < 0.03
            views = rng.random((2, 2))[[0, 0] if are_together else [0, 1]]
            moves = [each.act(view) for each, view in zip(pair, views, strict=True)]
            are_together &= moves[0] == moves[1]
            pair[0].reward(1 + views[0, moves[0]])
            pair[1].reward(0 if are_together else 1 + views[1, moves[1]])
            wasted += are_together
        return wasted / 3000

    assert np.mean([share_of_wasted_steps(seed) for seed in range(3)]) < 0.15


@pytest.mark.parametrize("sees_the_past", [True, False])
def test_a_crowd_fills_the_el_farol_bar_without_herding(sees_the_past):
    patrons, past = [RuleLearner(2, rng=seed) for seed in range(100)], [44, 78]
    for _ in range(1000):
        going = [patron.act(past[-2:] if sees_the_past else None) for patron in patrons]
        past.append(sum(going))
        for patron, goes in zip(patrons, going, strict=True):
            patron.reward(goes * (1 if past[-1] <= 60 else -1))
    assert np.mean(past[-200:]) == pytest.approx(60, abs=2)
    assert np.std(past[-200:]) <= 5


def test_a_child_has_the_rules_and_cases_of_both_parents():
    mother, father = (RuleLearner(1, rng=seed, features=["x", "y"]) for seed in (0, 1))
    for parent, offset in ((mother, 0), (father, 1)):
        for x, y in np.random.default_rng(offset).random((400, 2)).tolist():
            parent.act([x + offset, y])
            parent.reward(float(0.3 < x < 0.6))
    child = mother.offspring(father)
    values = [child.values([x, 0.5])[0] for x in (0.1, 0.45, 0.8, 1.1, 1.45, 1.8)]
    assert np.clip(values, 0, 1) == pytest.approx([0, 1, 0, 0, 1, 0], abs=0.15)
    assert 800 < child.size < 830
    assert child.offspring(child.offspring()).size == child.size  # no case counts twice


def test_memory_stops_growing():
    def size_after(steps):
        tracemalloc.start()
        learners = [RuleLearner(4, rng=seed, features=4) for seed in range(5)]
        for learner in learners:
            live(learner, lambda x, action: np.sin(20 * x[action] * x[0]), steps, n_features=4)
        gc.collect()
        size = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return size / len(learners)

    size_after(2000)  # what all learners share is made once
    assert size_after(20) < 10_000
    assert size_after(4000) < 60_000


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"n_actions": 0}, ValueError, "n_actions must be at least 1"),
        ({"n_actions": ["a", "b"]}, TypeError, "actions="),
        ({"n_actions": 3, "actions": ["a", "b"]}, ValueError, "n_actions is 3"),
        ({"actions": ["a", "a"]}, ValueError, "of its own"),
        ({"actions": ["a", 1]}, TypeError, "unless all are text"),
        ({"actions": "ab"}, TypeError, "list of names"),
        ({"ordered": True}, ValueError, "give n_actions"),
        ({"n_actions": 2, "discount": 1.5}, ValueError, "discount must be at most 1"),
        ({"n_actions": 1000, "features": 1000}, ValueError, "too many"),
    ],
)
def test_bad_arguments_are_named(arguments, error, words):
    with pytest.raises(error, match=words):
        RuleLearner(rng=0, **arguments)


@pytest.mark.parametrize(
    "damage",
    [
        lambda base: base["fields"].update(n_cases=[10**6]),
        lambda base: base["fields"].update(n_rules=[50]),
        lambda base: base["fields"].update(noise=[0]),
        lambda base: base["rules"]["conditions"]["column"][0].__setitem__(0, 2),
        lambda base: base.update(cases=base["cases"][:-16]),
        lambda base: base.update(actions="BwAHAAcA" * 100),
    ],
)
def test_a_damaged_rule_base_is_refused_and_nothing_is_lost(damage):
    learner = RuleLearner(2, rng=0)
    live(learner, xor, 300)
    before, data = learner.to_data(), learner.to_data()
    damage(data["shared"])
    with pytest.raises(ValueError, match=r"[Ii]ts "):
        learner.load_data(data)
    assert learner.to_data() == before
