"""Fuzzy inference, on its own or as the method of a layer."""

from mesa_layered.layers.methods.fuzzy.system import FiredRule, FuzzySystem
from mesa_layered.layers.methods.fuzzy.variable import FuzzyVariable

__all__ = ["FiredRule", "FuzzySystem", "FuzzyVariable"]
