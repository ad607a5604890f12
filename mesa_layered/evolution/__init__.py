"""Hooks that evolve the learners of a model's agents."""

from mesa_layered.evolution.breeding import breed, operators_at
from mesa_layered.evolution.hooks import Hook, Hooks
from mesa_layered.evolution.inner_ga import InnerGA
from mesa_layered.evolution.outer_ga import OuterGA

__all__ = ["Hook", "Hooks", "InnerGA", "OuterGA", "breed", "operators_at"]
