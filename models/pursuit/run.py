"""Compare our predators with the built-in ones: ``python -m models.pursuit.run``."""

from typing import Any

from mesa_layered import compare
from mesa_layered.pursuit import PursuitModel

from .agents import Flanker, Loner

POLICIES: dict[str, dict[str, Any]] = {
    "auction": {"policy": "auction"},
    "layered-ga": {"policy": "layered-ga"},
    # A scripted policy gives the predators no learners, which Flanker would not use.
    "flanker": {"policy": "random", "predator_class": Flanker},
    "loner": {"policy": "layered-ga", "predator_class": Loner},
}

if __name__ == "__main__":
    settings = {"generations": 150, "test_runs": 0}
    summary = compare(PursuitModel, POLICIES, seeds=6, settings=settings).summary()
    rates = summary[summary["metric"] == "capture_rate"]
    print(rates[["policy", "mean", "margin"]].round(3).to_string(index=False))
