import numpy as np
import pytest

from mesa_layered import compare, train
from mesa_layered.pursuit import PursuitModel
from mesa_layered.pursuit.world import NOBODY


def views_with(policy, places):
    model = PursuitModel(policy=policy, predators=4, obstacles=1, size=21, rng=0)
    _, bodies, cells = model.world
    cells["occupant"] = NOBODY
    bodies["x"], bodies["y"] = 10 + np.transpose(places)
    cells["occupant"][bodies["x"], bodies["y"]] = range(6)
    return model.predators[0].sense()


@pytest.mark.parametrize("policy", ["esp", "layered-td", "layered-rules"])
def test_a_turned_or_mirrored_chase_looks_the_same(policy):
    places = np.array([(2, 1), (1, 1), (-4, 3), (5, -7), (0, 0), (0, -1)])
    views = views_with(policy, places)
    assert len(np.unique(views, axis=0)) == 4
    turned_left = views_with(policy, places @ [[0, 1], [-1, 0]])
    assert turned_left == pytest.approx(np.roll(views, 1, axis=0), rel=0, abs=1e-12)
    mirrored = views_with(policy, places * [-1, 1])
    assert mirrored == pytest.approx(views[[0, 3, 2, 1]], rel=0, abs=1e-12)


def test_the_team_is_paid_for_its_mean_approach_and_for_a_capture():
    model = PursuitModel(policy="layered-td", predators=4, size=5, cycles_per_step=1, rng=0)
    captures, before = 0, None
    for _ in range(3000):
        model.step()
        game = model.world.games[0]
        gap = np.mean([np.abs(each.prey_offset).sum() for each in model.predators])
        if before is not None:
            expected = 0.1 * (before - gap) + 3 * game["captured"]
            assert model.predators[0].reward() == pytest.approx(expected)
        captures, before = captures + game["captured"], gap if game["placed"] else None
    assert captures


def test_four_predators_learn_to_capture():
    policies = ["layered-ga", "fuzzy-ga", "layered-td"]
    runs = compare(PursuitModel, policies, seeds=1, settings={"predators": 4}, jobs=1).runs
    papers, fuzzy, tables = runs["test_capture_rate"]
    assert fuzzy > papers + 0.1
    assert tables >= 0.995
    assert runs["test_cycles"][2] < 25


def test_four_predators_with_rules_learn_to_capture_in_a_short_training():
    settings = {"predators": 4, "generations": 60, "test_runs": 100}
    runs = compare(PursuitModel, ["layered-rules"], seeds=1, settings=settings, jobs=1).runs
    assert runs["test_capture_rate"].item() > 0.6


@pytest.mark.parametrize("policy", ["fuzzy-ga", "esp", "layered-td", "layered-rules"])
def test_a_checkpoint_resumes_exactly_and_a_trained_file_plays(policy, tmp_path):
    whole, resumed = (
        PursuitModel(policy=policy, predators=4, generations=32, test_runs=0, rng=0) for _ in "ab"
    )
    for _ in range(11):
        whole.step()
    resumed.resume(whole.checkpoint())
    for ours, theirs in zip(resumed.predators, whole.predators, strict=True):
        ours.learner.load_data(theirs.learner.to_data(), whole=True)
    for model in (whole, resumed):
        model.run_model()
    assert resumed.predators[3].learner.to_data() == whole.predators[3].learner.to_data()

    settings = {"predators": 4, "generations": 2, "test_runs": 5}
    train(PursuitModel, policy, settings=settings, out=tmp_path / "team.json", progress=False)
    found = compare(PursuitModel, [tmp_path / "team.json"], seeds=1, settings=settings, jobs=1)
    assert found.failures.empty
