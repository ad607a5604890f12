"""Learners are under an experiment's control, wherever they are kept and whenever they are born."""

import collections
import copy
import dataclasses
import enum
import itertools
import json
import tempfile
import threading
from pathlib import Path

import mesa
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mesa_layered import (
    BaseLearner,
    CaseLearner,
    Hooks,
    InnerGA,
    Layer,
    LayerStack,
    RuleLearner,
    TableLearner,
    Tally,
    Weighted,
    ablate,
    act_all,
    compare,
    load_policy,
    reward_all,
    save_policy,
    train,
)
from mesa_layered.compiled import compile_stack, run_stack

QUIET = {"jobs": 1, "progress": False}
ACTIONS, TURNS, HERE = 3, 40, (0, 0)


class Averager:
    """A user's own learner, on no base class."""

    def __init__(self, n_actions, *, rng):
        self.frozen, self.sums, self.counts = False, [0.0] * n_actions, [0] * n_actions

    size = property(lambda self: sum(map(bool, self.counts)))
    tally = property(lambda self: Tally(rewards=sum(self.counts)))

    def act(self, situation):
        is_trying = not self.frozen and 0 in self.counts
        self.last = self.counts.index(0) if is_trying else int(np.argmax(self.sums))
        return self.last

    def reward(self, amount, last=False):
        if not self.frozen:
            self.sums[self.last] += amount
            self.counts[self.last] += 1

    def copy(self):
        return copy.deepcopy(self)

    def restore(self, earlier):
        vars(self).update(vars(earlier.copy()))

    def to_data(self):
        return {"sums": list(self.sums), "counts": list(self.counts)}

    def load_data(self, data, whole=False):
        self.sums, self.counts = list(data["sums"]), list(data["counts"])


class Derived(BaseLearner):
    """The same on the base class."""

    def reset(self):
        self.values = np.full(self.n_actions, 0.5)

    def select_action(self, situation):
        return np.argmax(self.values)

    def update(self, situation, action, reward, last):
        self.values[action] = reward


class Role(enum.Enum):
    EAT = 1


@dataclasses.dataclass(slots=True)
class Brain:
    part: object = None


# Each gives the container and the key under which an agent's learner is kept.
PLACES = {
    "attribute": lambda agent: (vars(agent), "learner"),
    "dict in agent": lambda agent: (agent.skills, Role.EAT),
    "list in agent": lambda agent: (agent.slots, 1),
    "object in agent": lambda agent: (Attributes(agent.brain), "part"),
    "list in model": lambda agent: (agent.model.listed, agent.number),
    "dict by agent": lambda agent: (agent.model.by_agent, agent),
    "dict by name": lambda agent: (agent.model.named["all"], f"no. {agent.number}"),
    "model": lambda agent: (vars(agent.model), "learner"),
    "class": lambda agent: (Attributes(type(agent)), "shared"),
    "class body": lambda agent: (Attributes(type(agent)), "inborn"),
}
SHARED = ("model", "class", "class body")


class Attributes:
    def __init__(self, owner):
        self.owner = owner

    def __getitem__(self, name):
        return getattr(self.owner, name)

    def __setitem__(self, name, value):
        setattr(self.owner, name, value)


def make_model(place, birth, seeding, kind, meddles, played):
    """Each agent is paid for an action of its own. `played` gets each learner that is used."""

    class Player(mesa.Agent):
        if place == "class body":
            inborn = kind(ACTIONS, rng=0)

        def __init__(self, model, number):
            super().__init__(model)
            self.number, self.skills, self.slots, self.brain = number, {}, [None] * 2, Brain()
            self.has_learner = place == "class body"
            if birth != "first use":
                self.learner_now()

        def learner_now(self):
            home, key = PLACES[place](self)
            if not self.has_learner and not (place in SHARED and self.model.has_shared):
                home[key] = kind(ACTIONS, rng=self.model.rng)
            self.has_learner = self.model.has_shared = True
            return home[key]

        def step(self):
            played.append(learner := self.learner_now())
            best = 2 if place in SHARED else self.number
            for _ in range(TURNS):
                if meddles:
                    learner.frozen = False
                learner.reward(hit := float(learner.act(HERE) == best))
                self.model.hits += hit
                self.model.turns += 1
            self.model.rewards += learner.tally.rewards + learner.size

    class Game(mesa.Model):
        def __init__(self, rng=None):
            super().__init__(rng=rng)
            self.hits = self.turns = self.rewards = 0
            self.listed, self.named = [None] * ACTIONS, {"all": {}}
            self.by_agent, self.has_shared = {}, False
            if birth != "each step":
                self.populate()
            if birth == "burn-in":
                self.agents.shuffle_do("step")

        def populate(self):
            self.remove_all_agents()
            self.by_agent, self.has_shared = {}, False
            for number in range(ACTIONS):
                Player(self, number)

        def step(self):
            if birth == "each step":
                self.populate()
            self.agents.shuffle_do("step")

        def score(self):
            return self.hits / self.turns

    class Seeded(Game):
        def __init__(self, seed=None):
            super().__init__(rng=seed)

    class PassingOn(Seeded):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)

    class Reading(Game):
        def __init__(self, **kwargs):
            super().__init__(rng=kwargs.get("seed", 42))

    return {"rng": Game, "seed": Seeded, "passed on": PassingOn, "read": Reading}[seeding]


