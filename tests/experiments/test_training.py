import contextlib
import contextvars
import enum
import json
import shutil
from functools import partial
from pathlib import Path

import mesa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mesa_layered import (
    CaseLearner,
    Layer,
    LayerStack,
    NetworkLearner,
    NetworkPreset,
    TableLearner,
    compare,
    load_policy,
    save_policy,
    train,
)
from mesa_layered._core import saved
from mesa_layered.experiments import training
from mesa_layered.experiments._execution.run import training_seed
from mesa_layered.experiments.policy_state import PolicyFile
from mesa_layered.pursuit import PursuitModel
from mesa_layered.rescue import RescueModel, generate_city, neuro_fuzzy
from tests.experiments.meadow import Forager, Meadow, mean_meal

SAVED = Path(__file__).with_name("saved")


def quietly(model, policies, **options):
    return compare(model, policies, **{"seeds": 6, "jobs": 1, "progress": False} | options)


def live(learner, steps):
    actions = []
    for step in range(steps):
        actions.append(learner.act([step % 7, step % 3]))
        learner.reward(actions[-1] == step % 2)
    return actions


@given(st.sampled_from(["adaptive", "paper"]), st.integers(0, 300), st.sampled_from([4, 500]))
def test_a_loaded_learner_goes_on_exactly_as_the_saved_one(preset, age, cap):
    first, second = CaseLearner(3, rng=1, preset=preset, cap=cap), CaseLearner(3, rng=2, cap=cap)
    live(first, age)
    first = first.offspring() if age % 2 else first
    second.load_data(json.loads(json.dumps(first.to_data(), allow_nan=False)), whole=True)
    assert live(second, 100) == live(first, 100)
    assert second.to_data() == first.to_data()


@pytest.mark.parametrize(
    ("field", "spoil"),
    [
        ("rivals", lambda rivals: [[0]] * len(rivals)),
        ("rivals", lambda rivals: [*rivals, []]),
        ("actions", lambda actions: [3] * len(actions)),
        ("uses", lambda uses: uses[1:]),
        ("fitness", lambda fitness: [None] * len(fitness)),
        ("situations", lambda rows: [[*row, 1] for row in rows]),
        ("n_actions", lambda _: 4),
    ],
)
def test_data_that_compiled_rules_could_not_trust_is_refused(field, spoil):
    learner = CaseLearner(3, rng=1)
    live(learner, 50)
    data = learner.to_data()
    with pytest.raises(ValueError):  # noqa: PT011
        learner.load_data(data | {field: spoil(data[field])})
    assert learner.to_data() == data


def test_a_trained_file_is_a_policy_that_is_tested_frozen(tmp_path):
    path = train(Meadow, "learning", out=tmp_path / "team.json", runs=4, progress=False)
    decisions = {"meal": "meal", "learned": lambda m: m.agents[0].learner.tally.rewards}
    found = quietly(
        Meadow,
        {"fresh": "learning", "old": path},
        metrics=decisions,
        settings={"days": 10, "foragers": 9},
    )
    assert found.differences("fresh", "meal")["low"][0] > 0
    assert found.runs.groupby("policy")["learned"].max().to_dict() == {"fresh": 10, "old": 0}


def test_train_runs_train_on_seeds_that_no_test_has():
    seeds = []

    class Noting(Meadow):
        def __init__(self, rng):
            super().__init__(days=10, rng=rng)
            seeds.append(rng)

    tested = quietly(Noting, ["learning"], train_runs=5, seeds=8).runs["meal"]
    assert seeds[-6:] == [*(training_seed(7, number) for number in range(5)), 7]
    assert min(seeds[-6:-1]) >= 2**31
    assert tested.mean() > quietly(Noting, ["learning"], seeds=8).runs["meal"].mean() + 0.03


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (Meadow, {"runs": 6}),
        *(
            (
                PursuitModel,
                {"runs": 2, "settings": {"generations": 4, "test_runs": 0, "prey": prey}},
            )
            for prey in ("random", "straight")
        ),
        (
            PursuitModel,
            {"settings": {"generations": 6, "preset": "adaptive", "cycles_per_step": 400}},
        ),
    ],
)
def test_training_that_is_stopped_at_every_checkpoint_ends_the_same(
    model, options, tmp_path, monkeypatch
):
    whole = train(model, out=tmp_path / "whole.json", progress=False, **options).read_bytes()
    save = training._Trainer._save_checkpoint

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(training, "_CHECKPOINT_SECONDS", -1)
    monkeypatch.setattr(training._Trainer, "_save_checkpoint", save_and_stop)
    stops = 0
    while not (tmp_path / "broken.json").exists():
        try:
            train(model, out=tmp_path / "broken.json", progress=False, **options)
        except KeyboardInterrupt:
            stops += 1
    assert stops >= 3
    assert (tmp_path / "broken.json").read_bytes() == whole
    assert sorted(file.name for file in tmp_path.iterdir()) == ["broken.json", "whole.json"]


