"""The headline claims, on fewer seeds than the docs use."""

import pytest

from mesa_layered import compare
from mesa_layered.pursuit import PursuitModel


def mean(metric, policy, seeds, **settings):
    settings["test_runs"] = 0
    runs = compare(
        PursuitModel, [policy], seeds=seeds, settings=settings, jobs=1, progress=False
    ).runs
    return runs[metric].mean()


def test_the_layered_ga_reaches_the_papers_capture_rate():
    assert mean("capture_rate", "layered-ga", 3) >= 0.81


@pytest.mark.slow
def test_two_layers_learn_sooner_than_one():
    def early(policy):
        settings = {"generations": 100, "test_runs": 0}
        history = compare(PursuitModel, [policy], settings=settings, jobs=1, progress=False).history
        return history["capture_rate"].mean()

    assert early("layered-ga") - early("inner-ga") >= 0.04


@pytest.mark.parametrize(
    ("policy", "least", "most"),
    [
        ("random", 0, 0.01),
        ("greedy", 0.63, 0.76),
        ("auction", 0.81, 0.9),
        ("careful-auction", 0.98, 1),
    ],
)
def test_the_baselines_keep_their_strength(policy, least, most):
    assert least <= mean("capture_rate", policy, 1) <= most


def test_the_default_rules_learn_pursuit_too():
    assert mean("capture_rate", "layered-ga", 5, preset="adaptive", generations=400) >= 0.81
