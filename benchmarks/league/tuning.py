"""The search for each peer's settings: one for all tasks, on seeds that no table reports.

It is a coordinate search from the peer's defaults. The defaults are where it stopped, so running
it again should change nothing. If it does, write what it prints into the peer's settings.
"""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks.league import late
from benchmarks.league.entrants import ENTRANTS, Entrant
from benchmarks.league.lives import play
from benchmarks.league.peers.extra_trees import TreeSettings
from benchmarks.league.peers.linucb import LinUCBSettings
from benchmarks.league.peers.ppo import PPOSettings
from benchmarks.league.peers.vowpal_wabbit import VowpalSettings
from benchmarks.league.peers.xcsf import XCSFSettings
from benchmarks.league.running import run_all
from benchmarks.league.tasks import TASKS

FIRST_SEED = 100
LEAST_GAIN = 0.005
"""A smaller gain is mostly noise, and is not worth a setting that may be slower."""


class Search(NamedTuple):
    """A peer's default settings, its number of seeds, and the values that each setting may take."""

    start: Any
    seeds: int
    values: Mapping[str, Sequence[Any]]


SEARCHES = {
    "linucb": Search(
        LinUCBSettings(),
        seeds=4,
        values={
            "alpha": [0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0],
            "ridge": [0.1, 0.3, 1.0, 3.0, 10.0, 30.0],
            "intercept": [0.5, 1.0, 2.0, 4.0, 8.0],
            "clip": [1.5, 2.0, 3.0, 5.0, 10.0],
        },
    ),
    "vowpal-wabbit": Search(
        VowpalSettings(),
        seeds=2,
        values={
            "learning_rate": [0.03, 0.06, 0.125, 0.25, 0.5, 1.0, 2.0],
            "scale": [0.125, 0.25, 0.35, 0.5, 0.7, 1.0],
            "power_t": [0.2, 0.3, 0.4, 0.5, 0.6],
            "l2": [0.0, 1e-5, 1e-4],
            "clip": [1.5, 2.0, 3.0, 5.0],
            "exploration": [
                *(f"--squarecb --gamma_scale {scale}" for scale in (100, 300, 1000, 10_000)),
                "--regcbopt --cb_min_cost -3 --cb_max_cost 3 --mellowness 0.01",
                "--bag 4 --greedify",
                "--epsilon 0.03",
            ],
            "terms": ["-q sa", "-q sa --cubic ssa"],
            "update": ["", "--adaptive --invariant", "--coin"],
        },
    ),
    "xcsf": Search(
        XCSFSettings(),
        seeds=1,
        values={
            "exploration": [0.5, 1.0, 2.0, 4.0, 8.0, 16.0],
            "rls_features": [0, 20],
            "rls_variance": [0.3, 1.0, 3.0, 10.0, 30.0],
            "eta": [0.05, 0.1, 0.2, 0.4, 0.8],
            "x0": [0.25, 0.5, 1.0, 2.0],
            "spread": [0.25, 0.5, 0.75, 1.0, 1.5],
            "e0": [0.01, 0.05, 0.2, 0.5, 1.0],
            "beta": [0.025, 0.05, 0.1, 0.2, 0.4],
            "theta_ea": [3, 6, 12, 25, 50],
            "population": [250, 500, 1000, 2000],
            "clip": [1.0, 1.5, 2.0, 3.0],
        },
    ),
    "extra-trees": Search(
        TreeSettings(),
        seeds=1,
        values={
            "optimism": [0.0, 0.25, 0.5, 1.0, 1.5],
            "curiosity": [0.5, 1.0, 2.0, 4.0],
            "leaf": [1, 2, 4, 8],
            "features": [0.5, 1.0],
            "clock": [False, True],
            "growth": [0.025, 0.05, 0.1, 0.2],
            "trees": [10, 20, 40],
        },
    ),
    "ppo": Search(
        PPOSettings(),
        seeds=2,
        values={
            "learning_rate": [0.0003, 0.001, 0.003, 0.01, 0.03],
            "rollout": [200, 400, 1000, 2000],
            "gae_lambda": [0.8, 0.9, 0.98, 1.0],
            "normalise": [False, True],
        },
    ),
}


def tune(name: str, n_seeds: int | None, workers: int) -> Any:
    """Change one setting at a time while that helps, print each trial, and return the winner."""
    search = SEARCHES[name]
    seeds = range(FIRST_SEED, FIRST_SEED + (n_seeds or search.seeds))

    @functools.cache
    def score(settings: Any) -> float:
        mean = _mean_score(ENTRANTS[name], settings, seeds, workers)
        print(f"{mean:.3f} {settings}", flush=True)
        return mean

    best, before = search.start, None
    while best != before:
        before = best
        for setting, values in search.values.items():
            needed = score(best) + LEAST_GAIN
            rivals = [
                dataclasses.replace(best, **{setting: value})
                for value in _neighbours(getattr(best, setting), values)
            ]
            if score(rival := max(rivals, key=score)) > needed:
                best = rival
    return best


def _neighbours(value: Any, values: Sequence[Any]) -> Sequence[Any]:
    """Return a number with the next lower and higher ones, or all choices that have no order."""
    if isinstance(value, str) or value not in values:
        return values
    place = values.index(value)
    return values[max(place - 1, 0) : place + 2]


def _mean_score(peer: Entrant, settings: Any, seeds: range, workers: int) -> float:
    if peer.train:
        entrant = Entrant(train=functools.partial(peer.train, settings=settings))
        poor, good = np.transpose(list(late.ENVIRONMENTS.values()))
        means = late.returns(entrant, seeds, workers).mean(axis=1)
        return float(np.mean((means - poor) / (good - poor)))
    assert peer.make is not None
    make = functools.partial(peer.make, settings=settings)
    results = run_all(play, [(make, task, s) for task in TASKS.values() for s in seeds], workers)
    return float(np.mean([result.score for result in results]))