def test_learners_that_die_out_are_saved_as_they_last_were(tmp_path):
    class Doomed(Meadow):
        def step(self):
            super().step()
            if not self.running:
                self.remove_all_agents()

    content = json.loads(train(Doomed, out=tmp_path / "a.json", progress=False).read_text())[
        "content"
    ]
    assert [bool(data["actions"]) for data in content["learners"]["Forager.learner"]] == [True] * 4


def test_a_learner_that_never_acted_loads_into_one_that_has():
    learner = CaseLearner(3, rng=0)
    live(learner, 5)
    learner.load_data(CaseLearner(3, rng=1).to_data())
    assert learner.size == 0


def test_other_training_is_never_overwritten(tmp_path):
    path = train(Meadow, out=tmp_path / "team.json", progress=False)
    before = path.read_bytes()
    train(Meadow, out=path, progress=False)
    with pytest.raises(ValueError, match=r"other training \(other first_seed"):
        train(Meadow, out=path, seed=1, progress=False)
    assert path.read_bytes() == before
    with pytest.raises(ValueError, match="no learners or layers to train"):
        train(PursuitModel, "auction", out=tmp_path / "none.json", progress=False)


def test_a_stack_is_trained_with_the_seed_and_goes_to_compare(tmp_path):
    settings = {"map": generate_city(60), "site_size": 12, "brigades": 3}
    path = train(
        RescueModel,
        "neuro-fuzzy",
        out=tmp_path / "a.json",
        seed=3,
        settings=settings,
        progress=False,
    )
    model = RescueModel(**settings)
    load_policy(model, path)
    own = neuro_fuzzy(settings["map"]).train(rng=3, progress=False)
    assert model.stack.errors.equals(own.errors)
    own.replace("priority", method=own["priority"].method.replace(defuzzifier="centroid")).save(
        tmp_path / "b.json"
    )
    policies = {"file": path, "object": {"policy": own}, "edited": tmp_path / "b.json"}
    scores = quietly(RescueModel, policies, settings=settings).runs.groupby("policy")["score"].sum()
    assert scores["file"] == scores["object"] != scores["edited"]


@pytest.mark.parametrize(
    ("model", "settings", "words"),
    [
        (Meadow, {"patches": 3}, "team.json does not fit this model. The situation has length 3"),
        (PursuitModel, {}, "team.json: it is for Forager.learner, and this PursuitModel has Pred"),
    ],
)
def test_a_file_for_another_model_is_refused(model, settings, words, tmp_path):
    donor = Meadow(rng=0)
    donor.run_model()
    save_policy(donor, tmp_path / "team.json")
    with pytest.raises(ValueError, match=words):
        quietly(model, [tmp_path / "team.json"], settings=settings)