@settings(max_examples=40)
@given(
    place=st.sampled_from(list(PLACES)),
    birth=st.sampled_from(["init", "burn-in", "first use", "each step"]),
    seeding=st.sampled_from(["rng", "seed", "passed on", "read"]),
    kind=st.sampled_from([RuleLearner, CaseLearner, TableLearner, Averager, Derived]),
    meddles=st.booleans(),
)
def test_no_learning_changes_nothing_and_a_file_acts_as_the_trained_model_did(
    place, birth, seeding, kind, meddles
):
    played = []
    model = make_model(place, birth, seeding, kind, meddles, played)
    options = {"steps": 2, "seeds": 2, "metrics": ["score", "rewards"], **QUIET}
    runs = ablate(model, **options).runs.set_index("policy")
    assert runs.loc["no learning", "rewards"].tolist() == [0, 0]
    assert runs.loc["learner alone", "rewards"].min() > TURNS

    with tempfile.TemporaryDirectory() as folder:
        file = train(model, out=Path(folder, "policy.json"), steps=3, progress=False)
        if place != "class body":  # that one has been put back as it was
            for learner in played[-ACTIONS:]:
                learner.frozen = True
            chosen = {learner.act(HERE) for learner in played[-ACTIONS:]}
            assert chosen == ({2} if place in SHARED else {0, 1, 2})
        assert compare(model, [file], **options).runs["score"].tolist() == [1, 1]


class Picker(mesa.Agent):
    best = 1

    def __init__(self, model):
        super().__init__(model)
        self.learner = CaseLearner(ACTIONS, rng=model.rng, features=2)

    def step(self):
        self.hit = self.learner.act(HERE) == self.best
        self.learner.reward(self.hit)


class OtherPicker(Picker):
    best = 2


class Tagged(OtherPicker):
    pass


class Field(mesa.Model):
    def __init__(self, kinds=(Picker,), rng=None):
        super().__init__(rng=rng)
        for kind in kinds:
            kind(self)

    def step(self):
        self.agents.do("step")

    def score(self):
        return self.agents.agg("hit", np.mean)

    def rewards(self):
        return sum(agent.learner.tally.rewards for agent in self.agents)


def trained(model, folder, policy=None, **options):
    return train(model, policy, out=folder / "a.json", steps=TURNS, progress=False, **options)


def scores(model, policy, **options):
    options = {"steps": 3, "seeds": 4, "metrics": "score", **QUIET} | options
    return set(compare(model, {"it": policy}, **options).runs["score"])


def test_a_subclass_gets_what_its_nearest_saved_base_has_learned(tmp_path):
    file = trained(Field, tmp_path, settings={"kinds": [(Picker, OtherPicker)]})
    assert scores(Field, file, settings={"kinds": [(Tagged, Picker, Tagged)]}) == {1}
    load_policy(model := Field([Tagged]), file)
    assert model.agents[0].learner.act(HERE) == 2


def test_a_learner_that_a_file_has_nothing_for_is_named(tmp_path):
    file = trained(Field, tmp_path, settings={"kinds": [(OtherPicker,)]})
    with pytest.raises(ValueError, match=r"for OtherPicker\.learner, .* has Picker\.learner"):
        scores(Field, file, settings={"kinds": [(OtherPicker, Picker)]})
    model = Field([OtherPicker, Picker])
    with pytest.raises(ValueError, match=r"has Picker\.learner"):
        load_policy(model, file)
    assert [agent.learner.size for agent in model.agents] == [0, 0]
    load_policy(model, file, frozen=False)
    assert [agent.learner.size > 0 for agent in model.agents] == [True, False]


def test_a_team_gets_its_own_learner_whoever_joins_it(tmp_path):
    class Teams(Field):
        def __init__(self, rng=None):
            super().__init__([Picker] * 6, rng)
            self.teams = {name: CaseLearner(ACTIONS, rng=self.rng) for name in ("red", "blue")}
            for agent, best in zip(self.agents, self.rng.permutation(6) % 2, strict=True):
                agent.best, agent.learner = best, self.teams[("red", "blue")[best]]

    assert scores(Teams, trained(Teams, tmp_path), seeds=8) == {1}


