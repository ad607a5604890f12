import base64
import dataclasses

import numpy as np
import pytest

from mesa_layered import TableLearner, TablePreset, load_policy, save_policy
from tests.helpers import model_with

STEADY = TablePreset(discount=0.5, step=0.5, exploration=0, half_life=10**15)


def labelled(preset=STEADY):
    return TableLearner(1, rng=0, features=2, labels="shared", preset=preset)


def value(learner, situation):
    twin = learner.copy()
    twin.frozen = True
    twin.act(situation)
    return twin.explain().values[0]


def episode(learner, *steps):
    for number, (situation, reward) in enumerate(steps, 1):
        learner.act(situation)
        learner.reward(reward, last=number == len(steps))


def test_errors_are_corrected_as_worked_by_hand():
    learner = labelled()
    episode(learner, ([1, 2], 0), ([3, 4], 8))
    assert (value(learner, [1, 2]), value(learner, [3, 4])) == (0, pytest.approx(4))
    assert value(learner, [4, 9]) == pytest.approx(2)  # a label is one entry, wherever it stands
    episode(learner, ([1, 2], 1), ([3, 4], 8))
    assert value(learner, [1, 2]) == pytest.approx(0.5 * (1 + 0.5 * 4))


def test_labels_of_two_features_have_their_own_tables_unless_shared():
    learner = TableLearner(1, rng=0, labels=True, preset=STEADY)
    episode(learner, ([0, 1], 8))
    assert (value(learner, [0, 1]), value(learner, [1, 0])) == (pytest.approx(4), 0)


@pytest.mark.parametrize("last", [False, True])
def test_an_offset_of_the_rewards_costs_nothing(last):
    def skill(offset):
        learner, patches = TableLearner(2, rng=0), np.random.default_rng(0).random((3000, 2))
        meals = []
        for pair in patches:
            meals.append(pair[learner.act(pair)])
            learner.reward(meals[-1] + offset, last=last)
        return np.mean(meals[2000:])

    assert min(skill(0), skill(1000), skill(-1000)) > 0.63


def test_a_whim_is_that_share_of_random_actions_while_frozen():
    learner = TableLearner(2, rng=0, preset=TablePreset(whim=0.2))
    for _ in range(300):
        learner.reward(learner.act([0]), last=True)
    learner.frozen = True
    assert np.mean([learner.act([0]) for _ in range(4000)]) == pytest.approx(0.9, abs=0.02)


def test_even_a_life_of_one_decision_passes_something_on():
    learner = labelled()
    episode(learner, ([1, 2], 8))
    assert value(learner.offspring(), [1, 2]) == pytest.approx(4)


def test_a_teammates_offspring_joins_the_team():
    one = labelled()
    assert one.offspring()._shared is not one._shared
    child = one.teammate(rng=1).offspring()
    assert child._shared is one._shared is one.offspring()._shared


def test_a_team_learns_from_its_mean_error():
    one = labelled()
    other = one.teammate(rng=1)
    for rewards in ((8, 0), (0, 0)):
        episode(one, ([1, 2], rewards[0]))
        episode(other, ([3, 4], rewards[1]))
    assert value(one, [1, 2]) == value(one, [3, 4]) == value(other, [3, 4]) == pytest.approx(2)


def test_the_step_halves_at_its_half_life():
    learner = labelled(dataclasses.replace(STEADY, half_life=100))
    for _ in range(100):
        episode(learner, ([7, 8], 0))
    episode(learner, ([1, 2], 8))
    assert value(learner, [1, 2]) == pytest.approx(2)


@pytest.mark.parametrize(("discount", "arrives"), [(0.9, True), (0.0, False)])
def test_only_a_discount_finds_a_reward_that_lies_five_steps_ahead(discount, arrives):
    learner = TableLearner(2, rng=0, preset=TablePreset(discount=discount, exploration=0.5))

    def walk():
        for place in range(5):
            if learner.act([place]) == 0:  # a small sure reward ends the walk
                learner.reward(0.1, last=True)
                return False
            learner.reward(float(place == 4), last=place == 4)
        return True

    for _ in range(5000):
        walk()
    learner.frozen = True
    assert walk() == arrives


def test_per_action_carries_a_lesson_over_to_an_action_that_never_paid():
    learner = TableLearner(3, rng=0, per_action=True)
    for step in range(500):
        rows = np.eye(3)[step % 2, :, None]
        learner.reward(rows[learner.act(rows), 0], last=True)
    learner.frozen = True
    assert learner.act([[0], [0], [1]]) == 2
    choice = learner.explain()
    assert sum(choice.parts.values()) == pytest.approx(choice.values[2])
    with pytest.raises(ValueError, match="3 rows of one length"):
        learner.act([[0], [1]])


def test_a_teammates_child_keeps_the_teams_tables_and_gets_genes_near_its_parents():
    one = labelled()
    other = one.teammate(rng=1)
    for _ in range(2):
        episode(one, ([1, 2], 8))
    other.inherit(one.copy(), learned=False)
    assert other._shared is one._shared
    assert value(one, [1, 2]) == pytest.approx(4)
    assert all(0.6 < gene < 1.6 and gene != 1 for gene in other.genes.values())