def test_a_load_that_fails_half_way_changes_nothing(tmp_path):
    donor, model = Meadow(rng=0), Meadow(rng=1)
    donor.run_model()
    save_policy(donor, tmp_path / "team.json")
    model.agents[2].learner.act([1, 2, 3])
    with pytest.raises(ValueError, match="situations of length 2, not 3"):
        load_policy(model, tmp_path / "team.json")
    assert [agent.learner.size for agent in model.agents] == [0, 0, 1, 0]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\x80\x04cos\nsystem\n(S'touch ran'\ntR.", "not saved by mesa-layered"),
        (b'{"format": "mesa-layered", "version": 9}', "newer"),
        (b'{"format": "mesa-layered", "version": 1}', "damaged"),
        (b"[" * 100_000, "damaged"),
    ],
    ids=["pickle", "newer", "hollow", "deep"],
)
def test_a_foreign_file_is_refused_and_not_run(content, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("team.json").write_bytes(content)
    with pytest.raises(ValueError, match=words):
        load_policy(Meadow(), "team.json")
    assert not Path("ran").exists()


def test_each_kind_of_learner_of_format_1_still_loads():
    model = mesa.Model(rng=0)
    agent = mesa.Agent(model)
    agent.fuzzy, agent.tables = CaseLearner(2, rng=1), TableLearner(2, rng=1, capacity=1024)
    agent.network = NetworkLearner(2, rng=1, preset=NetworkPreset(hidden=2, members=8))
    load_policy(model, SAVED / "learners.json")
    for learner in (agent.fuzzy, agent.tables, agent.network):
        assert (learner.act([0]), learner.act([1])) == (0, 1)


def test_files_of_format_1_still_load():
    model = Meadow(foragers=1, rng=0)
    load_policy(model, SAVED / "policy.json")
    learner = model.agents[0].learner
    assert [learner.act(patches) for patches in ([0.9, 0.1], [0.1, 0.9])] == [0, 1]

    rescue = RescueModel(map=generate_city(30), site_size=2, rng=0)
    load_policy(rescue, SAVED / "stack.json")
    assert rescue.stack.errors["error"].tolist() == pytest.approx([24.235, 3.907], abs=1e-3)

    with saved.loading(SAVED / "policy.json.checkpoint", "checkpoint") as state:
        pursuit = PursuitModel(predators=1, cap=4, generations=3)
        pursuit.resume(state["within"]["model"])
    assert pursuit.cycles == 600


def test_a_checkpoint_of_format_1_is_taken_up_and_can_be_loaded(tmp_path, monkeypatch):
    shutil.copy(SAVED / "team.json.checkpoint", tmp_path / "policy.json.checkpoint")
    options = {"out": tmp_path / "policy.json", "progress": False}
    settings = {"predators": 1, "cap": 4, "generations": 3}
    load_policy(model := PursuitModel(**settings), tmp_path / "policy.json.checkpoint")
    assert model.predators[0].learner.size > 0
    with pytest.raises(ValueError, match="other settings"):
        train(PursuitModel, settings=settings | {"generations": 4}, **options)
    resumed, resume = [], PursuitModel.resume
    monkeypatch.setattr(PursuitModel, "resume", lambda *x: resumed.append(resume(*x)))
    train(PursuitModel, settings=settings, **options)
    assert (len(resumed), [file.name for file in tmp_path.iterdir()]) == (1, ["policy.json"])


class Season(enum.Enum):
    DRY = 1


class Noting(Meadow):
    def __init__(self, note=None, rng=None):
        super().__init__(days=2, rng=rng)
        self.note = note


@pytest.mark.parametrize(
    "note",
    [
        True,
        (1, [2.5, {3: None}]),
        Season.DRY,
        Forager,
        mean_meal,
        Path("a"),
        NetworkPreset(hidden=2),
    ],
    ids=lambda note: type(note).__name__,
)
def test_a_file_is_tested_with_the_arguments_that_it_was_trained_with(note, tmp_path):
    file = train(Noting, {"note": note}, out=tmp_path / "a.json", progress=False)
    further = train(Noting, file, out=tmp_path / "b.json", progress=False)
    metrics = {"same": lambda model: model.note == note}
    assert quietly(Noting, [file, further], metrics=metrics, seeds=1).runs["same"].all()
    assert not quietly(Noting, [file], metrics=metrics, settings={"note": 0}).runs["same"].any()


@pytest.mark.parametrize(
    "note", [lambda: 0, range(3), shutil.rmtree], ids=["lambda", "range", "library"]
)
def test_an_argument_that_a_file_cannot_hold_is_asked_for(note, tmp_path):
    file = train(Noting, {"note": note}, out=tmp_path / "a.json", progress=False)
    with pytest.raises(ValueError, match=r"trained with an argument note.* Give note as a setting"):
        quietly(Noting, [file])
    assert len(quietly(Noting, [file], settings={"note": [note]}).runs) == 6


def test_two_trainings_into_one_file_lose_nothing(tmp_path):
    path, refusals = tmp_path / "team.json", []

    def interfere(model):
        try:
            train(Meadow, out=path, progress=False)
        except ValueError as error:
            refusals.append(str(error))
        save_policy(Meadow(foragers=1), path)

    class Watched(Meadow):
        def step(self):
            super().step()
            if self.day == 5:
                contextvars.Context().run(interfere, self)

    with pytest.raises(ValueError, match=r"This policy is in .*team-2\.json"):
        train(Watched, out=path, progress=False)
    assert ["Another command is writing" in refusal for refusal in refusals] == [True]
    sizes = [len(PolicyFile.read(file).state.learners) for file in sorted(tmp_path.iterdir())]
    assert sizes == [4, 1]


def test_training_notices_a_change_to_a_file_that_it_read(tmp_path):
    class Fed(Meadow):
        def step(self):
            super().step()
            if self.day == 5:
                self.effort = int((tmp_path / "effort.txt").read_text())

    (tmp_path / "effort.txt").write_text("1")
    train(Fed, out=tmp_path / "team.json", progress=False)
    (tmp_path / "effort.txt").write_text("2")
    with pytest.raises(ValueError, match=r"other content of .*effort\.txt"):
        train(Fed, out=tmp_path / "team.json", progress=False)


@pytest.mark.parametrize("name", ["policy.json", "stack.json", "policy.json.checkpoint"])
def test_a_file_is_replaced_only_by_its_own_kind(name, tmp_path):
    stack = LayerStack([Layer("y", lambda x: x)], inputs=["x"])
    for kind, save in {
        "stack.json": stack.save,
        "policy.json": partial(save_policy, Meadow()),
    }.items():
        path = Path(shutil.copy(SAVED / name, tmp_path))
        with (
            contextlib.nullcontext() if kind == name else pytest.raises(ValueError, match="exists")
        ):
            save(path)
        assert (path.read_bytes() == (SAVED / name).read_bytes()) == (kind != name)
