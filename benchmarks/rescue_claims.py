"""Test the rescue paper's claims about its layers, on fires that training has not seen.

Run it from the root of the repository: ``python -m benchmarks.rescue_claims [--map PATH]``.
"""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

from mesa_layered import FuzzySystem, LayerStack, compare
from mesa_layered.rescue import ExtinguishingExamples, IgnitionExamples, RescueModel, neuro_fuzzy

NEVER = 150
SITE_SIZES = [20, 30, 40, 50, 60]


def ignition_errors(stack: LayerStack, map: str | None) -> Iterator[dict[str, Any]]:
    """Yield EF's error, and that of boosted trees on the same inputs."""
    trees = HistGradientBoostingRegressor(loss="absolute_error", max_iter=1000, max_leaf_nodes=127)
    more = IgnitionExamples(map, fires=1000, share=1)
    boosted = stack.replace("EF", method=trees, examples=more).train(only="EF")
    for name, tested in (("13-16-1 network", stack), ("boosted trees", boosted)):
        rows = tested.test("EF", IgnitionExamples(map, fires=1000, training=False))
        errors = (rows["ef"] - rows["predicted_ef"]).abs()
        yield {
            "EF": name,
            "error": errors.mean(),
            "on those that ignite": errors[rows["ef"] < NEVER].mean(),
            "constant": (rows["ef"] - rows["ef"].median()).abs().mean(),
            "never ignite, %": 100 * (rows["ef"] == NEVER).mean(),
        }


def extinguishing_errors(stack: LayerStack, map: str | None) -> Iterator[dict[str, Any]]:
    """Yield EX's error for teams that it was trained on and for larger ones."""
    for teams in ((1, 2, 3, 4, 5, 6), (8,), (12,), (16,), (32,)):
        trained = stack.replace("EX", examples=ExtinguishingExamples(map, brigades=teams))
        examples = ExtinguishingExamples(map, training=False, brigades=teams)
        rows, own = stack.test("EX", examples), trained.train(only="EX").test("EX", examples)
        yield {
            "brigades": f"{teams[0]} to {teams[-1]}" if len(teams) > 1 else teams[0],
            "error": (rows["ex"] - rows["predicted_ex"]).abs().mean(),
            "if trained for them": (own["ex"] - own["predicted_ex"]).abs().mean(),
            "constant": (rows["ex"] - rows["ex"].median()).abs().mean(),
        }


class Noisy:
    """A fuzzy system whose inputs are each multiplied by a random factor."""

    def __init__(self, system: FuzzySystem, spread: float) -> None:
        self.system, self.spread, self.rng = system, spread, np.random.default_rng(0)

    def __call__(self, *columns: np.ndarray) -> np.ndarray:
        noisy = np.array(columns) * self.rng.lognormal(0, self.spread, np.shape(columns))
        (output,) = self.system(dict(zip(self.system.inputs, noisy, strict=True))).values()
        return output


def losses_under_noise(stack: LayerStack, map: str | None) -> pd.DataFrame:
    """Return the area that the policy loses, and what noise in both fuzzy layers adds to it."""
    policies: dict[str, dict[str, Any]] = {"no noise": {"policy": stack}}
    for spread in (0.1, 0.25, 0.5, 1.0):
        noisy = stack
        for name in ("danger", "priority"):
            noisy = noisy.replace(name, method=Noisy(stack[name].method, spread))
        policies[f"noise of {spread}"] = {"policy": noisy}
    policies["youngest"] = {"policy": "youngest"}
    found = compare(RescueModel, policies, settings={"map": map, "site_size": SITE_SIZES}, jobs=1)
    gaps = found.pooled().differences("no noise").query("metric == 'lost_fraction'")
    return 100 * gaps.set_index("policy")[["mean", "low", "high"]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--map")
    path = parser.parse_args().map
    paper = neuro_fuzzy(path)
    for errors in (ignition_errors, extinguishing_errors):
        print(pd.DataFrame(errors(paper, path)).round(1).to_string(index=False))
    print("More area lost than with no noise, in points:", losses_under_noise(paper, path).round(1))
