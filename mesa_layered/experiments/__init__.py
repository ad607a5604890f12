"""Experiments on any Mesa model: comparing, ablating, tuning, evolving and training."""

from mesa_layered.experiments.ablation import ablate
from mesa_layered.experiments.comparison import Comparison
from mesa_layered.experiments.evolving import Evolution, evolve
from mesa_layered.experiments.learned import frozen, load_policy, save_policy
from mesa_layered.experiments.runner import Destination, compare
from mesa_layered.experiments.training import train
from mesa_layered.experiments.tuning import Tuning, tune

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
