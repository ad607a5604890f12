"""Measure the learners and ``evolved`` against the papers' methods, and take each layer away.

Run it from the root of the repository: ``python -m benchmarks.learners WHAT [--maps A B]``.
"""

import argparse
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.defaults import TASKS, score
from mesa_layered import (
    CaseLearner,
    Comparison,
    Layer,
    LayerStack,
    NetworkLearner,
    RuleLearner,
    TableLearner,
    Total,
    ablate,
    compare,
)
from mesa_layered.experiments.results.statistics import margin
from mesa_layered.pursuit import DEFAULT_OUTER_GA, PAPER_OUTER_GA, PursuitModel
from mesa_layered.rescue import INPUTS, LINKS, RescueModel, evolved
from models.wolf_sheep.agents import LearningSheep
from models.wolf_sheep.model import WolfSheep

LEARNERS: dict[str, Callable[[int, Any], Any]] = {
    "rules": lambda actions, rng: RuleLearner(actions, rng=rng),
    "cases": lambda actions, rng: CaseLearner(actions, rng=rng),
    "fuzzy cases": lambda actions, rng: CaseLearner(actions, rng=rng, preset="fuzzy"),
    "tables": lambda actions, rng: TableLearner(actions, rng=rng),
    "network": lambda actions, rng: NetworkLearner(actions, rng=rng),
}
_SIZES = [20, 30, 40, 50, 60]
_TESTS = ["capture_rate", "test_capture_rate", "test_cycles"]


def show(found: Comparison, metrics: list[str], baseline: str | None = None) -> None:
    """Print means and paired differences, each with half its 95% interval."""
    for setting, rows in found.runs.groupby(found.swept or (lambda _: "")):
        table = {}
        for metric in metrics:
            by_seed = rows.pivot_table(metric, "seed", "policy", sort=False)
            table[metric] = _means(by_seed)
            if baseline:
                table[f"less {baseline}'s ({metric})"] = _means(
                    by_seed.sub(by_seed[baseline], axis=0)
                )
        print(setting, pd.DataFrame(table).to_string(), sep="\n", flush=True)


def _means(by_seed: pd.DataFrame) -> "pd.Series[str]":
    half = margin(by_seed.std(), by_seed.count())
    return by_seed.mean().map("{:.4f}".format) + " ± " + pd.Series(half).map("{:.4f}".format)


def pursuit(maps: list[Path]) -> None:
    """Four predators with each learner; then ``layered-td`` with more, and with other prey."""
    policies: dict[str, Mapping[str, Any]] = {
        name: {"policy": name}
        for name in ("layered-ga", "careful-auction", "fuzzy-ga", "esp", "layered-td")
    }
    policies["layered-rules"] = {"policy": "layered-rules", "generations": 100}
    policies["adaptive cases"] = {"preset": "adaptive", "outer_ga": DEFAULT_OUTER_GA}
    show(compare(PursuitModel, policies, settings={"predators": 4}), _TESTS[1:], "layered-ga")
    for settings in (
        {"predators": [4, 5, 6, 7, 8]},
        {"predators": 4, "prey": ["straight", "fleeing"]},
    ):
        found = compare(PursuitModel, ["layered-td"], seeds=10, settings=settings)
        show(found, _TESTS[1:])
        print(
            "The worst seed:", found.runs.groupby(found.swept)["test_capture_rate"].min().to_dict()
        )


def ablations(maps: list[Path]) -> None:
    """Take each GA from each policy that learns, with four predators, on seeds 100 to 119."""
    adaptive = {"preset": "adaptive", "outer_ga": DEFAULT_OUTER_GA}
    for policy in ("layered-ga", adaptive, "fuzzy-ga", "esp", "layered-td"):
        found = ablate(PursuitModel, policy, first_seed=100, settings={"predators": 4})
        print(policy if isinstance(policy, str) else "adaptive cases")
        show(
            found,
            ["test_capture_rate", "test_cycles"][: 1 + (policy == "layered-td")],
            found.baseline,
        )


def outer_ga(maps: list[Path]) -> None:
    """Hold the default outer GA against the paper's, and see whom each replaces."""

    def replacing(least_age: int) -> Callable[[PursuitModel], float]:
        def share(model: PursuitModel) -> float:
            born: dict[int, int] = {}
            count = 0
            for generation, replaced in enumerate(model.hooks.records["replaced"], 1):
                count += any(generation - born.get(each, 0) >= least_age for each in replaced)
                born |= dict.fromkeys(replaced, generation)
            return count / model.generations

        return share

    metrics: dict[str, Any] = {name: name for name in _TESTS[:2]}
    metrics |= {f"aged {age}+": replacing(age) for age in (DEFAULT_OUTER_GA.grace + 1, 10)}
    policies = {"paper's": {"outer_ga": PAPER_OUTER_GA}, "default": {"outer_ga": DEFAULT_OUTER_GA}}
    settings = {"preset": ["paper", "adaptive"]}
    show(
        compare(PursuitModel, policies, settings=settings, metrics=metrics),
        list(metrics),
        "paper's",
    )


