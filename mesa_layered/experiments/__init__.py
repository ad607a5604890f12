"""Comparing policies over seeds, on any Mesa model."""

from mesa_layered.experiments.comparison import Comparison
from mesa_layered.experiments.runner import compare

__all__ = ["Comparison", "compare"]
