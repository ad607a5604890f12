"""Compare our brigades with the built-in ones: ``python -m models.rescue.run``."""

from mesa_layered import compare
from mesa_layered.rescue import RescueModel

from .agents import Firebreaker

POLICIES: dict[str, dict[str, object]] = {
    "none": {"policy": "none"},
    "sector": {"policy": "sector"},
    "firebreaker": {"policy": "none", "brigade_class": Firebreaker},
}

if __name__ == "__main__":
    comparison = compare(RescueModel, POLICIES, settings={"site_size": 40})
    summary = comparison.summary().query("metric == 'lost_fraction'")
    print(summary[["policy", "mean", "margin"]].round(3).to_string(index=False))
    print(comparison.verdict("lost_fraction"))