def test_a_learner_that_the_model_does_not_keep_is_named_and_still_ablated(tmp_path):
    class Forgetful(Field):
        def step(self):
            learner = CaseLearner(2, rng=self.rng)
            learner.reward(learner.act(HERE))
            self.size = learner.size

    with pytest.raises(ValueError, match=r"CaseLearner that acts at .*test_supervision\.py, line"):
        trained(Forgetful, tmp_path)
    assert not list(tmp_path.iterdir())
    assert ablate(Forgetful, steps=1, seeds=1, metrics="size", **QUIET).runs["size"].tolist() == [
        0,
        1,
    ]


def test_an_object_that_only_acts_and_takes_rewards_is_not_lost_in_silence(tmp_path):
    class Habit:
        def __init__(self):
            self.total = 0

        act = reward = print

    model = Field()
    model.agents[0].habit = Habit()
    with pytest.raises(ValueError, match=r"Habit in Picker\.habit .* lacks to_data, load_data"):
        save_policy(model, tmp_path / "a.json")
    model.agents[0].habit.frozen = True
    save_policy(model, tmp_path / "a.json")


def test_a_learner_on_a_cell_or_in_a_closure_is_saved(tmp_path):
    def make(seed):
        model, hidden = Field([], seed), CaseLearner(2, rng=seed)
        model.grid = mesa.discrete_space.OrthogonalMooreGrid((3, 3), random=model.random)
        model.grid[0, 0].properties["learner"] = on_cell = CaseLearner(2, rng=seed)
        model.choose = lambda situation: hidden.act(situation)
        return model, [hidden, on_cell]

    (first, taught), (second, blank) = make(0), make(1)
    for size, learner in enumerate(taught, 1):
        learner.seed_from(lambda situation: 1, [[x, 0] for x in range(size)])
    save_policy(first, tmp_path / "a.json")
    load_policy(second, tmp_path / "a.json")
    assert [(learner.size, learner.frozen) for learner in blank] == [(1, True), (2, True)]


def test_a_learner_made_on_demand_for_a_class_does_not_outlive_its_run():
    class Sharing(Picker):
        shared = None

        def __init__(self, model):
            super().__init__(model)
            self.learner = Sharing.shared = Sharing.shared or self.learner

    found = ablate(Field, {"kinds": [Sharing]}, steps=5, seeds=2, metrics="rewards", **QUIET)
    assert (found.runs["rewards"].tolist(), Sharing.shared) == ([0, 0, 5, 5], None)


def test_a_learner_that_one_run_leaves_to_the_next_is_refused():
    left = collections.defaultdict(lambda: CaseLearner(ACTIONS, rng=0))

    class Heir(Picker):
        def __init__(self, model):
            super().__init__(model)
            self.learner = left["all"]

    with pytest.raises(ValueError, match="was made in an earlier run"):
        scores(Field, {"kinds": [Heir]})


def test_a_learner_that_learns_in_another_thread_is_refused():
    class Threaded(Field):
        def step(self):
            thread = threading.Thread(target=lambda: Picker(self).step())
            thread.start()
            thread.join()

    with pytest.raises(ValueError, match=r"Picker\.learner has learned outside"):
        ablate(Threaded, steps=1, seeds=1, metrics="rewards", **QUIET)


def test_newborns_in_a_batch_are_taught_and_gas_of_a_burn_in_are_taken_out(tmp_path):
    class Crowd(Field):
        def __init__(self, rng=None):
            super().__init__([], rng)
            self.parts = {"hooks": Hooks(self, InnerGA(Picker, every=1))}
            self.step()

        def step(self):
            self.remove_all_agents()
            Picker.create_agents(self, 100)
            self.hits = []
            for turn in range(12):
                hits = np.array(act_all(self.agents, np.full((100, 2), turn % 2))) == 1
                reward_all(self.agents, hits.tolist())
                self.parts["hooks"].step()
                self.hits.append(hits.mean())
            self.bred = getattr(self, "bred", sum(x.learner.tally.bred for x in self.agents))

    options = {"steps": 1, "seeds": 1, **QUIET}
    bred = ablate(Crowd, metrics="bred", **options).runs["bred"]
    assert (bred > 0).tolist() == [False, False, True]
    file = train(Crowd, out=tmp_path / "a.json", steps=1, progress=False)
    first = {"first": lambda model: model.hits[0]}
    fresh, old = compare(Crowd, {"fresh": {}, "old": file}, metrics=first, **options).runs["first"]
    assert fresh < 0.5 < 0.8 < old


