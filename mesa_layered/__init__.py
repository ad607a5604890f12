"""Layered learning for the agents of any Mesa model."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mesa_layered.activation import SimultaneousActivation
    from mesa_layered.evolution import CMAES, Hooks, InnerGA, OuterGA
    from mesa_layered.experiments import (
        Comparison,
        ablate,
        compare,
        evolve,
        frozen,
        load_policy,
        save_policy,
        train,
        tune,
    )
    from mesa_layered.layers import (
        Count,
        FuzzySystem,
        FuzzyVariable,
        Genome,
        Largest,
        Layer,
        LayerStack,
        Network,
        PowerLaw,
        Smallest,
        Total,
        Weighted,
    )
    from mesa_layered.learners import (
        AdaptivePreset,
        BaseLearner,
        Case,
        CaseLearner,
        Condition,
        FuzzyPreset,
        Learner,
        NetworkLearner,
        NetworkPreset,
        PaperPreset,
        Rule,
        RuleLearner,
        TableLearner,
        TablePreset,
        Tally,
        act_all,
        check_learner,
        reward_all,
    )

__all__ = [
    "CMAES",
    "AdaptivePreset",
    "BaseLearner",
    "Case",
    "CaseLearner",
    "Comparison",
    "Condition",
    "Count",
    "FuzzyPreset",
    "FuzzySystem",
    "FuzzyVariable",
    "Genome",
    "Hooks",
    "InnerGA",
    "Largest",
    "Layer",
    "LayerStack",
    "Learner",
    "Network",
    "NetworkLearner",
    "NetworkPreset",
    "OuterGA",
    "PaperPreset",
    "PowerLaw",
    "Rule",
    "RuleLearner",
    "SimultaneousActivation",
    "Smallest",
    "TableLearner",
    "TablePreset",
    "Tally",
    "Total",
    "Weighted",
    "ablate",
    "act_all",
    "check_learner",
    "compare",
    "evolve",
    "frozen",
    "load_policy",
    "reward_all",
    "save_policy",
    "train",
    "tune",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `mesa-layered --help` loads neither Mesa nor Numba.
    if name in __all__:
        for part in ("learners", "evolution", "activation", "layers", "experiments"):
            module = importlib.import_module(f"{__name__}.{part}")
            if hasattr(module, name):
                globals()[name] = getattr(module, name)
                return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
