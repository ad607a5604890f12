"""Experiments on any Mesa model: comparing, ablating, tuning, evolving and training."""

from mesa_layered.experiments.ablation import ablate
from mesa_layered.experiments.comparing import Destination, compare
from mesa_layered.experiments.comparison import Comparison
from mesa_layered.experiments.policy_state import frozen, load_policy, save_policy
from mesa_layered.experiments.search import Evolution, Tuning, evolve, tune
from mesa_layered.experiments.training import train

__all__ = [
    "Comparison",
    "Destination",
    "Evolution",
    "Tuning",
    "ablate",
    "compare",
    "evolve",
    "frozen",
    "load_policy",
    "save_policy",
    "train",
    "tune",
]
