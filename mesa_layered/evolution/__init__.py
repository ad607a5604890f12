"""Hooks that evolve the learners of a model's agents."""

from mesa_layered.evolution.cma_es import CMAES
from mesa_layered.evolution.hooks import Hook, Hooks
from mesa_layered.evolution.inner_ga import InnerGA
from mesa_layered.evolution.outer_ga import OuterGA

__all__ = ["CMAES", "Hook", "Hooks", "InnerGA", "OuterGA"]