def test_training_goes_on_in_learners_that_are_born_late_and_settings_reach_them(tmp_path):
    class Late(Field):
        def __init__(self, rng=None):
            super().__init__([], rng)

        def step(self):
            if self.steps == 3:
                Picker(self)
            super().step()

    file = train(Late, out=tmp_path / "a.json", steps=12, runs=3, progress=False)
    (learner,) = json.loads(file.read_text())["content"]["learners"]["Picker.learner"]
    assert sum(learner["uses"]) == 3 * 10
    growth = {"growth": lambda model: model.agents[0].learner.preset.growth}
    found = compare(Late, settings={"learner.growth": 0.25}, steps=3, metrics=growth, **QUIET)
    assert set(found.runs["growth"]) == {0.25}


def test_a_stack_that_is_nested_and_compiled_at_the_start_is_ablated_and_loaded(tmp_path):
    def stack_of(weight):
        return LayerStack([Layer("y", Weighted([weight], bias=None), inputs=["x"])], inputs=["x"])

    class Compiled(mesa.Model):
        def __init__(self, rng=None):
            super().__init__(rng=rng)
            self.parts = {"brain": stack_of(2)}
            self.compiled, self.y = compile_stack(self.parts["brain"], "y"), 0.0

        def step(self):
            run_stack(self.compiled, np.array([float(self.steps)]), output := np.zeros(1))
            self.y = output[0]

    options = {"steps": 3, "seeds": 1, "metrics": "y", **QUIET}
    assert ablate(Compiled, **options).runs["y"].tolist() == [6, 4]
    stack_of(5).save(tmp_path / "five.json")
    assert compare(Compiled, [tmp_path / "five.json"], **options).runs["y"].tolist() == [15]


class Choosers(Field):
    """Each learner has an action of its own, and `pairs` yields both."""

    def __init__(self, rng=None):
        super().__init__([Picker] * ACTIONS, rng)
        self.made = collections.defaultdict(lambda: CaseLearner(ACTIONS, rng=self.rng))
        self.grid = mesa.discrete_space.OrthogonalMooreGrid((ACTIONS, 1), random=self.random)
        self.ranking = [agent.learner for agent in self.agents]
        self.leader, self.season = self.ranking[0], int(self.rng.integers(2))

    def step(self):
        self.hits = []
        for learner, best in self.pairs():
            self.hits.append(learner.act(HERE) == best)
            learner.reward(self.hits[-1])

    def score(self):
        return np.mean(self.hits)


def reranked(model):
    model.ranking = [agent.learner for agent in model.agents][::-1]
    model.leader = model.ranking[0]
    return [(agent.learner, agent.unique_id - 1) for agent in model.agents]


def by_partner(model):
    for agent, other in itertools.permutations(model.agents.shuffle(), 2):
        known = vars(agent).setdefault("about", {})
        if other not in known:
            known[other] = CaseLearner(ACTIONS, rng=model.rng)
        yield known[other], (agent.unique_id + 2 * other.unique_id) % ACTIONS


def by_cell(model):
    cells = model.random.sample(list(model.grid.all_cells), ACTIONS)
    return ((model.made[cell], cell.coordinate[0]) for cell in cells)


def by_pair(model):
    numbers = model.random.sample(range(ACTIONS), ACTIONS)
    return ((model.made[frozenset([number, 9])], number) for number in numbers)


@pytest.mark.parametrize(
    "pairs",
    [
        reranked,
        by_partner,
        by_cell,
        by_pair,
        lambda model: [(model.made[model.season], model.season)],
        lambda model: [(model.made["ab"[model.season]], model.season)],
    ],
)
def test_each_saved_learner_goes_back_to_its_own_task(pairs, tmp_path):
    model = type("Model", (Choosers,), {"pairs": pairs})
    assert scores(model, trained(model, tmp_path, runs=6)) == {1}


@pytest.mark.parametrize("source", ["parent", "expert"])
def test_a_newborn_keeps_what_a_parent_has_taught_it_but_not_what_all_start_with(source, tmp_path):
    class Child(Picker):
        def __init__(self, model, best, parent=None):
            super().__init__(model)
            self.best = best
            if source == "expert":
                self.learner.seed_from(lambda situation: 0, [HERE])
            elif parent:
                self.learner.seed(parent.learner.cases)

    class Family(Field):
        def __init__(self, has_births=True, rng=None):
            super().__init__([], rng)
            self.has_births = has_births
            Child.create_agents(self, 2, [1, 2])

        def step(self):
            parents = self.agents.shuffle() if source == "parent" else self.agents
            for parent in list(parents) if self.has_births else ():
                Child(self, parent.best, parent)
                parent.remove()
            super().step()

    assert scores(Family, trained(Family, tmp_path, settings={"has_births": False})) == {1}
