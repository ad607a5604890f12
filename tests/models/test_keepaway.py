import copy
import math

import mesa
import numpy as np
import pytest

from mesa_layered import compare, load_policy, save_policy
from models.keepaway import physics
from models.keepaway.match import Match
from models.keepaway.model import KEEPERS, POLICIES, Keepaway
from models.keepaway.play import HOLD, LOOSE, OVER

BRIEFLY = {"rounds": 2, "episodes": 20, "test_episodes": 20}


def arranged(*places):
    match = Match(np.zeros((6, 2)), 3, 20)
    match.pitch.places[:], match.pitch.bodies["velocity"], match.holder = places, 0, 1
    return match


def test_the_13_state_variables():
    state = arranged(3 + 12j, 3 + 4j, -3 + 4j, 6 + 8j, 3, 3 + 4.5j).state()
    assert state == pytest.approx(
        {
            **{"K1_to_centre": 5, "K2_to_centre": 5, "K3_to_centre": 153**0.5},
            **{"T1_to_centre": 3, "T2_to_centre": 10},
            **{"K1_to_K2": 6, "K1_to_K3": 8, "K1_to_T1": 4, "K1_to_T2": 5},
            **{"K2_to_taker": 52**0.5, "K3_to_taker": 5},
            **{"K2_angle": 90, "K3_angle": math.degrees(math.asin(0.6))},
        }
    )


def test_a_ball_rolls_as_far_as_its_decay_allows():
    pitch, distances = arranged(0, 0, 0, 0, 0, 0).pitch, []
    for _ in range(50):
        pitch.places[physics.BALL], pitch.bodies["velocity"][physics.BALL] = 0, 1.2
        for _ in range(120):
            physics.move(pitch)
        distances.append(pitch.places[physics.BALL].real)
    assert np.mean(distances) == pytest.approx(1.2 / (1 - 0.94), rel=0.05)
    assert np.std(distances) > 0.1


def test_an_open_pass_arrives_and_a_taker_needs_four_ticks_with_the_ball():
    match = arranged(-8 + 8j, 8j, 8 + 8j, -9 - 9j, 9 - 9j, 0.5 + 8j)
    match.state()
    receiver = match.receiver(2)
    match.play(2)
    assert match.holder == receiver

    match = arranged(-9 + 9j, 9 + 9j, 9 - 9j, 0, -5, 0.5)
    match.play(HOLD, most_ticks=3)
    assert match.holder == LOOSE
    match.play(HOLD, most_ticks=1)
    assert match.holder == OVER


@pytest.mark.slow
def test_learned_keepers_beat_the_published_baselines_without_stalling():
    policies = ["random", "always-hold", "hand-coded", "stack-together"]
    # Training differs from one processor to another, so a few seeds would pass or fail by luck.
    settings = {"rounds": 20, "test_episodes": 100}
    runs = compare(Keepaway, policies, seeds=8, settings=settings, jobs=1, progress=False).runs
    held = runs.groupby("policy")["hold_time"].mean()
    assert held["stack-together"] > 1.5 * max(held["random"], held["always-hold"])
    assert held["stack-together"] > held["hand-coded"] > held["random"]
    assert runs["stalled_share"].max() < 0.01


@pytest.mark.slow
def test_every_policy_plays_four_against_three_in_batch_run():
    parameters = {"policy": list(KEEPERS), "keepers": 4, "replicate": [0], **BRIEFLY}
    rows = mesa.batch_run(Keepaway, parameters, display_progress=False)
    assert [1 < row["hold_time"] < 30 for row in rows] == [True] * len(KEEPERS)


@pytest.mark.parametrize(("policy", "moves"), [("stack-frozen", False), ("stack-together", True)])
def test_the_lowest_layer_goes_on_learning_only_if_trained_together(policy, moves):
    model = Keepaway(policy=policy, **BRIEFLY, rng=0)
    model.step()
    before = model.stack.to_data()["layers"]
    model.step()
    after = model.stack.to_data()["layers"]
    assert (before["success"] != after["success"]) == moves
    assert before["passing"] != after["passing"]


def test_a_loaded_stack_is_frozen_and_scores_as_it_did(tmp_path):
    trained, fresh = (Keepaway(**BRIEFLY, rng=0) for _ in range(2))
    trained.run_model()
    save_policy(trained, tmp_path / "keepers.json")
    load_policy(fresh, tmp_path / "keepers.json")
    fresh.run_model()
    assert fresh.hold_time == trained.hold_time
    assert fresh.ball.position.tolist() == fresh.match.pitch.places[-1:].view(float).tolist()


@pytest.mark.parametrize("keepers", [3, 4])
def test_a_keeper_that_only_holds_from_any_moment_loses_the_ball_within_10_seconds(keepers):
    model, moments = Keepaway(**POLICIES["tuned-rule"], keepers=keepers), np.random.default_rng(0)
    match, longest = model.match, 0
    for seed, moment in enumerate(moments.integers(100, size=1500)):
        match.start(seed)
        while match.holder != OVER and match.ticks < moment:
            match.play(model.keepers[match.holder].choose(match.state()))
        start = match.ticks
        while match.holder != OVER:
            match.state()
            match.play(HOLD)
        longest = max(longest, match.ticks - start)
        assert match.stalled_ticks == 0
    assert 10 < longest <= 100


@pytest.mark.parametrize(("ticks", "stalled"), [(49, 0), (50, 50), (60, 60)])
def test_a_hold_stalls_after_5_seconds_with_no_taker_near(ticks, stalled):
    match = arranged(-8 + 8j, 0, 8 + 8j, 0, 0, 0.5)
    for _ in range(ticks):
        match.pitch.places[3:5] = -9 - 9j, 9 - 9j
        match.state()
        match.play(HOLD, most_ticks=1)
    assert match.stalled_ticks == stalled


@pytest.mark.parametrize("policy", ["td", "stack-together"])
def test_a_copy_plays_on_as_the_original(policy):
    model = Keepaway(policy=policy, **BRIEFLY, rng=0)
    model.step()
    twin = copy.deepcopy(model)
    twin.run_model()
    model.run_model()
    assert (twin.hold_time, *twin.ball.position) == (model.hold_time, *model.ball.position)
