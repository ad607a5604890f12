"""Layered learning: a checked graph of layers, each learned or written by hand."""

from mesa_layered.layers.explanation import Explanation
from mesa_layered.layers.genome import Genome
from mesa_layered.layers.layer import Layer
from mesa_layered.layers.methods.fuzzy import FiredRule, FuzzySystem, FuzzyVariable
from mesa_layered.layers.methods.linear import PowerLaw, Weighted
from mesa_layered.layers.methods.neighbours import Count, Largest, Smallest, Total
from mesa_layered.layers.methods.network import Network
from mesa_layered.layers.stack import LayerStack

__all__ = [
    "Count",
    "Explanation",
    "FiredRule",
    "FuzzySystem",
    "FuzzyVariable",
    "Genome",
    "Largest",
    "Layer",
    "LayerStack",
    "Network",
    "PowerLaw",
    "Smallest",
    "Total",
    "Weighted",
]