def rescue(maps: list[Path]) -> None:
    """On each map, what ``evolved`` loses for each unit that the better of the two others does."""
    for city in (*maps, None):
        settings = {"map": city, "site_size": _SIZES, "blockades": [False, True]}
        runs = compare(RescueModel, ["neuro-fuzzy", "sector", "evolved"], settings=settings).runs
        for blockades, rows in runs.groupby("blockades"):
            lost = rows.pivot_table("lost_fraction", ["seed", "site_size"], "policy")
            by_seed = lost.to_numpy().reshape(-1, len(_SIZES), 3)
            draws = np.random.default_rng(0).integers(len(by_seed), size=(2000, len(by_seed)))
            low, high = np.quantile([_ratio(by_seed[each]) for each in draws], [0.025, 0.975])
            print(
                f"{city.name if city else 'default city'}, blockades {blockades}:",
                f"{(100 * lost.mean()).round(1).to_dict()},",
                f"at the release {rows['lost_at_release'].mean():.1%};",
                f"ratio {_ratio(by_seed):.3f} ({low:.2f} to {high:.2f})",
                flush=True,
            )


def _ratio(by_seed: np.ndarray) -> float:
    """Divide evolved's loss by that of the better of the others at each size."""
    means = by_seed.mean(axis=0)
    return float(means[:, 0].sum() / means[:, 1:].min(axis=1).sum())


def layers(maps: list[Path]) -> None:
    """Hold each layer of ``evolved`` at its mean, and with three sites keep the team together."""
    settings = {"map": maps[0], "site_size": _SIZES}
    show(
        ablate(RescueModel, "evolved", settings=settings, seeds=40).pooled(),
        ["lost_fraction"],
        "whole",
    )
    policies = {
        "evolved": "evolved",
        "one site at a time": {"policy": _one_site_at_a_time()},
        "no crews": {"policy": evolved().holding("crew", [1e9])},
        "neuro-fuzzy": "neuro-fuzzy",
        "sector": "sector",
    }
    settings = {"map": maps[0], "site_size": [10, 15, 20], "sites": 3}
    show(compare(RescueModel, policies, settings=settings).pooled(), ["lost_fraction"], "evolved")


def _one_site_at_a_time() -> LayerStack:
    """Return ``evolved``, with all brigades held to the site that has the most priority."""
    more = [
        Layer("site_priority", Total("member"), inputs=["priority"]),
        Layer("best", lambda site_priority: site_priority == site_priority.max(initial=0)),
        Layer("chosen", Total("member", onto="fire"), inputs=["best"]),
        Layer("held", lambda free_appeal, chosen: free_appeal * chosen, outputs=["appeal"]),
    ]
    own = evolved().replace("appeal", outputs=["free_appeal"]).layers
    return LayerStack([*own, *more], inputs=INPUTS, links=LINKS)


class _Flock(WolfSheep):
    """Wolf-sheep with any learner. Only cases and rules have an inner GA."""

    def __init__(self, *, learner: str = "cases", rng: int | None = None) -> None:
        super().__init__(rng=rng)
        flock: Any = self.agents_by_type[LearningSheep]
        for sheep in flock:
            sheep.learner = LEARNERS[learner](4, self.rng)
        if learner in ("tables", "network"):
            self.hooks.rearrange(lambda hook: hook if hasattr(hook, "grace") else None)


def elsewhere(maps: list[Path]) -> None:
    """Each learner, with its defaults, on four small tasks and as the sheep of wolf-sheep."""
    seeds = range(100, 120)
    table = {
        task.__name__: {
            name: np.mean([score(task, seed, make=make) for seed in seeds])
            for name, make in LEARNERS.items()
        }
        for task in TASKS
    }
    print(pd.DataFrame(table).round(2), flush=True)
    show(compare(_Flock, {name: {"learner": name} for name in LEARNERS}), ["mean_sheep"], "cases")


def main() -> None:
    """Run some of the measurements."""
    parts = {x.__name__: x for x in (pursuit, ablations, outer_ga, rescue, layers, elsewhere)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", nargs="+", choices=parts)
    parser.add_argument("--maps", type=Path, nargs="*", default=[], help="Kobe's folder first")
    options = parser.parse_args()
    for name in options.what:
        parts[name](options.maps)


if __name__ == "__main__":
    main()