def test_a_saved_weight_that_is_not_finite_is_refused():
    learner = labelled()
    before = learner.to_data()
    damage = {"shared": before["shared"] | {"entries": base64.b64encode(b"\xff" * 16).decode()}}
    with pytest.raises(ValueError, match="out of range"):
        learner.load_data(before | damage, whole=True)
    assert learner.to_data() == before


def test_a_team_can_be_made_before_its_features_are_known():
    one = TableLearner(1, rng=0, labels=True, preset=STEADY)
    late, odd = one.teammate(rng=1), one.teammate(rng=2)
    for _ in range(2):
        episode(one, ([1, 2], 8))
    late.act([1, 2])
    assert late.explain().values == pytest.approx([4])
    with pytest.raises(ValueError, match="Its teammates have 2 features"):
        odd.act([1, 2, 3])


def test_going_back_to_before_its_first_situation_leaves_teammates_working():
    one = TableLearner(2, rng=0)
    blank, other = one.copy(), one.teammate(rng=1)
    for learner in (one, other) * 20:
        learner.reward(learner.act([1, 2]), last=True)
    one.restore(blank)
    assert other.size == 0
    for _ in range(50):
        other.reward(other.act([1, 2]), last=True)
    other.frozen = True
    assert other.act([1, 2]) == 1


def test_a_teammate_that_forgets_leaves_the_teams_tables():
    one = labelled()
    episode(one, ([1, 2], 8))
    one.teammate(rng=1).forget()
    assert value(one.copy().offspring(), [1, 2]) == pytest.approx(4)


def test_a_teams_table_is_saved_once_and_reaches_every_member(tmp_path):
    def team(count):
        first = labelled()
        return model_with(first, *(first.teammate(rng=seed) for seed in range(1, count)))

    sizes = {}
    for count in (1, 30):
        model, agents = team(count)
        for label in range(4000):
            episode(agents[0].learner, ([label, -1 - label], 8))
        save_policy(model, tmp_path / "team.json")
        sizes[count] = (tmp_path / "team.json").stat().st_size
    assert sizes[30] < 1.4 * sizes[1]
    learned, (model, agents) = value(agents[0].learner, [7, -8]), team(3)
    load_policy(model, tmp_path / "team.json")
    assert [value(x.learner, [7, -8]) for x in agents] == [learned] * 3 != [0] * 3
    assert agents[0].learner._shared is agents[2].learner._shared


@pytest.mark.parametrize(("count", "least_right"), [(1000, 1000), (3000, 1024)])
def test_labels_share_no_entry_until_the_capacity_is_used_up(count, least_right):
    exact = TablePreset(discount=0, step=1, exploration=0, half_life=10**15)
    learner, twin = (TableLearner(1, rng=0, labels=True, capacity=1024, preset=exact) for _ in "ab")
    for label in range(count):
        episode(learner, ([label], 1 + label))
    twin.load_data(learner.to_data())
    values = [value(learner, [label]) for label in range(count)]
    assert values[:least_right] == pytest.approx(range(1, 1 + least_right))
    assert values[-1] == pytest.approx(count)
    assert values == [value(twin, [label]) for label in range(count)]


@pytest.mark.parametrize("unit", [1, 1e-94, 1e94])
def test_neighbouring_whole_numbers_are_told_apart_in_any_unit_of_reward(unit):
    learner = TableLearner(3, rng=0, preset=TablePreset(discount=0, exploration=0.5))
    for state in np.random.default_rng(0).integers(100, size=20_000).tolist():
        learner.reward(unit * (learner.act([state]) == state % 3))
    learner.frozen = True
    assert [learner.act([state]) for state in range(100)] == [state % 3 for state in range(100)]
    choice = learner.explain()
    assert sum(choice.parts.values()) == pytest.approx(choice.values[choice.action], abs=0)
    assert "this very situation" in choice.parts


def test_explain_shows_the_values_after_every_update_so_far():
    learner, seen = labelled(), []
    for _ in range(3):
        learner.act([1, 2])
        seen.append(learner.explain().values[0])
        learner.reward(8)
    assert seen == pytest.approx([0, 4, 4 + 0.5 * (8 + 0.5 * 4 - 4)])


@pytest.mark.parametrize("discount", [0.9, 0.99])
def test_the_cliff_walk_is_solved_from_x_and_y(discount):
    def walk(learner):
        x = y = 0
        for count in range(1, 201):
            dx, dy = [(0, 1), (1, 0), (0, -1), (-1, 0)][learner.act([x, y])]
            x, y = min(9, max(0, x + dx)), min(4, max(0, y + dy))
            fell, is_home = y == 0 and 0 < x < 9, (x, y) == (9, 0)
            learner.reward(-100 if fell else -1, last=is_home or count == 200)
            if is_home:
                break
            x = 0 if fell else x
        return count

    lengths = []
    for seed in range(10):
        learner = TableLearner(4, rng=seed, preset=TablePreset(discount=discount))
        for _ in range(400):
            walk(learner)
        learner.frozen = True
        lengths.append(walk(learner))
    assert sorted(lengths)[8] <= 15  # the shortest way takes 11
